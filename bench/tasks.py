"""The work that the benchmarks time, and the rows that it runs on."""

import csv
import os
import sys
from dataclasses import dataclass
from pathlib import Path

LEARNING_RATE = 3e-5
WARMUP = 0.1
WEIGHT_DECAY = 0.01
CLIP = 1.0
# transformers' length grouping sorts the rows of this many batches at a time.
GROUP_BATCHES = 50

MODES = ("tuned", "compiled", "usual")  # of training in PyTorch
RUNTIMES = ("PyTorch", "PyTorch compiled", "ONNX Runtime", "OpenVINO", "OpenVINO streams", "CTranslate2")

Row = tuple[str, int]  # a text and its label


@dataclass(frozen=True)
class Task:
    title: str
    model: str
    head: str
    file: str  # inside the data folder
    valid: str
    text: str
    label: str
    batch_size: int
    max_length: int
    steps: int  # a round's default length
    run_rows: int  # a whole short run's

    def rows(self, valid: bool = False) -> list[Row]:
        path = Path(os.environ.get("TAMIS_DATA", ""), self.valid if valid else self.file)
        if not path.is_file():
            sys.exit(f"Set TAMIS_DATA to a folder that holds {self.file} and {self.valid}.")
        with open(path, newline="", encoding="utf-8") as file:
            if self.file.endswith(".tsv"):
                reader = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            else:
                reader = csv.DictReader(file)
            return [(row[self.text], int(row[self.label])) for row in reader]


TASKS = {
    "sst2": Task(
        title="SST-2",
        model="FacebookAI/roberta-base",
        head="default",
        file="sst2/train.tsv",
        valid="sst2/dev.tsv",
        text="sentence",
        label="label",
        batch_size=64,
        max_length=80,
        steps=8,
        run_rows=6400,
    ),
    "jigsaw": Task(
        title="Jigsaw",
        model="google-bert/bert-base-multilingual-cased",
        head="mean-max",
        file="jigsaw/train.csv",
        valid="jigsaw/validation.csv",
        text="comment_text",
        label="toxic",
        batch_size=32,
        max_length=128,
        steps=3,
        run_rows=2400,
    ),
}
