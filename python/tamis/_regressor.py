"""The scikit-learn regressor."""

from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from tamis._columns import Column
from tamis._errors import InputError
from tamis._estimator import Estimator, LabelTypes, Options
from tamis._model import Model


class Regressor(RegressorMixin, Estimator):
    """Fine-tunes a BERT-family model to predict a number, or several.

    y is a column of numbers, or one column for each. All else is as for Classifier, less `class_weight`,
    `calibrate` and `classes_`.
    """

    __module__ = "tamis"

    def predict(self, X: Any) -> NDArray[np.float64]:
        """[texts], or with several targets [texts, targets]."""
        return _values(self._fitted().scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²; with several targets, its mean."""
        return super().score(X, self._truth(y), sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_labels(
        self, labels: list[Column], names: list[str], folder: Path
    ) -> tuple[Options, LabelTypes]:
        for column in labels:
            for row, value in enumerate(column.values):
                if isinstance(value, bool) or not isinstance(value, Number):
                    raise InputError(
                        f"y[{row}] is {value!r}, which is not a number; use Classifier for classes"
                    )
        if len(labels[0].values) == 1:
            raise InputError("y has one sample; training needs at least two")
        return {"task": "regression"}, {}

    def _suggested(self, scores: NDArray[Any], chosen: NDArray[Any], types: LabelTypes) -> NDArray[Any]:
        return _values(scores)

    def _adopt(self, model: Model, types: LabelTypes) -> None:
        if model.info.task is None or model.info.probabilities:
            raise InputError(f"{model._name} was not trained for regression; see Classifier.load, or fit it")
        super()._adopt(model, types)


def _values(scores: NDArray[Any]) -> NDArray[np.float64]:
    return (scores[:, 0] if scores.shape[1] == 1 else scores).astype(np.float64)
