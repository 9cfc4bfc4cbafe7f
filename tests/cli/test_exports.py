"""Files as pandas and the annotation tools save them, from training to prediction."""

import json

import pandas as pd
import pytest
from cli_support import ONE_STEP, json_rows, reviews, summary, write_csv

ROWS = [(text, topic) for text, topic, _ in reviews()[:30]]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])


@pytest.fixture
def train(tamis, tmp_path):
    def run(file, *flags, status=0):
        return tamis("train", *ONE_STEP, "--data", file, *flags, "--out", tmp_path / "model", status=status)

    return run


def test_every_orient_of_pandas_is_scored_as_the_csv(tamis, train, tmp_path):
    train(write_csv(tmp_path / "rows.csv", FRAME.columns, ROWS))
    expected = summary(tamis("eval", tmp_path / "model", tmp_path / "rows.csv", "--json"))
    for orient in ("columns", "index", "split", "table", "records", "values"):
        FRAME.to_json(tmp_path / "rows.json", orient=orient)
        done = tamis("eval", tmp_path / "model", tmp_path / "rows.json", "--json")
        assert summary(done) == expected, orient


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.parquet", "rows.csv"])
def test_a_model_remembers_its_paths(tamis, train, tmp_path, name):
    frame = pd.DataFrame(
        [{"doc": {"body": text, "n": i}, "tags": [{"name": topic}]} for i, (text, topic) in enumerate(ROWS)]
    )
    file = tmp_path / name
    if file.suffix == ".jsonl":
        frame.to_json(file, orient="records", lines=True)
    else:
        getattr(frame, f"to_{file.suffix[1:]}")(file)
    assert (
        '3 classes: "food", "music", "travel"'
        in train(file, "--text", "doc.body", "--label", "tags.0.name").stderr
    )
    assert summary(tamis("eval", tmp_path / "model", file, "--json"))["rows"] == len(ROWS)
    rows = json_rows(tamis("predict", tmp_path / "model", file, "--json", "--keep", "doc.n"))
    assert [int(row["doc.n"]) for row in rows] == list(range(len(ROWS)))


def test_a_model_of_label_studios_json_takes_its_csv(tamis, train, tmp_path):
    tasks = [
        {
            "id": i,
            "data": {"text": text},
            "annotations": [{"result": [{"from_name": "kind", "value": {"choices": [topic]}}]}],
        }
        for i, (text, topic) in enumerate(ROWS)
    ]
    (tmp_path / "tasks.json").write_text(json.dumps(tasks))
    assert "3 classes" in train(tmp_path / "tasks.json").stderr
    flat = write_csv(
        tmp_path / "flat.csv", ["annotation_id", "annotator", "text", "kind"], [(1, 1, *row) for row in ROWS]
    )
    scores = [
        summary(tamis("eval", tmp_path / "model", file, "--json")) for file in (tmp_path / "tasks.json", flat)
    ]
    assert scores[0] == scores[1]


def test_minus_one_is_skipped_as_typed(train, tmp_path):
    file = write_csv(
        tmp_path / "rows.csv",
        FRAME.columns,
        [(text, [0, 1, 2, -1, -100][i % 5]) for i, (text, _) in enumerate(ROWS)],
    )
    told = train(file, "--skip-label", "-1", "-100").stderr
    assert "skipped 12 rows" in told
    assert '3 classes: "0", "1", "2"' in told


def test_a_run_of_an_earlier_release_goes_on_with_the_rows_that_were_rejected(train, tmp_path):
    """It learnt every row, as a run on the file without its verdicts does, and its record lacks one key."""
    file, settings = tmp_path / "rows.jsonl", tmp_path / "model/tamis.json"
    FRAME.to_json(file, orient="records", lines=True)
    train(file)
    verdicts = ["accept", "accept", "reject"] * 10
    FRAME.assign(answer=verdicts, _input_hash=range(30)).to_json(file, orient="records", lines=True)
    assert "differs in --data" in train(file, "--resume", status=2).stderr
    record = json.loads(settings.read_text())
    del record["checksums"], record["training"]["run"]["heeds_exports"]
    settings.write_text(json.dumps(record))
    assert "that run is finished" in train(file, "--resume").stderr
