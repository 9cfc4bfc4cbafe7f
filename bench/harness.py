"""What every benchmark needs: running a side in a fresh process or in one that stays, and reporting."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TAMIS = Path(os.environ.get("TAMIS_BIN") or HERE.parent / "build/bin/tamis")
# Exports, subsets and results, kept between runs.
WORK = Path(os.environ.get("TAMIS_BENCH_WORK") or HERE.parent / "build/bench-work")

Result = dict[str, Any]


def measure(*command: object, given: str = "") -> Result:
    """The JSON on a command's last line of output, with the process's seconds and peak memory."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=output, stderr=log)
        assert child.stdin
        with child.stdin:
            child.stdin.write(given.encode())
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        log.seek(0)
        if child.returncode != 0:
            sys.exit(f"{log.read().decode(errors='replace')}{' '.join(words)} exited with {child.returncode}")
        printed = json.loads(output.read().splitlines()[-1])
        return printed | {"process_seconds": seconds, "peak_bytes": usage.ru_maxrss * 1024}


class Worker:
    """A process that stays between rounds, and answers each line of JSON with another."""

    def __init__(self, *command: object) -> None:
        self.words = [str(word) for word in command]
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.child = subprocess.Popen(
            self.words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log
        )

    def ask_each(self, requests: Sequence[object]) -> list[Result]:
        assert self.child.stdin and self.child.stdout
        lines = "".join(json.dumps(request) + "\n" for request in requests).encode()
        # Neither side may wait for the other to empty a pipe.
        writer = threading.Thread(target=os.write, args=(self.child.stdin.fileno(), lines))
        writer.start()
        answers = [self.child.stdout.readline() for _ in requests]
        writer.join()
        if not all(answers):
            self.log.seek(0)
            sys.exit(f"{self.log.read().decode(errors='replace')}{' '.join(self.words)} ended early")
        return [json.loads(answer) for answer in answers]

    def ask(self, **request: object) -> Result:
        # Threads of the side before may still be spinning.
        time.sleep(0.05)
        return self.ask_each([request])[0]

    def end(self) -> None:
        self.child.communicate()
        self.log.close()

    def close(self) -> int:
        """Ends it, and returns its peak memory in bytes."""
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        self.end()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def serve(answer: Callable[..., Result]) -> None:
    """The other end of a Worker."""
    for line in sys.stdin:
        print(json.dumps(answer(**json.loads(line))), flush=True)


def token_ids(model: object, texts: Sequence[str], max_length: int) -> list[list[int]]:
    tokenizer = Worker(
        TAMIS, "tokenize", model, "-", "--json", *flags(format="jsonl", text="text", max_length=max_length)
    )
    ids = [row["ids"] for row in tokenizer.ask_each([{"text": text} for text in texts])]
    tokenizer.close()
    return ids


def token_counts(model: object, texts: Sequence[str], max_length: int) -> list[int]:
    return [len(ids) for ids in token_ids(model, texts, max_length)]


def flags(**values: object) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


def write_rows(file: Path, rows: Iterable[tuple[str, int]]) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows))
    return file


def median_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Of the rounds' own ratios, since the two sides of a round share the machine's mood."""
    return statistics.median(one / other for one, other in zip(ours, theirs, strict=True))


def limit_suffix() -> str:
    """For the files of a run that is held to fewer instructions."""
    return {"AVX2": "-avx2", "AVX512_CORE_VNNI": "-no-bf16"}.get(os.environ.get("DNNL_MAX_CPU_ISA", ""), "")


def record(name: str, ratio: float, peer: str) -> None:
    """Prints a headline ratio, and keeps it for the chart."""
    print(f"{name}: {ratio:.2f} times {peer}", flush=True)
    file = WORK / f"ratios{limit_suffix()}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    ratios = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps(ratios | {name: [ratio, peer]}, indent=1))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, as docs/performance.md has it."""
    print()
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(str(cell) for cell in cells) + " |")
    print(flush=True)
