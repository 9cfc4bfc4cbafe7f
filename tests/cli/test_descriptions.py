"""The model card and the log that `train` writes, and the user's own files of those names."""

import json
import re
import shutil

import pytest
import yaml
from browser import HOSTILE
from cli_support import ONE_STEP, TINY, summary, write_csv
from markdown_it import MarkdownIt

NAMES = ["README.md", "report.html", "log.jsonl"]


def read_card(folder):
    _, front, body = re.split(r"^---\n", (folder / "README.md").read_text(), maxsplit=2, flags=re.MULTILINE)
    return yaml.safe_load(front), body


def read_log(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


def test_the_card_and_the_log_say_what_the_run_did(tamis, sentiment_file, noisy_file, tmp_path):
    flags = ["--model", TINY, "--max-steps", 10, "--eval-every", 4, "--lr", 1e-3, "--warmup", 0, "--json"]
    out = tmp_path / "model"
    result = summary(tamis("train", *flags, "--data", sentiment_file, "--test", noisy_file, "--out", out))
    front, body = read_card(out)
    assert front["base_model"] == TINY
    for split, expected in zip(
        front["model-index"][0]["results"], [result["test"], result["metrics"]], strict=True
    ):
        for metric in split["metrics"]:
            assert metric["value"] == pytest.approx(expected[metric["type"]], abs=1e-6)
    assert f"{result['test']['accuracy']:.4f}" in body
    assert str(tmp_path.parent) not in body + (out / "report.html").read_text()

    log = read_log(out)
    steps = [line for line in log if line["event"] == "step"]
    assert [line["step"] for line in steps] == list(range(1, 11))
    assert [line["learning_rate"] for line in steps] == pytest.approx(
        [1e-3 * (1 - i / 10) for i in range(10)]
    )
    assert sum(line["loss"] for line in steps) / 10 == pytest.approx(log[-1]["loss"])
    validations = [line for line in log if line["event"] == "validation"]
    assert [line["step"] for line in validations] == [4, 8, 10]
    kept = [line for line in validations if line["best"]][-1]
    assert kept["f1"] == pytest.approx(result["metrics"]["f1"])
    assert (log[-1]["event"], log[-1]["best_step"]) == ("end", kept["step"])


def test_users_text_stays_text(tamis, tmp_path):
    labels = [*HOSTILE, "a | b", "[link](x) *c* `d`", "two\n---\n# lines", "www.example.org &amp;"]
    file = write_csv(
        tmp_path / "rows.csv", HOSTILE[:2], [(f"text {i}", label) for i, label in enumerate(labels)]
    )
    out = tmp_path / '<b> "x": #y \x1b[31m'
    tamis(
        "train",
        *ONE_STEP,
        "--data",
        file,
        "--valid",
        file,
        "--text",
        HOSTILE[0],
        "--label",
        HOSTILE[1],
        "--out",
        out,
    )

    def spelled(text):
        return re.sub("[\x00-\x1f\u202e]", lambda found: f"\\u{ord(found[0]):04x}", text)

    front, body = read_card(out)
    assert front["model-index"][0]["name"] == spelled(out.name)
    inlines = [token.children for token in MarkdownIt().enable("table").parse(body) if token.children]
    assert {part.type for parts in inlines for part in parts} == {"text", "code_inline"}
    texts = {"".join(part.content for part in parts) for parts in inlines}
    assert {
        spelled(text) for text in [*labels, out.name, f"Text: {HOSTILE[0]}", f"Labels: {HOSTILE[1]}"]
    } <= texts
    assert "\x1b" not in (out / "README.md").read_text() + (out / "log.jsonl").read_text()


def test_a_new_run_replaces_its_own_files_and_keeps_the_users(
    tamis, sentiment_model, sentiment_file, tmp_path
):
    out = shutil.copytree(sentiment_model, tmp_path / "model")
    again = ["train", *ONE_STEP, "--data", sentiment_file, "--out", out]
    assert "is yours" not in tamis(*again).stderr
    assert all((out / name).read_bytes() != (sentiment_model / name).read_bytes() for name in NAMES)

    edited = (out / "README.md").read_text().replace("## Training", "## How I trained it")
    own = dict(zip(NAMES, [edited, "<p>mine</p>", '{"mine": 1}\n'], strict=True))
    for name, text in own.items():
        (out / name).write_text(text)
    assert tamis(*again).stderr.count("is yours") == 3
    assert {name: (out / name).read_text() for name in NAMES} == own


def test_resuming_a_finished_run_brings_back_nothing(tamis, sentiment_file, tmp_path):
    command = ["train", *ONE_STEP, "--data", sentiment_file, "--out", tmp_path / "model", "--resume"]
    tamis(*command)
    (tmp_path / "model/report.html").unlink()
    tamis(*command)
    assert not (tmp_path / "model/report.html").exists()
