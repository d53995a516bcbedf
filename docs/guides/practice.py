"""Files on which to follow the guides, made from public data, and a stand-in for the person who codes."""

import shutil
from pathlib import Path

import click
import pandas as pd

import lithier
from lithier.files import shipped

N_CODED = 4000


def read(folder: Path, part: str, columns: list[str]) -> pd.DataFrame:
    """Return the texts and labels of a set's `train` or `test` part, under these column names."""
    rows = pd.read_json(folder / f"{part}.jsonl.gz", lines=True, dtype=str)
    return rows[["text", "label"]].set_axis(columns, axis="columns")


def fetch(*names: str) -> dict[str, Path]:
    """Return each set's place. One that cannot be had ends the command with a message."""
    try:
        return lithier.fetch(*names)
    except lithier.LithierError as error:
        raise click.ClickException(str(error)) from None


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=Path)
def files(folder: Path) -> None:
    """Write the guides' files into a new FOLDER."""
    if folder.exists():
        raise click.ClickException(f"{folder} exists. Name a new folder.")
    sets = fetch("banking77", "naics", "naics2022")
    folder.mkdir(parents=True)

    tickets = read(sets["banking77"], "train", ["text", "label"])
    held_out = read(sets["banking77"], "test", ["text", "label"])
    tickets.to_csv(folder / "tickets.csv", index=False)
    held_out.to_csv(folder / "held_out.csv", index=False)
    held_out[["text"]].to_csv(folder / "new.csv", index_label="id")

    activities = read(sets["naics"], "train", ["activity", "naics"])
    known = read(sets["naics"], "test", ["activity", "naics"])
    activities[:N_CODED].to_csv(folder / "coded.csv", index=False)
    activities[N_CODED:][["activity"]].to_csv(folder / "work.csv", index_label="id")
    known.to_csv(folder / "known.csv", index=False)
    shutil.copyfile(sets["naics2022"], folder / "naics2022.xlsx")

    shutil.copyfile(shipped("data", "uci", "monk1.csv"), folder / "monk1.csv")
    shutil.copyfile(__file__, folder / "practice.py")


@main.command()
@click.argument("workbook", type=click.Path(exists=True, dir_okay=False))
def code(workbook: str) -> None:
    """Give the true code to each row of a WORKBOOK from work.csv that lacks a full one."""
    activities = read(fetch("naics")["naics"], "train", ["activity", "naics"])
    sheet = pd.read_excel(workbook, dtype=str, engine="calamine")
    truth = activities["naics"].to_numpy()[sheet["id"].astype(int)]
    has_full_code = sheet["label"].str.len() == 6
    sheet["label"] = sheet["label"].where(has_full_code, truth)
    sheet.to_excel(workbook, index=False, engine="xlsxwriter")


if __name__ == "__main__":
    main()
