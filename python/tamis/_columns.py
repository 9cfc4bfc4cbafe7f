"""Reads lists and NumPy, SciPy, pandas, Polars and Arrow data as columns, importing only NumPy."""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np

from tamis._errors import InputError
from tamis._label_sets import are_label_sets, columns_of_sets


@dataclass
class Column:
    name: str | None
    values: list[Any]
    dtype: np.dtype[Any] | None = None  # if it came from NumPy or pandas as numbers or booleans


def _offered(data: object, *names: str) -> str | None:
    """The first that its class has: pandas also answers to the name of any column or row."""
    return next((name for name in names if hasattr(type(data), name)), None)


def column_listing(data: object) -> str | None:
    """Of a table, the attribute that names its columns."""
    return _offered(data, "column_names", "columns")


def _builtin(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value.value if isinstance(value, Enum) and isinstance(value, str | int) else value


def _column(source: Any, name: object = None) -> Column:
    way = _offered(source, "to_pylist", "tolist", "to_list")
    values = getattr(source, way)() if way else source
    dtype = getattr(source, "dtype", None)
    return Column(
        name if isinstance(name, str) and name.strip() else None,
        [_builtin(value) for value in values],
        dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else None,
    )


def _is_row(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def column_key(name: object) -> object:
    """Equal for what the engine takes as one column's name: "Comment text" and "comment_text"."""
    return re.sub(r"[\s_-]", "", name.casefold()) if isinstance(name, str) else name


def _find_names(names: list[Any], preferred: Sequence[str]) -> list[Any]:
    """Empty unless each of `preferred` is there."""
    found = []
    for wanted in preferred:
        alike = (
            [wanted] if wanted in names else [one for one in names if column_key(one) == column_key(wanted)]
        )
        if len(alike) != 1 or alike[0] in found:
            return []
        found += alike
    return found


def _split(data: Any, what: str, preferred: Sequence[str] = (), *, lists: bool = False) -> list[Column]:
    """Of a table that has all the `preferred` columns, just those. With `lists`, a list is one value."""
    if listing := column_listing(data):
        if not _offered(data, "__len__"):
            raise InputError(
                f"{what} is a {type(data).__name__} whose rows are not in memory; collect them first"
            )
        names = list(getattr(data, listing))
        if len(set(names)) < len(names):
            raise InputError(f"{what} has two columns of one name; rename one")
        return [_column(data[name], name) for name in _find_names(names, preferred) or names]
    if _offered(data, "toarray"):
        data = data.toarray()
    if _offered(data, "__array__") and not isinstance(data, Iterable):
        data = np.asarray(data)
    if isinstance(data, np.ndarray) and data.ndim == 2 and not lists:
        return [_column(column) for column in np.asarray(data).T]
    scalar = isinstance(data, str | bytes) or getattr(data, "ndim", 1) == 0
    if scalar or isinstance(data, Mapping | Set) or not isinstance(data, Iterable):
        raise InputError(f"{what} must be a list or a column with one entry a row, not {reprlib.repr(data)}")
    whole = _column(data, getattr(data, "name", None))
    if lists or not whole.values or not _is_row(whole.values[0]):
        return [whole]
    if what == "y" and are_label_sets(whole.values, len(preferred) > 1):
        return [whole]
    width = len(whole.values[0])
    for index, row in enumerate(whole.values):
        if not _is_row(row) or len(row) != width:
            advice = "; give each row's label ids as a set" if what == "y" else ""
            raise InputError(
                f"{what}[{index}] is {reprlib.repr(row)}, but {what}[0] has {width} entries{advice}"
            )
    return [_column(column) for column in zip(*whole.values, strict=True)]


def _is_missing(value: object) -> bool:
    if isinstance(value, Number):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _check_values(columns: list[Column], what: str) -> None:
    if not columns:
        raise InputError(f"{what} has no columns")
    for column in columns:
        for row, value in enumerate(column.values):
            if isinstance(value, str):
                if not value.isascii():
                    _require_unicode(value, f"{what}[{row}]")
            elif _is_row(value):
                raise InputError(f"{what}[{row}] holds {reprlib.repr(value)} where one value should be")
            elif _is_missing(value):
                where = f" in column {column.name!r}" if column.name else ""
                raise InputError(f"{what}[{row}] is missing ({value}){where}; fill it in or drop the row")


def _require_unicode(text: str, where: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{where} has half of a surrogate pair; decode its source again") from None


def read_texts(data: Any, preferred: Sequence[str] = ()) -> list[Column]:
    """One column, or two for pairs. `preferred` is a trained model's own."""
    # Made dense, a vectorizer's output may not fit in memory.
    if _offered(data, "toarray"):
        raise InputError("X is a sparse matrix; give the texts themselves, with no vectorizer")
    columns = _split(data, "X", preferred)
    if len(columns) > 2:
        raise InputError(f"X has {len(columns)} columns; give one of texts, or two of pairs")
    _check_values(columns, "X")
    if preferred and len(columns) != len(preferred) and columns[0].values:
        kind = "pairs of texts" if len(preferred) == 2 else "single texts"
        raise InputError(f"the model was trained on {kind}, but X has {len(columns)} a row")
    for column in columns:
        for row, value in enumerate(column.values):
            if not isinstance(value, str):
                raise InputError(f"X[{row}] is {reprlib.repr(value)}, which is not a string")
    return columns


def read_labels(data: Any, preferred: Sequence[str] = ()) -> list[Column]:
    """`preferred` is a trained model's own columns. Without them all, columns go by their position."""
    columns = _split(data, "y", preferred)
    if len(columns) == 1 and are_label_sets(columns[0].values, len(preferred) > 1):
        named = columns_of_sets(columns[0].values, preferred if len(preferred) > 1 else ())
        columns = [
            _column(values, columns[0].name if name is None else name) for name, values in named.items()
        ]
    _check_values(columns, "y")
    keys = [column_key(name) for name in preferred]
    for column, key in zip(columns, keys, strict=False):
        if len(columns) > 1 and column_key(column.name) != key and column_key(column.name) in keys:
            names = [one.name for one in columns]
            raise InputError(f"y has the columns {names}, but the model has {list(preferred)}; rename them")
    return columns


def read_one_column(data: Any, what: str) -> Column:
    columns = _split(data, what)
    if len(columns) > 1:
        raise InputError(f"{what} has {len(columns)} columns; give one")
    _check_values(columns, what)
    return columns[0]


def read_column_of_lists(data: Any, what: str, preferred: Sequence[str] = ()) -> list[Any]:
    columns = _split(data, what, preferred, lists=True)
    if len(columns) != 1:
        raise InputError(f"{what} has {len(columns)} columns; give one")
    return columns[0].values


def cell_of(value: object) -> str:
    """A value as a file would spell it."""
    value = _builtin(value)
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


class Table:
    """Labelled rows as the engine takes them."""

    def __init__(self, name: str, texts: list[Column], labels: list[Column]) -> None:
        self.name = name
        self._columns: list[tuple[str, list[str]]] = []
        self._rows = len(texts[0].values)
        if self._rows == 0:
            raise InputError("X has no rows")
        single = len(labels) == 1
        self.label = [self.add(one, "label" if single else str(i), "y") for i, one in enumerate(labels)]
        self.text = [self.add(one, ("text", "text_pair")[i], "X") for i, one in enumerate(texts)]

    def add(self, column: Column, otherwise: str, what: str) -> str:
        """Returns the name that the column gets."""
        if len(column.values) != self._rows:
            raise InputError(f"X has {self._rows} rows, but {what} has {len(column.values)}")
        name = (column.name or otherwise).strip()
        while any(name == taken for taken, _ in self._columns):
            name += "'"
        self._columns.append((name, [cell_of(value) for value in column.values]))
        return name

    def with_texts(self, texts: list[list[str]]) -> dict[str, Any]:
        """The options that add unlabelled texts as the data, beside this table."""
        if len(texts) != len(self.text):
            raise InputError(f"{self.name} must have as many columns of texts as the other texts have")
        unlabelled = ("the texts", list(zip(self.text, texts, strict=True)))
        return {"tables": [(self.name, self._columns), unlabelled], "data": [unlabelled[0]]}

    def options(self, *others: "Table") -> dict[str, Any]:
        """`others` have the same columns of texts and labels, whatever their names."""
        names = self.label + self.text
        tables = [(self.name, self._columns)]
        for other in others:
            if (len(other.label), len(other.text)) != (len(self.label), len(self.text)):
                raise InputError(f"{other.name} must have as many columns as X and y have")
            tables.append(
                (other.name, [(new, old[1]) for new, old in zip(names, other._columns, strict=True)])
            )
        return {"tables": tables, "text": self.text, "label": self.label}
