"""The manual's links resolve, and the guides' examples run as they are written."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from random import Random
from urllib.parse import unquote

import pandas as pd
import pytest
from click.testing import CliRunner
from joblib.externals.loky import get_reusable_executor

from lithier import LithierError
from lithier.text.encoder_files import identify
from lithier.text.feature_sets import ENGLISH_ENCODER

ROOT = Path(__file__).parents[1]
GUIDES = ROOT / "docs/guides"
PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("data/*.md"),
    *ROOT.glob("docs/**/*.md"),
    *ROOT.glob("results/**/*.md"),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link within the project, as its file and its anchor."""
    for target in re.findall(r"(?<!\\)\]\(([^)\s]+)\)", prose(page)):
        if "://" not in target:
            file, _, anchor = unquote(target).partition("#")
            yield (page.parent / file).resolve() if file else page.resolve(), anchor


def test_every_link_resolves():
    found = [(page, file, anchor) for page in PAGES for file, anchor in links(page)]
    broken = [
        f"{page.relative_to(ROOT)}: {file.name}#{anchor}"
        for page, file, anchor in found
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert len(found) > 200
    assert broken == []


def test_every_page_is_linked_from_another():
    linked = {file for page in PAGES for file, _ in links(page) if file != page.resolve()}
    pages = [*ROOT.glob("docs/**/*.md"), *ROOT.glob("results/benchmarks/*.md")]
    assert [page.name for page in pages if page.resolve() not in linked] == []


def test_each_page_that_the_code_names_exists():
    sources = [*ROOT.glob("lithier/**/*.py"), *ROOT.glob("benchmarks/**/*.py")]
    text = " ".join(source.read_text("utf-8") for source in sources)
    named = set(re.findall(r"\b(?:docs|results/benchmarks)/[\w/-]+\.md", text))
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_each_file_that_the_architecture_names_exists_and_has_its_call():
    rows = re.findall(
        r"^\|[^|]*\|([^|]*)\|(.*`\w+/\w+\.py`.*)\|$", prose(ROOT / "docs/architecture.md"), re.M
    )
    assert len(rows) > 15
    for calls, places in rows:
        files = re.findall(r"`(\w+/\w+\.py)`", places)
        source = "".join((ROOT / "lithier" / file).read_text("utf-8") for file in files)
        for name in re.findall(r"\w+", calls):
            assert re.search(rf"\b(def|class) {name}\b", source), name


def test_each_make_target_in_the_manual_exists():
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    named = {target for line in re.findall(r"(?:^|`)make ([\w -]+)", manual, re.M) for target in line.split()}
    phony = " ".join(re.findall(r"^(?:\.PHONY:|[A-Z]+ :=) (.*)", (ROOT / "Makefile").read_text(), re.M))
    assert "reproduce" in named
    assert named - set(phony.split()) == set()


def practice(*arguments):
    main = runpy.run_path(str(GUIDES / "practice.py"))["main"]
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


@pytest.fixture
def follow(lithier, tmp_path, monkeypatch):
    """Run a guide's blocks in order among the practice files. Return each line shown with the real output."""

    def run_command(line):
        words = shlex.split(line, comments=True)
        match words:
            case ["lithier", *arguments]:
                result = lithier(*arguments)
            case ["echo", text, "|", "lithier", *arguments]:
                result = lithier(*arguments, input=text + "\n")
            case ["python", "practice.py", *arguments]:
                result = practice(*arguments)
            case ["export", setting] if setting.startswith("PYTHONPATH="):
                monkeypatch.syspath_prepend(setting.removeprefix("PYTHONPATH="))
                return ""
            case ["make", _]:  # these take many minutes, and their configs have tests of their own
                return ""
            case _:
                pytest.fail(f"cannot run: {line}")
        assert result.exit_code == 0, f"{line}\n{result.output}"
        return result.output

    def write_config(block):
        name, _, remark = block.partition("\n")[0].removeprefix("# ").partition(", ")
        if name.startswith("from "):
            quoted = Path(name.removeprefix("from ")).read_text("utf-8")
            for paragraph in block.partition("\n")[2].split("\n\n"):
                assert paragraph in quoted
        else:
            with Path(name).open("a" if remark == "continued" else "w", encoding="utf-8") as config:
                config.write(block)

    def call(guide):
        get_reusable_executor().shutdown()  # the workers of earlier tests have another folder and path
        assert practice("files", tmp_path / "practice").exit_code == 0
        monkeypatch.chdir(tmp_path / "practice")
        monkeypatch.setattr(sys, "path", list(sys.path))
        shutil.copytree(ROOT / "configs", "configs")
        names = {}
        shown = []
        for language, block in BLOCK.findall((GUIDES / guide).read_text("utf-8")):
            if language == "python":
                exec(block, names)
            elif language == "yaml":
                write_config(block)
            elif language == "sh":
                for line in block.splitlines():
                    run_command(line)
            elif language == "console":
                for session in re.split(r"^\$ ", block, flags=re.M)[1:]:
                    command, *lines = session.splitlines()
                    output = run_command(command)
                    shown += [(line, output) for line in lines]
            else:
                assert language == "csv"
                quotable = "".join(file.read_text("utf-8") for file in Path("configs").rglob("*.csv"))
                assert set(block.splitlines()) <= set(quotable.splitlines())
        assert names, "a guide has the Python beside its commands"
        return shown

    return call


@pytest.fixture
def stand_ins(tiny_rcv1):
    """Made-up sets under LITHIER_DATA, in place of those that the guides fetch."""
    data = tiny_rcv1.parent
    random = Random(0)
    letters = "bcdfghjklm"

    def write_texts(file, labels, n_rows):
        rows = []
        for row in range(n_rows):
            own = letters[row % len(labels)]
            words = [
                random.choice([own, own, own, "x"]) + "".join(random.choices(letters, k=2)) for _ in "abcd"
            ]
            rows.append({"text": " ".join(words), "label": labels[row % len(labels)]})
        (data / file).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(rows).to_json(data / file, orient="records", lines=True)

    codes = ["111110", "111120", "221110", "221120"]
    write_texts("text/banking77/train.jsonl.gz", ["card", "loan", "fee"], 600)
    write_texts("text/banking77/test.jsonl.gz", ["card", "loan", "fee"], 90)
    write_texts("text/naics/train.jsonl.gz", codes, 5200)
    write_texts("text/naics/test.jsonl.gz", codes, 100)
    for name in "rt_polarity", "mpqa", "customer_reviews", "subjectivity":
        write_texts(f"text/{name}/all.jsonl.gz", ["neg", "pos"], 40)
    book = pd.DataFrame(
        {"code": ["11", "22", *codes], "title": ["Farms", "Mines", "Soy", "Rye", "Tin", "Ore"]}
    )
    (data / "code_books").mkdir()
    book.to_excel(data / "code_books/naics2022.xlsx", index=False)


@pytest.mark.filterwarnings("ignore::lithier.LithierWarning")
@pytest.mark.parametrize("guide", sorted(page.name for page in GUIDES.glob("*.md")))
def test_the_guide_runs(guide, follow, stand_ins):
    if guide == "embeddings.md":
        try:
            identify(ENGLISH_ENCODER)
        except LithierError as error:
            pytest.skip(f"needs {ENGLISH_ENCODER}, which .ci/run fetches: {error}")
    follow(guide)


@pytest.fixture
def real_practice_files(real_data, monkeypatch):
    real_data("text/banking77")
    real_data("code_books/naics2022.xlsx")
    monkeypatch.setenv("LITHIER_DATA", str(real_data("text/naics").parents[1]))


@pytest.mark.filterwarnings("ignore::lithier.LithierWarning")
@pytest.mark.parametrize("guide", ["study.md", "claims.md", "classify.md"])
def test_the_guide_runs_on_the_real_practice_files(guide, follow, real_practice_files):
    follow(guide)


@pytest.mark.filterwarnings("ignore::lithier.LithierWarning")
@pytest.mark.parametrize("guide", ["coding-job.md", "select.md"])
def test_the_guide_shows_what_its_commands_print(guide, follow, real_practice_files, figures_in):
    def read(line):
        return re.sub(r"[\d,.]*\d", "#", line).split(), figures_in(line)

    shown = follow(guide)
    assert shown
    for line, output in shown:
        words, figures = read(line)
        near = pytest.approx(figures, rel=0.003, abs=0.002)  # on another processor, a tie may fall otherwise
        assert (words, near) in [read(printed) for printed in output.splitlines()], line
