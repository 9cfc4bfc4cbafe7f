"""ModernBERT on one long row at a time, beside tuned PyTorch: training and prediction, in alternating rounds.

PyTorch keeps its activations, and warms up on a short row, since a long one takes it minutes. Tamis trains
afresh in each round, so its steps include the first touch of its memory.
"""

import random
import statistics
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import HERE, TAMIS, Result, Worker, flags, median_ratio, print_table, record, token_counts

from options import parse
from tasks import TASKS, Row
from train import speed, train_in_tamis

MODEL = "answerdotai/ModernBERT-base"
LENGTHS = (2048, 8192)
WARM_UP_CHARACTERS = 1000


def long_rows(length: int, count: int) -> list[Row]:
    """Of SST-2's phrases, so many that every row is cut to `length` tokens."""
    phrases, generator = [text for text, _ in TASKS["sst2"].rows()], random.Random(0)
    return [(" ".join(generator.choices(phrases, k=length // 4)), row % 2) for row in range(count)]


def predict_in_tamis(worker: Worker, texts: list[str], tokens: int) -> Result:
    time.sleep(0.05)
    started = time.perf_counter()
    worker.ask_each([{"text": text} for text in texts])
    return {"train_seconds": time.perf_counter() - started, "tokens": tokens}


def race(
    title: str, ours: Callable[[], Result], theirs: Callable[[], Result], rounds: int
) -> tuple[list[str], Result]:
    """A row of the table, and Tamis's last result."""
    results = [(ours(), theirs()) for _ in range(rounds)]
    own, peers = ([speed(pair[side]) for pair in results] for side in (0, 1))
    record(title, median_ratio(own, peers), "PyTorch")
    medians = [f"{statistics.median(speeds):,.0f}" for speeds in (own, peers)]
    return [title, *medians, f"{median_ratio(own, peers):.2f}"], results[-1][0]


def compare(model: str, length: int, options: Namespace, out: Path) -> list[list[str]]:
    task, steps = replace(TASKS["sst2"], batch_size=1, max_length=length), options.steps or 1
    # Each class needs a row.
    file_rows = long_rows(length, max(2, steps))
    rows = file_rows[:steps]
    batches = [[row] for row in rows]
    short = [(text[:WARM_UP_CHARACTERS], label) for text, label in rows]

    def start_peer(folder: object) -> Worker:
        return Worker(
            sys.executable, HERE / "torch_train.py", "sst2", folder, "tuned", *flags(max_length=length)
        )

    peer = start_peer(model)
    peer.ask(batches=[short])
    ours = partial(train_in_tamis, task, model, file_rows, out, *flags(max_steps=steps))
    training, last = race(
        f"training, {length:,} tokens", ours, partial(peer.ask, batches=batches), options.rounds
    )
    training += [f"{last['peak_bytes'] / 1e9:.2f}", f"{peer.close() / 1e9:.2f}"]

    peer, worker = (
        start_peer(out),
        Worker(TAMIS, "predict", out, "-", "--json", *flags(format="jsonl", text="text")),
    )
    texts = [text for text, _ in rows]
    ours = partial(predict_in_tamis, worker, texts, sum(token_counts(out, texts, length)))
    predict_in_tamis(worker, [text for text, _ in short], 0)
    peer.ask(batches=[short], learn=False)
    theirs = partial(peer.ask, batches=batches, learn=False)
    prediction, _ = race(f"prediction, {length:,} tokens", ours, theirs, options.rounds)
    return [training, prediction + [f"{side.close() / 1e9:.2f}" for side in (worker, peer)]]


def main(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tables = [
            compare(options.model or MODEL, length, options, Path(folder, str(length))) for length in LENGTHS
        ]
    header = ["", "Tamis, tokens/s", "PyTorch, tokens/s", "ratio", "Tamis, GB", "PyTorch, GB"]
    print_table(header, [row for table in tables for row in table])


if __name__ == "__main__":
    main(parse(__doc__))
