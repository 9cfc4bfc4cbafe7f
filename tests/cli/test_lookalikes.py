"""Files and command lines that could be read in two ways get the right reading, or a message."""

import json

import pytest
from cli_support import ONE_STEP, assert_one_line, json_rows, summary, write_csv


@pytest.fixture
def train(tamis, tmp_path):
    def run(content, *flags, out="out", status=0):
        data = tmp_path / f"{out}.csv"
        data.write_text(content)
        return tamis(
            "train", *flags, "--data", data, "--valid-fraction", 0, "--out", tmp_path / out, status=status
        )

    return run


def labelled(*labels, header="text,label"):
    return f"{header}\n" + "".join(f"row {number} here,{label}\n" for number, label in enumerate(labels * 3))


def test_one_labels_column_is_not_a_column_of_ids(tamis, train, tmp_path):
    train(labelled("0,1", "1,0", header="text,toxic,rude"), *ONE_STEP)
    file = write_csv(tmp_path / "one.csv", ["text", "toxic"], [("fine", 0), ("vile", 1)])
    assert_one_line(tamis("eval", tmp_path / "out", file, status=2), '"toxic", "rude"')


def test_an_unnamed_single_logit_is_scored_on_zeros_and_ones(tamis, train, tmp_path):
    train(labelled(0.5, 2.5), *ONE_STEP)
    config = json.loads((tmp_path / "out/config.json").read_text())
    del config["sentence_transformers"], config["label2id"]  # they would give it a task and a name
    (tmp_path / "out/tamis.json").unlink()
    (tmp_path / "out/config.json").write_text(
        json.dumps(config | {"problem_type": None, "id2label": {0: "LABEL_0"}})
    )
    file = write_csv(tmp_path / "one.csv", ["text", "label"], [("a", 0), ("b", 1), ("c", 1)])
    assert summary(tamis("eval", tmp_path / "out", file, "--json"))["classes"]["LABEL_0"]["support"] == 2


def test_training_says_when_validation_labels_are_ids(train, tmp_path):
    valid = write_csv(tmp_path / "valid.csv", ["text", "label"], [("a", 0), ("b", 1)])
    assert "taken as label ids" in train(labelled("ham", "spam"), *ONE_STEP, "--valid", valid).stderr


def test_numbers_that_name_other_classes_get_a_new_head(tamis, train, tmp_path):
    train(labelled(1, 2, 3), *ONE_STEP, out="base")
    assert (
        "a new one replaces it"
        in train(labelled(0, 1, 2), "--model", tmp_path / "base", "--max-steps", 1).stderr
    )


def test_codes_that_differ_in_leading_zeros(train):
    assert_one_line(train(labelled("01", "1", "02"), *ONE_STEP, status=2), "leading zeros")


def test_id_lists_or_decimal_commas(train):
    assert_one_line(train("text;labels\na;1\nb;1,2\nc;2,3\n", *ONE_STEP, status=2), "--label-separator")


def test_label_names_are_read_in_the_given_encoding(tamis, train, tmp_path):
    (tmp_path / "names.txt").write_text("café\nthé\n", encoding="windows-1252")
    train(labelled(0, 1), *ONE_STEP, "--labels", tmp_path / "names.txt", "--encoding", "windows-1252")
    assert summary(tamis("info", tmp_path / "out", "--json"))["labels"] == ["café", "thé"]


def test_the_one_class_warning_needs_no_validation_rows(train):
    same_text = "text,label\n" + "same,0\n" * 9 + "same,1\n"
    assert "only one class" in train(same_text, *ONE_STEP, "--eval-before").stderr


@pytest.mark.parametrize("flags", [["--text", "text"], ["--keep", "label"]])
def test_a_file_after_a_list_of_columns(tamis, sentiment_model, sentiment_file, flags):
    done = tamis("predict", sentiment_model, *flags, sentiment_file, status=2)
    assert_one_line(done, sentiment_file.name, "put the file before")


@pytest.mark.parametrize(
    ("content", "flags", "rows", "said"),
    [
        ("1,comment\n2,hello there\n3,bye\n", ["--text", 2], 2, "--no-header"),
        ("great movie,review\ndull one,blog\n", ["--text", 1], 1, "--no-header"),
        ("Subject,Kind,Via\nHi,a,b\nYo,c,d\nWhen,question,message\nBye,e,f\n", ["--text", 1], 4, "line 1"),
        ("Sentiment\ntext,toxic\ngood film,1\nbad film,0\n", [], 2, "title"),
    ],
)
def test_rows_with_usual_column_names_in_them(tamis, sentiment_model, tmp_path, content, flags, rows, said):
    (tmp_path / "rows.csv").write_text(content)
    done = tamis("tokenize", sentiment_model, tmp_path / "rows.csv", "--json", *flags)
    assert len(json_rows(done)) == rows
    assert said in done.stderr
