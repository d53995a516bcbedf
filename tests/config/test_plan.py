import json
import runpy
from pathlib import Path

import jsonschema
import pytest
import yaml

from lithier import LithierError
from lithier.config.finding import shipped_configs
from lithier.config.json_schema import json_schema
from lithier.config.plan import make_plan

ROOT = Path(__file__).parents[2]
DATA = "dataset: newsgroups\n"


@pytest.fixture
def plan(write):
    return lambda text, *overrides: make_plan(str(write("study.yaml", text)), overrides)


def labels(plan, axis):
    return [choice.label for choice in plan.choices(axis)]


def test_lists_are_axes_and_labels_tell_them_apart(plan):
    grid = plan(
        "dataset: {name: newsgroups, classes: [2, 3], folds: 2}\nrepeats: 2\n"
        "selection: {name: ig, k: [5, 9]}\n"
        "classifier: [{name: rh, delta: [0.4, 1]}, svm, svm, {name: svm, C: 9, as: stiff}]"
    )
    assert labels(grid, "dataset") == ["newsgroups_2", "newsgroups_3"]
    assert labels(grid, "selection") == ["ig_k=5", "ig_k=9"]
    assert labels(grid, "classifier") == ["rh_0.4", "rh_1.0", "svm", "stiff"]
    assert len(grid.cells) == 2 * 2 * 2 * 2 * 4


def test_a_list_inside_a_list_is_one_value(plan):
    grid = plan(
        DATA + "classifier: {name: sklearn.neural_network.MLPClassifier, hidden_layer_sizes: [[4, 2]]}"
    )
    assert [cell.classifier.build("classifier").hidden_layer_sizes for cell in grid.cells] == [(4, 2)]


@pytest.mark.parametrize("name", ["svm", "sklearn.svm.LinearSVC"])
def test_exponents_are_numbers_in_files_and_on_the_command_line(plan, name):
    assert plan(DATA + f"classifier: {{name: {name}, C: 1e-3}}").cells[0].classifier.parameters["C"] == 0.001
    assert (
        plan(DATA + f"classifier: {name}", "classifier.C=1e-3").cells[0].classifier.parameters["C"] == 0.001
    )


def test_class_names_stay_as_typed(plan):
    grid = plan("dataset: {name: newsgroups, pool: [no, on, 010, 7, 2024-01-01]}")
    assert grid.cells[0].dataset.parameters["pool"] == ["no", "on", "010", "7", "2024-01-01"]


def test_set_reaches_the_entries_that_take_the_key(plan):
    grid = plan(DATA + "classifier: [rh, naive_bayes]", "classifier.delta=[0.2, 0.9]", "dataset.folds=3")
    assert labels(grid, "classifier") == ["rh_0.2", "rh_0.9", "naive_bayes"] and len(grid.cells) == 9


def test_a_variant_changes_one_thing_and_only_filters(plan):
    grid = plan(
        DATA + "classifier: [rh, svm]\nvariants: {stiff: {classifier.C: 9}}\nonly: [{classifier: svm}]"
    )
    assert [(cell.variant, cell.classifier.parameters["C"]) for cell in grid.cells] == [
        ("base", 1),
        ("stiff", 9),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATA + "repeats: 1\nrepeats: 2", "line 3: the key 'repeats' is given twice"),
        (DATA + "repeat: 2", r"line 2: there is no key 'repeat'\. Did you mean 'repeats'"),
        ("datset: iris", "line 1.*Did you mean 'dataset'"),
        (DATA + "classifier:\n  - svm\n  - name: rh\n    detla: 1", "line 5.*Did you mean 'delta'"),
        (
            DATA + "classifier:\n  name: rh\n  delta: [0.5, 1.5]",
            "line 4: classifier.delta is 1.5.*less than or equal to 1",
        ),
        (DATA + "weighting: tfdif", "line 2.*Did you mean 'tfidf'"),
        (DATA + "tables:\n  t: {row: dataset}", "line 3.*Did you mean 'rows'"),
        (DATA + "tables:\n  t: {rows: wieghting}", "line 3.*Did you mean 'weighting'"),
        (DATA + "tables:\n  ../t: {}", "line 3"),
        (DATA + "claims:\n  c: {subject: {classifier: rh}}", "line 3.*`against`"),
        (DATA + "tables:\n  t: {rows: classifier.detla}", "line 3.*Did you mean 'classifier.delta'"),
        (DATA + "tables:\n  t: {where: {classifier: rh_06}}", "line 3.*Did you mean 'rh_0.6'"),
        (DATA + "tables:\n  t: {kind: ttest, columns: metric, baseline: f1}", "cannot have `metric`"),
        (DATA + "claims: {c: {subject: {fold: 0}, against: {fold: 1}, over: repeat}}", "leave `over` out"),
        (DATA + "selection: mhcc", "corpus, which mhcc cannot select from"),
        (DATA + "classifier: []", "line 2.*empty list"),
        (DATA + "classifier: sklearn.svm.LinerSVC", "line 2.*Did you mean 'LinearSVC'"),
        (DATA + "classifier: {name: sklearn.svm.LinearSVC, tool: 1}", "line 2.*Did you mean 'tol'"),
        (DATA + "classifier: pathlib.Path", "not a scikit-learn estimator"),
        ("dataset: {name: newsgroups, pool: [2.10, a]}", "line 1.*quotes"),
        ("dataset: {name: iris, folds: 3, train_share: 0.5}", "one way to split"),
        ("dataset: [iris\nrepeats: 1", "line 2: invalid YAML"),
        ("dataset: !!python/name:os.getcwd", "invalid YAML"),
        ("dataset: &a [*a]", "alias inside its own anchor"),
        ("", "must contain keys"),
    ],
)
def test_a_mistake_gets_its_place_and_mend(plan, text, message):
    with pytest.raises(LithierError, match=message):
        plan(text)


def test_a_mistake_in_set_is_placed_there(plan):
    with pytest.raises(LithierError, match=r"--set classifier\.detla=1: .*Did you mean 'delta'"):
        plan(DATA, "classifier.detla=1")


def test_a_grid_past_the_limit_is_refused_with_its_count(plan):
    hundred = list(range(1, 101))
    with pytest.raises(LithierError, match="1,000,000,000 cells"):
        plan(
            DATA
            + f"repeats: 1000\nselection: {{name: ig, k: {hundred}}}\n"
            + f"classifier: {{name: rh, C: {hundred}, max_nodes: {hundred}}}"
        )


def test_yaml_that_expands_past_the_limit_is_refused_with_its_count(plan):
    levels = [f"l{i}: &l{i} [{', '.join([f'*l{i - 1}'] * 10)}]" for i in range(1, 10)]
    with pytest.raises(LithierError, match="expands to 1,234,567,901 values"):
        plan("\n".join(["l0: &l0 x", *levels]))


def test_the_json_schema_takes_the_shipped_configs_and_refuses_mistakes():
    validator = jsonschema.Draft202012Validator(json.loads(json_schema()))
    for path in shipped_configs().values():
        validator.validate(yaml.safe_load(path.read_text("utf-8")))
    for wrong in {"name": "rh", "delta": [1.5]}, {"name": "rh", "detla": 1}, "hr":
        assert not validator.is_valid({"dataset": "iris", "classifier": wrong})


def test_generated_files_are_those_that_the_code_gives():
    for name, content in runpy.run_path(str(ROOT / "docs/generate/__main__.py"))["FILES"].items():
        assert (ROOT / name).read_text("utf-8") == content(), f"run `make docs` for {name}"
