"""Folders of shards, as the Hub, datasets and Spark lay them out."""

import subprocess

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import ONE_STEP, TINY, assert_one_line
from table_support import cells, read, refusal
from waiting import PATIENCE


def lay_out(folder, *names):
    """Each file has one row, whose text is its name."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"text": [name], "label": [1]}), folder / name)
    return [(name,) for name in names]


def test_the_hubs_layout(tamis, tmp_path):
    train = lay_out(tmp_path, "data/train-00000-of-00002.parquet", "data/train-00001-of-00002.parquet")
    (tmp_path / "README.md").write_text("A data set")
    assert cells(tamis, tmp_path, "text") == train

    test = lay_out(tmp_path, "data/test-00000-of-00001-8f1c.parquet")
    for path in (tmp_path, tmp_path / "data/*.parquet"):
        refusal(tamis, path, "2 splits", f"'{tmp_path}/data/test-*', '{tmp_path}/data/train-*'")
    assert cells(tamis, tmp_path / "data/train-*", "text") == train
    assert cells(tamis, tmp_path / "data/test-*", "text") == test

    (tmp_path / train[0][0]).unlink()
    refusal(tamis, tmp_path / "data/train-*", "1 of the 2 shards")
    lay_out(tmp_path, "data/train-00000-of-00001.parquet")
    refusal(tamis, tmp_path / "data/train-*", "two exports")
    refusal(tamis, tmp_path / "data/valid-*", "matches no")


@pytest.mark.parametrize(
    "names",
    [
        ["train.parquet", "test.parquet"],
        ["sst2_train_1.parquet", "sst2_dev_1.parquet"],
        ["trainset.parquet", "testset.parquet"],
        ["imdbTrain.parquet", "imdbTest.parquet"],
        ["train/0000.parquet", "validation/0000.parquet"],
        ["en/train-00000-of-00001.parquet", "fr/train-00000-of-00001.parquet"],
        ["split=a/part-0.parquet", "split=b/part-0.parquet"],
        ["set=train/part-0.parquet", "set=test/part-0.parquet"],
    ],
)
def test_splits_are_not_mixed_and_the_advice_works(tamis, names, tmp_path):
    rows = lay_out(tmp_path, *names)
    patterns = refusal(tamis, tmp_path, "2 splits").split("'")[1::2]
    assert sorted(cells(tamis, pattern, "text") for pattern in patterns) == sorted([row] for row in rows)


def test_sparks_layout(tamis, tmp_path):
    rows = lay_out(tmp_path, *(f"part-{i}-5e0a-c000.snappy.parquet" for i in (1, 2, 10)))
    (tmp_path / ".part-1-5e0a-c000.snappy.parquet.crc").write_text("sum")
    lay_out(tmp_path, "_temporary/0/part-3.parquet")
    refusal(tamis, tmp_path, "has not finished")
    (tmp_path / "_SUCCESS").touch()
    assert cells(tamis, tmp_path, "text") == rows
    assert_one_line(
        tamis("tokenize", TINY, tmp_path, "--out", tmp_path / "a.parquet", status=2), "among the shards"
    )
    (tmp_path / "_delta_log").mkdir()
    refusal(tamis, tmp_path, "deleted rows")


def test_partitions_are_columns(tamis, tmp_path):
    table = pa.table({"text": ["a", "b", "c"], "label": ["x/y é", "z", None], "year": [2024, 2025, 2025]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["year", "label"])
    expected = [("a", "x/y é", "2024"), ("b", "z", "2025"), ("c", "", "2025")]
    assert sorted(cells(tamis, tmp_path, "text", "label", "year")) == expected


def test_a_partitions_value_may_be_a_splits_name(tamis, tmp_path):
    rows = lay_out(tmp_path, "team=dev/a.parquet", "team=ops/a.parquet")
    assert cells(tamis, tmp_path, "text") == rows


def test_no_file_of_rows_is_dropped_in_silence(tamis, tmp_path):
    rows = lay_out(tmp_path, "0000.parquet", "0002.parquet", "a.parquet.gzip", "b.parquet.snappy", "c_0")
    lay_out(tmp_path, "e.parquet.bak")
    (tmp_path / "d.csv").write_text("text,label\na,1\n")
    found, said = read(tamis, tmp_path, "text")
    assert found == rows
    assert 'and not "d.csv", "e.parquet.bak"' in said and "the next shard is 0002.parquet" in said
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata/v2.metadata.json").write_text("{}")
    refusal(tamis, tmp_path, "deleted rows")


def test_shards_spell_their_labels_one_way(tamis, tmp_path):
    lay_out(tmp_path, "0.parquet")
    pq.write_table(pa.table({"text": ["b"], "label": [True]}), tmp_path / "1.parquet")
    refusal(tamis, tmp_path, "booleans in only one")
    rows = datasets.Dataset.from_dict({"text": ["b"], "label": [1]})
    rows.cast_column("label", datasets.ClassLabel(names=["x", "y"])).to_parquet(tmp_path / "1.parquet")
    refusal(tamis, tmp_path, "the same classes")


def test_listed_files_of_two_splits_draw_a_warning(tamis, tmp_path):
    files = [tmp_path / f"{split}-00000-of-00001.parquet" for split in ("test", "train")]
    for file in files:
        pq.write_table(pa.table({"text": [f"row {i}" for i in range(10)], "label": [0, 1] * 5}), file)
    assert "different splits" in tamis("train", *ONE_STEP, "--data", *files, "--out", tmp_path / "m").stderr


def test_columns_go_by_name(tamis, tmp_path):
    lay_out(tmp_path, "0.parquet")
    pq.write_table(pa.table({"label": [2], "text": ["b"]}), tmp_path / "1.parquet")
    assert cells(tamis, tmp_path, "text", "label") == [("0.parquet", "1"), ("b", "2")]
    pq.write_table(pa.table({"text": ["c"]}), tmp_path / "2.parquet")
    refusal(tamis, tmp_path, "2.parquet: its columns are")


def test_folders_that_datasets_saves(tamis, tmp_path):
    train = datasets.Dataset.from_dict({"text": ["a", "b", "c"]})
    datasets.DatasetDict(train=train, test=train.select([0])).save_to_disk(
        tmp_path, num_shards={"train": 2, "test": 1}
    )
    refusal(tamis, tmp_path, "2 splits")
    datasets.load_from_disk(tmp_path / "train").map(lambda row: {"text": row["text"].upper()})
    (cache,) = (tmp_path / "train").glob("cache-*.arrow")
    assert cells(tamis, tmp_path / "train", "text") == [("a",), ("b",), ("c",)]
    assert cells(tamis, cache, "text") == [("A",), ("B",), ("C",)]


def test_a_shard_that_is_replaced_before_its_turn_stops_the_run(tamis, tmp_path):
    pq.write_table(pa.table({"text": ["word " * 100] * 2000, "label": [1] * 2000}), tmp_path / "0.parquet")
    lay_out(tmp_path, "1.parquet")
    command = [tamis.path, "tokenize", TINY, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        pq.write_table(pa.table({"text": ["newer", "rows"], "label": [1, 1]}), tmp_path / "1.parquet")
        _, said = run.communicate(timeout=PATIENCE)
    assert run.returncode == 1 and "1.parquet: changed" in said.decode()
