"""Tuned PyTorch for so many seconds of steps, on a schedule that follows the clock. Loading is free."""

import argparse
import json
import random
import time
from collections.abc import Iterator
from pathlib import Path

import machine
import torch
import transformers
from labelled_sets import SETS, Row
from set_scores import label_names, read_rows, score, targets

from tasks import CLIP, GROUP_BATCHES, LEARNING_RATE, WARMUP, WEIGHT_DECAY

BATCH_SIZE = 16
MAX_LENGTH = 128


def by_length(rows: list[Row], places: list[int]) -> list[list[int]]:
    ordered = sorted(places, key=lambda place: len(rows[place]["text"]))
    return [ordered[first : first + BATCH_SIZE] for first in range(0, len(ordered), BATCH_SIZE)]


def batches(rows: list[Row]) -> Iterator[list[int]]:
    generator = random.Random(0)
    while True:
        order = generator.sample(range(len(rows)), len(rows))
        for first in range(0, len(order), GROUP_BATCHES * BATCH_SIZE):
            group = by_length(rows, order[first : first + GROUP_BATCHES * BATCH_SIZE])
            yield from generator.sample(group, len(group))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("model")
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("seconds", type=float)
    arguments = parser.parse_args()
    machine.keep_freed_memory()
    torch.set_num_threads(machine.threads())
    torch.manual_seed(0)
    data, rows, test = SETS[arguments.set], read_rows(arguments.train), read_rows(arguments.test)
    names, several = label_names(data, rows), data.kind == "multi-label"
    truth = torch.tensor(targets(data, rows, names), dtype=torch.float32 if several else torch.int64)
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        arguments.model, num_labels=len(names)
    )
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    loss = torch.nn.BCEWithLogitsLoss() if several else torch.nn.CrossEntropyLoss()

    def logits(source: list[Row], places: list[int]) -> torch.Tensor:
        texts = [source[place]["text"] for place in places]
        inputs = tokenizer(texts, truncation=True, max_length=MAX_LENGTH, padding=True, return_tensors="pt")
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=machine.float_type() == "bf16"):
            return model(**inputs).logits.float()

    model.train()
    started = time.perf_counter()
    for batch in batches(rows):
        if (spent := (time.perf_counter() - started) / arguments.seconds) >= 1:
            break
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(spent / WARMUP, (1 - spent) / (1 - WARMUP))
        loss(logits(rows, batch), truth[batch]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), CLIP)
        optimiser.step()
        optimiser.zero_grad()

    model.eval()
    outputs = torch.empty(len(test), len(names))
    with torch.no_grad():
        for batch in by_length(test, list(range(len(test)))):
            outputs[batch] = logits(test, batch)
    shares = outputs.sigmoid() if several else outputs.softmax(1)
    print(json.dumps({"score": score(data, targets(data, test, names), shares.numpy())}))


if __name__ == "__main__":
    main()
