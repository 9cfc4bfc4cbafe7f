"""The page that `tamis serve` shows, in Chromium."""

import pytest
from browser import HOSTILE, PHONE, SCRIPTS, fits_width, screenshot
from cli_support import ONE_STEP, reviews, write_csv
from playwright.sync_api import expect
from serving import Server
from waiting import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def server(tamis, sentiment_model):
    with Server(tamis, sentiment_model) as running:
        yield running


def enter(page, text, label="Text"):
    page.get_by_label(label, exact=True).fill(text)
    expect(page.locator("#why")).to_have_attribute("aria-busy", "false")


def shown_scores(page):
    return [row.split() for row in page.locator(".score").all_inner_texts()]


def as_shown(labels):
    return [[item["label"], f"{item['score']:.3f}"] for item in labels]


def test_typing_shows_scores_and_words(pages, server):
    page = pages.open(server.url)
    text = "The hotel was dreadful, and so was the soup."
    enter(page, text)
    assert shown_scores(page) == as_shown(server.post("/predict", text))
    expect(page.locator("#verdict")).to_contain_text("says negative")
    expect(page.locator("#words p")).to_have_text(text)
    expect(page.locator("mark.toward.strong", has_text="dreadful")).to_be_visible()
    screenshot(page, "serve")

    page.get_by_role("radio", name="positive").check()
    expect(page.locator("mark.against.strong", has_text="dreadful")).to_be_visible()

    page.get_by_label("A pair of texts").check()
    enter(page, "A lovely song", "Second text")
    assert shown_scores(page) == as_shown(server.post("/predict", [text, "A lovely song"]))
    expect(page.locator("#words p")).to_have_text([text, "A lovely song"])


def test_texts_and_labels_stay_text_on_a_phone(tamis, pages, tmp_path):
    labels = {"food": HOSTILE[0], "music": HOSTILE[1], "travel": SCRIPTS[1]}
    rows = [(text, labels[topic]) for text, topic, _ in reviews()]
    file = write_csv(tmp_path / "rows.csv", ["text", "label"], rows)
    tamis("train", *ONE_STEP, "--data", file, "--max-length", 64, "--out", tmp_path / "m")
    with Server(tamis, tmp_path / "m") as server:
        page = pages.open(server.url, PHONE, "dark")
        enter(page, " ".join(SCRIPTS + HOSTILE))
        expect(page.locator("#words")).to_contain_text(HOSTILE[0])
        expect(page.locator("#scores")).to_contain_text(HOSTILE[1])
        expect(page.locator("#cut")).to_be_visible()
        assert fits_width(page)
        screenshot(page, "serve-phone")


def test_it_asks_for_the_key_and_says_what_went_wrong(tamis, pages, sentiment_model):
    flags = ["--api-key", "right", "--max-explanations", 0, "--payload-limit", 100]
    with Server(tamis, sentiment_model, *flags) as server:
        page = pages.open(server.url)
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not the server's key")
        screenshot(page, "serve-key")
        page.get_by_label("API key").fill("right")
        page.keyboard.press("Enter")
        enter(page, "a lovely song")
        expect(page.locator("#verdict")).to_contain_text("says positive")
        expect(page.locator("#why")).to_be_hidden()
        page.locator("#first").fill("long " * 30)
        expect(page.get_by_role("alert")).to_contain_text("Error 413")
        expect(page.locator("#results")).to_be_hidden()
    page.locator("#first").fill("anyone?")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
