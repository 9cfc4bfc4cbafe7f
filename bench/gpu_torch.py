"""PyTorch's side of bench/gpu.py, as a worker: bf16, SDPA and fused AdamW, with and without torch.compile.

Its batches are padded and pinned before the clock starts, and it never waits for the GPU within a round.
"""

import sys
import time
from pathlib import Path

import torch
from gpu_shapes import load_network, load_rows, padded
from harness import Result, serve
from torch import Tensor, nn

from tasks import CLIP, LEARNING_RATE, WEIGHT_DECAY


class Peer:
    def __init__(self, job: str, folder: Path, batch_size: int, device: str) -> None:
        self.training, self.device = job == "train", device
        self.network = load_network(folder).to(device).train(self.training)
        rows, labels = load_rows(folder / job)
        self.tokens = sum(len(row) for row in rows)
        self.order = torch.arange(len(rows))
        if self.training:
            self.optimiser = torch.optim.AdamW(
                self.network.parameters(), lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
            )
        else:
            # Prediction needs no f32 weights and no random order, so there is next to no padding.
            self.network.bfloat16()
            self.order = torch.tensor([len(row) for row in rows]).argsort()
        self.batches = [
            (*padded([rows[i] for i in some]), labels[some]) for some in self.order.split(batch_size)
        ]
        if device == "cuda":
            self.batches = [tuple(part.pin_memory() for part in batch) for batch in self.batches]  # type: ignore[misc]
        # A dry run traces the network, and spares itself the C++ compiler.
        backend = "inductor" if device == "cuda" else "eager"
        self.modes = {
            "eager": self.network,
            "compiled": torch.compile(self.network, dynamic=True, backend=backend),
        }

    def step(self, mode: str, ids: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        if not self.training:
            with torch.no_grad():
                return self.modes[mode](ids, mask)
        with torch.autocast(self.device, dtype=torch.bfloat16):
            margins = self.modes[mode](ids, mask)
        loss = nn.functional.binary_cross_entropy_with_logits(margins, labels)
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), CLIP)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.detach()[None]

    def answer(self, mode: str) -> Result:
        started = time.perf_counter()
        parts = [
            self.step(mode, *(part.to(self.device, non_blocking=True) for part in batch))
            for batch in self.batches
        ]
        values = torch.cat(parts).cpu()
        result: Result = {"seconds": time.perf_counter() - started, "tokens": self.tokens}
        if self.training:
            return result | {"loss": values.mean().item()}
        return result | {"margins": values[self.order.argsort()].tolist()}


if __name__ == "__main__":
    serve(Peer(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4]).answer)
