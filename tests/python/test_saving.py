"""A pickle or a saved folder gives the answers of the model in memory, wherever that came from."""

import json
import pickle
import shutil

import numpy as np
import pytest
from python_support import LABELS, NEW, ONE_STEP, TEXTS, TINY
from safetensors.numpy import load_file, save_file

from tamis import Classifier, InputError, Model, convert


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
    folder = shutil.copytree(saved, tmp_path / "m", ignore=shutil.ignore_patterns("*.safetensors"))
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
    folder = shutil.copytree(saved, tmp_path / "m")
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
