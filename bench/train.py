"""Training speed and memory of Tamis beside tuned PyTorch: the same rows and threads, in alternating rounds.

PyTorch's warm-up steps are not timed, while every step of Tamis is. Tamis updates only the embedding rows
that its file uses, and a round's file uses fewer than the whole data set does.
"""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from tasks import CLIP, GROUP_BATCHES, HEAD_DROPOUT, LEARNING_RATE, TASKS, WEIGHT_DECAY, Task

HERE = Path(__file__).resolve().parent
TAMIS = Path(os.environ.get("TAMIS_BIN") or HERE.parent / "build/bin/tamis")

Result = dict[str, Any]


def measure(*command: object) -> Result:
    """The JSON that a command prints, with its peak memory. That is never less than this small process's."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        child = subprocess.Popen(words, stdout=output, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        log.seek(0)
        if child.returncode != 0:
            sys.exit(f"{log.read().decode(errors='replace')}{' '.join(words)} exited with {child.returncode}")
        return json.load(output) | {"peak_bytes": usage.ru_maxrss * 1024}


def flags(**values: object) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


def train_in_tamis(task: Task, model: str, rows: list[tuple[str, int]], threads: int) -> Result:
    options = flags(
        model=model,
        head=task.head,
        batch_size=task.batch_size,
        max_length=task.max_length,
        epochs=1,
        valid_fraction=0,
        lr=LEARNING_RATE,
        schedule="constant",
        weight_decay=WEIGHT_DECAY,
        clip=CLIP,
        threads=threads,
    )
    if task.head == "mean-max":
        options += flags(head_dropout=HEAD_DROPOUT)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.jsonl")
        file.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows))
        return measure(TAMIS, "train", "--json", *options, *flags(data=file, out=Path(folder, "model")))


def speed(result: Result) -> float:
    return result["tokens"] / result["train_seconds"]


def processor_name() -> str:
    """With the family and model numbers, since a virtual machine often hides the rest."""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields.get('cpu family')}, model {fields.get('model')})"


def print_summary(sides: dict[str, list[Result]]) -> None:
    print(f"\n{'':<8}{'real tokens/s':>14}{'slowest':>10}{'fastest':>10}{'peak memory':>14}")
    medians = {}
    for name, rounds in sides.items():
        speeds = [speed(result) for result in rounds]
        medians[name] = statistics.median(speeds)
        peak = max(result["peak_bytes"] for result in rounds) / 1e9
        print(f"{name:<8}{medians[name]:>14,.0f}{min(speeds):>10,.0f}{max(speeds):>10,.0f}{peak:>11.2f} GB")
    print(f"\nRatio of the medians, Tamis to PyTorch: {medians['Tamis'] / medians['PyTorch']:.2f}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=TASKS, default="sst2")
    parser.add_argument("--model", help="a folder or a Hub name, in place of the task's own")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, help=f"timed steps in a round, from 1 to {GROUP_BATCHES}")
    parser.add_argument("--threads", type=int, default=0, help="default: every core that Tamis may use")
    arguments = parser.parse_args()
    task = TASKS[arguments.task]
    arguments.model = arguments.model or task.model
    arguments.steps = task.steps if arguments.steps is None else arguments.steps
    arguments.data = Path(os.environ.get("TAMIS_DATA", ""))
    if arguments.rounds < 1 or not 1 <= arguments.steps <= GROUP_BATCHES:
        parser.error(f"--rounds must be at least 1, and --steps from 1 to {GROUP_BATCHES}")
    if not (arguments.data / task.file).is_file():
        parser.error(f"set TAMIS_DATA to a folder that holds {task.file} (columns {task.text}, {task.label})")
    if not TAMIS.is_file():
        parser.error(f"{TAMIS} does not exist: run `make`, or set TAMIS_BIN")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    task, model, steps = TASKS[arguments.task], arguments.model, arguments.steps
    rows = task.rows(arguments.data)
    system = measure(TAMIS, "info", "--json", "--threads", arguments.threads)
    threads = system["threads"]
    print(f"{arguments.task}: {model}, {steps} steps of {task.batch_size} rows, length {task.max_length}")
    print(f"{processor_name()}, {threads} threads")
    print(f"Tamis {system['version']}, {system['precision']}: {system['kernels']}", flush=True)

    peer_flags = flags(task=arguments.task, model=model, data=arguments.data, steps=steps, threads=threads)
    sides: dict[str, list[Result]] = {"PyTorch": [], "Tamis": []}
    for number in range(1, arguments.rounds + 1):
        peer = measure(sys.executable, HERE / "torch_train.py", *peer_flags)
        if number == 1:
            print(f"{peer['version']}, {peer['precision']}\n", flush=True)
        ours = train_in_tamis(task, model, [rows[row] for row in peer["row_numbers"]], threads)
        if (ours["tokens"], ours["steps"]) != (peer["tokens"], steps):
            sys.exit(
                f"The work differs: {ours['tokens']} tokens in {ours['steps']} steps for Tamis, "
                f"{peer['tokens']} in {steps} for PyTorch"
            )
        sides["PyTorch"].append(peer)
        sides["Tamis"].append(ours)
        print(f"round {number}: PyTorch {speed(peer):,.0f}, Tamis {speed(ours):,.0f} tokens/s", flush=True)
    print_summary(sides)


if __name__ == "__main__":
    main()
