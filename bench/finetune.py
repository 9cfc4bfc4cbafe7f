"""The time that a whole run takes to reach the score of tuned PyTorch's, by default and with `--fast`.

Every side starts from one saved model, head included, with the same batches, order and learning rate.
PyTorch trains for one epoch. Tamis makes whole runs of more and more steps, until one scores as well on the
choosing rows; that run is timed, and scored on other rows. Wall time includes starting and loading, and for
Tamis saving too.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import HERE, TAMIS, Worker, flags, measure, median_ratio, print_table, record, write_rows

from options import parse
from tasks import TASKS, Row
from train import grouped_by_length, train_in_tamis

JUDGED_ROWS = {"sst2": 872, "jigsaw": 500}
EPOCHS = (1, 1.5, 2)
OURS = {"train": [], "train --fast": ["--fast"]}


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


@dataclass
class Side:
    steps: int
    choosing: float
    reported: float
    peak_bytes: int
    seconds: list[float] = field(default_factory=list)


class Race:
    def __init__(self, name: str, model: str, count: int, folder: Path) -> None:
        self.name, self.task, generator = name, TASKS[name], random.Random(0)
        everything, valid, judged = self.task.rows(), self.task.rows(valid=True), JUDGED_ROWS[name]
        self.batches = grouped_by_length(self.task, model, generator.sample(everything, count))
        generator.shuffle(self.batches)
        # A short batch comes last, so that Tamis cuts the rows into the same ones.
        self.batches.sort(key=len, reverse=True)
        self.rows = [row for batch in self.batches for row in batch]
        # SST-2 has no validation rows to spare, so it chooses on training rows that no side learns.
        learnt = set(self.rows)
        spare = valid[judged:] + [row for row in everything if row not in learnt]
        self.choosing, self.reported = (
            sorted(rows[:judged], key=lambda row: len(row[0])) for rows in (spare, valid)
        )
        self.start, self.out = folder / "start", folder / "model"
        data = write_rows(folder / "rows.jsonl", self.rows)
        untrained = flags(model=model, head=self.task.head, data=data, out=self.start, lr=0, max_steps=1)
        measure(
            TAMIS, "train", "--json", *untrained, *flags(valid_fraction=0, max_length=self.task.max_length)
        )

    def points(self, rows: list[Row], margins: list[float]) -> float:
        return points(self.name, [label for _, label in rows], margins)

    def run_pytorch(self, side: Side | None) -> Side:
        """The first run is checked and scored, outside the time."""

        def margins(rows: list[Row]) -> list[float]:
            batches = [rows[first : first + 16] for first in range(0, len(rows), 16)]
            return peer.ask(batches=batches, learn=False)["margins"]

        started, steps = time.perf_counter(), len(self.batches)
        arguments = [self.name, self.start, "tuned", "--schedule-steps", steps]
        peer = Worker(sys.executable, HERE / "torch_train.py", *arguments)
        peer.ask(batches=[])
        seconds = time.perf_counter() - started
        if not side:
            few = self.choosing[:16]
            if any(abs(a - b) > 0.02 for a, b in zip(margins(few), margins_of(self.start, few), strict=True)):
                sys.exit("The sides do not start from the same model")
        seconds += peer.ask(batches=self.batches)["train_seconds"]
        if not side:
            choosing, reported = (self.points(rows, margins(rows)) for rows in (self.choosing, self.reported))
            side = Side(steps, choosing, reported, peak_bytes=0)
        side.peak_bytes = max(side.peak_bytes, peer.close())
        side.seconds.append(seconds)
        print(f"tuned PyTorch, {steps} steps: {seconds:.0f} s, {side.choosing:.1f} to reach", flush=True)
        return side

    def run_tamis(self, mode: str, steps: int) -> tuple[float, int]:
        more = [*OURS[mode], "--no-shuffle", *flags(max_steps=steps)]
        run = train_in_tamis(self.task, str(self.start), self.rows, self.out, *more)
        return run["process_seconds"], run["peak_bytes"]

    def shortest_run(self, mode: str, target: float) -> Side:
        """Or the longest, if none reaches the target."""
        for epochs in EPOCHS:
            steps = round(epochs * len(self.batches))
            seconds, peak_bytes = self.run_tamis(mode, steps)
            choosing = self.points(self.choosing, margins_of(self.out, self.choosing))
            print(f"{mode}, {steps} steps: {seconds:.0f} s, {choosing:.1f}", flush=True)
            if choosing >= target:
                break
        reported = self.points(self.reported, margins_of(self.out, self.reported))
        return Side(steps, choosing, reported, peak_bytes, [seconds])


def compare(name: str, model: str, count: int, rounds: int, modes: Sequence[str]) -> None:
    metric = "accuracy" if name == "sst2" else "AUC"
    print(f"\n{name}: {model}, {count} rows; {metric} on two sets of {JUDGED_ROWS[name]} rows", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        race = Race(name, model, count, Path(folder))
        peer = race.run_pytorch(None)
        ours = {mode: race.shortest_run(mode, peer.choosing) for mode in modes}
        for _ in range(rounds - 1):
            race.run_pytorch(peer)
            for mode, side in ours.items():
                side.seconds.append(race.run_tamis(mode, side.steps)[0])
    ratios = {
        mode: median_ratio(peer.seconds, side.seconds)
        for mode, side in ours.items()
        if side.choosing >= peer.choosing
    }
    print_table(
        ["", "steps", "seconds", "ratio", f"{metric}: choosing rows", "reported rows", "GB"],
        [
            [
                mode,
                side.steps,
                f"{statistics.median(side.seconds):.0f}",
                f"{ratios[mode]:.2f}" if mode in ratios else "" if side is peer else "not reached",
                f"{side.choosing:.1f}",
                f"{side.reported:.1f}",
                f"{side.peak_bytes / 1e9:.2f}",
            ]
            for mode, side in ({"tuned PyTorch": peer} | ours).items()
        ],
    )
    for mode, ratio in ratios.items():
        record(f"{mode} to an equal score, {race.task.title}", ratio, "tuned PyTorch")


def main(options: Namespace) -> None:
    modes = [mode for mode in OURS if OURS[mode] or not options.fast_only]
    for name in options.tasks:
        task = TASKS[name]
        compare(name, options.model or task.model, options.rows or task.run_rows, options.rounds, modes)


if __name__ == "__main__":
    main(parse(__doc__))
