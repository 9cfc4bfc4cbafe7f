"""Embeddings beside sentence-transformers' back ends, in float and in int8, in alternating rounds.

Each peer gets its best batch size. Tamis's time includes writing the vectors as JSON and reading them back.
"""

import math
import random
import statistics
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import HERE, TAMIS, WORK, Result, Worker, flags, measure, median_ratio, print_table, record

from options import parse
from tasks import TASKS

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BACK_ENDS = ("torch", "onnx", "openvino")
BATCH_SIZES = (8, 32, 128)
PEER = (sys.executable, HERE / "embed_peers.py")


def embed_in_tamis(worker: Worker, texts: list[str]) -> Result:
    time.sleep(0.05)
    started = time.perf_counter()
    rows = worker.ask_each([{"text": text} for text in texts])
    return {"seconds": time.perf_counter() - started, "first": rows[0]["embedding"]}


def tuned(worker: Worker, texts: list[str]) -> Callable[[], Result]:
    calls = [partial(worker.ask, texts=texts, batch_size=size) for size in BATCH_SIZES]
    return min(calls, key=lambda call: min(call()["seconds"] for _ in range(2)))


def cosine(one: list[float], other: list[float]) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True)) / math.hypot(*one) / math.hypot(*other)


def race(title: str, sides: dict[str, Callable[[], Result]], rows: int, rounds: int) -> list[object]:
    results = [{name: side() for name, side in sides.items()} for _ in range(rounds)]
    speeds = {name: [rows / result[name]["seconds"] for result in results] for name in sides}
    fastest = max(BACK_ENDS, key=lambda name: statistics.median(speeds[name]))
    ratio = median_ratio(speeds["Tamis"], speeds[fastest])
    record(title, ratio, f"sentence-transformers on {fastest}")
    agreement = min(cosine(results[0]["Tamis"]["first"], results[0][name]["first"]) for name in BACK_ENDS)
    medians = [f"{statistics.median(own):,.1f}" for own in speeds.values()]
    return [title, *medians, f"{ratio:.2f}", f"{agreement:.4f}"]


def exported(model: str, texts: list[str]) -> Path:
    folder = WORK / f"embed-{model.replace('/', '--')}"
    if not (folder / "int8.xml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        measure(*PEER, "export", model, folder, given="\n".join(texts))
    return folder


def main(options: Namespace) -> None:
    model, count, generator = options.model or MODEL, options.rows or 512, random.Random(0)
    phrases = [text for text, _ in TASKS["sst2"].rows()]
    exports = exported(model, generator.sample(phrases, 100))
    passages = [" ".join(generator.choices(phrases, k=generator.randint(4, 24))) for _ in range(count // 4)]
    sets = {"phrases": generator.sample(phrases, count), "passages": passages}
    table = []
    for kind, precision in {"float": "auto", "int8": "int8"}.items():
        ours = Worker(
            TAMIS, "embed", model, "-", "--json", *flags(format="jsonl", text="text", precision=precision)
        )
        peers = {name: Worker(*PEER, name, kind, model, exports) for name in BACK_ENDS}
        for name, texts in sets.items():
            embed_in_tamis(ours, texts)
            sides: dict[str, Callable[[], Result]] = {"Tamis": partial(embed_in_tamis, ours, texts)}
            sides |= {back_end: tuned(peer, texts) for back_end, peer in peers.items()}
            table.append(race(f"embeddings of {name}, {kind}", sides, len(texts), options.rounds))
        for worker in (ours, *peers.values()):
            worker.end()
    print_table(["texts/s", "Tamis", *BACK_ENDS, "ratio to the fastest", "least cosine, first text"], table)


if __name__ == "__main__":
    main(parse(__doc__))
