"""Reads a file of rows as the command line does."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from tamis import _core
from tamis._errors import InputError
from tamis._progress import Listener

# Workbooks are read in a child process, by this environment's openpyxl.
if sys.executable:
    os.environ.setdefault("TAMIS_PYTHON", sys.executable)

# In the order of CellType.
_READERS: list[Callable[[str], Any]] = [str, lambda cell: cell == "true", int, int, int, float, float]


def _values(cells: list[str], kind: int, nested: list[int]) -> list[Any]:
    values = [_READERS[kind](cell) if cell or kind == 0 else None for cell in cells]
    if nested:
        values = [value or None for value in values]
    for row in nested:
        values[row] = json.loads(cells[row], strict=False)
    return values


def read_rows(
    path: str | os.PathLike[str],
    columns: Sequence[str] = (),
    *,
    sheet: str | int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    verbose: bool = True,
) -> dict[str, list[Any]]:
    """The `columns`, or all columns, of any file, folder of shards or pattern that the command line reads.

    Lists and objects come as such, and so do the numbers and booleans of Parquet and Arrow, where a missing
    one is None. Every other cell is a string. `sheet` is a name, or a number from 1. Every row is
    given, also one that an annotation tool marks as rejected or unannotated.
    """
    names = [columns] if isinstance(columns, str) else list(columns)
    options = {"sheet": None if sheet is None else str(sheet), "format": format, "encoding": encoding}
    with Listener(verbose) as listener:
        found = _core.read_rows(path, names, options | {"no_header": header}, listener)
    rows = {name: _values(cells, kind, nested) for name, cells, kind, nested in found}
    if len(rows) < len(found):
        raise InputError(f"{os.fspath(path)}: two columns have one name; choose among them by number")
    return rows
