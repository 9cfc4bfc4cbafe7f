"""tamis.Tagger."""

import pickle

import pandas as pd
import pytest
from python_support import ONE_STEP, TINY
from sklearn.base import clone
from tagged_support import spans_of, tagged_sentences, triples

from tamis import Classifier, InputError, Model, Tagger

WORDS, TAGS = map(list, zip(*tagged_sentences(), strict=True))
TEXTS, SPANS = [" ".join(words) for words in WORDS], list(map(spans_of, WORDS, TAGS))


@pytest.fixture(scope="module")
def tagger():
    return Tagger(TINY, epochs=8, learning_rate=1e-3, threads=1, verbose=False).fit(WORDS, TAGS)


def test_answers_have_the_form_of_the_labels(tagger):
    assert tagger.predict(WORDS) == TAGS
    assert [triples(row) for row in tagger.predict(pd.Series(TEXTS))] == SPANS
    assert tagger.predict([]) == [] and tagger.predict([[], ["", "anna"]]) == [[], ["O", "B-PER"]]
    assert tagger.score(WORDS, TAGS) == tagger.score(TEXTS, tagger.predict(TEXTS)) == 1
    assert tagger.validation_.classes["PER"]["f1_high"] == 1


def test_entities_have_a_page(tagger):
    found = tagger.entities("🎉 we met anna today")
    assert [(one["text"], one["start"]) for one in found[0]] == [("anna", 9)]
    assert "we met anna" in found.html and "<iframe" in found._repr_html_()


def test_spans_train_as_tags_do():
    one, other = (Tagger(TINY, **ONE_STEP).fit(*rows, valid=rows) for rows in ((WORDS, TAGS), (TEXTS, SPANS)))
    assert one.predict(TEXTS) == other.predict(TEXTS)
    assert clone(one).get_params() == one.get_params()


def test_saving_and_pickling(tagger, tmp_path):
    tagger.save(tmp_path)
    for copy in (Tagger.load(tmp_path, verbose=False), pickle.loads(pickle.dumps(tagger))):
        assert copy.predict(TEXTS) == tagger.predict(TEXTS)
    with pytest.raises(InputError, match=r"Tagger\.load"):
        Classifier.load(tmp_path, verbose=False)
    with pytest.raises(InputError, match="call entities"):
        Model(tmp_path, verbose=False).scores(TEXTS)


@pytest.mark.parametrize(
    ("X", "y", "said"),
    [
        (["a b"], [[(0, 9, "X")]], "row 1: the span .* lies outside"),
        ([["a", "b"]], [["O"]], "row 1: the row has 2 words and 1 tag"),
        ([["a"], "b"], [["O"], ["O"]], r"X\[1\]"),
        (["a b"], ["PER"], r"y\[0\]"),
        ([["a", "b"]], [[0, 1]], "the tags are numbers"),
    ],
)
def test_wrong_rows(X, y, said):
    with pytest.raises(InputError, match=said):
        Tagger(TINY, **ONE_STEP).fit(X, y)


def test_a_classifier_is_no_tagger(saved):
    with pytest.raises(InputError, match="is no tagger"):
        Tagger.load(saved, verbose=False)
