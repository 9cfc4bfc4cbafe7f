"""Made-up sentences with people and places, which a tiny model learns in a second."""

import json
import random

PEOPLE = ["anna", "john smith", "maria", "peter jones", "david", "mary brown"]
PLACES = ["paris", "new york", "berlin", "london", "san francisco", "rome"]
FRAMES = [
    "{PER} flew to {LOC} .",
    "we met {PER} today",
    "it rains in {LOC}",
    "{LOC} , said {PER} , is far",
    "no news",
]


def tagged_sentences(count=120, seed=0):
    """Each is (words, tags)."""
    generator, rows = random.Random(seed), []
    for _ in range(count):
        words, tags = [], []
        for part in generator.choice(FRAMES).split():
            kind = part.strip("{}")
            names = {"PER": PEOPLE, "LOC": PLACES}.get(kind)
            own = generator.choice(names).split() if names else [part]
            words += own
            tags += [f"B-{kind}", *[f"I-{kind}"] * (len(own) - 1)] if names else ["O"]
        rows.append((words, tags))
    return rows


def spans_of(words, tags):
    """As [start, end, type] in the words joined with spaces."""
    spans, start = [], 0
    for word, tag in zip(words, tags, strict=True):
        if tag[0] == "B":
            spans.append([start, start + len(word), tag[2:]])
        elif tag[0] == "I":
            spans[-1][1] = start + len(word)
        start += len(word) + 1
    return spans


def triples(entities):
    return [[entity["start"], entity["end"], entity["label"]] for entity in entities]


def write_conll(path, rows):
    path.write_text("".join("".join(map("{}\t{}\n".format, *row)) + "\n" for row in rows))
    return path


def write_spans(path, rows):
    """Each row is (text, spans)."""
    path.write_text("".join(json.dumps({"text": text, "label": spans}) + "\n" for text, spans in rows))
    return path
