"""The program on the simulated GPU: beside PyTorch, and when the GPU is absent, small or faulty."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from test_training import assert_same_gradients, gradients_of
from tiny_models import FAMILIES, Peer, distance, json_column, random_texts, write_rows
from torch.nn import functional

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def simulated_gpu(tamis, monkeypatch):
    module = tamis.path.parents[1] / "tests/libtamis-cuda-simulated.so"
    if not module.exists():
        pytest.skip("the simulated GPU is not built: it needs the CUDA toolkit, and `make test`")
    monkeypatch.setenv("TAMIS_CUDA_MODULE", str(module))


def refusal(done):
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


def logits(tamis, model, texts, *flags):
    return json_column(
        tamis("predict", model, "--json", "--logits", *flags, input="\n".join(texts)), "logits"
    )


def check_gradients(tamis, tmp_path, model, tolerance, *flags):
    texts, labels = (random_texts(3, seed=1), random_texts(3, seed=2)), [0, 1, 2]
    rows = write_rows(tmp_path / "rows.jsonl", a=texts[0], b=texts[1], label=labels)
    actual = gradients_of(tamis, tmp_path, model, rows, "--text", "a,b", "--device", "cuda", *flags)
    peer = Peer(model)
    functional.cross_entropy(peer(*texts), torch.tensor(labels)).backward()
    assert_same_gradients(actual, peer, texts, tolerance)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_gradient(tamis, tiny_model, tmp_path, family):
    check_gradients(tamis, tmp_path, tiny_model(family), 2e-5, "--precision", "f32")


@pytest.mark.parametrize("attention", ["plain", "tensor"])
def test_every_gradient_in_bf16(tamis, tiny_model, tmp_path, monkeypatch, attention):
    monkeypatch.setenv("TAMIS_CUDA_ATTENTION", attention)
    assert attention in json.loads(tamis("info", "--json", "--device", "cuda").stdout)["kernels"]
    # As on a processor with bf16.
    check_gradients(tamis, tmp_path, tiny_model("bert", hidden_size=64), 10 * 2**-8)


def test_a_quantized_folder_runs_on_the_gpu_but_is_not_made_there(tamis, tiny_model, tmp_path):
    texts, model, out = random_texts(200), tiny_model("bert"), tmp_path / "int8"
    rows = write_rows(tmp_path / "rows.jsonl", text=texts, label=[i % 3 for i in range(200)])
    quantize = ["quantize", model, "--valid", rows, "--out", out, "--budget", 100]
    assert "on the processor" in refusal(tamis(*quantize, "--device", "cuda", status=2))
    asked = ["--device", "cuda", "--precision", "int8"]
    assert "tamis quantize" in refusal(tamis("predict", model, *asked, input="w1", status=2))
    tamis(*quantize)
    # Between its int8 matmuls the GPU keeps bf16.
    assert (
        distance(logits(tamis, out, texts[:5], *asked), logits(tamis, out, texts[:5], "--device", "cpu"))
        < 10 * 2**-8
    )
    explained = [
        json.loads(tamis("explain", out, "--json", "--steps", 8, "--device", device, input="w1 w2 w3").stdout)
        for device in ["cuda", "cpu"]
    ]
    assert explained[0]["score"] == pytest.approx(explained[1]["score"], abs=0.02)
    assert explained[0]["gap"] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(
    ("setting", "flags", "device", "reason"),
    [
        ({}, [], "cuda", ""),
        ({"TAMIS_SIMULATED_FAULT": "alignment"}, [], "cuda", ""),
        ({"TAMIS_CUDA_MODULE": "", "CUDA_VISIBLE_DEVICES": "-1"}, [], "cpu", ""),
        ({"TAMIS_SIMULATED_CAPABILITY": "75"}, [], "cpu", "compute capability 7.5"),
        ({"TAMIS_SIMULATED_CAPABILITY": "0"}, [], "cpu", "no CUDA device"),
        ({"TAMIS_CUDA_MODULE": "/no/such/module.so"}, [], "cpu", "module cannot be loaded"),
        ({}, ["--precision", "int16"], "cpu", "int16"),
    ],
)
def test_auto_takes_a_sound_gpu_and_says_why_it_passes_over_another(tamis, setting, flags, device, reason):
    done = tamis("info", "--json", *flags, env=setting)
    assert json.loads(done.stdout)["device"] == device
    assert reason in done.stderr and bool(reason) == bool(done.stderr)


BESIDE_TORCH = """import sys, tamis
try:
    tamis.Classifier.load(sys.argv[1], device="cuda")
except tamis.InputError as error:
    assert "no CUDA device" in str(error), error
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libcublasLt" in line})
"""


def test_the_python_package_loads_the_cublaslt_that_pytorch_will_need(tamis, tiny_model, tmp_path):
    nvidia = Path(torch.__file__).parents[1] / "nvidia"
    own = list(nvidia.glob("*/lib/libcublasLt.so.*"))
    if not own:
        pytest.skip("this PyTorch has no CUDA")
    # As pip lays them out.
    shutil.copytree(
        tamis.path.parents[1] / "python/tamis", tmp_path / "tamis", ignore=shutil.ignore_patterns("bin")
    )
    (tmp_path / "nvidia").symlink_to(nvidia)
    setting = {"TAMIS_CUDA_MODULE": str(tamis.path.with_name("libtamis-cuda.so")), "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", BESIDE_TORCH, tiny_model("bert")]
    loaded = subprocess.check_output(command, cwd=tmp_path, env=os.environ | setting, text=True).split()
    assert [Path(file) for file in loaded] == [own[0].resolve()]


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ({"TAMIS_SIMULATED_FAULT": "matmuls"}, "linear"),
        ({"TAMIS_SIMULATED_FAULT": "graphs"}, "repeated_work"),
        ({"TAMIS_SIMULATED_MB": "1"}, "out of GPU memory"),
    ],
)
def test_auto_warns_of_a_gpu_that_fails_and_uses_the_processor(tamis, tiny_model, setting, named):
    command = ["predict", tiny_model("bert"), "--json"]
    done = tamis(*command, input="w1 w2", env=setting)
    assert "failed its check" in done.stderr and named in done.stderr
    assert done.stdout == tamis(*command, "--device", "cpu", input="w1 w2").stdout


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ({"TAMIS_CUDA_MODULE": "/no/such/module.so"}, "module cannot be loaded"),
        ({"TAMIS_SIMULATED_CAPABILITY": "0"}, "no CUDA device"),
        ({"TAMIS_SIMULATED_CAPABILITY": "75"}, "compute capability 7.5"),
        ({"TAMIS_CUDA_ATTENTION": "flash"}, "plain or tensor"),
        # The real module, found beside the program, with NVIDIA's own runtime.
        ({"TAMIS_CUDA_MODULE": "", "CUDA_VISIBLE_DEVICES": ""}, "no CUDA device"),
    ],
)
def test_cuda_says_why_not(tamis, setting, named):
    for command in ["info", "selftest"]:
        assert named in refusal(tamis(command, "--device", "cuda", env=setting, status=2))


def test_a_run_too_large_for_the_gpu_is_refused_before_it_starts(tamis, tiny_model, tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", text=random_texts(900, 70), label=[0, 1, 2] * 300)
    train = ["train", "--model", tiny_model("bert"), "--data", rows, "--out", tmp_path / "out"]
    done = tamis(*train, "--batch-size", 900, "--device", "cuda", env={"TAMIS_SIMULATED_MB": "50"}, status=2)
    assert "MB of GPU memory" in refusal(done)


def test_selftest_names_what_fails(tamis):
    done = tamis(
        "selftest", "--precision", "f32", "--json", env={"TAMIS_SIMULATED_FAULT": "graphs"}, status=1
    )
    result = json.loads(done.stdout)
    assert (result["device"], result["precision"]) == ("cuda", "f32") and result["cases"] > 100
    assert {failure.split(",")[0] for failure in result["failures"]} == {"repeated_work"}
    assert "2 cases failed" in done.stderr


def test_selftest_passes_on_the_processor(tamis):
    assert tamis("selftest", "--device", "cpu", "--precision", "f32").stdout.split()[-1] == "0"


@pytest.mark.full
def test_selftest_passes_in_every_form(tamis):
    done = tamis("selftest", "--device", "cuda", "--json")
    assert json_column(done, "precision") == ["f32", "bf16", "bf16"]
    assert json_column(done, "failures") == [[], [], []]


@pytest.mark.full
def test_the_script_for_a_real_gpu_runs_dry():
    done = subprocess.run(
        [ROOT / "scripts/check-gpu.sh", "--dry-run"],
        env=os.environ | {"PYTHON": sys.executable},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("times PyTorch") == 8 and done.stdout.count("gradients' error") == 2
    assert "NCCL module, loaded: passed" in done.stdout or "NCCL: skipped" in done.stdout
    headers = "".join(file.read_text() for file in (ROOT / "build-gpu").glob("*.d"))
    assert "cublasLt.h" in headers
    assert not any(
        library in headers for library in ["/fmt/", "/nlohmann/", "dnnl", "/hwy/", "curl", "proto"]
    )
