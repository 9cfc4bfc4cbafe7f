"""Rows past what the heap holds, and more classes or groups than a dense table could."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics
from tiny_models import WORDS

# A child's peak memory starts from its parent's, so a small process stands between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1000)
"""


def peak_megabytes(tamis, *arguments):
    command = [sys.executable, "-S", "-c", PEAK, tamis.path, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


def write_numbered(path, count, classes, groups=1, note=""):
    """Each text spells its row's number, so no two are equal."""
    with path.open("w") as file:
        file.write("text,label,g\n")
        for row in range(count):
            words = " ".join(WORDS[row // 40**place % 40] for place in range(4))
            file.write(f"{words}{note},c{row % classes},{row // 2 % groups}\n")
    return path


@pytest.fixture(scope="module")
def base(tiny_model):
    return tiny_model("bert", classifier=False, layers=1)


def train(tamis, base, data, out, *flags):
    tamis("train", "--model", base, "--data", data, "--max-steps", 5, "--out", out, *flags)
    return out


def test_rows_on_disk_give_the_weights_and_scores_of_rows_in_memory(tamis, base, tmp_path):
    """Spaces make no token, but they move the texts to a file."""
    small = write_numbered(tmp_path / "small.csv", 3000, 3)
    large = write_numbered(tmp_path / "large.csv", 3000, 3, note=" " * 2000)
    models = [train(tamis, base, rows, rows.with_suffix("")) for rows in (small, large)]
    assert len({(model / "model.safetensors").read_bytes() for model in models}) == 1
    assert len({tamis("eval", models[0], rows, "--json").stdout for rows in (small, large)}) == 1

    failed = tamis("eval", models[0], large, env={"TMPDIR": str(tmp_path / "absent")}, status=1)
    assert "set TMPDIR to a folder with room" in failed.stderr
    tamis("eval", models[0], small, env={"TMPDIR": str(tmp_path / "absent")})


def test_a_thousand_groups_of_a_thousand_classes_take_memory_by_their_rows(tamis, base, tmp_path):
    rows = write_numbered(tmp_path / "rows.csv", 2000, 1000, groups=1000)
    model = train(tamis, base, rows, tmp_path / "model", "--valid-fraction", 0)
    assert peak_megabytes(tamis, "eval", model, rows, "--by", "g", "--json") < 200
    group = json.loads(tamis("eval", model, rows, "--by", "g", "--json").stdout)["groups"]["7"]
    assert group["rows"] == 2
    assert {name for name, figures in group["classes"].items() if figures["support"]} == {"c14", "c15"}
    assert "confusion" not in group


def test_a_row_of_millions_of_tokens_is_refused_by_name(tamis, base):
    row = "!" * (60 << 20) + "\n"
    assert "limit of 4000000; give --max-length" in tamis("tokenize", base, input=row, status=2).stderr
    assert len(json.loads(tamis("tokenize", base, "--max-length", 9, "--json", input=row).stdout)["ids"]) == 9


@pytest.mark.full
def test_ten_thousand_classes_train(tamis, base, tmp_path):
    rows = write_numbered(tmp_path / "rows.csv", 190_000, 10_000)
    run = ["train", "--model", base, "--data", rows, "--max-steps", 5, "--out", tmp_path / "model"]
    assert peak_megabytes(tamis, *run) < 2000
    assert len(json.loads((tmp_path / "model/config.json").read_text())["id2label"]) == 10_000


@pytest.mark.full
def test_a_million_rows_take_little_memory_and_score_as_in_scikit_learn(tamis, base, tmp_path):
    rows, model = write_numbered(tmp_path / "rows.csv", 1_000_000, 3), tmp_path / "model"
    few = write_numbered(tmp_path / "few.csv", 300, 3)
    run = ["--data", rows, "--max-steps", 5, "--out"]
    for command in (
        ["train", "--model", base, *run, model],
        ["eval", model, rows, "--report", tmp_path / "report.html"],
        ["distill", model, "--student", base, "--valid", few, "--augment", 0.2, *run, tmp_path / "student"],
        ["audit", "--model", base, "--folds", 2, *run, tmp_path / "doubts.csv"],
    ):
        assert peak_megabytes(tamis, *command) < 200, command[0]

    tamis("predict", model, rows, "--out", tmp_path / "answers.csv")
    with (tmp_path / "answers.csv").open() as file:
        scores = np.array([row[1:] for row in list(csv.reader(file))[1:]], dtype=np.float32)
    truth = np.arange(len(scores)) % 3
    found = json.loads(tamis("eval", model, rows, "--json").stdout)
    assert found["confusion"] == metrics.confusion_matrix(truth, scores.argmax(1)).tolist()
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(np.eye(3)[truth], scores), abs=1e-9)
    with (tmp_path / "doubts.csv").open() as file:
        ranked = [(float(row["doubt"]), int(row["row"])) for row in csv.DictReader(file)]
    assert ranked == sorted(ranked, key=lambda pair: (-pair[0], pair[1]))
    assert {row for _, row in ranked} == set(range(1, 1_000_001))
