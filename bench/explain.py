"""`tamis explain` beside Captum's integrated gradients: the same texts, steps, baseline and score."""

import statistics
import sys
import time
from argparse import Namespace

from contenders import classifier
from harness import HERE, TAMIS, Result, Worker, flags, median_ratio, print_table, record

from options import parse
from tasks import TASKS

STEPS = 50  # Captum's default
TEXTS_A_ROUND = 3


def timed(worker: Worker, texts: list[str]) -> tuple[float, list[Result]]:
    time.sleep(0.05)
    started = time.perf_counter()
    answers = worker.ask_each([{"text": text} for text in texts])
    return (time.perf_counter() - started) / len(texts), answers


def attributions(answer: Result) -> list[float]:
    return [token["attribution"] for token in answer["tokens"]]


def main(options: Namespace) -> None:
    model = classifier(options)
    ours = [TAMIS, "explain", model, "-", "--json", *flags(format="jsonl", text="text", steps=STEPS)]
    sides = {
        "Captum": Worker(sys.executable, HERE / "torch_explain.py", model, STEPS),
        "Tamis": Worker(*ours),
        "Tamis, f32": Worker(*ours, "--precision=f32"),
    }
    texts = [text for text, _ in TASKS["sst2"].rows(valid=True)[: options.rounds * TEXTS_A_ROUND]]
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    answers: dict[str, list[Result]] = {name: [] for name in sides}
    for worker in sides.values():
        timed(worker, [max(texts, key=len)])
    for turn in range(options.rounds):
        for name, worker in sides.items():
            spent, given = timed(worker, texts[turn :: options.rounds])
            seconds[name].append(spent)
            answers[name] += given

    def row(name: str) -> list[str]:
        agreement = [
            statistics.correlation(attributions(one), attributions(other))
            for one, other in zip(answers[name], answers["Captum"], strict=True)
        ]
        return [
            name,
            f"{statistics.median(seconds[name]):.2f}",
            f"{median_ratio(seconds['Captum'], seconds[name]):.2f}",
            f"{min(agreement):.4f}",
            f"{statistics.median(abs(answer['gap']) for answer in answers[name]):.4f}",
            f"{sides[name].close() / 1e9:.2f}",
        ]

    print_table(
        ["", "seconds a text", "ratio", "least correlation", "median gap", "GB"],
        [row(name) for name in sides],
    )
    record("explanations", median_ratio(seconds["Captum"], seconds["Tamis"]), "Captum")


if __name__ == "__main__":
    main(parse(__doc__))
