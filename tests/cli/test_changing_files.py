"""A file that changes under a command gives the loaded model's answers or a clear stop."""

import json
import os
import random
import shutil
import subprocess

import pytest
from call_points import ROWS, STORED, contents
from cli_support import assert_one_line, predict
from safetensors.numpy import load_file, save_file
from waiting import Paced

MODEL = STORED / "classes/model"
WEIGHTS = "model.safetensors"
TEXTS = ["w1 w2", "w3 w4 w5", "w1 w2"]


def overwrite(file, other):
    shutil.copyfile(other, file)


def truncate(file, _):
    os.truncate(file, 100)


def rename_over(file, other):
    os.replace(shutil.copyfile(other, file.with_name("new")), file)


def negated(file, target):
    save_file({name: -value for name, value in load_file(file).items()}, target)
    return target


def answers_around(tamis, model, change):
    """Calls change() after the first answer. Returns the answers, the exit status and the messages."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([tamis.path, "predict", model, "--json"], text=True, **pipes) as process:
        print(TEXTS[0], file=process.stdin, flush=True)
        first = process.stdout.readline()
        change()
        rest, said = process.communicate("\n".join(TEXTS[1:]))
    return [json.loads(line) for line in (first + rest).splitlines()], process.returncode, said


@pytest.mark.parametrize("change", [overwrite, truncate, rename_over])
@pytest.mark.parametrize("stored", ["classes/model", "classes/int8", "cascade"])
def test_a_loaded_model_keeps_its_answers(tamis, tmp_path, stored, change):
    model = shutil.copytree(STORED / stored, tmp_path / "model")

    def change_all():
        for file in list(model.rglob("*.safetensors")):
            (tmp_path / "other").write_bytes(file.read_bytes()[::-1])
            change(file, tmp_path / "other")

    assert answers_around(tamis, model, change_all)[:2] == (predict(tamis, STORED / stored, TEXTS), 0)


@pytest.mark.parametrize("change", [overwrite, truncate, rename_over])
def test_one_with_a_large_vocabulary_stops_if_its_file_is_written_to(tamis, large_model, tmp_path, change):
    model, expected = shutil.copytree(large_model, tmp_path / "model"), predict(tamis, MODEL, TEXTS)
    answers, status, said = answers_around(tamis, model, lambda: change(model / WEIGHTS, MODEL / WEIGHTS))
    shutil.rmtree(model)
    if change is rename_over:
        assert (answers, status) == (expected, 0)
    else:
        assert (answers, status) == (expected[:1], 1) and f"{WEIGHTS}: changed while it was in use" in said


def test_a_large_vocabulary_is_explained_and_quantized_as_a_small_one_is(tamis, large_model, tmp_path):
    def results(model, out):
        tamis("quantize", model, "--valid", ROWS, "--budget", 100, "--out", out)
        return predict(tamis, out, TEXTS), tamis("explain", model, "--json", input=TEXTS[1]).stdout

    assert results(large_model, tmp_path / "out") == results(MODEL, tmp_path / "out")


RUN = ["--data", ROWS, "--valid", ROWS, "--max-steps", 4, "--lr", 0.01, "--threads", 1]
COMMANDS = {
    "train": lambda model, out: ["train", "--model", model, "--label", "topic", *RUN, "--out", out],
    "distill": lambda model, out: ["distill", model, "--layers", 1, *RUN, "--out", out],
    "quantize": lambda model, out: ["quantize", model, "--valid", ROWS, "--budget", 100, "--out", out],
    "hf": lambda model, out: ["convert", model, out, "--to", "hf"],
    "onnx": lambda model, out: ["convert", model, out, "--to", "onnx"],
}


@pytest.mark.parametrize("change", [overwrite, truncate, rename_over])
@pytest.mark.parametrize("command", COMMANDS)
def test_no_model_is_saved_from_two_files(points, tmp_path, command, change):
    model, place = tmp_path / "model", tmp_path / "place"
    words, other = COMMANDS[command](model, place / "out"), negated(MODEL / WEIGHTS, tmp_path / "other")

    def reset(weights):
        shutil.rmtree(place, ignore_errors=True)
        overwrite(shutil.copytree(MODEL, model, dirs_exist_ok=True) / WEIGHTS, weights)

    def saved():
        return {name: data for name, data in contents(place).items() if data and "state" not in name}

    whole = [{}]
    for weights in (other, MODEL / WEIGHTS):
        reset(weights)
        reads = points.count(words, "read")
        whole.append(saved())
    # The last reads are of the output.
    for number in random.Random(command).sample(range(reads * 2 // 3), 4):
        reset(MODEL / WEIGHTS)
        status, said = points.run_around(words, number, lambda: change(model / WEIGHTS, other))
        assert status == 0 or (status in (1, 2) and str(model) in said.splitlines()[-1]), said
        assert saved() in (whole[1:] if status == 0 else whole), number


def append(file, other):
    with open(file, "ab") as end:
        end.write(other.read_bytes())


@pytest.mark.parametrize("change", [overwrite, truncate, rename_over, append])
@pytest.mark.parametrize("command", ["predict", "embed"])
def test_rows_that_change_give_no_output(points, tmp_path, command, change):
    rows, other, out = tmp_path / "rows.txt", tmp_path / "other.txt", tmp_path / "out.jsonl"
    rows.write_text(f"w1{' ' * 997}\n" * 500)
    other.write_text(f"w2{' ' * 997}\n" * 500)
    words = [command, MODEL, rows, "--out", out]
    reads = points.count(words, "read")
    out.unlink()
    status, said = points.run_around(words, reads - 3, lambda: change(rows, other))
    assert status == 1 and f"{rows}: changed while it was in use" in said
    assert sorted(tmp_path.iterdir()) == [other, rows]


def test_no_other_command_writes_where_a_run_does(tamis, tmp_path):
    out = tmp_path / "out"
    (tmp_path / "link").symlink_to(tmp_path)
    with Paced([tamis.path, *COMMANDS["train"](MODEL, out)]) as run:
        run.run_until("training on")
        for words in (*COMMANDS.values(), lambda model, file: ["predict", model, ROWS, "--out", file]):
            assert_one_line(tamis(*words(MODEL, tmp_path / "link/out"), status=2), "another run is writing")
        run.run_to_the_end()
    assert run.process.returncode == 0
