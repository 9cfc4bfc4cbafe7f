"""Small made-up data sets that a tiny model learns in a second, and readers for the program's output."""

import csv
import io
import itertools
import json
import random
import shutil

TINY = "google/bert_uncased_L-2_H-128_A-2"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NLI = "cross-encoder/nli-MiniLM2-L6-H768"
QUICK = ["--model", TINY, "--epochs", 12, "--batch-size", 8, "--lr", 5e-4]
ONE_STEP = ["--model", TINY, "--max-steps", 1]

GOOD = ["wonderful", "great", "lovely", "excellent", "superb", "delightful"]
BAD = ["awful", "terrible", "boring", "dreadful", "horrible", "stupid"]
TOPICS = {
    "food": ["soup", "bread", "pizza", "salad"],
    "music": ["song", "album", "concert", "guitar"],
    "travel": ["flight", "hotel", "train", "journey"],
}


def reviews():
    """144 rows of (text, topic, liked), in a fixed random order."""
    things = [(topic, thing) for topic, names in TOPICS.items() for thing in names]
    rows = [
        (f"the {thing} was {word}", topic, word in GOOD)
        for (topic, thing), word in itertools.product(things, GOOD + BAD)
    ]
    random.Random(0).shuffle(rows)
    return rows


def sentiment_rows():
    return [(text, "positive" if liked else "negative") for text, _, liked in reviews()]


def noisy_rows():
    """One row in five is called negative whatever it says, so no model gets them all right."""
    return [(text, "negative" if i % 5 == 0 else label) for i, (text, label) in enumerate(sentiment_rows())]


def write_csv(path, header, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def parse_table(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def read_table(path, delimiter=","):
    return parse_table(path.read_bytes().decode(), delimiter)


def delete_line(file, key):
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(line for line in lines if f'"{key}"' not in line))


def editable_copy(model, folder):
    """Its files may be changed, and its calibration still counts."""
    settings = shutil.copytree(model, folder) / "tamis.json"
    delete_line(settings, "checksums")
    delete_line(settings, "calibrated_for")
    return folder


def json_rows(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def summary(done):
    (only,) = json_rows(done)
    return only


def predict(tamis, model, texts, *flags):
    return json_rows(tamis("predict", model, "--json", *flags, input="".join(f"{text}\n" for text in texts)))


def assert_one_line(done, *words):
    """A refusal prints nothing but one line on standard error, which has all of `words`."""
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert line.startswith("tamis: ")
    for word in words:
        assert str(word) in line
