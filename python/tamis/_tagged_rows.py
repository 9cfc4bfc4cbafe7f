"""A tagger's rows: texts with spans, or lists of words with tags."""

import json
import reprlib
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from tamis._columns import Column, Table, column_listing, read_column_of_lists, read_texts
from tamis._errors import InputError
from tamis._results import Entity


def read_sentences(X: Any, preferred: Sequence[str] = ()) -> tuple[list[str], list[list[str]] | None]:
    """The texts, and their words if X has lists of those. Words are joined with spaces."""
    rows = read_column_of_lists(X, "X", preferred if column_listing(X) else ())
    if not rows or not isinstance(rows[0], list | tuple | np.ndarray):
        return read_texts(rows)[0].values, None
    for index, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray) or not all(isinstance(word, str) for word in row):
            raise InputError(f"X[{index}] is {reprlib.repr(row)}, which is not a list of words as X[0] is")
    return read_texts([" ".join(row) for row in rows])[0].values, [list(map(str, row)) for row in rows]


def word_ends(words: list[str]) -> list[int]:
    """In bytes of the words joined with spaces."""
    return [end - 1 for end in accumulate(len(word.encode()) + 1 for word in words)]


def _as_json(value: object, where: str) -> str:
    def plain(item: object) -> object:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        raise InputError(f"{where} holds {reprlib.repr(item)}, which is neither a tag nor a span")

    if isinstance(value, str) or not isinstance(value, Iterable):
        raise InputError(f"{where} is {reprlib.repr(value)}; give a list of spans, or of a tag for each word")
    return json.dumps(value, default=plain)


def tagged_table(name: str, X: Any, y: Any, preferred: Sequence[str] = ()) -> Table:
    texts, words = read_sentences(X, preferred)
    marks = [_as_json(row, f"y[{index}]") for index, row in enumerate(read_column_of_lists(y, "y"))]
    if words is None:
        return Table(name, [Column("text", texts)], [Column("entities", marks)])
    # The engine knows a list of words by its column's name.
    return Table(name, [Column("tokens", [json.dumps(row) for row in words])], [Column("tags", marks)])


def tags_of(words: list[str], entities: list[Entity]) -> list[str]:
    """In BIO, given the entities of the words joined with spaces."""
    tags, start, ahead = [], 0, entities[::-1]
    for word in words:
        end = start + len(word)
        while ahead and ahead[-1]["end"] <= start:
            ahead.pop()
        if ahead and ahead[-1]["start"] < end:
            tags.append(("B-" if ahead[-1]["start"] >= start else "I-") + ahead[-1]["label"])
        else:
            tags.append("O")
        start = end + 1
    return tags
