"""tamis.read_rows, beside the pyarrow that this process has loaded."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_support import LABELS, TEXTS

from tamis import InputError, read_rows


def test_parquet_gives_what_pyarrow_does(tmp_path):
    columns = {"text": ["a", ""], "id": [2**62, None], "share": [0.1, 2.0], "ok": [False, None]}
    columns |= {"tags": [['a"\n', "b"], None], "about": [{"x": [1]}, {"x": []}]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert read_rows(tmp_path / "a.parquet") == read_rows(tmp_path) == columns
    assert read_rows(tmp_path / "a.parquet", ["ID"]) == {"id": columns["id"]}


def test_a_sheets_rows_go_to_an_estimator(fitted, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for title in ("Train", "Test"):
            pd.DataFrame({"text": TEXTS, "label": LABELS}).to_excel(book, sheet_name=title, index=False)
    with pytest.raises(InputError, match='give sheet one of "Train", "Test"'):
        read_rows(tmp_path / "a.xlsx")
    rows = read_rows(tmp_path / "a.xlsx", sheet=2)
    assert rows == {"text": list(TEXTS), "label": list(LABELS)}
    assert fitted.score(rows["text"], rows["label"]) == fitted.score(TEXTS, LABELS)


def test_text_files_and_their_options(tmp_path):
    (tmp_path / "a.txt").write_bytes("café,1\n".encode("latin-1"))
    rows = read_rows(tmp_path / "a.txt", format="csv", encoding="latin1", header=False)
    assert rows == {"1": ["café"], "2": ["1"]}
    (tmp_path / "a.csv").write_text("text,text\na,b\n")
    with pytest.raises(InputError, match="two columns have one name"):
        read_rows(tmp_path / "a.csv")
