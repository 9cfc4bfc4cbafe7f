"""Parquet and Arrow files as input, written by pyarrow, pandas, Polars and datasets."""

import datetime
import decimal
import gzip
import json
import os
import random
import subprocess
import uuid

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import ONE_STEP, TINY, assert_one_line, sentiment_rows, summary
from table_support import cells, read, refusal
from waiting import PATIENCE

ROWS = [("the soup was great", "positive"), ('a "dull",\nlong é 😀', "negative"), ("", "negative")]
TABLE = pa.table({"text": [text for text, _ in ROWS], "label": [label for _, label in ROWS]})


def write_arrow(table, path, opener=pa.ipc.new_file, **options):
    with opener(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=2)


WRITERS = {
    "snappy.parquet": pq.write_table,
    "zstd.parquet": lambda table, path: pq.write_table(table, path, compression="zstd", row_group_size=1),
    "pages.PARQUET": lambda table, path: pq.write_table(table, path, data_page_version="2.0"),
    "misnamed.parquet.gz": lambda table, path: pq.write_table(table, path, compression="gzip"),
    "misnamed.csv": pq.write_table,
    "pandas.parquet": lambda table, path: table.to_pandas().astype({"label": "category"}).to_parquet(path),
    "polars.parquet": lambda table, path: pl.from_arrow(table).write_parquet(path),
    "polars.ipc": lambda table, path: pl.from_arrow(table).write_ipc(path),
    "pandas.feather": lambda table, path: table.to_pandas().to_feather(path),
    "file.arrow": lambda table, path: write_arrow(table, path, compression="zstd"),
    "stream.arrow": lambda table, path: write_arrow(table, path, pa.ipc.new_stream),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_writers_file_gives_its_rows(tamis, name, tmp_path):
    WRITERS[name](TABLE, tmp_path / name)
    assert cells(tamis, tmp_path / name, "text", "label") == ROWS


TYPES = {
    "null": (pa.nulls(2), ""),
    "boolean": (pa.array([True, None]), "true"),
    "int8": (pa.array([-3, None], pa.int8()), "-3"),
    "uint64": (pa.array([2**64 - 1, None], pa.uint64()), "18446744073709551615"),
    "whole": (pa.array([1e6, float("nan")]), "1000000"),
    "float": (pa.array([0.1, None], pa.float32()), "0.1"),
    "half": (pa.array([0.5, None], pa.float16()), "0.5"),
    "decimal": (pa.array([decimal.Decimal("12.50"), None]), "12.50"),
    "date": (pa.array([datetime.date(2024, 2, 29), None]), "2024-02-29"),
    "moment": (pa.array([datetime.datetime(2024, 2, 29, 1, 2, 3), None]), "2024-02-29 01:02:03"),
    "zoned": (pa.array([1500, None], pa.timestamp("ms", "UTC")), "1970-01-01 00:00:01.500Z"),
    "large": (pa.array(["é", None], pa.large_string()), "é"),
    "view": (pa.array(["longer than twelve bytes", None], pa.string_view()), "longer than twelve bytes"),
    "bytes": (pa.array([b"plain", None]), "plain"),
    "image": (pa.array([b"\xff\xd8", None]), "FFD8"),
    "uuid": (pa.array([uuid.UUID(int=255).bytes, None], pa.uuid()), "0" * 30 + "FF"),
    "coded": (pa.array(["b", None]).dictionary_encode(), "b"),
    "list": (pa.array([['a"b', None], None]), '["a\\"b",null]'),
    "empty": (pa.array([[], None], pa.large_list(pa.int32())), "[]"),
    "fixed": (pa.array([[1.5, 2], [0, 0]], pa.list_(pa.float32(), 2)), "[1.5,2]"),
    "struct": (pa.array([{"a": [1], "b": {"c": False}}, None]), '{"a":[1],"b":{"c":false}}'),
    "map": (pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int32())), '{"k":1}'),
}


@pytest.mark.parametrize("name", ["snappy.parquet", "file.arrow", "stream.arrow"])
def test_every_type_of_column(tamis, name, tmp_path):
    table = pa.table({"text": ["a", "b"]} | {column: array for column, (array, _) in TYPES.items()})
    WRITERS[name](table, tmp_path / name)
    first, second = cells(tamis, tmp_path / name, *TYPES)
    assert dict(zip(TYPES, first, strict=True)) == {column: cell for column, (_, cell) in TYPES.items()}
    assert list(second) == ["[0,0]" if column == "fixed" else "" for column in TYPES]


def test_a_text_that_is_not_utf8_is_refused(tamis, tmp_path):
    pq.write_table(pa.table({"text": [b"fine", "café".encode("latin-1")]}), tmp_path / "a.parquet")
    refusal(tamis, tmp_path / "a.parquet", "row 2", "not UTF-8")


def test_a_path_names_a_structs_field(tamis, tmp_path):
    pq.write_table(pa.table({"id": [7], "data": [{"text": 'a "b"\nc\\'}]}), tmp_path / "a.parquet")
    refusal(tamis, tmp_path / "a.parquet", "row 1", '"data.text"', flags=["--text", "data"])
    found = cells(tamis, tmp_path / "a.parquet", "id", "data.text", flags=["--text", "data.text"])
    assert found == [("7", 'a "b"\nc\\')]


def test_parquet_trains_the_weights_that_csv_does(tamis, sentiment_file, sentiment_model, tmp_path):
    pd.DataFrame(sentiment_rows(), columns=["text", "label"]).to_parquet(tmp_path / "a.parquet")
    weights, scores = [], []
    for file in (sentiment_file, tmp_path / "a.parquet"):
        out = tmp_path / file.suffix[1:]
        tamis("train", *ONE_STEP, "--data", file, "--out", out)
        weights.append((out / "model.safetensors").read_bytes())
        scores.append(summary(tamis("eval", sentiment_model, file, "--json")))
    assert weights[0] == weights[1] and scores[0] == scores[1]


def test_a_column_of_lists_holds_several_labels(tamis, tmp_path):
    labels = [["a, b", "c"], ["c"], [], ["a, b"]] * 5
    pq.write_table(pa.table({"text": [f"row {i}" for i in range(20)], "labels": labels}), tmp_path / "a.pq")
    tamis("train", *ONE_STEP, "--data", tmp_path / "a.pq", "--out", tmp_path / "model")
    config = json.loads((tmp_path / "model/config.json").read_text())
    assert config["problem_type"] == "multi_label_classification"
    assert sorted(config["id2label"].values()) == ["a, b", "c"]


def test_class_labels_give_their_names(tamis, tmp_path):
    classes = datasets.ClassLabel(names=["neg", "pos"])
    features = {"text": datasets.Value("string"), "label": classes, "tags": datasets.List(classes)}
    columns = {"text": ["a", "b"], "label": [1, -1], "tags": [[0, 1], []], "about": [{"kind": 0}] * 2}
    rows = datasets.Dataset.from_dict(columns, datasets.Features(features | {"about": {"kind": classes}}))
    rows.to_parquet(tmp_path / "a.parquet")
    rows.save_to_disk(tmp_path / "saved")
    for name in ("a.parquet", "saved"):
        assert cells(tamis, tmp_path / name, "label", "label_id", "tags", "about") == [
            ("pos", "1", '["neg","pos"]', '{"kind":"neg"}'),
            ("", "-1", "[]", '{"kind":"neg"}'),
        ]
    done = tamis("train", *ONE_STEP, "--data", tmp_path / "a.parquet", "--out", tmp_path / "m", status=2)
    assert "row 2" in done.stderr

    wrong = pq.read_table(tmp_path / "a.parquet")
    pq.write_table(wrong.set_column(1, "label", pa.array([0, 2])), tmp_path / "wrong.parquet")
    refusal(tamis, tmp_path / "wrong.parquet", "class id 2", "2 classes")


def test_class_labels_keep_their_ids(tamis, sentiment_model, tmp_path):
    classes = datasets.ClassLabel(names=["safe, mild", "safe, harsh"])
    columns = {"text": [f"row {i}" for i in range(12)], "label": [0, 1, 1] * 4}
    rows = datasets.Dataset.from_dict(columns).cast_column("label", classes)
    rows.to_parquet(tmp_path / "a.parquet")
    rows.to_csv(tmp_path / "a.csv")
    tamis("train", *ONE_STEP, "--data", tmp_path / "a.parquet", "--out", tmp_path / "m")
    assert list(json.loads((tmp_path / "m/config.json").read_text())["id2label"].values()) == classes.names
    names, ids = (tamis("eval", tmp_path / "m", tmp_path / name, "--json") for name in ("a.parquet", "a.csv"))
    assert summary(names) == summary(ids)
    assert '--label "label_id"' in tamis("eval", sentiment_model, tmp_path / "a.parquet", status=2).stderr


@pytest.mark.parametrize("name, kind", [("snappy.parquet", "parquet"), ("stream.arrow", "arrow")])
def test_standard_input_and_gzip(tamis, name, kind, tmp_path):
    WRITERS[name](TABLE, tmp_path / name)
    data = (tmp_path / name).read_bytes()
    assert cells(tamis, "-", "text", "label", input=data, flags=["--format", kind]) == ROWS
    refusal(tamis, "-", f"--format {kind}", input=data)
    nowhere = {"TMPDIR": str(tmp_path / "absent")}
    assert (
        "check TMPDIR" in tamis("tokenize", TINY, "--format", kind, input=data, env=nowhere, status=1).stderr
    )
    with open(tmp_path / name, "rb") as file:
        assert cells(tamis, "-", "text", "label", stdin=file) == ROWS
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(data))
    assert cells(tamis, tmp_path / f"{name}.gz", "text", "label") == ROWS


def test_files_that_are_not_what_they_are_called(tamis, tmp_path):
    for content, word in {
        "": "empty",
        "text\na\n": "--format",
        "version https://git-lfs": "git lfs pull",
    }.items():
        (tmp_path / "a.parquet").write_text(content)
        refusal(tamis, tmp_path / "a.parquet", word)
    (tmp_path / "a.parquet").write_text("text\na\n")
    assert cells(tamis, tmp_path / "a.parquet", "text", flags=["--format", "csv"]) == [("a",)]
    pq.write_table(TABLE.slice(0, 0), tmp_path / "a.parquet")
    assert cells(tamis, tmp_path / "a.parquet", "text") == []


@pytest.mark.parametrize("name", ["snappy.parquet", "file.arrow", "stream.arrow"])
def test_damage_gives_an_error(tamis, name, tmp_path):
    path = tmp_path / name
    WRITERS[name](TABLE, path)
    whole = path.read_bytes()
    for size in (9, len(whole) // 2 + 1, len(whole) - 12):
        path.write_bytes(whole[:size])
        refusal(tamis, path, name, "damaged or cut short")
    generator = random.Random(0)
    for _ in range(8):
        data = bytearray(whole)
        data[generator.randrange(len(data))] ^= 0xFF
        path.write_bytes(data)
        done = tamis("tokenize", TINY, path, status=None)
        assert done.returncode == 0 or (done.returncode in (1, 2) and name in done.stderr.splitlines()[-1])


def test_a_stream_cut_between_batches_is_warned_of(tamis, tmp_path):
    WRITERS["stream.arrow"](TABLE, tmp_path / "a.arrow")
    assert "end mark" not in read(tamis, tmp_path / "a.arrow", "text")[1]
    os.truncate(tmp_path / "a.arrow", (tmp_path / "a.arrow").stat().st_size - 8)
    assert "rows may be missing" in read(tamis, tmp_path / "a.arrow", "text")[1]


@pytest.mark.parametrize("change", ["replace", "truncate"])
@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_a_file_that_changes_under_a_run_stops_it(tamis, name, change, tmp_path):
    """The run cannot get ahead: its output is a pipe that is read only afterwards."""
    path = tmp_path / name
    rows = pd.DataFrame({"text": [f"row {i} " + "word " * 100 for i in range(4000)]})
    rows.to_parquet(path) if name == "a.parquet" else rows.to_excel(path, index=False)
    command = [tamis.path, "tokenize", TINY, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        if change == "replace":
            (tmp_path / "new").write_bytes(path.read_bytes())
            (tmp_path / "new").replace(path)
        else:
            os.truncate(path, 100)
        _, said = run.communicate(timeout=PATIENCE)
    assert run.returncode == 1 and f"{name}: changed while it was in use" in said.decode()


def test_a_missing_worker_is_named(tamis, tmp_path):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    missing = {"TAMIS_ARROW_PROGRAM": str(tmp_path / "absent")}
    refusal(tamis, tmp_path / "a.parquet", "need the program tamis-arrow", env=missing)
    assert_one_line(
        tamis("tokenize", TINY, "--out", tmp_path / "b.parquet", env=missing, status=2), "tamis-arrow"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["a.parquet"]
