"""Models in torch's, fairseq's and TensorFlow's files, read wherever a MODEL is."""

import json
import os
import pickle
import shutil
import zipfile

import pytest
import torch
from foreign_models import GENERATIONS, TEXTS, answers, convert, copy_files, tiny_fairseq
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tiny_models import Peer, distance, json_column, write_rows
from transformers import AutoTokenizer

HEAD = "classification_heads.sentence_classification_head"


def with_torch_weights(roberta, folder, state=None, name="pytorch_model.bin", **options):
    copy_files(roberta, folder, "config.json", "tokenizer.json", "tokenizer_config.json")
    torch.save(load_file(roberta / "model.safetensors") if state is None else state, folder / name, **options)
    return folder


def refusal(tamis, model):
    return tamis("info", model, status=2).stderr.splitlines()[-1]


@pytest.fixture(scope="module")
def expected(tamis, roberta):
    logits = answers(tamis, roberta)
    assert distance(logits, Peer(roberta)(TEXTS).detach()) < 1e-5
    return logits


@pytest.mark.parametrize("generation", GENERATIONS)
@pytest.mark.parametrize("legacy", [True, False])
def test_fairseq_in_every_generation_form_and_type(tamis, roberta, expected, tmp_path, generation, legacy):
    def typed(state):
        half = (GENERATIONS.index(generation) + legacy) % 2
        return {name: value.half() for name, value in state.items()} if half else state

    folder = tiny_fairseq(roberta, tmp_path, generation, typed, legacy=legacy, as_cfg=generation > "2021")
    assert answers(tamis, folder) == expected


def test_fairseq_labels_follow_its_dictionary_and_the_folder_trains(tamis, roberta, tmp_path):
    folder = tiny_fairseq(roberta, tmp_path / "fairseq")
    assert "label/dict.txt is missing" in tamis("info", folder).stderr
    (folder / "label").mkdir()
    (folder / "label/dict.txt").write_text("1 90\r\n0 70\r\n2 5\r\nmadeupword0000 0\r\n")
    (folder / "input0").mkdir()
    (folder / "dict.txt").rename(folder / "input0/dict.txt")
    file = (folder / "model.pt").rename(folder / "checkpoint3.pt")
    assert json.loads(tamis("info", file, "--json").stdout)["labels"] == ["1", "0", "2"]
    ids = json_column(tamis("tokenize", file, "--json", input="\n".join(TEXTS)), "ids")
    assert ids == AutoTokenizer.from_pretrained(roberta)(TEXTS)["input_ids"]

    rows = write_rows(tmp_path / "rows.jsonl", text=TEXTS, label=["a", "b"] * 2)
    tamis("train", "--model", folder, "--data", rows, "--out", tmp_path / "out", "--max-steps", 2)
    assert distance(answers(tamis, tmp_path / "out"), Peer(tmp_path / "out")(TEXTS).detach()) < 1e-5
    shutil.copy(file, folder / "checkpoint4.pt")
    assert "several checkpoints" in refusal(tamis, folder)


def test_one_of_several_fairseq_heads_is_chosen_by_name(tamis, roberta, expected, tmp_path):
    def second_head(state):
        return state | {
            name.replace(HEAD, "classification_heads.mnli"): -state[name] for name in state if HEAD in name
        }

    folder = tiny_fairseq(roberta, tmp_path / "fairseq", change=second_head)
    assert '"mnli"' in refusal(tamis, folder)
    result = convert(tamis, folder, tmp_path / "hf", "hf", "--head", "sentence_classification_head")
    assert answers(tamis, tmp_path / "hf") == expected
    assert sum("mnli" in name for name in result["left_out"]) == 4


@pytest.mark.parametrize(
    ("extra", "settings", "message"),
    [
        ("encoder.sentence_encoder.layer_norm.weight", {}, "normalize before each block"),
        ("encoder.sentence_encoder.layers.0.self_attn.bias_k", {}, "has no place"),
        (None, {"no_scale_embedding": False}, "scale their embeddings"),
        (None, {"pooler_activation_fn": "relu"}, "only tanh"),
        (None, {"activation_fn": "linear"}, "not implemented"),
        (None, {"encoder_attention_heads": None}, "encoder_attention_heads"),
    ],
)
def test_a_fairseq_model_that_would_give_other_answers_is_refused(
    tamis, roberta, tmp_path, extra, settings, message
):
    more = {extra: torch.ones(16)} if extra else {}
    assert message in refusal(
        tamis, tiny_fairseq(roberta, tmp_path, "2021-02", lambda state: state | more, **settings)
    )


def test_fairseq_xlmr_takes_its_tokenizer_from_sentencepiece(tamis, tmp_path):
    import sentencepiece

    shutil.copy(hf_hub_download("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"), tmp_path)
    model = sentencepiece.SentencePieceProcessor(str(tmp_path / "sentencepiece.bpe.model"))
    lines = [f"{piece} 1\n" for piece in model.id_to_piece(list(range(3, model.vocab_size())))]
    (tmp_path / "dict.txt").write_text("".join(lines))
    ids = json_column(tamis("tokenize", tmp_path, "--json", input="Hello world!\n<mask>"), "ids")
    assert ids == [[0, 35378, 8999, 38, 2], [0, 250001, 2]]
    (tmp_path / "dict.txt").write_text("".join(lines[::-1]))
    assert "line 1 of dict.txt" in tamis("tokenize", tmp_path, input="a", status=2).stderr


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("legacy", [True, False])
def test_torch_tensors_that_share_storage_with_offsets_and_strides(
    tamis, roberta, expected, tmp_path, legacy, protocol
):
    weights = load_file(roberta / "model.safetensors")
    flat = torch.cat([value.t().flatten() for value in weights.values()])
    pieces = flat.split([value.numel() for value in weights.values()])
    views = {
        name: torch.nn.Parameter(piece.view(value.t().shape).t())
        for (name, value), piece in zip(weights.items(), pieces, strict=True)
    }
    views["roberta.embeddings.position_ids"] = torch.arange(66).expand(1, -1)
    options = {"_use_new_zipfile_serialization": not legacy, "pickle_protocol": protocol}
    assert answers(tamis, with_torch_weights(roberta, tmp_path, views, **options)) == expected


def test_sharded_torch_weights_and_an_index_that_leaves_the_folder(tamis, roberta, expected, tmp_path):
    weights, places = load_file(roberta / "model.safetensors"), {}
    for shard in range(2):
        part = dict(list(weights.items())[shard::2])
        with_torch_weights(roberta, tmp_path, part, f"part-{shard}.bin")
        places |= dict.fromkeys(part, f"part-{shard}.bin")
    index = tmp_path / "pytorch_model.bin.index.json"
    index.write_text(json.dumps({"weight_map": places}))
    assert answers(tamis, tmp_path) == expected
    index.write_text(index.read_text().replace("part-1", "../part-1"))
    assert "not a file of the same folder" in refusal(tamis, tmp_path)


def test_nothing_in_a_pickle_is_run(tamis, roberta, expected, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    saved = {"trap": Trap(), "state_dict": load_file(roberta / "model.safetensors")}
    assert answers(tamis, with_torch_weights(roberta, tmp_path, saved)) == expected
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("legacy", [True, False])
def test_a_torch_file_that_is_cut_short_or_is_something_else(tamis, roberta, tmp_path, legacy):
    options = {"_use_new_zipfile_serialization": not legacy}
    file = with_torch_weights(roberta, tmp_path, **options) / "pytorch_model.bin"
    whole = file.read_bytes()
    for size in (40, 3000, len(whole) // 2, len(whole) - 30):
        file.write_bytes(whole[:size])
        assert "damaged or cut short" in refusal(tamis, tmp_path)
    file.write_bytes(pickle.dumps({"a": 1}))
    assert "not a file that torch.save wrote" in refusal(tamis, tmp_path)
    file.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal(tamis, tmp_path)
    torch.save(torch.nn.Linear(2, 2), file, **options)
    assert "state_dict()" in refusal(tamis, tmp_path)
    torch.save({"huge": torch.ones(1).expand(1 << 20, 1 << 20)}, file, **options)
    assert "far more bytes" in refusal(tamis, tmp_path)


def test_a_zip_with_a_flipped_bit_or_a_bomb(tamis, roberta, tmp_path):
    file = with_torch_weights(roberta, tmp_path) / "pytorch_model.bin"
    whole = bytearray(file.read_bytes())
    whole[
        whole.index(load_file(roberta / "model.safetensors")["classifier.dense.bias"].numpy().tobytes())
    ] ^= 1
    file.write_bytes(whole)
    assert "fails its checksum" in refusal(tamis, tmp_path)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/data.pkl", bytes(20_000_000))
    assert "far more bytes" in refusal(tamis, tmp_path)


def test_published_files(tamis, shared_data, tmp_path):
    checkpoints = shared_data / "checkpoints"
    assert '"transformer_tiny" model, not a RoBERTa' in refusal(tamis, checkpoints / "fairseq-toy")
    assert "not a fairseq checkpoint" in refusal(tamis, checkpoints / "torch-legacy")
    done = tamis("tokenize", shared_data / "roberta-vocab", "--json", input="Hello world!\n<mask>")
    assert json_column(done, "ids") == [[0, 31414, 232, 328, 2], [0, 50264, 2]]

    result = convert(tamis, checkpoints / "tf1-bert-tiny", tmp_path / "hf", "hf")
    assert (len(result["converted"]), len(result["left_out"])) == (39, 100)
    assert json_column(tamis("tokenize", tmp_path / "hf", "--json", input="Jack"), "ids") == [[2, 11, 3]]


def test_a_tensorflow_folder_that_does_not_say_what_it_is(tamis, tiny_model, tmp_path):
    folder = tmp_path / "tf"
    convert(tamis, tiny_model("bert"), folder, "tf")
    logits = answers(tamis, folder / "bert_model.ckpt")
    config = json.loads((folder / "bert_config.json").read_text())
    del config["model_type"]
    (folder / "bert_config.json").write_text(json.dumps(config))
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (folder / name).unlink()
    assert answers(tamis, folder) == logits

    def ids():
        return json_column(tamis("tokenize", folder, "--json", input="W1"), "ids")[0][1]

    assert ids() == 6
    (folder / "vocab.txt").write_text((folder / "vocab.txt").read_text().replace("w39", "W1"))
    assert ids() == 44
    shutil.copy(folder / "bert_config.json", folder / "config.json")
    assert ids() == 44
    (folder / "model.ckpt-0.index").write_text("an older one, which the file `checkpoint` does not name")
    tamis("info", folder)
    (folder / "bert_config.json").write_text(json.dumps(config | {"do_lower_case": True}))
    assert ids() == 6
    (folder / "dict.txt").touch()
    assert 'add "model_type"' in refusal(tamis, folder)


@pytest.mark.parametrize("suffix", ["index", "data-00000-of-00001"])
def test_a_damaged_tensorflow_checkpoint(tamis, tiny_model, tmp_path, suffix):
    convert(tamis, tiny_model("bert"), tmp_path / "tf", "tf")
    file = tmp_path / f"tf/bert_model.ckpt.{suffix}"
    whole = file.read_bytes()
    for damaged in (whole[:-9], whole[:100] + bytes([whole[100] ^ 1]) + whole[101:], b""):
        file.write_bytes(damaged)
        assert f"{file}: damaged or cut short" in refusal(tamis, tmp_path / "tf")


def test_fairseqs_dictionary_numbers_the_tokens_whatever_lies_beside_it(tamis, roberta, expected, tmp_path):
    spare = {"encoder.sentence_encoder.layers.3.fc1_weight": torch.zeros(24, 16)}
    folder = tiny_fairseq(roberta, tmp_path, "2021-02", lambda state: state | spare)
    (folder / "encoder.json").rename(folder / "vocab.json")
    (folder / "vocab.bpe").rename(folder / "merges.txt")
    assert answers(tamis, folder) == expected
    lines = (folder / "dict.txt").read_text().splitlines(keepends=True)
    (folder / "dict.txt").write_text("".join(lines[:-1]))
    assert "may be cut short" in tamis("info", folder).stderr
    (folder / "dict.txt").write_text("".join(lines[:100]))
    assert "only some tokens" in refusal(tamis, folder)


def test_the_earliest_pytorch_folders(tamis, tiny_model, tmp_path):
    convert(tamis, tiny_model("bert"), tmp_path / "tf", "tf")
    folder = copy_files(tmp_path / "tf", tmp_path / "old", "vocab.txt")
    config = json.loads((tmp_path / "tf/bert_config.json").read_text())
    del config["model_type"], config["architectures"]
    (folder / "bert_config.json").write_text(json.dumps(config))
    weights = load_file(tiny_model("bert") / "model.safetensors")
    torch.save({f"module.{name}": value for name, value in weights.items()}, folder / "pytorch_model.bin")
    assert answers(tamis, folder) == answers(tamis, tiny_model("bert"))
    (folder / "pytorch_model.bin").rename(folder / "part.bin")
    places = {f"module.{name}": "part.bin" for name in weights}
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": places}))
    assert answers(tamis, folder) == answers(tamis, tiny_model("bert"))
