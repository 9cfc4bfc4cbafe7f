"""Attention weights against transformers, and attributions against Captum."""

import json

import pytest
import torch
from captum.attr import IntegratedGradients
from tiny_models import FAMILIES, Peer, distance, random_texts, write_rows
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

F32 = ["--precision", "f32"]
PAIR = ["阿明去買東西，", "回來的時候要給他錢。"]


def assert_same_attention(tamis, model, texts):
    ours = json.loads(tamis("attention", model, *texts, "--json").stdout)
    tokenizer = AutoTokenizer.from_pretrained(model)
    inputs = tokenizer(*texts, return_tensors="pt")
    peer = AutoModel.from_pretrained(model, attn_implementation="eager", dtype=torch.float32)
    if peer.config.model_type in ("distilbert", "modernbert", "mpnet"):
        inputs.pop("token_type_ids", None)
    expected = torch.cat(peer(**inputs, output_attentions=True).attentions)
    assert ours["tokens"] == tokenizer.convert_ids_to_tokens(inputs["input_ids"][0])
    weights = torch.tensor(ours["attention"])
    assert weights.shape == expected.shape
    assert (weights - expected).abs().max() < 1e-4


@pytest.mark.parametrize("classifier", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_attention_of_each_family(tamis, tiny_model, family, classifier):
    assert_same_attention(tamis, tiny_model(family, classifier=classifier), random_texts(1 + classifier, 35))


@pytest.mark.full
@pytest.mark.parametrize("name", ["google-bert/bert-base-chinese", "FacebookAI/roberta-base"])
def test_attention_of_hub_models(tamis, name):
    assert_same_attention(tamis, name, PAIR)


def captum(body, logits_of, ids, score_of, steps):
    """Only the word embeddings follow the path: RoBERTa's positions stay those of the text."""
    words = body.get_input_embeddings()
    baseline = ids.clone()
    baseline[0, 1:-1] = body.config.pad_token_id

    def score(vectors):
        with words.register_forward_hook(lambda *_: vectors):
            return score_of(logits_of(len(vectors)))

    return (
        IntegratedGradients(score)
        .attribute(words(ids), words(baseline), n_steps=steps)[0]
        .sum(1)
        .float()
        .detach()
    )


def explained(tamis, model, rows, *flags):
    for line in tamis("explain", model, rows, "--json", *flags).stdout.splitlines():
        row = json.loads(line)
        yield row, torch.tensor([token["attribution"] for token in row["tokens"]])


def assert_as_captum(tamis, model, tmp_path, label, score_of, *flags):
    texts, peer = random_texts(2), Peer(model)
    rows = write_rows(tmp_path / "texts.jsonl", text=texts)
    ours = explained(tamis, model, rows, "--target", label, "--steps", 33, *F32, *flags)
    for text, (row, values) in zip(texts, ours, strict=True):
        ids = peer.tokenizer(text, return_tensors="pt")["input_ids"]
        expected = captum(peer.body, lambda count, text=text: peer([text] * count), ids, score_of, 33)
        assert distance(values, expected) < 1e-3
        assert row["score"] == pytest.approx(score_of(peer([text])).item(), abs=1e-5)
        assert values.sum().item() == pytest.approx(
            row["score"] - row["baseline_score"] + row["gap"], abs=1e-5
        )


@pytest.mark.parametrize("family", FAMILIES)
def test_attributions_of_each_family(tamis, tiny_model, tmp_path, family):
    assert_as_captum(tamis, tiny_model(family), tmp_path, "LABEL_2", lambda logits: logits.softmax(1)[:, 2])


@pytest.mark.parametrize(
    ("settings", "flags", "score_of"),
    [
        ({}, ["--logits"], lambda logits: logits[:, 1]),
        ({"problem_type": "multi_label_classification"}, [], lambda logits: logits[:, 1].sigmoid()),
        ({"problem_type": "regression"}, [], lambda logits: logits[:, 1]),
    ],
    ids=["logit", "multi-label", "regression"],
)
def test_attributions_of_each_task(tamis, tiny_model, tmp_path, settings, flags, score_of):
    assert_as_captum(tamis, tiny_model("bert", **settings), tmp_path, "LABEL_1", score_of, *flags)


@pytest.mark.parametrize(("label", "sign"), [("no", -1), ("yes", 1)])
def test_attributions_of_one_logit_with_a_temperature(tamis, tiny_model, tmp_path, label, sign):
    rows = write_rows(tmp_path / "rows.jsonl", text=random_texts(8), label=["no", "yes"] * 4)
    model = tmp_path / "model"
    flags = ["--head", "mean-max", "--max-steps", 1, "--valid-fraction", 0]
    tamis("train", "--model", tiny_model("bert"), "--data", rows, "--out", model, *flags)
    settings = json.loads((model / "tamis.json").read_text())
    (model / "tamis.json").write_text(json.dumps(settings | {"temperature": 0.25}))
    assert_as_captum(tamis, model, tmp_path, label, lambda logits: (sign * logits[:, 0] / 0.25).sigmoid())


@pytest.mark.full
def test_the_default_precision_on_a_real_classifier(tamis, tmp_path):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    texts = ["A gripping, if overlong, film.", "The parcel came late and the box was crushed."]
    peer, tokenizer = (
        AutoModelForSequenceClassification.from_pretrained(name),
        AutoTokenizer.from_pretrained(name),
    )
    ours = explained(
        tamis, name, write_rows(tmp_path / "t.jsonl", text=texts), "--steps", 50, "--target", "POSITIVE"
    )
    for text, (_, values) in zip(texts, ours, strict=True):
        ids = tokenizer(text, return_tensors="pt")["input_ids"]
        expected = captum(
            peer, lambda n, ids=ids: peer(ids.expand(n, -1)).logits, ids, lambda x: x.softmax(1)[:, 1], 50
        )
        assert torch.corrcoef(torch.stack([values, expected]))[0, 1] >= 0.99
