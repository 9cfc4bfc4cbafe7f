"""A student's lessons beside PyTorch's, their resuming, and what transformers makes of the results."""

import json
import shutil
import signal
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tiny_models import STATE, Peer, random_texts, read_state, write_rows
from transformers import AutoModel, AutoModelForSequenceClassification, BertForSequenceClassification
from waiting import Paced

STORED = Path(__file__).parent / "format-1"
TEXTS = random_texts(48)


@pytest.fixture(scope="module")
def words(tiny_model, tmp_path_factory):
    rows = write_rows(tmp_path_factory.mktemp("lessons") / "rows.jsonl", text=TEXTS, label=[0, 1, 2] * 16)
    models = [tiny_model("bert"), "--student", tiny_model("distilbert")]
    return ["distill", *models, "--data", rows, "--valid", rows, "--threads", 1, "--precision", "f32"]


def stop_early(tamis, *words):
    with Paced([tamis.path, *words]) as run:
        run.run_until("step ")
        run.process.send_signal(signal.SIGINT)
        said = run.run_to_the_end()
    assert run.process.returncode == 1, said


def summaries(folder):
    """The mean of the tokens' states after the first of two layers."""
    peer = Peer(folder)
    inputs = peer.tokenizer(TEXTS, padding=True, return_tensors="pt", return_token_type_ids=False)
    with torch.no_grad():
        hidden = peer.body(**inputs, output_hidden_states=True).hidden_states[1]
    real = inputs["attention_mask"][..., None]
    return (hidden * real).sum(1) / real.sum(1)


def test_the_loss_on_hidden_states_is_pytorchs(tamis, words, tmp_path):
    still = [*words, "--augment", 0, "--lr", 0, "--dropout", 0, "--head-dropout", 0, "--batch-size", 48]
    stop_early(tamis, *still, "--match-hidden", 3, "--epochs", 50, "--out", tmp_path / "matched")
    plain = tamis(*still, "--match-hidden", 0, "--epochs", 1, "--out", tmp_path / "plain", "--json")
    progress, tensors = read_state(tmp_path / "matched")
    weight, bias = (tensors[f"value/tamis_projection.{name}"] for name in ("weight", "bias"))
    targets = summaries(words[1])
    targets = (targets - targets.mean(0)) / targets.std(0, correction=0)
    expected = 3 * torch.nn.functional.mse_loss(summaries(words[3]) @ weight.T + bias, targets)
    assert progress["loss"] - json.loads(plain.stdout)["loss"] == pytest.approx(float(expected), rel=1e-4)


def test_an_interrupted_cascade_resumes_bit_for_bit(tamis, words, tmp_path):
    flags = [*words, "--epochs", 6, "--lr", 1e-3, "--fast", "--cascade", "--budget", 100]
    lessons = ["--augment", 2, "--match-hidden", 0.5]
    unbroken, out = tmp_path / "unbroken", tmp_path / "out"
    report = json.loads(tamis(*flags, *lessons, "--out", unbroken, "--json").stdout)
    assert (report["rows"], report["added_rows"]) == (48, 96)
    stop_early(tamis, *flags, *lessons, "--out", out)
    assert (out / "tamis-student" / STATE).exists()
    tamis("predict", out, input="w1\n", status=2)
    assert "differs in --augment" in tamis(*flags, "--augment", 1, "--out", out, "--resume", status=2).stderr
    assert "go on with --cascade" in tamis(*flags[:-3], "--out", out, "--resume", status=2).stderr
    unnamed = [word for word in flags if word not in ("--precision", "f32")]
    assert "resuming after step" in tamis(*unnamed, "--out", out, "--resume").stderr
    for file in ("config.json", "tamis-student/model.safetensors", "tamis-small/tamis-int8.safetensors"):
        assert (out / file).read_bytes() == (unbroken / file).read_bytes()
    assert (
        load_file(out / "tamis-student/model.safetensors").keys()
        == load_file(words[3] / "model.safetensors").keys()
    )


@pytest.mark.parametrize("flag", ["--augment", "--match-hidden"])
def test_a_run_that_is_older_than_a_lesson_cannot_gain_it(tamis, tmp_path, flag):
    out = shutil.copytree(STORED / "student/run", tmp_path / "out")
    stored = json.loads((STORED / "released.json").read_text())["runs"]["student"]["words"]
    done = tamis(*stored, flag, 1, "--out", out, "--resume", cwd=STORED, status=2)
    assert f"differs in {flag}: it had 0" in done.stderr


@pytest.mark.parametrize(
    "loader", [AutoModel, AutoModelForSequenceClassification, BertForSequenceClassification]
)
def test_transformers_loads_no_half_of_a_cascade(loader):
    with pytest.raises((ValueError, OSError), match=r"tamis-cascade|no file named"):
        loader.from_pretrained(STORED / "cascade")
