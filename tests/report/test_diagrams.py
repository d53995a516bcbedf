"""What the figures of `run` and `select` show, read from the Matplotlib figures behind their files."""

import json
import re
from itertools import pairwise, product
from random import Random

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.metrics import mutual_info_score

GREY = to_hex("lightgrey")
SVG_ONLY = "report: {figure_formats: svg}\n"


@pytest.fixture
def figure_of(monkeypatch):
    """The axes of the figure that a file was saved from."""
    saved, savefig = {}, Figure.savefig

    def save(figure, target, **options):
        savefig(figure, target, **options)
        saved[target.getvalue() if hasattr(target, "getvalue") else target.read_bytes()] = figure

    monkeypatch.setattr(Figure, "savefig", save)
    return lambda path: saved[path.read_bytes()].axes[0]


@pytest.fixture
def draw_hierarchy(run, write, figure_of):
    """Fit a classifier on (text, label) pairs. Gives the figure's axes, and the cell's row of runs.csv."""

    def draw(rows, classifier):
        write("texts.csv", "\n".join(["text,label", *map(",".join, rows)]))
        config = f"dataset: {{path: texts.csv, test: texts.csv}}\nclassifier: {classifier}\nrepeats: 1\n"
        result = run(config + SVG_ONLY + "figures: {tree: {kind: hierarchy}}")
        return figure_of(result.out / "figures/tree.svg"), result.table().iloc[0]

    return draw


def boxes_and_edges(axes):
    """Each box as its lines of text, and each edge as the two boxes that it joins."""
    boxes = [patch.get_bbox() for patch in axes.patches]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    lines = [
        tuple(text.get_text() for text in axes.texts if box.contains(*text.get_position())) for box in boxes
    ]

    def box_at(point):
        [found] = (
            texts for box, texts in zip(boxes, lines, strict=True) if box.padded(1e-6).contains(*point)
        )
        return found

    return lines, [tuple(map(box_at, line.get_xydata())) for line in axes.lines]


def nested_texts(depth):
    """Classes named by their paths in a binary tree. The nearer the root a branch, the more words it has."""
    paths = map("".join, product("ab", repeat=depth))
    return [
        (
            " ".join(f"{path[:n]}x{word}" for n in range(1, depth + 1) for word in range(3 ** (depth - n))),
            path,
        )
        for path in paths
    ] * 4


def test_a_hierarchy_has_a_box_for_each_node_and_an_edge_to_each_child(draw_hierarchy):
    axes, _ = draw_hierarchy(nested_texts(2), "{name: rh, delta: 1.0}")
    boxes, edges = boxes_and_edges(axes)
    root, left, right = ("aa", "ab", "ba", "bb"), ("aa", "ab"), ("ba", "bb")
    to_leaves = [(pair, (name,)) for pair in (left, right) for name in pair]
    assert sorted(boxes) == sorted([root, left, right, *zip(root)])
    assert sorted(edges) == sorted([(root, left), (root, right), *to_leaves])


def test_a_class_that_goes_down_both_branches_is_marked(draw_hierarchy):
    rows = [("oak ash elm", "tree"), ("tax loan cash", "money")] * 10
    rows += [("oak ash elm fee", "both"), ("tax loan cash fee", "both")] * 5
    axes, _ = draw_hierarchy(rows, "{name: rh, delta: 0.6}")
    root = ("both *", "money", "tree")
    children = [child for parent, child in boxes_and_edges(axes)[1] if parent == root]
    assert sorted(children) == [("both", "money"), ("both", "tree")]
    assert [text.get_text() for text in axes.texts if to_hex(text.get_color()) != "#000000"] == ["both *"]


def test_a_large_hierarchy_says_what_is_left_out(draw_hierarchy):
    random = Random(0)
    rows = [(" ".join(f"w{random.randrange(60)}" for _ in range(9)), f"c{code:02}") for code in range(80)]
    axes, cell = draw_hierarchy(rows * 2, "{name: rh, delta: 1.0}")
    boxes, edges = boxes_and_edges(axes)
    assert boxes[0] == (*(f"c{code:02}" for code in range(12)), "and 68 more")
    assert len(edges) == len(boxes) - 1 and 3 <= len(boxes) <= 40 < cell["nodes"]
    assert re.findall(r"\d+", axes.texts[-1].get_text()) == [str(len(boxes)), str(cell["nodes"])]


@pytest.fixture
def table(write):
    """Six columns of categories, which agree with the class in fewer or more of the rows."""
    random = np.random.default_rng(0)
    classes = random.integers(2, size=400)
    flips = {"u": 0.5, "v": 0.1, "w": 0.45, "x": 0.2, "y": 0.5, "z": 0.3}
    columns = {name: classes ^ (random.random(400) < share) for name, share in flips.items()}
    frame = pd.DataFrame(columns | {"class": classes}).replace({0: "no", 1: "yes"})
    return write("table.csv", frame.to_csv(index=False))


def ticks(axes):
    return [label.get_text() for label in axes.get_xticklabels()]


def information(table):
    """Each column's mutual information with the class, in bits, the highest first."""
    frame = pd.read_csv(table)
    bits = frame.drop(columns="class").apply(mutual_info_score, args=(frame["class"],)) / np.log(2)
    return bits.sort_values(ascending=False)


def check_cut(axes, bits, n_kept):
    points, curve, cut = axes.lines
    places, distances = np.arange(1, len(bits)), (bits.iloc[0] - bits.iloc[1:]).to_numpy()
    assert ticks(axes) == list(bits.index)
    assert points.get_xydata() == pytest.approx(np.c_[places, distances], abs=1e-8)
    cubic = np.polyfit(places, distances, 3)
    assert curve.get_ydata() == pytest.approx(np.polyval(cubic, curve.get_xdata()), abs=1e-7)
    assert list(cut.get_xdata()) == [n_kept, n_kept] and f"{n_kept} of {len(bits)}" in cut.get_label()


def test_run_draws_the_cut_and_the_ranking(run, table, figure_of):
    config = "dataset: {path: table.csv, test: table.csv, target: class}\nrepeats: 1\nclassifier: svm\n"
    config += "selection: {name: mhcc, tolerance: 0.03}\n"
    result = run(config + SVG_ONLY + "figures: {cut: {kind: cut}, ranking: {kind: ranking}}")
    bits, n_kept = information(table), result.table()["n_features"][0]
    assert 1 < n_kept < len(bits)
    check_cut(figure_of(result.out / "figures/cut.svg"), bits, n_kept)

    dendrogram = figure_of(result.out / "figures/ranking.svg")
    *links, cut = dendrogram.lines
    assert ticks(dendrogram) == list(bits.index)
    assert links[0].get_xydata().tolist() == [[0, 0], [0, 1], [1, 1], [1, 0]]
    for place, (below, link) in enumerate(pairwise(links), 2):  # from the middle of the last link to a leaf
        x, y = below.get_xydata()[1:3].mean(axis=0)
        assert link.get_xydata().tolist() == [[x, y], [x, place], [place, place], [place, 0]]
    assert [to_hex(link.get_color()) != GREY for link in links] == [n < n_kept for n in range(1, len(bits))]
    assert n_kept - 1 < cut.get_ydata()[0] < n_kept


def test_the_cut_shows_the_papers_beside_ours(run, write, figure_of):
    write("printed.csv", "dataset,selection,features\nmonk1,zhou,5\nmonk1,mhcc,5 1 4\nmonk2,mhcc,5 4\n")
    config = "dataset: [monk1, monk2]\nselection: [zhou, mhcc]\nclassifier: naive_bayes\n" + SVG_ONLY
    result = run(config + "figures: {cut: {kind: cut, where: {dataset: monk1}, published: printed.csv}}")
    *_, ours, printed = figure_of(result.out / "figures/cut.svg").lines
    n_kept = result.table().query("dataset == 'monk1' and selection == 'mhcc'")["n_features"].item()
    assert (ours.get_xdata()[0], printed.get_xdata()[0]) == (n_kept, 3) and "paper" in printed.get_label()
    refused = run(config + "figures: {f: {x: dataset, published: printed.csv}}", fails=True)
    assert "shows no printed values" in refused.stderr


@pytest.fixture
def plot(lithier, table, figure_of, tmp_path):
    """What `select` prints as JSON, and the axes that it draws."""

    def call(*flags):
        result = lithier("select", table, "--json", "--plot", tmp_path / "plot.svg", *flags)
        return json.loads(result.stdout), figure_of(tmp_path / "plot.svg")

    return call


def test_select_draws_the_cut_of_mhcc(plot, table):
    found, axes = plot("--method", "mhcc", "--no-check")
    check_cut(axes, information(table), len(found["selected"]))


def test_select_draws_a_bar_for_each_score(plot):
    found, axes = plot("--method", "conditional", "--no-check")
    bars = dict(zip(ticks(axes), axes.patches, strict=True))
    assert list(bars) == found["ranking"] and 3 <= len(found["selected"]) < 6
    assert {name: bar.get_height() for name, bar in bars.items()} == found["scores"]
    assert [name for name, bar in bars.items() if to_hex(bar.get_facecolor()) != GREY] == found["selected"]


def test_select_draws_each_methods_size_and_accuracy(plot, table):
    pd.read_csv(table)[["u", "v", "x", "class"]][:40].to_csv(table, index=False)
    found, axes = plot("--compare")
    all_columns, *points = axes.lines
    assert list(all_columns.get_ydata()) == [found["check"]["all"]] * 2
    assert [(point.get_label().partition(" (")[0], *point.get_xydata()[0]) for point in points] == [
        (method["method"], method["size"], method["accuracy"]) for method in found["methods"]
    ]
