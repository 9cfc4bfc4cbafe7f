"""Files and trained models that the command-line tests share. No test may change them."""

import json
import shutil

import numpy as np
import pytest
from call_points import STORED, CallPoints
from cli_support import QUICK, TINY, noisy_rows, reviews, sentiment_rows, write_csv
from safetensors.numpy import load_file, save_file


@pytest.fixture(scope="session", autouse=True)
def tiny_is_cached(tamis):
    """A download writes to standard error, and any test may be the first."""
    tamis("attention", TINY, "a", "--json")


@pytest.fixture(scope="session")
def sentiment_file(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("data") / "reviews.csv", ["text", "label"], sentiment_rows())


@pytest.fixture(scope="session")
def noisy_file(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("data") / "noisy.csv", ["text", "label"], noisy_rows())


@pytest.fixture(scope="session")
def sentiment_model(tamis, sentiment_file, noisy_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "sentiment"
    tamis("train", *QUICK, "--data", sentiment_file, "--valid", noisy_file, "--out", out)
    return out


@pytest.fixture(scope="session")
def toxic_file(tmp_path_factory):
    """Laid out as Kaggle's validation file."""
    rows = [(i, text, topic, int(not liked)) for i, (text, topic, liked) in enumerate(reviews())]
    path = tmp_path_factory.mktemp("data") / "comments.csv"
    return write_csv(path, ["id", "comment_text", "lang", "toxic"], rows)


@pytest.fixture(scope="session")
def toxic_model(tamis, toxic_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "toxic"
    tamis("train", *QUICK, "--head", "mean-max", "--data", toxic_file, "--label", "toxic", "--out", out)
    return out


@pytest.fixture(scope="session")
def points(tamis, tmp_path_factory):
    return CallPoints(tamis, tmp_path_factory.mktemp("points"))


@pytest.fixture(scope="module")
def large_model(tmp_path_factory):
    """Its word embeddings are too large to hold, and it answers as the stored classes/model does."""
    folder = shutil.copytree(STORED / "classes/model", tmp_path_factory.mktemp("large") / "model")
    weights, config = (
        load_file(folder / "model.safetensors"),
        json.loads((folder / "config.json").read_text()),
    )
    words = "bert.embeddings.word_embeddings.weight"
    table = np.zeros((2**23 // config["hidden_size"] + 1, config["hidden_size"]), np.float32)
    table[: config["vocab_size"]] = weights[words]
    save_file(weights | {words: table}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config | {"vocab_size": len(table)}))
    yield folder
    shutil.rmtree(folder)
