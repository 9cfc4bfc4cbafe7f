"""The public data sets that the benchmarks of learning use, in one form, and samples of them."""

import csv
import json
import os
import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import TAMIS, WORK, Result, measure

# "text", "text_pair" if it has one, and "label": a name, a list of names or a value.
Row = dict[str, Any]


@dataclass(frozen=True)
class LabelledSet:
    title: str
    train_file: str
    test_file: str | None  # without one, the last rows of the shuffled training file
    columns: tuple[int, ...]  # of the texts, and last of the label
    metric: str = "accuracy"
    test_rows: int = 1000  # at most, drawn at random
    kind: str = "single-label"
    encoding: str = "utf-8"

    def read(self, name: str) -> list[Row]:
        path = Path(os.environ["TAMIS_DATA"], name)
        with open(path, newline="", encoding=self.encoding) as file:
            tabs = path.suffix == ".tsv"
            cells = list(
                csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE) if tabs else csv.reader(file)
            )
        keys = ("text", "text_pair", "label") if len(self.columns) == 3 else ("text", "label")
        rows: list[Row] = [dict(zip(keys, (row[i] for i in self.columns), strict=True)) for row in cells]
        if self.kind == "multi-label":
            names = path.with_name("labels.txt").read_text().split()
            rows = [row | {"label": [names[int(i)] for i in row["label"].split(",")]} for row in rows]
        else:
            rows = [
                row | {"label": float(row["label"])} if self.kind == "regression" else row for row in rows[1:]
            ]
        random.Random(100).shuffle(rows)
        return rows

    def train(self) -> list[Row]:
        rows = self.read(self.train_file)
        return rows if self.test_file else rows[: -self.test_rows]

    def test(self) -> list[Row]:
        return self.read(self.test_file or self.train_file)[-self.test_rows :]

    def few(self, each: int, seed: int) -> list[Row]:
        """So many rows of each label. Values count as six labels."""
        generator, rows = random.Random(seed), self.train()
        if self.kind == "regression":
            return generator.sample(rows, 6 * each)
        by_label = defaultdict(list)
        for row in rows:
            by_label[row["label"][0] if self.kind == "multi-label" else row["label"]].append(row)
        return [row for label in sorted(by_label) for row in generator.sample(by_label[label], each)]


SETS = {
    "banking77": LabelledSet(
        "Banking77", "banking77/train.csv", "banking77/test.csv", (0, 1), test_rows=3080
    ),
    "sst2": LabelledSet("SST-2", "sst2/train.tsv", "sst2/dev.tsv", (0, 1)),
    "sms": LabelledSet("SMS spam", "sms-spam/spam.csv", None, (1, 0), encoding="latin-1"),
    "waimai": LabelledSet("waimai", "waimai/waimai_10k.csv", None, (1, 0)),
    "jigsaw": LabelledSet("Jigsaw, English", "jigsaw/train.csv", None, (0, 1), "auc"),
    "goemotions": LabelledSet(
        "GoEmotions",
        "goemotions/train.tsv",
        "goemotions/test.tsv",
        (0, 1),
        "average_precision",
        2000,
        "multi-label",
    ),
    "rte": LabelledSet("RTE", "rte/train.tsv", "rte/dev.tsv", (1, 2, 3)),
    "stsb": LabelledSet("STS-B", "stsb/train.tsv", "stsb/dev.tsv", (7, 8, 9), "pearson", 500, "regression"),
}


def written(name: str, rows: list[Row]) -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    file = WORK / f"{name}.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def train(name: str, rows: list[Row], *flags: object) -> Result:
    """`tamis train`'s summary, whose `out` is the model."""
    text = ["--text", "text,text_pair"] if "text_pair" in rows[0] else []
    return measure(
        TAMIS, "train", "--data", written(name, rows), "--out", WORK / name, "--json", *text, *flags
    )


def evaluate(model: object, rows: list[Row], *flags: object) -> Result:
    return measure(TAMIS, "eval", model, written(f"scored-{os.getpid()}", rows), "--json", *flags)
