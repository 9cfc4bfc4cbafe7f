"""How time and memory grow at ten times the rows. The model is tiny, so that the cost of the rows shows."""

import statistics
import tempfile
from argparse import Namespace
from pathlib import Path

from harness import TAMIS, Result, measure, print_table

from options import parse
from tasks import TASKS
from train import train_in_tamis

MODEL = "google/bert_uncased_L-2_H-128_A-2"


def main(options: Namespace) -> None:
    task = TASKS["sst2"]
    rows, few = task.rows(), options.rows or task.run_rows
    runs: dict[tuple[str, int], list[Result]] = {}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "model")
        for count in (few, 10 * few) * options.rounds:
            runs.setdefault(("train", count), []).append(
                train_in_tamis(task, options.model or MODEL, rows[:count], out)
            )
            scored = measure(
                TAMIS,
                "predict",
                out,
                out.with_suffix(".train.jsonl"),
                "--json",
                "--out",
                out.with_suffix(".csv"),
            )
            runs.setdefault(("predict", count), []).append(scored)
    print_table(
        ["command", "rows", "seconds", "MB"],
        [
            [
                command,
                f"{count:,}",
                f"{statistics.median(run['process_seconds'] for run in results):.2f}",
                f"{max(run['peak_bytes'] for run in results) / 1e6:.0f}",
            ]
            for (command, count), results in sorted(runs.items())
        ],
    )


if __name__ == "__main__":
    main(parse(__doc__))
