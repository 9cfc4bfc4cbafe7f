"""Training in PyTorch, as a worker.

usual     f32, as a tutorial writes it
tuned     bf16 autocast where the processor has it, and an allocator that keeps freed memory
compiled  tuned, through torch.compile

All have fused AdamW, and pad a batch to its longest row. Each network gives the margin of label 1.
"""

import argparse
import math
import time
from dataclasses import replace
from pathlib import Path

import machine
import torch
import transformers
from harness import Result, serve
from safetensors import safe_open
from torch import Tensor, nn

from tasks import CLIP, LEARNING_RATE, TASKS, WARMUP, WEIGHT_DECAY, Row, Task


class DefaultHead(nn.Module):
    def __init__(self, model: str) -> None:
        super().__init__()
        self.classifier = transformers.AutoModelForSequenceClassification.from_pretrained(
            model, dtype=torch.float32
        )

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        logits = self.classifier(input_ids=ids, attention_mask=mask).logits.float()
        return logits[:, 1] - logits[:, 0]


class MeanMaxHead(nn.Module):
    def __init__(self, model: str) -> None:
        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(
            model, dtype=torch.float32, add_pooling_layer=False
        )
        hidden_size = self.encoder.config.hidden_size
        self.dropout = nn.Dropout(self.encoder.config.hidden_dropout_prob)
        self.dense = nn.Linear(2 * hidden_size, hidden_size)
        self.output = nn.Linear(hidden_size, 1)
        if Path(model, "tamis.json").exists():
            with safe_open(Path(model, "model.safetensors"), "pt") as saved:
                for name, layer in {"dense": self.dense, "output": self.output}.items():
                    parts = {
                        part: saved.get_tensor(f"tamis_head.{name}.{part}") for part in layer.state_dict()
                    }
                    layer.load_state_dict(parts)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        hidden = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        padding = (mask == 0).unsqueeze(2)
        mean = hidden.masked_fill(padding, 0).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        maximum = hidden.masked_fill(padding, -torch.inf).amax(dim=1)
        logits = self.output(self.dense(self.dropout(torch.cat((mean, maximum), dim=1))).tanh())
        return logits.float().squeeze(1)


def add_adapters(network: nn.Module, rank: int) -> None:
    """To peft's usual layers, which are the queries and values. It freezes all else but the head."""
    import peft

    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank)
    if isinstance(network, DefaultHead):
        config.task_type = "SEQ_CLS"
        network.classifier = peft.get_peft_model(network.classifier, config)
    else:
        network.encoder = peft.get_peft_model(network.encoder, config)


class Trainer:
    def __init__(self, task: Task, model: str, mode: str, schedule_steps: int, lora: int = 0) -> None:
        self.max_length = task.max_length
        self.bf16 = mode != "usual" and machine.float_type() == "bf16"
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(model)
        self.network = (MeanMaxHead if task.head == "mean-max" else DefaultHead)(model)
        if lora:
            add_adapters(self.network, lora)
        self.trained = [weight for weight in self.network.parameters() if weight.requires_grad]
        self.run = torch.compile(self.network, dynamic=True) if mode == "compiled" else self.network
        self.optimiser = torch.optim.AdamW(
            self.trained, lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )
        self.schedule = transformers.get_scheduler(
            "linear" if schedule_steps else "constant",
            self.optimiser,
            math.ceil(WARMUP * schedule_steps),
            schedule_steps,
        )

    def answer(self, batches: list[list[Row]], learn: bool = True) -> Result:
        self.network.train(learn)
        started, tokens, margins = time.perf_counter(), 0, []
        for batch in batches:
            texts, labels = zip(*batch, strict=True)
            inputs = self.tokenizer(
                list(texts), truncation=True, max_length=self.max_length, padding=True, return_tensors="pt"
            )
            with (
                torch.set_grad_enabled(learn),
                torch.autocast("cpu", dtype=torch.bfloat16, enabled=self.bf16),
            ):
                margin = self.run(inputs["input_ids"], inputs["attention_mask"])
            if learn:
                nn.functional.binary_cross_entropy_with_logits(
                    margin, torch.tensor(labels).float()
                ).backward()
                nn.utils.clip_grad_norm_(self.trained, CLIP)
                self.optimiser.step()
                self.optimiser.zero_grad()
                self.schedule.step()
            tokens += int(inputs["attention_mask"].sum())
            margins += margin.tolist()
        return {"train_seconds": time.perf_counter() - started, "tokens": tokens, "margins": margins}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("model")
    parser.add_argument("mode", choices=["usual", "tuned", "compiled"])
    parser.add_argument("--schedule-steps", type=int, default=0, help="default: a constant rate")
    parser.add_argument("--max-length", type=int, help="default: the task's")
    parser.add_argument("--lora", type=int, default=0, help="the adapters' rank; default: train all")
    arguments = parser.parse_args()
    task = TASKS[arguments.task]
    task = replace(task, max_length=arguments.max_length or task.max_length)
    if arguments.mode != "usual":
        machine.keep_freed_memory()
    torch.set_num_threads(machine.threads())
    torch.manual_seed(0)
    serve(Trainer(task, arguments.model, arguments.mode, arguments.schedule_steps, arguments.lora).answer)


if __name__ == "__main__":
    main()
