"""Excel workbooks as input, written by openpyxl, XlsxWriter and pandas."""

import datetime
import struct
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from cli_support import ONE_STEP, TINY, sentiment_rows, summary
from table_support import cells, read, refusal

HEADER = ("text", "label")
ROWS = [("the soup was great", "positive"), (' a "dull",\nlong é 😀 ', "negative"), ("so so", "negative")]


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def rewritten(path, edit):
    """Passes the first sheet's XML through `edit`."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, edit(data) if name.endswith("sheet1.xml") else data)
    return path


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_pandas_workbook_gives_its_rows(tamis, engine, tmp_path):
    pd.DataFrame(ROWS, columns=HEADER).to_excel(tmp_path / "a.xlsx", engine=engine)
    assert cells(tamis, tmp_path / "a.xlsx", *HEADER) == ROWS
    data = (tmp_path / "a.xlsx").read_bytes()
    assert cells(tamis, "-", *HEADER, input=data, flags=["--format", "xlsx"]) == ROWS


def test_a_large_float_has_fifteen_digits(tamis, tmp_path):
    path = workbook(tmp_path / "a.xlsx", rows=[["text", "id"], ["a", 12345678901234567890]])
    assert cells(tamis, path, "id") == [("12345678901234600000",)]


def test_a_sheet_of_another_format_draws_a_note(tamis, sentiment_file):
    assert "--sheet does not apply" in read(tamis, sentiment_file, "text", flags=["--sheet", "March"])[1]


def test_a_sheet_scores_as_its_csv_does(tamis, sentiment_model, sentiment_file, tmp_path):
    path = workbook(tmp_path / "a.xlsx", rows=[["Reviews"], [], HEADER, *sentiment_rows()])
    expected = summary(tamis("eval", sentiment_model, sentiment_file, "--json"))
    assert summary(tamis("eval", sentiment_model, path, "--json")) == expected


@pytest.mark.parametrize("margin", [(), (None, None)])
def test_a_title_a_margin_and_empty_rows(tamis, margin, tmp_path):
    rows = [[], ["Reviews of 2024"], ["Exported", None], [], HEADER, ROWS[0], [], [" "], HEADER, *ROWS[1:]]
    path = workbook(tmp_path / "a.xlsx", rows=[[*margin, *row] for row in rows])
    found, said = read(tamis, path, *HEADER, flags=["--text", "text"])
    assert found == ROWS
    assert 'starts at row 5; skipped the title above it, "Reviews of 2024"' in said and "3 rows" in said


def test_a_message_gives_the_sheets_row(tamis, tmp_path):
    path = workbook(tmp_path / "a.xlsx", rows=[["Title"], [], HEADER, *ROWS, [], ["no label"]])
    assert (
        "a.xlsx, row 8" in tamis("train", *ONE_STEP, "--data", path, "--out", tmp_path / "m", status=2).stderr
    )


def test_one_column_and_no_header(tamis, tmp_path):
    path = workbook(tmp_path / "a.xlsx", rows=[["text"], ["a"], [], ["b"]])
    assert cells(tamis, path, "text") == [("a",), ("",), ("b",)]
    path = workbook(tmp_path / "a.xlsx", rows=ROWS)
    assert cells(tamis, path, "1", "2", flags=["--no-header", "--text", "1"]) == ROWS


@pytest.mark.parametrize("options", [{}, {"date_1904": True}, {"constant_memory": True}])
def test_every_kind_of_cell(tamis, options, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", options) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})

        def shown(pattern):
            return book.add_format({"num_format": pattern})

        kinds = [
            ("3", sheet.write, 3.0),
            ("123456789012345", sheet.write, 123456789012345),
            ("0.3", sheet.write, 0.1 + 0.2),
            ("0.25", sheet.write, 0.25, shown("0%")),
            ("00123", sheet.write, 123, shown("00000")),
            ("007", sheet.write_string, "007"),
            ("true", sheet.write, True),
            ("2024-02-29", sheet.write, datetime.date(2024, 2, 29), shown("dd/mm/yyyy")),
            ("2024-02-29 13:05:00", sheet.write, datetime.datetime(2024, 2, 29, 13, 5), shown(22)),
            ("very good", sheet.write_rich_string, "very ", bold, "good"),
            ("a\r\nb\x07", sheet.write_string, "a\r\nb\x07"),
            ("ab", sheet.write_formula, '="a"&"b"', None, "ab"),
            ("2", sheet.write_formula, "=1+1", None, 2),
            ("false", sheet.write_formula, "=1>2", None, False),
            ("#N/A", sheet.write_formula, "=NA()", None, "#N/A"),
            ("", sheet.write_blank, None, bold),
        ]
        sheet.write_row(0, 0, ["text", "value"])
        for row, (_, write, *arguments) in enumerate(kinds, 1):
            sheet.write(row, 0, f"row {row}")
            write(row, 1, *arguments)
    found, said = read(tamis, tmp_path / "a.xlsx", "value")
    assert found == [(cell,) for cell, *_ in kinds] and "formula" not in said


def test_formulas_that_were_never_computed(tamis, tmp_path):
    path = workbook(tmp_path / "a.xlsx", rows=[["text", "size"], ["a", 1], ["b", "=LEN(A3)"]])
    found, said = read(tamis, path, "size")
    assert found == [("1",), ("",)] and "no saved result" in said and "B3" in said
    refusal(tamis, workbook(path, rows=[["text"], ["a"], ["=A2"]]), "A3", "no saved result")


def test_the_choice_of_a_sheet(tamis, tmp_path):
    def texts(*flags):
        return cells(tamis, path, "text", flags=flags)

    sheets = {"Lists": [["text"], ["secret"]], "Blank": [], "Train": [["text"], ["a"]]}
    path = workbook(tmp_path / "a.xlsx", hidden=["Lists"], **sheets)
    assert texts() == [("a",)]
    workbook(path, hidden=["Lists"], **sheets, **{"2024": [["text"], ["b"]]})
    refusal(tamis, path, "several sheets", "--sheet", '"Train", "2024"')
    assert texts("--sheet", "train") == texts("--sheet", 2) == [("a",)]
    assert texts("--sheet", 2024) == [("b",)]
    assert texts("--sheet", "Lists") == [("secret",)]
    refusal(tamis, path, 'no sheet "Test"', "from 1 to 3", flags=["--sheet", "Test"])
    refusal(tamis, workbook(path, hidden=["Lists"], Blank=[], Lists=sheets["Lists"]), "only hidden sheets")


def test_a_sheet_of_notes_is_passed_over(tamis, tmp_path):
    notes = [["Read me"], ["label", "meaning"], ["positive", "liked"]]
    path = workbook(tmp_path / "a.xlsx", Notes=notes, Rows=[HEADER, *ROWS])
    assert 'reading the sheet "Rows"' in tamis("tokenize", TINY, path).stderr
    assert cells(tamis, path, "label", "meaning", flags=["--text", "meaning"]) == [("positive", "liked")]


def test_a_false_size_and_a_cell_in_the_far_corner(tamis, tmp_path):
    path = workbook(tmp_path / "a.xlsx", rows=[HEADER, *ROWS])
    assert cells(tamis, rewritten(path, lambda xml: xml.replace(b'"A1:B4"', b'"A1:A1"')), *HEADER) == ROWS
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"] = "stray"
    book.save(path)
    found, said = read(tamis, path, *HEADER)
    assert found == ROWS and "beside the table" in said and "row 1048576" in said


@pytest.mark.parametrize(
    "rows",
    ['<row r="99999999999"/>', "".join(f'<row r="{i}"><c r="XFD{i}"/></row>' for i in range(5, 5000))],
    ids=["rows", "cells"],
)
def test_a_sheet_past_the_limits_is_refused(tamis, rows, tmp_path):
    path = workbook(tmp_path / "a.xlsx", rows=[HEADER, *ROWS])
    rewritten(path, lambda xml: xml.replace(b"</sheetData>", rows.encode() + b"</sheetData>"))
    refusal(tamis, path, "past the limit")


@pytest.mark.parametrize(
    "declared, words", [(2**30 + 1, "unpacks past the limit of 1 GiB"), (2000, "damaged")]
)
def test_the_declared_size_is_a_bound(tamis, declared, words, tmp_path):
    path = rewritten(workbook(tmp_path / "a.xlsx", rows=[HEADER, *ROWS]), lambda xml: xml + b" " * 2**24)
    data = bytearray(path.read_bytes())
    # In the central directory, the unpacked size lies 22 bytes before the name.
    struct.pack_into("<I", data, data.rindex(b"xl/worksheets/sheet1.xml") - 22, declared)
    path.write_bytes(data)
    refusal(tamis, path, words)


def test_broken_workbooks_and_other_archives(tamis, tmp_path):
    path = workbook(tmp_path / "a.xlsx", rows=[HEADER, *ROWS])
    whole = path.read_bytes()
    refusal(tamis, rewritten(path, lambda xml: xml[:-200]), "damaged or cut short")
    path.write_bytes(whole[:-100])
    refusal(tamis, path, "damaged or cut short")
    path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    refusal(tamis, path, "encrypted")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", "text\na\n")
    refusal(tamis, path, "zip archive", "unpack it")


def test_the_python_that_reads_it(tamis, tmp_path):
    path = workbook(tmp_path / "a.xlsx", rows=[HEADER, *ROWS])
    (tmp_path / "openpyxl.py").write_text("raise ImportError('not installed')")
    assert cells(tamis, path, *HEADER, cwd=tmp_path) == ROWS
    refusal(tamis, path, "python3-openpyxl", "not installed", env={"PYTHONPATH": str(tmp_path)})
    refusal(tamis, path, "TAMIS_PYTHON", env={"TAMIS_PYTHON": str(tmp_path / "absent")})
