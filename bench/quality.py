"""Whether `--fast` or int16 trains as well as f32: pairs of runs that share a seed and their rows.

Each seed draws its own training rows, and every model is judged on the same held-out rows of the training
file. Finished runs are kept, so an interrupted study goes on where it stopped; delete
build/bench-work/quality to judge another build.
"""

import argparse
import json
import random
import shutil
import statistics

import numpy as np
from finetune import margins_of, points
from harness import WORK, Result, flags, print_table
from numpy.typing import NDArray

from tasks import TASKS, Row
from train import train_in_tamis

MODES = {"f32": ["--precision=f32"], "int16": ["--precision=int16"], "fast": ["--fast"]}
# Both sides of a pair are scored in one precision, which is quicker than f32.
SCORED_IN = {"int16": "int16", "fast": "int8"}
RESAMPLES = 1000


def train_and_score(arguments: argparse.Namespace, rows: list[Row], seed: int, mode: str) -> Result:
    """`rows` starts with the held-out rows."""
    task, held_out, scored_in = TASKS[arguments.task], arguments.held_out, SCORED_IN[arguments.mode]
    base = arguments.model or task.model
    words = [arguments.task, base.rpartition("/")[2], len(rows), held_out, seed, mode, scored_in]
    kept = WORK / "quality" / ("-".join(map(str, words)) + ".json")
    if not kept.exists():
        model = kept.with_suffix(".model")
        result = train_in_tamis(
            task, base, rows[held_out:], model, *MODES[mode], *flags(seed=seed, resume="true")
        )
        result["margins"] = margins_of(model, rows[:held_out], *flags(precision=scored_in))
        kept.write_text(json.dumps(result))
        shutil.rmtree(model)
    return json.loads(kept.read_text())


def report(name: str, labels: NDArray[np.int64], runs: dict[str, list[Result]]) -> None:
    margins = {mode: np.array([run["margins"] for run in runs[mode]]) for mode in runs}
    first, second = runs

    def scores(mode: str, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.array([points(name, labels[rows].tolist(), one[rows].tolist()) for one in margins[mode]])

    every_row = np.arange(len(labels))
    exact, other = scores(first, every_row), scores(second, every_row)
    print_table(
        ["mode", *(f"seed {seed}" for seed in range(len(exact))), "mean"],
        [
            [mode, *(f"{x:.2f}" for x in (*row, row.mean()))]
            for mode, row in zip(runs, (exact, other), strict=True)
        ],
    )
    generator, differences = np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        rows = generator.choice(every_row, len(labels))
        differences.append(generator.choice(scores(second, rows) - scores(first, rows), len(exact)).mean())
    low, high = np.percentile(differences, [2.5, 97.5])
    print(
        f"{second} - {first}: {statistics.mean(other - exact):+.2f}, 95% interval {low:+.2f} to {high:+.2f}"
    )
    print("The interval resamples the held-out rows and the seeds, keeping each pair together.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=SCORED_IN, help="what to compare with f32")
    parser.add_argument("--model", help="to train, in place of the task's own")
    parser.add_argument("--task", choices=TASKS, default="sst2")
    parser.add_argument("--rows", type=int, help="training rows of each run")
    parser.add_argument("--held-out", type=int, default=5000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=MODES, help="make these runs, and no report")
    arguments = parser.parse_args()
    name, held_out = arguments.task, arguments.held_out

    rows = TASKS[name].rows()
    random.Random(0).shuffle(rows)
    runs: dict[str, list[Result]] = {"f32": [], arguments.mode: []}
    for seed in range(arguments.seeds):
        subset = random.Random(seed).sample(rows[held_out:], arguments.rows or TASKS[name].run_rows)
        for mode in [arguments.only] if arguments.only else runs:
            runs.setdefault(mode, []).append(train_and_score(arguments, rows[:held_out] + subset, seed, mode))
            print(f"{name}, seed {seed}, {mode}: done", flush=True)
    if not arguments.only:
        report(name, np.array([label for _, label in rows[:held_out]]), runs)


if __name__ == "__main__":
    main()
