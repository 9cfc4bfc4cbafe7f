"""`train` with a few rows a class, with new classes, with row weights, and against the clock."""

import json

import numpy as np
import pytest
from cli_support import (
    ENCODER,
    QUICK,
    TINY,
    assert_one_line,
    predict,
    reviews,
    sentiment_rows,
    summary,
    write_csv,
)
from safetensors.numpy import load_file

FITTED = ["--model", TINY, "--head", "mean-norm"]
TOPIC_ROWS = [(text, topic) for text, topic, _ in reviews()]


def few(rows, each):
    return [
        row for label in sorted({row[1] for row in rows}) for row in [r for r in rows if r[1] == label][:each]
    ]


def train(tamis, tmp_path, rows, *flags, header=("text", "label"), name="model"):
    data = write_csv(tmp_path / f"{name}.csv", header, rows)
    return tamis("train", "--data", data, "--out", tmp_path / name, "--json", *flags)


def logits(tamis, model, texts):
    return np.array([row["logits"] for row in predict(tamis, model, texts, "--logits", "--precision", "f32")])


@pytest.fixture(scope="module")
def default_run(tamis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    rows = [(f"I think that the {text[4:]}", topic) for text, topic in few(TOPIC_ROWS, 4)]
    return train(tamis, folder, rows), folder / "model"


def test_with_no_flag_it_picks_an_encoder_and_cross_validates(tamis, default_run):
    done, model = default_run
    result = summary(done)
    assert (result["base_model"], result["rows"], result["cross_validated"]) == (ENCODER, 12, True)
    assert result["metrics"]["rows"] == 12 and result["best_step"] == result["steps"]
    assert "the names of 3 labels are rows too" in done.stderr and "holding out" not in done.stderr
    assert "12 cross-validated rows" in (model / "README.md").read_text()
    unseen = ["we ate noodles and rice", "the drummer played a solo", "our plane to Rome"]
    assert [row["label"] for row in predict(tamis, model, unseen)] == ["food", "music", "travel"]


def test_sentence_transformers_gives_our_logits_and_transformers_no_random_head(tamis, default_run):
    from sentence_transformers import SentenceTransformer
    from transformers import AutoModelForSequenceClassification

    _, model = default_run
    texts = ["we ate noodles", "a", "the long concert " * 300]
    assert SentenceTransformer(str(model)).encode(texts) == pytest.approx(
        logits(tamis, model, texts), abs=1e-4
    )
    with pytest.raises(RuntimeError, match="mismatch"):
        AutoModelForSequenceClassification.from_pretrained(model)


def test_the_head_is_scikit_learns_logistic_regression(tamis, tmp_path):
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import scale

    rows = [(text, "abc"[len(topic) - 4]) for text, topic in few(TOPIC_ROWS, 8)]
    train(tamis, tmp_path, rows, *FITTED, "--lr", 0, "--precision", "f32", "--max-steps", 1)
    texts, labels = zip(*rows, strict=True)
    done = tamis("embed", TINY, "--json", "--precision", "f32", input="\n".join(texts))
    vectors = scale([json.loads(line)["embedding"] for line in done.stdout.splitlines()], axis=1)
    vectors -= vectors.mean(axis=0)
    vectors /= np.sqrt((vectors**2).sum(axis=1).mean())
    expected = LogisticRegression(C=30, tol=1e-8, max_iter=5000).fit(vectors, labels).predict_proba(vectors)
    ours = [
        list(row["scores"].values())
        for row in predict(tamis, tmp_path / "model", texts, "--precision", "f32")
    ]
    assert np.array(ours) == pytest.approx(expected, abs=5e-3)


def test_the_cross_validated_score_is_not_the_training_score(tamis, tmp_path):
    rows = [(text, "ab"[i % 2]) for i, (text, _) in enumerate(TOPIC_ROWS[:40])]
    result = summary(train(tamis, tmp_path, rows, *FITTED, "--eval-before"))
    assert result["training"]["rows"] == 40
    assert result["metrics"]["accuracy"] < 0.7 < result["training"]["accuracy"]


@pytest.mark.parametrize(
    ("label", "metric"),
    [
        (lambda topic, liked: f"{topic},{'praise' if liked else 'complaint'}", "auc"),
        (lambda _, liked: 1000.5 + 50 * liked, "pearson"),
    ],
)
def test_several_labels_and_values(tamis, tmp_path, label, metric):
    rows = [(text, label(topic, liked)) for text, topic, liked in reviews()]
    test = write_csv(tmp_path / "test.csv", ["text", "label"], rows[48:])
    result = summary(train(tamis, tmp_path, rows[:48], *FITTED, "--test", test))
    assert result["cross_validated"] and result["metrics"][metric] > 0.8 and result["test"][metric] > 0.9


def test_one_row_a_class_trains_and_is_not_scored(tamis, tmp_path):
    done = train(tamis, tmp_path, few(TOPIC_ROWS, 1), *FITTED)
    assert summary(done)["metrics"] == {} and "not validated" in done.stderr


def test_the_modules_go_with_their_model_and_stay_in_a_copy(tamis, tmp_path):
    rows = few(TOPIC_ROWS, 4)
    train(tamis, tmp_path, rows, *FITTED)
    model, texts = tmp_path / "model", [text for text, _ in rows]
    assert tamis("convert", model, tmp_path / "copy", "--to", "hf").stderr.count("warning") == 0
    tamis("convert", model, tmp_path / "model.onnx", "--to", "onnx")
    assert (tmp_path / "copy/tamis-output/model.safetensors").exists()
    tamis("quantize", model, "--valid", tmp_path / "model.csv", "--budget", 100, "--out", tmp_path / "int8")
    assert [row["label"] for row in predict(tamis, tmp_path / "int8", texts)] == [label for _, label in rows]
    train(tamis, tmp_path, rows, "--model", TINY, "--max-steps", 1)
    assert not {"modules.json", "tamis-output"} & {file.name for file in model.iterdir()}


def test_a_weight_of_zero_leaves_a_row_out_and_others_count(tamis, tmp_path):
    header, flags = ["text", "label", "w"], [*QUICK, "--valid-fraction", 0, "--weight", "w"]
    rows = [(text, topic, 2) for text, topic in few(TOPIC_ROWS, 4)]
    train(tamis, tmp_path, [*rows, ("the soup was great", "music", 0)], *flags, header=header, name="zero")
    train(tamis, tmp_path, [row[:2] for row in rows], *flags[:-2], name="plain")
    assert (tmp_path / "zero/model.safetensors").read_bytes() == (
        tmp_path / "plain/model.safetensors"
    ).read_bytes()
    for heavy in "ab":
        rows = [("the soup", label, 9 if label == heavy else 1) for label in "ab" * 4]
        train(tamis, tmp_path, rows, *FITTED, "--weight", "w", header=header, name=heavy)
        assert predict(tamis, tmp_path / heavy, ["the soup"])[0]["scores"][heavy] == pytest.approx(
            0.9, abs=0.01
        )
    data = write_csv(tmp_path / "bad.csv", header, [("a", "x", 1), ("b", "y", -1)])
    assert_one_line(
        tamis("train", "--data", data, "--out", tmp_path / "no", *flags, status=2), "line 3", "--weight"
    )


@pytest.mark.parametrize(("head", "layer"), [("default", "classifier"), ("mean-max", "tamis_head.output")])
def test_new_classes_keep_the_old_rows_of_the_head(tamis, tmp_path, head, layer):
    old = [row for row in TOPIC_ROWS if row[1] != "food"]
    train(tamis, tmp_path, old, *QUICK, "--head", head, name="old")
    base = ["--model", tmp_path / "old"]
    done = train(tamis, tmp_path, few(TOPIC_ROWS, 8), *base, "--lr", 0, name="frozen")
    assert 'for 2 labels, and adding "food"' in done.stderr
    before, after = (load_file(tmp_path / name / "model.safetensors") for name in ("old", "frozen"))
    # One logit for two classes is the second's.
    kept = len(before[f"{layer}.weight"])
    assert np.array_equal(after[f"{layer}.weight"][-kept:], before[f"{layer}.weight"])
    train(tamis, tmp_path, few(TOPIC_ROWS, 8), *base)
    everything = write_csv(tmp_path / "all.csv", ["text", "label"], TOPIC_ROWS)
    recall = {
        key: one["recall"]
        for key, one in summary(tamis("eval", tmp_path / "model", everything, "--json"))["classes"].items()
    }
    assert min(recall["music"], recall["travel"]) > 0.95 and recall["food"] > 0.7


def test_a_label_that_no_row_has_is_dropped_unless_it_is_listed(tamis, tmp_path):
    train(tamis, tmp_path, TOPIC_ROWS, *QUICK, name="old")
    rows = few([row for row in TOPIC_ROWS if row[1] != "food"], 8) + [
        (f"my {pet} is asleep", "pets") for pet in ("cat", "dog", "puppy", "hamster")
    ]
    assert 'dropping "food"' in train(tamis, tmp_path, rows, "--model", tmp_path / "old").stderr
    (tmp_path / "labels.txt").write_text("food\nmusic\ntravel\npets\n")
    train(tamis, tmp_path, rows, "--model", tmp_path / "old", "--labels", tmp_path / "labels.txt")
    food = [text for text, topic in TOPIC_ROWS if topic == "food"]
    assert np.mean([row["label"] == "food" for row in predict(tamis, tmp_path / "model", food)]) > 0.9


def test_the_same_labels_in_another_order_are_kept_and_validated(tamis, sentiment_model, tmp_path):
    flags = ["--model", sentiment_model, "--positive", "negative", "--lr", 0]
    result = summary(train(tamis, tmp_path, sentiment_rows(), *flags))
    assert result["metrics"]["accuracy"] == 1 and result["metrics"]["positive"] == "negative"


def test_one_name_in_common_is_chance(tamis, sentiment_model, tmp_path):
    rows = [(text, topic.replace("food", "positive")) for text, topic in TOPIC_ROWS]
    assert (
        "a new one replaces it"
        in train(tamis, tmp_path, rows, "--model", sentiment_model, "--max-steps", 1).stderr
    )


def test_a_time_limit_cuts_the_schedule_and_ends_on_its_lowest_rate(tamis, tmp_path):
    """No machine takes a billion steps in a second."""
    flags = ["--model", TINY, "--max-steps", 10**9, "--time", "1s", "--lr", 1e-3]
    result = summary(train(tamis, tmp_path, TOPIC_ROWS, *flags))
    assert result["best_step"] == result["steps"] < 10**9 and not result["stopped_early"]
    lines = [json.loads(line) for line in (tmp_path / "model/log.jsonl").read_text().splitlines()]
    rates = [line["learning_rate"] for line in lines if line["event"] == "step"]
    assert rates[-1] == pytest.approx(1e-3 / (len(rates) - np.ceil(len(rates) / 10)))
    assert summary(train(tamis, tmp_path, TOPIC_ROWS, *flags, "--resume"))["steps"] == 0


def test_a_time_needs_a_unit(tamis, sentiment_file, tmp_path):
    done = tamis("train", "--data", sentiment_file, "--out", tmp_path / "model", "--time", 10, status=2)
    assert_one_line(done, "--time", "10m")


def test_a_long_run_says_so_before_its_first_step(tamis, sentiment_file, tmp_path):
    from waiting import Paced

    flags = ["--model", TINY, "--max-steps", 10**9, "--data", sentiment_file, "--out", tmp_path / "model"]
    with Paced([tamis.path, "train", *flags]) as run:
        said = next(message for message in run.messages() if message.startswith(("step ", "this run")))
    assert "hours" in said and "--time 10m" in said


@pytest.mark.parametrize(
    ("flags", "chosen"),
    [
        (["--time", "1000h"], "answerdotai/ModernBERT-base"),
        (["--time", "1000h", "--max-steps", 9], "FacebookAI/roberta-base"),
        ([], "FacebookAI/roberta-base"),
    ],
)
def test_a_long_time_for_many_rows_takes_modernbert(tamis, tmp_path, flags, chosen):
    rows = tmp_path / "rows.csv"
    rows.write_text(
        "text,label\n" + "".join(f"this is the film of the year {i},{i % 2}\n" for i in range(34_000))
    )
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    done = tamis(
        "train", "--data", rows, "--out", tmp_path / "m", *flags, env=offline, status=None, timeout=60
    )
    assert f"{chosen}: no such folder, and the cache" in done.stderr
