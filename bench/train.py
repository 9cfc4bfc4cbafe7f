"""Training speed and memory of Tamis beside PyTorch: the same rows and cores, in alternating rounds.

Neither side's warm-up is timed. PyTorch stays warm between rounds; Tamis starts afresh with a step on the
longest batch, and the least time of that step alone is taken off. Tamis is given the whole data set and
stopped after the round's rows, since it updates only the embedding rows that its file uses.
"""

import random
import statistics
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import machine
from harness import (
    HERE,
    TAMIS,
    Result,
    Worker,
    flags,
    measure,
    median_ratio,
    print_table,
    record,
    token_counts,
    write_rows,
)

from options import parse
from tasks import CLIP, GROUP_BATCHES, LEARNING_RATE, MODES, TASKS, WEIGHT_DECAY, Row, Task


def train_in_tamis(task: Task, model: str, rows: Sequence[Row], out: Path, *more: str) -> Result:
    """With the settings that the peer has; for one epoch, unless `more` has --max-steps."""
    options = flags(
        model=model,
        head=task.head,
        batch_size=task.batch_size,
        max_length=task.max_length,
        valid_fraction=0,
        lr=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
        clip=CLIP,
        data=write_rows(out.with_suffix(".train.jsonl"), rows),
        out=out,
    )
    if not any(flag.startswith("--max-steps") for flag in more):
        options += flags(epochs=1)
    return measure(TAMIS, "train", "--json", *options, *more)


def grouped_by_length(task: Task, model: str, rows: Sequence[Row]) -> list[list[Row]]:
    """Batches as transformers' length grouping makes them, from the shortest to the longest of each group."""
    lengths = dict(zip(rows, token_counts(model, [text for text, _ in rows], task.max_length), strict=True))
    size, batches = task.batch_size, []
    for start in range(0, len(rows), GROUP_BATCHES * size):
        group = sorted(rows[start : start + GROUP_BATCHES * size], key=lengths.__getitem__)
        batches += [group[first : first + size] for first in range(0, len(group), size)]
    return batches


def steps_in_tamis(task: Task, model: str, batches: Sequence[list[Row]], *more: str) -> Result:
    rows = [row for batch in batches for row in batch]
    with tempfile.TemporaryDirectory() as folder:
        steps = flags(schedule="constant", no_shuffle="true", max_steps=len(batches))
        result = train_in_tamis(task, model, rows + task.rows(), Path(folder, "model"), *steps, *more)
        # Tamis tokenizes before its first step, and PyTorch within each.
        own = write_rows(Path(folder, "own.jsonl"), rows)
        result["train_seconds"] += measure(TAMIS, "tokenize", model, own, "--json")["process_seconds"]
    return result


def speed(result: Result) -> float:
    return result["tokens"] / result["train_seconds"]


def batches_for(task: Task, model: str, mode: str, steps: int) -> list[list[Row]]:
    sample = random.Random(0).sample(task.rows(), GROUP_BATCHES * task.batch_size)
    if mode == "usual":
        # Padding makes these steps several times as slow.
        return [sample[step * task.batch_size :][: task.batch_size] for step in range(-(-steps // 3))]
    group = grouped_by_length(task, model, sample)
    return [group[(2 * step + 1) * GROUP_BATCHES // (2 * steps)] for step in range(steps)]


def round_in_tamis(
    task: Task, model: str, batches: list[list[Row]], warm_ups: Sequence[Result], theirs: Result, *more: str
) -> Result:
    """Less its warm-up, and checked to be the same work as the peer's."""
    whole = steps_in_tamis(task, model, [batches[-1], *batches], *more)
    for key in ("train_seconds", "tokens", "steps"):
        whole[key] -= min(run[key] for run in warm_ups)
    if whole["train_seconds"] <= 0:
        sys.exit("The round is too short to tell from its warm-up: give more --steps, or a quiet machine")
    if (whole["tokens"], whole["steps"]) != (theirs["tokens"], len(batches)):
        sys.exit(f"The work differs: {whole['tokens']} tokens for Tamis, {theirs['tokens']} for PyTorch")
    return whole


def race(name: str, model: str, mode: str, steps: int, rounds: int) -> tuple[float, list[object]]:
    """The ratio to one peer, and its row of the table."""
    task = TASKS[name]
    batches = batches_for(task, model, mode, steps)
    peer = Worker(sys.executable, HERE / "torch_train.py", name, model, mode)
    # The longest batch grows the heap to its full size, and the second step reuses the optimiser's new state.
    peer.ask(batches=batches[::-1] if mode == "compiled" else [batches[-1], batches[0]])
    warm_ups = [steps_in_tamis(task, model, batches[-1:]) for _ in range(2)]
    theirs, ours, shares = [], [], []
    work = 3 * machine.forward_operations(model)
    for _ in range(rounds):
        theirs.append(peer.ask(batches=batches))
        ours.append(round_in_tamis(task, model, batches, warm_ups, theirs[-1]))
        shares.append(speed(ours[-1]) * work / machine.peak()[machine.own_type()])
        print(f"{mode} PyTorch {speed(theirs[-1]):,.0f}, Tamis {speed(ours[-1]):,.0f} tokens/s", flush=True)
    ratio = median_ratio([speed(result) for result in ours], [speed(result) for result in theirs])
    return ratio, [
        mode,
        *(f"{statistics.median(map(speed, side)):,.0f}" for side in (theirs, ours)),
        f"{ratio:.2f}",
        f"{statistics.median(shares):.0%}",
        f"{peer.close() / 1e9:.2f}",
        f"{max(result['peak_bytes'] for result in ours) / 1e9:.2f}",
    ]


def main(options: Namespace) -> None:
    for name in options.tasks:
        task = TASKS[name]
        model, steps = options.model or task.model, options.steps or task.steps
        print(f"\n{name}: {model}, {steps} steps of {task.batch_size} rows, length {task.max_length}")
        modes = [mode for mode in MODES if mode in (options.peers or MODES)]
        results = [race(name, model, mode, steps, options.rounds) for mode in modes]
        header = ["PyTorch", "its tokens/s", "Tamis's", "ratio", "share of peak", "its GB", "Tamis's"]
        print_table(header, [row for _, row in results])
        if results and not options.model:
            ratio, row = min(results, key=lambda result: result[0])
            record(f"training, {task.title}", ratio, f"{row[0]} PyTorch")


if __name__ == "__main__":
    main(parse(__doc__))
