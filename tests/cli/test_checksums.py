"""A damaged file is refused by name and left as it is; a model changed on purpose has a way through."""

import json
import random
import shutil
import zlib

import pytest
from call_points import ROWS, STORED, contents
from cli_support import assert_one_line, delete_line, predict
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

# Written by the first release that had checksums, and never again.
SEALED = STORED.with_name("checksums")
EXPECTED = json.loads((SEALED / "expected.json").read_text())
TEXTS = EXPECTED["texts"]
RESUME = ["train", "--model", STORED / "classes/base", "--data", ROWS, "--valid", ROWS, *EXPECTED["flags"]]
WEIGHTS = "model.safetensors"


def assert_as_stored(tamis, folder, name):
    rows = predict(tamis, folder, TEXTS, "--logits")
    assert [row["logits"] for row in rows] == [pytest.approx(row, abs=0.01) for row in EXPECTED[name]]


@pytest.mark.parametrize("name", ["model", "cascade", "run"])
def test_stored_folders_with_checksums_still_open(tamis, tmp_path, name):
    folder = shutil.copytree(SEALED / name, tmp_path / name)
    if name == "run":
        assert "resuming after step" in tamis(*RESUME, "--out", folder, "--resume").stderr
    assert_as_stored(tamis, folder, name)


def test_the_checksum_is_zlibs_of_the_file_with_zeros_for_its_digits(sentiment_model):
    with safe_open(sentiment_model / WEIGHTS, "np") as file:
        weights = file.metadata()["tamis_crc32"]
    words = json.loads((sentiment_model / "tamis.json").read_text())["checksums"].split()
    listed = dict(zip(words[::2], words[1::2], strict=True))
    assert listed[WEIGHTS] == weights
    assert listed.keys() == {WEIGHTS, "config.json", "tamis.json", "tokenizer.json", "tokenizer_config.json"}
    for name, digits in listed.items():
        blank = (sentiment_model / name).read_bytes().replace(digits.encode(), b"00000000")
        assert f"{zlib.crc32(blank):08x}" == digits


@pytest.mark.parametrize(
    "name",
    [
        *(f"model/{file.name}" for file in sorted((SEALED / "model").iterdir())),
        *(
            "cascade/config.json",
            "cascade/tamis-small/tamis-int8.safetensors",
            "cascade/tamis-large/tamis.json",
        ),
        "run/tamis-state.safetensors",
    ],
)
def test_a_flipped_bit_is_refused_and_nothing_is_deleted(tamis, tmp_path, name):
    kind, generator = name.split("/")[0], random.Random(name)
    folder, file = shutil.copytree(SEALED / kind, tmp_path / kind), tmp_path / name
    whole = file.read_bytes()
    # A flip in the checksum's own key makes a whole file with no checksum.
    key = max(whole.find(b'"checksums"'), whole.find(b'"tamis_crc32"'))
    places = [place for place in range(len(whole)) if key < 0 or not key - 3 <= place < key + 14]
    for place in [len(whole) - 1, *generator.sample(places, 7)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << generator.randrange(8)
        file.write_bytes(damaged)
        before = contents(folder)
        words = [*RESUME, "--out", folder, "--resume"] if kind == "run" else ["predict", folder]
        assert file.name in tamis(*words, input="w1\n", status=2).stderr.splitlines()[-1], place
        assert contents(folder) == before


@pytest.mark.parametrize("share", [0.1, 0.6, 1])
def test_every_part_of_a_large_file_counts_for_every_reader(tamis, sentiment_model, tmp_path, share):
    file = shutil.copytree(sentiment_model, tmp_path / "model") / WEIGHTS
    damaged = bytearray(file.read_bytes())
    damaged[int(share * len(damaged)) - 1] ^= 1
    file.write_bytes(damaged)
    for words in (["predict"], ["info"], ["convert", "--to", "hf"]):
        more = [tmp_path / "out"] if words[0] == "convert" else []
        assert_one_line(tamis(*words, file.parent, *more, input="a", status=2), file, "fails its checksum")


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(SEALED / "model", tmp_path / "model")


def test_labels_that_were_renamed_on_purpose(tamis, model):
    before, config = predict(tamis, model, TEXTS), json.loads((model / "config.json").read_text())
    config["id2label"] = {id: name.upper() for id, name in config["id2label"].items()}
    (model / "config.json").write_text(json.dumps(config))
    way = f'delete the line "checksums" from {model / "tamis.json"}'
    assert_one_line(tamis("predict", model, input="w1", status=2), model / "config.json", way)
    delete_line(model / "tamis.json", "checksums")
    assert "warning" not in tamis("predict", model, input="w1").stderr
    for old, new in zip(before, predict(tamis, model, TEXTS), strict=True):
        assert new["scores"] == {name.upper(): score for name, score in old["scores"].items()}


def test_weights_that_transformers_saved_over_lose_the_calibration_aloud(tamis, model, tmp_path):
    from transformers import AutoModelForSequenceClassification

    further = AutoModelForSequenceClassification.from_pretrained(SEALED / "model")
    further.classifier.weight.data *= 2
    further.save_pretrained(model)
    assert_one_line(tamis("predict", model, input="w1", status=2), 'delete the line "checksums"')
    delete_line(model / "tamis.json", "checksums")
    assert "fitted to other weights, and are not used" in tamis("predict", model, input="w1").stderr
    bare = shutil.copytree(model, tmp_path / "bare", ignore=shutil.ignore_patterns("tamis*"))
    assert predict(tamis, model, TEXTS) == predict(tamis, bare, TEXTS)

    delete_line(model / "tamis.json", "calibrated_for")
    assert "warning" not in tamis("predict", model, input="w1").stderr
    assert "novelty" in predict(tamis, model, TEXTS)[0]


def test_weights_that_were_edited_under_their_old_metadata(tamis, model):
    with safe_open(model / WEIGHTS, "np") as file:
        metadata = file.metadata()
    save_file({name: -value for name, value in load_file(model / WEIGHTS).items()}, model / WEIGHTS, metadata)
    assert_one_line(tamis("predict", model, input="w1", status=2), 'without "tamis_crc32" in its metadata')


def test_a_missing_file_and_another_models_are_refused(tamis, model, tmp_path):
    (model / "tokenizer_config.json").unlink()
    assert_one_line(tamis("predict", model, input="w1", status=2), "tokenizer_config.json: is missing")
    cascade = shutil.copytree(SEALED / "cascade", tmp_path / "cascade")
    shutil.copytree(STORED / "classes/int8", cascade / "tamis-small", dirs_exist_ok=True)
    assert_one_line(tamis("predict", cascade, input="w1", status=2), "tamis-small/tamis-int8", "checksum")


def test_float_weights_beside_int8_ones_are_not_passed_over_in_silence(tamis, tmp_path):
    folder = shutil.copytree(SEALED / "cascade/tamis-large", tmp_path / "int8")
    tamis("convert", SEALED / "model", folder / "pytorch_model.bin", "--to", "torch")
    assert "and pytorch_model.bin beside it is not" in tamis("predict", folder, input="w1").stderr
