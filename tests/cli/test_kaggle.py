"""Kaggle's files: a submission in one command, and pre-tokenized rows in place of text."""

import runpy
from pathlib import Path

import pytest
from cli_support import (
    TINY,
    assert_one_line,
    json_rows,
    parse_table,
    predict,
    read_table,
    reviews,
    write_csv,
)

LENGTH = 16
TOKEN_COLUMNS = ["input_word_ids", "input_mask", "all_segment_id"]


def token_cells(ids):
    padding = [0] * (LENGTH - len(ids))
    return [str(tuple(values + padding)) for values in (ids, [1] * len(ids), [0] * len(ids))]


@pytest.fixture(scope="module")
def comments(tmp_path_factory):
    """The same rows as text, as ids beside the text, and as ids alone."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(TINY)
    rows = []
    for i, (text, _, liked) in enumerate(reviews()[:48]):
        text = "Naïve, I know! " * (i % 5) + text
        ids = tokenizer(text, truncation=True, max_length=LENGTH)["input_ids"]
        rows.append([i, text, int(not liked), *token_cells(ids)])
    folder = tmp_path_factory.mktemp("kaggle")
    header = ["id", "comment_text", "toxic", *TOKEN_COLUMNS]
    return [
        write_csv(folder / name, [header[i] for i in kept], [[row[i] for i in kept] for row in rows])
        for name, kept in [("text.csv", [0, 1, 2]), ("both.csv", range(6)), ("ids.csv", [0, 2, 3, 4, 5])]
    ]


def test_a_submission_takes_one_command(tamis, toxic_model, tmp_path):
    rows = [(f"{900 - i:04}", text, "en") for i, (text, _, _) in enumerate(reviews() * 3)]
    rows += [("empty", "", "es"), ("lines", 'two\nlines, "quoted"', "it")]
    file = write_csv(tmp_path / "test.csv", ["id", "content", "lang"], rows)
    done = tamis("predict", toxic_model, file, "--keep", "id", "--out", tmp_path / "submission.csv")
    assert done.stdout == ""
    assert (tmp_path / "submission.csv").read_bytes().startswith(b"id,toxic\n0900,0.")

    _, *table = read_table(tmp_path / "submission.csv")
    assert [cells[0] for cells in table] == [row[0] for row in rows]
    guesses = json_rows(tamis("predict", toxic_model, file, "--json", "--logits"))
    assert [float(toxic) for _, toxic in table] == [guess["scores"]["1"] for guess in guesses]
    assert [float(toxic) < 0.5 for _, toxic in table[:144]] == [liked for _, _, liked in reviews()]
    assert {len(guess["logits"]) for guess in guesses} == {1}


def test_one_logit_fills_the_positive_label_s_column(tamis, toxic_model):
    header, cells = parse_table(tamis("predict", toxic_model, "--logits", input="awful").stdout)
    (guess,) = json_rows(tamis("predict", toxic_model, "--logits", "--json", input="awful"))
    assert header == ["toxic", "logit_0", "logit_1"]
    assert list(map(float, cells[1:])) == [0, *guess["logits"]]


def test_the_example_runs_the_head_in_pytorch(tamis, toxic_model):
    example = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples/mean_max_head.py"))
    texts = ["awful", "the soup was cold but the bread was lovely", "a hotel"]
    ours = [row["scores"]["1"] for row in predict(tamis, toxic_model, texts, "--precision", "f32")]
    assert example["probabilities"](toxic_model, texts) == pytest.approx(ours, abs=1e-5)


def test_ids_train_the_same_model_as_text(tamis, comments, tmp_path):
    flags = ["--model", TINY, "--head", "mean-max", "--label", "toxic", "--max-length", LENGTH]
    flags += ["--epochs", 1, "--batch-size", 16, "--lr", 1e-3, "--valid", comments[0]]
    weights = set()
    for file in comments:
        tamis("train", *flags, "--data", file, "--out", tmp_path / file.stem)
        weights.add((tmp_path / file.stem / "model.safetensors").read_bytes())
    assert len(weights) == 1


def test_ids_give_the_same_predictions_as_text(tamis, toxic_model, comments):
    text, both, ids = (
        tamis("predict", toxic_model, file, "--max-length", LENGTH, "--keep", "id").stdout
        for file in comments
    )
    assert text == both == ids
    assert len(parse_table(text)) == 49


@pytest.mark.parametrize(
    ("ids", "named"),
    [([101, 119_000, 102], "119000"), ([101, -1, 102], "-1"), ([0, 9064, 2], "special")],
    ids=["past the vocabulary", "negative", "another model's"],
)
def test_ids_that_are_not_the_model_s_are_refused(tamis, toxic_model, tmp_path, ids, named):
    rows = [token_cells([101, 7592, 102]), token_cells(ids)]
    file = write_csv(tmp_path / "ids.csv", TOKEN_COLUMNS, rows)
    done = tamis("predict", toxic_model, file, "--out", tmp_path / "out.csv", status=2)
    assert_one_line(done, "ids.csv, line 3", named)
    assert list(tmp_path.iterdir()) == [file]
