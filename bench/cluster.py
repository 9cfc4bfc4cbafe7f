"""Two ranks of one core against one process of one core, and what their traffic means for more machines."""

import os
import shutil
import statistics
import tempfile
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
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
    seconds: dict[str, list[float]] = {"one process": [], "two ranks": [], "two processes, unconnected": []}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        data = write_rows(Path(folder, "rows.jsonl"), task.rows()[: task.run_rows])
        settings = flags(
            model=model,
            data=data,
            batch_size=rows,
            max_length=task.max_length,
            max_steps=options.steps or 3,
            valid_fraction=0,
            threads=1,
        )

        def train(out: str, *launcher: object) -> Result:
            return measure(*launcher, TAMIS, "train", *settings, "--out", Path(folder, out), "--json")

        for _ in range(options.rounds):
            one, two = train("a"), train("a", *MPIRUN)
            # Each does the whole work, so half their time is the least that these cores allow.
            apart = statistics.fmean(run["train_seconds"] for run in pool.map(train, "ab")) / 2
            for times, taken in zip(
                seconds.values(), (one["train_seconds"], two["train_seconds"], apart), strict=True
            ):
                times.append(taken / one["steps"])
    alone, sent = seconds["one process"], two["bytes_sent_a_step"]
    print_table(
        ["", f"seconds for {rows} rows", "ratio"],
        [
            [name, f"{statistics.median(times):.2f}", f"{median_ratio(alone, times):.2f}"]
            for name, times in seconds.items()
        ],
    )
    print(f"Each rank sends {sent / 1e6:.0f} MB a step.")
    print_expected(model, rows, statistics.median(alone), sent)


if __name__ == "__main__":
    main(parse(__doc__))
