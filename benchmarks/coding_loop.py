"""The parts of `make precision` that follow a coding job: a checked sample, and rounds of review."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from corpora import read
from scipy.stats import binomtest
from tabulate import tabulate

from lithier import LithierError, TextClassifier
from lithier.files import data_home
from lithier.model.calibration import N_RANKED
from lithier.model.checked_sample import calibrate_model
from lithier.model.drift import Drift
from lithier.model.model import Answers, Model
from lithier.text.inputs import Inputs

Rows = tuple[list[str], list[str]]  # texts and labels

ASKED, N_CHECKED, N_DRAWS, N_ROUNDS = (0.9, 0.95), 500, 200, 4
N_DRAWS_OF_SETS = 600
ASKED_WITH_TRAINING_ROWS = 0.8
SECTIONS = """## With a checked sample

Each model is calibrated on {n_checked} rows, drawn at random from its work, and scored on the other rows.
That is done {n_draws} times. The guarantee is that at most a tenth of the draws fall below the precision
asked. A draw in which the precision is out of reach accepts nothing, and counts with a coverage of 0. The
first two figures are what `--cv 5` gives without a sample, unless `predict` refuses the work.

{samples}

The work is a set's test file, with all 1,000 out-of-scope rows for clinc150; the second and third files of
ecoicop, for a model of the first; and the job ads, for a model of the ESCO index. With a book, the coverage
includes the ancestors.

### Several labels a row

The same with {n_draws_of_sets} draws, where a row's labels are its code and that code's parents, which
are right or wrong together. The precision is that of the accepted labels.

{sets}

### Training rows in the sample

A share of each sample is drawn from the training file of naics, and written in upper case. The precision
asked is {asked}, and it is measured on the test rows that were not drawn.

{with_training_rows}

## Rounds of review

A model of ecoicop's first file codes a quarter of the second at a precision of 0.95. The rows that it flags
get their true label, the others keep the model's, and it is trained again on all rows so far. The accuracy is
that on the third file, which is never trained on. The last two columns are of the same rounds if the
cross-validation takes the model's own labels as truth.

{rounds}
"""
DATA_SETS = ("clinc150", "newsgroups20", "naics", "icd10cm", "ecoicop", "job_ads", "naics2022")


def field(name: str) -> Rows:
    frame = pd.read_csv(data_home() / "field" / f"{name}.csv.gz", dtype=str, keep_default_na=False)
    return frame.iloc[:, -2].tolist(), frame.iloc[:, -1].tolist()


def joined(*parts: Rows) -> Rows:
    return [text for texts, _ in parts for text in texts], [label for _, labels in parts for label in labels]


def jobs() -> Iterator[tuple[str, Rows, Rows, str | None]]:
    """Each job's name, training rows, work and code book."""
    clinc, news, naics = (data_home() / "text" / name for name in ("clinc150", "newsgroups20", "naics"))
    work = joined(read(clinc, "test"), read(clinc, "out_of_scope"))
    yield "clinc150, out of scope", read(clinc, "train"), work, None
    yield "newsgroups20", read(news, "train"), read(news, "test"), None
    yield "ecoicop", field("ecoicop/first"), joined(field("ecoicop/second"), field("ecoicop/third")), None
    yield "index to ads", field("job_ads/index"), field("job_ads/ads"), None
    yield "naics, with its book", read(naics, "train"), read(naics, "test"), "naics2022.xlsx"


def accepted(model: Model, answers: Answers, right_by_step: np.ndarray, asked: float) -> np.ndarray:
    """For each row: 1 if it is accepted and right, 0 if it is accepted and wrong, and else NaN."""
    try:
        steps = replace(answers, model=model).accepting(model.thresholds(asked)).steps[:, 0]
    except LithierError:
        return np.full(len(right_by_step), np.nan)
    return np.where(steps >= 0, right_by_step[np.arange(len(steps)), steps], np.nan)


def precision_and_coverage(outcomes: np.ndarray) -> tuple[float, float]:
    kept = outcomes[~np.isnan(outcomes)]
    return kept.mean() if len(kept) else np.nan, len(kept) / len(outcomes)


def in_hindsight(probabilities: np.ndarray, right: np.ndarray, asked: float) -> float:
    """The largest share of the rows that any threshold accepts at this precision."""
    n_accepted = np.arange(1, len(right) + 1)
    precisions = np.cumsum(right[np.argsort(-probabilities)]) / n_accepted
    return n_accepted[precisions >= asked].max(initial=0) / len(right)


def is_refused(answers: Answers) -> bool:
    """Whether `predict --precision` refuses these rows as too far from the cross-validation."""
    try:
        Drift.of(answers).refuse_if_far(answers.model)
    except LithierError:
        return True
    return False


def share_below(precisions: pd.Series, asked: float) -> str:
    n_below = int((precisions < asked).sum())
    low, high = binomtest(n_below, len(precisions)).proportion_ci()
    return f"{n_below / len(precisions):.3f} [{low:.3f}, {high:.3f}]"


def sample_rows(train: Rows, work: Rows, book: str | None) -> Iterator[list]:
    model = TextClassifier(cv=5, taxonomy=book and data_home() / "code_books" / book).fit(*train).model_
    inputs, label_sets = Inputs([work[0]]), list(zip(work[1]))
    answers = model.predict(inputs)
    right_by_step = answers.against(label_sets)[1]
    figures: dict[float, list] = {asked: [] for asked in ASKED}
    for draw in range(N_DRAWS):
        checked, others = np.split(np.random.default_rng(draw).permutation(len(inputs)), [N_CHECKED])
        calibrated, _ = calibrate_model(model, inputs.take(checked), [label_sets[row] for row in checked])
        probabilities = replace(answers, model=calibrated).probabilities[others, 0]
        for asked in ASKED:
            outcomes = accepted(calibrated, answers, right_by_step, asked)[others]
            best = np.nan if book else in_hindsight(probabilities, right_by_step[others, 0], asked)
            figures[asked].append([*precision_and_coverage(outcomes), best])
    for asked in ASKED:
        draws = pd.DataFrame(figures[asked], columns=["precision", "coverage", "best"])
        precision, coverage = precision_and_coverage(accepted(model, answers, right_by_step, asked))
        yield [
            asked,
            *(["refused", None] if is_refused(answers) else [f"{precision:.3f}", coverage]),
            share_below(draws.precision, asked),
            draws.precision.isna().mean(),
            *draws.mean(),
        ]


def rows_of_sets(name: str, lengths: tuple[int, ...]) -> Iterator[list]:
    """Calibrate a model whose labels are a code and its prefixes of these lengths."""

    def with_parents(part: str) -> tuple[list[str], list[tuple[str, ...]]]:
        texts, codes = read(data_home() / "text" / name, part)
        return texts, [(code, *(code[:length] for length in lengths)) for code in codes]

    model = TextClassifier().fit(*with_parents("train")).model_
    texts, label_sets = with_parents("test")
    inputs = Inputs([texts])
    answers = model.predict(inputs, N_RANKED)
    right = answers.against(label_sets)[0]
    figures: dict[float, list] = {asked: [] for asked in ASKED}
    for draw in range(N_DRAWS_OF_SETS):
        checked, others = np.split(np.random.default_rng(draw).permutation(len(inputs)), [N_CHECKED])
        calibrated, _ = calibrate_model(model, inputs.take(checked), [label_sets[row] for row in checked])
        for asked in ASKED:
            try:
                steps = replace(answers, model=calibrated).accepting(calibrated.thresholds(asked)).steps
            except LithierError:
                steps = np.full(right.shape, -1)
            outcomes = np.where(steps >= 0, right, np.nan)[others][answers.chosen[others]]
            figures[asked].append(precision_and_coverage(outcomes))
    for asked in ASKED:
        draws = pd.DataFrame(figures[asked], columns=["precision", "coverage"])
        yield [name, asked, share_below(draws.precision, asked), draws.precision.isna().mean(), *draws.mean()]


def rows_with_training_texts() -> Iterator[list]:
    """Calibrate on samples of which a share is from the training file."""
    folder, asked = data_home() / "text" / "naics", ASKED_WITH_TRAINING_ROWS
    train, test = np.array(read(folder, "train"), object), np.array(read(folder, "test"), object)
    model = TextClassifier().fit(*train).model_
    answers = model.predict(Inputs([test[0].tolist()]), N_RANKED)
    right_by_step = answers.against(list(zip(test[1])))[1]
    for share in 0, 0.35, 1:
        n_trained = round(share * N_CHECKED)
        figures = []
        for draw in range(N_DRAWS):
            random = np.random.default_rng(draw)
            checked, others = np.split(random.permutation(test.shape[1]), [N_CHECKED - n_trained])
            trained = random.permutation(train.shape[1])[:n_trained]
            texts = [*test[0, checked], *(text.upper() for text in train[0, trained])]
            label_sets = list(zip([*test[1, checked], *train[1, trained]]))
            try:
                calibrated, _ = calibrate_model(model, Inputs([texts]), label_sets)
            except LithierError:
                figures.append([0, np.nan, 0])
                continue
            outcomes = accepted(calibrated, answers, right_by_step, asked)[others]
            figures.append([calibrated.calibrated_on.rows, *precision_and_coverage(outcomes)])
        draws = pd.DataFrame(figures, columns=["rows", "precision", "coverage"])
        refused, n_rows = (draws.rows == 0).mean(), round(draws.rows.mean())
        yield [f"{share:.0%}", refused, n_rows, share_below(draws.precision, asked), *draws.mean()[1:]]


def rounds(trusts_itself: bool) -> Iterator[list[float]]:
    """For each round: the precision and coverage on its batch, and the accuracy after retraining."""
    (texts, labels), test = field("ecoicop/first"), field("ecoicop/third")
    assigned = [None] * len(texts)
    classifier = TextClassifier(cv=5).fit(texts, labels)
    yield [np.nan, np.nan, classifier.score(*test)]
    for batch, truth in np.array_split(np.array(field("ecoicop/second"), object), N_ROUNDS, axis=1):
        answers = classifier.predict(batch, precision=0.95)
        is_flagged = pd.isna(answers)
        texts, labels = joined((texts, labels), (batch, np.where(is_flagged, truth, answers)))
        assigned = [*assigned, *answers]
        classifier.fit(texts, labels, assigned=None if trusts_itself else assigned)
        yield [
            *precision_and_coverage(np.where(is_flagged, np.nan, answers == truth)),
            classifier.score(*test),
        ]


def table(rows: list[list], header: list[str]) -> str:
    cells = [[None if cell != cell else cell for cell in row] for row in rows]
    return tabulate(cells, header, "pipe", floatfmt=".3f")


def sections() -> str:
    samples = [[name, *row] for name, *job in jobs() for row in sample_rows(*job)]
    header = ["work", "asked", "`--cv`: precision", "coverage", "draws below [95% interval]", "out of reach"]
    by_round = [
        [number, *row, *naive[:2]]
        for number, (row, naive) in enumerate(zip(rounds(False), rounds(True), strict=True))
    ]
    below, means = "draws below [95% interval]", ["mean precision", "mean coverage"]
    sets = [*rows_of_sets("naics", (2, 4)), *rows_of_sets("icd10cm", (1, 2))]
    return SECTIONS.format(
        n_draws_of_sets=N_DRAWS_OF_SETS,
        sets=table(sets, ["set", "asked", below, "out of reach", *means]),
        asked=ASKED_WITH_TRAINING_ROWS,
        with_training_rows=table(
            list(rows_with_training_texts()), ["training rows", "refused", "rows used", below, *means]
        ),
        n_checked=N_CHECKED,
        n_draws=N_DRAWS,
        samples=table(samples, [*header, "mean precision", "mean coverage", "in hindsight"]),
        rounds=table(
            by_round,
            ["round", "precision", "coverage", "accuracy after", "trusting itself: precision", "coverage"],
        ),
    )
