"""A pickle or a saved folder gives the answers of the model in memory, wherever that came from."""

import json
import os
import pickle
import shutil

import numpy as np
import pytest
from cli_support import editable_copy
from python_support import LABELS, NEW, ONE_STEP, TEXTS, TINY
from safetensors.numpy import load_file, save_file
from waiting import Paced

from tamis import Classifier, Error, InputError, Model, convert


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other") / "model"
    Classifier(TINY, **ONE_STEP).fit(TEXTS, LABELS).save(folder)
    return folder


def assert_copies_agree(classifier, folder):
    classifier.save(folder)
    for copy in (pickle.loads(pickle.dumps(classifier)), Classifier.load(folder)):
        np.testing.assert_array_equal(copy.predict_proba(NEW), classifier.predict_proba(NEW))


@pytest.mark.parametrize(("to", "name"), [("torch", "epoch[1].pt"), ("tf", "bert_model.ckpt")])
def test_a_checkpoint_beside_another_model(saved, other, to, name, tmp_path, monkeypatch):
    folder = shutil.copytree(other, tmp_path / "both")
    if to == "torch":
        convert(saved, folder / name, to=to)
    else:
        convert(saved, tmp_path / "tf", to=to)
        shutil.copytree(tmp_path / "tf", folder, dirs_exist_ok=True)
    monkeypatch.chdir(folder)
    classifier = Classifier.load(name, verbose=False)
    monkeypatch.chdir(tmp_path)
    assert_copies_agree(classifier, tmp_path / "copy")


@pytest.mark.parametrize("change", ["replaced", "joined", "deleted"])
def test_weights_that_must_be_read_again_may_not_change(saved, other, change, tmp_path):
    folder = editable_copy(saved, tmp_path / "m")
    (folder / "model.safetensors").unlink()
    convert(saved, folder / "pytorch_model.bin", to="torch")
    early, late = Classifier.load(folder), Classifier.load(folder)
    (folder / "notes.txt").write_text("mine")
    pickle.dumps(early)
    if change == "replaced":
        (folder / "pytorch_model.bin").unlink()
        convert(other, folder / "pytorch_model.bin", to="torch")
    elif change == "joined":
        shutil.copy(other / "model.safetensors", folder)
    else:
        shutil.rmtree(folder)
    assert_copies_agree(early, tmp_path / "copy")
    with pytest.raises(InputError, match="since it was loaded"):
        pickle.dumps(late)


@pytest.mark.parametrize(
    "cutting",
    [{"max_length": np.int64(4)}, {"max_length": 4, "long_text": "windows"}],
    ids=["head", "windows"],
)
def test_the_cutting_that_load_was_given(saved, cutting, tmp_path):
    assert_copies_agree(Classifier.load(saved, **cutting), tmp_path / "copy")


def test_only_the_shards_that_the_index_lists_are_the_models(fitted, saved, tmp_path):
    folder = editable_copy(saved, tmp_path / "m")
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").rename(folder / "model-backup.safetensors")
    shards = {name: f"part-{i % 2}.safetensors" for i, name in enumerate(tensors)}
    for shard in set(shards.values()):
        save_file({name: tensors[name] for name in tensors if shards[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))

    def weights_in(place):
        return sorted(path.stem for path in place.glob("*.safetensors"))

    assert_copies_agree(Classifier.load(folder), tmp_path / "copy")
    assert weights_in(tmp_path / "copy") == ["part-0", "part-1"]
    fitted.save(folder)
    assert weights_in(folder) == ["model", "model-backup"]


def test_an_encoder_replaces_its_own_copy(program, tmp_path):
    encoder = Model(TINY, max_length=4)
    for _ in range(2):
        encoder.save(tmp_path / "m")
    np.testing.assert_array_equal(Model(tmp_path / "m").embed(NEW), encoder.embed(NEW))
    assert Classifier(tmp_path / "m", **ONE_STEP).fit(TEXTS, LABELS).n_iter_ == 1
    program("info", tmp_path / "m")


@pytest.mark.parametrize("change", ["overwritten", "cut short", "renamed over"])
def test_a_loaded_model_keeps_its_answers_and_saves_no_others(saved, other, change, tmp_path):
    weights = shutil.copytree(saved, tmp_path / "m") / "model.safetensors"
    classifier = Classifier.load(weights.parent)
    if change == "renamed over":
        os.replace(shutil.copy(other / weights.name, tmp_path), weights)
        assert_copies_agree(classifier, tmp_path / "copy")
    else:
        weights.write_bytes((other / weights.name).read_bytes() if change == "overwritten" else b"")
        for save in (pickle.dumps, lambda model: model.save(tmp_path / "copy")):
            with pytest.raises(Error, match="since it was loaded"):
                save(classifier)
        assert os.listdir(tmp_path) == ["m"]
    np.testing.assert_array_equal(classifier.predict_proba(NEW), Classifier.load(saved).predict_proba(NEW))


def test_a_copy_with_another_length_has_checksums_of_its_own(saved, tmp_path):
    Classifier.load(saved, max_length=4).save(tmp_path / "copy")
    settings = tmp_path / "copy/tamis.json"
    settings.write_text(settings.read_text().replace('"max_length": 4', '"max_length": 5', 1))
    with pytest.raises(InputError, match="fails its checksum"):
        Classifier.load(tmp_path / "copy")


def test_saving_is_refused_where_a_run_writes_and_mends_what_a_kill_left(program, fitted, saved, tmp_path):
    rows, out = tmp_path / "rows.csv", tmp_path / "place/out"
    rows.write_text("text,label\n" + "good,a\nbad,b\n" * 8)
    with Paced(
        [program.path, "train", "--model", TINY, "--data", rows, "--max-steps", 2, "--out", out]
    ) as run:
        run.run_until("training on")
        with pytest.raises(InputError, match="another run is writing"):
            fitted.save(out)
        run.run_to_the_end()
    (out / "notes.txt").write_text("mine")
    out.rename(out.with_name("out.tamis-previous"))
    shutil.copytree(saved, out.with_name(".out.tamis-0123abcd"))
    assert_copies_agree(fitted, out)
    assert os.listdir(out.parent) == ["out"] and (out / "notes.txt").read_text() == "mine"
