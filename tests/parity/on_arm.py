"""The build for 64-bit ARM on three emulated cores. scripts/test-arm.sh makes it, and runs this file."""

import json
import os
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from short_training import train_and_check
from test_outputs import F32, logits_of
from test_training import assert_same_gradients, gradients_of
from tiny_models import Peer, distance, random_texts, write_rows
from torch.nn import functional

# qemu's name for a core, with the precision and the kernels that it must get.
CORES = {
    "cortex-a72": ("f32", "NEON kernels, products by Tamis"),
    "neoverse-n1": ("f32", "NEON kernels, products by Tamis, int8 by udot"),
    "max": ("bf16", "NEON kernels, products by Tamis, int8 by usmmla"),
}


@pytest.fixture(scope="module", params=CORES)
def core(request, tamis, tmp_path_factory):
    root, build = os.environ["TAMIS_ARM_ROOT"], tamis.path.parents[1]
    folder = tmp_path_factory.mktemp(request.param)

    def emulated(path):
        command = [f"{root}/usr/bin/qemu-aarch64", "-L", root, "-cpu", request.param, str(build / path)]
        script = folder / Path(path).name
        script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        script.chmod(0o755)
        return type(tamis)(script)

    precision, kernels = CORES[request.param]
    programs = {"tamis": emulated("bin/tamis"), "backend_test": emulated("tests/backend_test")}
    return SimpleNamespace(name=request.param, precision=precision, kernels=kernels, **programs)


def test_the_core_gets_its_kernels(core):
    facts = json.loads(core.tamis("info", "--json").stdout)
    assert (facts["precision"], facts["kernels"]) == (core.precision, core.kernels)
    if core.precision != "bf16":
        refused = core.tamis("info", "--precision", "bf16", status=2)
        assert "--precision bf16 needs a processor with ARM's BF16 extension" in refused.stderr


def test_conformance(core):
    """Only int8's kernel differs on the older cores, and the whole suite takes minutes under emulation."""
    cases = "*" if core.name == "max" else "*Int8*:*int8*:*fast_matmuls*:*outliers*"
    done = core.backend_test(f"--gtest_filter={cases}", "--gtest_brief=1", status=None)
    assert done.returncode == 0 and "[  PASSED  ] 0 " not in done.stdout, done.stdout + done.stderr


def test_logits(core, tiny_model, tmp_path):
    model, texts = tiny_model("bert"), random_texts(12, longest=70)
    rows = write_rows(tmp_path / "rows.jsonl", text=texts)
    expected = Peer(model)(texts).detach()
    assert distance(logits_of(core.tamis, model, rows, *F32), expected) < 1e-5
    last = write_rows(tmp_path / "last.jsonl", text=texts[-1:])
    for precision in ("auto", "int8"):
        logits = logits_of(core.tamis, model, rows, "--precision", precision)
        assert (logits.softmax(1) - expected.softmax(1)).abs().max() < 0.02
        assert logits[-1:].equal(logits_of(core.tamis, model, last, "--precision", precision))


def test_every_gradient(core, tiny_model, tmp_path):
    texts, labels = random_texts(9, longest=70), [i % 3 for i in range(9)]
    rows = write_rows(tmp_path / "rows.jsonl", text=texts, label=labels)
    actual = gradients_of(core.tamis, tmp_path, tiny_model("bert"), rows)
    peer = Peer(tiny_model("bert"))
    functional.cross_entropy(peer(texts), torch.tensor(labels)).backward()
    assert_same_gradients(actual, peer, (texts,), 10 * 2**-8 if core.precision == "bf16" else 2e-5)


@pytest.mark.parametrize("flags", [[], ["--fast"]], ids=["default", "fast"])
def test_a_short_training_learns(core, tiny_model, tmp_path, flags):
    done = train_and_check(core.tamis, tiny_model("bert", classifier=False), tmp_path / "out", *flags)
    assert core.kernels in done.stderr
