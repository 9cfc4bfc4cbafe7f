"""Time and peak memory of train, eval, distill and audit as the rows grow to millions.

The model has one narrow layer and takes few steps, so that nearly all of both is the cost of the rows.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import TAMIS, measure, print_table

# In a process of its own: a child's peak memory starts from its parent's.
MAKE_MODEL = """
import sys, transformers as t
t.set_seed(0)
words = t.AutoTokenizer.from_pretrained("google/bert_uncased_L-2_H-128_A-2")
sizes = dict(hidden_size=16, num_hidden_layers=1, num_attention_heads=1, intermediate_size=32)
t.BertModel(t.BertConfig(**sizes)).save_pretrained(sys.argv[1])
words.save_pretrained(sys.argv[1])
"""
TOPICS = {
    "billing": ["invoice", "refund", "charge", "price"],
    "delivery": ["parcel", "courier", "late", "address"],
    "quality": ["broken", "faulty", "cheap", "scratched"],
}
FILLER = ["my", "the", "order", "was", "is", "again", "please", "help", "with", "today", "not", "very"]


def write_rows(path: Path, count: int) -> Path:
    """Different texts of about 15 tokens, and one label in ten drawn at random."""
    generator, labels = random.Random(count), list(TOPICS)
    with path.open("w") as file:
        file.write("text,label\n")
        for row in range(count):
            topic = labels[row % 3]
            words = [*generator.choices(FILLER, k=7), generator.choice(TOPICS[topic]), str(row)]
            file.write(f"{' '.join(words)},{topic if row % 10 else generator.choice(labels)}\n")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--commands", nargs="+", default=["train", "eval", "distill", "audit"])
    options = parser.parse_args()
    table = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        base, model, valid = folder / "base", folder / "model", write_rows(folder / "valid.csv", 1000)
        subprocess.run([sys.executable, "-c", MAKE_MODEL, base], check=True, capture_output=True)
        steps = ["--max-steps", 300, "--lr", 3e-3]
        measure(TAMIS, "train", "--model", base, "--data", valid, *steps, "--out", model, "--json")
        for count in options.rows:
            rows = write_rows(folder / "rows.csv", count)
            run = ["--data", rows, *steps, "--out"]
            commands: dict[str, list[object]] = {
                "train": ["--model", base, *run, folder / "trained"],
                "eval": [model, rows, "--report", folder / "report.html"],
                "distill": [model, "--student", base, "--valid", valid, *run, folder / "student"],
                "audit": ["--model", base, "--folds", 2, *run, folder / "doubts.csv"],
            }
            for command in options.commands:
                done = measure(TAMIS, command, *commands[command], "--json")
                seconds, megabytes = done["process_seconds"], done["peak_bytes"] / 1e6
                table.append([command, f"{count:,}", f"{seconds:.1f}", f"{megabytes:.0f}"])
                print(*table[-1], file=sys.stderr)
    print_table(["command", "rows", "seconds", "MB"], table)


if __name__ == "__main__":
    main()
