"""Learn which n-grams the training texts hold, in one pass that keeps nothing but the distinct ones."""

from typing import NamedTuple

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.hashing import SEED, extend, fetch_keys, find_slot, number, slots_of
from lithier.text.spans import SPAN, Ngrams, find_spans
from lithier.text.splitting import Words

# `different` counts the holders whose words are not those of an earlier text.
_TERM = np.dtype(
    [("holders", "u4"), ("different", "u4"), ("last_holder", "u4"), ("begin", "u8"), ("size", "u4")]
)


class Census(NamedTuple):
    """N-grams, in the order in which they first occur."""

    keys: np.ndarray  # their hashes
    spellings: str  # their texts, end to end
    lengths: np.ndarray  # 0 for one that is known by its hash alone


def take_census(words: Words, ngrams: Ngrams, max_terms: int, fewest_to_name: int) -> Census:
    """The `max_terms` n-grams that most texts hold. Only those in so many different texts are spelt out."""
    keys, terms = _all_terms(words, ngrams)
    if len(keys) > max_terms:
        kept = _commonest(keys, terms["holders"], max_terms)
        keys, terms = keys[kept], terms[kept]
    lengths = np.where(terms["different"] >= fewest_to_name, terms["size"], 0).astype(np.int64)
    codes = _spell(words.codes, terms["begin"].astype(np.int64), lengths)
    return Census(keys.copy(), str(codes.data, "utf-32-le"), lengths)


def _all_terms(words: Words, ngrams: Ngrams) -> tuple[np.ndarray, np.ndarray]:
    """The key and the record of every distinct n-gram. The table grows whenever the kernel finds it full."""
    longest = int(ngrams.most_in(words.sizes().max()))
    spans, keys, terms = np.empty(longest, SPAN), np.empty(0, np.uint64), np.empty(0, _TERM)
    is_original = np.zeros(len(words.starts) - 1, np.uint32)
    is_original[number(_hash_texts(words))[1]] = 1
    text = 0
    while text < len(words.starts) - 1:
        n_terms, room = len(keys), max(4 * len(keys), len(keys) + longest, 2**17)
        keys, terms = _with_room(keys, room), _with_room(terms, room)
        text, n_terms = _enter(
            words, is_original, text, ngrams, spans, slots_of(keys[:n_terms], room), keys, terms, n_terms
        )
        keys, terms = keys[:n_terms], terms[:n_terms]
    return keys, terms


def _with_room(array: np.ndarray, size: int) -> np.ndarray:
    larger = np.empty(size, array.dtype)
    larger[: len(array)] = array
    return larger


def _commonest(keys: np.ndarray, holders: np.ndarray, n: int) -> np.ndarray:
    """Marks `n` terms. Ties go by hash: position would favour the classes at the top of a sorted file."""
    least = np.partition(holders, -n)[-n]
    above, tied = holders > least, holders == least
    last = n - np.count_nonzero(above) - 1
    return above | (tied & (keys <= np.partition(keys[tied], last)[last]))


@kernel
def _hash_texts(words: Words) -> np.ndarray:
    hashes = np.empty(len(words.starts) - 1, np.uint64)
    for text in range(len(hashes)):
        key = SEED
        for at in range(words.starts[text], words.starts[text + 1]):
            key = extend(key, words.codes[at])
        hashes[text] = key
    return hashes


@kernel
def _enter(
    words: Words,
    is_original: np.ndarray,
    first: int,
    ngrams: Ngrams,
    spans: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    terms: np.ndarray,
    n_terms: int,
) -> tuple[int, int]:
    """Enter the n-grams of texts from `first` on, while they fit. Gives the next text and `n_terms`."""
    for text in range(first, len(words.starts) - 1):
        n_spans = find_spans(words, text, ngrams, spans)
        if n_terms + np.int64(n_spans) > len(keys):
            return text, n_terms
        fetch_keys(slots, keys, spans[:n_spans])
        for i in range(n_spans):
            slot = find_slot(slots, keys, spans[i].key)
            if not slots[slot]:
                keys[n_terms], term = spans[i].key, terms[n_terms]
                term.holders, term.different, term.last_holder = 1, 1, text
                term.begin, term.size = words.starts[text] + spans[i].begin, spans[i].size
                n_terms += 1
                slots[slot] = n_terms
            term = terms[np.uint32(slots[slot] - 1)]
            term.holders += 1 if term.last_holder != text else 0
            term.different += is_original[text] if term.last_holder != text else 0
            term.last_holder = text
    return len(words.starts) - 1, n_terms


@kernel
def _spell(codes: np.ndarray, begins: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """These spans of the code points, end to end."""
    spelt, end = np.empty(lengths.sum(), np.uint32), 0
    for term in range(len(begins)):
        for at in range(begins[term], begins[term] + lengths[term]):
            spelt[end] = codes[at]
            end += 1
    return spelt
