"""Folders of sentence-transformers and SetFit give those libraries' vectors and scores."""

import json
import os
import pickle
import shutil

import joblib
import numpy as np
import pytest
import torch
from cli_support import ENCODER, write_csv
from other_libraries import (
    PROMPTS,
    TEXTS,
    WIDTH,
    assert_close,
    edit_json,
    embedded,
    run,
    scored,
    sentence_model,
)
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Dropout, LayerNorm, Normalize, Pooling
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.svm import SVC

from tamis import Classifier, Embedder, Model

EXACT = {"precision": "f32", "verbose": False}
RANDOM = np.random.default_rng(0)
VECTORS = RANDOM.normal(size=(60, WIDTH)).astype(np.float32)
CLASSES = np.arange(60) % 3
FLAGS = RANDOM.integers(2, size=(60, 3))


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize("mode", ["cls", "mean", Pooling.POOLING_MODES[::-1]])
def test_pooling_and_prompts(tamis, tmp_path, mode, include_prompt):
    folder = tmp_path / "m"
    pooling = Pooling(WIDTH, mode, include_prompt=include_prompt)
    model = sentence_model(folder, pooling, prompts=PROMPTS, default_prompt_name="query")
    assert_close(embedded(tamis, folder), model.encode(TEXTS))
    assert_close(
        embedded(tamis, folder, "--prompt-name=document"), model.encode(TEXTS, prompt_name="document")
    )
    assert_close(embedded(tamis, folder, "--prompt=w2 "), model.encode(TEXTS, prompt="w2 "))
    assert_close(embedded(tamis, folder, "--no-prompt"), model.encode(TEXTS, prompt=""))
    assert '"document"' in run(tamis, "embed", folder, "--prompt-name=other", status=2).stderr


def test_modules_after_the_pooling_reach_python_and_every_copy(tamis, tmp_path):
    folder = tmp_path / "m"
    dense = [Dense(WIDTH, 24), Dense(24, 24, False, torch.nn.GELU(), use_residual=True)]
    dense += [Dense(24, 12, activation_function=torch.nn.Identity(), use_residual=True)]
    after = [Pooling(WIDTH, "cls"), *dense, Dropout(), LayerNorm(12), Normalize()]
    expected = sentence_model(folder, *after, truncate_dim=8).encode(TEXTS)
    assert_close(embedded(tamis, folder), expected)
    raw = embedded(tamis, folder, "--pool=mean", "--max-length=80")
    assert_close(raw, embedded(tamis, tmp_path / "m-plain", "--max-length=80"))

    model = Model(folder, **EXACT)
    model.save(tmp_path / "saved")
    tamis("convert", folder, tmp_path / "converted", "--to", "hf")
    embedder = Embedder(folder, **EXACT).fit([])
    shutil.rmtree(folder)
    copies = [
        pickle.loads(pickle.dumps(model)),
        *(Model(tmp_path / name, **EXACT) for name in ("saved", "converted")),
    ]
    for vectors in (embedder.transform(TEXTS), *(copy.embed(TEXTS) for copy in copies)):
        assert_close(vectors, expected)
    assert len(embedder.get_feature_names_out()) == model.info.embedding_size == 8


def test_the_old_spellings(tamis, tmp_path):
    folder = tmp_path / "m"
    model = sentence_model(folder, Pooling(WIDTH, ("max", "mean")), Dense(2 * WIDTH, 6))
    model.save(str(folder), create_model_card=False, safe_serialization=False)
    (folder / "2_Dense/model.safetensors").unlink()
    listed = json.loads((folder / "modules.json").read_text())
    for module in listed:
        module["type"] = "sentence_transformers.models." + module["type"].split(".")[-1]
    (folder / "modules.json").write_text(json.dumps(listed))
    old = {
        "word_embedding_dimension": WIDTH,
        "pooling_mode_mean_tokens": True,
        "pooling_mode_max_tokens": True,
    }
    (folder / "1_Pooling/config.json").write_text(json.dumps(old))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 7, "do_lower_case": true}')
    edit_json(folder / "tokenizer_config.json", do_lower_case=False)
    edit_json(folder / "tokenizer.json", normalizer=None)
    texts = [text.upper() for text in TEXTS]
    expected = SentenceTransformer(str(folder), device="cpu").encode(texts)
    assert_close(embedded(tamis, folder, texts=texts), expected)
    assert_close(embedded(tamis, folder), expected)


def test_a_module_that_is_not_implemented_is_refused_by_name(tamis, tmp_path):
    folder = tmp_path / "m"
    sentence_model(folder, Pooling(WIDTH), Dense(WIDTH, 4, activation_function=torch.nn.Softsign()))
    assert "Softsign" in run(tamis, "embed", folder, status=2).stderr
    listed = json.loads((folder / "modules.json").read_text())
    for change, word in [({"type": "mine.Whitening"}, "mine.Whitening"), ({"path": "../other"}, "../other")]:
        (folder / "modules.json").write_text(json.dumps([*listed[:2], listed[2] | change]))
        assert word in run(tamis, "embed", folder, status=2).stderr
    assert embedded(tamis, folder, "--pool=cls").shape == (len(TEXTS), WIDTH)


def test_a_hub_model_is_cut_and_normalized_and_an_older_cache_still_opens(tamis, tmp_path):
    texts = ["A short one.", "the soup was cold, " * 60 + "and the hotel was lovely " * 60]
    assert_close(
        embedded(tamis, ENCODER, texts=texts), SentenceTransformer(ENCODER, device="cpu").encode(texts)
    )
    snapshot = json.loads(tamis("info", ENCODER, "--json").stdout)["folder"]
    commit = os.path.basename(snapshot)
    older = tmp_path / f"models--{ENCODER.replace('/', '--')}" / "snapshots" / commit
    older.mkdir(parents=True)
    for name in (
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "model.safetensors",
        "modules.json",
    ):
        (older / name).symlink_to(os.path.join(snapshot, name))
    cache, flags = {"HF_HUB_CACHE": str(tmp_path)}, ["--revision", commit]
    offline = cache | {"HF_HUB_OFFLINE": "1"}
    assert "plain mean" in run(tamis, "embed", ENCODER, *flags, env=offline).stderr
    for env in (cache, offline):
        assert_close(embedded(tamis, ENCODER, *flags, env=env), embedded(tamis, ENCODER))


@pytest.fixture(scope="module")
def body(tmp_path_factory):
    folder = tmp_path_factory.mktemp("setfit") / "body"
    return folder, sentence_model(folder, Pooling(WIDTH))


def with_head(body, folder, head, **config):
    """As SetFitModel.save_pretrained writes it."""
    shutil.copytree(body[0], folder)
    joblib.dump(head, folder / "model_head.pkl")
    (folder / "config_setfit.json").write_text(json.dumps({"labels": None} | config))
    return folder


@pytest.mark.parametrize(
    ("head", "y", "labels"),
    [
        (LogisticRegression(), CLASSES, "abc"),
        (LogisticRegression(fit_intercept=False), CLASSES % 2, "ab"),
        (LogisticRegression(), np.array(["né", "yes", "好"])[CLASSES], ["né", "yes", "好"]),
        (LogisticRegression(), np.array(["x", "y", "z"], dtype=object)[CLASSES], "xyz"),
        (OneVsRestClassifier(LogisticRegression()), CLASSES, "abc"),
        (OneVsRestClassifier(LogisticRegression()), FLAGS * [1, 0, 1], "abc"),
        (MultiOutputClassifier(LogisticRegression()), FLAGS, "abc"),
        (ClassifierChain(LogisticRegression(), order=[2, 0, 1]), FLAGS, "abc"),
    ],
)
@pytest.mark.filterwarnings("ignore:Label not")
def test_setfit_heads_of_scikit_learn(tamis, tmp_path, body, head, y, labels):
    folder = with_head(
        body, tmp_path / "m", head.fit(VECTORS, y), labels=list("abc"), normalize_embeddings=True
    )
    expected = head.predict_proba(body[1].encode(TEXTS, normalize_embeddings=True))
    names, scores, _ = scored(tamis, folder)
    assert names == list(labels)
    assert_close(scores, np.stack(expected, 1)[..., 1] if isinstance(expected, list) else expected)


@pytest.mark.parametrize("several", [False, True])
def test_setfit_heads_of_torch(tamis, tmp_path, body, several):
    setfit = pytest.importorskip("setfit", reason="setfit is in requirements-bench.txt")
    head = setfit.SetFitHead(WIDTH, 3, temperature=0.5, device="cpu", multitarget=several)
    model = setfit.SetFitModel(body[1], head, labels=list("abc"))
    model.save_pretrained(tmp_path / "m")
    names, scores, _ = scored(tamis, tmp_path / "m")
    assert names == list("abc")
    assert_close(scores, model.predict_proba(TEXTS))


def test_setfit_in_other_commands(tamis, tmp_path, body):
    head = LogisticRegression().fit(VECTORS, CLASSES)
    folder = with_head(body, tmp_path / "m", head, labels=list("abc"))
    vectors = body[1].encode(TEXTS)
    rows = write_csv(
        tmp_path / "rows.csv",
        ["text", "label"],
        zip(TEXTS, np.array(list("abc"))[head.predict(vectors)], strict=True),
    )
    assert json.loads(tamis("eval", folder, rows, "--json").stdout)["accuracy"] == 1
    loaded = pickle.loads(pickle.dumps(Classifier.load(folder, **EXACT)))
    assert_close(loaded.predict_proba(TEXTS), head.predict_proba(vectors))
    assert_close(embedded(tamis, folder), vectors)
    assert "model_head.pkl" in run(tamis, "explain", folder, status=2).stderr
    write_csv(rows, ["text", "label"], zip(TEXTS, "abab", strict=True))
    trained = tamis("train", "--model", folder, "--data", rows, "--max-steps", 1, "--out", tmp_path / "out")
    assert "model_head.pkl" in trained.stderr


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_other_setfit_heads_are_named_and_never_run(tamis, tmp_path, body):
    for word, head in {"SVC": SVC().fit(VECTORS, CLASSES), "mkdir": Planted(str(tmp_path / "ran"))}.items():
        assert word in run(tamis, "predict", with_head(body, tmp_path / word, head), status=2).stderr
    assert not (tmp_path / "ran").exists()
    file = with_head(body, tmp_path / "cut", LogisticRegression().fit(VECTORS, CLASSES)) / "model_head.pkl"
    whole = file.read_bytes()
    for size in range(0, len(whole), len(whole) // 8):
        file.write_bytes(whole[:size])
        assert "model_head.pkl" in run(tamis, "predict", file.parent, status=2).stderr
