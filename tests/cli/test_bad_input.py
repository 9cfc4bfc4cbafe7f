"""Bad input gets its exit status and one line that says what and where, and leaves no model behind."""

import json

import pytest
from cli_support import ONE_STEP, TINY, assert_one_line, editable_copy, sentiment_rows, write_csv


@pytest.fixture
def refuse_training(tamis, tmp_path):
    def run(*flags):
        before = set(tmp_path.iterdir())
        done = tamis("train", *flags, "--out", tmp_path / "out", status=2)
        assert set(tmp_path.iterdir()) == before
        return done

    return run


@pytest.fixture
def model_copy(sentiment_model, tmp_path):
    return editable_copy(sentiment_model, tmp_path / "copy")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("flag", ["--text", "--label", "--by", "--group"])
def test_a_missing_column_in_training(refuse_training, sentiment_file, flag):
    done = refuse_training(*ONE_STEP, "--data", sentiment_file, flag, "absent")
    assert_one_line(done, sentiment_file.name, '"absent"', '"text"')


@pytest.mark.parametrize(
    ("command", "flag"),
    [("eval", "--label"), ("predict", "--keep"), ("tokenize", "--text"), ("embed", "--text")],
)
def test_a_missing_column_elsewhere(tamis, sentiment_model, sentiment_file, command, flag):
    done = tamis(command, sentiment_model, sentiment_file, flag, "absent", status=2)
    assert_one_line(done, sentiment_file.name, '"absent"')


def test_a_missing_file_or_model(tamis, refuse_training, sentiment_model, tmp_path):
    absent = tmp_path / "absent"
    assert_one_line(refuse_training(*ONE_STEP, "--data", absent), absent)
    assert_one_line(tamis("predict", sentiment_model, absent, status=2), absent)
    assert_one_line(tamis("predict", absent, status=2), absent)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"model_type": "gpt2", "architectures": ["GPT2Model"]}, "gpt2"),
        ({"hidden_act": "swish"}, "swish"),
        ({"intermediate_size": 256}, "intermediate"),
        ({"num_hidden_layers": 3}, "layer.2"),
        ({"num_hidden_layers": 1}, "layer.1"),
        ({"num_attention_heads": 0}, "num_attention_heads"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_config_that_is_unknown_or_does_not_fit_the_weights(tamis, model_copy, changes, named):
    edit_config(model_copy, **changes)
    assert_one_line(tamis("predict", model_copy, input="hello", status=2), model_copy, named)


def test_names_that_do_not_fit_the_head_are_not_used(tamis, model_copy):
    edit_config(model_copy, id2label={"0": "a", "1": "b", "2": "c"})
    done = tamis("predict", model_copy, "--json", input="hello")
    assert "warning" in done.stderr and "id2label" in done.stderr
    assert list(json.loads(done.stdout)["scores"]) == ["negative", "positive"]  # as label2id has them


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_truncated_file_of_the_model(tamis, refuse_training, model_copy, sentiment_file, name):
    path = model_copy / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert_one_line(tamis("predict", model_copy, input="hello", status=2), name)
    assert_one_line(refuse_training("--model", model_copy, "--data", sentiment_file), name)


@pytest.mark.parametrize("command", ["predict", "eval"])
def test_a_model_with_no_classifier(tamis, sentiment_file, command):
    assert_one_line(tamis(command, TINY, sentiment_file, status=2), TINY, "train")


def test_a_file_with_one_class(refuse_training, tmp_path):
    rows = [(text, "positive") for text, _ in sentiment_rows()]
    file = write_csv(tmp_path / "one.csv", ["text", "label"], rows)
    assert_one_line(refuse_training(*ONE_STEP, "--data", file), "one.csv", "one class")


def test_an_empty_label(refuse_training, tmp_path):
    file = write_csv(tmp_path / "gap.csv", ["text", "label"], [*sentiment_rows()[:20], ("no label here", "")])
    assert_one_line(refuse_training(*ONE_STEP, "--data", file), "gap.csv, line 22", "empty")


def test_an_unseen_label(tamis, refuse_training, sentiment_model, sentiment_file, tmp_path):
    file = write_csv(tmp_path / "new.csv", ["text", "label"], [("fine", "positive"), ("so-so", "neutral")])
    assert_one_line(tamis("eval", sentiment_model, file, status=2), "new.csv, line 3", '"neutral"')
    for flag in ("--valid", "--test"):
        done = refuse_training(*ONE_STEP, "--data", sentiment_file, flag, file)
        assert_one_line(done, "new.csv, line 3", '"neutral"')


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--metric", "pearson"], "pearson"),
        (["--max-length", 513], "512"),
        (["--max-length", 1], "--max-length"),
        (["--freeze-layers", 3], "--freeze-layers"),
        (["--positive", "good"], '"good"'),
        (["--class-weights", "good=2"], '"good"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_option_that_does_not_fit_the_model_or_the_data(refuse_training, sentiment_file, flags, named):
    assert_one_line(refuse_training(*ONE_STEP, "--data", sentiment_file, *flags), named)


def test_a_loss_that_turns_nan(tamis, sentiment_file, tmp_path):
    flags = ["--model", TINY, "--data", sentiment_file, "--lr", 1e30, "--clip", 0, "--batch-size", 8]
    done = tamis("train", *flags, "--out", tmp_path / "out", status=1)
    (line,) = (line for line in done.stderr.splitlines() if line.startswith("tamis: "))
    assert "step" in line and "--lr" in line
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_folder_that_is_not_ours_is_left_alone(tamis, sentiment_file, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    assert_one_line(
        tamis("train", *ONE_STEP, "--data", sentiment_file, "--out", tmp_path, status=2), tmp_path
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["years of work"]


def test_an_out_that_cannot_be_written_is_refused_before_the_work(tamis, sentiment_model, sentiment_file):
    out = sentiment_file / "inside.csv"
    assert_one_line(
        tamis("train", *ONE_STEP, "--data", sentiment_file, "--out", out, status=2), sentiment_file
    )
    assert_one_line(tamis("predict", sentiment_model, "--out", out, status=2), out)
    assert_one_line(tamis("predict", sentiment_model, "--out", sentiment_file.parent, status=2), "folder")
