"""The folders that peft, torch.compile and transformers' Trainer save, against those libraries."""

import json
import shutil

import pytest
import torch
from other_libraries import edit_json
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from tiny_models import FAMILIES, distance, json_column, random_texts, write_rows
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

TEXTS = random_texts(6)
COMMIT = "1" * 40


def peft_logits(model, base, texts=TEXTS):
    inputs = AutoTokenizer.from_pretrained(base)(texts, padding=True, return_tensors="pt")
    return model(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"]).logits


def our_logits(tamis, model, *flags, **options):
    flags = ["--json", "--logits", "--precision", "f32", *flags]
    return json_column(tamis("predict", model, *flags, input="\n".join(TEXTS), **options), "logits")


def save_adapter(base, folder, labels=3, saving=None, **settings):
    """With every trainable value moved, as training would. Returns its logits."""
    torch.manual_seed(1)
    model = AutoModelForSequenceClassification.from_pretrained(base, num_labels=labels)
    model = get_peft_model(model, LoraConfig(**{"task_type": "SEQ_CLS", "r": 4} | settings)).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter += 0.1 * torch.randn_like(parameter)
        model.save_pretrained(folder, **saving or {})
        return peft_logits(model, base)


def edit_config(folder, **changes):
    file = folder / "adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.fixture(scope="module")
def saved(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("peft") / "adapter"
    return folder, save_adapter(tiny_model("bert"), folder)


@pytest.fixture
def adapter(saved, tmp_path):
    return shutil.copytree(saved[0], tmp_path / "adapter")


@pytest.mark.parametrize("family", FAMILIES)
def test_an_adapter_on_every_dense_layer(tamis, tiny_model, tmp_path, family):
    expected = save_adapter(tiny_model(family), tmp_path, target_modules="all-linear")
    assert distance(our_logits(tamis, tmp_path), expected) < 1e-4


OPTIONS = {
    "rslora": {"use_rslora": True, "lora_alpha": 5},
    "patterns": {
        "rank_pattern": {"value": 2},
        "alpha_pattern": {r"^bert.encoder.layer.0.*query": 3, r"\d\.attention.self.value": 20, "uery": 99},
    },
    "layers": {"layers_to_transform": [1]},
    "modules to save": {"modules_to_save": ["pooler", "LayerNorm"]},
    "biases": {"bias": "all"},
    "its own bias": {"lora_bias": True},
    "dora": {"use_dora": True},
    "embeddings": {"target_modules": ["word_embeddings", "key"]},
    "no task": {"task_type": None, "modules_to_save": ["classifier"]},
    "a pickle": {"saving": {"safe_serialization": False}},
}


@pytest.mark.parametrize("option", OPTIONS)
def test_each_option(tamis, tiny_model, tmp_path, option):
    expected = save_adapter(tiny_model("bert"), tmp_path, **OPTIONS[option])
    assert distance(our_logits(tamis, tmp_path), expected) < 1e-4


def test_a_head_on_a_plain_encoder_and_its_labels(tamis, tiny_model, tmp_path):
    base = tiny_model("roberta", classifier=False)
    expected = save_adapter(base, tmp_path, labels=4)
    assert distance(our_logits(tamis, tmp_path), expected) < 1e-4
    config = json.loads((base / "config.json").read_text()) | {"id2label": dict(enumerate("abcd"))}
    config.pop("label2id", None)
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert json.loads(tamis("info", tmp_path, "--json").stdout)["labels"] == list("abcd")


def test_a_head_that_was_not_saved_is_named(tamis, tiny_model, tmp_path):
    save_adapter(tiny_model("deberta-v2", classifier=False), tmp_path)
    said = tamis("predict", tmp_path, input="w1", status=2).stderr
    assert "pooler.dense.weight" in said and "modules_to_save" in said


def test_an_encoders_adapter(tamis, tiny_model, tmp_path):
    base = tiny_model("bert", classifier=False)
    config = LoraConfig(task_type="FEATURE_EXTRACTION", init_lora_weights=False)
    model = get_peft_model(AutoModel.from_pretrained(base), config).eval()
    model.save_pretrained(tmp_path)
    hidden = model(**AutoTokenizer.from_pretrained(base)("w1 w2", return_tensors="pt")).last_hidden_state
    done = tamis("embed", tmp_path, "--json", "--pool", "mean", "--precision", "f32", input="w1 w2")
    assert distance(json_column(done, "embedding"), hidden.mean(1).detach()) < 1e-4
    copy = shutil.copytree(base, tmp_path / "base")
    (copy / "modules.json").write_text("[]")
    edit_json(tmp_path / "adapter_config.json", base_model_name_or_path=str(copy))
    assert "modules of its base are not applied" in tamis("embed", tmp_path, input="w1").stderr


def test_beside_its_base(tamis, tiny_model, saved, adapter):
    shutil.copytree(tiny_model("bert"), adapter, dirs_exist_ok=True)
    edit_config(adapter, base_model_name_or_path="/gone")
    assert distance(our_logits(tamis, adapter), saved[1]) < 1e-4
    assert "added to the weights beside it" in tamis("predict", adapter, input="w1").stderr


def test_a_relative_base_and_a_lost_one(tamis, tiny_model, saved, adapter):
    edit_config(adapter, base_model_name_or_path="./base")
    said = tamis("predict", adapter, input="w1", status=2).stderr
    assert "base_model_name_or_path" in said and "./base" in said
    shutil.copytree(tiny_model("bert"), adapter.parent / "base")
    assert distance(our_logits(tamis, adapter), saved[1]) < 1e-4


def test_both_in_the_hubs_cache(tamis, tiny_model, saved, adapter, tmp_path):
    edit_config(adapter, base_model_name_or_path="owner/base")
    for name, folder in {"adapter": adapter, "base": tiny_model("bert")}.items():
        repo = tmp_path / "cache" / f"models--owner--{name}"
        shutil.copytree(folder, repo / "snapshots" / COMMIT)
        (repo / "refs").mkdir()
        (repo / "refs/main").write_text(COMMIT)
    env = {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    for name in ("owner/adapter", adapter):
        assert distance(our_logits(tamis, name, env=env), saved[1]) < 1e-4
    assert json_column(tamis("tokenize", "owner/adapter", "--json", input="w1", env=env), "ids") == [
        [2, 6, 3]
    ]


def test_its_own_tokenizer_comes_first(tamis, tiny_model, adapter):
    expected = our_logits(tamis, adapter)
    AutoTokenizer.from_pretrained(tiny_model("bert")).save_pretrained(adapter)
    assert our_logits(tamis, adapter) == expected
    definition = json.loads((adapter / "tokenizer.json").read_text())
    words = definition["model"]["vocab"]
    words |= {f"w{i}": words[f"w{39 - i}"] for i in range(40)}
    (adapter / "tokenizer.json").write_text(json.dumps(definition))
    assert distance(our_logits(tamis, adapter), expected) > 1e-2


def test_the_other_commands_see_the_merged_model(tamis, saved, tmp_path):
    folder, expected = saved
    tamis("convert", folder, tmp_path / "merged", "--to", "hf")
    merged = AutoModelForSequenceClassification.from_pretrained(tmp_path / "merged")
    assert distance(peft_logits(merged, tmp_path / "merged").detach(), expected) < 1e-4
    tamis("convert", folder, tmp_path / "model.onnx", "--to", "onnx")
    one, other = (tamis("explain", model, "--json", input="w1 w2") for model in (folder, tmp_path / "merged"))
    assert one.stdout == other.stdout
    rows = write_rows(tmp_path / "rows.jsonl", text=random_texts(60), label=[i % 3 for i in range(60)])
    for name, model in {"a": folder, "b": tmp_path / "merged"}.items():
        tamis("quantize", model, "--valid", rows, "--budget", 100, "--out", tmp_path / f"int8-{name}")
        tamis("train", "--model", model, "--data", rows, "--max-steps", 2, "--out", tmp_path / f"more-{name}")
    for file in ("int8-{}/tamis-int8.safetensors", "more-{}/model.safetensors"):
        assert (tmp_path / file.format("a")).read_bytes() == (tmp_path / file.format("b")).read_bytes()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("peft_type", "IA3"),
        ("task_type", "CAUSAL_LM"),
        ("init_lora_weights", "pissa"),
        ("layer_replication", [[0, 2], [1, 2]]),
        ("trainable_token_indices", [5]),
        ("alpha_pattern", {"(?P<name>query)": 3}),
        ("use_something_newer", True),
    ],
)
def test_an_option_that_is_not_implemented_is_named(tamis, adapter, key, value):
    edit_config(adapter, **{key: value})
    assert key in tamis("predict", adapter, input="w1", status=2).stderr


def test_another_base_or_half_an_adapter_is_refused(tamis, tiny_model, adapter):
    edit_config(adapter, base_model_name_or_path=str(tiny_model("bert", hidden_size=64)))
    assert "do not fit" in tamis("predict", adapter, input="w1", status=2).stderr
    (adapter / "adapter_model.safetensors").unlink()
    assert "no adapter_model.safetensors" in tamis("predict", adapter, input="w1", status=2).stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [("", "_orig_mod."), ("", "module._orig_mod."), ("", "model."), ("encoder.", "encoder._orig_mod.")],
)
def test_wrappers_in_tensors_names(tamis, tiny_model, tmp_path, old, new):
    folder = shutil.copytree(tiny_model("bert"), tmp_path / "model")
    tensors = load_file(tiny_model("bert") / "model.safetensors")
    save_file({name.replace(old, new, 1): t for name, t in tensors.items()}, folder / "model.safetensors")
    assert our_logits(tamis, folder) == our_logits(tamis, tiny_model("bert"))


def test_a_trainers_folder_names_its_latest_checkpoint(tamis, tiny_model, tmp_path):
    for step in (9, 20):
        shutil.copytree(tiny_model("bert"), tmp_path / f"checkpoint-{step}")
    assert str(tmp_path / "checkpoint-20") in tamis("predict", tmp_path, input="w1", status=2).stderr


def test_python_saves_it_merged(tamis, tiny_model, saved, adapter, tmp_path):
    shutil.copytree(tiny_model("bert"), adapter, dirs_exist_ok=True)
    pytest.importorskip("tamis").Model(adapter).save(tmp_path / "copy")
    assert distance(our_logits(tamis, tmp_path / "copy"), saved[1]) < 1e-4
