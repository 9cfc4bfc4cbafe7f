"""Two ranks of one core against one process of one core, and what their traffic means for more machines."""

import os
import shutil
import statistics
import tempfile
from argparse import Namespace
from pathlib import Path

from harness import TAMIS, Result, flags, measure, median_ratio, print_table, token_ids, write_rows
from options import parse
from tasks import TASKS

MPIRUN = ["mpirun", "-n", 2, "--use-hwthread-cpus", "--bind-to", "hwthread"]
# The cluster that the estimate is for.
CORES = 16
ROWS_A_MACHINE = 512
GIGABITS = (10, 25, 100)


def print_expected(model: str, rows: int, seconds: float, sent: int) -> None:
    """From one core's seconds for `rows`, and what each of two ranks sent. It assumes no overlap at all."""
    task = TASKS["sst2"]
    ids = token_ids(model, [text for text, _ in task.rows()[: 64 * ROWS_A_MACHINE]], task.max_length)
    word_bytes = 4 * measure(TAMIS, "info", model, "--json")["hidden_size"]
    work = seconds * ROWS_A_MACHINE / rows / CORES

    def words(count: int) -> int:
        return len({token for row in ids[:count] for token in row})

    table = []
    for machines in (8, 64):
        gradient = sent + word_bytes * (words(machines * ROWS_A_MACHINE) - words(rows))
        each = gradient * 2 * (machines - 1) / machines
        shares = [f"{work / (work + each * 8 / (speed * 1e9)):.0%}" for speed in GIGABITS]
        table.append([machines, f"{each / 1e6:.0f}", *shares])
    print(
        f"Expected with {CORES} such cores and {ROWS_A_MACHINE} rows a machine, {work:.2f} s of work a step:"
    )
    print_table(["machines", "MB sent a step by each", *(f"{speed} Gb/s" for speed in GIGABITS)], table)


def main(options: Namespace) -> None:
    if not shutil.which("mpirun") or not TAMIS.with_name("libtamis-mpi.so").exists():
        print("Two ranks: skipped, since Open MPI is not installed or Tamis was built without it")
        return
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    task = TASKS["sst2"]
    model, rows = options.model or task.model, options.rows or 2 * task.batch_size
    runs: dict[int, list[Result]] = {1: [], 2: []}
    with tempfile.TemporaryDirectory() as folder:
        data = write_rows(Path(folder, "rows.jsonl"), task.rows()[: task.run_rows])
        settings = flags(
            model=model,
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
    print_expected(model, rows, statistics.median(seconds[1]), runs[2][0]["bytes_sent_a_step"])


if __name__ == "__main__":
    main(parse(__doc__))
