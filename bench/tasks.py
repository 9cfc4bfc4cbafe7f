"""The work that the benchmarks time, and the rows that it runs on."""

import csv
from dataclasses import dataclass
from pathlib import Path

LEARNING_RATE = 3e-5
WEIGHT_DECAY = 0.01
CLIP = 1.0
HEAD_DROPOUT = 0.3  # of the mean-max head
# transformers' length grouping sorts the rows of this many batches at a time.
GROUP_BATCHES = 50


@dataclass(frozen=True)
class Task:
    model: str
    head: str
    file: str  # inside the data folder
    text: str
    label: str
    batch_size: int
    max_length: int
    steps: int  # a round's default length

    def rows(self, data: Path) -> list[tuple[str, int]]:
        """Each row's text and label."""
        with open(data / self.file, newline="", encoding="utf-8") as file:
            if self.file.endswith(".tsv"):
                reader = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            else:
                reader = csv.DictReader(file)
            return [(row[self.text], int(row[self.label])) for row in reader]


TASKS = {
    "sst2": Task(
        model="FacebookAI/roberta-base",
        head="default",
        file="sst2/train.tsv",
        text="sentence",
        label="label",
        batch_size=64,
        max_length=80,
        steps=20,
    ),
    "jigsaw": Task(
        model="google-bert/bert-base-multilingual-cased",
        head="mean-max",
        file="jigsaw/train.csv",
        text="comment_text",
        label="toxic",
        batch_size=32,
        max_length=128,
        steps=5,
    ),
}
