"""What sets the families apart: their settings, their files, and the commands that cut or round them."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from test_convert import convert, run_onnx
from test_outputs import logits_of
from test_training import F32, assert_same_gradients, gradients_of, untrained
from tiny_models import Peer, distance, interrupt, random_texts, write_rows
from torch.nn import functional
from transformers import AutoConfig, AutoModelForMaskedLM

NEWER = ["modernbert", "deberta-v2", "mpnet", "electra"]
BIASED = dict.fromkeys(["attention_bias", "mlp_bias", "norm_bias", "classifier_bias"], True)
VARIANTS = {
    "camembert": ("camembert", {}),
    "data2vec": ("data2vec-text", {}),
    "ernie": ("ernie", {}),
    "electra, as wide as its layers": ("electra", {"embedding_size": 40}),
    "modernbert, by its first token and with biases": (
        "modernbert",
        {"classifier_pooling": "cls", "classifier_activation": "relu", "layers": 4, "local_attention": 7}
        | BIASED,
    ),
    "deberta, with no buckets and with positions and types": (
        "deberta-v2",
        {"position_buckets": -1, "position_biased_input": True, "type_vocab_size": 2, "norm_rel_ebd": "none"},
    ),
    "deberta's published buckets": (
        "deberta-v2",
        {"position_buckets": 256, "max_relative_positions": -1, "max_position_embeddings": 512},
    ),
    "mpnet's farthest buckets": ("mpnet", {"max_position_embeddings": 152}),
}


def labelled(tmp_path, texts):
    labels = [i % 3 for i in range(len(texts))]
    return write_rows(tmp_path / "rows.jsonl", text=texts, label=labels), torch.tensor(labels)


def text_of(words):
    return " ".join(random_texts(words, longest=1))


def edited(folder, tmp_path, **settings):
    """A copy, with those settings in its config.json."""
    copy = shutil.copytree(folder, tmp_path / "edited")
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | settings))
    return copy


def assert_same_logits_and_gradients(tamis, tmp_path, model, texts):
    rows, labels = labelled(tmp_path, texts)
    peer = Peer(model)
    expected = peer(texts)
    assert distance(logits_of(tamis, model, rows, *F32), expected.detach()) < 2e-5
    functional.cross_entropy(expected, labels).backward()
    assert_same_gradients(gradients_of(tamis, tmp_path, model, rows, *F32), peer, (texts,), 2e-5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_logits_gradients_and_onnx_of_each_variant(tamis, tiny_model, tmp_path, variant):
    family, settings = VARIANTS[variant]
    model = tiny_model(family, **settings)
    texts = [*random_texts(2), text_of(settings.get("max_position_embeddings", 80) - 4)]
    assert_same_logits_and_gradients(tamis, tmp_path, model, texts)
    convert(tamis, model, tmp_path / "model.onnx", "onnx")
    assert (run_onnx(tmp_path / "model.onnx", model, texts) - Peer(model)(texts)).abs().max() < 1e-4


def test_a_row_so_long_that_layers_are_recomputed_has_the_same_gradients(tamis, tiny_model, tmp_path):
    model = tiny_model("modernbert", max_position_embeddings=4096, num_attention_heads=1, hidden_size=16)
    assert_same_logits_and_gradients(tamis, tmp_path, model, [text_of(2100), "w1", "w2 w3"])


@pytest.mark.parametrize(
    "settings",
    [
        {"rope_parameters": None, "layer_types": None, "global_attn_every_n_layers": 2}
        | {"global_rope_theta": 50.0, "local_rope_theta": 3.0},
        {
            "rope_parameters": {
                "full_attention": {"rope_theta": 50.0},
                "sliding_attention": {"rope_theta": 3.0},
            }
        }
        | {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"]},
    ],
    ids=["transformers 4", "transformers 5"],
)
def test_modernberts_layers_under_either_spelling(tamis, tiny_model, tmp_path, settings):
    usual, texts = tiny_model("modernbert", layers=3), random_texts(4, longest=70)
    model, rows = edited(usual, tmp_path, **settings), write_rows(tmp_path / "rows.jsonl", text=texts)
    expected = Peer(model)(texts).detach()
    assert distance(logits_of(tamis, model, rows, *F32), expected) < 1e-5
    assert distance(logits_of(tamis, usual, rows, *F32), expected) > 1e-3


@pytest.mark.parametrize(
    ("family", "key", "value"),
    [
        ("modernbert", "rope_scaling", {"rope_type": "yarn", "factor": 2}),
        ("modernbert", "rope_parameters", {"full_attention": {"rope_type": "linear"}}),
        ("modernbert", "layer_types", ["full_attention", "chunked_attention"]),
        ("modernbert", "layer_types", ["full_attention"]),
        ("modernbert", "classifier_pooling", "max"),
        ("modernbert", "hidden_activation", "silu"),
        ("modernbert", "is_causal", True),
        ("deberta-v2", "conv_kernel_size", 3),
        ("deberta-v2", "share_att_key", False),
        ("deberta-v2", "relative_attention", False),
        ("deberta-v2", "pos_att_type", ["c2p"]),
        ("deberta-v2", "embedding_size", 16),
        ("deberta-v2", "attention_head_size", 8),
        ("deberta-v2", "position_buckets", 64),
        ("mpnet", "relative_attention_num_buckets", 16),
        ("mpnet", "pad_token_id", 0),
        ("electra", "is_decoder", True),
        ("ernie", "use_task_id", True),
    ],
)
def test_a_setting_that_is_not_implemented_is_refused_by_name(
    tamis, tiny_model, tmp_path, family, key, value
):
    model = edited(tiny_model(family), tmp_path, **{key: value})
    assert key in tamis("predict", model, input="w1", status=2).stderr.replace(str(tmp_path), "")


def test_a_new_modernbert_head_starts_from_the_language_models(tamis, tiny_model, tmp_path):
    base = shutil.copytree(tiny_model("modernbert"), tmp_path / "base")
    pretrained = AutoModelForMaskedLM.from_config(AutoConfig.from_pretrained(base))
    torch.nn.init.normal_(pretrained.head.norm.weight)
    pretrained.save_pretrained(base)
    peer = Peer(untrained(tamis, tmp_path, base, labelled(tmp_path, random_texts(6))[0]))
    assert not any(peer.report.values())
    torch.testing.assert_close(peer.body.head.state_dict(), pretrained.head.state_dict(), rtol=0, atol=0)


def test_what_debertas_pretraining_left_in_its_file_is_passed_over(tamis, tiny_model, tmp_path):
    model = shutil.copytree(tiny_model("deberta-v2"), tmp_path / "model")
    names = ["position_embeddings.weight", "position_embeddings._weight", "word_embeddings._weight"]
    extra = {f"deberta.embeddings.{name}": torch.ones(80, 40) for name in names}
    save_file(load_file(model / "model.safetensors") | extra, model / "model.safetensors", {"format": "pt"})
    rows = write_rows(tmp_path / "rows.jsonl", text=random_texts(3))
    assert logits_of(tamis, model, rows).equal(logits_of(tamis, tiny_model("deberta-v2"), rows))


@pytest.mark.parametrize("family", NEWER)
def test_a_fast_run_with_frozen_layers_resumes_to_the_same_bytes(tamis, tiny_model, tmp_path, family):
    rows, _ = labelled(tmp_path, random_texts(48, longest=30))
    flags = ["--model", tiny_model(family), "--data", rows, "--epochs", 8, "--batch-size", 8, "--fast"]
    flags += ["--dropout", 0.1, "--lr", 1e-3, "--freeze-layers", NEWER.index(family) // 2, "--eval-every", 4]
    tamis("train", *flags, "--out", tmp_path / "whole", "--threads", 1)
    interrupt(tamis, *flags, "--out", tmp_path / "resumed", "--threads", 1)
    tamis("train", *flags, "--out", tmp_path / "resumed", "--threads", 1, "--resume")
    whole, resumed = ((tmp_path / name / "model.safetensors").read_bytes() for name in ["whole", "resumed"])
    assert whole == resumed
    assert not any(Peer(tmp_path / "whole").report.values())


@pytest.mark.parametrize("family", ["modernbert", "deberta-v2"])
def test_dropout_does_not_depend_on_how_a_batch_is_cut(tamis, tiny_model, tmp_path, family):
    rows, _ = labelled(tmp_path, random_texts(7, longest=30))
    flags = ["--model", tiny_model(family), "--data", rows, "--max-steps", 2, "--valid-fraction", 0, *F32]
    moved = []
    for name, budget, dropout in [("whole", 1000, 0.3), ("cut", 20, 0.3), ("without", 1000, 0)]:
        tamis(
            "train",
            *flags,
            "--lr",
            1e-2,
            "--out",
            tmp_path / name,
            "--token-budget",
            budget,
            "--dropout",
            dropout,
        )
        moved.append(logits_of(tamis, tmp_path / name, rows, *F32))
    assert distance(moved[1], moved[0]) < 1e-3 < distance(moved[2], moved[0])


@pytest.mark.parametrize("family", NEWER)
def test_int8_and_the_other_formats(tamis, tiny_model, tmp_path, family):
    model, texts = tiny_model(family), random_texts(60, longest=40)
    rows, _ = labelled(tmp_path, texts)
    exact = logits_of(tamis, model, rows, *F32)
    tamis("quantize", model, "--valid", rows, "--out", tmp_path / "int8", "--budget", 100)
    assert 0 < distance(logits_of(tamis, tmp_path / "int8", rows), exact) < 0.03
    assert json.loads(tamis("explain", tmp_path / "int8", "--json", input="w1 w2 w3").stdout)["words"]
    for kind in ["hf", "torch"]:
        assert convert(tamis, model, tmp_path / kind, kind)["left_out"] == {}
    assert distance(Peer(tmp_path / "hf")(texts).detach(), exact) < 1e-5
    assert f"no {family}" in tamis("convert", model, tmp_path / "tf", "--to", "tf", status=2).stderr


@pytest.mark.parametrize("family", NEWER)
def test_a_student_of_some_of_the_layers_loads_in_transformers(tamis, tiny_model, tmp_path, family):
    texts, out = random_texts(12, longest=40), tmp_path / "student"
    rows, _ = labelled(tmp_path, texts)
    flags = ["--data", rows, "--valid", rows, "--out", out, "--layers", 2, "--max-steps", 2]
    tamis("distill", tiny_model(family, layers=4), *flags)
    peer = Peer(out)
    assert not any(peer.report.values())
    assert distance(logits_of(tamis, out, rows, *F32), peer(texts).detach()) < 1e-5
    if family == "modernbert":
        assert peer.body.config.layer_types == ["full_attention"] * 2


@pytest.mark.full
@pytest.mark.parametrize("name", ["answerdotai/ModernBERT-base", "sentence-transformers/all-mpnet-base-v2"])
def test_logits_and_every_gradient_on_published_weights(tamis, tmp_path, name):
    texts = ["ok", "A gripping, if overlong, film. Dvořák!", "The parcel came late, and crushed. " * 30]
    model = untrained(tamis, tmp_path, name, labelled(tmp_path, texts)[0], "--head", "default")
    rows, labels = labelled(tmp_path, texts)
    single, double = Peer(model), Peer(model).double()
    for peer in (single, double):
        logits = peer(texts)
        functional.cross_entropy(logits, labels).backward()
    assert distance(logits_of(tamis, model, rows, *F32), logits.detach()) < 1e-4
    # Any sum in f32 loses three digits of ModernBERT's gradients, so PyTorch's own error is the measure.
    theirs = max(
        distance(weight.grad, double.weights()[key].grad)
        for key, weight in single.weights().items()
        if weight.dim() == 2
    )
    assert theirs < 3e-3
    assert_same_gradients(
        gradients_of(tamis, tmp_path, model, rows, *F32), double, (texts,), 2e-5 + 2 * theirs
    )
