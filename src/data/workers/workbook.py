"""Reads the workbook on descriptor 3 with openpyxl, and sends a sheet's rows as the frames of frames.hpp.

The library holds this text, and runs it with `python -c`.
"""

# ruff: noqa: E402
import sys

# `-c` would import from the folder that the command was run in.
sys.path[:] = filter(None, sys.path)
# openpyxl does without NumPy, whose threads would count against the limit on memory.
sys.modules["numpy"] = None  # type: ignore[assignment]

import datetime
import decimal
import itertools
import resource
import struct
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils.escape import unescape

MOST_BYTES = 1 << 30
MOST_MEMORY = 4 << 30
MOST_CELLS = 50_000_000
MOST_ROWS = 1_048_576
HEAD = struct.Struct("=cI")

Rows = Iterator[tuple[int, list[Any]]]


class Refusal(Exception):
    pass


def frame(tag: bytes, text: str = "") -> bytes:
    data = text.encode(errors="replace")
    return HEAD.pack(tag, len(data)) + data


def check_archive(file: Any) -> None:
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        if "[Content_Types].xml" not in archive.namelist():
            raise Refusal("this is a zip archive, and no Excel workbook; unpack it")
        if sum(part.file_size for part in parts) > MOST_BYTES:
            raise Refusal(
                f"the workbook unpacks past the limit of {MOST_BYTES >> 30} GiB; save the sheet as CSV UTF-8"
            )
        # Read in pieces, a part stops at its declared size, and fails its checksum if that was false.
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile(f"{part.filename} is not deflated")
            with archive.open(part) as unpacked:
                while unpacked.read(1 << 20):
                    pass


def rows_of(sheet: Any) -> Rows:
    """Each row's number and the cells that the file has for it."""
    if not hasattr(sheet, "reset_dimensions"):  # a chart
        return
    # The stated size is often wrong: rows past it would be lost, and all would be padded to it.
    sheet.reset_dimensions()
    cells = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells += len(row)
        if cells > MOST_CELLS or number > MOST_ROWS:
            raise Refusal(
                f"the sheet is past the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells; "
                "clear what lies beside the table, or save it as CSV UTF-8"
            )
        if row:
            yield number, [cell for cell in row if cell is not EMPTY_CELL]


class Formulas:
    """Tells an empty cell from a formula with no result, by a second reading that starts on demand."""

    def __init__(self, file: Any, title: str) -> None:
        self._rows = self._read(file, title)
        self._number = 0
        self._columns: set[int] = set()

    @staticmethod
    def _read(file: Any, title: str) -> Rows:
        yield from rows_of(openpyxl.load_workbook(file, read_only=True, keep_links=False)[title])

    def has(self, number: int, column: int) -> bool:
        while self._number < number:
            self._number, cells = next(self._rows)
            self._columns = {cell.column for cell in cells if cell.data_type == "f"}
        return column in self._columns


def text_of(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not (value.is_integer() and abs(value) < 1e21):
        return f"{value:.15g}"  # the digits that a spreadsheet shows
    if isinstance(value, float):
        value = int(decimal.Decimal(f"{value:.15g}"))
    if isinstance(value, int):
        shown = cell.number_format if cell.has_style else ""
        return str(value).zfill(0 if shown.strip("0") else len(shown))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def send_rows(sheet: Any, formulas: Formulas, out: Any) -> None:
    empty = frame(b"v")
    for number, cells in rows_of(sheet):
        frames, last = [], 0
        for cell in cells:
            if cell.value is not None:
                found = frame(b"v", text_of(cell))
            elif cell.data_type == "n" and formulas.has(number, cell.column):
                found = frame(b"f", cell.coordinate)
            else:
                continue
            frames += [empty * (cell.column - last - 1), found]
            last = cell.column
        if frames:
            out.write(b"".join(frames) + frame(b"r", str(number)))


def summary_of(sheet: Any) -> str:
    """Digits for whether it is visible and has rows, its name, and after NULs what may be columns' names."""
    rows = ([cell.value for cell in cells if cell.value is not None] for _, cells in rows_of(sheet))
    first = list(itertools.islice(filter(None, rows), 21))
    names = {value for row in first for value in row if isinstance(value, str) and len(value) < 100}
    return "\0".join([f"{sheet.sheet_state == 'visible':d}{bool(first):d}{sheet.title}", *names])


def serve(path: str, out: Any) -> None:
    with open(path, "rb") as file, open(path, "rb") as again:
        check_archive(file)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = [book[title] for title in book.sheetnames]
        for sheet in sheets:
            out.write(frame(b"s", summary_of(sheet)))
        out.write(frame(b"z"))
        out.flush()
        _, size = HEAD.unpack(sys.stdin.buffer.read(HEAD.size))
        chosen = sheets[int(sys.stdin.buffer.read(size))]
        send_rows(chosen, Formulas(again, chosen.title), out)


def main() -> None:
    limits = [limit for limit in resource.getrlimit(resource.RLIMIT_AS) if limit != resource.RLIM_INFINITY]
    resource.setrlimit(resource.RLIMIT_AS, (min([MOST_MEMORY, *limits]),) * 2)
    with open(1, "wb", buffering=1 << 16) as out:
        sys.stdout = sys.stderr  # openpyxl prints some of its complaints
        try:
            serve("/proc/self/fd/3", out)
            last = frame(b"z")
        except Refusal as refusal:
            last = frame(b"x", str(refusal))
        except MemoryError:
            last = frame(
                b"x", f"the workbook needs over {MOST_MEMORY >> 30} GiB of memory; save it as CSV UTF-8"
            )
        except Exception as error:
            why = ascii(str(error) or type(error).__name__)[1:-1][:200]
            last = frame(b"x", f"the Excel workbook is damaged or cut short ({why}); save or copy it again")
        out.write(last)


main()
