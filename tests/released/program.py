"""A user's program, written against 0.1.0: program.py STORED, in an empty folder.

If it fails, mend the package and not this.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
from sklearn.base import clone

import tamis

STORED = Path(sys.argv[1])
ROWS = [json.loads(line) for line in (STORED / "tasks.jsonl").read_text().splitlines()]
X, TOPICS, LOW, LONG, VALUES = (
    [row[key] for row in ROWS] for key in ("text", "topic", "low", "long", "value")
)
RUNNING = {"precision": "f32", "device": "cpu", "threads": 1, "verbose": False}
# Each parameter's default, and another value.
PARAMETERS = {
    "revision": (None, None),
    "head": (None, "mean-max"),
    "max_length": (None, 8),
    "long_text": (None, "windows"),
    "max_windows": (None, 2),
    "freeze_layers": (0, 1),
    "dropout": (None, 0.05),
    "head_dropout": (None, 0.2),
    "epochs": (None, None),
    "max_steps": (None, 4),
    "batch_size": (None, 8),
    "token_budget": (None, 64),
    "learning_rate": (None, 1e-3),
    "schedule": ("linear", "constant"),
    "warmup": (None, 0.25),
    "weight_decay": (0.01, 0.1),
    "clip": (1.0, 0.5),
    "shuffle": (True, False),
    "fast": (False, True),
    "valid_fraction": (None, 0.25),
    "eval_every": (None, 2),
    "metric": (None, "loss"),
    "patience": (None, 5),
    "random_state": (0, 3),
    "precision": ("auto", "f32"),
    "device": ("auto", "cpu"),
    "threads": (None, 1),
    "verbose": (True, False),
}
DEFAULTS, OTHERS = ({name: pair[which] for name, pair in PARAMETERS.items()} for which in (0, 1))


def refusal(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except tamis.InputError as error:
        assert isinstance(error, tamis.Error) and isinstance(error, ValueError)
        return str(error)
    raise AssertionError("it was accepted")


def use_a_model():
    model = tamis.Model(
        STORED / "classes/model", revision=None, max_length=16, long_text="head-tail", **RUNNING
    )
    info = model.info
    assert isinstance(info, tamis.ModelInfo) and info.parameters > 0 and info.base_model
    assert (info.family, info.layers, info.hidden_size, info.attention_heads) == ("bert", 2, 8, 2)
    assert (info.max_length, info.task, info.labels) == (16, "single-label", ["a", "b", "c"])
    assert (info.text_columns, info.label_columns) == (["text"], ["topic"])
    assert model.scores(X=X).shape == (120, 3) and model.embed(X, pool="cls").shape == (120, 8)

    found = model.evaluate(X=X, y=TOPICS, by=LOW)
    assert isinstance(found, tamis.Evaluation) and found.rows == np.sum(found.confusion) == 120
    assert found.intervals["accuracy"][0] <= found.scores["accuracy"] and found.positive is None
    assert found.classes["a"].keys() >= {"support", "precision", "recall", "f1"}
    assert found.groups.keys() == {"0", "1"} and found.truncated_rows == 0

    seen = model.attention(text="w1", pair="w2")
    assert isinstance(seen, tamis.Attention) and seen.weights.shape == (2, 2, 5, 5)
    assert seen.tokens[1] == "w1" and not seen.truncated

    reasons = model.explain(X="w1 w2", label="b", steps=2, logits=True)
    (why,) = reasons
    assert (
        isinstance(reasons, tamis.Explanations) and isinstance(why, tamis.Explanation) and reasons[0] == why
    )
    assert abs(sum(why.token_attributions) - (why.score - why.baseline_score) - why.gap) < 1e-4
    assert (why.label, why.steps, len(why.tokens), why.truncated) == ("b", 2, 4, False)
    assert [word for word, _ in why.words] == ["w1", "w2"] and why.gap_is_large in (True, False)

    for page in (found, seen, reasons):
        page.save(path="page.html")
        assert Path("page.html").read_text() == page.html and "iframe" in page._repr_html_()
    model.save(path="copy")
    keywords = {"revision": None, "head": None, "encoder_only": True, "threads": 1, "verbose": False}
    for check in (False, True):
        done = tamis.convert(source="copy", target="encoder.pt", to="torch", check=check, **keywords)
        assert isinstance(done, tamis.Conversion) and done.max_difference <= done.tolerance
        assert done.converted and "classifier.weight" in done.left_out


def fit_estimators():
    assert tamis.Regressor().get_params().items() >= (DEFAULTS | {"model": None}).items()
    assert (
        tamis.Classifier().get_params().items()
        >= (DEFAULTS | {"class_weight": None, "calibrate": True}).items()
    )
    base = STORED / "classes/base"
    classifier = clone(tamis.Classifier(base, **OTHERS, class_weight={0: 1, 1: 2}, calibrate=False))
    assert classifier.fit(X=X, y=LOW, groups=range(120)) is classifier and classifier.n_iter_ == 4
    assert classifier.classes_.tolist() == [0, 1] and classifier.model_.info.max_length == 8
    assert classifier.validation_.positive == "1" and [one["step"] for one in classifier.history_] == [2, 4]
    accuracy = classifier.evaluate(X=X, y=LOW, by=TOPICS).scores["accuracy"]
    assert abs(classifier.score(X=X, y=LOW, sample_weight=None) - accuracy) < 1e-6
    assert len(classifier.explain(X=X[:2], label=1, steps=1, logits=False)) == 2
    assert classifier.attention(text="w1", pair=None).tokens[1] == "w1"
    classifier.save(path="fitted")
    for again in (tamis.Classifier.load(path="fitted", **RUNNING), pickle.loads(pickle.dumps(classifier))):
        assert np.array_equal(again.predict_proba(X=X), classifier.predict_proba(X))

    quick = tamis.Classifier(model=base, epochs=1, class_weight="balanced", **RUNNING)
    both = np.column_stack([LOW, LONG])
    assert quick.fit(X, both, valid=(X, both)).predict(X=X).shape == (120, 2)
    audit = quick.audit(X=X, y=TOPICS, folds=2, groups=None)
    assert isinstance(audit, tamis.Audit) and audit.doubt[audit.ranking[0]] == audit.doubt.max()
    assert set(audit.suggested) <= set(TOPICS) and audit.scores.shape == (120, 3)
    assert isinstance(audit.conflicts, list) and audit.evaluation.rows == 120

    regressor = tamis.Regressor(base, **OTHERS).fit(X, VALUES)
    assert regressor.predict(X=X).shape == (120,) and regressor.score(X=X, y=VALUES, sample_weight=None) <= 1
    assert tamis.Regressor.load(STORED / "values/model", **RUNNING).model_.info.task == "regression"

    assert "learning_rate" in refusal(quick.set_params(learning_rate=-1).fit, X, TOPICS)
    assert "Regressor" in refusal(tamis.Classifier.load, STORED / "values/model")
    assert issubclass(tamis.Error, RuntimeError) and tamis.__version__


def open_what_python_stored():
    """Both are one model, fitted with the classes 10, 20 and 30."""
    pickled = pickle.loads((STORED / "python/classifier.pickle").read_bytes())
    expected = json.loads((STORED / "python/expected.json").read_text())
    for stored in (pickled, tamis.Classifier.load(STORED / "python/saved", **RUNNING)):
        assert stored.classes_.tolist() == [10, 20, 30] and stored.classes_.dtype == np.int16
        np.testing.assert_allclose(stored.predict_proba(X[: len(expected)]), expected, atol=1e-5)
    assert clone(pickled).max_steps == 1


use_a_model()
fit_estimators()
open_what_python_stored()
