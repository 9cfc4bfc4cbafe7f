"""Tiny folders as sentence-transformers saves them, and what the program makes of some texts."""

import json

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tiny_models import save_tiny_model

WIDTH = 40
TEXTS = ["w1 w2 w3", "w7", " ".join(f"w{i}" for i in range(40)), "w9 w4 w9 w30 w31"]
PROMPTS = {"query": "w5 w6 ", "document": "w8 "}


def edit_json(file, **changes):
    """A value of ... deletes its key."""
    changed = json.loads(file.read_text()) | changes
    file.write_text(json.dumps({key: value for key, value in changed.items() if value is not ...}))


def sentence_model(folder, *after, **options):
    """Saved in `folder`, and cut to 16 tokens."""
    plain = folder.with_name(f"{folder.name}-plain")
    save_tiny_model(plain, "bert", classifier=False, layers=1)
    encoder = modules.Transformer(str(plain), max_seq_length=16)
    model = SentenceTransformer(modules=[encoder, *after], device="cpu", **options)
    with torch.no_grad():
        for module in after:
            for parameter in module.parameters():
                parameter.normal_(0, 0.3)
    model.save(str(folder), create_model_card=False)
    return model


def run(tamis, command, model, *flags, texts=TEXTS, **options):
    return tamis(command, model, "--json", "--precision", "f32", *flags, input="\n".join(texts), **options)


def rows_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def embedded(tamis, model, *flags, **options):
    return np.array([row["embedding"] for row in rows_of(run(tamis, "embed", model, *flags, **options))])


def scored(tamis, model, *flags):
    """The labels, their scores, and the warnings."""
    done = run(tamis, "predict", model, *flags)
    rows = [row["scores"] for row in rows_of(done)]
    return list(rows[0]), np.array([list(row.values()) for row in rows]), done.stderr


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, np.asarray(expected), atol=2e-5, rtol=1e-4)
