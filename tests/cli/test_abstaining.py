"""`calibrate`, and a model that abstains in predict, eval, the report and the server."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from browser import screenshot
from cli_support import (
    BAD,
    GOOD,
    QUICK,
    TOPICS,
    assert_one_line,
    editable_copy,
    json_rows,
    parse_table,
    predict,
    reviews,
    summary,
    write_csv,
)
from scipy.stats import binomtest
from serving import Server
from sklearn.metrics import roc_auc_score

STORED = Path(__file__).resolve().parents[1] / "parity/format-2"
FOREIGN = [
    f"{start} {end}"
    for start in ("How do I reset", "Who invented", "Please cancel")
    for end in ("my PIN?", "algebra in 820?", "order 66 now")
]


def made_rows(count, seed):
    """One text in four says nothing, and has a label at random."""
    generator, rows = random.Random(seed), []
    for _ in range(count):
        thing, label = generator.choice(sum(TOPICS.values(), [])), generator.choice(["negative", "positive"])
        word = generator.choice(
            ["there", "open", "long"] if generator.random() < 0.25 else GOOD if label == "positive" else BAD
        )
        rows.append((f"{generator.choice(['the', 'my', 'our', 'that'])} {thing} was {word}", label))
    return rows


@pytest.fixture(scope="module")
def made(tamis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("abstaining")
    for name, rows in {
        "train": made_rows(200, 0),
        "valid": made_rows(400, 1),
        "test": made_rows(400, 2) + [(text, "other") for text in FOREIGN],
    }.items():
        write_csv(folder / f"{name}.csv", ["text", "label"], rows)
    tamis(
        "train",
        *QUICK[:2],
        "--epochs",
        4,
        *QUICK[4:],
        "--data",
        folder / "train.csv",
        "--out",
        folder / "plain",
    )
    return folder


def calibrate(tamis, made, out, *flags, model="plain", status=0):
    return tamis(
        "calibrate",
        made / model,
        "--valid",
        made / "valid.csv",
        "--out",
        out,
        "--json",
        *flags,
        status=status,
    )


@pytest.fixture(scope="module")
def careful(tamis, made):
    calibrate(tamis, made, made / "careful", "--accuracy", 0.95)
    return made / "careful"


def test_the_threshold_answers_the_most_rows_that_are_sure_of_the_accuracy(tamis, made, tmp_path):
    result = summary(calibrate(tamis, made, tmp_path / "out", "--accuracy", 0.95, "--unfamiliar", 0))
    rows = json_rows(tamis("predict", made / "plain", made / "valid.csv", "--keep", "label", "--json"))
    confidence = np.array([max(row["scores"].values()) for row in rows])
    right = np.array([row["label"] == row["input_label"] for row in rows])
    cuts = (confidence >= least for least in np.unique(confidence))
    sure = next(
        cut
        for cut in cuts
        if binomtest(int(right[cut].sum()), int(cut.sum())).proportion_ci(method="wilson").low >= 0.95
    )
    assert result["metrics"]["answered_rows"] == sure.sum() == (confidence > result["least_score"]).sum()
    assert result["known_rows"] == 0 and not (tmp_path / "out/tamis-known.safetensors").exists()


def test_predict_and_eval_agree_and_the_accuracy_holds_on_new_rows(tamis, made, careful):
    rows = json_rows(tamis("predict", careful, made / "test.csv", "--keep", "label", "--json"))
    plain = json_rows(tamis("predict", made / "plain", made / "test.csv", "--json"))
    assert [row["scores"] for row in rows] == [row["scores"] for row in plain]
    answered = [row for row in rows if row["label"] is not None]
    done = tamis("eval", careful, made / "test.csv", "--json")
    result = summary(done)
    assert 'lacks "other"' in done.stderr
    assert result["coverage"] == pytest.approx(len(answered) / len(rows)) and 0.6 < result["coverage"] < 0.9
    assert result["accuracy_answered"] == pytest.approx(
        np.mean([row["label"] == row["input_label"] for row in answered])
    )
    assert result["accuracy_answered"] >= 0.95
    assert (result["rows"], result["out_of_scope_rows"], result["out_of_scope_answered"]) == (
        400,
        len(FOREIGN),
        0,
    )
    outside = [row["input_label"] == "other" for row in rows]
    assert result["novelty_auc"] == pytest.approx(roc_auc_score(outside, [row["novelty"] for row in rows]))
    assert_one_line(tamis("eval", made / "plain", made / "test.csv", status=2), '"other"')


def test_a_novel_text_gets_no_answer_however_sure_the_model_is(tamis, made, careful):
    text = "Quarterly tax law in Peru, 1820 to 1830: wonderful, superb, excellent!"
    rule, (row,) = summary(tamis("info", careful, "--json"))["abstention"], predict(tamis, careful, [text])
    assert max(row["scores"].values()) > rule["least_score"]
    assert row["label"] is None and row["novelty"] > rule["most_novelty"]
    header, cells = parse_table(tamis("predict", careful, input=text).stdout)
    assert (header[0], cells[0], header[-2:], cells[-2]) == ("label", "", ["abstained", "novelty"], "1")


def test_the_server_abstains_alike_and_counts_labels_and_confidence(tamis, careful):
    texts = [text for text, _ in made_rows(40, 3)] + FOREIGN
    expected = predict(tamis, careful, texts)
    with Server(tamis, careful) as server:
        reply = server.ask("/predict", {"inputs": [[text] for text in texts]})
        chosen = [next((item["label"] for item in labels if item["chosen"]), None) for labels in reply.json()]
        assert chosen == [row["label"] for row in expected]
        assert [labels[0]["abstained"] for labels in reply.json()] == [label is None for label in chosen]
        assert (
            int(reply.headers["x-abstained-inputs"]) == server.metric("tamis_abstained") == chosen.count(None)
        )
        assert server.metric("tamis_predicted_labels", label="positive") == chosen.count("positive") > 0
        unsure = sum(max(row["scores"].values()) <= 0.9 for row in expected)
        assert server.metric("tamis_confidence_bucket", le="0.9") == unsure > 0
        assert server.metric("tamis_novelty_count") == len(texts)


def test_metrics_keep_a_labels_name_as_text_and_behind_a_key(tamis, made, tmp_path):
    name = 'a"} 1\\n\nevil{x="'
    model = editable_copy(made / "plain", tmp_path / "model")
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | {"id2label": {"0": "negative", "1": name}}))
    for flags, label in (([], name), (["--api-key", "k"], "1")):
        with Server(tamis, model, *flags) as server:
            server.ask("/predict", {"inputs": "the soup was great"}, authorization="Bearer k")
            assert server.metric("tamis_predicted_labels", label=label) == 1


def test_the_report_plots_accuracy_against_coverage(tamis, made, careful, pages, tmp_path):
    tamis("eval", careful, made / "test.csv", "--report", tmp_path / "report.html")
    page = pages.open(tmp_path / "report.html")
    card = page.locator("#coverage")
    assert (
        f"0 of {len(FOREIGN)} rows out of scope" in card.inner_text() and card.locator("circle").count() == 1
    )
    screenshot(page, "coverage")
    assert "tamis calibrate" in pages.open(made / "plain/report.html").locator("#coverage").inner_text()


def test_several_labels_get_a_precision_each(tamis, tmp_path):
    generator = random.Random(0)
    rows = [(text, ",".join([topic] + ["coin"] * (generator.random() < 0.3))) for text, topic, _ in reviews()]
    train, valid = (write_csv(tmp_path / f"{i}.csv", ["text", "label"], rows[i::2]) for i in range(2))
    tamis("train", *QUICK[:2], "--head", "mean-norm", "--data", train, "--out", tmp_path / "model")
    done = tamis(
        "calibrate",
        tmp_path / "model",
        "--valid",
        valid,
        "--accuracy",
        0.75,
        "--out",
        tmp_path / "model",
        "--json",
    )
    classes = summary(done)["metrics"]["classes"]
    assert '"coin", which will never be chosen' in done.stderr and classes.pop("coin")["recall"] == 0
    assert all(one["precision"] >= 0.75 and one["recall"] > 0.8 for one in classes.values())
    assert predict(tamis, tmp_path / "model", FOREIGN[:1])[0]["label"] is None


def test_what_cannot_be_reached_is_refused_and_nothing_is_written(tamis, made, tmp_path):
    out = tmp_path / "out"
    assert_one_line(
        calibrate(tamis, made, out, "--accuracy", 0.999, status=2), "400 rows", "3838 right answers"
    )
    assert "the best accuracy" in calibrate(tamis, made, out, "--accuracy", 0.99, status=2).stderr
    assert_one_line(calibrate(tamis, made, out, "--accuracy", 97, status=2), "--accuracy")
    assert not out.exists()


def test_copies_abstain_and_further_training_does_not(tamis, made, careful, tmp_path):
    tamis("quantize", careful, "--valid", made / "valid.csv", "--budget", 100, "--out", tmp_path / "int8")
    tamis("convert", careful, tmp_path / "hf", "--to", "hf")
    calibrate(
        tamis,
        made,
        tmp_path / "again",
        "--accuracy",
        0.9,
        "--data",
        made / "train.csv",
        model=tmp_path / "int8",
    )
    for name in ("int8", "hf", "again"):
        assert [
            row["label"] for row in predict(tamis, tmp_path / name, [FOREIGN[0], "the soup was great"])
        ] == [None, "positive"]
    assert "answers every text" in tamis("convert", careful, tmp_path / "a.onnx", "--to", "onnx").stderr
    tamis(
        "train",
        "--model",
        careful,
        "--data",
        made / "train.csv",
        "--max-steps",
        1,
        "--out",
        tmp_path / "again",
    )
    assert json.loads((tmp_path / "again/tamis.json").read_text())["format_version"] == 1
    assert not (tmp_path / "again/tamis-known.safetensors").exists()


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:-9])])
def test_a_model_without_its_known_texts_is_refused(tamis, careful, tmp_path, damage):
    damage(shutil.copytree(careful, tmp_path / "model") / "tamis-known.safetensors")
    assert_one_line(tamis("predict", tmp_path / "model", input="a", status=2), "tamis-known.safetensors")


def test_calibrating_loses_no_float_weights_and_no_record_of_the_run(tamis, made, tmp_path):
    model = shutil.copytree(made / "plain", tmp_path / "model")
    tamis("quantize", model, "--valid", made / "valid.csv", "--budget", 100, "--out", tmp_path / "int8")
    assert_one_line(
        calibrate(tamis, made, model, "--accuracy", 0.9, model=tmp_path / "int8", status=2), "float"
    )
    calibrate(tamis, made, model, "--accuracy", 0.9, model=model)
    before, after = (json.loads((folder / "tamis.json").read_text()) for folder in (made / "plain", model))
    assert after["training"] == before["training"] and (model / "README.md").exists()


def test_a_file_that_is_wholly_out_of_scope_has_a_coverage(tamis, careful, tmp_path):
    foreign = write_csv(tmp_path / "foreign.csv", ["text", "label"], [(text, "other") for text in FOREIGN])
    result = summary(tamis("eval", careful, foreign, "--json", "--report", tmp_path / "report.html"))
    assert (result["rows"], result["coverage"], result["accuracy_answered"]) == (0, 0, None)
    assert f"It answers 0 of {len(FOREIGN)} rows" in tamis("eval", careful, foreign).stdout


def test_format_2_still_gives_its_answers(tamis):
    expected = json.loads((STORED / "expected.json").read_text())
    rows = predict(tamis, STORED / "model", [row["text"] for row in expected], "--precision", "f32")
    for row, old in zip(rows, expected, strict=True):
        assert row["label"] == old["label"] and row["novelty"] == pytest.approx(old["novelty"], abs=1e-4)
        assert row["scores"] == pytest.approx(old["scores"], abs=1e-4)
