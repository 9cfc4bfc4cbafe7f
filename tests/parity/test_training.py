"""Gradients and optimiser steps on tiny random models, against PyTorch."""

import hashlib
import re

import pytest
import torch
from safetensors.torch import load_file
from tiny_models import (
    FAMILIES,
    Peer,
    distance,
    interrupt,
    json_column,
    random_texts,
    read_state,
    write_rows,
)
from torch.nn import functional
from transformers import get_linear_schedule_with_warmup

EXACT = ["--dropout", 0, "--head-dropout", 0, "--no-shuffle", "--valid-fraction", 0, "--threads", 2]
F32 = ["--precision", "f32"]
KEY_BIASES = {"key.bias": "value.bias", "k_lin.bias": "v_lin.bias", "attn.k.bias": "attn.v.bias"}


def untrained(tamis, tmp_path, base, rows, *flags):
    """The base model with the head that Tamis would start from."""
    out = tmp_path / "start"
    tamis("train", "--model", base, "--data", rows, "--out", out, "--lr", 0, "--max-steps", 1, *EXACT, *flags)
    return out


def gradients_of(tamis, tmp_path, base, rows, *flags):
    """At a rate of 0 every step has the same gradient, which the saved first moment then gives."""
    out = tmp_path / "gradients"
    flags = ["--lr", 0, "--clip", 0, "--max-steps", 10**8, "--batch-size", 1000, *EXACT, *flags]
    interrupt(tamis, "--model", base, "--data", rows, "--out", out, *flags)
    progress, tensors = read_state(out)
    share = 1 - 0.9 ** progress["step"]
    return {name.split("/")[1]: value / share for name, value in tensors.items() if "first_moment" in name}


def assert_same_gradients(actual, peer, texts, tolerance):
    prefix = peer.body.base_model_prefix + "."
    expected = {name.removeprefix(prefix): w.grad for name, w in peer.weights().items() if w.grad is not None}
    assert actual.keys() == expected.keys()
    used = sorted({i for row in peer.tokenizer(*texts)["input_ids"] for i in row})
    (words,) = expected.keys() & {"embeddings.word_embeddings.weight", "embeddings.tok_embeddings.weight"}
    assert expected[words].count_nonzero() == expected[words][used].count_nonzero()
    expected[words] = expected[words][used]
    for name, gradient in expected.items():
        # A key's bias moves all of a query's scores alike, so its gradient is rounding error on both sides.
        beside = expected[re.sub("|".join(KEY_BIASES), lambda found: KEY_BIASES[found[0]], name)]
        assert (actual[name].view_as(gradient) - gradient).norm() <= tolerance * beside.norm(), name


@pytest.mark.parametrize("device", ["reference", "cpu"])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_gradient(tamis, tiny_model, tmp_path, family, device):
    texts = (random_texts(6, seed=1) + ["w1 [PAD] w2"], random_texts(7, seed=2))
    labels = [i % 3 for i in range(7)]
    rows = write_rows(tmp_path / "rows.jsonl", a=texts[0], b=texts[1], label=labels)
    flags = ["--text", "a,b", "--device", device, "--token-budget", 100, *F32]
    actual = gradients_of(tamis, tmp_path, tiny_model(family), rows, *flags)
    peer = Peer(tiny_model(family))
    functional.cross_entropy(peer(*texts), torch.tensor(labels)).backward()
    assert_same_gradients(actual, peer, texts, 2e-5)


def test_gradients_in_the_default_precision(tamis, tiny_model, tmp_path):
    texts, labels = random_texts(9, longest=70), [i % 3 for i in range(9)]
    rows = write_rows(tmp_path / "rows.jsonl", text=texts, label=labels)
    actual = gradients_of(tamis, tmp_path, tiny_model("bert"), rows)
    peer = Peer(tiny_model("bert"))
    functional.cross_entropy(peer(texts), torch.tensor(labels)).backward()
    # bf16 keeps 8 bits, and a gradient passes through about ten roundings.
    assert_same_gradients(actual, peer, (texts,), 10 * 2**-8)


CLASSES = torch.tensor([0, 1, 2, 0, 1, 0, 0])
SOFT = torch.tensor([0.0, 0.25, 1.0, 0.5, 0.75, 0.125, 1.0])
SEVERAL = torch.tensor([[0, 1], [1, 1], [0, 0], [1, 0], [0, 1], [0, 0], [0, 1]])
TASKS = {
    "class weights": (
        ["--head", "cls", "--class-weights", "0=0.5,2=3"],
        {"label": CLASSES},
        lambda z: functional.cross_entropy(z, CLASSES, weight=torch.tensor([0.5, 1, 3])),
    ),
    "soft labels, one logit": (
        ["--head", "mean-max", "--task", "single-label"],
        {"label": SOFT},
        lambda z: functional.binary_cross_entropy_with_logits(z[:, 0], SOFT),
    ),
    "soft labels, two logits": (
        ["--task", "single-label"],
        {"label": SOFT},
        lambda z: functional.cross_entropy(z, torch.stack([1 - SOFT, SOFT], 1)),
    ),
    "multi-label": (
        ["--head", "mean", "--label", "x,y", "--class-weights", "x=4"],
        {"x": SEVERAL[:, 0], "y": SEVERAL[:, 1]},
        lambda z: functional.binary_cross_entropy_with_logits(
            z, SEVERAL.float(), pos_weight=torch.tensor([4, 1])
        ),
    ),
    "regression": (
        ["--task", "regression"],
        {"label": 5 * SOFT},
        lambda z: functional.mse_loss(z[:, 0], 5 * SOFT),
    ),
}


@pytest.mark.parametrize("task", TASKS)
def test_gradients_of_each_head_and_loss(tamis, tiny_model, tmp_path, task):
    flags, columns, loss_of = TASKS[task]
    texts = random_texts(7)
    rows = write_rows(
        tmp_path / "rows.jsonl", text=texts, **{key: value.tolist() for key, value in columns.items()}
    )
    base = tiny_model("bert", classifier=False, hidden_act="gelu_new")
    peer = Peer(untrained(tamis, tmp_path, base, rows, *flags))
    loss_of(peer(texts)).backward()
    assert_same_gradients(gradients_of(tamis, tmp_path, base, rows, *flags, *F32), peer, (texts,), 2e-5)


@pytest.mark.parametrize(
    ("family", "device", "frozen"),
    [*((family, "cpu", 0) for family in FAMILIES), ("bert", "reference", 0), ("roberta", "cpu", 1)],
)
def test_weights_after_ten_steps(tamis, tiny_model, tmp_path, family, device, frozen):
    texts, labels = random_texts(33), [i % 3 for i in range(33)]
    rows = write_rows(tmp_path / "rows.jsonl", text=texts, label=labels)
    flags = [
        "--epochs",
        2,
        "--batch-size",
        7,
        "--token-budget",
        50,
        "--lr",
        1e-3,
        "--warmup",
        0.2,
        "--clip",
        0.5,
    ]
    flags += ["--weight-decay", 2, "--device", device, "--freeze-layers", frozen, *EXACT, *F32]
    tamis("train", "--model", tiny_model(family), "--data", rows, "--out", tmp_path / "out", *flags)

    peer = Peer(tiny_model(family))
    before = {name: weight.detach().clone() for name, weight in peer.weights().items()}
    trained = [
        w
        for name, w in peer.weights().items()
        if not (frozen and ("embeddings" in name or "layer.0" in name))
    ]
    groups = [
        {"params": [w for w in trained if w.dim() == dim], "weight_decay": decay}
        for dim, decay in [(1, 0), (2, 2)]
    ]
    optimiser = torch.optim.AdamW(groups, lr=1e-3)
    schedule = get_linear_schedule_with_warmup(optimiser, 2, 10)
    for first in [*range(0, 33, 7)] * 2:
        functional.cross_entropy(
            peer(texts[first : first + 7]), torch.tensor(labels[first : first + 7])
        ).backward()
        torch.nn.utils.clip_grad_norm_(trained, 0.5)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()

    actual = load_file(tmp_path / "out/model.safetensors")
    assert actual.keys() == before.keys()
    for name, weight in peer.weights().items():
        # Adam blows the rounding error that is a key bias's gradient up to the size of a step.
        if not name.endswith(tuple(KEY_BIASES)):
            assert (actual[name] - weight).norm() <= 1e-3 * (weight - before[name]).norm(), name
    logits = json_column(tamis("predict", tmp_path / "out", rows, "--logits", "--json", *F32), "logits")
    assert distance(logits, peer(texts).detach()) < 1e-4


def test_a_seed_gives_the_same_bytes_twice(tamis, tiny_model, tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", text=random_texts(90, 70), label=[i % 2 for i in range(90)])

    def digest(seed):
        out = tmp_path / "out"
        tamis(
            "train",
            "--model",
            tiny_model("bert"),
            "--data",
            rows,
            "--out",
            out,
            "--epochs",
            2,
            "--seed",
            seed,
        )
        return hashlib.sha256((out / "model.safetensors").read_bytes()).hexdigest()

    assert digest(1) == digest(1) != digest(2)
