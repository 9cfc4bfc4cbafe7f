"""`tamis explain`: words, sums, the terminal and the page."""

import json

import pytest
from browser import HOSTILE, PHONE, SCRIPTS, fits_width, screenshot
from cli_support import ONE_STEP, TINY, assert_one_line, editable_copy, json_rows, predict, reviews, write_csv
from safetensors.numpy import load_file, save_file
from test_terminal import on_terminal


def explain(tamis, model, texts, *flags):
    rows = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    return json_rows(tamis("explain", model, "--format", "jsonl", "--json", *flags, input=rows))


def strongest(row):
    return max(row["words"], key=lambda word: word["attribution"])["text"]


def assert_adds_up(row):
    total = row["score"] - row["baseline_score"] + row["gap"]
    for key in ("words", "tokens"):
        assert sum(part["attribution"] for part in row[key]) == pytest.approx(total, abs=1e-5)
    assert abs(row["gap"]) <= 0.05 * max(abs(row["score"] - row["baseline_score"]), 0.1)


@pytest.mark.parametrize("flags", [[], ["--precision", "f32"], ["--precision", "int8"]])
def test_the_telling_word_leads_and_the_attributions_add_up(tamis, sentiment_model, flags):
    texts = ["the soup was Wonderful", "the hotel was awful"]
    rows = explain(tamis, sentiment_model, texts, *flags)
    assert [strongest(row) for row in rows] == ["Wonderful", "awful"]
    for row, prediction in zip(rows, predict(tamis, sentiment_model, texts, *flags), strict=True):
        assert row["label"] == prediction["label"]
        assert row["score"] == pytest.approx(prediction["scores"][row["label"]], abs=1e-5)
        assert_adds_up(row)


def test_a_quantized_folder_explains_as_its_original(tamis, sentiment_model, sentiment_file, tmp_path):
    tamis("quantize", sentiment_model, "--valid", sentiment_file, "--out", tmp_path / "int8")
    original, quantized = (
        [word["attribution"] for word in explain(tamis, model, ["the soup was awful"])[0]["words"]]
        for model in (sentiment_model, tmp_path / "int8")
    )
    assert quantized == pytest.approx(original, abs=0.03)


def test_the_other_label_gets_the_opposite(tamis, sentiment_model):
    positive, negative = (
        [
            word["attribution"]
            for word in explain(
                tamis,
                sentiment_model,
                ["a lovely song"],
                "--target",
                label,
                "--steps",
                8,
                "--precision",
                "f32",
            )[0]["words"]
        ]
        for label in ("positive", "negative")
    )
    assert positive == pytest.approx([-value for value in negative], abs=1e-4)
    assert_one_line(
        tamis("explain", sentiment_model, "--target", "Neutral", status=2), '"Neutral"', '"positive"'
    )
    assert_one_line(tamis("explain", sentiment_model, "--steps", 1025, status=2), "--steps", 1024)
    assert_one_line(tamis("explain", TINY, status=2), "train")


def test_gradients_that_overflow_are_refused(tamis, sentiment_model, tmp_path):
    weights = editable_copy(sentiment_model, tmp_path / "m") / "model.safetensors"
    tensors = load_file(weights)
    # LayerNorm undoes the shrinking, so the logits stay finite while the gradients grow by as much.
    tables = {name: one * 1e-4 for name, one in tensors.items() if name.endswith("_embeddings.weight")}
    save_file(tensors | tables | {"classifier.weight": tensors["classifier.weight"] * 1e37}, weights)
    tamis("predict", tmp_path / "m", input="so good")
    assert_one_line(
        tamis("explain", tmp_path / "m", "--logits", input="so good", status=2), "NaN or infinity"
    )


WORDS = {
    "Unbelievably  tasteless, Dvořák!": ["Unbelievably", "tasteless", ",", "Dvořák", "!"],
    "cafe\u0301 阿明 ok ": ["cafe\u0301", "阿", "明", "ok"],
    "a 👩‍👩‍👧 رائع": ["a", "👩‍👩‍👧", "رائع"],
    "": [],
}


@pytest.mark.parametrize("base", [TINY, pytest.param("FacebookAI/roberta-base", marks=pytest.mark.full)])
def test_words_are_the_users_own_characters(tamis, sentiment_file, tmp_path, base):
    tamis("train", "--model", base, "--max-steps", 1, "--data", sentiment_file, "--out", tmp_path / "m")
    for (text, words), row in zip(
        WORDS.items(), explain(tamis, tmp_path / "m", WORDS, "--steps", 2), strict=True
    ):
        assert [word["text"] for word in row["words"]] == words
        assert [text.encode()[word["start"] : word["stop"]].decode() for word in row["words"]] == words
        assert "".join(part["text"] for part in row["parts"][0]) == text


@pytest.mark.parametrize(("policy", "count"), [("head", 10), ("head-tail", 10), ("windows", 24)])
def test_long_texts_follow_the_policy(tamis, sentiment_model, policy, count):
    flags = ["--max-length", 12, "--long-text", policy]
    text = "the soup was awful " * 6
    (row,) = explain(tamis, sentiment_model, [text], *flags)
    assert (len(row["words"]), row["truncated"]) == (count, policy != "windows")
    assert row["score"] == pytest.approx(
        predict(tamis, sentiment_model, [text], *flags)[0]["scores"]["negative"], abs=1e-5
    )
    assert_adds_up(row)


def test_a_pair_and_kept_columns(tamis, sentiment_model, tmp_path):
    file = write_csv(tmp_path / "pairs.csv", ["gap", "a", "b"], [[7, "the soup", "was great"]])
    (row,) = json_rows(tamis("explain", sentiment_model, file, "--text", "a,b", "--keep", "gap", "--json"))
    assert row["input_gap"] == "7"
    paged = tamis("explain", sentiment_model, file, "--keep", "gap", "--out", tmp_path / "a.html", status=2)
    assert_one_line(paged, "--keep", ".jsonl")
    assert [(word["segment"], word["text"]) for word in row["words"]] == [
        (0, "the"),
        (0, "soup"),
        (1, "was"),
        (1, "great"),
    ]


@pytest.fixture(scope="module")
def hostile(tamis, tmp_path_factory):
    """A model whose labels and columns are markup and escape codes, and a file of such texts."""
    folder = tmp_path_factory.mktemp("hostile")
    column = HOSTILE[0].replace(",", "")
    rows = [(text, HOSTILE[1 + liked]) for text, _, liked in reviews()]
    flags = ["--text", 1, "--label", 2, "--task", "single-label"]
    tamis(
        "train",
        *ONE_STEP,
        *flags,
        "--data",
        write_csv(folder / "a.csv", [column, HOSTILE[2]], rows),
        "--out",
        folder / "m",
    )
    return folder / "m", write_csv(
        folder / "b.csv", [column], [[text] for text in [*HOSTILE, *SCRIPTS, "x" * 500]]
    )


def test_a_terminal_gets_colours_and_no_codes_of_the_users(tamis, hostile):
    shown = on_terminal(tamis, "explain", *hostile, "--steps", 4)
    assert "\x1b[38;5;16;48;5;" in shown
    assert not any(code in shown for code in ("\x1b[31m", "\x1b]", "\x07", "\u202e"))
    piped = tamis("explain", *hostile, "--steps", 4).stdout
    assert "\x1b" not in piped
    assert r"\u001b[31m" in piped


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_keeps_text_as_text_on_a_phone(tamis, hostile, pages, tmp_path, scheme):
    tamis("explain", *hostile, "--steps", 4, "--target", HOSTILE[1], "--out", tmp_path / "why.html")
    page = pages.open(tmp_path / "why.html", PHONE, scheme)
    texts = page.locator(".highlighted p").all_text_contents()
    assert texts[:2] + texts[3:6] == HOSTILE[:2] + SCRIPTS
    assert texts[2] == r"\u001b[31m\u001b]0;title\u0007 \u202eexe.txt"
    assert page.locator("h2 bdi").first.text_content() == HOSTILE[1]
    assert page.locator(".highlighted p").nth(4).evaluate("node => getComputedStyle(node).direction") == "rtl"
    assert fits_width(page)
    screenshot(page, f"explain-phone-{scheme}")


def test_the_page_reads_out_words_by_keyboard(tamis, sentiment_model, pages, tmp_path):
    tamis("explain", sentiment_model, "--out", tmp_path / "why.html", input="the soup was awful\n")
    (row,) = explain(tamis, sentiment_model, ["the soup was awful"])
    page = pages.open(tmp_path / "why.html")
    for key in ["Tab", "Tab", *["ArrowRight"] * 4]:
        page.keyboard.press(key)
    assert page.locator(".reading").text_content() == f"awful {row['words'][3]['attribution']:+.3f}"
    assert page.locator(".strongest bdi").first.text_content() == "awful"
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.click("#theme")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_a_large_gap_is_warned_of(tamis, sentiment_model):
    for flags, large in ((["--steps", 1], True), ([], False)):
        done = tamis("explain", sentiment_model, "--json", *flags, input="the soup was awful\n")
        assert json_rows(done)[0]["gap_is_large"] == ("unreliable" in done.stderr) == large


@pytest.mark.parametrize("precision", ["auto", "int8"])
def test_a_long_text_takes_no_more_steps_than_it_does_exactly(tamis, sentiment_model, precision):
    """So few points of its path fit in a pass that the shortcut does not apply."""
    texts = [" ".join(text for text, _, _ in reviews()[first : first + 87]) for first in (0, 50)]
    exact = explain(tamis, sentiment_model, texts, "--precision", "f32")
    for row, reference in zip(
        explain(tamis, sentiment_model, texts, "--precision", precision), exact, strict=True
    ):
        assert len(row["tokens"]) >= 350
        assert row["steps"] <= reference["steps"]
        assert row["gap_is_large"] <= reference["gap_is_large"]
