"""bf16 on the processor, beside PyTorch: with the real instruction if there is one, and with a stand-in."""

import json

import pytest
import torch
from cli_support import sentiment_rows, write_csv
from test_outputs import F32, SMALL, TEXTS, logits_of
from test_training import assert_same_gradients, gradients_of
from tiny_models import FAMILIES, Peer, json_column, random_texts, write_rows
from torch.nn import functional


def default_precision(program, env=None):
    return json.loads(program("info", "--json", env=env).stdout)["precision"]


@pytest.fixture(scope="module", params=["instruction", "stand_in"])
def in_bf16(request, tamis):
    """A program whose default is bf16."""
    if request.param == "stand_in":
        program = request.getfixturevalue("stand_in")
        assert default_precision(program) == "bf16"
        return program
    if default_precision(tamis) != "bf16":
        pytest.skip("this processor has no bf16")
    return tamis


@pytest.mark.parametrize("family", FAMILIES)
def test_logits(in_bf16, tiny_model, tmp_path, family):
    texts = random_texts(12, longest=70)
    rows = write_rows(tmp_path / "rows.jsonl", text=texts)
    expected = Peer(tiny_model(family))(texts).detach()
    logits = logits_of(in_bf16, tiny_model(family), rows)
    assert (logits.softmax(1) - expected.softmax(1)).abs().max() < 0.02
    assert not logits.equal(logits_of(in_bf16, tiny_model(family), rows, *F32))


@pytest.mark.parametrize("family", FAMILIES)
def test_every_gradient(in_bf16, tiny_model, tmp_path, family):
    texts, labels = random_texts(9, longest=70), [i % 3 for i in range(9)]
    rows = write_rows(tmp_path / "rows.jsonl", text=texts, label=labels)
    actual = gradients_of(in_bf16, tmp_path, tiny_model(family), rows)
    peer = Peer(tiny_model(family))
    functional.cross_entropy(peer(texts), torch.tensor(labels)).backward()
    # bf16 keeps 8 bits, and a gradient passes through about ten roundings.
    assert_same_gradients(actual, peer, (texts,), 10 * 2**-8)


@pytest.mark.parametrize("flags", [[], ["--fast"]], ids=["default", "fast"])
def test_a_short_training_learns(in_bf16, tmp_path, flags):
    rows, out = tmp_path / "reviews.csv", tmp_path / "out"
    write_csv(rows, ["text", "label"], sentiment_rows())
    recipe = ["--epochs", 6, "--batch-size", 8, "--lr", 5e-4, "--threads", 1, *flags]
    done = in_bf16("train", "--model", SMALL, "--data", rows, "--out", out, *recipe)
    assert "bf16" in done.stderr
    answers = in_bf16("predict", out, "--json", input="the soup was wonderful\nthe hotel was awful\n")
    assert json_column(answers, "label") == ["positive", "negative"]


# Below AVX-512 BF16, oneDNN has only its reference loop for our packed weights, or nothing at all.
@pytest.mark.parametrize("limit", ["ALL", "AVX512_CORE", "AVX2"])
def test_onednns_reference_loop_never_runs(tamis, stand_in, tmp_path, limit):
    rows = write_rows(tmp_path / "rows.jsonl", text=TEXTS, label=[0, 1, 0, 1, 1])
    environment = {"TAMIS_PRODUCTS": "onednn", "DNNL_MAX_CPU_ISA": limit, "DNNL_VERBOSE": "1"}
    words = ["train", "--model", SMALL, "--data", rows, "--max-steps", 2, "--valid-fraction", 0, "--json"]
    *log, summary = sorted(
        stand_in(*words, "--out", tmp_path / "onednn", "--threads", 1, env=environment).stdout.splitlines(),
        key=lambda line: line.startswith("{"),
    )
    ran = [line.split(",matmul,")[1] for line in log if ",exec," in line]
    assert ran and not [line for line in ran if "ref" in line.split(",")[0]]
    if limit == "ALL" and default_precision(tamis) == "bf16":
        assert any("src_bf16" in line for line in ran)
    own = stand_in(*words, "--out", tmp_path / "own", env={"TAMIS_PRODUCTS": "own"})
    assert json.loads(summary)["loss"] == pytest.approx(json.loads(own.stdout)["loss"], abs=0.01)
