"""`tamis convert`, judged by torch, safetensors, transformers and ONNX Runtime."""

import json
import os
import resource
import signal

import onnx
import onnxruntime
import pytest
import torch
from foreign_models import TEXTS, answers, convert, tiny_fairseq
from safetensors.torch import load_file, save_file
from tiny_models import FAMILIES, Peer, json_column, random_texts, write_rows
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

KINDS = ["hf", "torch", "tf", "onnx"]


def assert_same_tensors(actual, expected):
    assert actual.keys() == expected.keys()
    assert [name for name in expected if not torch.equal(actual[name], expected[name])] == []


def run_onnx(file, folder, *texts):
    onnx.checker.check_model(file, full_check=True)
    runner = onnxruntime.InferenceSession(file)
    inputs = AutoTokenizer.from_pretrained(folder)(
        *texts, padding=True, return_tensors="np", return_token_type_ids=True
    )
    return torch.from_numpy(runner.run(None, {one.name: inputs[one.name] for one in runner.get_inputs()})[0])


def with_head(tamis, base, head, folder):
    rows = write_rows(folder / "rows.jsonl", text=random_texts(8), label=["a", "b"] * 4)
    tamis("train", "--model", base, "--data", rows, "--out", folder / head, "--head", head, "--max-steps", 2)
    return folder / head


def test_every_tensor_from_fairseq_by_its_literal_name(tamis, roberta, tmp_path):
    original = load_file(roberta / "model.safetensors")
    source = tiny_fairseq(
        roberta, tmp_path / "fairseq", change=lambda state: {n: v.half() for n, v in state.items()}
    )
    result = convert(tamis, source, tmp_path / "hf", "hf")
    assert_same_tensors(load_file(tmp_path / "hf/model.safetensors"), original)
    stored = torch.load(source / "model.pt", weights_only=False)["model"]
    assert sorted([*result["converted"], *result["left_out"]]) == sorted(stored)
    assert result["left_out"] == {"decoder.lm_head.weight": "pretraining's head"}
    assert result["max_difference"] == 0
    assert torch.equal(Peer(tmp_path / "hf")(TEXTS), Peer(roberta)(TEXTS))

    convert(tamis, source, tmp_path / "model.bin", "torch")
    state = torch.load(tmp_path / "model.bin", weights_only=True)
    assert_same_tensors(state, original)
    AutoModelForSequenceClassification.from_pretrained(roberta).load_state_dict(state, strict=True)


def test_roberta_to_tensorflow_and_back_with_only_fairseqs_vocabulary_files(tamis, roberta, tmp_path):
    folder = tmp_path / "tf"
    said = tamis("convert", roberta, folder, "--to", "tf", status=2).stderr
    assert "classifier.out_proj" in said and "--encoder-only" in said
    assert list(tmp_path.iterdir()) == []
    convert(tamis, roberta, folder, "tf", "--encoder-only")
    assert json.loads((folder / "bert_config.json").read_text())["model_type"] == "roberta"
    for name in ("dict.txt", "vocab.bpe"):
        symbols = [
            [line.split()[0] for line in (one / name).read_text().splitlines()]
            for one in (folder, roberta / "gpt2")
        ]
        assert symbols[0] == symbols[1]
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").unlink()
    assert answers(tamis, folder, "embed") == answers(tamis, roberta, "embed")
    convert(tamis, folder, tmp_path / "back", "hf")
    encoder = {
        name.removeprefix("roberta."): value
        for name, value in load_file(roberta / "model.safetensors").items()
        if name.startswith("roberta.")
    }
    assert_same_tensors(load_file(tmp_path / "back/model.safetensors"), encoder)


def test_a_bert_classifier_keeps_its_labels_and_settings_through_tensorflow(tamis, tiny_model, tmp_path):
    trained = with_head(tamis, tiny_model("bert"), "default", tmp_path)
    convert(tamis, trained, tmp_path / "tf", "tf")
    convert(tamis, tmp_path / "tf", tmp_path / "back", "hf")
    assert_same_tensors(
        load_file(tmp_path / "back/model.safetensors"), load_file(trained / "model.safetensors")
    )
    for name in ("tamis.json", "config.json"):
        assert json.loads((tmp_path / "back" / name).read_text()) == json.loads((trained / name).read_text())


def test_what_tensorflows_layouts_cannot_hold_is_refused_by_name(tamis, tiny_model, tmp_path):
    own = with_head(tamis, tiny_model("bert"), "mean-max", tmp_path)
    assert "its mean-max head" in tamis("convert", own, tmp_path / "tf", "--to", "tf", status=2).stderr
    assert (
        "no distilbert"
        in tamis("convert", tiny_model("distilbert"), tmp_path / "tf", "--to", "tf", status=2).stderr
    )
    for kind in ("hf", "torch"):
        assert convert(tamis, own, tmp_path / kind, kind)["left_out"] == {}
    assert answers(tamis, tmp_path / "hf") == answers(tamis, own)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("head", ["default", "cls", "mean", "mean-max"])
def test_onnx_runtime_gives_the_logits_of_every_family_and_head(tamis, tiny_model, tmp_path, family, head):
    folder = with_head(tamis, tiny_model(family), head, tmp_path)
    assert convert(tamis, folder, tmp_path / "model.onnx", "onnx")["max_difference"] < 1e-5
    for texts in ([random_texts(5, longest=70)], [["w1"]], [random_texts(3), random_texts(3, seed=1)]):
        assert (run_onnx(tmp_path / "model.onnx", folder, *texts) - Peer(folder)(*texts)).abs().max() < 1e-4


@pytest.mark.parametrize("activation", ["gelu_new", "relu"])
def test_a_plain_encoder_in_onnx_gives_hidden_states(tamis, tiny_model, tmp_path, activation):
    folder, texts = tiny_model("bert", classifier=False, hidden_act=activation), random_texts(4)
    convert(tamis, folder, tmp_path / "model.onnx", "onnx")
    inputs = AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")
    gaps = run_onnx(tmp_path / "model.onnx", folder, texts) - AutoModel.from_pretrained(folder)(**inputs)[0]
    assert gaps[inputs["attention_mask"] == 1].abs().max() < 1e-4


def test_twelve_layers_in_onnx_by_their_literal_names(tamis, roberta, tmp_path):
    convert(tamis, roberta, tmp_path / "model.onnx", "onnx")
    model = onnx.load(tmp_path / "model.onnx")
    assert [one.name for one in model.graph.input] == ["input_ids", "attention_mask"]
    assert json.loads({one.key: one.value for one in model.metadata_props}["labels"])[2] == "LABEL_2"
    written = {one.name: torch.tensor(onnx.numpy_helper.to_array(one)) for one in model.graph.initializer}
    for name, value in load_file(roberta / "model.safetensors").items():
        assert torch.equal(
            written[name.removeprefix("roberta.")], value if "embeddings" in name else value.t()
        ), name
    assert (run_onnx(tmp_path / "model.onnx", roberta, TEXTS) - Peer(roberta)(TEXTS)).abs().max() < 1e-4


@pytest.mark.parametrize("kind", KINDS)
def test_the_check_catches_layers_in_the_order_0_10_1(tamis, roberta, tmp_path, kind):
    convert(tamis, roberta, tmp_path / "shuffled", "hf")
    order, weights = [0, 10, *range(1, 10), 11], load_file(roberta / "model.safetensors")
    for name in list(weights):
        words = name.split(".")
        if "layer" in words:
            words[3] = str(order[int(words[3])])
            weights[name] = load_file(roberta / "model.safetensors")[".".join(words)].clone()
    save_file(weights, tmp_path / "shuffled/model.safetensors")
    convert(tamis, tmp_path / "shuffled", tmp_path / "wrong", kind, "--encoder-only")
    convert(tamis, roberta, tmp_path / "right", kind, "--encoder-only")
    assert (
        convert(tamis, roberta, tmp_path / "right", kind, "--encoder-only", "--check")["max_difference"]
        < 1e-4
    )
    done = tamis("convert", roberta, tmp_path / "wrong", "--to", kind, "--encoder-only", "--check", status=1)
    assert "its answers differ" in done.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_a_target_is_never_replaced_or_left_half_written(tamis, tiny_model, tmp_path, kind):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = ["convert", tiny_model("bert"), tmp_path / "target", "--to", kind]
    assert "too large" in tamis(*command, status=1, preexec_fn=small_disk).stderr
    assert os.listdir(tmp_path) == []
    assert "largest difference" in tamis(*command).stdout
    assert "exists already" in tamis(*command, status=2).stderr
    assert os.listdir(tmp_path) == ["target"]


def test_another_kind_of_head_is_left_out_with_a_warning(tamis, tiny_model, tmp_path):
    convert(tamis, tiny_model("bert"), tmp_path / "choice", "hf")
    config = tmp_path / "choice/config.json"
    config.write_text(config.read_text().replace("ForSequenceClassification", "ForMultipleChoice"))
    done = tamis("convert", tmp_path / "choice", tmp_path / "out", "--to", "hf", "--json")
    assert list(json_column(done, "left_out")[0]) == ["classifier.bias", "classifier.weight"]
    assert "not a text classifier's" in done.stderr


def test_the_check_sees_what_the_sample_texts_do_not(tamis, roberta, tmp_path):
    def complaint(kind, *more, status=1):
        return tamis(
            "convert", roberta, tmp_path / kind, "--to", kind, "--check", *more, status=status
        ).stderr

    convert(tamis, roberta, tmp_path / "hf", "hf")
    assert (
        "not in the format"
        in tamis(
            "convert", roberta, tmp_path / "hf", "--to", "tf", "--check", "--encoder-only", status=2
        ).stderr
    )
    weights = {name: value.clone() for name, value in load_file(roberta / "model.safetensors").items()}
    weights["roberta.embeddings.word_embeddings.weight"][-2] += 1
    save_file(weights, tmp_path / "hf/model.safetensors")
    assert "of embeddings.word_embeddings" in complaint("hf")
    config = tmp_path / "hf/config.json"
    config.write_text(config.read_text().replace("LABEL_0", "other"))
    assert "the labels" in complaint("hf")

    convert(tamis, roberta, tmp_path / "tf", "tf", "--encoder-only")
    dictionary = tmp_path / "tf/dict.txt"
    dictionary.write_text("".join(dictionary.read_text().splitlines(keepends=True)[::-1]))
    assert "the vocabulary files" in complaint("tf", "--encoder-only")
