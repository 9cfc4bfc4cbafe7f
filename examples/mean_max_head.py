"""Scores texts with a mean-max model in PyTorch, without Tamis: mean_max_head.py MODEL TEXT..."""

import json
import sys
from pathlib import Path

import torch
from safetensors import safe_open
from transformers import AutoModel, AutoTokenizer


def probabilities(folder: Path, texts: list[str]) -> list[float]:
    """Of the positive label, for a model with two classes."""
    settings = json.loads((folder / "tamis.json").read_text())
    weights = safe_open(folder / "model.safetensors", "pt")

    def dense(name: str, features: torch.Tensor) -> torch.Tensor:
        weight, bias = (weights.get_tensor(f"tamis_head.{name}.{part}") for part in ("weight", "bias"))
        return features @ weight.T + bias

    tokenizer = AutoTokenizer.from_pretrained(folder)
    batch = tokenizer(
        texts, padding=True, truncation=True, max_length=settings["max_length"], return_tensors="pt"
    )
    with torch.no_grad():
        hidden = AutoModel.from_pretrained(folder)(**batch).last_hidden_state
    real = batch["attention_mask"].unsqueeze(2).bool()
    mean = (hidden * real).sum(dim=1) / real.sum(dim=1)
    maximum = hidden.masked_fill(~real, -torch.inf).amax(dim=1)
    logits = dense("output", dense("dense", torch.cat([mean, maximum], dim=1)).tanh())
    return (logits[:, 0] / settings["temperature"]).sigmoid().tolist()


if __name__ == "__main__":
    print(*probabilities(Path(sys.argv[1]), sys.argv[2:]), sep="\n")
