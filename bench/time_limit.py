"""`train --time` beside fixed recipes that fill the same time, and beside PyTorch with five times as long."""

import argparse
import sys

from harness import HERE, Result, measure, print_table
from labelled_sets import SETS, LabelledSet, Row, evaluate, train, written

NAMES = ("sst2", "banking77", "goemotions", "jigsaw")
LARGE = "FacebookAI/roberta-base"
COMMON = ["--fast", "--max-length", 128, "--valid-fraction", 0]
RECIPES: dict[str, list[object]] = {
    "MiniLM": [
        "--model",
        "sentence-transformers/all-MiniLM-L6-v2",
        "--head",
        "mean",
        "--lr",
        3e-4,
        "--batch-size",
        32,
    ],
    "roberta-base": ["--model", LARGE, "--lr", 3e-5, "--batch-size", 16],
}
# With fewer, a random head has learnt nothing, and the recipe is not run.
FEWEST_STEPS = 20
# A recipe that takes less of the time than this is run again with more steps.
LEAST_SHARE = 0.85
PEERS_FACTOR = 5


def run_recipe(name: str, rows: list[Row], title: str, steps: int) -> Result:
    return train(f"{name}-{title}", rows, *RECIPES[title], *COMMON, "--max-steps", steps)


def steps_for(seconds: float, earlier: Result) -> int:
    """At an earlier run's pace."""
    left = seconds - earlier["process_seconds"] + earlier["train_seconds"]
    return round(left / earlier["train_seconds"] * earlier["steps"])


def compare(name: str, data: LabelledSet, options: argparse.Namespace) -> list[list[object]]:
    rows, test = data.train(), data.test()
    latest = {title: run_recipe(name, rows, title, 8) for title in RECIPES}
    table = []
    for seconds in options.seconds:
        runs = [train(f"{name}-timed", rows, "--time", f"{seconds}s")]
        cells: list[object] = [
            f"{data.title}, {data.metric}",
            seconds,
            runs[0]["base_model"].partition("/")[2],
        ]
        for title in RECIPES:
            run: Result = {}
            for _ in range(2):
                steps = steps_for(seconds, latest[title])
                if steps >= FEWEST_STEPS and run.get("process_seconds", 0) < LEAST_SHARE * seconds:
                    run = latest[title] = run_recipe(name, rows, title, steps)
            runs.append(run)
        for run in runs:
            cells.append(
                run
                and f"{100 * evaluate(run['out'], test)[data.metric]:.1f} in {run['process_seconds']:.1f} s"
                or ""
            )
        if not options.no_peers:
            files = written(f"{name}-timed", rows), written(f"{name}-test", test)
            peer = measure(
                sys.executable, HERE / "torch_timed.py", name, LARGE, *files, PEERS_FACTOR * seconds
            )
            cells.append(f"{100 * peer['score']:.1f}")
        print(cells, file=sys.stderr, flush=True)
        table.append(cells)
    return table


def main(options: argparse.Namespace) -> None:
    print_table(
        ["", "seconds", "its model", "--time", *RECIPES, f"PyTorch, {PEERS_FACTOR} times as long"],
        [row for name in options.sets or NAMES for row in compare(name, SETS[name], options)],
    )
