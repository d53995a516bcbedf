"""Made-up short texts in any number of classes. They show cost, not accuracy."""

from pathlib import Path

import numpy as np

N_WORDS = 100_000
_OWN_WORDS, _LONGEST = 20, 9


def generate(n_texts: int, n_classes: int, seed: int = 0) -> tuple[list[str], np.ndarray]:
    """Texts of 3 to 9 words, half of them their class's own and half from a Zipf distribution; and labels."""
    fixed, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    syllables = np.array([c + v for c in "bcdfghjklmnprstvwz" for v in "aeiou"])
    words = np.array(["".join(fixed.choice(syllables, fixed.integers(2, 5))) for _ in range(N_WORDS)], object)
    own, labels = (
        fixed.integers(N_WORDS, size=(n_classes, _OWN_WORDS)),
        random.permutation(max(n_texts, n_classes)),
    )
    labels = labels[:n_texts] % n_classes
    zipf, shape = 1 / np.arange(1, N_WORDS + 1), (n_texts, _LONGEST)
    common = random.choice(N_WORDS, shape, p=zipf / zipf.sum())
    chosen = np.where(
        random.random(shape) < 0.5, own[labels[:, None], random.integers(_OWN_WORDS, size=shape)], common
    )
    sizes = random.integers(3, _LONGEST + 1, n_texts)
    return [" ".join(row[:size]) for row, size in zip(words[chosen], sizes, strict=True)], labels


def write(path: Path, n_texts: int, n_classes: int) -> int:
    """Write such texts as CSV, and say how many characters they have."""
    texts, labels = generate(n_texts, n_classes)
    rows = (f"{text},c{label}\n" for text, label in zip(texts, labels, strict=True))
    path.write_text("text,label\n" + "".join(rows))
    return sum(map(len, texts))
