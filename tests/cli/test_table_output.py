"""Parquet, gzip and NumPy files as output, and what a killed run leaves."""

import gzip
import json
import resource
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import ONE_STEP, TINY, assert_one_line, json_rows, parse_table, read_table
from waiting import PATIENCE, wait_until

TEXTS = ["the soup was great", '=the "hotel"\nwas awful é', ""]


@pytest.fixture
def source(tmp_path):
    columns = {"id": [2**60, None, 3], "key": ["007", "8", ""], "ok": [True, False, None], "text": TEXTS}
    pq.write_table(pa.table(columns | {"share": [0.1, float("inf"), None]}), tmp_path / "in.parquet")
    return tmp_path / "in.parquet"


def written(tamis, *words, out):
    tamis(*words, "--out", out)
    return pq.read_table(out)


def types_of(table):
    return {field.name: str(field.type) for field in table.schema}


def test_predictions_are_typed_and_kept_columns_keep_their_types(tamis, sentiment_model, source, tmp_path):
    given = pq.read_table(source)
    words = ["predict", sentiment_model, source]
    table = written(tamis, *words, "--keep", *given.column_names, out=tmp_path / "a.parquet")
    assert table.select(given.column_names).equals(given)
    expected = json_rows(tamis(*words, "--json"))
    assert table["label"].to_pylist() == [row["label"] for row in expected]
    assert np.array_equal(
        table["score_positive"], np.float32([row["scores"]["positive"] for row in expected])
    )

    ranked = written(tamis, *words, "--top-k", 1, "--logits", out=tmp_path / "a.parquet")
    assert list(types_of(ranked).values()) == ["string", "string", "float", "float", "float"]
    none = written(tamis, "predict", sentiment_model, out=tmp_path / "a.parquet")
    assert none.num_rows == 0 and none.schema == table.drop_columns(given.column_names).schema


def test_a_label_of_digits_is_text_and_its_score_a_number(tamis, toxic_model, source, tmp_path):
    words = ["predict", toxic_model, source, "--text", "text", "--columns"]
    assert types_of(written(tamis, *words, "scores", out=tmp_path / "a.parquet")) == {"toxic": "float"}
    assert types_of(written(tamis, *words, "label", out=tmp_path / "a.parquet")) == {"toxic": "string"}


@pytest.mark.parametrize("pool", ["mean", "none"])
def test_vectors(tamis, pool, source, tmp_path):
    words = ["embed", TINY, source, "--pool", pool]
    expected = [np.float32(row["embedding"]) for row in json_rows(tamis(*words, "--json"))]
    table = written(tamis, *words, out=tmp_path / "a.parquet")
    assert [row.tolist() for row in expected] == table["embedding"].to_pylist()
    if pool == "none":
        assert_one_line(tamis(*words, "--out", tmp_path / "a.npy", status=2), ".parquet")
        return
    tamis(*words, "--out", tmp_path / "a.npy")
    array = np.load(tmp_path / "a.npy", mmap_mode="r")
    assert array.dtype == np.float32 and np.array_equal(array, expected)
    tamis("embed", TINY, "--out", tmp_path / "none.npy")
    assert np.load(tmp_path / "none.npy").shape == (0, 128)
    assert_one_line(tamis(*words, "--keep", "id", "--out", tmp_path / "a.npy", status=2), "--keep")


@pytest.mark.parametrize("command", ["tokenize", "explain"])
def test_nested_rows_are_those_of_json(tamis, command, sentiment_model, source, tmp_path):
    def without_nulls(value):
        pruned = lambda fields: {key: one for key, one in fields.items() if one is not None}  # noqa: E731
        return json.loads(json.dumps(value), object_hook=pruned)

    table = written(tamis, command, sentiment_model, source, out=tmp_path / "a.parquet")
    expected = json_rows(tamis(command, sentiment_model, source, "--json"))
    assert [row | {"truncated": False} for row in without_nulls(table.to_pylist())] == expected


def test_the_picks_and_the_ranking(tamis, sentiment_model, sentiment_file, source, tmp_path):
    picks = written(tamis, "select", sentiment_model, source, "--rows", 2, out=tmp_path / "a.parquet")
    assert picks.num_rows == 2
    assert (
        types_of(picks).items()
        >= {"id": "int64", "label": "string", "doubt": "float", "line": "int64"}.items()
    )

    words = ["audit", *ONE_STEP, "--data", sentiment_file, "--folds", 2]
    ranking = written(tamis, *words, out=tmp_path / "a.parquet")
    tamis(*words, "--out", tmp_path / "a.csv.gz")
    header, *rows = parse_table(gzip.decompress((tmp_path / "a.csv.gz").read_bytes()).decode())
    assert ranking.column_names == header and ranking["conflict"].null_count == len(rows)
    assert ranking["row"].to_pylist() == [int(row[0]) for row in rows]
    assert np.array_equal(ranking["doubt"], np.float32([row[3] for row in rows]))


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.jsonl"])
def test_gzip_holds_the_plain_file(tamis, name, sentiment_model, source, tmp_path):
    for out in (name, f"{name}.gz"):
        tamis("predict", sentiment_model, source, "--keep", "text", "--out", tmp_path / out)
    assert gzip.decompress((tmp_path / f"{name}.gz").read_bytes()) == (tmp_path / name).read_bytes()


@pytest.mark.parametrize("name, word", [("a.parquet.gz", "leave out the .gz"), ("a.npy", ".parquet")])
def test_names_that_cannot_be_written(tamis, name, word, tmp_path):
    assert_one_line(tamis("predict", "absent", "--out", tmp_path / name, status=2), word)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.parquet", "a.csv.gz", "a.npy"])
def test_a_failed_write_leaves_the_old_file(tamis, name, sentiment_file, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (tmp_path / name).write_text("old")
    done = tamis("embed", TINY, sentiment_file, "--out", tmp_path / name, preexec_fn=limit, status=1)
    assert f"{name}: cannot write it: File too large" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_next_run_removes_a_killed_runs_file_and_no_live_ones(tamis, sentiment_model, tmp_path):
    def parts():
        return set(tmp_path.glob(".tamis-*.part"))

    def start(name):
        before = parts()
        command = [tamis.path, "predict", sentiment_model, "--out", tmp_path / name]
        run = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        run.stdin.write(b"the soup was great\n")
        run.stdin.flush()
        wait_until(lambda: any(part.stat().st_size for part in parts() - before))
        return run, parts() - before

    live, its_own = start("live.csv")
    killed, _ = start("killed.csv")
    killed.kill()
    killed.communicate(timeout=PATIENCE)
    assert len(parts()) == 2
    tamis("predict", sentiment_model, "--out", "next.csv", input="a\n", cwd=tmp_path)
    assert parts() == its_own
    live.communicate(timeout=PATIENCE)
    assert not parts() and read_table(tmp_path / "live.csv")[1][0] == "positive"
