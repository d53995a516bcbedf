"""Run the coding job of docs/classifier.md on the naics set, and print each command with its output.

The set's true codes stand in for the person who checks the sample and reviews the output.
"""

import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import pandas as pd
from corpora import fetched, read

N_CODED = 4000


@click.command(help=__doc__)
def main() -> None:
    data = fetched("naics", "naics2022")
    rows, held_out = (
        pd.DataFrame(zip(*read(data["naics"], part), strict=True), columns=["activity", "naics"])
        for part in ("train", "test")
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(line: str) -> None:
            click.echo(f"\n$ lithier {line}")
            command = [sys.executable, "-m", "lithier", *shlex.split(line)]
            subprocess.run(command, cwd=folder, check=True, stderr=subprocess.STDOUT)

        def code_by_hand(file: str) -> None:
            """Give the true code to each row that has no full one."""
            sheet = pd.read_excel(folder / file, dtype=str, engine="calamine")
            truth = rows["naics"].to_numpy()[sheet["id"].astype(int)]
            sheet["label"] = sheet["label"].where(sheet["label"].str.len() == 6, truth)
            sheet.to_excel(folder / file, index=False, engine="xlsxwriter")

        shutil.copy(data["naics2022"], folder)
        rows[:N_CODED].to_csv(folder / "coded.csv", index=False)
        rows[N_CODED:][["activity"]].to_csv(folder / "work.csv", index_label="id")
        held_out.to_csv(folder / "held_out.csv", index=False)

        run("train coded.csv --taxonomy naics2022.xlsx --model first.lithier")
        run("sample work.csv --rows 1000 --out sample.xlsx")
        code_by_hand("sample.xlsx")
        run("calibrate first.lithier sample.xlsx --out first.lithier")
        run("predict first.lithier work.csv --precision 0.9 --out output.xlsx")
        output = pd.read_excel(folder / "output.xlsx", dtype=str, engine="calamine")
        click.echo(output.head(8).to_csv(index=False))
        run("evaluate first.lithier held_out.csv --precision 0.9")
        code_by_hand("output.xlsx")
        run("train coded.csv output.xlsx --taxonomy naics2022.xlsx --model second.lithier")
        for model in "first", "second":
            run(f"predict {model}.lithier held_out.csv --keep naics --out {model}.csv")
        run("compare second.csv first.csv --truth naics")
        run("inspect first.lithier --terms 0")


if __name__ == "__main__":
    main()
