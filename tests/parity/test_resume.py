"""A run that is killed, starved or moved ends as an unbroken one does."""

import json
import os
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tiny_models import STATE, distance, interrupt, json_column, random_texts, read_state, write_rows
from waiting import Paced

RELEASED = Path(__file__).parent / "format-1"


@pytest.fixture(scope="module")
def run(tamis, tiny_model, tmp_path_factory):
    """The flags of a run that spends much of its time saving, and its unbroken result."""
    folder = tmp_path_factory.mktemp("resume")
    rows = write_rows(folder / "rows.jsonl", text=random_texts(200, 70), label=[i % 3 for i in range(200)])
    flags = ["--model", tiny_model("bert"), "--data", rows, "--epochs", 3, "--batch-size", 8, "--lr", 1e-3]
    flags += ["--eval-every", 10, "--metric", "loss", "--save-every", 2, "--precision", "f32"]
    tamis("train", *flags, "--threads", 1, "--out", folder / "unbroken")
    return flags, folder / "unbroken"


def same_file(one, other, name):
    return (one / name).read_bytes() == (other / name).read_bytes()


def logged(folder):
    """All but the last line, which holds the time taken."""
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()[:-1]]


def test_twenty_kills_at_random_moments(tamis, run, tmp_path):
    """A kill comes at a random share of the time that the run last took between two validations."""
    flags, unbroken = run
    generator, killed = random.Random(0), 0
    validations = sum(line["event"] == "validation" for line in logged(unbroken))
    for attempt in range(200):
        out = tmp_path / str(attempt) / "out"
        with Paced([tamis.path, "train", *flags, "--threads", 1, "--out", out]) as doomed:
            began = time.monotonic()
            doomed.run_until("step ")
            for _ in range(generator.randrange(validations + 1)):
                began = time.monotonic()
                doomed.run_until("validation at")
            time.sleep(generator.uniform(0, time.monotonic() - began))
            doomed.process.kill()
        if doomed.process.returncode != -signal.SIGKILL:
            continue
        if (out / "config.json").exists():
            tamis("predict", out, input="w1\n")
        tamis("train", *flags, "--threads", 1, "--out", out, "--resume")
        assert same_file(out, unbroken, "model.safetensors") and same_file(out, unbroken, "tamis.json")
        assert sorted(os.listdir(out)) == sorted(os.listdir(unbroken)) and os.listdir(out.parent) == ["out"]
        assert logged(out) == logged(unbroken)
        killed += 1
        if killed == 20:
            break
    assert killed == 20


def stopped_early(tamis, flags, out, number=signal.SIGINT):
    assert "--resume" in interrupt(tamis, *flags, "--threads", 1, "--out", out, number=number)
    return read_state(out)[0]["step"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_state(tamis, run, tmp_path, number):
    flags, unbroken = run
    step = stopped_early(tamis, flags, tmp_path / "out", number)
    assert (
        f"after step {step} "
        in tamis("train", *flags, "--threads", 1, "--out", tmp_path / "out", "--resume").stderr
    )
    assert same_file(tmp_path / "out", unbroken, "model.safetensors")
    assert logged(tmp_path / "out") == logged(unbroken)


def test_a_state_with_fasts_former_forecasts_resumes(tamis, run, tmp_path):
    """Such a state holds logits for eight batches in place of the typical size, and no log."""
    flags, out = [*run[0], "--fast"], tmp_path / "out"
    step = stopped_early(tamis, flags, out)
    with safe_open(out / STATE, "pt") as file:
        metadata = file.metadata()
    del metadata["tamis_crc32"]
    tensors = {name: tensor.clone() for name, tensor in load_file(out / STATE).items()}
    del tensors["logits/typical_size"], tensors["log"]
    save_file(tensors | {"logits/forecast": torch.ones(1, 8 * 8 * 3)}, out / STATE, metadata)
    (out / "log.jsonl").unlink()
    done = tamis("train", *flags, "--threads", 1, "--out", out, "--resume")
    assert f"after step {step} " in done.stderr
    steps = [line["step"] for line in logged(out) if line["event"] == "step"]
    assert steps == list(range(step + 1, logged(run[1])[-1]["step"] + 1))


def test_other_threads_and_another_processor_agree_within_rounding(tamis, run, tmp_path):
    flags, unbroken = run
    stopped_early(tamis, flags, tmp_path / "out")
    other = {"DNNL_MAX_CPU_ISA": "AVX2", "TAMIS_PRODUCTS": "onednn"}
    assert (
        "rounding"
        in tamis("train", *flags, "--threads", 2, "--out", tmp_path / "out", "--resume", env=other).stderr
    )
    actual = load_file(tmp_path / "out/model.safetensors")
    for name, weight in load_file(unbroken / "model.safetensors").items():
        assert "key.bias" in name or distance(actual[name], weight) < 1e-4, name


@pytest.mark.parametrize("precision", ["f32", "int16"])
def test_a_run_keeps_the_precision_that_it_began_in(tamis, run, tmp_path, precision):
    flags, out = run[0][:-2], tmp_path / "out"
    tamis("train", *flags, "--precision", precision, "--threads", 1, "--out", tmp_path / "unbroken")
    stopped_early(tamis, [*flags, "--precision", precision], out)
    assert "rounding" not in tamis("train", *flags, "--threads", 1, "--out", out, "--resume").stderr
    assert same_file(out, tmp_path / "unbroken", "model.safetensors")


def test_another_model_is_refused(tamis, run, tiny_model, tmp_path):
    flags = run[0]
    stopped_early(tamis, flags, tmp_path / "out")
    other = ["--model", tiny_model("roberta"), *flags[2:]]
    assert (
        "--model"
        in tamis("train", *other, "--out", tmp_path / "out", "--resume", status=2).stderr.splitlines()[-1]
    )


def limited(kind, size):
    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(kind, (size, size))

    return {"preexec_fn": apply}


def test_a_full_disk_leaves_the_last_state_whole(tamis, run, tmp_path):
    flags, unbroken = run
    out = tmp_path / "out"
    stopped_early(tamis, flags, out)
    before = {file.name: file.read_bytes() for file in out.iterdir()}
    full = limited(resource.RLIMIT_FSIZE, len(before[STATE]) // 2)
    tamis("train", *flags, "--threads", 1, "--out", out, "--resume", status=1, **full)
    assert {file.name: file.read_bytes() for file in out.iterdir()} == before
    tamis("train", *flags, "--threads", 1, "--out", out, "--resume")
    assert same_file(out, unbroken, "model.safetensors")


def test_a_damaged_state_is_refused_and_left(tamis, run, tmp_path):
    out = tmp_path / "out"
    stopped_early(tamis, run[0], out)
    os.truncate(out / STATE, 50_000)
    assert STATE in tamis("train", *run[0], "--out", out, "--resume", status=2).stderr
    assert (out / STATE).stat().st_size == 50_000


def test_a_run_that_cannot_fit_is_refused_before_it_starts(tamis, run, tmp_path):
    flags = ["--model", "FacebookAI/roberta-base", *run[0][2:4], "--out", tmp_path / "out", "--threads", 1]
    done = tamis("train", *flags, status=2, **limited(resource.RLIMIT_DATA, 2**30))
    assert "MB of memory" in done.stderr and "step " not in done.stderr
    assert not os.listdir(tmp_path)


def test_an_unwritable_folder_is_refused_before_it_starts(tamis, run, tmp_path):
    (tmp_path / "file").touch()
    done = tamis("train", *run[0], "--out", tmp_path / "file/out", status=2)
    assert len(done.stderr.splitlines()) == 1 and "cannot write" in done.stderr


def test_format_1_still_predicts_and_resumes(tamis, tmp_path):
    """The folder holds random weights, and stays as the first release wrote it."""
    expected = json.loads((RELEASED / "expected.json").read_text())
    out = shutil.copytree(RELEASED / "run", tmp_path / "run")

    def scores():
        done = tamis("predict", out, RELEASED / "rows.jsonl", "--json", "--precision", "f32")
        return [row["yes"] for row in json_column(done, "scores")]

    assert scores() == pytest.approx(expected["stopped"], abs=1e-5)
    files = [
        "--model",
        RELEASED / "base",
        "--data",
        RELEASED / "rows.jsonl",
        "--valid",
        RELEASED / "rows.jsonl",
    ]
    done = tamis("train", *files, *expected["flags"], "--out", out, "--resume")
    assert "resuming after step" in done.stderr
    assert scores() == pytest.approx(expected["finished"], abs=1e-3)


def test_int8_format_1_still_predicts(tamis):
    """It was quantized from the stopped run's model, and so scores as that does."""
    expected = json.loads((RELEASED / "expected.json").read_text())
    done = tamis("predict", RELEASED / "int8", RELEASED / "rows.jsonl", "--json")
    assert [row["yes"] for row in json_column(done, "scores")] == pytest.approx(expected["stopped"], abs=1e-3)
