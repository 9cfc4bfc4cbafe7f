"""`tamis serve` beside offline `tamis predict` and beside FastAPI with transformers, on loopback.

Each request holds one of SST-2's dev rows, and each reply is compared with that row's offline logits.
"""

import asyncio
import contextlib
import itertools
import resource
import statistics
import sys
import time
from argparse import Namespace
from dataclasses import dataclass, field

from contenders import MAX_LENGTH, classifier
from harness import HERE, TAMIS, Worker, flags, median_ratio, print_table, record
from load import Logits, Server, distance

from options import parse
from tasks import TASKS

CONNECTIONS = 64
TEXTS_ONE_BY_ONE = 12
OVERLOAD = 4
OVERLOAD_SECONDS = 15
PATIENCE_SECONDS = 25  # for the replies that are still owed after that
# Far below what parts two texts' logits. The benchmark prints that.
TOLERANCE = 1e-5


@dataclass
class Side:
    name: str
    server: Server
    offline: Worker | None = None  # the same model in `tamis predict`
    rates: list[float] = field(default_factory=list)
    offline_rates: list[float] = field(default_factory=list)
    alone: list[float] = field(default_factory=list)
    overheads: list[float] = field(default_factory=list)
    beyond_offline: list[float] = field(default_factory=list)


def predict(worker: Worker, texts: list[str]) -> tuple[float, dict[str, Logits]]:
    started = time.perf_counter()
    rows = worker.ask_each([{"text": text} for text in texts])
    seconds = time.perf_counter() - started
    logits = [dict(zip(row["scores"], row["logits"], strict=True)) for row in rows]
    return seconds, dict(zip(texts, logits, strict=True))


async def time_round(side: Side, texts: list[str]) -> None:
    time.sleep(0.05)
    if side.offline:
        seconds, logits = predict(side.offline, texts)
        side.offline_rates.append(len(texts) / seconds)
        side.server.expected.update(logits)
    started = time.perf_counter()
    replies = await side.server.closed_loop(texts, CONNECTIONS)
    side.rates.append(sum(reply.status == 200 for reply in replies) / (time.perf_counter() - started))
    connection = await side.server.connect()
    for text in texts[:TEXTS_ONE_BY_ONE]:
        reply = await side.server.ask(connection, text)
        side.alone.append(reply.seconds)
        side.overheads.append(reply.seconds - reply.model_seconds)
        if side.offline:
            side.beyond_offline.append(reply.seconds - predict(side.offline, [text])[0])
    connection[1].close()


async def overload(side: Side, texts: list[str]) -> list[object]:
    rate = OVERLOAD * statistics.median(side.rates)
    requests, memory = await side.server.open_loop(itertools.cycle(texts), rate, OVERLOAD_SECONDS)
    done, owed = await asyncio.wait(requests, timeout=PATIENCE_SECONDS)
    for request in owed:
        request.cancel()
    side.server.close()
    waits = [reply.seconds for task in done if (reply := task.result()).status == 200]
    sizes = " → ".join(f"{memory[second] / 1e6:.0f}" for second in (0, len(memory) // 2, -1))
    return [
        side.name,
        len(requests),
        len(waits),
        len(done) - len(waits),
        len(owed),
        f"{max(waits):.1f}",
        sizes,
    ]


def milliseconds(seconds: list[float]) -> str:
    return f"{1000 * statistics.median(seconds):.2f}" if seconds else ""


def start_sides(options: Namespace, stack: contextlib.ExitStack) -> list[Side]:
    model = classifier(options)
    sides = []
    for name, precision in {"Tamis": "f32", "Tamis, int8": "int8"}.items():
        shared = [model, "--json", *flags(max_length=MAX_LENGTH, precision=precision)]
        offline = Worker(TAMIS, "predict", *shared, "--logits", *flags(format="jsonl", text="text"))
        stack.callback(offline.close)
        sides.append(Side(name, Server([TAMIS, "serve", *shared, "--port=0"], {}, TOLERANCE), offline))
        stack.callback(sides[-1].server.close)
    for name, mode in {"FastAPI": "plain", "FastAPI, batching": "batching"}.items():
        command = [sys.executable, HERE / "fastapi_server.py", model, mode, MAX_LENGTH]
        sides.append(Side(name, Server(command, sides[0].server.expected, 10 * TOLERANCE)))
        stack.callback(sides[-1].server.close)
    for side in sides:
        side.server.await_port()
    return sides


async def compare(sides: list[Side], texts: list[str], options: Namespace) -> None:
    for side in sides:
        if side.offline:
            side.server.expected.update(predict(side.offline, texts[:CONNECTIONS])[1])
        await side.server.closed_loop(texts[:CONNECTIONS], CONNECTIONS)
    for turn in range(options.rounds):
        for side in sides:
            await time_round(side, texts[turn :: options.rounds])
    print_table(
        ["", "texts/s", "of offline", "one client, ms", "outside the model, ms", "beyond offline, ms"],
        [
            [
                side.name,
                f"{statistics.median(side.rates):.1f}",
                f"{median_ratio(side.rates, side.offline_rates):.0%}" if side.offline else "",
                *map(milliseconds, (side.alone, side.overheads, side.beyond_offline)),
            ]
            for side in sides
        ],
    )
    for ours, peer in itertools.product(sides[:2], sides[2:]):
        print(f"{ours.name}: {median_ratio(ours.rates, peer.rates):.2f} times {peer.name}")
    record("serving", min(median_ratio(sides[0].rates, peer.rates) for peer in sides[2:]), "FastAPI")
    print_table(
        [f"at {OVERLOAD} times its capacity", "sent", "right", "429", "unanswered", "longest wait, s", "MB"],
        [await overload(side, texts) for side in (sides[0], sides[-1])],
    )
    for side in sides[:2]:
        gaps = [distance(*pair) for pair in itertools.combinations(side.server.expected.values(), 2)]
        alike = sum(gap <= TOLERANCE for gap in gaps)
        print(f"{side.name}: {side.server.checked} replies, none wrong")
        print(f"  {alike} of {len(gaps)} pairs of texts have logits too close to tell apart")


def main(options: Namespace) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    texts = [text for text, _ in TASKS["sst2"].rows(valid=True)][: options.rows]
    with contextlib.ExitStack() as stack:
        asyncio.run(compare(start_sides(options, stack), texts, options))


if __name__ == "__main__":
    main(parse(__doc__))
