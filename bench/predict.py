"""Prediction in Tamis beside PyTorch, ONNX Runtime, OpenVINO and CTranslate2, in alternating rounds.

The texts are sorted by length and cut into one part for each round, so the peers pad as little as on the
whole file. Tokenizing is included. Peers are timed in their process, and Tamis through its pipes.
"""

import statistics
from argparse import Namespace
from dataclasses import dataclass, field
from importlib.metadata import version

import machine
from contenders import MAX_LENGTH, Contender, classifier, contenders
from harness import median_ratio, print_table, record, token_counts

from options import parse
from tasks import TASKS, Row

BUDGETS = (256, 768, 2048)
TEXTS_ONE_BY_ONE = 12
SHORT_ROWS_FOR_A_LONG_ONE = 4


@dataclass
class Figures:
    """Of one side. For each kind of work, its speed in each round; more is faster."""

    side: Contender
    speeds: dict[str, list[float]] = field(default_factory=dict)
    shares: dict[str, list[float]] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    handed_on: dict[str, list[bool]] = field(default_factory=dict)
    right: int = 0
    peak_bytes: int = 0

    def add(self, work: str, speed: float) -> None:
        self.speeds.setdefault(work, []).append(speed)

    def median(self, work: str) -> float:
        return statistics.median(self.speeds[work])


def parts_by_length(rows: list[Row], lengths: list[int], count: int) -> list[tuple[list[Row], int]]:
    """Runs of rows with about the same number of tokens, longest first, each with that number."""
    parts: list[list[tuple[int, Row]]] = [[] for _ in range(count)]
    done, total = 0, sum(lengths)
    for length, row in sorted(zip(lengths, rows, strict=True), reverse=True):
        parts[done * count // total].append((length, row))
        done += length
    return [([row for _, row in part], sum(length for length, _ in part)) for part in parts if part]


def time_batches(work: str, everyone: list[Figures], parts: list[tuple[list[Row], int]]) -> None:
    trial = [text for text, _ in parts[len(parts) // 2][0]]
    for one in everyone:
        one.side.predict(trial[::4], BUDGETS[0])
    budgets = [
        min(BUDGETS[:1] if one.side.model else BUDGETS, key=lambda n: one.side.predict(trial, n)["seconds"])
        for one in everyone
    ]
    for rows, tokens in parts:
        peak = machine.peak()
        for one, budget in zip(everyone, budgets, strict=True):
            result = one.side.predict([text for text, _ in rows], budget)
            one.add(work, tokens / result["seconds"])
            one.seconds[work] = one.seconds.get(work, 0) + result["seconds"]
            one.handed_on.setdefault(work, []).extend(result.get("handed_on", ()))
            if work == "short texts":
                one.right += sum(label == row[1] for label, row in zip(result["labels"], rows, strict=True))
            if one.side.name == "Tamis":
                limit = peak["int8" if one.side.kind == "int8" else machine.own_type()]
                one.shares.setdefault(work, []).append(
                    one.speeds[work][-1] * machine.forward_operations(one.side.model) / limit
                )
    print(f"{work}: done", flush=True)


def report(everyone: list[Figures], rows: int) -> None:
    print_table(
        ["", "short texts, tokens/s", "long texts, tokens/s", "one text, ms", "start, s", "accuracy", "GB"],
        [
            [
                f"{one.side.name}, {one.side.kind}",
                *(f"{one.median(work):,.0f}" for work in ("short texts", "long texts")),
                f"{1000 / one.median('one text'):.1f}" if "one text" in one.speeds else "",
                f"{1 / one.median('start'):.2f}" if "start" in one.speeds else "",
                f"{one.right / rows:.2%}",
                f"{one.peak_bytes / 1e9:.2f}",
            ]
            for one in everyone
        ],
    )
    for ours in (one for one in everyone if one.side.model):
        kind = ours.side.kind
        for work, speeds in ours.speeds.items():
            peers = [
                one for one in everyone if not one.side.model and one.side.kind == kind and work in one.speeds
            ]
            # A student is another model, with other answers, so it gets no ratio to the teacher's peers.
            if not peers or ours.side.name != "Tamis":
                continue
            ratio, name = min((median_ratio(speeds, peer.speeds[work]), peer.side.name) for peer in peers)
            record(f"{kind}, {work}", ratio, name)
            if work in ours.shares:
                print(f"  {statistics.median(ours.shares[work]):.0%} of the measured peak")


def report_students(everyone: list[Figures]) -> None:
    """Each student and cascade beside its int8 teacher. A cascade's speed differs from part to part."""
    (teacher,) = (one for one in everyone if (one.side.name, one.side.kind) == ("Tamis", "int8"))
    for one in (one for one in everyone if one.side.model and one.side.name != "Tamis"):
        for work, speeds in one.speeds.items():
            ratio = median_ratio(speeds, teacher.speeds[work])
            line = f"{one.side.name}, {work}: {ratio:.2f} times its int8 teacher"
            if work in one.seconds:
                line += f"; {teacher.seconds[work] / one.seconds[work]:.2f} over all rounds together"
            if flags := one.handed_on.get(work):
                line += f"; {statistics.mean(flags):.1%} handed on"
            print(line)


def main(options: Namespace) -> None:
    print(", ".join(f"{name} {version(name)}" for name in ("onnxruntime", "openvino", "ctranslate2")))
    everyone = [Figures(side) for side in contenders(options)]
    for one in everyone:
        one.side.start()
    short = TASKS["sst2"].rows(valid=True)[: options.rows]
    long = TASKS["jigsaw"].rows(valid=True)[: len(short) // SHORT_ROWS_FOR_A_LONG_ONE]
    for work, rows in {"short texts": short, "long texts": long}.items():
        lengths = token_counts(classifier(options), [text for text, _ in rows], MAX_LENGTH)
        time_batches(work, everyone, parts_by_length(rows, lengths, options.rounds))

    # Streams need several texts at once.
    singles = [one for one in everyone if not one.side.name.endswith("streams")]
    texts = [text for text, _ in short[:TEXTS_ONE_BY_ONE]]
    for _ in range(options.rounds):
        for one in singles:
            one.add("one text", len(texts) / one.side.predict(texts, 1)["seconds"])
    for one in everyone:
        one.peak_bytes = one.side.worker.close()
    for _ in range(options.rounds):
        for one in singles:
            if one.side.kind == "int8":
                one.add("start", 1 / one.side.seconds_to_first_answer(texts[0]))
    report(everyone, len(short))
    report_students(everyone)


if __name__ == "__main__":
    main(parse(__doc__))
