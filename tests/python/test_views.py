"""Evaluation, explanation, attention, audit, embedding and conversion agree with the command."""

import numpy as np
import onnxruntime
import pytest
from browser import HOSTILE
from cli_support import json_rows, noisy_rows, summary, write_csv
from python_support import LABELS, LIKED, NEW, QUICK, TEXTS, TINY, TOPICS
from sklearn import metrics

import tamis


def test_evaluation_is_scikit_learns(fitted):
    y = [label for _, label in noisy_rows()]
    found, predicted = fitted.evaluate(TEXTS, y, by=TOPICS), fitted.predict(TEXTS)
    assert found.scores["accuracy"] == pytest.approx(fitted.score(TEXTS, y))
    assert found.scores["f1"] == pytest.approx(metrics.f1_score(y, predicted, average="macro"))
    assert found.confusion == metrics.confusion_matrix(y, predicted).tolist()
    low, high = found.intervals["accuracy"]
    assert low < found.scores["accuracy"] < high
    assert {name: group.rows for name, group in found.groups.items()} == dict.fromkeys(set(TOPICS), 48)
    with pytest.raises(tamis.InputError, match='row 2.*"neutral"'):
        fitted.evaluate(NEW, ["positive", "neutral"])


def test_explanations_are_the_commands(program, fitted, saved):
    (expected,) = json_rows(program("explain", saved, "--json", "--target", "negative", input=NEW[0]))
    (found,) = fitted.explain(NEW[0], label="negative")
    assert (found.label, found.steps) == ("negative", expected["steps"])
    assert dict(found.words) == pytest.approx(
        {w["text"]: w["attribution"] for w in expected["words"]}, abs=1e-5
    )
    assert [one.label for one in fitted.explain(NEW)] == ["positive", "negative"]


def test_attention_and_embeddings_are_the_commands(program):
    # The command shows attention in f32 on any processor, unless it is told otherwise.
    expected = summary(program("attention", TINY, *NEW, "--json"))
    found, model = tamis.Model(TINY, precision="f32").attention(*NEW), tamis.Model(TINY)
    assert found.tokens == expected["tokens"]
    np.testing.assert_allclose(found.weights, expected["attention"], atol=1e-4)
    rows = json_rows(program("embed", TINY, "--json", "--pool", "cls", input="\n".join(NEW)))
    np.testing.assert_allclose(model.embed(NEW, pool="cls"), [row["embedding"] for row in rows], atol=1e-5)


def test_audit_finds_planted_mistakes_as_the_command_does(program, tmp_path):
    planted = [3, 50, 101]
    y = np.array(LIKED)
    y[planted] ^= True
    found = tamis.Classifier(TINY, **QUICK).audit(TEXTS, y, folds=3)
    assert sorted(found.ranking[:3]) == planted
    assert found.suggested.dtype == bool and found.suggested[planted].tolist() == (~y[planted]).tolist()

    file = write_csv(tmp_path / "rows.csv", ["text", "label"], zip(TEXTS, y, strict=True))
    flags = ["--epochs", 6, "--batch-size", 8, "--lr", 5e-4, "--folds", 3, "--threads", 1, "--json"]
    rows = json_rows(program("audit", "--model", TINY, "--data", file, "--out", "-", *flags))
    assert [row["row"] - 1 for row in rows] == found.ranking.tolist()
    np.testing.assert_allclose(found.doubt[found.ranking], [row["doubt"] for row in rows], atol=1e-6)


def test_conversion(fitted, saved, tmp_path):
    done = tamis.convert(saved, tmp_path / "m.onnx", to="onnx")
    assert done.max_difference <= done.tolerance
    assert onnxruntime.InferenceSession(tmp_path / "m.onnx").get_outputs()[0].shape[-1] == 2
    with pytest.raises(tamis.InputError, match="m.onnx"):
        tamis.convert(saved, tmp_path / "m.onnx", to="onnx")

    # A model that came from another format can be saved too.
    tamis.convert(saved, tmp_path / "tf", to="tf")
    tamis.Model(tmp_path / "tf").save(tmp_path / "again")
    np.testing.assert_array_equal(tamis.Model(tmp_path / "again").embed(NEW), fitted.model_.embed(NEW))


def test_pages_draw_inline_and_users_text_stays_text(fitted, pages, tmp_path):
    text = f"\"'></iframe>{HOSTILE[0]}{HOSTILE[1]} wonderful"
    results = [
        fitted.explain(text),
        fitted.attention(text),
        fitted.evaluate([*TEXTS, text, text], [*LABELS, "negative", "positive"]),
    ]
    notebook = tmp_path / "notebook.html"
    notebook.write_text("<meta charset=utf-8>" + "".join(result._repr_html_() for result in results))
    frames = pages.open(notebook).main_frame.child_frames
    assert len(frames) == 3
    for frame in frames:
        assert "wonderful" in frame.inner_text("main")
        assert frame.evaluate("[window.injected ?? 0, origin]") == [0, "null"]
    results[0].save(tmp_path / "page.html")
    assert "wonderful" in pages.open(tmp_path / "page.html").inner_text("main")
