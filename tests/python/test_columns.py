"""Every kind of column gives the same model and the same scores; a bad one is refused by row."""

import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_support import LABELS, LIKED, NEW, ONE_STEP, TEXTS, TINY, TOPICS
from scipy import sparse
from sklearn import metrics

from tamis import Classifier, InputError, Regressor

KINDS = {
    "tuple": tuple,
    "generator": lambda values: (value for value in values),
    "numpy": np.array,
    "numpy object": lambda values: np.array(values, dtype=object),
    "numpy StringDType": lambda values: np.array(values, dtype="T"),
    "numpy column": lambda values: np.array(values)[:, None],
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "pandas category": lambda values: pd.Series(values, dtype="category"),
    "pandas frame": lambda values: pd.DataFrame({"text": values}),
    "pandas with a row called columns": lambda values: pd.Series(values, index=["columns", *values[1:]]),
    "pandas frame of column_names": lambda values: pd.DataFrame({"column_names": values}),
    "polars": pl.Series,
    "polars categorical": lambda values: pl.Series(values, dtype=pl.Categorical),
    "polars frame": lambda values: pl.DataFrame({"1": values}),
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([values[:1], values[1:]], pa.large_string()),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "arrow table": lambda values: pa.table({"input_ids": values}),
}


@pytest.fixture(scope="module")
def expected():
    return Classifier(TINY, **ONE_STEP).fit(TEXTS, LABELS).predict_proba(NEW)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_column_is_read_as_a_list_is(kind, expected):
    classifier = Classifier(TINY, **ONE_STEP).fit(kind(TEXTS), kind(LABELS))
    np.testing.assert_array_equal(classifier.predict_proba(kind(NEW)), expected)


@pytest.mark.parametrize("read", [pq.read_table, pl.read_parquet, pd.read_parquet])
def test_parquet_and_the_models_own_column(read, expected, tmp_path):
    pq.write_table(
        pa.table({"id": range(len(TEXTS)), "review": TEXTS, "label": LABELS}), tmp_path / "a.parquet"
    )
    table = read(tmp_path / "a.parquet")
    texts = table.select(["review"]) if read != pd.read_parquet else table["review"]
    classifier = Classifier(TINY, **ONE_STEP).fit(texts, table["label"])
    np.testing.assert_array_equal(classifier.predict_proba(NEW), expected)
    np.testing.assert_array_equal(classifier.predict_proba(table), classifier.predict_proba(TEXTS))


Mood = enum.Enum("Mood", {"bad": 0, "good": 1}, type=int)
Word = enum.Enum("Word", {"bad": "no", "good": "yes"}, type=str)
BOTH = pd.DataFrame({"liked": LIKED, "food": [topic == "food" for topic in TOPICS]})
BITS = BOTH.to_numpy(dtype=int).tolist()
LABEL_KINDS = {
    "booleans as objects": (pd.Series(LIKED, dtype=object), LIKED),
    "nullable numbers": (pd.Series(LIKED, dtype="Int8"), LIKED),
    "an enum of numbers": ([Mood(int(liked)) for liked in LIKED], LIKED),
    "an enum of strings": ([list(Word)[liked] for liked in LIKED], [("no", "yes")[liked] for liked in LIKED]),
    "nullable indicators": (BOTH.astype("boolean"), BITS),
    "mixed indicators": (BOTH.astype({"food": int}), BITS),
    "sparse": (sparse.csr_array(BITS), BITS),
    "pandas lists": (pd.Series(BITS), BITS),
    "polars lists": (pl.Series(BITS), BITS),
    "arrow lists": (pa.array(BITS), BITS),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("y", "plain"), LABEL_KINDS.values(), ids=LABEL_KINDS)
def test_what_fit_takes_score_and_evaluate_take(y, plain):
    classifier = Classifier(TINY, **ONE_STEP).fit(TEXTS, y)
    predicted, weights = classifier.predict(TEXTS), np.arange(len(TEXTS))
    assert classifier.score(TEXTS, y, weights) == metrics.accuracy_score(
        plain, predicted, sample_weight=weights
    )
    assert classifier.evaluate(TEXTS, y).scores == classifier.evaluate(TEXTS, plain).scores


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("kind", "metric"), [(Classifier, metrics.accuracy_score), (Regressor, metrics.r2_score)]
)
def test_columns_go_by_name_wherever_they_are_given(kind, metric):
    X, y = pd.DataFrame({"review ": TEXTS, "the topic": TOPICS}), BOTH.astype(int)
    table = pd.DataFrame({"The_Topic": TOPICS, "Food": y["food"], "review ": TEXTS, "Liked": y["liked"]})
    turned = table[["The_Topic", "review "]], table[["Food", "Liked"]]
    made = kind(TINY, **ONE_STEP).fit(X, y, valid=turned)
    assert made.validation_.scores == made.evaluate(X, y).scores
    for given in (turned, (table, table)):
        assert made.score(*given) == metric(y, made.predict(X))
        assert made.evaluate(*given).scores == made.validation_.scores

    misplaced = y.set_axis(["food", "other"], axis=1)
    for call in (made.score, made.evaluate, lambda *valid: made.fit(X, y, valid=valid)):
        with pytest.raises(InputError, match=r"y has the columns \['food', 'other'\]"):
            call(X, misplaced)


def test_any_string_is_a_text(fitted):
    scores = fitted.predict_proba(["", " ", "\0", "阿明 🎉", "word " * 100_000])
    np.testing.assert_allclose(scores.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ("one text", [0], "X must be a list or a column"),
        ({"a", "b"}, [0, 1], "X must be a list or a column"),
        ([], [], "X has no rows"),
        (["a", "b"], [0], "X has 2 rows, but y has 1"),
        (["a", "b"], None, "requires y to be passed"),
        (["a", None], [0, 1], r"X\[1\] is missing"),
        (pd.Series(["a", None], name="body"), [0, 1], r"X\[1\] is missing .* 'body'"),
        (pd.Series(["a", None], dtype="string"), [0, 1], r"X\[1\] is missing"),
        (["a", b"b"], [0, 1], r"X\[1\] is b'b', which is not a string"),
        (["a", "\ud800"], [0, 1], r"X\[1\] has half of a surrogate pair"),
        ([("a", "b"), ("c",)], [0, 1], r"X\[1\] is \('c',\)"),
        ([("a", "b", "c")] * 2, [0, 1], "X has 3 columns"),
        (pd.DataFrame({"a": ["a", "b"], "b": None, "c": 1}), [0, 1], "X has 3 columns"),
        (sparse.csr_array((2, 10**12)), [0, 1], "no vectorizer"),
        (pl.LazyFrame({"text": ["a", "b"]}), [0, 1], "collect them first"),
        (["a", "b"], pl.Series([1, None]), r"y\[1\] is missing"),
        (["a", "b"], [0, np.nan], r"y\[1\] is missing"),
        (["a", "b"], [0, 0.5], "use Regressor"),
        (["a", "b"], [0, "1"], "one type of label"),
        (["a", "b"], ["x", "x"], "only one class"),
        (["a", "b"], ["x", ""], r"y\[1\] is ''"),
        (["a", "b"], ["Spam", "spam"], "two spellings of one label"),
        (["a", "b"], ["01", "1.0"], "two spellings of one label"),
        (["a", "b"], ["Straße", "STRASSE"], "two spellings of one label"),
        (["a", "b"], ["+1e3", "1000,0"], "two spellings of one label"),
        (["a", "b", "c"], [True, 0, 1], "one type of label"),
        (
            ["a", "b"],
            pd.DataFrame({"Hate speech": [0, 1], "hate_speech": [1, 0]}),
            "two spellings of one label",
        ),
        (["a", "b"], pd.DataFrame({"two\nlines": [0, 1], "b": [1, 0]}), "must be one line"),
        (["a", "b"], [[0], [0, 1]], "label ids as a set"),
        (["a", "b"], [{"x"}, "y"], r"y\[1\] is 'y', but other rows hold"),
        (["a", "b"], [{"x": 1}, {"x": "y"}], "its score a number"),
        (["a", "b"], [[0, 1], [2, 0]], r"y\[1\] holds 2"),
    ],
)
def test_bad_columns_are_refused(X, y, message):
    with pytest.raises(InputError, match=message):
        Classifier(TINY, **ONE_STEP).fit(X, y)
