"""`train --time` beside fixed recipes that fill the same time, and beside PyTorch with five times as long."""

import argparse
import sys

from harness import HERE, measure, print_table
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
FEWEST_STEPS = 40
PEERS_FACTOR = 5


def pace_of(name: str, rows: list[Row], recipe: list[object]) -> tuple[float, float]:
    """The seconds of a run apart from its steps, and those of a step."""
    trial = train(f"{name}-fixed", rows, *recipe, *COMMON, "--max-steps", 6)
    return trial["process_seconds"] - trial["train_seconds"], trial["train_seconds"] / trial["steps"]


def compare(name: str, data: LabelledSet, options: argparse.Namespace) -> list[list[object]]:
    rows, test = data.train(), data.test()
    paces = {title: pace_of(name, rows, recipe) for title, recipe in RECIPES.items()}
    table = []
    for seconds in options.seconds:
        runs = [train(f"{name}-timed", rows, "--time", f"{seconds}s")]
        cells: list[object] = [
            f"{data.title}, {data.metric}",
            seconds,
            runs[0]["base_model"].partition("/")[2],
        ]
        for title, (fixed, each) in paces.items():
            steps = round((seconds - fixed) / each)
            flags = [*RECIPES[title], *COMMON, "--max-steps", steps]
            runs.append(train(f"{name}-{title}", rows, *flags) if steps >= FEWEST_STEPS else {})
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
