"""Prediction in another runtime, as a worker: engines.py ENGINE float|int8 MODEL EXPORTS

Each engine imports only what it needs, since starting is timed too.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import machine
import numpy as np
from harness import Result, limit_suffix, serve
from tokenizers import Tokenizer

MAX_LENGTH = 128
ROBERTA_PADDING = 1

Batch = list[list[int]]
Engine = Callable[[Batch], Any]  # gives logits


def padded(batch: Batch) -> dict[str, Any]:
    width = max(map(len, batch))
    ids = np.array([row + [ROBERTA_PADDING] * (width - len(row)) for row in batch])
    return {"input_ids": ids, "attention_mask": (ids != ROBERTA_PADDING).astype(np.int64)}


def pytorch(kind: str, model: str, _exports: Path, compiled: bool = False) -> Engine:
    import torch
    import transformers

    machine.keep_freed_memory()
    torch.set_num_threads(machine.threads())
    dtype = torch.bfloat16 if kind == "float" and machine.float_type() == "bf16" else torch.float32
    network = transformers.AutoModelForSequenceClassification.from_pretrained(model, dtype=dtype).eval()
    if kind == "int8":
        network = torch.ao.quantization.quantize_dynamic(network, {torch.nn.Linear}, inplace=True)
    if compiled:
        network = torch.compile(network, dynamic=True, options={"freezing": True})

    def run(batch: Batch) -> Any:
        with torch.inference_mode():
            inputs = {name: torch.from_numpy(values) for name, values in padded(batch).items()}
            return network(**inputs).logits.float().numpy()

    return run


def onnx_runtime(kind: str, _model: str, exports: Path) -> Engine:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = machine.threads()
    runner = onnxruntime.InferenceSession(exports / f"{kind}.onnx", options)
    return lambda batch: runner.run(["logits"], padded(batch))[0]


def open_vino(kind: str, _model: str, exports: Path, streams: int = 1) -> Engine:
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": machine.float_type(),
        "INFERENCE_NUM_THREADS": machine.threads(),
        "NUM_STREAMS": streams,
        "CACHE_DIR": str(exports / f"cache{limit_suffix()}"),
    }
    compiled = openvino.Core().compile_model(exports / f"{kind}.xml", "CPU", settings)
    idle: SimpleQueue[Any] = SimpleQueue()
    for _ in range(streams):
        idle.put(compiled.create_infer_request())

    def run(batch: Batch) -> Any:
        request = idle.get()
        logits = request.infer(padded(batch))[0]
        idle.put(request)
        return logits

    return run


def c_translate(kind: str, _model: str, exports: Path) -> Engine:
    import ctranslate2

    encoder = ctranslate2.Encoder(str(exports / f"{kind}.ct2"), intra_threads=machine.threads())
    dense, dense_bias, output, output_bias = np.load(exports / "head.npz").values()

    def run(batch: Batch) -> Any:
        firsts = np.asarray(encoder.forward_batch(batch).last_hidden_state)[:, 0]
        # Unlike @, einsum starts no threads that would compete with the encoder's.
        hidden = np.tanh(np.einsum("ri,oi->ro", firsts, dense) + dense_bias)
        return np.einsum("ri,oi->ro", hidden, output) + output_bias

    return run


ENGINES: dict[str, Callable[[str, str, Path], Engine]] = {
    "PyTorch": pytorch,
    "PyTorch compiled": partial(pytorch, compiled=True),
    "ONNX Runtime": onnx_runtime,
    "OpenVINO": open_vino,
    "OpenVINO streams": partial(open_vino, streams=machine.threads()),
    "CTranslate2": c_translate,
}


def main(name: str, kind: str, model: str, exports: str) -> None:
    run = ENGINES[name](kind, model, Path(exports))
    tokenizer = Tokenizer.from_file(str(Path(exports, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_LENGTH)
    each: Callable[..., Any] = ThreadPoolExecutor(machine.threads()).map if name.endswith("streams") else map

    def answer(texts: list[str], budget: int) -> Result:
        """`texts` come longest first. A batch holds at most `budget` tokens with its padding, or one text."""
        started = time.perf_counter()
        batches: list[Batch] = []
        for row in tokenizer.encode_batch(texts):
            if not batches or (len(batches[-1]) + 1) * len(batches[-1][0]) > budget:
                batches.append([])
            batches[-1].append(row.ids)
        labels = [int(label) for logits in each(run, batches) for label in logits.argmax(axis=1)]
        return {"seconds": time.perf_counter() - started, "labels": labels}

    serve(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
