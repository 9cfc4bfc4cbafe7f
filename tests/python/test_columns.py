"""Every kind of column gives the same model and the same scores; a bad one is refused by row."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_support import LABELS, NEW, ONE_STEP, TEXTS, TINY

from tamis import Classifier, InputError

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
        (["a", "b"], None, "y must be a list or a column"),
        (["a", None], [0, 1], r"X\[1\] is missing"),
        (pd.Series(["a", None], name="body"), [0, 1], r"X\[1\] is missing .* 'body'"),
        (pd.Series(["a", None], dtype="string"), [0, 1], r"X\[1\] is missing"),
        (["a", b"b"], [0, 1], r"X\[1\] is b'b', which is not a string"),
        (["a", "\ud800"], [0, 1], r"X\[1\] has half of a surrogate pair"),
        ([("a", "b"), ("c",)], [0, 1], r"X\[1\] is \('c',\)"),
        ([("a", "b", "c")] * 2, [0, 1], "X has 3 columns"),
        (["a", "b"], pl.Series([1, None]), r"y\[1\] is missing"),
        (["a", "b"], [0, np.nan], r"y\[1\] is missing"),
        (["a", "b"], [0, 0.5], "use Regressor"),
        (["a", "b"], [0, "1"], "one type of label"),
        (["a", "b"], ["x", "x"], "only one class"),
        (["a", "b"], ["x", ""], r"y\[1\] is ''"),
        (["a", "b"], ["Spam", "spam"], "two spellings of one label"),
        (["a", "b"], ["01", "1.0"], "two spellings of one label"),
        (["a", "b"], [["x"], ["x", "y"]], "MultiLabelBinarizer"),
        (["a", "b"], [[0, 1], [2, 0]], r"y\[1\] holds 2"),
    ],
)
def test_bad_columns_are_refused(X, y, message):
    with pytest.raises(InputError, match=message):
        Classifier(TINY, **ONE_STEP).fit(X, y)
