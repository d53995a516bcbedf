"""Label a stream of rows, a batch at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lithier.formats.table import Row
from lithier.model.explanation import Explainer
from lithier.model.model import Model
from lithier.text.inputs import Inputs

EMPTY, NO_KNOWN_WORD, ABSTAINED = "empty", "no_known_word", "abstained"
_ROWS_A_BATCH = 20_000
_CHARACTERS_A_BATCH = 1_000_000
_SCORES_A_BATCH = 200_000


@dataclass
class Predictor:
    model: Model
    top_k: int = 1
    threshold: float = 0.0
    n_terms: int = 0
    n_jobs: int = -1
    flags: Counter[str] = field(default_factory=Counter)

    def predict(self, rows: Iterable[Row], at_text: int) -> Iterator[tuple[Row, dict[str, Any]]]:
        """Each row with its `label`, `score` and `flag`, and `top` and `terms` if they were asked for."""
        explainer = Explainer(self.model)
        for batch in _batches(rows, min(_ROWS_A_BATCH, 1 + _SCORES_A_BATCH // self.top_k)):
            yield from zip(
                batch, self._records([row.cells[at_text] for row in batch], explainer), strict=True
            )

    def _records(self, texts: Sequence[str], explainer: Explainer) -> Iterator[dict[str, Any]]:
        search, names = (
            self.model.search(Inputs.of_texts(texts), self.top_k, self.n_jobs),
            self.model.classes.tolist(),
        )
        drivers = explainer.drivers(texts, search, self.n_terms)
        ranked = zip(search.routes.classes.tolist(), search.routes.scores.tolist(), strict=True)
        for text, has_word, (codes, scores) in zip(texts, search.has_word.tolist(), ranked, strict=True):
            abstains = scores[0] < self.threshold
            flag = (
                EMPTY
                if not text.strip()
                else NO_KNOWN_WORD
                if not has_word
                else ABSTAINED
                if abstains
                else None
            )
            record = {
                "label": None if abstains else names[codes[0]],
                "score": round(scores[0], 6),
                "flag": flag,
            }
            if flag:
                self.flags[flag] += 1
            if self.top_k > 1:
                pairs = zip(codes, scores, strict=True)
                record["top"] = [
                    {"label": names[code], "score": round(score, 6)} for code, score in pairs if code >= 0
                ]
            if self.n_terms:
                record["terms"] = [{"term": term, "weight": round(share, 4)} for term, share in next(drivers)]
            yield record


def _batches(rows: Iterable[Row], most_rows: int) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(map(len, row.cells))
        if len(batch) >= most_rows or size >= _CHARACTERS_A_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
