"""Every kind of label, from the training file to the columns of a prediction."""

import pytest
from cli_support import (
    ONE_STEP,
    QUICK,
    TOPICS,
    json_rows,
    parse_table,
    predict,
    reviews,
    summary,
    write_csv,
)

PROBES = ["the pizza was superb", "the flight was awful"]


@pytest.fixture
def train(tamis, tmp_path):
    """Trains on the rows given, and returns the folder and the summary."""

    def run(header, rows, *flags, settings=QUICK):
        file = write_csv(tmp_path / "rows.csv", header, rows)
        done = tamis("train", *settings, "--data", file, *flags, "--out", tmp_path / "model", "--json")
        return tmp_path / "model", summary(done)

    return run


def table(tamis, model, *flags):
    return parse_table(tamis("predict", model, *flags, input="\n".join(PROBES)).stdout)


def test_named_classes(tamis, train):
    model, result = train(
        ["text", "topic"], [(text, topic) for text, topic, _ in reviews()], "--label", "topic"
    )
    assert result["metrics"]["accuracy"] > 0.9
    header, *rows = table(tamis, model)
    assert header == ["label", "score_food", "score_music", "score_travel"]
    assert [row[0] for row in rows] == ["food", "travel"]
    assert table(tamis, model, "--columns", "label") == [["topic"], ["food"], ["travel"]]
    assert table(tamis, model, "--columns", "scores") == [list(TOPICS), *(row[1:] for row in rows)]


def test_label_ids_with_their_names_in_a_file(tamis, train, tmp_path):
    names = ["travel", "food", "music"]
    (tmp_path / "names.txt").write_text("\n".join(names))
    rows = [(text, names.index(topic)) for text, topic, _ in reviews()]
    model, _ = train(["text", "label"], rows, "--labels", tmp_path / "names.txt")
    guesses = predict(tamis, model, PROBES)
    assert list(guesses[0]["scores"]) == names
    assert [guess["label"] for guess in guesses] == ["food", "travel"]


def test_a_column_called_label_holds_labels_and_not_probabilities(tamis, train):
    model, _ = train(["text", "label"], [(text, int(liked)) for text, _, liked in reviews()])
    assert [row[0] for row in table(tamis, model)] == ["label", "1", "0"]


def test_the_probability_is_of_1_whichever_label_is_positive(tamis, train):
    rows = [(text, int(liked)) for text, _, liked in reviews()]
    model, result = train(["text", "liked"], rows, "--label", "liked", "--positive", 0)
    assert result["metrics"]["positive"] == "0"
    header, liked, disliked = table(tamis, model)
    assert header == ["liked"]
    assert float(liked[0]) > 0.5 > float(disliked[0])


def test_soft_labels(tamis, train):
    rows = [(text, 0.8 if liked else 0.3) for text, _, liked in reviews()]
    model, _ = train(["text", "share"], rows, "--label", "share")
    header, *cells = table(tamis, model)
    assert header == ["share"]
    assert [float(cell) for (cell,) in cells] == pytest.approx([0.8, 0.3], abs=0.1)


def test_regression(tamis, train):
    model, result = train(["text", "score"], [(text, 4.5 if liked else 1.5) for text, _, liked in reviews()])
    assert result["metrics"]["pearson"] > 0.9
    assert "accuracy" not in result["metrics"]
    guesses = predict(tamis, model, PROBES)
    assert [guess["label"] for guess in guesses] == pytest.approx([4.5, 1.5], abs=0.5)
    header, *cells = table(tamis, model)
    assert header == ["score"]
    assert [float(cell) for (cell,) in cells] == [guess["scores"]["score"] for guess in guesses]


def test_whole_numbers_as_values(tamis, train):
    rows = [(text, 5 if liked else 1) for text, _, liked in reviews()]
    model, _ = train(["text", "label"], rows, "--task", "regression", settings=ONE_STEP)
    assert summary(tamis("info", model, "--json"))["task"] == "regression"


def test_one_column_for_each_label(tamis, train):
    rows = [(text, int(liked), int(topic == "food")) for text, topic, liked in reviews()]
    model, _ = train(["text", "liked", "food"], rows, "--label", "liked,food", "--valid-fraction", 0.4)
    assert [guess["label"] for guess in predict(tamis, model, PROBES)] == [["liked", "food"], []]
    assert len(summary(tamis("info", model, "--json"))["thresholds"]) == 2
    header, *cells = table(tamis, model)
    assert header == ["liked", "food"]
    assert [[round(float(cell)) for cell in row] for row in cells] == [[1, 1], [0, 0]]
    assert table(tamis, model, "--columns", "label") == [header, ["1", "1"], ["0", "0"]]
    assert [row[0] for row in table(tamis, model, "--columns", "both")] == ["label", "liked,food", ""]


def test_a_list_of_labels_in_one_cell(tamis, train):
    rows = [(text, topic + ("/liked" if liked else "")) for text, topic, liked in reviews()]
    model, _ = train(["text", "tags"], rows, "--label", "tags", "--label-separator", "/")
    assert [guess["label"] for guess in predict(tamis, model, PROBES)] == [["food", "liked"], ["travel"]]


def test_pairs_are_read_from_the_columns_of_training(tamis, train, tmp_path):
    rows = [("a review", text, "yes" if liked else "no") for text, _, liked in reviews()]
    model, _ = train(["kind", "review", "label"], rows, "--text", "kind,review")
    file = write_csv(tmp_path / "new.csv", ["review", "kind"], [(text, "a review") for text in PROBES])
    guesses = json_rows(tamis("predict", model, file, "--json"))
    assert [guess["label"] for guess in guesses] == ["yes", "no"]
    assert predict(tamis, model, [f"a review\t{text}" for text in PROBES]) == guesses


def test_class_weights_move_the_decision(tamis, train):
    rows = [(f"the same kind of text, number {i}", "rare" if i % 4 == 0 else "usual") for i in range(64)]
    flags = ["--valid-fraction", 0, "--freeze-layers", 2]
    for weights, expected in [("rare=1", "usual"), ("rare=30", "rare")]:
        model, _ = train(["text", "label"], rows, *flags, "--class-weights", weights)
        assert predict(tamis, model, ["the same kind of text"])[0]["label"] == expected


def test_early_stopping(train, tmp_path):
    rows = [(text, int(liked)) for text, _, liked in reviews()]
    opposite = write_csv(
        tmp_path / "valid.csv", ["text", "label"], [(text, 1 - label) for text, label in rows]
    )
    flags = ["--valid", opposite, "--eval-every", 6, "--patience", 2, "--metric", "loss"]
    _, result = train(["text", "label"], rows, *flags)
    assert result["stopped_early"]
    assert result["steps"] == result["best_step"] + 12


def test_a_group_is_held_out_whole(train):
    rows = [(text, int(liked), text.split()[1]) for text, _, liked in reviews()]
    flags = ["--text", "text", "--group", "thing", "--by", "thing", "--valid-fraction", 0.25]
    _, result = train(["text", "label", "thing"], rows, *flags, settings=ONE_STEP)
    assert [group["rows"] for group in result["metrics"]["groups"].values()] == [12, 12, 12]


def test_the_policy_for_long_texts_stays_with_the_model(tamis, train):
    filler = "and so on " * 8
    rows = [(filler + text, "yes" if liked else "no") for text, _, liked in reviews()]
    model, result = train(["text", "label"], rows, "--max-length", 12, "--long-text", "head-tail")
    assert result["truncated_rows"] == result["rows"]
    texts = [filler + text for text in PROBES]
    assert [guess["label"] for guess in predict(tamis, model, texts)] == ["yes", "no"]
    first, second = predict(tamis, model, texts, "--long-text", "head")
    assert first["scores"] == pytest.approx(second["scores"], abs=1e-3)


def test_training_goes_on_from_a_fine_tuned_model(tamis, sentiment_model, sentiment_file, tmp_path):
    flags = ["--model", sentiment_model, "--data", sentiment_file, "--max-steps", 1, "--eval-before"]
    result = summary(tamis("train", *flags, "--out", tmp_path / "more", "--json"))
    assert result["before"]["accuracy"] > 0.9
