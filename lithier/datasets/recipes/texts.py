"""The recipes of corpora that are published as labelled texts."""

import html
import json
import re
import tarfile
from pathlib import Path

from lithier.datasets.recipes.rows import Example, as_json_lines, read_records

_STORY = re.compile(r'<REUTERS TOPICS="YES" LEWISSPLIT="(TRAIN|TEST)".*?</REUTERS>', re.DOTALL)


def banking77(train: Path, test: Path) -> list[bytes]:
    """Each part's trimmed texts, with their categories."""
    parts = []
    for path in train, test:
        examples = [(row["text"].strip(), row["category"]) for row in read_records(path)]
        parts.append(as_json_lines(examples))
    return parts


def clinc150(path: Path) -> list[bytes]:
    """The training queries, the test queries, and the test queries that belong to no class."""
    lists = json.loads(path.read_bytes())
    out_of_scope = [(text, "out_of_scope") for text, _ in lists["oos_test"]]
    return [as_json_lines(lists["train"]), as_json_lines(lists["test"]), as_json_lines(out_of_scope)]


def labelled_lines(*paths: Path) -> list[bytes]:
    """Each line that is not blank, labelled by the ending of its file's name."""
    examples = []
    for path in paths:
        label = path.suffix.removeprefix(".")
        lines = path.read_bytes().decode("latin-1").split("\n")  # `splitlines` would cut at an ellipsis, 0x85
        examples += [(line, label) for line in lines if line.strip()]
    return [as_json_lines(examples)]


def newsgroups20(path: Path) -> list[bytes]:
    """The posts of the split by date, labelled by their folders. The archive is read, and never extracted."""
    posts = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and (stream := archive.extractfile(member)):
                posts[member.name.removeprefix("./")] = stream.read().decode("latin-1")
    parts = []
    for folder in "20news-bydate-train/", "20news-bydate-test/":
        names = sorted(name for name in posts if name.startswith(folder))
        parts.append(as_json_lines((posts[name], name.split("/")[1]) for name in names))
    return parts


def reuters52(*paths: Path) -> list[bytes]:
    """The stories of the ModApte split that have one topic, if both parts have that topic."""
    parts: dict[str, list[Example]] = {"TRAIN": [], "TEST": []}
    for path in paths:
        for story in _STORY.finditer(path.read_text("latin-1")):
            topics = re.findall("<D>(.*?)</D>", _element("TOPICS", story[0]))
            if len(topics) == 1:
                parts[story[1]].append((_text_of(story[0]), topics[0]))
    shared = {topic for _, topic in parts["TRAIN"]} & {topic for _, topic in parts["TEST"]}
    return [
        as_json_lines((text, topic) for text, topic in part if topic in shared) for part in parts.values()
    ]


def _text_of(story: str) -> str:
    title = _element("TITLE", story)
    body = _element("BODY", story)
    text = f"{title}\n{body}" if title or body else _element("TEXT", story)
    return html.unescape(text).strip()


def _element(tag: str, story: str) -> str:
    found = re.search(f"<{tag}[^>]*>(.*?)</{tag}>", story, re.DOTALL)
    return found[1] if found else ""
