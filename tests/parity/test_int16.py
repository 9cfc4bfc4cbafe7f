"""int16 matmuls beside PyTorch's f32, and beside bf16."""

from pathlib import Path
from statistics import median

import pytest
import torch
from cli_support import sentiment_rows, write_csv
from test_bf16 import default_precision
from test_outputs import F32, SMALL, TEXTS, full, logits_of
from test_training import EXACT, gradients_of, untrained
from tiny_models import FAMILIES, Peer, distance, json_column, random_texts, write_rows
from transformers import AutoModelForSequenceClassification, AutoTokenizer

INT16 = ["--precision", "int16"]
LIMITS = ["ALL", "AVX512_CORE", "AVX2", "SSE41"]


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.parametrize("family", FAMILIES)
def test_logits(tamis, tiny_model, tmp_path, family, limit):
    texts = random_texts(12, longest=70)
    rows, on = write_rows(tmp_path / "rows.jsonl", text=texts), {"DNNL_MAX_CPU_ISA": limit}
    logits = logits_of(tamis, tiny_model(family), rows, *INT16, env=on)
    assert distance(logits, Peer(tiny_model(family))(texts).detach()) < 0.003
    assert not logits.equal(logits_of(tamis, tiny_model(family), rows, *F32, env=on))


def assert_close_to_transformers(tamis, model, rows):
    inputs = AutoTokenizer.from_pretrained(model)(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        peer = AutoModelForSequenceClassification.from_pretrained(model, dtype=torch.float32)
        expected = peer(inputs["input_ids"], inputs["attention_mask"]).logits
    found = distance(logits_of(tamis, model, rows, *INT16), expected)
    print(f"logits differ by {found:.5f}")
    assert found < 0.003


@pytest.mark.parametrize(
    "name",
    full("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "cross-encoder/ms-marco-MiniLM-L6-v2"),
)
def test_logits_of_classifiers_that_others_trained(tamis, tmp_path, name):
    assert_close_to_transformers(tamis, name, write_rows(tmp_path / "rows.jsonl", text=TEXTS))


@pytest.mark.parametrize("name", [SMALL, *full("FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base")])
def test_logits_after_training(tamis, tmp_path, name):
    rows, out = write_rows(tmp_path / "rows.jsonl", text=TEXTS, label=[0, 1, 0, 2, 2]), tmp_path / "out"
    tamis("train", "--model", name, "--data", rows, "--out", out, "--max-steps", 4, *EXACT, *INT16)
    assert_close_to_transformers(tamis, out, rows)


@pytest.mark.parametrize("name", [*FAMILIES, SMALL, *full("FacebookAI/roberta-base")])
def test_every_gradient_is_closer_to_f32_than_bf16s(tamis, stand_in, tiny_model, tmp_path, name):
    texts = random_texts(9, longest=70) if name in FAMILIES else TEXTS
    rows = write_rows(tmp_path / "rows.jsonl", text=texts, label=[i % 3 for i in range(len(texts))])
    model = tiny_model(name) if name in FAMILIES else untrained(tamis, tmp_path, name, rows)
    exact = gradients_of(tamis, tmp_path / "f32", model, rows, *F32)
    int16 = gradients_of(tamis, tmp_path / "int16", model, rows, *INT16)
    bf16 = gradients_of(stand_in, tmp_path / "bf16", model, rows, "--precision", "bf16")
    shares = {
        key: distance(int16[key], value) / distance(bf16[key], value)
        for key, value in exact.items()
        if value.any()
    }
    print(f"share of bf16's error: median {median(shares.values()):.2f}, most {max(shares.values()):.2f}")
    assert {key: share for key, share in shares.items() if not share < 1} == {}


@pytest.mark.parametrize("flags", [[], ["--fast"]], ids=["plain", "fast"])
def test_a_short_training_learns_and_repeats_with_any_threads(tamis, tmp_path, flags):
    rows = tmp_path / "reviews.csv"
    write_csv(rows, ["text", "label"], sentiment_rows())
    recipe = [
        "--model",
        SMALL,
        "--data",
        rows,
        "--epochs",
        6,
        "--batch-size",
        8,
        "--lr",
        5e-4,
        *INT16,
        *flags,
    ]
    for threads in "12":
        assert "int16" in tamis("train", *recipe, "--threads", threads, "--out", tmp_path / threads).stderr
    assert len({(tmp_path / threads / "model.safetensors").read_bytes() for threads in "12"}) == 1
    texts = "the soup was wonderful\nthe hotel was awful\n"
    answers = tamis("predict", tmp_path / "1", "--json", *INT16, input=texts)
    assert json_column(answers, "label") == ["positive", "negative"]


def test_a_rows_logits_are_the_same_in_any_batch(tamis, tiny_model, tmp_path):
    texts = random_texts(40, longest=70)
    together = logits_of(tamis, tiny_model("bert"), write_rows(tmp_path / "all.jsonl", text=texts), *INT16)
    for rows in (slice(0, 1), slice(17, 20), slice(39, 40)):
        few = write_rows(tmp_path / "few.jsonl", text=texts[rows])
        assert logits_of(tamis, tiny_model("bert"), few, *INT16).equal(together[rows])


@pytest.mark.parametrize("device", ["cuda", "reference"])
def test_other_devices_refuse_it(tamis, tiny_model, device):
    done = tamis("predict", tiny_model("bert"), "--device", device, *INT16, input="w1\n", status=2)
    assert "--precision int16" in done.stderr


@pytest.mark.parametrize(
    ("limit", "needs", "expected"),
    [
        ("SSE41", "sse4_1", "f32"),
        # Zen 3 and Ice Lake brought this flag; Zen 2 and Haswell, where int16 gains nothing, lack it.
        ("AVX2", "vaes", "int16"),
        ("AVX512_CORE", "avx512bw", "f32"),
        ("AVX512_CORE_VNNI", "avx512_vnni", "int16"),
        ("AVX512_CORE_BF16", "avx512_bf16", "bf16"),
    ],
)
def test_it_is_the_default_where_it_is_the_fastest(tamis, tiny_model, tmp_path, limit, needs, expected):
    if needs not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this processor has no {needs}")
    rows, on = write_rows(tmp_path / "rows.jsonl", text=random_texts(5)), {"DNNL_MAX_CPU_ISA": limit}
    assert default_precision(tamis, on) == expected
    named = logits_of(tamis, tiny_model("bert"), rows, "--precision", expected, env=on)
    assert logits_of(tamis, tiny_model("bert"), rows, env=on).equal(named)
