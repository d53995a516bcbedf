import re
import unicodedata
from math import log
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.metrics import mutual_info_score

from lithier import (
    LeastInformationTransformer,
    LithierError,
    TextVectorizer,
    information_gain,
    least_information_gain,
)
from lithier.compiled.sparse import as_matrix
from lithier.selection.terms import TermSelector
from lithier.text.counting import count_ngrams
from lithier.text.inputs import MAX_TEXT_LENGTH, Inputs
from lithier.text.ngrams import Ngrams
from lithier.text.rare_terms import RareTerms
from lithier.text.weighting import chi_square
from lithier.text.words import LATEST, Role, Tokeniser, fold, role, split_words

# N = 4 documents of L = 12 tokens. Term 0 is in 2 of them, 4 times; the first document has 3 of its 4.
COUNTS = np.array([[3, 1, 0], [1, 0, 1], [0, 2, 1], [0, 0, 3]])


def spaced_words(text, tokeniser=LATEST):
    """The words of a text in plain Python, as an oracle for the compiled tokeniser."""
    folded = fold(text, tokeniser)
    spellings = {Role.LETTER: "{}", Role.GAP: " ", Role.WORD: " {} ", Role.IGNORED: "", Role.SIGN: "{}"}
    table = {ord(char): spellings[role(char, tokeniser)].format(char) for char in set(folded)}
    return " ".join(re.findall(r"[a-z](?:\+\+|#)|[^ +#]+", folded.translate(table)))


def g(p):
    return p * (1 - log(p)) if p else 0


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"scheme": "tfidf"}, 3 * log(2)),
        ({"scheme": "tfidf", "sublinear_tf": True}, (1 + log(3)) * log(2)),
        ({"scheme": "lib"}, 1 - 0.846574),
        ({"scheme": "lif"}, 0.965762 - 0.699537),
        ({"scheme": "lib_lif"}, 0.153426 * 0.266225),
        ({"scheme": "lib_lif", "shifted": True}, 1.153426 * 1.266225),
    ],
)
def test_weights_worked_by_hand(settings, expected):
    weights = LeastInformationTransformer(norm=None, **settings).fit_transform(COUNTS)
    assert weights[0, 0] == pytest.approx(expected, abs=2e-6)
    assert weights[0, 2] == 0


def test_absent_terms_have_the_printed_weights():
    assert LeastInformationTransformer("lib").fit(COUNTS).absent_weights()[0] == pytest.approx(-g(2 / 4))
    assert LeastInformationTransformer("lif").fit(COUNTS).absent_weights()[0] == pytest.approx(-g(4 / 12))


def test_statistics_come_from_training_and_lif_can_be_negative():
    weights = LeastInformationTransformer("lif", norm=None).fit(COUNTS).transform([[1, 0, 99]])
    assert weights[0, 0] == pytest.approx(g(1 / 100) - g(4 / 12))
    assert weights[0, 0] < 0


def test_selection_scores_worked_by_hand():
    # Term 2 is in one of class a's two documents, and in both of b's.
    joint_and_product = [(1 / 4, 3 / 8), (2 / 4, 3 / 8), (1 / 4, 1 / 8), (0, 1 / 8)]
    y = list("aabb")
    assert information_gain(COUNTS, y)[2] == pytest.approx(
        sum(p * log(p / q) for p, q in joint_and_product if p)
    )
    assert least_information_gain(COUNTS, y)[2] == pytest.approx(
        sum(abs(g(p) - g(q)) for p, q in joint_and_product)
    )
    assert chi_square(COUNTS, y)[2] == pytest.approx(2 * 0.5**2 / 1.5)


def test_selection_scores_agree_with_scikit_learn():
    X, y = sparse.random(80, 30, 0.2, "csr", random_state=0), np.arange(80) % 4
    assert chi_square(X, y) == pytest.approx(chi2(X > 0, y)[0])
    assert information_gain(X, y) == pytest.approx(
        [mutual_info_score(y, column) for column in X.toarray().T > 0]
    )
    assert SelectKBest(least_information_gain, k=3).fit_transform(X, y).shape == (80, 3)


def test_ties_go_to_the_earlier_term_and_a_constant_one_is_last():
    assert TermSelector(k=1).fit([[1, 1, 1], [1, 0, 0]], [0, 1]).ranking_.tolist() == [1, 2, 0]


def test_words_of_every_script_survive():
    names = TextVectorizer((1, 1), None).fit(["हिन्दी भाषा vitamin C 是", "other"]).get_feature_names_out()
    assert names.tolist() == ["हिन्दी", "भाषा", "vitamin", "c", "是", "other"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("C, C++11 and F#.NET", "c c++ 11 and f# net"),
        ("a+b item#4 #tag 1++", "a b item 4 tag 1"),
        ("İZMİR izmir ILIK ılık", "izmir izmir ilik ilik"),
        ("كِتَاب كتـــاب שָׁלוֹם", "كتاب كتاب שלום"),
    ],
)
def test_spellings_that_are_one_word_and_that_are_not(text, words):
    assert split_words([text], LATEST).texts() == [f" {words} "]


def test_where_words_run_on_a_known_part_is_a_known_word():
    space = TextVectorizer().fit(["แมวกินปลา", "gardener"]).space_
    inputs = Inputs([["หมากินปลา", "gardening", "สวัสดี", "gardener"]])
    assert space.read(inputs)[1].tolist() == [True, False, False, True]


@given(
    st.lists(st.text() | st.text("aC+# .$é是\u200dİ\u064e\ud800"), min_size=1, max_size=5),
    st.sampled_from(Tokeniser),
)
def test_the_compiled_tokeniser_agrees_with_the_plain_one(texts, tokeniser):
    split = split_words(texts, tokeniser)
    words = [spaced_words(text, tokeniser).split() for text in texts]
    assert split.texts() == [" " + "".join(f"{word} " for word in text) for text in words]
    assert np.diff(split.words.starts).tolist() == list(map(len, words))
    joined, spans = (
        "".join(split.texts()),
        zip(split.words.begins.tolist(), split.words.sizes.tolist(), strict=True),
    )
    assert [joined[begin : begin + size] for begin, size in spans] == [
        f" {word} " for text in words for word in text
    ]


@given(st.text())
def test_composed_and_decomposed_texts_agree(text):
    assert spaced_words(unicodedata.normalize("NFD", text)) == spaced_words(
        unicodedata.normalize("NFC", text)
    )


@given(st.lists(st.text("abé ", max_size=20), max_size=6), st.booleans(), st.sampled_from([5, 10**6]))
def test_ngrams_are_counted_as_scikit_learn_counts_them(texts, of_characters, batch_size):
    texts = [*texts, "abba babe"]
    with patch("lithier.text.counting.CHARACTERS_PER_BATCH", batch_size):
        [(vocabulary, counts)] = count_ngrams(
            Inputs([texts]), 0, [Ngrams(of_characters, 2, 3)], 10**6, 1, RareTerms()
        )
    analyzer = {"analyzer": "char_wb"} if of_characters else {"token_pattern": r"\w+"}
    oracle = CountVectorizer(ngram_range=(2, 3), **analyzer).fit(texts)
    terms = [vocabulary[i] if of_characters else vocabulary[i].strip() for i in range(len(vocabulary))]
    assert sorted(terms) == sorted(oracle.vocabulary_)
    assert (
        as_matrix(counts) != oracle.transform(texts)[:, [oracle.vocabulary_[term] for term in terms]]
    ).nnz == 0


@given(st.lists(st.text("1111111४a -.", max_size=40), min_size=1, max_size=4))
def test_long_numbers_are_dropped_as_a_pattern_drops_them(texts):
    expected = [re.sub(r"\d( ?\d){8,}", " ", spaced_words(text)).split() for text in texts[:-1]]
    found = split_words(texts, LATEST, n_private=len(texts) - 1).texts()
    assert found[:-1] == [" ".join(["", *words, ""]) for words in expected]
    assert found[-1].split() == spaced_words(texts[-1]).split()


def test_vectors_do_not_depend_on_batches_or_threads():
    texts = [f"word{i % 97} other{i % 31} " * 20 for i in range(900)]
    vectorizer = TextVectorizer(n_jobs=2)
    whole = vectorizer.fit_transform(texts)
    assert (whole != TextVectorizer(n_jobs=1).fit(texts).transform(texts)).nnz == 0
    assert (whole[700] != vectorizer.transform(texts[700:701])).nnz == 0
    assert np.allclose(whole.multiply(whole).sum(axis=1), 1)


def test_a_vocabulary_of_several_batches_keeps_every_term_in_order():
    texts = [" ".join(f"w{text}x{word}" for word in range(500)) + " w0x0" for text in range(300)]
    [(vocabulary, counts)] = count_ngrams(Inputs([texts]), 0, [Ngrams(False, 1, 1)], 10**6, 2, RareTerms())
    assert vocabulary.spellings.split() == list(dict.fromkeys(" ".join(texts).split()))
    assert counts.values.sum() == 300 * 501 and as_matrix(counts)[:, 0].sum() == 301


def test_the_commonest_terms_are_kept():
    vectorizer = TextVectorizer((1, 1), None, max_terms=2).fit(["a b c", "d b c", "c"])
    assert vectorizer.get_feature_names_out().tolist() == ["b", "c"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "list of strings"),
        ([None], "list of strings"),
        (["", "?"], "no words"),
        (["a" * (MAX_TEXT_LENGTH + 1)], "limit"),
    ],
)
def test_unusable_texts_are_refused(texts, message):
    with pytest.raises(LithierError, match=message):
        TextVectorizer().fit(texts)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_term_with_the_collections_share_weighs_nothing(dtype):
    counts = np.outer([3, 5, 7, 1000], [1, 2, 4]).astype(dtype)
    assert LeastInformationTransformer("lif").fit_transform(counts).nnz == 0
