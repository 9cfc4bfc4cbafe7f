"""Conversions judged by TensorFlow and fairseq themselves, and roberta-base from end to end."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from foreign_models import (
    TEXTS,
    answers,
    convert,
    copy_files,
    fairseq_state,
    save_fairseq,
    tensorflow_names,
    tiny_fairseq,
)
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tiny_models import json_column, save_tiny_model, write_rows

pytestmark = pytest.mark.full

HERE = Path(__file__).parent
ROBERTA = "FacebookAI/roberta-base"
VOCABULARY = ["dict.txt", "encoder.json", "vocab.bpe"]


def in_environment(tool):
    found = subprocess.run(
        [HERE / "../../scripts/tool-env.sh", tool], stdout=subprocess.PIPE, text=True, check=False
    )
    if found.returncode == 3:
        pytest.skip(f"{tool} is not installed, and cannot be here")
    found.check_returncode()

    def run(*arguments):
        command = [found.stdout.strip(), HERE / f"in_{tool}.py", *arguments]
        # fairseq predates torch's default of weights_only, and these files are the tests' own.
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            check=False,
            env=os.environ | {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"},
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def tensorflow():
    return in_environment("tensorflow")


def gap(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    return np.abs(np.array(actual) - np.array(expected)).max()


def first_row(tamis, model, rows):
    ids = json_column(tamis("tokenize", model, rows, "--json", "--text", "a,b"), "ids")[0]
    done = tamis("embed", model, rows, "--json", "--text", "a,b", "--pool", "none", "--precision", "f32")
    return ids, np.array(json_column(done, "embedding")[0])


def hidden_in_tensorflow(tensorflow, folder, ids, scratch):
    tensorflow(
        "forward",
        folder / "bert_model.ckpt",
        folder / "bert_config.json",
        json.dumps(ids),
        scratch / "out.npz",
    )
    return np.load(scratch / "out.npz")["hidden"]


def test_tensorflow_reads_every_tensor_of_twelve_layers_by_its_literal_name(tamis, tensorflow, tmp_path):
    source = save_tiny_model(tmp_path / "bert", "bert", layer_norm_eps=1e-6, layers=12)
    convert(tamis, source, tmp_path / "tf", "tf")
    tensorflow("read", tmp_path / "tf", tmp_path / "read.npz")
    names = {f"bert.{ours}": theirs for ours, theirs in tensorflow_names(12).items()}
    names |= {
        "bert.pooler.dense.weight": ("bert/pooler/dense/kernel", True),
        "bert.pooler.dense.bias": ("bert/pooler/dense/bias", False),
    }
    names |= {"classifier.weight": ("output_weights", False), "classifier.bias": ("output_bias", False)}
    read, weights = np.load(tmp_path / "read.npz"), load_file(source / "model.safetensors")
    assert sorted(read) == sorted(name for name, _ in names.values())
    for ours, value in weights.items():
        name, transposed = names[ours]
        assert np.array_equal(read[name], value.T if transposed else value), name


def test_what_tensorflow_writes_in_keras_robertas_layout(tamis, tensorflow, roberta, tmp_path):
    weights, variables = load_file(roberta / "model.safetensors"), {}
    for ours, (name, transposed) in tensorflow_names(12).items():
        value = weights[f"roberta.{ours}"].numpy()
        name = name if "/attention/" in name or "embeddings" in name else name.replace("/beta", "/bias")
        variables[f"encoder/{name}"] = (value.T if transposed else value).astype(np.float16)
    del variables["encoder/bert/embeddings/token_type_embeddings"]
    variables |= {
        "bert/embeddings/token_type_embeddings": np.zeros((2, 16)),
        "global_step": np.int64(3),
        "note": "a string",
    }
    np.savez(tmp_path / "variables.npz", **variables)
    folder = copy_files(roberta / "gpt2", tmp_path / "keras", *VOCABULARY)
    tensorflow("write", tmp_path / "variables.npz", folder / "tf_roberta.ckpt")
    config = json.loads((roberta / "config.json").read_text())
    kept = [key for key in config if key.endswith(("_size", "_layers", "_heads", "_embeddings", "_eps"))]
    (folder / "bert_config.json").write_text(json.dumps({key: config[key] for key in kept}))
    assert answers(tamis, folder, "embed") == answers(tamis, roberta, "embed")


def test_the_published_tensorflow_1_checkpoint(tamis, tensorflow, shared_data, tmp_path):
    folder = shared_data / "checkpoints/tf1-bert-tiny"
    done = tamis(
        "embed", folder, "--json", "--pool", "none", "--precision", "f32", input="all work and no play"
    )
    expected = hidden_in_tensorflow(tensorflow, folder, [2, 5, 6, 7, 8, 9, 3], tmp_path)
    assert gap(json_column(done, "embedding")[0], expected) < 1e-4


@pytest.mark.parametrize("verb", ["make", "load"])
def test_fairseqs_own_model_gives_the_same_answers(tamis, roberta, tmp_path, verb):
    """On a model that it wrote, and on the 2019 layout that the other tests write."""

    def with_lm_head(state):
        shapes = {
            "dense.weight": (16, 16),
            "dense.bias": (16,),
            "layer_norm.weight": (16,),
            "layer_norm.bias": (16,),
        }
        shapes["bias"] = state["decoder.lm_head.weight"].shape[:1]
        return state | {f"decoder.lm_head.{name}": torch.zeros(shape) for name, shape in shapes.items()}

    sizes = {"encoder_layers": 12, "encoder_embed_dim": 16, "encoder_ffn_embed_dim": 24, "max_positions": 64}
    folder = tiny_fairseq(
        roberta,
        tmp_path,
        change=with_lm_head,
        task="masked_lm",
        data=str(tmp_path),
        tokens_per_sample=64,
        seed=1,
        **sizes,
    )
    rows = json.loads(in_environment("fairseq")(verb, folder, json.dumps(TEXTS)).splitlines()[-1])
    assert json_column(tamis("tokenize", folder, "--json", input="\n".join(TEXTS)), "ids") == [
        row["ids"] for row in rows
    ]
    for file in folder.glob("*.pt"):
        assert gap(answers(tamis, file), [row["logits"] for row in rows]) < 1e-4
    for hidden, row in zip(answers(tamis, folder, "embed", "--pool", "none"), rows, strict=True):
        assert gap(hidden, row["hidden"]) < 1e-4


@pytest.fixture(scope="module")
def roberta_base(tamis, shared_data, tmp_path_factory):
    """As fairseq published it in 2019, and its conversion to TensorFlow."""
    folder = tmp_path_factory.mktemp("published")
    weights = {
        name: value.half() for name, value in load_file(hf_hub_download(ROBERTA, "model.safetensors")).items()
    }
    fairseq = save_fairseq(
        folder / "roberta.base", fairseq_state(weights, "2019-07", head=None), heads=12, pooler_dropout=0.0
    )
    copy_files(shared_data / "roberta-vocab", fairseq, *VOCABULARY)
    assert convert(tamis, fairseq, folder / "tf", "tf")["max_difference"] == 0
    return fairseq, folder / "tf"


def test_roberta_base_gives_fairseqs_published_answers(
    tamis, tensorflow, roberta_base, shared_data, tmp_path
):
    rows = write_rows(tmp_path / "pair.jsonl", a=["hello, world!"], b=["This is Roberta!"])
    ends = [
        [-0.0525, 0.0818, -0.0170, -0.0546, -0.0569, -0.0099],
        [-0.0473, 0.0748, -0.0419, -0.0892, -0.0595, -0.0281],
    ]
    for folder in roberta_base:
        ids, hidden = first_row(tamis, folder, rows)
        assert ids == [0, 42891, 6, 232, 328, 2, 2, 713, 16, 1738, 102, 328, 2]
        assert gap(hidden[[0, -1]][:, [0, 1, 2, -3, -2, -1]], ends) < 1e-4
    assert gap(hidden_in_tensorflow(tensorflow, folder, ids, tmp_path), hidden) < 1e-4
    written, published = (
        json.loads((one / "encoder.json").read_text()) for one in (folder, shared_data / "roberta-vocab")
    )
    assert written == published


def test_fifty_steps_from_tensorflow_match_fifty_from_the_hub(tamis, roberta_base, shared_data, tmp_path):
    options = [
        "--data",
        shared_data / "sst2/train.tsv",
        "--limit",
        200,
        "--batch-size",
        4,
        "--epochs",
        1,
        "--valid-fraction",
        0,
    ]
    for name, model in {"converted": roberta_base[1], "hub": ROBERTA}.items():
        assert (
            json.loads(tamis("train", "--model", model, "--out", tmp_path / name, "--json", *options).stdout)[
                "steps"
            ]
            == 50
        )
    converted, hub = (load_file(tmp_path / name / "model.safetensors") for name in ("converted", "hub"))
    assert converted.keys() == hub.keys()
    assert [name for name in hub if not torch.equal(converted[name], hub[name])] == []
