"""Labels given as a list, tuple, set or dict for each row, turned into a column for each label."""

import re
import reprlib
from collections.abc import Mapping, Sequence, Set
from numbers import Real
from typing import Any

import numpy as np

from tamis._errors import InputError


def are_label_sets(rows: list[Any], several: bool) -> bool:
    """Rows of numbers are a matrix, and rows of one name a column, unless a model has `several` labels."""
    if any(isinstance(row, Set | Mapping) for row in rows):
        return True
    if not all(isinstance(row, list | tuple | np.ndarray) and getattr(row, "ndim", 1) == 1 for row in rows):
        return False
    items = [item for row in rows for item in row]
    if not items:
        return several and bool(rows)
    if not all(isinstance(item, str) for item in items):
        return False
    widths = {len(row) for row in rows}
    if len(widths) == 1 and all(re.fullmatch(r"(?i)[-+0-9.e]+|true|false", item) for item in set(items)):
        return False
    return several or widths != {1}


def _scores(row: Any, index: int) -> dict[Any, Any]:
    if not isinstance(row, Set | Mapping | list | tuple | np.ndarray):
        raise InputError(
            f"y[{index}] is {reprlib.repr(row)}, but other rows hold a set, list or dict of labels"
        )
    pairs = row.items() if isinstance(row, Mapping) else ((name, 1) for name in row)
    scores = {}
    for name, score in pairs:
        if not isinstance(name, str | int | np.integer) or not isinstance(score, Real | np.bool_):
            raise InputError(
                f"y[{index}] is {reprlib.repr(row)}; a label must be a string or a whole number, "
                "and its score a number"
            )
        scores[name.strip() if isinstance(name, str) else int(name)] = score
    return scores


def _order(name: object) -> tuple[bool, int, str]:
    """The engine's: numbers by value, then names."""
    number = re.fullmatch(r"-?[0-9]{1,15}", str(name))
    return not number, int(number[0]) if number else 0, str(name).casefold()


def _own_name(name: Any, labels: Sequence[str], index: int) -> str:
    for label in labels:
        if label.casefold() == str(name).casefold():
            return label
    if isinstance(name, int) and 0 <= name < len(labels) and not all(one.isdecimal() for one in labels):
        return labels[name]
    raise InputError(f"y[{index}] has the label {name!r}, which is not one of {reprlib.repr(list(labels))}")


def columns_of_sets(rows: list[Any], labels: Sequence[str]) -> dict[str | None, list[Any]]:
    """`labels` are a model's, if it has several a row. Dicts that each choose one class give one column."""
    scored = [_scores(row, index) for index, row in enumerate(rows)]
    names: dict[Any, str] = {}
    for index, row in enumerate(scored):
        for name in row.keys() - names.keys():
            names[name] = _own_name(name, labels, index) if labels else str(name)
    chosen = [[name for name, score in row.items() if score != 0] for row in scored]
    if not labels and all(
        isinstance(given, Mapping) and len(one) == 1 and row[one[0]] == 1
        for given, row, one in zip(rows, scored, chosen, strict=True)
    ):
        return {None: [one[0] for one in chosen]}
    # Among values that are no scores, one that is left out is missing and not 0.
    absent = 0 if all(0 <= score <= 1 for row in scored for score in row.values()) else None
    columns: dict[str | None, list[Any]] = {
        name: [absent] * len(rows) for name in labels or sorted(set(names.values()), key=_order)
    }
    for index, row in enumerate(scored):
        for name, score in row.items():
            columns[names[name]][index] = score
    return columns
