"""Run a plan's cells, or take them from the cache."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from lithier.config.cell import Cell
from lithier.config.combinations import BAG_OF_WORDS
from lithier.config.plan import Plan
from lithier.datasets.dataset import Dataset, MissingData
from lithier.experiment.cache import Cache, key_of
from lithier.experiment.encoding import Encoders
from lithier.experiment.fetch import check_draw, load, paper_of, source_key, with_word_counts
from lithier.experiment.results import DataUsed, Results
from lithier.experiment.workers import Finished, LocalWorkers, Workers, make_tasks

Progress = Callable[[Iterator[Finished], int, int], Iterable[Finished]]  # also told the cached and all cells


def run_plan(
    plan: Plan, workers: Workers, cache: Cache, until: str, force: bool, progress: Progress
) -> Results:
    """Take each cell up to the stage `until`. With `force`, cached cells are computed again."""
    encoders = Encoders(plan.cells)
    results = Results(plan, encoders=list(encoders.identities.values()))
    datasets = _fetch(results)
    if until == "fetch":
        return results
    cells = [cell for cell in plan.cells if cell.dataset.label not in results.left_out]
    keys = [key_of(cell, datasets[source_key(cell.dataset)], encoders.of(cell).values()) for cell in cells]
    distinct = dict(zip(keys, cells, strict=True))
    store = cache if until in ("evaluate", "t-test") else None  # a cell stopped early is not finished
    outcomes = {key: found for key in distinct if store and not force and (found := store.get(key))}
    waiting = {key: cell for key, cell in distinct.items() if key not in outcomes}
    datasets = _with_shared_work(datasets, waiting.values(), encoders)

    def computed() -> Iterator[Finished]:
        for timed, team in (False, workers), (True, LocalWorkers(1)):  # nothing runs beside a timed cell
            own = {key: cell for key, cell in waiting.items() if timed == bool(cell.timing)}
            yield from team.run(make_tasks(own, datasets, until, team.n_tasks), store)

    outcomes.update(progress(computed(), len(outcomes), len(distinct)))
    for cell, key in zip(cells, keys, strict=True):
        if error := outcomes[key].error:
            results.failures.append((cell, error))
        else:
            results.finished.append((cell, outcomes[key]))
    of_cells = (message for _, outcome in results.finished for message in outcome.warnings)
    results.warnings = list(dict.fromkeys([*results.warnings, *of_cells]))
    return results


def _with_shared_work(
    datasets: dict[str, Dataset], cells: Iterable[Cell], encoders: Encoders
) -> dict[str, Dataset]:
    """The cells' data sets, with what is the same for every split: bags of words, and embeddings."""
    by_source = defaultdict(list)
    for cell in cells:
        by_source[source_key(cell.dataset)].append(cell)
    ready = {}
    for source, own in by_source.items():
        ready[source] = encoders.with_vectors(datasets[source], own)
        if any(cell.features.name == BAG_OF_WORDS for cell in own):
            ready[source] = with_word_counts(ready[source], own[0].dataset)
    return ready


def _fetch(results: Results) -> dict[str, Dataset]:
    """The data sets by `source_key`. What there is to say of them goes into the results."""
    datasets: dict[str, Dataset] = {}
    choices = {id(cell.dataset): cell.dataset for cell in results.plan.cells}
    with warnings.catch_warnings(record=True, action="default") as caught:
        for choice in choices.values():
            source = source_key(choice)
            try:
                datasets[source] = dataset = datasets.get(source) or load(choice)
            except MissingData:
                if not choice.keys.optional:
                    raise
                results.left_out = list(dict.fromkeys([*results.left_out, choice.label]))
                continue
            check_draw(choice, dataset)
            results.data[choice.label] = DataUsed(
                dataset.description,
                dataset.checksums,
                paper_of(choice),
                dataset.multilabel,
                dataset.originals,
            )
    if not datasets:
        raise MissingData(f"None of the data sets is there: {', '.join(results.left_out)}.")
    results.warnings += [str(each.message) for each in caught or ()]
    return datasets
