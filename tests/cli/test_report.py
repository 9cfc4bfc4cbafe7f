"""The page that `eval --report` and `train` write: its figures, and how it behaves in a browser."""

import json
import random
import re

import numpy as np
import pytest
from browser import HOSTILE, PHONE, SCRIPTS, fits_width, screenshot
from cli_support import ONE_STEP, TINY, assert_one_line, json_rows, reviews, summary, write_csv
from sklearn import metrics
from sklearn.calibration import calibration_curve

BRIEF = ["--model", TINY, "--max-steps", 24, "--batch-size", 8, "--lr", 5e-4]


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text(), re.DOTALL)[1])


def scores_of(tamis, model, file):
    return np.array(
        [list(row["scores"].values()) for row in json_rows(tamis("predict", model, file, "--json"))]
    )


def cards(page):
    return set(page.eval_on_selector_all("section.card", "cards => cards.map(card => card.id)"))


def assert_sound(page):
    assert fits_width(page)
    assert not re.search(r"NaN|undefined|Infinity|\[object", page.inner_html("main"))


def assert_curves(curves, truth, scores):
    """Each point is one of scikit-learn's, and none of its points is far from those kept."""
    alarm_rates, recalls, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    exact = np.column_stack([recalls * truth.sum(), alarm_rates * (~truth).sum()]).round()
    kept = np.array(curves["curve"])
    assert set(map(tuple, kept)) <= set(map(tuple, exact))
    gaps = np.abs(exact[:, None] - kept) / [truth.sum(), (~truth).sum()]
    assert gaps.max(axis=2).min(axis=1).max() <= 0.02
    assert curves["scores"]["auc"][0] == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert curves["scores"]["average_precision"][0] == pytest.approx(
        metrics.average_precision_score(truth, scores)
    )
    for threshold, hits, alarms in curves["stops"]:
        flagged = np.float32(scores) > np.float32(threshold)
        assert (hits, alarms) == ((flagged & truth).sum(), (flagged & ~truth).sum())


@pytest.fixture(scope="module")
def judged(tamis, sentiment_model, tmp_path_factory):
    """The page, metrics, truths and scores of mixed texts in three groups, with some labels flipped."""
    folder, generator = tmp_path_factory.mktemp("judged"), random.Random(0)
    rows = [
        (f"{text} but {generator.choice(reviews())[0]}", topic, liked != (generator.random() < 0.1))
        for text, topic, liked in reviews() * 4
    ]
    named = [(text, topic, "positive" if liked else "negative") for text, topic, liked in rows]
    file = write_csv(folder / "rows.csv", ["text", "topic", "label"], named)
    page = folder / "page.html"
    printed = summary(tamis("eval", sentiment_model, file, "--by", "topic", "--report", page, "--json"))
    return page, printed, np.array([row[2] for row in rows]), scores_of(tamis, sentiment_model, file)


def test_the_figures_are_scikit_learns(judged):
    page, printed, truth, scores = judged
    result = data_of(page)["evaluation"]
    assert_curves(result["curves"][1], truth, scores[:, 1])
    assert_curves(result["curves"][0], ~truth, scores[:, 0])
    assert result["confusion"] == metrics.confusion_matrix(truth, scores.argmax(1)).tolist()
    right, confidence = scores.argmax(1) == truth, scores.max(1)
    shares, means = calibration_curve(right, confidence, n_bins=15)
    assert np.array(result["reliability"])[:, :2] == pytest.approx(np.column_stack([means, shares]), abs=1e-6)
    assert result["wrong"] == (~right).sum()
    assert [mistake["score"] for mistake in result["mistakes"]] == pytest.approx(
        sorted(confidence[~right])[::-1][:100]
    )
    for mistake in result["mistakes"]:
        assert not right[result["texts"][str(mistake["row"])]["line"] - 2]
    for name, (value, *_) in result["scores"].items():
        assert value == pytest.approx(printed[name], abs=1e-6)


def test_the_slider_counts_what_is_caught_and_wrongly_flagged(judged, pages):
    file, printed, truth, scores = judged
    page = pages.open(file)
    assert cards(page) == {
        "threshold",
        "training",
        "groups",
        "confusion",
        "coverage",
        "reliability",
        "labels",
        "mistakes",
        "metrics",
    }
    assert f"{printed['auc']:.3f}" in page.inner_text("#headlines")
    page.get_by_role("slider").focus()
    for keys, threshold in [([], 0.5), (["ArrowRight"] * 20, 0.7), (["Home"], 0), (["End"], 1)]:
        for key in keys:
            page.keyboard.press(key)
        assert float(page.inner_text("output")) == threshold
        (passed, alarms), (missed, hits) = metrics.confusion_matrix(truth, scores[:, 1] > threshold)
        assert page.locator(".outcomes dt + dd").all_inner_texts() == list(
            map(str, [hits, missed, alarms, passed])
        )
        assert all(
            float(text) <= threshold for text in page.locator(".examples .chip.first").all_inner_texts()
        )
        assert all(
            float(text) >= threshold for text in page.locator(".examples .chip.second").all_inner_texts()
        )
    page.get_by_role("button", name="Model's own").click()
    assert page.inner_text("output") == "0.5"

    assert page.locator("#groups tbody th").all_inner_texts() == ["food", "music", "travel"]
    page.locator("#groups").get_by_role("button", name="topic").click(click_count=2)
    assert page.locator("#groups tbody th").all_inner_texts() == ["travel", "music", "food"]
    page.locator("#mistakes button").click()
    assert page.locator("#mistakes li").count() == min(100, (scores.argmax(1) != truth).sum())


def test_light_dark_and_phone(judged, pages):
    looks = {"light": {}, "dark": {"scheme": "dark"}, "phone": {"viewport": PHONE}}
    colours = {}
    for name, look in looks.items():
        page = pages.open(judged[0], **look)
        assert_sound(page)
        colours[name] = page.evaluate("getComputedStyle(document.querySelector('.dot')).fill")
        screenshot(page, f"report-{name}")
    assert colours["light"] != colours["dark"]


@pytest.fixture
def trained(tamis, tmp_path):
    """Trains on the rows, and validates on them too."""

    def run(header, rows, *flags, settings=BRIEF):
        file = write_csv(tmp_path / "rows.csv", header, rows)
        tamis("train", *settings, "--data", file, "--valid", file, *flags, "--out", tmp_path / "model")
        return tmp_path / "model", file

    return run


def test_several_labels_a_row_some_of_them_soft(tamis, trained, pages):
    rows = [(text, 0.8 if liked else 0.1, int(topic == "food"), 0) for text, topic, liked in reviews()]
    model, file = trained(["text", "liked", "food", "never"], rows, "--label", "liked,food,never")
    curves, scores = data_of(model / "report.html")["evaluation"]["curves"], scores_of(tamis, model, file)
    for label in (0, 1):
        assert_curves(curves[label], np.array([row[label + 1] >= 0.5 for row in rows]), scores[:, label])
    thresholds = json.loads((model / "tamis.json").read_text())["thresholds"]
    assert [label["threshold"] for label in curves] == pytest.approx(thresholds)
    page = pages.open(model / "report.html", PHONE)
    assert cards(page) == {"threshold", "training", "reliability", "labels", "mistakes", "metrics"}
    page.locator("#threshold select").select_option(label="never")
    assert "no row has this label" in page.inner_text("#threshold")
    assert_sound(page)


def test_regression_on_pairs(tamis, trained, pages):
    rows = [
        (text, f"about {topic}", 1.5 + 3 * liked + i % 3 / 4)
        for i, (text, topic, liked) in enumerate(reviews())
    ]
    model, file = trained(
        ["a", "b", "score"], rows, "--text", "a,b", "--label", "score", "--task", "regression"
    )
    (fit,) = data_of(model / "report.html")["evaluation"]["curves"]
    truth, predicted = np.array([row[2] for row in rows]), scores_of(tamis, model, file)[:, 0]
    assert np.array(fit["points"]) == pytest.approx(np.column_stack([truth, predicted]), abs=1e-4)
    assert sum(fit["errors"]["counts"]) == len(rows)
    page = pages.open(model / "report.html")
    assert cards(page) == {"fit", "training", "mistakes"}
    worst = rows[np.abs(predicted - truth).argmax()]
    assert page.locator("#mistakes li").first.locator(".quote").all_inner_texts() == list(worst[:2])
    assert_sound(page)


def test_the_matrix_of_77_classes_is_read_by_keyboard(tamis, trained, pages):
    rows = [(text, f"class_{i % 77}_with_a_rather_long_name") for i, (text, _, _) in enumerate(reviews() * 2)]
    model, _ = trained(["text", "label"], rows, settings=ONE_STEP)
    data = data_of(model / "report.html")
    counts = np.array(data["evaluation"]["confusion"])
    page = pages.open(model / "report.html")
    assert sorted(page.locator(".matrix .true").all_inner_texts()) == sorted(data["labels"])
    assert page.locator(".cell").count() == np.count_nonzero(counts + np.eye(77))
    page.locator("#confusion select").select_option(label="by label id")
    page.get_by_role("application").focus()
    for key in ["ArrowDown", "ArrowDown", "ArrowRight"]:
        page.keyboard.press(key)
    column = next((x for x in range(2, 77) if counts[1, x]), 1)
    assert page.get_attribute(".cell.pointed", "data-cell") == f"1 {column}"
    assert page.inner_text(".readout").startswith(
        f"{counts[1, column]} of {counts[1].sum()} {data['labels'][1]}"
    )
    assert_sound(page)
    assert_sound(pages.open(model / "report.html", PHONE))


def test_users_text_stays_text(trained, pages):
    names = HOSTILE + SCRIPTS
    rows = [(f"{text} {label}", label, text) for text in names for label in names]
    model, _ = trained(
        HOSTILE[::-1],
        rows,
        "--text",
        HOSTILE[2],
        "--label",
        HOSTILE[1],
        "--by",
        HOSTILE[0],
        settings=ONE_STEP,
    )
    page = pages.open(model / "report.html", PHONE)
    shown = {
        name.replace("\x1b", r"\u001b").replace("\x07", r"\u0007").replace("\u202e", r"\u202e")
        for name in names
    }
    assert set(page.locator("#labels tbody th").all_inner_texts()) == shown
    assert set(page.locator("#groups tbody th").all_inner_texts()) == shown
    assert page.inner_text("#groups h2") == f"By {HOSTILE[0]}"
    assert page.locator("main img, main script").count() == 0
    assert not re.search("[\x1b\x07\u202e]", page.text_content("main"))
    assert_sound(page)
    screenshot(page, "report-hostile")


def test_a_run_with_no_rows_to_score_has_its_curves(tamis, sentiment_file, pages, tmp_path):
    tamis("train", *ONE_STEP, "--data", sentiment_file, "--valid-fraction", 0, "--out", tmp_path / "model")
    page = pages.open(tmp_path / "model/report.html")
    assert cards(page) == {"training"}
    assert_sound(page)


def test_classes_called_0_and_1_are_named_by_their_column(toxic_model, pages):
    page = pages.open(toxic_model / "report.html")
    assert page.locator("#labels tbody th").all_inner_texts() == ["toxic = 0", "toxic = 1"]


def test_one_row_is_enough(tamis, sentiment_model, pages, tmp_path):
    file = write_csv(tmp_path / "one.csv", ["text", "label"], [("the soup was great", "positive")])
    tamis("eval", sentiment_model, file, "--report", tmp_path / "page.html")
    page = pages.open(tmp_path / "page.html")
    assert "Every row is right" in page.inner_text("#mistakes")
    assert_sound(page)


def test_the_page_does_not_grow_with_the_file(tamis, sentiment_model, tmp_path):
    generator = random.Random(0)
    rows = [
        (f"great {i} {'x' * 1000}", i % 300, generator.choice(["positive", "negative"])) for i in range(6000)
    ]
    file = write_csv(tmp_path / "rows.csv", ["text", "shop", "label"], rows)
    tamis("eval", sentiment_model, file, "--by", "shop", "--report", tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 700_000 < file.stat().st_size / 8


def test_the_page_replaces_nothing_but_a_page(tamis, sentiment_model, tmp_path):
    rows = write_csv(tmp_path / "rows.csv", ["text", "label"], [("great", "positive")])
    other = write_csv(tmp_path / "other.csv", ["text", "label"], [("great", "unheard of")])
    page = tmp_path / "page.html"
    page.write_text("the old page")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for target, words in [
        (rows, "input"),
        (other, ".html"),
        (tmp_path, "folder"),
        ("-", "name"),
        (tmp_path / "no/a.html", "no/a.html"),
    ]:
        assert_one_line(tamis("eval", sentiment_model, rows, "--report", target, status=2), words)
    tamis("eval", sentiment_model, other, "--report", page, status=2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
