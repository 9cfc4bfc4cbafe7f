"""Classifier and Regressor: the command's results, and scikit-learn's conventions."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from cli_support import predict, write_csv
from python_support import LABELS, LIKED, NEW, ONE_STEP, QUICK, TEXTS, TINY, TOPICS
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tamis import Classifier, InputError, Regressor


def test_it_learns(fitted):
    assert fitted.predict(NEW).tolist() == ["positive", "negative"]
    assert fitted.classes_.tolist() == ["negative", "positive"]
    assert fitted.score(TEXTS, LABELS) > 0.95
    assert fitted.predict_proba(NEW).argmax(axis=1).tolist() == [1, 0]
    assert fitted.history_[-1]["step"] == fitted.n_iter_
    assert fitted.validation_.scores["accuracy"] == max(one["accuracy"] for one in fitted.history_)
    assert fitted.predict([]).shape == (0,) and fitted.predict_proba([]).shape == (0, 2)


def test_fit_makes_the_commands_weights_and_predict_its_scores(program, fitted, saved, tmp_path):
    file = write_csv(tmp_path / "rows.csv", ["text", "label"], zip(TEXTS, LABELS, strict=True))
    flags = ["--epochs", 6, "--batch-size", 8, "--lr", 5e-4, "--threads", 1]
    program("train", "--model", TINY, "--data", file, "--out", tmp_path / "m", *flags)
    assert (tmp_path / "m/model.safetensors").read_bytes() == (saved / "model.safetensors").read_bytes()
    scores = [list(row["scores"].values()) for row in predict(program, saved, TEXTS)]
    np.testing.assert_allclose(fitted.predict_proba(TEXTS), scores, atol=1e-6)
    assert Classifier.load(tmp_path / "m").predict(NEW).tolist() == ["positive", "negative"]


def test_many_texts_keep_their_order(fitted):
    np.testing.assert_allclose(
        fitted.predict_proba(TEXTS * 20), np.tile(fitted.predict_proba(TEXTS), (20, 1)), atol=1e-5
    )


@pytest.mark.parametrize(
    "pair",
    [(False, True), (10, 9), (-1, 1), (0.0, 1.0), ("yes", "no"), ("10", "9"), ("é, ü", "a|b")],
    ids=str,
)
def test_labels_come_back_as_they_were_given_even_from_a_folder(pair, tmp_path):
    y = np.array(pair)[np.array(LIKED, dtype=int)]
    made = Classifier(TINY, **QUICK | {"epochs": 3}).fit(TEXTS, y)
    made.save(tmp_path / "m")
    for classifier in (made, Classifier.load(tmp_path / "m")):
        assert [repr(one) for one in classifier.predict(NEW).tolist()] == [repr(pair[1]), repr(pair[0])]
        assert classifier.classes_.tolist() == sorted(pair)
        assert classifier.classes_[classifier.predict_proba(NEW).argmax(axis=1)][0] == pair[1]


@pytest.mark.parametrize("named", [True, False])
def test_several_labels_a_row(named):
    y = pd.DataFrame({"liked": LIKED, "food": [topic == "food" for topic in TOPICS]})
    y = y if named else y.to_numpy(dtype=int)
    classifier = Classifier(TINY, **QUICK | {"epochs": 10}).fit(TEXTS, y)
    assert classifier.classes_.tolist() == (["liked", "food"] if named else [0, 1])
    assert classifier.predict(["the soup was awful", "the song was great"]).tolist() == [[0, 1], [1, 0]]
    assert classifier.evaluate(TEXTS, y).scores["f1"] > 0.9


def test_a_base_classifiers_order_does_not_move_the_columns(tmp_path):
    y = pd.DataFrame({"liked": LIKED, "food": [topic == "food" for topic in TOPICS]})
    Classifier(TINY, **ONE_STEP).fit(TEXTS, y).save(tmp_path / "base")
    again = Classifier(tmp_path / "base", **ONE_STEP).fit(TEXTS, y[["food", "liked"]])
    assert again.classes_.tolist() == again.model_.info.labels == ["food", "liked"]


def test_pairs_and_values():
    X, y = list(zip(TOPICS, TEXTS, strict=True)), [4.5 if liked else 1.0 for liked in LIKED]
    regressor = Regressor(TINY, **QUICK | {"epochs": 10}).fit(X, y)
    assert is_regressor(regressor) and regressor.score(X, y) > 0.8
    with pytest.raises(InputError, match="trained on pairs"):
        regressor.predict(NEW)


def test_given_validation_rows_and_class_weights():
    weighted = Classifier(TINY, max_steps=20, learning_rate=5e-4, class_weight={True: 100}, calibrate=False)
    with pytest.warns(UserWarning) as caught:
        weighted.set_params(verbose=False).fit(TEXTS, LIKED, valid=(TEXTS[:30], LIKED[:30]))
    assert weighted.validation_.rows == 30 and weighted.predict(TEXTS).all()
    assert "30 of the 30 validation rows also occur" in str(caught[0].message)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("names", [["0.2", "0.5", "0.7"], ["<=50K", "=", ">50K"]], ids=str)
def test_names_that_look_like_shares_or_weights(names):
    weights = {names[0]: 2, names[1]: 3}
    classifier = Classifier(TINY, **ONE_STEP, class_weight=weights).fit(TEXTS, names * 48)
    assert classifier.classes_.tolist() == names
    assert [one["support"] for one in classifier.evaluate(TEXTS, names * 48).classes.values()] == [48] * 3


@pytest.mark.parametrize("weights", [{True: 9}, {1.0: 9}, {0: 1, 1: 9, 2: 5}], ids=str)
def test_class_weights_are_looked_up_as_scikit_learn_does(weights):
    def scores(class_weight):
        classifier = Classifier(TINY, **ONE_STEP, warmup=0, class_weight=class_weight)
        return classifier.fit(TEXTS, np.array(LIKED, dtype=int)).predict_proba(NEW).tolist()

    assert scores(weights) == scores({1: 9}) != scores(None)


def test_cloning_and_the_unfitted_state(fitted):
    copy = clone(fitted)
    assert is_classifier(copy) and copy.get_params() == fitted.get_params()
    assert repr(Classifier("m", epochs=2)) == "Classifier(epochs=2, model='m')"
    with pytest.raises(NotFittedError):
        copy.predict(NEW)


def test_cross_val_score_of_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), Classifier(TINY, **QUICK))
    assert cross_val_score(pipeline, np.array(TEXTS), LABELS, cv=2, scoring="roc_auc").min() > 0.9


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_grid_search_in_two_processes():
    grid = {"learning_rate": np.array([1e-9, 5e-4])}
    search = GridSearchCV(
        Classifier(TINY, **QUICK | {"threads": None}), grid, cv=2, n_jobs=2, error_score="raise"
    )
    search.fit(pd.Series(TEXTS), pd.Series(LABELS))
    assert search.best_params_ == {"learning_rate": 5e-4} and search.best_score_ > 0.9
    assert search.predict(NEW).tolist() == ["positive", "negative"]


def test_a_pickle_needs_no_folder(fitted, run_script, tmp_path):
    fitted.save(tmp_path / "m")
    loaded = Classifier.load(tmp_path / "m")
    (tmp_path / "m/model.safetensors").unlink()
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(loaded))
    code = """
        import pickle, sys
        print(pickle.load(open("model.pickle", "rb")).predict_proba(sys.argv[1:]).tolist())
    """
    assert json.loads(run_script(code, *NEW).stdout) == fitted.predict_proba(NEW).tolist()


def test_saving_replaces_a_model_and_nothing_of_the_users(fitted, tmp_path):
    folder = tmp_path / "m"
    fitted.save(folder)
    assert (folder / "report.html").is_file()
    (folder / "notes.txt").write_text("mine")
    card = "My own words.\n" + (folder / "README.md").read_text()
    (folder / "README.md").write_text(card)
    log = (folder / "log.jsonl").read_text()

    Classifier(TINY, **ONE_STEP).fit(TEXTS, TOPICS).save(folder)
    assert Classifier.load(folder).classes_.tolist() == ["food", "music", "travel"]
    assert (folder / "notes.txt").read_text() == "mine" and (folder / "README.md").read_text() == card
    assert (folder / "log.jsonl").read_text() != log

    for taken in (tmp_path, folder / "notes.txt"):
        with pytest.raises(InputError, match="is not empty|is a file"):
            fitted.save(taken)
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"epochs": 0}, "epochs must be 1 or more"),
        ({"batch_size": 2.5}, "batch_size must be a whole number"),
        ({"learning_rate": "fast"}, "learning_rate must be a number"),
        ({"learning_rate": -1}, "^learning_rate "),
        ({"learning_rate": float("nan")}, "^learning_rate "),
        ({"dropout": 1.5}, "^dropout "),
        ({"head": "max"}, "head must be one of 'default', 'cls', 'mean', 'mean-max', 'mean-norm', not 'max'"),
        ({"random_state": -1}, "random_state must be"),
        ({"random_state": "any"}, "random_state must be"),
        ({"threads": -1}, "^threads must be"),
        ({"class_weight": {"other": 2}}, '^class_weight names "other"'),
        ({"model": "./missing"}, "missing"),
    ],
    ids=str,
)
def test_a_bad_parameter_is_named_and_the_fitted_model_stays(saved, params, message):
    classifier = Classifier.load(saved, verbose=False).set_params(**params)
    with pytest.raises(ValueError, match=message) as caught:
        classifier.fit(TEXTS, LABELS)
    assert isinstance(caught.value, InputError)
    assert classifier.predict(NEW).tolist() == ["positive", "negative"]


def test_loading_the_wrong_kind(saved):
    with pytest.raises(InputError, match="plain encoder"):
        Classifier.load(TINY)
    with pytest.raises(InputError, match="not trained for regression"):
        Regressor.load(saved)


def test_a_gpu_can_be_asked_for(program, saved, monkeypatch):
    module = program.path.parents[1] / "tests/libtamis-cuda-simulated.so"
    monkeypatch.setenv("TAMIS_CUDA_MODULE", str(module.with_name("absent.so")))
    with pytest.raises(InputError, match="CUDA module"):
        Classifier.load(saved, device="cuda")
    if not module.exists():
        pytest.skip("the simulated GPU is not built")
    monkeypatch.setenv("TAMIS_CUDA_MODULE", str(module))
    on_gpu, on_host = (
        Classifier.load(saved, device=device, precision="f32").predict_proba(NEW[:2])
        for device in ("cuda", "cpu")
    )
    assert on_gpu == pytest.approx(on_host, abs=1e-5)


def test_a_frame_with_another_column_than_the_trained_one_is_warned_of():
    model = Classifier(TINY, max_steps=1).fit(pd.DataFrame({"review": TEXTS}), LABELS)
    with pytest.warns(UserWarning, match=r"columns \['title'\], but the model was trained on \['review'\]"):
        model.predict(pd.DataFrame({"title": TEXTS[:2]}))
    with warnings.catch_warnings(action="error"):
        model.predict(pd.DataFrame({"Review": TEXTS[:2]}))
        model.predict(pd.Series(TEXTS[:2], name="title"))
