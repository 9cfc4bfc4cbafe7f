"""Batch scoring on Spark. Every worker needs this package, pandas and PyArrow."""

import os
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pyspark import SparkContext
from pyspark.sql import functions, types

from tamis._classifier import Classifier
from tamis._errors import InputError
from tamis._estimator import Estimator
from tamis._files import named_checkpoint
from tamis._model import Location, Model
from tamis._regressor import Regressor

__all__ = ["predict_udf"]

_SPARK_TYPES = {
    "b": types.BooleanType(),
    "i": types.LongType(),
    "u": types.LongType(),
    "f": types.DoubleType(),
}
_MOST_HELD = 4
# Spark reuses a Python worker from task to task, and so this too. The last used is last.
_held: dict[str, Classifier | Regressor] = {}


def predict_udf(model: Location | Classifier | Regressor, **params: Any) -> Callable[..., Any]:
    """A pandas UDF that takes a column of texts, or two of pairs, and gives a struct.

    Its field `prediction` is what `predict` gives, and for a classifier `probability` is what `predict_proba`
    gives. Both are null where a text is.

    `model` is a fitted estimator, which is broadcast; or a folder or a Hub name that every worker can open,
    with `params` as for `Classifier.load`. A worker loads it once.
    """
    if isinstance(model, Estimator):
        if params:
            raise InputError(f"{', '.join(params)} cannot be set for a fitted estimator; give its folder")
        schema = _schema_of(model)
        broadcast = SparkContext.getOrCreate().broadcast(model)

        def load() -> Classifier | Regressor:
            return broadcast.value
    else:
        params = {"verbose": False} | params
        opened = Model(model, revision=params.get("revision"), threads=1, verbose=params["verbose"])
        kind = Regressor if opened.info.task and not opened.info.probabilities else Classifier
        # A worker has a current folder of its own.
        place = os.path.abspath(model) if os.path.isdir(model) else named_checkpoint(model) or model
        schema = _schema_of(kind.load(place, **params))

        def load() -> Classifier | Regressor:
            return kind.load(place, **params)

    key = uuid.uuid4().hex

    def tamis_predict(*columns: pd.Series) -> pd.DataFrame:
        return _score(_hold(key, load), columns)

    return functions.pandas_udf(tamis_predict, schema)


def _hold(key: str, load: Callable[[], Classifier | Regressor]) -> Classifier | Regressor:
    _held[key] = _held.pop(key) if key in _held else load()
    if len(_held) > _MOST_HELD:
        del _held[next(iter(_held))]
    return _held[key]


def _answers(estimator: Classifier | Regressor, texts: Any) -> dict[str, np.ndarray]:
    if isinstance(estimator, Regressor):
        return {"prediction": estimator.predict(texts)}
    answers = estimator._fitted()._predict(texts)
    return {
        "prediction": estimator._decisions(answers),
        "probability": estimator._probabilities(answers["scores"]),
    }


def _schema_of(estimator: Classifier | Regressor) -> Any:
    schema = types.StructType()
    for name, empty in _answers(estimator, []).items():
        # The classes of a model that abstains come as objects, whatever they are.
        dtype = (
            estimator.classes_.dtype
            if isinstance(estimator, Classifier) and empty.dtype == object
            else empty.dtype
        )
        element = _SPARK_TYPES.get(dtype.kind, types.StringType())
        schema.add(name, types.ArrayType(element) if empty.ndim > 1 else element)
    return schema


def _score(estimator: Classifier | Regressor, columns: tuple[pd.Series, ...]) -> pd.DataFrame:
    texts = pd.concat(columns, axis=1, ignore_index=True)
    present = texts.dropna()
    answers = {name: values.tolist() for name, values in _answers(estimator, present).items()}
    scored = pd.DataFrame(answers, index=present.index, dtype=object).reindex(texts.index)
    return scored.where(scored.notna(), None)
