"""Each command, as a user runs it."""

import math
import re

import pytest
from cli_support import (
    ONE_STEP,
    QUICK,
    TINY,
    TOPICS,
    json_rows,
    noisy_rows,
    parse_table,
    predict,
    read_table,
    reviews,
    sentiment_rows,
    summary,
    write_csv,
)


def test_train_counts_its_work(tamis, sentiment_file, tmp_path):
    flags = ["--data", sentiment_file, sentiment_file, "--limit", 150, "--valid-fraction", 0]
    flags += ["--epochs", 2, "--batch-size", 64, "--max-length", 5]
    result = summary(tamis("train", "--model", TINY, *flags, "--out", tmp_path / "m", "--json"))
    assert (result["rows"], result["steps"], result["truncated_rows"]) == (150, 6, 150)
    assert result["tokens"] == 2 * 150 * 5
    assert result["train_seconds"] > 0
    assert result["metrics"] == {}


def test_train_says_what_it_chose_in_plain_lines(tamis, sentiment_file, tmp_path):
    done = tamis("train", *ONE_STEP, "--data", sentiment_file, "--out", tmp_path / "m")
    assert all(word in done.stderr for word in ('"text"', '"label"', '"positive"'))
    assert re.search(r"^step 1/1  loss [\d.]+  [\d,]+ tokens/s  \d+:\d\d left", done.stderr, re.MULTILINE)
    assert not set("\r\x1b") & set(done.stderr)
    assert re.search(r"accuracy +\d\.\d{4} \[\d\.\d{3}, \d\.\d{3}\]", done.stdout)
    assert str(tmp_path / "m") in done.stdout


def test_train_scores_before_and_after_for_each_group(tamis, toxic_file, tmp_path):
    flags = [*QUICK, "--data", toxic_file, "--valid", toxic_file, "--test", toxic_file, "--label", "toxic"]
    flags += ["--eval-before", "--by", "lang", "--out", tmp_path / "m"]
    result = summary(tamis("train", *flags, "--json"))
    assert result["metrics"]["accuracy"] > 0.95 > result["before"]["accuracy"]
    assert result["training"]["loss"] < result["training_before"]["loss"]
    for key in ("metrics", "before", "test"):
        assert {name: group["rows"] for name, group in result[key]["groups"].items()} == dict.fromkeys(
            TOPICS, 48
        )

    validation = tamis("train", *flags).stdout.split("Validation: 144 rows")[1]
    before, after = (f"{result[key]['groups']['music']['loss']:.4f}" for key in ("before", "metrics"))
    assert re.search(rf"music +48 +before +{before}.*\n +after +{after}", validation)


def test_train_reports_the_chosen_metric_and_can_skip_calibration(
    tamis, sentiment_file, noisy_file, tmp_path
):
    flags = ["--data", sentiment_file, "--valid", noisy_file, "--metric", "mcc", "--no-calibrate"]
    done = tamis("train", *ONE_STEP, *flags, "--out", tmp_path / "m", "--json")
    assert f"  mcc {summary(done)['metrics']['mcc']:.4f}  (best)\n" in done.stderr
    assert summary(tamis("info", tmp_path / "m", "--json"))["temperature"] == 1


def test_eval_agrees_with_predict(tamis, sentiment_model, noisy_file):
    file, rows = noisy_file, noisy_rows()
    guesses = json_rows(tamis("predict", sentiment_model, file, "--json"))
    right = sum(guess["label"] == label for guess, (_, label) in zip(guesses, rows, strict=True))

    result = summary(tamis("eval", sentiment_model, file, "--json"))
    assert (result["rows"], result["positive"]) == (144, "positive")
    assert result["accuracy"] == pytest.approx(right / 144)
    assert result["confusion"][0][0] + result["confusion"][1][1] == right
    assert result["f1"] == pytest.approx(sum(one["f1"] for one in result["classes"].values()) / 2)
    low, high = result["intervals"]["auc"]
    assert low < result["auc"] < high

    text = tamis("eval", sentiment_model, file).stdout
    assert f"{result['auc']:.4f} [{low:.3f}, {high:.3f}]" in text
    assert re.search(r"^  negative +{} +{}$".format(*result["confusion"][0]), text, re.MULTILINE)


def test_predict_gives_calibrated_scores_and_raw_logits(tamis, sentiment_model):
    texts = ["the soup was superb", "", "the hotel was awful"]
    rows = predict(tamis, sentiment_model, texts, "--logits")
    assert (rows[0]["label"], rows[2]["label"]) == ("positive", "negative")
    temperature = summary(tamis("info", sentiment_model, "--json"))["temperature"]
    assert temperature != 1
    for row in rows:
        positive = 1 / (1 + math.exp((row["logits"][0] - row["logits"][1]) / temperature))
        assert row["scores"] == pytest.approx({"negative": 1 - positive, "positive": positive}, abs=1e-6)
    assert "logits" not in predict(tamis, sentiment_model, texts)[0]


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("OUT.TSV", "\t")])
def test_every_format_holds_the_same_predictions(
    tamis, sentiment_model, sentiment_file, tmp_path, name, delimiter
):
    command = ["predict", sentiment_model, sentiment_file, "--logits", "--keep", "text", "label"]
    printed = tamis(*command, "--json")
    tamis(*command, "--out", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == printed.stdout

    assert summary(tamis(*command, "--out", tmp_path / name, "--json"))["rows"] == 144
    header, *table = read_table(tmp_path / name, delimiter)
    assert header[:3] == ["text", "input_label", "label"]
    assert header[3:] == ["score_negative", "score_positive", "logit_negative", "logit_positive"]
    assert [tuple(cells[:2]) for cells in table] == sentiment_rows()
    for cells, row in zip(table, json_rows(printed), strict=True):
        assert cells[:3] == [row["text"], row["input_label"], row["label"]]
        assert list(map(float, cells[3:])) == [*row["scores"].values(), *row["logits"]]
    assert parse_table(tamis(*command).stdout) == [header, *table]


def test_predict_says_how_many_rows_were_cut(tamis, sentiment_model):
    done = tamis(
        "predict", sentiment_model, "--max-length", 6, "--json", input="good\n" + "very " * 9 + "\nbad"
    )
    assert [row["truncated"] for row in json_rows(done)] == [False, True, False]
    assert "1 of 3 rows was cut" in done.stderr


def test_tokenize_gives_byte_offsets_for_both_texts_of_a_pair(tamis, tmp_path):
    file = write_csv(tmp_path / "pair.csv", ["a", "b"], [("Héllo world", "ok!")])
    assert summary(tamis("tokenize", TINY, file, "--text", "a,b", "--json")) == {
        "ids": [101, 7592, 2088, 102, 7929, 999, 102],
        "type_ids": [0, 0, 0, 0, 1, 1, 1],
        "tokens": ["[CLS]", "hello", "world", "[SEP]", "ok", "!", "[SEP]"],
        "offsets": [[0, 0], [0, 6], [7, 12], [0, 0], [0, 2], [2, 3], [0, 0]],
        "sequence_ids": [None, 0, 0, None, 1, 1, None],
        "truncated": False,
    }
    assert parse_table(tamis("tokenize", TINY, "--max-length", 3, input="Hello world").stdout) == [
        ["ids", "type_ids", "tokens"],
        ["101 7592 102", "0 0 0", "[CLS] hello [SEP]"],
    ]


def test_embed_pools_the_vectors_of_the_tokens(tamis):
    def embed(*flags):
        return tamis("embed", TINY, "--precision", "f32", *flags, input="hello world\n")

    tokens = summary(embed("--pool", "none"))["embedding"]
    assert [len(vector) for vector in tokens] == [128] * 4
    assert summary(embed("--pool", "cls", "--json"))["embedding"] == pytest.approx(tokens[0], abs=1e-4)
    header, cells = parse_table(embed().stdout)
    assert (header[0], header[-1]) == ("embedding_0", "embedding_127")
    mean = [sum(column) / 4 for column in zip(*tokens, strict=True)]
    assert list(map(float, cells)) == pytest.approx(mean, abs=1e-4)


def test_info_describes_the_machine_and_the_model(tamis, sentiment_model):
    system = summary(tamis("info", "--threads", 3, "--precision", "f32", "--json"))
    assert (system["device"], system["threads"], system["precision"]) == ("cpu", 3, "f32")

    base = summary(tamis("info", TINY, "--json"))
    assert (base["family"], base["layers"], base["hidden_size"], base["head"]) == ("bert", 2, 128, None)
    assert re.fullmatch("[0-9a-f]{40}", base["commit"])

    trained = summary(tamis("info", sentiment_model, "--json"))
    assert (trained["base_model"], trained["base_commit"]) == (TINY, base["commit"])
    assert (trained["labels"], trained["text_columns"]) == (["negative", "positive"], ["text"])
    assert re.search(r"labels +negative, positive\n", tamis("info", sentiment_model).stdout)


def test_the_reference_device_agrees(tamis, sentiment_model):
    texts = [text for text, _, _ in reviews()[:3]]
    fast = predict(tamis, sentiment_model, texts, "--logits", "--precision", "f32")
    plain = predict(tamis, sentiment_model, texts, "--logits", "--device", "reference")
    assert [row["logits"] for row in fast] == [pytest.approx(row["logits"], abs=1e-4) for row in plain]
