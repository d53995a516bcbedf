"""What is fuzzed: for each target, a function that takes any bytes, and a few sound inputs to start from."""

import gzip
import io
import struct
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from workbooks import SOUND_FILES

from lithier import LithierError, TextClassifier, formats
from lithier.config import changes, plan
from lithier.datasets.rcv1 import load_rcv1
from lithier.files import shipped
from lithier.formats.corpus import read_texts
from lithier.formats.feature_table import read_features
from lithier.formats.reader import open_table
from lithier.formats.source import Dialogue, Source
from lithier.model.code_book.layout import RULES, BookLayout
from lithier.model.code_book.reader import read_code_book

_FRAME = pd.DataFrame({"text": ["a b", 'c,"d"\né', ""], "x": [1.5, None, 3], "label": ["p", "q", "p"]})
_DECLARED: list[dict[str, Any]] = [
    *[{}] * 6,
    {"delimiter": "spaces"},
    {"delimiter": ", ", "quoting": "backslash"},
    {"quoting": "none"},
    {"header_row": 2},
    {"dialogue": Dialogue(["text"], 1)},
]
_EDIT = struct.Struct("<BHB")  # which member, where in it, and how many bytes are replaced


class Target(NamedTuple):
    """`run` gets an input and an empty folder. It may raise a LithierError, and nothing else."""

    run: Callable[[bytes, Path], None]
    seeds: Callable[[], list[bytes]]


def _read_table(name: str, content: bytes, folder: Path) -> None:
    """Read the file as `predict`, `train` or `select` does. Its length chooses, and sets the options."""
    (path := folder / name).write_bytes(content)
    choice = len(content)
    source = Source(path, header=(None, None, None, True, False)[choice % 5], keep_empty=choice % 7 == 0)
    source = source._replace(**_DECLARED[choice % len(_DECLARED)])
    # Small inputs then reach the code that large files do.
    formats.source.BLOCK_BYTES = 40 if choice % 4 == 0 else 10**6
    if choice % 3 == 0:
        with open_table(source, ["text"]) as table:
            assert all(len(row.cells) == len(table.columns) for row in table.rows)
    elif choice % 3 == 1:
        read_texts(source)
    else:
        read_features(source)


def _read_book(content: bytes, folder: Path) -> None:
    """Its length chooses the file's name, and any rule for the parents."""
    path = folder / ("book.txt" if len(content) % 3 == 0 else "book.csv")
    path.write_bytes(content)
    rules = [*[None] * 6, *RULES]
    book = read_code_book(Source(path), BookLayout(parents=rules[len(content) % len(rules)]))
    assert book.taxonomy.codes == book.taxonomy.titles.keys()
    book.with_zeros_of(["011"]).examples([])


_BOOKS = (
    "code,parent,title,examples\n1,TOTAL,Food,\n11,1.0,Bread,rye; wheat\n12,1,Milk,\n",
    "Codes,Title\nSECTION A,Making\n31-33,Goods\n311,Food\n,\nSECTION B,Mines\n50,Coal\nA note\n",
    "Level,Code,Name\n1,1000,Food\n1,2000,Wood\n2,1100,Bread\n2,2100,Logs\n",
    "Title,Division,Group,Class\nFood,01,na,na\nBread,01,011,na\nRye,01,011,0111\n",
    "A list,,\nMajor,,\n,Minor,\n1,Food,\n,11,Bread\n,12,Milk\n",
    "# Version 1\n1 - Toys\n7 - Toys > Kites, Small\n8 - Lamps > Lanterns\n",
    "id,Top,Sub\n7,Toys,\n3,Toys,Kites\n9,Lamps,\n",
)


def _edited(archive: bytes, edit: bytes) -> bytes:
    """The zip with one member changed and its checksum mended, or any file with its own bytes changed."""
    number, start, length = _EDIT.unpack(edit[: _EDIT.size].ljust(_EDIT.size, b"\0"))

    def changed(content: bytes) -> bytes:
        at = start % (len(content) + 1)
        new = edit[_EDIT.size :]
        return content[:at] + new + content[at + (length if length < 128 else len(new)) :]

    if number >= 240 or not archive.startswith(b"PK"):
        return changed(archive)
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(result := io.BytesIO(), "w") as new:
        names = old.namelist()
        for name in names:
            new.writestr(
                name, changed(old.read(name)) if name == names[number % len(names)] else old.read(name)
            )
    return result.getvalue()


def _edits() -> list[bytes]:
    return [_EDIT.pack(number, 150, 255) + b"1" for number in (*range(30), 250)]


def _read_edited(suffix: str, edit: bytes, folder: Path) -> None:
    _read_table(f"a.{suffix}", _edited(SOUND_FILES[suffix](), edit), folder)


@cache
def _models(folder: Path) -> list[bytes]:
    """A model of today's format, and the stored ones."""
    texts = [f"word{number % 7} other{number % 3}" for number in range(21)]
    TextClassifier().fit(texts, [f"class{number % 7}" for number in range(21)]).save(folder / "model")
    stored = sorted((Path(__file__).parents[1] / "tests" / "stored").glob("*.lithier"))
    return [path.read_bytes() for path in (folder / "model", *stored)]


def _load_model(edit: bytes, folder: Path) -> None:
    """A model that loads must also predict, since the kernels trust its arrays."""
    models, path = _models(folder), folder / "edited"
    path.write_bytes(_edited(models[len(edit) % len(models)], edit))
    TextClassifier.load(path).predict(["word1 other2", ""])


def _read_config(content: bytes, folder: Path) -> None:
    """The last line is given as a --set too. The config is not planned, which would import what it names."""
    (folder / "config.yaml").write_bytes(content)
    last_line = content.decode(errors="replace").rstrip().rpartition("\n")[2]
    changes.apply_overrides(plan.read_config(folder / "config.yaml"), [last_line.removeprefix("#")])


def _read_rcv1(content: bytes, folder: Path) -> None:
    tokens, _, qrels = content.partition(b"\f")
    (folder / "a_tokens.dat").write_bytes(tokens)
    (folder / "a.qrels").write_bytes(qrels)
    load_rcv1(folder)


def _table(name: str, *seeds: str | bytes) -> Target:
    contents = [seed if isinstance(seed, bytes) else seed.encode() for seed in seeds]
    return Target(
        partial(_read_table, name), lambda: [each + b"\n" * n for each in contents for n in range(3)]
    )


TARGETS = {
    "csv": _table(
        "a.csv",
        _FRAME.to_csv(),
        _FRAME.to_csv(sep="\t").encode("utf-16"),
        "sep=;\nTitle\n\nx;day;class\n1.234,5;31/01/2024;é\n(2) €;2-Feb-24;b\nn/a;2024-02-03;b\n".encode(
            "cp1252"
        ),
        '"x" "y" "class"\n"1" 1 2 "a"\n"2" 3 4 "b"\n',
        " 1  2  a\n 3  4  b\n 5  6  a\n",
        "Respondent ID,Collector ID,text,label,label\n,,Response,p,q\n1,2,a b,p,\n3,4,c d,p,q\n",
        'text\tlabel\n"a" b\tp\n"c\tq\nd"\tp\n',
        "x\tclass\nc\td\n\tclass\n1\ta;b\n2\tb\n",
        "cD#kind\tC#wait\ti#note\na\t1 day, 2:30:00\t'=x\nb\t6:15 PM\t'-y\n",
        'ResponseId,text,label\nResponse ID,Why?,Who?\nR_1,a b,"[1, 0]"\nR_2,c d,[0 1]\n',
        "text,label\na,\"('p', 'q\\'s')\"\nb,{'p'}\nc,[np.int64(3)]\n",
    ),
    "json": _table(
        "a.jsonl",
        _FRAME.to_json(orient="records"),
        _FRAME.to_json(orient="records", lines=True),
        '{"text": "a", "label": {"p": 1, "q": 0}, "answer": "accept", "_input_hash": 1, "_task_hash": 2}\n',
        '{"x": {"a": 1, "b": {"c": 2}}, "label": {"choices": ["p"]}}\n{"x": {"a": ".a"}, "label": "q"}\n',
        '{"text": "\\ud83d", "id": {"a": [NaN, 1e999]}, "label": ["p", 2.10]}\n',
    ),
    "arff": _table(
        "a.arff",
        "@relation r\n@attribute text string\n@attribute 'x y' real [0,1] % a\n@attribute label {p,'q'}\n"
        "@data\n'a\\n\\101',1.5,p, {2}\n{0 b, 2 q}\n?,,q\n",
        "@relation r\n@attribute day date \"d MMM yy'T'HH Z\"\n@attribute label {p,q}\n"
        "@data\n'2 Jan 24T03 +0100',p\n?,q\n",
    ),
    "text": _table("a.txt", "__label__p __label__q a b\n__label__q,c\n", "text,id\na,1\n", "a b\n\nc\n"),
    "svmlight": _table("a.svm", "2 4 3\n0,2 0:1 3:2.5\n1 1:1\n", "+1 qid:1 1:1 # a\n-1 2:1e3\n"),
    "gzip": _table("a.csv.gz", gzip.compress(_FRAME.to_csv().encode())),
    "book": Target(_read_book, lambda: [book.encode() + b"\n" * n for book in _BOOKS for n in range(6)]),
    **{suffix: Target(partial(_read_edited, suffix), _edits) for suffix in SOUND_FILES},
    "config": Target(
        _read_config,
        lambda: [
            b"a: &b {c: [1e-3, no, !!int '1']}\ndataset: {<<: *b}\n#dataset.path=[a, b]",
            shipped("configs", "rcv1_timing.yaml").read_bytes() + b"#classifier.delta=0.6",
        ],
    ),
    "rcv1": Target(_read_rcv1, lambda: [b".I 7\n.W\na a b\n\n.I 9\n.W\nb\n\fC11 7 1\nM11 9 1\n"]),
    "model": Target(_load_model, _edits),
}


def run(name: str, folder: Path, content: bytes) -> None:
    """Give one input to a target."""
    with suppress(LithierError):
        TARGETS[name].run(content, folder)
