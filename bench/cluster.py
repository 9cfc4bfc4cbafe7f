"""Two ranks of one core against one process of one core, and what their traffic means for more machines."""

import os
import statistics
import tempfile
from argparse import Namespace
from pathlib import Path

from harness import TAMIS, Result, flags, measure, median_ratio, print_table, write_rows
from options import parse
from tasks import TASKS

MPIRUN = ["mpirun", "-n", 2, "--use-hwthread-cpus", "--bind-to", "hwthread"]


def main(options: Namespace) -> None:
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    task = TASKS["sst2"]
    rows = options.rows or 2 * task.batch_size
    runs: dict[int, list[Result]] = {1: [], 2: []}
    with tempfile.TemporaryDirectory() as folder:
        data = write_rows(Path(folder, "rows.jsonl"), task.rows()[: task.run_rows])
        settings = flags(
            model=options.model or task.model,
            data=data,
            out=Path(folder, "model"),
            batch_size=rows,
            max_length=task.max_length,
            max_steps=options.steps or 3,
            valid_fraction=0,
            threads=1,
        )
        for ranks in (1, 2) * options.rounds:
            runs[ranks].append(measure(*(MPIRUN if ranks > 1 else []), TAMIS, "train", *settings, "--json"))
    seconds = {ranks: [run["train_seconds"] / run["steps"] for run in runs[ranks]] for ranks in runs}
    print_table(
        ["ranks", "rows a step", "seconds a step", "MB sent a step by each"],
        [
            [
                ranks,
                rows,
                f"{statistics.median(seconds[ranks]):.2f}",
                f"{runs[ranks][0].get('bytes_sent_a_step', 0) / 1e6:.0f}",
            ]
            for ranks in runs
        ],
    )
    print(f"two ranks: {median_ratio(seconds[1], seconds[2]):.2f} times one")


if __name__ == "__main__":
    main(parse(__doc__))
