"""Training speed and memory with LoRA: beside tuned PyTorch with peft, and beside Tamis's full fine-tuning.

Both adapt the queries and values at rank 8, and train the head. The method is train.py's.
"""

import statistics
import sys
from argparse import Namespace

from harness import HERE, Result, Worker, flags, median_ratio, print_table

from options import parse
from tasks import TASKS
from train import batches_for, round_in_tamis, speed, steps_in_tamis

RANK = 8
OURS = {"Tamis, LoRA": flags(lora=RANK), "Tamis, full": []}


def race(name: str, model: str, steps: int, rounds: int) -> dict[str, list[Result]]:
    task = TASKS[name]
    batches = batches_for(task, model, "tuned", steps)
    peer = Worker(sys.executable, HERE / "torch_train.py", name, model, "tuned", *flags(lora=RANK))
    peer.ask(batches=[batches[-1], batches[0]])
    warm_ups = {side: [steps_in_tamis(task, model, batches[-1:], *more)] for side, more in OURS.items()}
    results: dict[str, list[Result]] = {side: [] for side in (*OURS, "PyTorch with peft")}
    theirs = results["PyTorch with peft"]
    for _ in range(rounds):
        theirs.append(peer.ask(batches=batches))
        for side, more in OURS.items():
            results[side].append(round_in_tamis(task, model, batches, warm_ups[side], theirs[-1], *more))
        print(", ".join(f"{side} {speed(runs[-1]):,.0f}" for side, runs in results.items()), flush=True)
    peak = peer.close()
    for result in theirs:
        result["peak_bytes"] = peak
    return results


def main(options: Namespace) -> None:
    for name in options.tasks:
        task = TASKS[name]
        model, steps = options.model or task.model, options.steps or task.steps
        print(f"\n{name}: {model}, {steps} steps of {task.batch_size} rows, length {task.max_length}")
        results = race(name, model, steps, options.rounds)
        speeds = {side: [speed(run) for run in runs] for side, runs in results.items()}
        print_table(
            ["", "tokens/s", "Tamis with LoRA, times that", "GB"],
            [
                [
                    side,
                    f"{statistics.median(speeds[side]):,.0f}",
                    f"{median_ratio(speeds['Tamis, LoRA'], speeds[side]):.2f}",
                    f"{max(run['peak_bytes'] for run in runs) / 1e9:.2f}",
                ]
                for side, runs in results.items()
            ],
        )


if __name__ == "__main__":
    main(parse(__doc__))
