"""Training and prediction on a GPU, beside PyTorch, for scripts/check-gpu.sh. See docs/gpu.md."""

import argparse
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpu_gradients
import numpy as np
import torch
from gpu_shapes import SHAPES, Shape, write
from harness import HERE, Result, Worker, median_ratio, print_table

MODES = ("eager", "compiled")
ATTENTIONS = ("plain", "tensor")
# PyTorch predicts about as many tokens at once as Tamis does.
PREDICTION_TOKENS = 16384


def near_enough(errors: dict[str, float]) -> bool:
    """Both sides round to bf16, at other places."""
    return all(errors[f"Tamis {kind}"] <= 3 * errors["PyTorch eager"] for kind in ATTENTIONS)


class Contest:
    """One job on one shape. Each side is a worker and what to ask of it."""

    def __init__(self, job: str, shape: Shape, folder: Path, program: Path, device: str) -> None:
        self.job, self.title = job, f"{shape.title} {'training' if job == 'train' else 'prediction'}"
        rows = shape.batch_size if job == "train" else int(PREDICTION_TOKENS / statistics.mean(shape.lengths))
        peer = Worker(sys.executable, HERE / "gpu_torch.py", job, folder, rows, device)
        self.sides = {f"PyTorch {mode}": (peer, mode) for mode in MODES}
        self.sides |= {f"Tamis {kind}": (Worker(program, job, folder, kind), "") for kind in ATTENTIONS}
        self.rounds: list[dict[str, Result]] = []

    def play(self) -> dict[str, Result]:
        return {name: worker.ask(mode=mode) for name, (worker, mode) in self.sides.items()}

    def warm_up(self) -> None:
        """PyTorch compiles in the first round, and by the second Tamis has a graph for every shape."""
        self.play()
        self.play()

    def speeds(self, side: str) -> list[float]:
        return [one[side]["tokens"] / one[side]["seconds"] for one in self.rounds]

    def report(self, exact: list[float]) -> bool:
        """Returns whether Tamis's margins are right."""
        last = self.rounds[-1]
        if self.job == "train":
            heading, checks = "last loss", {side: last[side]["loss"] for side in self.sides}
        else:
            heading = "margins' error"
            checks = {
                side: float(np.abs(np.subtract(last[side]["margins"][: len(exact)], exact)).max())
                for side in self.sides
            }
        rows = [
            (side, f"{statistics.median(self.speeds(side)):,.0f}", f"{checks[side]:.2g}") for side in checks
        ]
        print_table([self.title, "tokens/s", heading], rows)
        best = max(
            (f"PyTorch {mode}" for mode in MODES), key=lambda side: statistics.median(self.speeds(side))
        )
        for kind in ATTENTIONS:
            ratio = median_ratio(self.speeds(f"Tamis {kind}"), self.speeds(best))
            print(f"{self.title}, {kind} attention: {ratio:.2f} times {best}", flush=True)
        return self.job == "train" or near_enough(checks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="tamis-gpu")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--dry-run", action="store_true", help="tiny models, and PyTorch on the processor")
    options = parser.parse_args()
    device = "cpu" if options.dry_run else "cuda"
    print(f"PyTorch {torch.__version__} on {device}")
    if options.dry_run:
        print("This is a dry run: its speeds and ratios mean nothing.")

    contests, right = [], True
    for name, shape in SHAPES.items():
        shape, folder = shape.tiny() if options.dry_run else shape, options.program.parent / name
        exact = write(shape, folder)
        errors = gpu_gradients.errors(shape, folder, options.program, device, ATTENTIONS)
        print_table([shape.title, "gradients' error"], [(side, f"{errors[side]:.2g}") for side in errors])
        right &= near_enough(errors)
        contests += [
            (Contest(job, shape, folder, options.program, device), exact) for job in ("train", "predict")
        ]
    # All compile at once, and are then timed one by one.
    with ThreadPoolExecutor() as pool:
        list(pool.map(Contest.warm_up, [contest for contest, _ in contests]))
    for contest, exact in contests:
        contest.rounds = [contest.play() for _ in range(options.rounds)]
        right &= contest.report(exact)
        for worker in {worker for worker, _ in contest.sides.values()}:
            worker.end()
    if not right:
        sys.exit("Tamis's gradients or margins are over three times as far from f32 as PyTorch's in bf16.")


if __name__ == "__main__":
    main()
