"""The peer of bench/serve.py: transformers behind FastAPI and uvicorn. It prints its loopback port.

`plain` calls the pipeline once for each request, as most services do. `batching` takes whatever waits, sorts
it by length and runs it in padded batches.
"""

import asyncio
import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import fastapi
import machine
import torch
import transformers
import uvicorn
import uvloop

MOST_TEXTS = 64
BATCH_SIZE = 8

folder, mode, max_length = sys.argv[1:]
transformers.logging.disable_progress_bar()
machine.keep_freed_memory()
torch.set_num_threads(machine.threads())
pipeline = transformers.pipeline("text-classification", folder, dtype=torch.float32, device="cpu")
# Calls take turns, since each keeps every core busy.
model_thread = ThreadPoolExecutor(1)
waiting: asyncio.Queue[tuple[str, asyncio.Future]] = asyncio.Queue()
app = fastapi.FastAPI()


def classify(texts: list[str]) -> list[tuple[Any, float]]:
    """Each text's labels, with the milliseconds that all took."""
    started = time.perf_counter()
    options = {"top_k": None, "function_to_apply": "none", "truncation": True, "max_length": int(max_length)}
    rows = pipeline(texts, batch_size=BATCH_SIZE, **options)
    return [(row, 1000 * (time.perf_counter() - started)) for row in rows]


async def run_batches() -> None:
    while True:
        batch = [await waiting.get()]
        while mode == "batching" and len(batch) < MOST_TEXTS and not waiting.empty():
            batch.append(waiting.get_nowait())
        if len(batch) > 1:
            batch.sort(key=lambda item: len(pipeline.tokenizer.tokenize(item[0])))
        answers = await asyncio.wrap_future(model_thread.submit(classify, [text for text, _ in batch]))
        for (_, future), answer in zip(batch, answers, strict=True):
            future.set_result(answer)


@app.post("/predict")
async def predict(request: fastapi.Request) -> fastapi.Response:
    future = asyncio.get_running_loop().create_future()
    waiting.put_nowait(((await request.json())["inputs"], future))
    labels, milliseconds = await future
    return fastapi.responses.JSONResponse(labels, headers={"server-timing": f"model;dur={milliseconds}"})


async def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    print(json.dumps({"port": listener.getsockname()[1]}), flush=True)
    config = uvicorn.Config(app, http="httptools", log_level="error", timeout_keep_alive=600)
    await asyncio.gather(uvicorn.Server(config).serve([listener]), run_batches())


uvloop.run(main())
