"""The peers of few_labels.py: scikit-learn on frozen vectors, and SetFit."""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import machine
import numpy as np
from labelled_sets import SETS, LabelledSet, Row
from numpy.typing import NDArray
from set_scores import label_names, read_rows, score, targets
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

# SetFit's default pairs every row with every other, which takes hours with hundreds of rows.
MOST_ROWS_FOR_ALL_PAIRS = 100


def probe(data: LabelledSet, files: list[Path], truth: NDArray[Any]) -> NDArray[Any]:
    train, test = (normalize([row["embedding"] for row in read_rows(file)]) for file in files)
    if data.kind == "regression":
        return Ridge(alpha=0.1).fit(train, truth).predict(test)
    model = LogisticRegression(C=30, max_iter=2000)
    return (
        (OneVsRestClassifier(model) if data.kind == "multi-label" else model)
        .fit(train, truth)
        .predict_proba(test)
    )


def setfit(data: LabelledSet, name: str, rows: list[Row], truth: NDArray[Any]) -> Any:
    import torch
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    machine.keep_freed_memory()
    torch.set_num_threads(machine.threads())
    strategy = "one-vs-rest" if data.kind == "multi-label" else None
    model = SetFitModel.from_pretrained(name, multi_target_strategy=strategy)
    table = Dataset.from_dict({"text": [row["text"] for row in rows], "label": truth.tolist()})
    iterations = 5 if len(rows) > MOST_ROWS_FOR_ALL_PAIRS else None
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(folder, num_iterations=iterations, save_strategy="no", report_to="none")
        Trainer(model=model, args=arguments, train_dataset=table).train()
    return model


def main() -> None:
    started = time.perf_counter()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument(
        "--vectors", type=Path, nargs=2, help="of the two files, as `tamis embed` writes them"
    )
    parser.add_argument("--setfit", metavar="MODEL")
    arguments = parser.parse_args()
    data, rows, test = SETS[arguments.set], read_rows(arguments.train), read_rows(arguments.test)
    names = label_names(data, rows)
    truth = targets(data, rows, names)
    model = setfit(data, arguments.setfit, rows, truth) if arguments.setfit else None
    seconds = time.perf_counter() - started
    outputs = (
        model.predict_proba([row["text"] for row in test]) if model else probe(data, arguments.vectors, truth)
    )
    print(
        "\n"
        + json.dumps(
            {"score": score(data, targets(data, test, names), np.asarray(outputs)), "seconds": seconds}
        )
    )


if __name__ == "__main__":
    main()
