"""Reads lists and NumPy, SciPy, pandas, Polars and Arrow data as columns, importing only NumPy."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from tamis._errors import InputError


@dataclass
class Column:
    name: str | None
    values: list[Any]
    dtype: np.dtype[Any] | None = None  # if it came from NumPy or pandas as numbers or booleans


def _column(source: Any, name: object = None) -> Column:
    convert = next((getattr(source, way) for way in ("to_pylist", "tolist") if hasattr(source, way)), None)
    values = convert() if convert else list(source)
    dtype = getattr(source, "dtype", None)
    return Column(
        name if isinstance(name, str) and name.strip() else None,
        [value.item() if isinstance(value, np.generic) else value for value in values],
        dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else None,
    )


def _is_row(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _split(data: Any, what: str, preferred: Sequence[str]) -> list[Column]:
    if hasattr(data, "column_names") or hasattr(data, "columns"):
        names = list(data.column_names if hasattr(data, "column_names") else data.columns)
        if len(set(names)) < len(names):
            raise InputError(f"{what} has two columns of one name; rename one")
        names = list(preferred) if preferred and set(preferred) <= set(names) else names
        return [_column(data[name], name) for name in names]
    if hasattr(data, "toarray"):
        data = data.toarray()
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return [_column(column) for column in np.asarray(data).T]
    scalar = isinstance(data, str | bytes) or getattr(data, "ndim", 1) == 0
    if scalar or isinstance(data, Mapping | Set) or not isinstance(data, Iterable):
        raise InputError(f"{what} must be a list or a column with one entry a row, not {reprlib.repr(data)}")
    whole = _column(data, getattr(data, "name", None))
    if not whole.values or not _is_row(whole.values[0]):
        return [whole]
    width = len(whole.values[0])
    for index, row in enumerate(whole.values):
        if not _is_row(row) or len(row) != width:
            advice = "; MultiLabelBinarizer turns lists of labels into columns" if what == "y" else ""
            raise InputError(
                f"{what}[{index}] is {reprlib.repr(row)}, but {what}[0] has {width} entries{advice}"
            )
    return [_column(column) for column in zip(*whole.values, strict=True)]


def _is_missing(value: object) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType") or value != value


def read_columns(data: Any, what: str, preferred: Sequence[str] = ()) -> list[Column]:
    """Of a table that has all the `preferred` columns, just those. Refuses missing values."""
    columns = _split(data, what, preferred)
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
    return columns


def _require_unicode(text: str, where: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{where} has half of a surrogate pair; decode its source again") from None


def read_texts(data: Any, preferred: Sequence[str] = ()) -> list[Column]:
    """One column, or two for pairs. `preferred` is a trained model's own."""
    columns = read_columns(data, "X", preferred)
    if len(columns) > 2:
        raise InputError(f"X has {len(columns)} columns; give one of texts, or two of pairs")
    if preferred and len(columns) != len(preferred) and columns[0].values:
        kind = "pairs of texts" if len(preferred) == 2 else "single texts"
        raise InputError(f"the model was trained on {kind}, but X has {len(columns)} a row")
    for column in columns:
        for row, value in enumerate(column.values):
            if not isinstance(value, str):
                raise InputError(f"X[{row}] is {reprlib.repr(value)}, which is not a string")
    return columns


def read_one_column(data: Any, what: str) -> Column:
    columns = read_columns(data, what)
    if len(columns) > 1:
        raise InputError(f"{what} has {len(columns)} columns; give one")
    return columns[0]


def cell_of(value: object) -> str:
    """A value as a file would spell it."""
    if isinstance(value, str):
        return str.__str__(value)  # the value of an Enum that is also a string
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
