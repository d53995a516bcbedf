"""`lithier inspect`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lithier import escape
from lithier.cli import options

if TYPE_CHECKING:
    from lithier.model.description import Description, Node
    from lithier.model.model import Model


@click.command("inspect")
@click.argument("model_path", metavar="MODEL", type=options.FILE)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "dot", "csv"]),
    default="text",
    show_default=True,
    help="The output format; dot is for Graphviz, and csv is the tree of codes, which serves as a code book.",
)
@options.as_json
@click.option(
    "--terms", type=click.IntRange(0), default=5, show_default=True, help="Top terms to show per branch."
)
def command(model_path: Path, output_format: str, as_json: bool, terms: int) -> None:
    """Show what a model was trained and calibrated on, and its hierarchy with top terms."""
    from lithier.model.description import describe
    from lithier.model.storage import load_model

    stored = load_model(model_path, to_predict=False)
    if output_format == "csv" and not as_json:
        click.echo(_format_book(stored).encode(), nl=False)
        return
    model = describe(stored, terms)
    if as_json or output_format == "json":
        options.print_json(model)
    elif output_format == "dot":
        click.echo("\n".join(_dot_lines(model)).encode())
    else:
        click.echo("\n".join(escape.terminal(line) for line in _text_lines(model)))


def _format_book(model: Model) -> str:
    from lithier.model.taxonomy import Taxonomy

    tree = model.taxonomy or Taxonomy()
    rows = tree.as_book(str(name) for name in model.classes)
    return "".join(escape.csv_line(row) for row in [("code", "parent", "title"), *rows])


def _text_lines(model: Description) -> Iterator[str]:
    nodes = model["hierarchy"]
    shared = {name for node in nodes for name in node["shared"]}

    def subtree_lines(node: Node, indent: str) -> Iterator[str]:
        for branch in node["branches"]:
            terms = ", ".join(branch["terms"])
            if "class" in branch:
                name = str(branch["class"])
                if title := model["titles"].get(name):
                    name += f" ({title})"
                if branch["class"] in shared:
                    name += " *"
                yield f"{indent}{name}: {terms}"
            else:
                child = nodes[branch["node"]]
                yield f"{indent}group {child['node']} ({len(child['classes'])} classes): {terms}"
                yield from subtree_lines(child, indent + "    ")

    legend = ""
    if shared:
        legend = f" * marks the {len(shared):,} classes in several groups."
    yield (
        f"{len(model['classes']):,} classes, {model['nodes']:,} node(s), {model['features']:,} features, "
        f"{model['weights']:,} weights.{legend}"
    )
    if model["weighting"]:
        yield f"Terms are weighted by {model['weighting']}."
    yield from _provenance_lines(model)
    yield from subtree_lines(nodes[0], "")


def _provenance_lines(model: Description) -> Iterator[str]:
    def lines(done: str, provenance: Mapping[str, Any]) -> Iterator[str]:
        yield (
            f"{done} by lithier {provenance['version']} on {provenance['rows']:,} rows, of which people "
            f"labelled {provenance['rows_by_people']:,}."
        )
        for file in provenance["files"]:
            yield _file_line(file, "rows")
        if provenance["book"]:
            yield _file_line(provenance["book"], "texts of the code book")

    if model["trained_on"]:
        yield from lines("Trained", model["trained_on"])
    else:
        yield "Trained by a release of lithier that did not record its files."
    if model["calibrated_on"]:
        yield from lines("Calibrated", model["calibrated_on"])
    elif folds := model["parameters"].get("cv"):
        yield f"Calibrated by a cross-validation in {folds} folds, and on no checked sample."
    else:
        yield "Not calibrated."


def _file_line(file: Mapping[str, Any], unit: str) -> str:
    return f"    {file['name']}: {file['rows']:,} {unit}, SHA-256 {file['sha256'] or 'unknown'}"


def _dot_lines(model: Description) -> Iterator[str]:
    numbers = {name: number for number, name in enumerate(model["classes"])}
    yield from ["digraph hierarchy {", "  rankdir=LR;"]
    for name, number in numbers.items():
        yield f'  c{number} [shape=box, label="{escape.dot(str(name))}"];'
    for node in model["hierarchy"]:
        yield f'  n{node["node"]} [label="{len(node["classes"])} classes"];'
        for branch in node["branches"]:
            target = f"c{numbers[branch['class']]}" if "class" in branch else f"n{branch['node']}"
            label = escape.dot(", ".join(branch["terms"]))
            yield f'  n{node["node"]} -> {target} [label="{label}"];'
    yield "}"
