"""Tuples, sets and dicts as y give the labels that a file of them gives."""

import numpy as np
import pandas as pd
import pytest
from cli_support import ONE_STEP as ONE_STEP_FLAGS
from python_support import LIKED, NEW, ONE_STEP, TEXTS, TINY, TOPICS

from tamis import Classifier, InputError, Model, Regressor

NAMES = ["food", "liked", "music", "travel"]
SETS = [[topic, "liked"] if liked else [topic] for topic, liked in zip(TOPICS, LIKED, strict=True)]
FLAGS = pd.DataFrame({name: [int(name in row) for row in SETS] for name in NAMES})
SPELLINGS = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "array": np.array,
    "dict": lambda row: {name: float(name in row) for name in NAMES},
    "sparse dict": lambda row: dict.fromkeys(row, True),
}


@pytest.fixture(scope="module")
def from_flags():
    return Classifier(TINY, **ONE_STEP).fit(TEXTS, FLAGS)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_collection_a_row_is_a_column_a_label(from_flags, spelling, tamis, tmp_path):
    y = [SPELLINGS[spelling](row) for row in SETS]
    fitted = Classifier(TINY, **ONE_STEP).fit(TEXTS, y)
    assert list(fitted.classes_) == NAMES
    assert np.array_equal(fitted.predict_proba(NEW), from_flags.predict_proba(NEW))
    assert from_flags.score(TEXTS[:2], pd.Series(y[:2])) == from_flags.score(TEXTS[:2], FLAGS[:2])

    pd.DataFrame({"text": TEXTS, "labels": y}).to_csv(tmp_path / "rows.csv")
    tamis("train", *ONE_STEP_FLAGS, "--data", tmp_path / "rows.csv", "--out", tmp_path / "model")
    trained = Model(tmp_path / "model")
    assert trained.info.labels == NAMES
    assert trained.evaluate(TEXTS, y).scores == trained.evaluate(TEXTS, FLAGS).scores


def test_dicts_that_choose_one_label_are_classes():
    y = [{name: float(name == topic) for name in set(TOPICS)} for topic in TOPICS]
    fitted = Classifier(TINY, **ONE_STEP).fit(TEXTS, y)
    assert list(fitted.classes_) == ["food", "music", "travel"]
    assert fitted.score(TEXTS, y) == fitted.score(TEXTS, TOPICS)


def test_a_label_that_the_model_lacks_and_a_value_left_out_are_refused(from_flags):
    with pytest.raises(InputError, match=r"y\[1\] has the label 'sport'"):
        from_flags.score(NEW, [{"food"}, {"sport"}])
    with pytest.raises(InputError, match=r"y\[1\] is missing .* 'b'"):
        Regressor(TINY, **ONE_STEP).fit(NEW, [{"a": 2.5, "b": 1}, {"a": 3}])


def test_a_placeholder_among_ids_draws_a_warning():
    with pytest.warns(UserWarning) as caught:
        Classifier(TINY, **ONE_STEP).fit(TEXTS, [row % 4 - 1 for row in range(len(TEXTS))])
    assert any("often marks a row that has none" in str(one.message) for one in caught)


def test_rows_that_all_have_no_label_are_scored(from_flags):
    as_lists, as_sets = (from_flags.evaluate(TEXTS[:2], [empty(), empty()]) for empty in (list, set))
    assert as_lists.rows == 2
    assert as_lists.scores == as_sets.scores
