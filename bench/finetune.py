"""A whole short run in tuned PyTorch, beside `train --fast`: the same rows, batch size and schedule.

PyTorch's run is paused between rounds, and Tamis makes a whole run in each pause. Wall time includes starting
and loading, and for Tamis saving too.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from harness import HERE, TAMIS, Worker, measure, print_table, record, write_rows
from options import parse
from tasks import TASKS, Row

from train import grouped_by_length, train_in_tamis

JUDGED_ROWS = {"sst2": 872, "jigsaw": 500}


def margins_of(model: Path, rows: Sequence[Row], *more: str) -> list[float]:
    """For each row, how far the model prefers label 1."""
    file, out = write_rows(model.with_suffix(".test.jsonl"), rows), model.with_suffix(".scores.jsonl")
    measure(TAMIS, "predict", model, file, "--json", "--logits", "--out", out, *more)
    logits = [json.loads(line)["logits"] for line in out.read_text().splitlines()]
    return [row[-1] - sum(row[:-1]) for row in logits]


def points(name: str, labels: Sequence[int], margins: Sequence[float]) -> float:
    """Accuracy, or for Jigsaw AUC, out of 100."""
    if name == "sst2":
        return 100 * statistics.fmean(
            (margin > 0) == label for label, margin in zip(labels, margins, strict=True)
        )
    from sklearn.metrics import roc_auc_score

    return 100 * float(roc_auc_score(labels, margins))


def compare(name: str, model: str, count: int, rounds: int) -> None:
    task, generator = TASKS[name], random.Random(0)
    rows = generator.sample(task.rows(), count)
    batches = grouped_by_length(task, model, rows)
    generator.shuffle(batches)
    judged = sorted(task.rows(valid=True)[: JUDGED_ROWS[name]], key=lambda row: len(row[0]))
    labels = [label for _, label in judged]
    print(
        f"\n{name}: {model}, one epoch of {count} rows; judged on {len(judged)} validation rows", flush=True
    )

    started = time.perf_counter()
    peer = Worker(
        sys.executable, HERE / "torch_train.py", name, model, "tuned", "--schedule-steps", len(batches)
    )
    peer.ask(batches=[])
    theirs, ours = time.perf_counter() - started, []
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "model")
        for turn in range(rounds):
            theirs += peer.ask(batches=batches[turn::rounds])["train_seconds"]
            ours.append(train_in_tamis(task, model, rows, out, "--fast"))
            print(f"PyTorch {theirs:.0f} s so far, Tamis {ours[-1]['process_seconds']:.0f} s", flush=True)
        our_points = points(name, labels, margins_of(out, judged))
    answer = peer.ask(
        batches=[judged[first : first + 16] for first in range(0, len(judged), 16)], learn=False
    )
    seconds = statistics.median(run["process_seconds"] for run in ours)
    print_table(
        ["", "seconds", "accuracy" if name == "sst2" else "AUC", "GB"],
        [
            [
                "tuned PyTorch",
                f"{theirs:.0f}",
                f"{points(name, labels, answer['margins']):.1f}",
                f"{peer.close() / 1e9:.2f}",
            ],
            ["Tamis --fast", f"{seconds:.0f}", f"{our_points:.1f}", f"{ours[-1]['peak_bytes'] / 1e9:.2f}"],
        ],
    )
    record(f"train --fast, {task.title}", theirs / seconds, "tuned PyTorch")


def main(options: Namespace) -> None:
    for name in options.tasks:
        compare(
            name, options.model or TASKS[name].model, options.rows or TASKS[name].run_rows, options.rounds
        )


if __name__ == "__main__":
    main(parse(__doc__))
