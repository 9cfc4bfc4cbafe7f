"""Public data sets read as Python reads them, and metrics equal to scikit-learn's and SciPy's."""

import csv
import gzip
import json
import random

import numpy as np
import pytest
from cli_support import QUICK, TINY, TOPICS, json_rows, read_table, reviews, summary, write_csv
from scipy import stats
from sklearn import metrics

ROWS = {
    "sst2/train.tsv": (67349, [0]),
    "sst2/dev.tsv": (872, [0]),
    "sst2/test.tsv": (1821, [1]),
    "jigsaw/train.csv": (20000, [0]),
    "jigsaw/validation.csv": (8000, [1]),
    "jigsaw/six-labels-train.csv": (8000, [1]),
    "jigsaw/six-labels-valid.csv": (3000, [1]),
    "banking77/train.csv": (10003, [0]),
    "banking77/test.csv": (3080, [0]),
    "rte/train.tsv": (2490, [1, 2]),
    "rte/dev.tsv": (277, [1, 2]),
    "stsb/train.tsv": (5749, [7, 8]),
    "stsb/dev.tsv": (1500, [7, 8]),
    "goemotions/train.tsv": (43410, [0]),
    "goemotions/dev.tsv": (5426, [0]),
    "goemotions/test.tsv": (5427, [0]),
    "waimai/waimai_10k.csv": (11987, [1]),
}


def python_rows(path, encoding="utf-8"):
    style = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if path.suffix == ".tsv" else {}
    with open(path, newline="", encoding=encoding) as file:
        return list(csv.reader(file, **style))


def assert_reads_as(tamis, tmp_path, path, texts, *flags):
    """`texts` has a list of one or two for each row. Equal offsets show that nothing was trimmed."""
    clean = tmp_path / "clean.jsonl"
    clean.write_text("".join(json.dumps(row) + "\n" for row in texts))
    columns = "1,2" if len(texts[0]) == 2 else "1"
    done = tamis("tokenize", TINY, path, "--json", "--max-length", 48, *flags)
    expected = tamis("tokenize", TINY, clean, "--json", "--max-length", 48, "--text", columns)
    assert done.stdout.count("\n") == len(texts)
    for line, (got, wanted) in enumerate(
        zip(done.stdout.split("\n"), expected.stdout.split("\n"), strict=True)
    ):
        assert got == wanted, f"row {line + 1}"
    return done


@pytest.mark.parametrize("name", ROWS)
def test_a_public_file_needs_no_option(tamis, shared_data, tmp_path, name):
    count, columns = ROWS[name]
    rows = python_rows(shared_data / name)[0 if name.startswith("goemotions") else 1 :]
    assert len(rows) == count
    assert_reads_as(tamis, tmp_path, shared_data / name, [[row[i] for i in columns] for row in rows])


def test_a_file_with_no_text_column(tamis, shared_data):
    path = shared_data / "jigsaw/sample_submission.csv"
    assert '"id", "toxic"' in tamis("tokenize", TINY, path, status=2).stderr
    assert tamis("tokenize", TINY, path, "--text", "id", "--json").stdout.count("\n") == 63812


def test_another_encoding_and_spilled_rows(tamis, shared_data, tmp_path):
    path = shared_data / "sms-spam/spam.csv"
    refusal = tamis("tokenize", TINY, path, status=2).stderr
    assert "line 7" in refusal and "--encoding" in refusal
    rows = python_rows(path, "latin-1")[1:]
    assert len(rows) == 5572
    texts = [[",".join(row[1 : max(i for i, cell in enumerate(row) if cell) + 1])] for row in rows]
    assert "50 rows" in assert_reads_as(tamis, tmp_path, path, texts, "--encoding", "latin1").stderr


def test_csv_spectrum(tamis, shared_data, sentiment_model, tmp_path):
    paths = sorted((shared_data / "csv-spectrum/csvs").glob("*.csv"))
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_text())
        names = list(expected[0])
        tamis("predict", sentiment_model, path, "--text", 1, "--out", tmp_path / "out.csv", "--keep", *names)
        header, *rows = read_table(tmp_path / "out.csv")
        assert [{name: row[header.index(name)] for name in names} for row in rows] == expected, path.name


def test_a_gzipped_table_on_standard_input(tamis, sentiment_model, sentiment_file):
    piped = tamis("eval", sentiment_model, "-", "--json", input=gzip.compress(sentiment_file.read_bytes()))
    assert summary(piped) == summary(tamis("eval", sentiment_model, sentiment_file, "--json"))


def score(tamis, tmp_path, columns, labels_of):
    """Trains, then scores every row twice, so that scores tie, and a quarter with another row's labels."""
    rows = [(text, *labels_of(topic, liked)) for text, topic, liked in reviews()]
    chance = random.Random(1)
    noisy = [(row[0], *(chance.choice(rows) if chance.random() < 0.25 else row)[1:]) for row in rows * 2]
    train = write_csv(tmp_path / "train.csv", ["text", *columns], rows)
    test = write_csv(tmp_path / "test.csv", ["text", *columns], noisy)
    model = tmp_path / "model"
    tamis("train", *QUICK, "--data", train, "--valid", test, "--out", model)
    predictions = json_rows(tamis("predict", model, test, "--json"))
    names = list(predictions[0]["scores"])
    scores = np.array([[row["scores"][name] for name in names] for row in predictions])
    assert len(np.unique(scores, axis=0)) < len(scores)
    truth = np.array([row[1:] for row in noisy])
    return summary(tamis("eval", model, test, "--json")), truth, predictions, names, scores


def assert_figures(result, expected):
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    for name in expected:
        low, high = result["intervals"][name]
        assert low <= result[name] <= high


def count_figures(truth, chosen):
    figures = {"accuracy": metrics.accuracy_score(truth, chosen)}
    for prefix, average in [("", "macro"), ("micro_", "micro")]:
        values = metrics.precision_recall_fscore_support(truth, chosen, average=average, zero_division=0)
        figures |= {prefix + name: values[i] for i, name in enumerate(["precision", "recall", "f1"])}
    return figures


@pytest.mark.parametrize(
    "label",
    [lambda topic, liked: [str(liked)], lambda topic, liked: [f"{topic} {liked}"]],
    ids=["two", "six"],
)
def test_classes_score_as_in_scikit_learn(tamis, tmp_path, label):
    result, truth, predictions, names, scores = score(tamis, tmp_path, ["label"], label)
    ids = np.array([names.index(name) for name in truth[:, 0]])
    chosen = [names.index(row["label"]) for row in predictions]
    ranked = slice(1 if len(names) == 2 else 0, None)
    marks = np.eye(len(names))[ids]
    assert_figures(
        result,
        count_figures(ids, chosen)
        | {
            "loss": metrics.log_loss(ids, scores / scores.sum(axis=1, keepdims=True)),
            "auc": metrics.roc_auc_score(marks[:, ranked], scores[:, ranked]),
            "average_precision": metrics.average_precision_score(marks[:, ranked], scores[:, ranked]),
            "mcc": metrics.matthews_corrcoef(ids, chosen),
        },
    )
    assert result["confusion"] == metrics.confusion_matrix(ids, chosen).tolist()
    by_class = metrics.precision_recall_fscore_support(ids, chosen, zero_division=0)
    for field, values in zip(["precision", "recall", "f1", "support"], by_class, strict=True):
        assert [result["classes"][name][field] for name in names] == pytest.approx(values)


def test_several_labels_score_as_in_scikit_learn(tamis, tmp_path):
    columns = [*TOPICS, "liked"]
    result, truth, predictions, names, scores = score(
        tamis, tmp_path, columns, lambda topic, liked: [*(int(topic == name) for name in TOPICS), int(liked)]
    )
    assert names == columns
    chosen = [[int(name in row["label"]) for name in names] for row in predictions]
    assert_figures(
        result,
        count_figures(truth, chosen)
        | {
            "loss": metrics.log_loss(truth.ravel(), scores.ravel()),
            "auc": metrics.roc_auc_score(truth, scores),
            "average_precision": metrics.average_precision_score(truth, scores),
        },
    )


def test_values_score_as_in_scipy(tamis, tmp_path):
    result, truth, _, _, scores = score(
        tamis, tmp_path, ["score"], lambda topic, liked: [len(topic) / 4 + 2 * liked]
    )
    wanted, got = truth[:, 0], scores[:, 0]
    pearson = stats.pearsonr(wanted, got)
    assert_figures(
        result,
        {
            "pearson": pearson.statistic,
            "spearman": stats.spearmanr(wanted, got).statistic,
            "mse": metrics.mean_squared_error(wanted, got),
            "mae": metrics.mean_absolute_error(wanted, got),
        },
    )
    assert result["intervals"]["pearson"] == pytest.approx(list(pearson.confidence_interval()), abs=1e-6)
