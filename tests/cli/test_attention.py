"""`tamis attention`: its limits, and its page in a browser."""

import pytest
from browser import HOSTILE, PHONE, SCRIPTS, fits_width, screenshot
from cli_support import TINY, assert_one_line, summary

PAIR = ["The cat sat", "It slept"]
FIRST, SECOND = ["[CLS]", "The", "cat", "sat", "[SEP]"], ["It", "slept", "[SEP]"]

# The rows of tokens in which the canvas has ink along its left edge.
INKED_ROWS = """() => {
  const canvas = document.getElementById("lines");
  const row = canvas.height / document.getElementById("from").children.length;
  const pixels = canvas.getContext("2d").getImageData(0, 0, 1, canvas.height).data;
  const inked = [...Array(canvas.height).keys()].filter((y) => pixels[4 * y + 3]);
  return [...new Set(inked.map((y) => Math.floor(y / row)))];
}"""


@pytest.fixture(scope="module")
def pair(tamis, tmp_path_factory):
    file = tmp_path_factory.mktemp("attention") / "pair.html"
    return file, summary(tamis("attention", TINY, *PAIR, "--out", file, "--json"))["attention"]


def column(page, side):
    return page.locator(f"#{side} button").all_text_contents()


def heads_on(page):
    return page.locator("#heads [aria-pressed=true]").all_text_contents()


def test_a_long_text_is_refused_or_cut_as_asked(tamis, tmp_path):
    out = tmp_path / "page.html"
    assert_one_line(tamis("attention", TINY, "word " * 255, "--out", out, status=2), 257, 256, "--max-length")
    assert not list(tmp_path.iterdir())
    cut = summary(tamis("attention", TINY, "word " * 255, "--max-length", 8, "--json"))
    assert (len(cut["tokens"]), cut["truncated"]) == (8, True)


def test_a_page_replaces_nothing_but_a_page(tamis, tmp_path):
    for name in ("rows.csv", "config.json", "old.html"):
        (tmp_path / name).write_text("mine")
    for name in ("rows.csv", "config.json"):
        assert_one_line(tamis("attention", TINY, "a", "--out", tmp_path / name, status=2), name, "not a page")
    assert_one_line(tamis("attention", TINY, "a", "--out", "/dev/stdout", "--json", status=2), "--json")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"] * 3
    tamis("attention", TINY, "a", "--out", tmp_path / "old.html")
    assert (tmp_path / "old.html").read_text().startswith("<!doctype html>")


def test_the_filters_choose_each_side(pair, pages):
    page = pages.open(pair[0])
    assert column(page, "from") == column(page, "to") == FIRST + SECOND
    for name, expected in {
        "A → A": (FIRST, FIRST),
        "A → B": (FIRST, SECOND),
        "B → A": (SECOND, FIRST),
        "B → B": (SECOND, SECOND),
    }.items():
        page.select_option("#filter", label=name)
        assert (column(page, "from"), column(page, "to")) == expected


def test_pointing_isolates_a_token_and_heads_toggle(pair, pages):
    page = pages.open(pair[0])
    assert page.evaluate(INKED_ROWS) == list(range(8))
    page.locator("#from button").nth(2).hover()
    assert page.evaluate(INKED_ROWS) == [2]
    screenshot(page, "attention-isolated")
    page.click("[aria-label='Head 0']")
    assert heads_on(page) == ["1"]
    page.click("[aria-label='Head 1']")
    assert page.evaluate(INKED_ROWS) == []
    page.dblclick("[aria-label='Head 0']")
    assert heads_on(page) == ["0"]


def test_the_model_view_opens_a_head(pair, pages):
    page = pages.open(pair[0])
    assert page.locator("#grid button").count() == 4
    page.click("[aria-label='Layer 1, head 0']")
    assert (page.input_value("#layer"), heads_on(page)) == ("1", ["0"])


def test_the_keyboard_finds_the_head_that_ties_two_tokens(pair, pages):
    file, weights = pair
    page = pages.open(file)
    for key in [*["Tab"] * 5, *["ArrowDown"] * 5, "Enter", "Tab", "ArrowDown", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    value, layer, head = max((weights[layer][head][5][2], layer, head) for layer in (0, 1) for head in (0, 1))
    assert page.locator("#strongest p").text_content() == "It → cat, in every layer"
    name, share = page.locator("#strongest button").first.text_content().split(": ")
    assert name == f"layer {layer}, head {head}"
    assert int(share[:-1]) == pytest.approx(100 * value, abs=1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert (page.input_value("#layer"), heads_on(page)) == (str(layer), [str(head)])
    assert page.evaluate("document.activeElement.textContent").startswith(name)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_any_text_stays_text_on_a_phone(tamis, pages, tmp_path, scheme):
    tamis("attention", TINY, " ".join(HOSTILE + SCRIPTS), "--out", tmp_path / "page.html")
    page = pages.open(tmp_path / "page.html", PHONE, scheme)
    shown = "".join(column(page, "from")).replace("##", "")
    assert all(text.replace(" ", "") in shown for text in HOSTILE[:2] + SCRIPTS)
    assert page.locator("#filter").is_hidden()
    assert fits_width(page)
    screenshot(page, f"attention-phone-{scheme}")


def test_the_longest_text_is_drawn_whole(tamis, pages, tmp_path):
    tamis("attention", TINY, "word " * 254, "--out", tmp_path / "page.html")
    page = pages.open(tmp_path / "page.html", device_scale_factor=3)
    page.locator("#from button").nth(255).hover()
    assert 255 in page.evaluate(INKED_ROWS)
