"""Distillation into a student, or into a cascade of the student and its teacher."""

from dataclasses import fields
from typing import Any

from tamis import _core
from tamis._columns import Table, read_texts
from tamis._errors import InputError
from tamis._model import Location, Model, engine_options
from tamis._parameters import Parameters
from tamis._progress import Listener
from tamis._results import Distillation, Evaluation

_TRAINING = {field.name for field in fields(Parameters)} - {"valid_fraction", "time"} | {"calibrate"}


def distill(
    teacher: Location,
    X: Any,
    *,
    valid: tuple[Any, Any],
    out: Location,
    student: Location | None = None,
    layers: int | None = None,
    temperature: float = 2.0,
    augment: float | None = None,
    match_hidden: float | None = None,
    cascade: bool = False,
    budget: float | None = None,
    resume: bool = False,
    verbose: bool = True,
    **params: Any,
) -> Distillation:
    """Trains a small student to give `teacher`'s answers for the texts X, and saves it in the folder `out`.

    `teacher` is a folder or a Hub name, and `valid` is a pair (X, y) of labelled rows. With `cascade`, the
    folder hands the student's unsure texts to the teacher, and loses at most `budget` points on `valid`.
    `params` are those of Classifier, such as `epochs`; `revision` is the teacher's.
    """
    if unknown := sorted(params.keys() - _TRAINING):
        raise TypeError(f"distill() got an unexpected keyword argument {unknown[0]!r}")
    if not isinstance(valid, tuple | list) or len(valid) != 2:
        raise InputError("valid must be a pair (X, y)")
    opened = Model(teacher, revision=params.get("revision"), device="cpu", threads=1, verbose=verbose)
    judged, texts = _tables(opened, X, valid)
    del opened
    options = judged.options() | judged.with_texts(texts)
    options |= {"MODEL": teacher, "valid": judged.name, "out": out, "resume": resume}
    options |= {"student": student, "layers": layers, "temperature": temperature, "augment": augment}
    options |= {"match_hidden": match_hidden, "cascade": cascade, "budget": budget}
    with Listener(verbose) as listener:
        found = _core.distill(engine_options(params | options), listener)
    return Distillation(
        steps=found.pop("steps"), **{name: Evaluation._of(one) for name, one in found.items()}
    )


def _tables(teacher: Model, X: Any, valid: tuple[Any, Any]) -> tuple[Table, list[list[str]]]:
    try:
        judged = teacher._table("valid", *valid)
    except InputError as error:
        raise InputError(f"valid: {error}") from None
    texts = [column.values for column in read_texts(X, teacher.info.text_columns)]
    if len(texts) != len(judged.text):
        raise InputError("valid must have as many columns of texts as X has")
    return judged, texts
