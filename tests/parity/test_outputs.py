"""Hidden states and logits against transformers, and saved folders in transformers."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_models import FAMILIES, Peer, distance, json_column, random_texts, write_rows
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

SMALL = "google/bert_uncased_L-2_H-128_A-2"
F32 = ["--precision", "f32"]
TEXTS = [
    "ok",
    "",
    "A gripping, if overlong, film. Dvořák would have loved it!",
    "¿Dónde está mi pedido? 买了2个iPhone壳 🙂",
    "The parcel came late and the box was crushed, but the support team was kind. " * 12,
]


def full(*values):
    return [pytest.param(value, marks=pytest.mark.full) for value in values]


def logits_of(tamis, model, rows, *flags, **options):
    return torch.tensor(
        json_column(tamis("predict", model, rows, "--logits", "--json", *flags, **options), "logits")
    )


@pytest.mark.parametrize(
    "environment",
    [{}, {"TAMIS_PRODUCTS": "onednn"}, {"DNNL_MAX_CPU_ISA": "AVX2"}, {"DNNL_MAX_CPU_ISA": "SSE41"}],
    ids=["default", "onednn", "avx2", "portable"],
)
@pytest.mark.parametrize("family", FAMILIES)
def test_logits_of_each_family(tamis, tiny_model, tmp_path, family, environment):
    texts = random_texts(12, longest=70)
    rows = write_rows(tmp_path / "rows.jsonl", text=texts)
    expected = Peer(tiny_model(family))(texts).detach()
    assert distance(logits_of(tamis, tiny_model(family), rows, *F32, env=environment), expected) < 1e-5
    usual = logits_of(tamis, tiny_model(family), rows, env=environment)
    assert (usual.softmax(1) - expected.softmax(1)).abs().max() < 0.02


def test_roberta_gives_fairseqs_hidden_states(tamis, tmp_path):
    rows = write_rows(tmp_path / "pair.jsonl", a=["hello, world!"], b=["This is Roberta!"])
    done = tamis("embed", "FacebookAI/roberta-base", rows, "--text", "a,b", "--pool", "none", "--json", *F32)
    first, *_, last = json_column(done, "embedding")[0]
    assert first[:3] + first[-3:] == pytest.approx(
        [-0.0525, 0.0818, -0.0170, -0.0546, -0.0569, -0.0099], abs=6e-5
    )
    assert last[:3] + last[-3:] == pytest.approx(
        [-0.0473, 0.0748, -0.0419, -0.0892, -0.0595, -0.0281], abs=6e-5
    )


@pytest.mark.parametrize(
    "name",
    [
        SMALL,
        "sentence-transformers/all-MiniLM-L6-v2",
        *full(
            "google-bert/bert-base-uncased",
            "google-bert/bert-base-cased",
            "google-bert/bert-base-multilingual-cased",
            "FacebookAI/roberta-base",
            "FacebookAI/xlm-roberta-base",
            "answerdotai/ModernBERT-base",
            "sentence-transformers/all-mpnet-base-v2",
            "distilbert/distilbert-base-uncased",
            "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        ),
    ],
)
def test_hidden_states_of_hub_models(tamis, tmp_path, name):
    rows = write_rows(tmp_path / "rows.jsonl", text=TEXTS)
    ids = json_column(tamis("tokenize", name, rows, "--json"), "ids")
    pooled = {
        pool: json_column(tamis("embed", name, rows, "--pool", pool, "--json", *F32), "embedding")
        for pool in ("none", "cls", "mean")
    }
    model = AutoModel.from_pretrained(name, dtype=torch.float32)
    for row, row_ids in enumerate(ids):
        with torch.no_grad():
            hidden = model(torch.tensor([row_ids])).last_hidden_state[0]
        for pool, expected in {"none": hidden, "cls": hidden[0], "mean": hidden.mean(0)}.items():
            assert distance(pooled[pool][row], expected) < 1e-4


def assert_same_classifier(tamis, model, rows):
    inputs = AutoTokenizer.from_pretrained(model)(TEXTS, padding=True, return_tensors="pt")
    peer, report = AutoModelForSequenceClassification.from_pretrained(model, output_loading_info=True)
    assert not report["missing_keys"] and not report["unexpected_keys"]
    with torch.no_grad():
        expected = peer(inputs["input_ids"], inputs["attention_mask"]).logits
    assert distance(logits_of(tamis, model, rows, *F32), expected) < 1e-4
    probabilities = torch.sigmoid if expected.shape[1] == 1 else lambda logits: logits.softmax(1)
    assert (probabilities(logits_of(tamis, model, rows)) - probabilities(expected)).abs().max() < 0.02
    return peer


@pytest.mark.parametrize(
    "name",
    full("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "cross-encoder/ms-marco-MiniLM-L6-v2"),
)
def test_classifiers_that_others_trained(tamis, tmp_path, name):
    assert_same_classifier(tamis, name, write_rows(tmp_path / "rows.jsonl", text=TEXTS))


@pytest.mark.parametrize(
    "name",
    [
        SMALL,
        *full("FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base", "distilbert/distilbert-base-uncased"),
    ],
)
def test_a_saved_classifier_loads_in_transformers(tamis, tmp_path, name):
    rows = write_rows(tmp_path / "rows.jsonl", text=TEXTS, label=["film", "none", "film", "order", "order"])
    out = tmp_path / "out"
    tamis("train", "--model", name, "--data", rows, "--out", out, "--max-steps", 4, "--valid-fraction", 0)
    assert assert_same_classifier(tamis, out, rows).config.id2label == {0: "film", 1: "none", 2: "order"}
    assert len(json.loads((out / "tamis.json").read_text())["base_commit"]) == 40


@pytest.mark.parametrize("head", ["cls", "mean", "mean-max"])
def test_another_head_saves_a_plain_encoder(tamis, tiny_model, tmp_path, head):
    texts = random_texts(8)
    rows, out = write_rows(tmp_path / "rows.jsonl", text=texts, label=[0, 1] * 4), tmp_path / "out"
    done = tamis(
        "train", "--model", tiny_model("bert"), "--data", rows, "--out", out, "--head", head, "--epochs", 2
    )
    assert "AutoModel" in done.stderr
    config = json.loads((out / "config.json").read_text())
    assert config["architectures"] == ["BertModel"] and "id2label" not in config
    peer = Peer(out)
    assert not peer.report["missing_keys"]
    assert distance(logits_of(tamis, out, rows, *F32), peer(texts).detach()) < 1e-5


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_weights_under_old_names(tamis, tiny_model, tmp_path, dtype):
    folder = shutil.copytree(tiny_model("bert"), tmp_path / "model")
    weights = {name: value.to(dtype) for name, value in load_file(folder / "model.safetensors").items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    texts = random_texts(5)
    expected = Peer(folder)(texts).detach()
    old = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): w
        for name, w in weights.items()
    }
    save_file(old | {"bert.embeddings.position_ids": torch.arange(80)}, folder / "model.safetensors")
    assert (
        distance(logits_of(tamis, folder, write_rows(tmp_path / "rows.jsonl", text=texts), *F32), expected)
        < 1e-5
    )


def test_a_score_does_not_depend_on_its_batch(tamis, tiny_model, tmp_path):
    beside = write_rows(tmp_path / "beside.jsonl", text=[*random_texts(3, longest=70), "w1"])
    alone = write_rows(tmp_path / "alone.jsonl", text=["w1"])
    own = {"env": {"TAMIS_PRODUCTS": "own"}}
    assert logits_of(tamis, tiny_model("bert"), beside, **own)[-1].equal(
        logits_of(tamis, tiny_model("bert"), alone, **own)[0]
    )


def test_robertas_two_spare_positions_are_not_for_tokens(tamis, tiny_model, tmp_path):
    model = tiny_model("roberta")
    rows = write_rows(tmp_path / "rows.jsonl", text=["w1 " * words for words in (76, 77, 78)])
    assert [
        len(row) for row in json_column(tamis("embed", model, rows, "--pool", "none", "--json"), "embedding")
    ] == [78] * 3
    assert "78" in tamis("predict", model, rows, "--max-length", 79, status=2).stderr


def test_windows_average_their_logits_in_training_and_prediction(tamis, tiny_model, tmp_path):
    words = [f"w{i}" for i in range(14)]
    rows = write_rows(tmp_path / "rows.jsonl", text=[" ".join(words), "w3", "w4"], label=[0, 1, 2])
    flags = ["--long-text", "windows", "--max-length", 10, "--lr", 0, "--max-steps", 1, "--valid-fraction", 0]
    flags += ["--dropout", 0, "--head-dropout", 0, "--json", *F32]
    done = tamis("train", "--model", tiny_model("bert"), "--data", rows, "--out", tmp_path / "out", *flags)
    windows = Peer(tiny_model("bert"))([" ".join(words[:8]), " ".join(words[6:]), "w3", "w4"]).detach()
    expected = torch.cat([windows[:2].mean(0, keepdim=True), windows[2:]])
    assert distance(logits_of(tamis, tmp_path / "out", rows, *F32), expected) < 1e-5
    loss = torch.nn.functional.cross_entropy(expected, torch.tensor([0, 1, 2]))
    assert json.loads(done.stdout)["loss"] == pytest.approx(float(loss), rel=1e-5)
