"""A tagger in tuned PyTorch, as a worker: torch_tags.py MODEL TAG...

It learns each word's first token, and predicts an argmax for each token with no grouping into entities.
"""

import sys
import time

import machine
import torch
import transformers
from harness import Result, serve

from tasks import CLIP, LEARNING_RATE, WEIGHT_DECAY

IGNORED = -100


def main(name: str, *tags: str) -> None:
    machine.keep_freed_memory()
    torch.set_num_threads(machine.threads())
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        name, num_labels=len(tags), dtype=torch.float32
    )
    optimiser = torch.optim.AdamW(model.parameters(), lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)

    def labels_of(inputs: transformers.BatchEncoding, batch: list[tuple[str, list[str]]]) -> torch.Tensor:
        labels = torch.full_like(inputs["input_ids"], IGNORED)
        for row, (text, own) in enumerate(batch):
            start = 0
            for word, tag in zip(text.split(" "), own, strict=True):
                if (token := inputs.char_to_token(row, start)) is not None:
                    labels[row, token] = tags.index(tag)
                start += len(word) + 1
        return labels

    def answer(batches: list[list[tuple[str, list[str]]]], learn: bool = True) -> Result:
        model.train(learn)
        started, tokens = time.perf_counter(), 0
        for batch in batches:
            inputs = tokenizer([text for text, _ in batch], padding=True, return_tensors="pt")
            with (
                torch.set_grad_enabled(learn),
                torch.autocast("cpu", dtype=torch.bfloat16, enabled=machine.float_type() == "bf16"),
            ):
                output = model(**inputs, labels=labels_of(inputs, batch) if learn else None)
            if learn:
                output.loss.backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), CLIP)
                optimiser.step()
                optimiser.zero_grad()
            else:
                output.logits.argmax(-1).tolist()
            tokens += int(inputs["attention_mask"].sum())
        return {"train_seconds": time.perf_counter() - started, "tokens": tokens}

    serve(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
