"""tamis.distill, and a cascade as a Model and a Classifier: saved and pickled whole."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from cli_support import json_rows

from tamis import Classifier, InputError, Model, distill

STORED = Path(__file__).resolve().parent.parent / "parity/format-1"
ROWS = [json.loads(line) for line in (STORED / "tasks.jsonl").read_text().splitlines()]
X, Y = ([row[name] for row in ROWS] for name in ("text", "topic"))
KEPT = STORED / "cascade"
TEACHER = STORED / "classes/model"
LESSON = {"layers": 1, "max_steps": 60, "learning_rate": 0.01, "threads": 1, "verbose": False}

pytestmark = pytest.mark.filterwarnings("ignore:.*also occur in the training data")


def test_it_answers_as_the_program_does(program):
    rows = json_rows(program("predict", KEPT, STORED / "tasks.jsonl", "--json"))
    classifier = Classifier.load(KEPT)
    model = classifier.model_
    assert classifier.predict(X).tolist() == [row["label"] for row in rows]
    assert model.handed_on(X).tolist() == [row["handed_on"] for row in rows]
    assert classifier.evaluate(X, Y).handed_on == model.handed_on(X).mean()
    assert model.info.cascade.metric == "accuracy"
    with pytest.raises(InputError, match="is a cascade"):
        model.embed(X)
    with pytest.raises(InputError, match="only a cascade"):
        Model(TEACHER).handed_on(X)


def test_it_is_saved_and_pickled_whole_without_its_folder(tmp_path):
    folder = shutil.copytree(KEPT, tmp_path / "gone")
    classifier = Classifier.load(folder, max_length=7)
    shutil.rmtree(folder)
    Model(TEACHER).save(tmp_path / "out")
    classifier.save(tmp_path / "out")
    assert not (tmp_path / "out/model.safetensors").exists()
    assert not np.array_equal(classifier.predict_proba(X), Classifier.load(KEPT).predict_proba(X))
    for copy in (Classifier.load(tmp_path / "out"), pickle.loads(pickle.dumps(classifier))):
        assert np.array_equal(copy.predict_proba(X), classifier.predict_proba(X))
        assert copy.model_.info.cascade == classifier.model_.info.cascade
    # Earlier releases refuse any format but 1, and would load one of the two models.
    assert [model.__getstate__()["format"] for model in (classifier.model_, Model(TEACHER))] == [2, 1]


def test_a_saved_model_replaces_it_whole(tmp_path):
    Model(KEPT).save(tmp_path)
    Model(TEACHER).save(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(path.name for path in TEACHER.iterdir())


def test_distill_makes_what_the_program_makes(program, tmp_path):
    made = distill(TEACHER, X, valid=(X, Y), out=tmp_path / "a", cascade=True, budget=3, **LESSON)
    rows = STORED / "tasks.jsonl"
    flags = ["--layers", 1, "--max-steps", 60, "--lr", 0.01, "--threads", 1, "--cascade", "--budget", 3]
    program("distill", TEACHER, "--data", rows, "--valid", rows, *flags, "--out", tmp_path / "b")
    for file in ("config.json", "tamis-small/tamis-int8.safetensors"):
        assert (tmp_path / "a" / file).read_bytes() == (tmp_path / "b" / file).read_bytes()
    assert (made.steps, made.student.handed_on) == (60, None)
    assert made.cascade.handed_on == Model(tmp_path / "a").info.cascade.handed_on
    assert made.teacher.scores == Model(TEACHER).evaluate(X, Y).scores


def test_distill_takes_several_labels_and_names_its_parameters(tmp_path):
    labels = [[row["low"], row["long"]] for row in ROWS]
    made = distill(STORED / "labels/model", X, valid=(X, labels), out=tmp_path / "a", **LESSON)
    assert made.cascade is None and list(made.student.classes) == ["low", "long"]
    with pytest.raises(InputError, match="budget is what a cascade may lose; give cascade too"):
        distill(TEACHER, X, valid=(X, Y), out=tmp_path / "b", budget=1, **LESSON)
    with pytest.raises(TypeError, match="epoch"):
        distill(TEACHER, X, valid=(X, Y), out=tmp_path / "b", epoch=1)


def test_saving_keeps_a_users_folder_with_a_members_name(tmp_path):
    mine = shutil.copytree(TEACHER, tmp_path / "tamis-small")
    with pytest.raises(InputError, match="Tamis did not make it"):
        Classifier.load(TEACHER).save(tmp_path)
    shutil.copytree(TEACHER, tmp_path, dirs_exist_ok=True)
    Classifier.load(TEACHER).save(tmp_path)
    with pytest.raises(InputError, match="in the way"):
        Classifier.load(KEPT).save(tmp_path)
    assert (mine / "model.safetensors").read_bytes() == (TEACHER / "model.safetensors").read_bytes()
