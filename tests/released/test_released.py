"""What 0.1.0 stored still opens and resumes, and what was written against it still runs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cli_support import assert_one_line, json_rows, summary

HERE = Path(__file__).resolve().parent
STORED = HERE.parent / "parity/format-1"
# The flags of each stored run, and 0.1.0's answers. Its paths start from STORED.
RELEASED = json.loads((STORED / "released.json").read_text())
TASKS = ["classes", "labels", "values"]
FLAGS = [line.split() for line in (HERE / "flags.txt").read_text().splitlines()]


def assert_answers(tamis, model, expected, tolerance, *flags, env=None):
    done = tamis("predict", model, "tasks.jsonl", "--json", "--logits", *flags, cwd=STORED, env=env)
    rows = json_rows(done)[: len(expected)]
    actual, expected = (np.array([row["logits"] for row in side]) for side in (rows, expected))
    assert np.abs(actual - expected).max() <= tolerance * np.ptp(expected)
    return rows


def resume(tamis, name, out, *more, stored="run", status=0):
    shutil.copytree(STORED / name / stored, out)
    words = [*RELEASED["runs"][name]["words"], "--out", out, "--resume", "--json", "--threads", 1, *more]
    return tamis(*words, cwd=STORED, status=status)


@pytest.mark.parametrize("task", TASKS)
def test_a_model_predicts(tamis, task):
    expected = RELEASED["runs"][task]["model"]
    rows = assert_answers(tamis, f"{task}/model", expected, 1e-4, "--precision", "f32")
    for row, old in zip(rows, expected, strict=True):
        assert row["scores"] == pytest.approx(old["scores"], abs=1e-4)
        assert row["label"] == (pytest.approx(old["label"], abs=1e-4) if task == "values" else old["label"])


@pytest.mark.parametrize("task", TASKS)
def test_an_int8_model_predicts(tamis, task):
    """The answers were taken with AVX2. Attention in bf16 moved them by under 2% of their range."""
    expected = RELEASED["runs"][task]["int8"]
    assert_answers(tamis, f"{task}/int8", expected, 0.02, env={"DNNL_MAX_CPU_ISA": "AVX2"})
    assert_answers(tamis, f"{task}/int8", expected, 0.05)


@pytest.mark.parametrize("name", RELEASED["runs"])
def test_a_run_resumes_to_the_same_end_in_f32(tamis, tmp_path, name):
    run = RELEASED["runs"][name]
    done = resume(tamis, name, tmp_path / "out", "--precision", "f32")
    assert f"resuming after step {run['stopped_at']} " in done.stderr
    assert {key: summary(done)[key] for key in run["end"]} == pytest.approx(run["end"], rel=1e-4)
    assert_answers(tamis, tmp_path / "out", run["model"], 1e-3, "--precision", "f32")


@pytest.mark.parametrize("task", TASKS)
def test_a_default_run_resumes_in_this_processors_precision(tamis, tmp_path, task):
    """It was started in bf16. Rounding may settle a tie for the best step either way."""
    run = RELEASED["runs"][task]
    done = resume(tamis, task, tmp_path / "out")
    assert f"resuming after step {run['stopped_at']} " in done.stderr
    assert summary(done)["tokens"] == run["end"]["tokens"]
    assert summary(done)["loss"] == pytest.approx(run["end"]["loss"], rel=2**-7)


@pytest.mark.parametrize("task", TASKS)
def test_a_finished_run_is_known_as_finished(tamis, tmp_path, task):
    assert summary(resume(tamis, task, tmp_path / "out", stored="model"))["steps"] == 0


@pytest.mark.parametrize(
    "change",
    [
        "--lr=0.5",
        "--seed=1",
        "--batch-size=4",
        "--epochs=2",
        "--max-length=6",
        "--long-text=head-tail",
        "--head=cls",
        "--freeze-layers=1",
        "--class-weights=balanced",
        "--schedule=constant",
        "--warmup=0.5",
        "--weight-decay=0",
        "--clip=0",
        "--dropout=0",
        "--head-dropout=0",
        "--no-shuffle",
        "--fast",
        "--eval-every=3",
        "--eval-before",
        "--metric=loss",
        "--patience=2",
        "--no-calibrate",
    ],
)
def test_a_stored_run_still_refuses_a_change(tamis, tmp_path, change):
    last = resume(tamis, "classes", tmp_path / "out", change, status=2).stderr.splitlines()[-1]
    assert "cannot resume" in last and change.partition("=")[0] in last


@pytest.mark.parametrize("command", sorted({line[0] for line in FLAGS}))
def test_every_flag_and_choice_is_still_taken(tamis, tmp_path, command):
    """The command stops at the first word that it does not take."""
    words = []
    for _, flag, *value in (line for line in FLAGS if line[0] == command):
        words += [flag] * flag.startswith("--") + ["1"] * len(value)
        if value and "|" in value[0] and value[0].islower():
            offered = tamis("--complete", command, *words[-2:-1], "", cwd=tmp_path).stdout.splitlines()
            assert set(value[0].split("|")) <= {line.split("\t")[0] for line in offered}, flag
    assert_one_line(tamis(command, *words, "--never-a-flag", status=2, cwd=tmp_path), '"--never-a-flag"')


def fields(value):
    if isinstance(value, list):
        return {field for item in value for field in fields(item)}
    if not isinstance(value, dict):
        return set()
    return set(value) | {f"{key}.{field}" for key, item in value.items() for field in fields(item)}


@pytest.mark.parametrize("words", RELEASED["fields"])
def test_every_json_field_is_still_given(tamis, tmp_path, words):
    given = (word.replace("WORK", str(tmp_path)) for word in words.split())
    done = tamis(*given, "--json", cwd=STORED, input="w1 w2\n")
    assert set(RELEASED["fields"][words].split()) <= fields(json_rows(done))


def test_the_python_program(tmp_path):
    """ctest runs the C++ one."""
    command = [sys.executable, HERE / "program.py", STORED]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
