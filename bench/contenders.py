"""The sides of the prediction benchmark, and the models that they need."""

import hashlib
import json
import subprocess
import sys
import time
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import machine
from harness import HERE, TAMIS, WORK, Result, Worker, flags, measure, write_rows

from tasks import RUNTIMES, TASKS
from train import train_in_tamis

MAX_LENGTH = 128


@dataclass
class Contender:
    name: str
    kind: str  # float or int8
    command: list[object]
    model: str = ""  # for Tamis only

    def start(self) -> None:
        self.worker = Worker(*self.command)
        # A compiler treats a batch of one apart, so it meets both kinds before any is timed.
        self.predict(["It is loaded once it has answered.", "And compiled.", "Twice."], 1000)
        self.predict(["Once more."], 1)

    def predict(self, texts: list[str], budget: int) -> Result:
        """The seconds and the labels. A budget of 1 is one text at a time; Tamis heeds no other."""
        if not self.model:
            return self.worker.ask(texts=texts, budget=budget)
        time.sleep(0.05)
        requests = [{"text": text} for text in texts]
        started = time.perf_counter()
        groups = [[request] for request in requests] if budget == 1 else [requests]
        answers = [answer for group in groups for answer in self.worker.ask_each(group)]
        return {
            "seconds": time.perf_counter() - started,
            "labels": [int(answer["label"]) for answer in answers],
            "handed_on": [answer["handed_on"] for answer in answers if "handed_on" in answer],
        }

    def seconds_to_first_answer(self, text: str) -> float:
        started = time.perf_counter()
        worker = Worker(*self.command)
        worker.ask_each([{"text": text} if self.model else {"texts": [text], "budget": 1}])
        seconds = time.perf_counter() - started
        worker.close()
        return seconds


def classifier(options: Namespace) -> Path:
    task, folder = TASKS["sst2"], Path(options.classifier or WORK / "classifier")
    if not options.classifier and not folder.exists():
        print("Training a classifier to predict with", flush=True)
        train_in_tamis(task, options.model or task.model, task.rows()[: task.run_rows], folder, "--fast")
    return folder


def contenders(options: Namespace) -> list[Contender]:
    model = classifier(options)
    stamp = json.dumps([str(model.resolve()), (model / "model.safetensors").stat().st_mtime])
    exports = WORK / f"exports-{hashlib.sha256(stamp.encode()).hexdigest()[:8]}"
    if not (exports / "tokenizer.json").exists():
        print("Exporting and quantizing it for each runtime", flush=True)
        # Like the peers' calibration, this sees none of the rows that the benchmark scores.
        tuning = write_rows(exports / "tuning.jsonl", TASKS["sst2"].rows()[-800:])
        measure(
            TAMIS,
            "quantize",
            model,
            "--json",
            *flags(valid=tuning, text="text", label="label", out=exports / "int8"),
        )
        subprocess.run([sys.executable, HERE / "export.py", model, exports], check=True)

    def ours(name: str, kind: str, folder: object) -> Contender:
        more = flags(format="jsonl", text="text", max_length=MAX_LENGTH)
        return Contender(name, kind, [TAMIS, "predict", folder, "-", "--json", *more], str(folder))

    # ONNX Runtime cannot be held to AVX2.
    names = [
        name
        for name in RUNTIMES
        if name in (options.peers or RUNTIMES) and not (machine.held_to_avx2() and name == "ONNX Runtime")
    ]
    sides = []
    for kind, folder in {"float": model, "int8": exports / "int8"}.items():
        sides += [
            Contender(name, kind, [sys.executable, HERE / "engines.py", name, kind, model, exports])
            for name in names
            if kind == "float" or not name.endswith("compiled")
        ]
        sides.insert(len(sides) - len(names) // 2, ours("Tamis", kind, folder))
    if options.student:
        sides.append(ours("Tamis student", "int8", options.student))
    return sides + [ours(f"Tamis cascade {Path(one).name}", "int8", one) for one in options.cascade]
