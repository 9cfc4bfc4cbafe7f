"""A tagger on WNUT-17 beside tuned PyTorch: training and prediction, in alternating rounds.

The method is train.py's. PyTorch's batches are grouped by length, and it predicts at the best of
three batch sizes.
"""

import json
import os
import random
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from harness import HERE, TAMIS, Result, Worker, flags, measure, print_table, token_counts
from long_texts import predict_in_tamis, race

from options import parse
from tasks import CLIP, GROUP_BATCHES, LEARNING_RATE, WEIGHT_DECAY

MODEL = "FacebookAI/roberta-base"
BATCH_SIZE = 32
LENGTH = 512

Sentence = tuple[str, list[str]]  # the words with spaces between, and their tags


def read_sentences(name: str) -> list[Sentence]:
    path = Path(os.environ.get("TAMIS_DATA", ""), "wnut17", name)
    if not path.is_file():
        sys.exit(f"Set TAMIS_DATA to a folder that holds wnut17/{name}.")
    blocks = path.read_text("utf-8").replace("\n\t\n", "\n\n").strip().split("\n\n")
    columns = (zip(*(line.split("\t") for line in block.split("\n")), strict=True) for block in blocks)
    return [(" ".join(words), list(tags)) for words, tags in columns]


def by_length(model: str, rows: list[Sentence], size: int) -> list[list[Sentence]]:
    lengths = token_counts(model, [text for text, _ in rows], LENGTH)
    ordered = [row for _, row in sorted(zip(lengths, rows, strict=True))]
    return [ordered[first : first + size] for first in range(0, len(rows), size)]


def steps_in_tamis(model: str, batches: list[list[Sentence]], others: list[Sentence], out: Path) -> Result:
    own = [row for batch in batches for row in batch]
    for name, rows in {"own.jsonl": own, "all.jsonl": own + others}.items():
        (out.parent / name).write_text(
            "".join(json.dumps({"text": text, "tags": tags}) + "\n" for text, tags in rows)
        )
    options = flags(
        model=model,
        task="tags",
        data=out.parent / "all.jsonl",
        out=out,
        valid_fraction=0,
        batch_size=BATCH_SIZE,
        lr=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
        clip=CLIP,
        schedule="constant",
        no_shuffle="true",
        max_steps=len(batches),
    )
    result = measure(TAMIS, "train", "--json", *options)
    result["train_seconds"] += measure(TAMIS, "tokenize", model, out.parent / "own.jsonl", "--json")[
        "process_seconds"
    ]
    return result


def compare(model: str, options: Namespace, out: Path) -> list[list[str]]:
    rows, steps = read_sentences("wnut17train.conll"), options.steps or 3
    types = sorted({tag[2:] for _, tags in rows for tag in tags if tag != "O"})
    peer = Worker(
        sys.executable,
        HERE / "torch_tags.py",
        model,
        "O",
        *(f"{place}-{name}" for name in types for place in "BI"),
    )
    group = by_length(model, random.Random(0).sample(rows, GROUP_BATCHES * BATCH_SIZE), BATCH_SIZE)
    batches = [group[(2 * step + 1) * GROUP_BATCHES // (2 * steps)] for step in range(steps)]
    peer.ask(batches=[batches[-1], batches[0]])
    warm_ups = [steps_in_tamis(model, batches[-1:], rows, out) for _ in range(2)]

    def train() -> Result:
        whole = steps_in_tamis(model, [batches[-1], *batches], rows, out)
        return {key: whole[key] - min(run[key] for run in warm_ups) for key in ("train_seconds", "tokens")}

    training, _ = race("tagger, training", train, partial(peer.ask, batches=batches), options.rounds)

    rows = read_sentences("emerging.dev.conll")[: options.rows or 160]
    worker = Worker(TAMIS, "predict", out, "-", "--json", *flags(format="jsonl", text="text"))
    texts = [text for text, _ in rows]
    ours = partial(predict_in_tamis, worker, texts, sum(token_counts(model, texts, LENGTH)))
    ours()
    sizes = [partial(peer.ask, batches=by_length(model, rows, size), learn=False) for size in (8, 16, 32)]
    prediction, _ = race(
        "tagger, prediction", ours, min(sizes, key=lambda call: call()["train_seconds"]), options.rounds
    )
    for side in (worker, peer):
        side.end()
    return [training, prediction]


def main(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = compare(options.model or MODEL, options, Path(folder, "model"))
    print_table(["", "Tamis, tokens/s", "PyTorch, tokens/s", "ratio"], table)


if __name__ == "__main__":
    main(parse(__doc__))
