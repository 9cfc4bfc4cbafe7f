"""Starts a server on a free loopback port, sends it one text a request, and checks every reply."""

import asyncio
import contextlib
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Logits = dict[str, float]


@dataclass
class Reply:
    status: int
    seconds: float
    model_seconds: float = 0  # as the server reports them


class Server:
    def __init__(self, command: list[object], expected: dict[str, Logits], tolerance: float) -> None:
        self.expected, self.tolerance, self.checked = expected, tolerance, 0
        self.child = subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE)
        self.port = 0

    def await_port(self) -> None:
        assert self.child.stdout
        self.port = json.loads(self.child.stdout.readline())["port"]

    def close(self) -> None:
        self.child.kill()
        self.child.wait()

    def resident_bytes(self) -> int:
        return (
            int(Path(f"/proc/{self.child.pid}/status").read_text().partition("VmRSS:")[2].split()[0]) * 1024
        )

    async def connect(self) -> Connection:
        return await asyncio.open_connection("127.0.0.1", self.port)

    async def ask(self, connection: Connection, text: str) -> Reply:
        """Ends the benchmark on anything but a 429 or this text's own logits."""
        reader, writer = connection
        body = json.dumps({"inputs": text, "raw_scores": True}).encode()
        request = b"POST /predict HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n%s" % (
            len(body),
            body,
        )
        started = time.perf_counter()
        writer.write(request)
        header = (await reader.readuntil(b"\r\n\r\n")).decode()
        body = await reader.readexactly(int(re.findall(r"content-length: (\d+)", header)[0]))
        reply = Reply(int(header.split()[1]), time.perf_counter() - started)
        if reply.status == 429:
            return reply
        if reply.status != 200 or distance(logits_of(body), self.expected[text]) > self.tolerance:
            sys.exit(f"A wrong reply to {text!r}: {body!r}, and not {self.expected[text]}")
        self.checked += 1
        reply.model_seconds = float(re.findall(r"model;dur=([\d.]+)", header)[0]) / 1000
        return reply

    async def closed_loop(self, texts: Iterable[str], connections: int) -> list[Reply]:
        """Each connection sends the next text once it has its reply."""
        left, replies = iter(texts), []

        async def client() -> None:
            connection = await self.connect()
            with contextlib.closing(connection[1]):
                for text in left:
                    replies.append(await self.ask(connection, text))

        await asyncio.gather(*(client() for _ in range(connections)))
        return replies

    async def open_loop(
        self, texts: Iterator[str], rate: float, seconds: int
    ) -> tuple[list[asyncio.Task], list[int]]:
        """Sends at a steady rate, whatever comes back. Returns the requests, and each second's memory."""
        free: list[Connection] = []

        async def request(text: str) -> Reply:
            connection = free.pop() if free else await self.connect()
            try:
                reply = await self.ask(connection, text)
            except asyncio.CancelledError:
                connection[1].close()
                raise
            free.append(connection)
            return reply

        requests: list[asyncio.Task] = []
        memory, started = [], time.perf_counter()
        for second in range(1, seconds + 1):
            while len(requests) < second * rate:
                await asyncio.sleep(started + len(requests) / rate - time.perf_counter())
                requests.append(asyncio.create_task(request(next(texts))))
            memory.append(self.resident_bytes())
        return requests, memory


def logits_of(body: bytes) -> Logits:
    return {item["label"]: item["score"] for item in json.loads(body)}


def distance(one: Logits, other: Logits) -> float:
    return max(abs(one[label] - logit) for label, logit in other.items())
