"""One round of training in tuned PyTorch, for train.py. Prints one JSON object.

Tuned means bf16 autocast where the processor has it, batches grouped by length, fused AdamW, an allocator
that keeps freed memory, and warm-up steps that are not timed.
"""

import argparse
import ctypes
import json
import random
import time
from pathlib import Path

import torch
import transformers
from tasks import CLIP, GROUP_BATCHES, HEAD_DROPOUT, LEARNING_RATE, TASKS, WEIGHT_DECAY, Task
from torch import Tensor, nn

M_TRIM_THRESHOLD = -1
M_MMAP_MAX = -4


class DefaultHead(nn.Module):
    def __init__(self, model: str) -> None:
        super().__init__()
        self.classifier = transformers.AutoModelForSequenceClassification.from_pretrained(
            model, dtype=torch.float32
        )

    def forward(self, ids: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        logits = self.classifier(input_ids=ids, attention_mask=mask).logits
        return nn.functional.cross_entropy(logits.float(), labels)


class MeanMaxHead(nn.Module):
    def __init__(self, model: str) -> None:
        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(
            model, dtype=torch.float32, add_pooling_layer=False
        )
        hidden_size = self.encoder.config.hidden_size
        self.dropout = nn.Dropout(HEAD_DROPOUT)
        self.dense = nn.Linear(2 * hidden_size, hidden_size)
        self.output = nn.Linear(hidden_size, 1)

    def forward(self, ids: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        hidden = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        padding = (mask == 0).unsqueeze(2)
        mean = hidden.masked_fill(padding, 0).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        maximum = hidden.masked_fill(padding, -torch.inf).amax(dim=1)
        logits = self.output(self.dense(self.dropout(torch.cat((mean, maximum), dim=1))).tanh())
        return nn.functional.binary_cross_entropy_with_logits(logits.float().squeeze(1), labels.float())


def keep_freed_memory() -> None:
    """Otherwise glibc hands each large tensor back to the kernel, and the next one faults its pages in."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)


def has_bf16() -> bool:
    return not {"avx512_bf16", "amx_bf16"}.isdisjoint(Path("/proc/cpuinfo").read_text().split())


def spread_batches(ids: dict[int, list[int]], batch_size: int, steps: int) -> list[list[int]]:
    """Row numbers in batches of like length, evenly spaced from the shortest batch to the longest."""
    order = sorted(ids, key=lambda row: len(ids[row]))
    starts = [(2 * step + 1) * GROUP_BATCHES // (2 * steps) * batch_size for step in range(steps)]
    return [order[start : start + batch_size] for start in starts]


def time_training(task: Task, model: str, data: Path, steps: int) -> dict[str, object]:
    rows = task.rows(data)
    sample = random.Random(0).sample(range(len(rows)), GROUP_BATCHES * task.batch_size)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    encoded = tokenizer([rows[row][0] for row in sample], truncation=True, max_length=task.max_length)
    ids = dict(zip(sample, encoded["input_ids"], strict=True))
    batches = spread_batches(ids, task.batch_size, steps)

    network = (MeanMaxHead if task.head == "mean-max" else DefaultHead)(model).train()
    parameters = list(network.parameters())
    optimiser = torch.optim.AdamW(parameters, lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    bf16, pad = has_bf16(), tokenizer.pad_token_id

    def take_step(batch: list[int]) -> None:
        lengths = [len(ids[row]) for row in batch]
        width = max(lengths)
        padded = torch.tensor([ids[row] + [pad] * (width - len(ids[row])) for row in batch])
        mask = (torch.arange(width) < torch.tensor(lengths).unsqueeze(1)).long()
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=bf16):
            loss = network(padded, mask, torch.tensor([rows[row][1] for row in batch]))
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, CLIP)
        optimiser.step()
        optimiser.zero_grad()

    # The longest batch grows the heap to its full size; the second step reuses the optimiser's new state.
    take_step(batches[-1])
    take_step(batches[0])
    started = time.perf_counter()
    for batch in batches:
        take_step(batch)
    seconds = time.perf_counter() - started

    trained = [row for batch in batches for row in batch]
    return {
        "train_seconds": seconds,
        "tokens": sum(len(ids[row]) for row in trained),
        "row_numbers": trained,
        "precision": "bf16" if bf16 else "f32",
        "version": f"PyTorch {torch.__version__}, transformers {transformers.__version__}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=TASKS, required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()

    keep_freed_memory()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)
    print(json.dumps(time_training(TASKS[arguments.task], arguments.model, arguments.data, arguments.steps)))


if __name__ == "__main__":
    main()
