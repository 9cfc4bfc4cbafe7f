"""A task that a tiny random model learns in a few steps, for programs that run slowly."""

from tiny_models import json_column, random_texts, write_rows


def marked_rows(path, count, seed):
    """Each label has a word of its own, twice among a few random ones."""
    labels = [i % 3 for i in range(count)]
    noise = random_texts(count, longest=6, seed=seed)
    texts = [f"w3{label} {text} w3{label}" for label, text in zip(labels, noise, strict=True)]
    return write_rows(path, text=texts, label=labels), labels


def train_and_check(program, base, out, *flags, **options):
    """Asserts that new rows are then labelled rightly, in the default precision and in int8."""
    rows, _ = marked_rows(out.with_suffix(".train.jsonl"), 96, seed=0)
    recipe = ["--epochs", 8, "--batch-size", 12, "--lr", 5e-3, "--valid-fraction", 0, "--threads", 2, *flags]
    done = program("train", "--model", base, "--data", rows, "--out", out, *recipe, **options)
    new, labels = marked_rows(out.with_suffix(".new.jsonl"), 12, seed=1)
    for precision in ("auto", "int8"):
        answers = program("predict", out, new, "--json", "--precision", precision, **options)
        assert list(map(int, json_column(answers, "label"))) == labels
    return done
