"""Classifiers whose config is incomplete, stale or another library's give that library's scores."""

import json
import pickle
import shutil

import pytest
import torch
from cli_support import write_csv
from other_libraries import TEXTS, assert_close, edit_json, rows_of, run, scored
from sentence_transformers import CrossEncoder
from serving import Server, scores
from tiny_models import save_tiny_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tamis import Classifier, Model, Regressor

NUMBERED = ["LABEL_0", "LABEL_1", "LABEL_2"]
IDENTITY = "torch.nn.modules.linear.Identity"


def logits_of(folder, max_length=80):
    inputs = AutoTokenizer.from_pretrained(folder)(
        TEXTS, padding=True, truncation=True, max_length=max_length, return_tensors="pt"
    )
    with torch.no_grad():
        return AutoModelForSequenceClassification.from_pretrained(folder)(**inputs).logits


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    """By the number of outputs."""
    folders = {count: tmp_path_factory.mktemp("base") for count in (1, 3)}
    for count, folder in folders.items():
        save_tiny_model(folder, "bert", layers=1, num_labels=count)
    return folders


@pytest.fixture
def variant(bases, tmp_path):
    def make(outputs=3, **changes):
        folder = shutil.copytree(bases[outputs], tmp_path / "variant")
        edit_json(folder / "config.json", **changes)
        return folder

    return make


@pytest.mark.parametrize(
    ("changes", "labels", "warning"),
    [
        ({"label2id": {"pos": 0, "neg": 1, "neu": 2}}, ["pos", "neg", "neu"], ""),
        ({"id2label": ..., "label2id": {"b": "1", "c": "2", "a": "0"}}, ["a", "b", "c"], ""),
        ({"id2label": {0: "a", 1: "a", 2: "a_1"}}, ["a", "a_1_1", "a_1"], "share a name"),
        ({"num_labels": 3, "id2label": {0: "LABEL_0", 1: "LABEL_1"}}, NUMBERED, ""),
        ({"num_labels": 3, "id2label": {0: "no", 1: "yes"}}, NUMBERED, "id2label has 2 names"),
        ({"num_labels": 2}, NUMBERED, ""),
    ],
)
def test_the_labels_names(tamis, bases, variant, changes, labels, warning):
    names, found, said = scored(tamis, variant(**changes))
    assert names == labels and warning in said and bool(said) == bool(warning)
    assert_close(found, logits_of(bases[3]).softmax(1))


def test_further_training_keeps_each_name_on_its_output(tamis, variant, tmp_path):
    folder = variant(label2id={"pos": 0, "neg": 1, "neu": 2})
    rows = write_csv(
        tmp_path / "rows.csv", ["text", "label"], zip(TEXTS, ["neg", "neu", "pos", "neg"], strict=True)
    )
    tamis(
        "train", "--model", folder, "--data", rows, "--max-steps", 1, "--lr", 1e-9, "--out", tmp_path / "out"
    )
    assert scored(tamis, tmp_path / "out")[0] == ["pos", "neg", "neu"]


def test_classes_of_ones_own(tamis, bases, variant):
    folder, logits = variant(architectures=["BertForMultiLabelSequenceClassification"]), logits_of(bases[3])
    assert_close(scored(tamis, folder)[1], logits.sigmoid())
    edit_json(folder / "config.json", architectures=["Mine"])
    said = run(tamis, "predict", folder, status=2).stderr
    assert '"Mine"' in said and "--task" in said
    assert_close(scored(tamis, folder, "--task=single-label")[1], logits.softmax(1))


def test_a_task_reaches_every_front_end_and_copy(tamis, bases, tmp_path):
    folder, logits = bases[3], logits_of(bases[3])
    assert_close(scored(tamis, folder, "--task=multi-label")[1], logits.sigmoid())
    with Server(tamis, folder, "--task=multi-label", "--precision=f32") as server:
        assert_close(
            [scores(server.post("/predict", TEXTS[0]))[name] for name in NUMBERED], logits[0].sigmoid()
        )
    regressor = Regressor.load(folder, task="regression", precision="f32")
    assert_close(pickle.loads(pickle.dumps(regressor)).predict(TEXTS), logits)
    Model(folder, task="multi-label").save(tmp_path / "saved")
    assert_close(scored(tamis, tmp_path / "saved")[1], logits.sigmoid())
    rows = write_csv(
        tmp_path / "rows.csv", ["text", "label"], 4 * list(zip(TEXTS, [*NUMBERED, "LABEL_0"], strict=True))
    )
    flags = ["--valid", rows, "--test", rows, "--budget", 100, "--task=multi-label"]
    tamis("quantize", folder, *flags, "--out", tmp_path / "int8")
    assert Model(tmp_path / "int8").info.task == "multi-label"
    assert "1 output" in run(tamis, "predict", bases[1], "--task=single-label", status=2).stderr


def test_one_output_is_a_score(tamis, bases, tmp_path):
    folder, logits = bases[1], logits_of(bases[1])[:, 0]
    tamis("convert", folder, tmp_path / "copy", "--to", "hf")
    for model in (folder, tmp_path / "copy"):
        assert_close([row["label"] for row in rows_of(run(tamis, "predict", model))], logits.sigmoid())
    rows = write_csv(tmp_path / "rows.csv", ["text", "label"], zip(TEXTS, [0.25, 0.5, 1, 0], strict=True))
    assert "auc" in tamis("eval", folder, rows, "--json").stdout
    assert "pearson" in tamis("eval", folder, rows, "--json", "--task=regression").stdout


@pytest.mark.parametrize("place", ["old", "config", "own file"])
def test_a_cross_encoders_activation(tamis, variant, place):
    changes = {
        "old": {"sbert_ce_default_activation_function": IDENTITY},
        "config": {"sentence_transformers": {"activation_fn": IDENTITY}},
    }
    folder = variant(1, **changes.get(place, {}))
    if place == "own file":
        CrossEncoder(str(folder), activation_fn=torch.nn.Identity()).save(
            str(folder), create_model_card=False
        )
    pairs = [(text, "w3 w4") for text in TEXTS]
    expected = CrossEncoder(str(folder), device="cpu").predict(pairs)
    assert_close(Regressor.load(folder, precision="f32").predict(pairs), expected)


def test_a_cross_encoders_logit_is_still_scored_against_classes(tamis, variant, tmp_path):
    folder = variant(1, sbert_ce_default_activation_function=IDENTITY)
    logits = logits_of(folder)
    assert_close(Classifier.load(folder, precision="f32").decision_function(TEXTS).ravel(), logits.ravel())
    for step, metric in [(1, "auc"), (0.5, "pearson")]:
        rows = tmp_path / f"{metric}.csv"
        rows.write_text("text,label\n" + "".join(f"w{i} w7,{i % 2 * step}\n" for i in range(40)))
        assert metric in tamis("eval", folder, rows, "--json", "--report", tmp_path / "a.html").stdout
    tamis(
        "quantize",
        folder,
        "--valid",
        tmp_path / "auc.csv",
        "--metric=accuracy",
        "--budget=50",
        "--out",
        tmp_path / "q",
    )
    assert Model(tmp_path / "q").info.task == "regression"


def test_a_cross_encoders_other_settings(tamis, variant):
    folder = variant(1)
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 6, "do_lower_case": true}')
    (folder / "config_sentence_transformers.json").write_text(
        '{"model_type": "CrossEncoder", "default_prompt_name": "query"}'
    )
    said = tamis("predict", folder, "--max-windows=2", input="w1\n").stderr
    assert all(name in said for name in ("do_lower_case", "default prompt", "--max-windows has no effect"))
    with pytest.warns(match="not applied"):
        assert_close(Model(folder, precision="f32").logits(TEXTS), logits_of(folder, 6))


def test_simpletransformers_arguments(tamis, bases, variant):
    folder, logits = variant(), logits_of(bases[3], max_length=8)

    def save(**arguments):
        usual = {"model_class": "ClassificationModel", "max_seq_length": 8, "labels_map": {}}
        (folder / "model_args.json").write_text(json.dumps(usual | arguments))

    save(labels_map={"z": 0, "x": 1, "y": 2})
    names, found, _ = scored(tamis, folder)
    assert names == list("zxy")
    assert_close(found, logits.softmax(1))
    assert_close(pickle.loads(pickle.dumps(Model(folder, precision="f32"))).scores(TEXTS), found)
    save(regression=True)
    assert_close(scored(tamis, folder)[1], logits)
    save(model_class="MultiLabelClassificationModel", threshold=[0.001, 0.999, 0.001])
    assert_close(scored(tamis, folder)[1], logits.sigmoid())
    assert rows_of(run(tamis, "predict", folder))[0]["label"] == NUMBERED[::2]
    save(sliding_window=True)
    assert "sliding_window" in scored(tamis, folder)[2]


def test_the_most_windows(tamis, bases, tmp_path):
    folder, flags = bases[3], ["--long-text=windows", "--max-length=8"]
    one, two, usual = (
        scored(tamis, folder, *flags, *more)[1] for more in (["--max-windows=1"], ["--max-windows=2"], [])
    )
    assert_close(one, logits_of(folder, max_length=8).softmax(1))
    assert abs(two - one)[2].max() > 1e-4 and abs(two - usual)[2].max() > 1e-4
    loaded = Classifier.load(folder, long_text="windows", max_length=8, max_windows=2, precision="f32")
    assert_close(loaded.predict_proba(TEXTS), two)
    loaded.save(tmp_path / "saved")
    assert_close(scored(tamis, tmp_path / "saved")[1], two)
    with Server(tamis, folder, *flags, "--max-windows=2", "--precision=f32") as server:
        assert_close([scores(server.post("/predict", TEXTS[2]))[name] for name in NUMBERED], two[2])
