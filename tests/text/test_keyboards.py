"""Letters that keyboards spell in two ways are one, except in the models that were stored before."""

import pytest

from lithier import TextClassifier
from lithier.text import ngrams
from lithier.text.words import LATEST, Tokeniser, split_words

SPELLINGS = [
    ("\u06a9\u06cc\u06a9", "\u0643\u064a\u0643"),  # cake, with Persian and Arabic kaf and yeh
    ("\u0623\u0645\u0644", "\u0627\u0645\u0644"),  # hope, with and without a hamza
    ("\u0625\u0644\u0649", "\u0627\u0644\u064a"),
    ("\u0645\u062f\u0631\u0633\u0629", "\u0645\u062f\u0631\u0633\u0647"),
    ("\u06f4\u06f0\u06f4", "404"),
    ("\u0665\u0660\u0669", "\u06f5\u06f0\u06f9"),
    ("ЁЛКА", "елка"),
    ("și țară", "Şi ţară"),
]


@pytest.mark.parametrize("pair", SPELLINGS)
def test_both_spellings_are_one_word_from_the_third_tokeniser_on(pair):
    assert len(set(split_words(pair, LATEST).texts())) == 1
    assert len(set(split_words(pair, Tokeniser.SECOND).texts())) == 2


def test_a_saved_model_answers_the_other_keyboard(tmp_path):
    texts, others = zip(*SPELLINGS, strict=True)
    labels = [f"kind{n}" for n in range(len(texts))]
    TextClassifier(keep_rare_terms=True).fit(texts, labels).save(tmp_path / "m")
    assert TextClassifier.load(tmp_path / "m").predict(others).tolist() == labels


def test_a_stored_model_keeps_its_tokeniser(request):
    model = TextClassifier.load(request.config.rootpath / "tests/stored/model_v4.lithier").model_
    vocabularies = [each for each in model.space.extractors if isinstance(each, ngrams.Vocabulary)]
    assert {each.ngrams.tokeniser for each in vocabularies} == {Tokeniser.SECOND}
    assert model.fingerprints.tokeniser == Tokeniser.SECOND
