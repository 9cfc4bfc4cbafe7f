"""Captum's integrated gradients, as a worker: frozen weights, and all steps in one batch."""

import json
import sys
from pathlib import Path

import machine
import torch
import transformers
from captum.attr import IntegratedGradients
from harness import Result, serve


def main(folder: str, steps: str) -> None:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).requires_grad_(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    words = model.get_input_embeddings()
    temperature = json.loads(Path(folder, "tamis.json").read_text())["temperature"]

    def scores(vectors: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", enabled=machine.float_type() == "bf16"):
            return (model(inputs_embeds=vectors).logits.float() / temperature).softmax(1)

    def answer(text: str) -> Result:
        ids = tokenizer(text, return_tensors="pt")["input_ids"]
        baseline = ids.clone()
        baseline[0, 1:-1] = model.config.pad_token_id
        ends = words(torch.cat([ids, baseline]))
        own, empty = scores(ends)
        label = int(own.argmax())
        values = (
            IntegratedGradients(scores).attribute(ends[:1], ends[1:], label, n_steps=int(steps))[0].sum(1)
        )
        return {
            "tokens": [{"attribution": value} for value in values.tolist()],
            "gap": float(values.sum() - own[label] + empty[label]),
        }

    serve(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
