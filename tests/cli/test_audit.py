"""`tamis audit`: planted faults come first, and conflicting duplicates are listed."""

import json
import shutil

import pytest
from browser import HOSTILE
from cli_support import (
    ONE_STEP,
    QUICK,
    assert_one_line,
    json_rows,
    read_table,
    reviews,
    sentiment_rows,
    summary,
    write_csv,
)

FLIPPED = [3, 40, 77, 121]
OTHER = {"positive": "negative", "negative": "positive"}


def ranked(path):
    header, *rows = read_table(path)
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_flipped_labels_and_conflicts_are_found(tamis, tmp_path):
    rows = [
        (text, OTHER[label] if i in FLIPPED else label) for i, (text, label) in enumerate(sentiment_rows())
    ]
    rows += [(" " + rows[0][0].upper(), OTHER[rows[0][1]]), rows[1]]
    file, out = write_csv(tmp_path / "rows.csv", ["text", "label"], rows), tmp_path / "doubts.csv"
    said = summary(
        tamis(
            "audit",
            *QUICK[:2],
            *QUICK[4:],
            "--epochs",
            6,
            "--folds",
            3,
            "--data",
            file,
            "--out",
            out,
            "--json",
        )
    )
    assert (said["rows"], said["conflicts"]) == (146, [[1, 145]])
    found = ranked(out)
    assert sorted(int(row["row"]) for row in found) == list(range(1, 147))
    assert {int(row["row"]) - 1 for row in found[:5]} == {*FLIPPED, 144}
    for row in found[:5]:
        assert (row["text"], row["label"]) == rows[int(row["line"]) - 2]
        assert row["suggested"] == OTHER[row["label"]]
    assert {row["row"] for row in found if row["conflict"]} == {"1", "145"}


def test_no_row_is_judged_by_a_model_that_saw_it_or_its_twin(tamis, tmp_path):
    """The labels are arbitrary, and a model that has seen a text gets it right."""
    rows = [(text, "ab"[i % 2]) for i, (text, _, _) in enumerate(reviews()[:40])] * 4
    file = write_csv(tmp_path / "rows.csv", ["text", "label"], rows)
    said = summary(
        tamis("audit", *QUICK, "--folds", 2, "--data", file, "--out", tmp_path / "o.csv", "--json")
    )
    assert said["metrics"]["accuracy"] < 0.75


@pytest.mark.parametrize(
    ("columns", "cells", "doubt"),
    [
        (["label"], lambda topic, liked: [topic], lambda row: 1 - row["scores"][row["label"]]),
        (
            ["value"],
            lambda topic, liked: [2.5 * liked + len(topic) / 7],
            lambda row: abs(row["scores"]["value"] - float(row["label"])),
        ),
        (
            ["food", "liked"],
            lambda topic, liked: [int(topic == "food"), int(liked)],
            lambda row: max(
                abs(score - int(cell))
                for score, cell in zip(row["scores"].values(), row["label"].split(","), strict=True)
            ),
        ),
    ],
    ids=["classes", "regression", "multi-label"],
)
def test_doubt_is_the_distance_from_the_label(tamis, tmp_path, columns, cells, doubt):
    file = write_csv(
        tmp_path / "rows.csv", ["text", *columns], [(text, *cells(*rest)) for text, *rest in reviews()]
    )
    tamis("audit", *ONE_STEP, "--data", file, "--label", ",".join(columns), "--out", tmp_path / "o.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "o.jsonl").read_text().splitlines()]
    doubts = [row["doubt"] for row in rows]
    assert doubts == sorted(doubts, reverse=True) == pytest.approx([doubt(row) for row in rows], abs=1e-5)


def test_users_text_stays_text(tamis, tmp_path):
    rows = [("=1+1", "@a"), ("=1+1", HOSTILE[2]), *((text, "@a") for text in HOSTILE), ("x", HOSTILE[2])]
    file = write_csv(tmp_path / "rows.csv", ["text", "label"], rows)
    done = tamis(
        "audit",
        *ONE_STEP,
        "--folds",
        2,
        "--task",
        "single-label",
        "--data",
        file,
        "--out",
        tmp_path / "o.csv",
    )
    assert "\x1b" not in done.stdout + done.stderr
    assert "line 2: @a; line 3: \\u001b[31m" in done.stdout
    assert ("'=1+1", "'@a") in {(row["text"], row["label"]) for row in ranked(tmp_path / "o.csv")}


def test_refusals_lose_nothing(tamis, tmp_path):
    file = write_csv(tmp_path / "rows.csv", ["text", "label"], [("a", "x"), ("b", "y"), ("A", "y")])
    before = file.read_bytes()
    assert_one_line(tamis("audit", *ONE_STEP, "--data", file, "--out", file, status=2), "both")
    assert_one_line(
        tamis("audit", *ONE_STEP, "--data", file, "--out", tmp_path / "o.csv", status=2),
        "2 different texts",
        "--folds",
    )
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], before)


def test_the_models_own_files_are_not_replaced(tamis, sentiment_model, sentiment_file, tmp_path):
    model = shutil.copytree(sentiment_model, tmp_path / "model")
    done = tamis(
        "audit", "--model", model, "--data", sentiment_file, "--out", model / "config.json", status=2
    )
    assert_one_line(done, "config.json", "model's folder")
    assert (model / "config.json").read_bytes() == (sentiment_model / "config.json").read_bytes()


def test_a_suggested_value_keeps_its_digits(tamis, tmp_path):
    file = write_csv(
        tmp_path / "rows.csv", ["text", "value"], [(text, i / 7) for i, text in enumerate("abcdef")]
    )
    flags = ["--label", "value", "--task", "regression", "--folds", 2]
    for row in json_rows(tamis("audit", *ONE_STEP, *flags, "--data", file, "--out", "-", "--json")):
        assert float(row["suggested"]) == row["scores"]["value"]


def test_suggested_labels_are_listed_as_the_file_lists_them(tamis, tmp_path):
    rows = [(text, "a, b|c" + "|d" * (i < 2)) for i, (text, _, _) in enumerate(reviews()[:16])]
    file = write_csv(tmp_path / "rows.csv", ["text", "label"], rows)
    # Every row has two of them, so they must be listed.
    (tmp_path / "names.txt").write_text("a, b\nc\nd\n")
    flags = ["--label-separator", "|", "--labels", tmp_path / "names.txt", "--folds", 2]
    tamis("audit", *QUICK, *flags, "--data", file, "--out", tmp_path / "o.csv")
    assert ranked(tmp_path / "o.csv")[-1]["suggested"] == "a, b|c"


def test_lines_of_several_files_say_which(tamis, tmp_path):
    write_csv(tmp_path / "a.csv", ["text", "label"], [("one", "x"), ("two", "y")])
    write_csv(tmp_path / "b.csv", ["text", "label"], [("one", "y"), ("three", "x")])
    done = tamis("audit", *ONE_STEP, "--folds", 2, "--data", "a.csv", "b.csv", "--out", "o.csv", cwd=tmp_path)
    assert "line a.csv:2: x; line b.csv:2: y" in done.stdout
    assert any(line.split()[::4] == ["b.csv:3", "three"] for line in done.stdout.splitlines())


def test_label_columns_get_a_suggestion_for_each(tamis, tmp_path):
    rows = [(text, 1, int(i < 2), int(i > 1)) for i, (text, _, _) in enumerate(reviews()[:16])]
    file = write_csv(tmp_path / "rows.csv", ["text", "z", "b", "a"], rows)
    (tmp_path / "names.txt").write_text("z\nb\na\n")
    flags = ["--label", "z,b,a", "--labels", tmp_path / "names.txt", "--folds", 2]
    tamis("audit", *QUICK, *flags, "--data", file, "--out", tmp_path / "o.csv")
    surest = ranked(tmp_path / "o.csv")[-1]
    assert surest["suggested"] == surest["label"] == "1,0,1"
