"""A model file does not give away the names and numbers that few of its training rows hold."""

import json
import string
import zipfile
from collections import defaultdict
from io import BytesIO
from itertools import product
from random import Random

import numpy as np
import pandas as pd
import pytest

from lithier import LithierError, LithierWarning, TextClassifier, TextVectorizer

WORDS = ["card", "lost", "my", "please", "refund", "late", "parcel", "account", "name", "is", "help", "today"]


def extend(keys, characters):
    """The model's hash, written out as one who has only the file would write it."""
    mixed = (keys ^ np.array([ord(each) for each in characters], np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(29))


def hashes(texts):
    keys = np.full(len(texts), 0xCBF29CE484222325, np.uint64)
    for characters in zip(*texts, strict=True):
        keys = extend(keys, characters)
    return keys


def stored_keys(path, block):
    with zipfile.ZipFile(path) as archive:
        return np.load(BytesIO(archive.read(f"block{block}/keys.npy")))


def rebuilt_words(path, alphabet):
    """Try every 3-gram, lengthen those that the model has to 5-grams, and chain these into words."""
    keys = stored_keys(path, 1)
    found = ["".join(each) for each in product(alphabet + " ", repeat=2)]
    for _ in range(3):
        longer = [gram + each for gram in found for each in alphabet + " "]
        found = [gram for gram, is_held in zip(longer, np.isin(hashes(longer), keys), strict=True) if is_held]
    following = defaultdict(list)
    for gram in found:
        following[gram[:4]].append(gram[4])
    words = []
    paths = [gram for gram in found if gram[0] == " "]
    while paths:
        words += [path.strip() for path in paths if path[-1] == " "]
        paths = [path + each for path in paths if len(path) < 18 for each in following[path[-4:]]]
    return set(words)


@pytest.fixture
def planted(write):
    random = Random(0)
    cards = ["".join(random.choices(string.digits, k=16)) for _ in range(20)]
    names = ["".join(random.choices(string.ascii_lowercase, k=9)) for _ in range(20)]
    texts = [" ".join(random.choices(WORDS, k=6)) for _ in range(400)]
    for row, (card, name) in enumerate(zip(cards, names, strict=True)):
        texts[row * 20] += f" {name.title()} {card}"
    rows = "".join(f"{text},{'ab'['card' in text]}\n" for text in texts)
    return write("planted.csv", f"text,label\n{rows}"), set(cards), set(names)


@pytest.mark.parametrize(("flags", "n_rebuilt"), [([], 0), (["--cv", 2], 0), (["--keep-rare-terms"], 20)])
def test_walking_the_hashes_rebuilds_no_planted_card_number_or_name(
    lithier, planted, tmp_path, flags, n_rebuilt
):
    data, cards, names = planted
    assert not lithier("train", data, "--model", tmp_path / "m", *flags).exit_code
    letters = rebuilt_words(tmp_path / "m", string.ascii_lowercase)
    assert "refund" in letters and len(letters & names) == n_rebuilt
    assert len(rebuilt_words(tmp_path / "m", string.digits) & cards) == n_rebuilt


def holds(model, word_ngram):
    return hashes([f" {word_ngram} "])[0] in model.model_.space.extractors[0].keys


def fitted(texts, **settings):
    return TextClassifier(**settings).fit([*texts, "other words"], ["a"] * len(texts) + ["b"])


def test_a_term_is_rare_under_three_texts_and_ten_rows():
    assert not holds(fitted(["error 404"] * 8 + ["page 404"]), "404")
    assert holds(fitted(["error 404"] * 10), "error 404")
    assert holds(fitted(["error 404", "page 404", "404 again"]), "404")
    rare = fitted(["pin 7731 x9 ٤٥ of ann lee", "王小明"])
    assert not any(holds(rare, term) for term in ("7731", "pin 7731", "x9", "٤٥", "王 小"))
    assert all(holds(rare, term) for term in ("pin", "ann lee", "王"))


@pytest.mark.parametrize(
    "number", ["411199992", "4111 9999 2222 3333", "4111-9999-2", "DE41119 9992", "４１１１ ９９９９ ２"]
)
def test_a_long_number_is_no_feature_however_many_texts_hold_it(tmp_path, number):
    model = fitted([f"{word} {number} please" for word in WORDS] + ["call 8765 4321"] * 10)
    model.save(tmp_path / "m")
    spellings = "".join(extractor.spellings for extractor in model.model_.space.extractors)
    assert "please" in spellings and "111" not in spellings and "999" not in spellings
    assert not np.isin(hashes(["111", "999"]), stored_keys(tmp_path / "m", 1)).any()
    assert holds(model, "8765 4321")


def test_the_hash_of_a_training_text_cannot_be_solved_for_its_long_number():
    one, other = (fitted([f"my card is {number}"]) for number in ("4111999922223333", "5500 0000 0000 0004"))
    assert one.model_.fingerprints.hashes.tolist() == other.model_.fingerprints.hashes.tolist()


def test_the_order_of_the_terms_does_not_spell_out_the_first_rows():
    texts = ["zebulon", *(f"{word} {part}" for word in WORDS[:3] for part in ("zebu", "ebulo", "ulon"))]
    first, last = (fitted(rows).model_.space.extractors for rows in (texts, texts[::-1]))
    assert [each.keys.tolist() for each in first] == [each.keys.tolist() for each in last]


def test_a_books_texts_keep_all_their_terms(write):
    book = write("book.csv", "code,title\n1,Tree feller grade 123456789\n2,Tax adviser\n")
    alone = [TextClassifier(taxonomy=book, keep_rare_terms=keeps).fit() for keeps in (False, True)]
    assert np.array_equal(*(model.decision_function(["felling", "advice"]) for model in alone))
    model = TextClassifier(taxonomy=book, cv=2).fit(
        ["sawyer 55", "auditor", "logger", "clerk"], ["1", "2"] * 2
    )
    assert holds(model, "123456789") and not holds(model, "55")
    assert model.predict(["felling", "advising"]).tolist() == ["1", "2"]


def test_a_category_holds_no_rare_or_long_number():
    accounts = ["4111999922223333"] * 12 + ["5521"] + ["7"] * 12
    rows = pd.DataFrame({"text": [f"note {word}" for word in [*WORDS, "one", *WORDS]], "account": accounts})
    labels = ["a"] * 13 + ["b"] * 12
    assert TextClassifier(category=["account"]).fit(rows, labels).model_.space.extractors[-1].values == ["7"]
    with pytest.warns(LithierWarning, match="'account' is not used"):
        TextClassifier(category=["account"]).fit(rows[:13], ["a"] * 12 + ["b"])


def test_texts_that_are_only_rare_numbers_name_the_flag():
    with pytest.raises(LithierError, match="--keep-rare-terms"):
        TextClassifier().fit(["1234", "5678"], ["a", "b"])


def test_train_names_the_flag_where_there_are_few_texts(lithier, corpus, tmp_path):
    def said(per_class, *flags):
        return lithier("train", corpus(per_class=per_class), "--model", tmp_path / "m", *flags).stdout

    assert "--keep-rare-terms" in said(100)
    assert "--keep-rare-terms" not in said(101) + said(5, "--keep-rare-terms")
    assert json.loads(lithier("inspect", tmp_path / "m", "--json").stdout)["parameters"]["keep_rare_terms"]


def test_the_vectorizer_keeps_rare_terms():
    assert {"4111999922223333", "[411]"} < set(
        TextVectorizer().fit(["4111999922223333"]).get_feature_names_out()
    )
