"""Few labels, no labels, abstaining, selecting and comparing, from Python."""

import json
import pickle

import numpy as np
import pytest
from cli_support import ENCODER, predict, write_csv
from python_support import LABELS, LIKED, NEW, ONE_STEP, TEXTS, TINY, TOPICS
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from tamis import Classifier, Embedder, InputError, Model, Regressor

FITTED = {"head": "mean-norm", "threads": 1, "verbose": False}
CLASSES = ["travel", "food", "music"]


@pytest.fixture(scope="module")
def topics():
    return Classifier(TINY, **FITTED).fit(TEXTS[:30], TOPICS[:30])


def test_few_labels_are_cross_validated_and_saved_with_their_modules(topics, tmp_path):
    assert topics.validation_.cross_validated and topics.validation_.rows == 30
    pickle.loads(pickle.dumps(topics)).save(tmp_path / "model")
    assert json.loads((tmp_path / "model/tamis-output/config.json").read_text())["out_features"] == 3
    assert np.array_equal(Classifier.load(tmp_path / "model").predict_proba(NEW), topics.predict_proba(NEW))
    Classifier(TINY, **ONE_STEP).fit(TEXTS, TOPICS).save(tmp_path / "model")
    assert not {"modules.json", "tamis-output"} & {file.name for file in (tmp_path / "model").iterdir()}


def test_decision_function_and_top_k_follow_the_probabilities(topics):
    assert softmax(topics.decision_function(TEXTS), axis=1) == pytest.approx(
        topics.predict_proba(TEXTS), abs=1e-6
    )
    labels, scores = topics.top_k(TEXTS, 2)
    assert list(labels[:, 0]) == list(topics.predict(TEXTS))
    assert scores == pytest.approx(np.sort(topics.predict_proba(TEXTS))[:, :0:-1], abs=1e-6)
    for head in ("default", "mean-max"):
        binary = Classifier(TINY, head=head, **ONE_STEP).fit(TEXTS, LIKED)
        assert expit(binary.decision_function(NEW)) == pytest.approx(
            binary.predict_proba(NEW)[:, 1], abs=1e-6
        )


def test_sample_weight():
    weighed = Regressor(TINY, **FITTED).fit(["the soup"] * 4, [0, 10, 0, 99], sample_weight=[1, 6, 1, 0])
    assert weighed.predict(["the soup"]) == pytest.approx([7.5], abs=0.01)
    with pytest.raises(InputError, match="sample_weight"):
        Classifier(TINY, **ONE_STEP).fit(TEXTS, LABELS, sample_weight=[1])


def test_a_time_is_seconds_or_a_duration():
    for time in (1, 1.5, "1s"):
        assert Classifier(TINY, time=time, **ONE_STEP).fit(TEXTS, LABELS).n_iter_ == 1
    with pytest.raises(InputError, match=r"^time is"):
        Classifier(TINY, time="soon", **ONE_STEP).fit(TEXTS, LABELS)


def test_zero_shot_and_fitting_with_no_labels(program, tmp_path):
    texts = [f"I think that {text}" for text in TEXTS[:40]]
    zero_shot = pickle.loads(pickle.dumps(Classifier.load(ENCODER, classes=CLASSES, verbose=False)))
    assert list(zero_shot.predict(texts)) == [
        row["label"] for row in predict(program, ENCODER, texts, "--classes", *CLASSES)
    ]
    with pytest.raises(InputError, match="zero-shot"):
        zero_shot.save(tmp_path / "model")
    fitted = Classifier(classes=CLASSES, max_steps=2, verbose=False).fit(
        texts[:30], valid=(texts[30:], TOPICS[30:40])
    )
    assert list(fitted.classes_) == sorted(CLASSES) and fitted.validation_.scores["accuracy"] >= 0.9
    assert fitted.score(texts[30:], TOPICS[30:40]) == fitted.validation_.scores["accuracy"]
    with pytest.raises(InputError, match="no labels"):
        Classifier(classes=CLASSES).fit(texts, TOPICS[:40])
    with pytest.raises(InputError, match="classes must be a list"):
        Model(ENCODER, classes="food")


def test_abstaining_is_the_programs(program, tmp_path):
    classifier = Classifier(TINY, **FITTED).fit(TEXTS[:40], LIKED[:40])
    score = classifier.score(TEXTS, LIKED)
    classifier.abstain(TEXTS[40:], LIKED[40:], accuracy=0.8, data=TEXTS[:40])
    assert (
        classifier.model_.info.abstention.known_rows == len(TEXTS) and classifier.score(TEXTS, LIKED) == score
    )
    texts = [*NEW, "Who invented algebra in 820?"]
    assert list(pickle.loads(pickle.dumps(classifier)).predict(texts)) == [True, False, None]
    assert list(classifier.model_.abstains(texts)) == [False, False, True]
    classifier.save(tmp_path / "model")
    rows = predict(program, tmp_path / "model", texts)
    assert [row["label"] for row in rows] == ["True", "False", None]
    assert classifier.model_.novelty(texts) == pytest.approx([row["novelty"] for row in rows])
    evaluation = classifier.evaluate(texts, ["True", "False", "other"])
    assert (evaluation.scores["coverage"], evaluation.out_of_scope_rows) == (pytest.approx(2 / 3), 1)


def test_select_is_the_programs(program, fitted, saved, tmp_path):
    pool = write_csv(tmp_path / "pool.csv", ["text"], [[text] for text in TEXTS[10:]])
    lines = program("select", saved, pool, "--rows", 5, "--json").stdout.splitlines()
    assert list(fitted.select(TEXTS, 5, labelled=TEXTS[:10])) == [
        json.loads(line)["line"] + 8 for line in lines
    ]


def test_compare(fitted):
    other = Classifier(TINY, **ONE_STEP).fit(TEXTS, LABELS)
    found = fitted.compare(other, TEXTS, LABELS)
    assert found.differences["accuracy"] == pytest.approx(
        fitted.score(TEXTS, LABELS) - other.score(TEXTS, LABELS)
    )
    assert 0 < found.intervals["accuracy"][0] < found.differences["accuracy"]
    assert list(found.rows) == list(np.flatnonzero(fitted.predict(TEXTS) != other.predict(TEXTS)))


def test_an_embedder_is_a_step_of_a_pipeline():
    embedder = Embedder(TINY, threads=1, verbose=False)
    assert cross_val_score(make_pipeline(embedder, LogisticRegression(C=30)), TEXTS, TOPICS, cv=2).min() > 0.9
    raw = Model(TINY, verbose=False).embed(NEW)
    assert embedder.fit_transform(iter(NEW)) == pytest.approx(
        raw / np.linalg.norm(raw, axis=1, keepdims=True)
    )
    assert embedder.set_output(transform="pandas").transform(NEW).columns[0] == "embedding_0"


def test_a_saved_sentence_encoder_is_still_one(program, tmp_path):
    Model(ENCODER, verbose=False).save(tmp_path / "encoder")
    assert program("predict", tmp_path / "encoder", "--classes", *CLASSES, input="soup").stderr == ""
