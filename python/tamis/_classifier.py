"""The scikit-learn classifier, and the way from Python's labels to a model's names and back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from tamis._columns import Column, Table, cell_of, column_key, read_texts
from tamis._errors import InputError
from tamis._estimator import Estimator, LabelTypes, Options, validation_table
from tamis._model import Answers, Model, class_names
from tamis._parameters import ClassifierParameters


@dataclass(repr=False, eq=False, kw_only=True)
class Classifier(ClassifierMixin, ClassifierParameters, Estimator):
    """Fine-tunes a BERT-family model to tell classes apart.

    X is a column of texts, or two columns of pairs. y is a column of strings, whole numbers or booleans; for
    several labels a row, it is one column of 0 and 1 for each label.

    `model` is a folder or a Hub name. The other parameters are the flags of `tamis train --help`, with
    `learning_rate` for --lr and `random_state` for --seed. What is left as None is chosen, and reported.

    With `classes`, a list of names, `fit(X)` needs no y: a model labels the texts from the names.

    Fitting sets `classes_`, `model_`, `validation_`, `history_` and `n_iter_`.
    """

    __module__ = "tamis"

    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None  # type: ignore[assignment]
    classes: Sequence[str] | None = None  # type: ignore[assignment]

    def predict(self, X: Any) -> NDArray[Any]:
        """One of `classes_` for each text, or None where it abstains; with several labels, indicators."""
        return self._decisions(self._fitted()._predict(X))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The logits, [texts, classes_]; with two classes, [texts] of the second's less the first's."""
        logits = self._fitted().logits(X)[:, self._label_ids].astype(np.float64)
        return logits[:, 1] - logits[:, 0] if self.model_.info.exclusive and logits.shape[1] == 2 else logits

    def top_k(self, X: Any, k: int) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """Each text's `k` likeliest of `classes_`, the best first, and their probabilities."""
        ids, scores = self._fitted()._ranked(X, k)
        return self.classes_[np.argsort(self._label_ids)][ids], scores

    def abstain(self, X: Any, y: Any, *, accuracy: float, data: Any = None, unfamiliar: float = 0.05) -> Self:
        """Makes `predict` abstain so that its answers have `accuracy`: see `Model.calibrate`."""
        model = self._fitted().calibrate(X, y, accuracy=accuracy, data=data, unfamiliar=unfamiliar)
        self._adopt(model, self._label_types())
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """[texts, classes_]."""
        return self._probabilities(self._fitted().scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the likeliest class; with several labels, the share that are all right."""
        answers = self._fitted()._predict(X)
        given = self._classes(answers["scores" if self.model_.info.exclusive else "chosen"])
        return float(accuracy_score(self._truth(y), given, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.required = self.classes is None
        return tags

    def _decisions(self, answers: Answers) -> NDArray[Any]:
        labels = self._classes(answers["chosen"])
        if self.model_.info.abstention and self.model_.info.exclusive:
            labels = labels.astype(object)
            labels[answers["abstained"] == 1] = None
        return labels

    def _classes(self, chosen: NDArray[Any]) -> NDArray[Any]:
        if not self.model_.info.exclusive:
            return chosen.astype(self._dtype)
        return self.classes_[chosen[:, self._label_ids].argmax(axis=1)]

    def _probabilities(self, scores: NDArray[np.float32]) -> NDArray[np.float64]:
        wide = scores[:, self._label_ids].astype(np.float64)
        # scikit-learn checks the sums in double precision.
        return wide / wide.sum(axis=1, keepdims=True) if self.model_.info.exclusive else wide

    def _job(
        self, X: Any, y: Any, folder: Path, valid: Any = None, groups: Any = None, weights: Any = None
    ) -> tuple[Options, LabelTypes]:
        if self.classes is None:
            return super()._job(X, y, folder, valid, groups, weights)
        if any(given is not None for given in (y, groups, weights)):
            raise InputError("classes is for texts with no labels; leave it out, or give only X and valid")
        names, texts = class_names(self.classes), read_texts(X)
        table = Table("the training data", texts, [])
        options = table.options() | {"data": [table.name], "classes": names}
        if valid is not None:
            judged = validation_table(valid, table)
            options |= judged.options() | judged.with_texts([one.values for one in texts])
            options["valid"] = judged.name
        if isinstance(self.class_weight, Mapping):
            options["class_weight"] = _weights_as_text(self.class_weight, {name: name for name in names})
        return self._train_options() | options, {"classes": names, "dtype": "object"}

    def _read_labels(
        self, labels: list[Column], names: list[str], folder: Path
    ) -> tuple[Options, LabelTypes]:
        classes: list[Any]
        if several := len(labels) > 1:
            _check_indicators(labels)
            _check_names(names, column_key, lambda name: f"y has the column {name!r}")
            classes = names if all(column.name for column in labels) else list(range(len(labels)))
            flags = all(isinstance(value, bool) for column in labels for value in column.values)
            dtype = "bool" if flags else "int64"
        else:
            classes = _classes_of(labels[0])
            names = [cell_of(one) for one in classes]
            dtype = (labels[0].dtype or _as_array(classes).dtype).name
        # The file fixes the labels' order, which a base model's own classifier would otherwise set.
        (folder / "classes").write_text("".join(f"{name}\n" for name in names), "utf-8")
        options: Options = {
            "task": "multi-label" if several else "single-label",
            "labels": folder / "classes",
        }
        if isinstance(self.class_weight, Mapping):
            options["class_weight"] = _weights_as_text(
                self.class_weight, dict(zip(classes, names, strict=True))
            )
        return options, {"classes": classes, "dtype": dtype, "several": several}

    def _suggested(self, scores: NDArray[Any], chosen: NDArray[Any], types: LabelTypes) -> NDArray[Any]:
        picked = chosen if types["several"] else _as_array(types["classes"])[chosen.argmax(axis=1)]
        return picked.astype(types["dtype"])

    def _adopt(self, model: Model, types: LabelTypes) -> None:
        if model.info.task is None:
            raise InputError(
                f"{model._name} is a plain encoder; fine-tune it with Classifier(model).fit(X, y)"
            )
        if model.info.per_word:
            raise InputError(f"{model._name} finds entities; open it with Tagger.load")
        if not model.info.probabilities:
            raise InputError(f"{model._name} predicts values; open it with Regressor.load")
        classes = _as_array(types.get("classes") or _as_pandas_reads(model.info.labels))
        several = not model.info.exclusive
        self._dtype: str = types.get("dtype", "int64" if several else classes.dtype.name)
        # scikit-learn's metrics take the columns of probabilities to be in the classes' sorted order.
        self._label_ids = np.arange(len(classes)) if several else np.argsort(classes, kind="stable")
        self.classes_: NDArray[Any] = classes if several else classes[self._label_ids].astype(self._dtype)
        super()._adopt(model, types)

    def _label_types(self) -> LabelTypes:
        return {"classes": self.classes_[np.argsort(self._label_ids)].tolist(), "dtype": self._dtype}


def _as_array(classes: list[Any]) -> NDArray[Any]:
    return np.array(classes, dtype=object if isinstance(classes[0], str) else None)


def _as_pandas_reads(names: list[str]) -> list[Any]:
    """The classes of a model that was trained on a file."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
        return [int(name) for name in names]
    if sorted(name.lower() for name in names) == ["false", "true"]:
        return [name.lower() == "true" for name in names]
    return names


def _check_indicators(labels: list[Column]) -> None:
    for column in labels:
        for row, value in enumerate(column.values):
            if value not in (0, 1):
                raise InputError(
                    f"y[{row}] holds {value!r}, but several columns of labels must hold 0 and 1; "
                    "MultiLabelBinarizer turns lists of labels into such columns"
                )


def _weights_as_text(weights: Mapping[Any, float], names: dict[Any, str]) -> str:
    # A fold may lack a rare class. As in scikit-learn, that is no mistake if all the others are weighed.
    keys = names if all(one in weights for one in names) else weights
    return ",".join(f"{names.get(one, cell_of(one))}={weights[one]}" for one in keys)


def _label_key(name: str) -> object:
    """Equal for what the engine takes as one label: "Spam" and " spam", or "1" and "1.0"."""
    key = " ".join(name.casefold().split())
    if re.fullmatch(r"[-+]?[0-9]+([.,][0-9]*)?(e[-+]?[0-9]{1,2})?", key):
        number = Decimal(key.replace(",", "."))
        return number if number == number.to_integral_value() else key
    return key


def _check_names(labels: list[Any], key: Callable[[str], object], where: Callable[[Any], str]) -> None:
    seen: dict[object, Any] = {}
    for one in labels:
        name = cell_of(one)
        if not name.strip() or "\n" in name or "\r" in name:
            raise InputError(f"{where(one)}; a label must be one line, and not empty")
        if (other := seen.setdefault(key(name), one)) != one:
            raise InputError(f"the labels {other!r} and {one!r} are two spellings of one label; respell one")


def _classes_of(labels: Column) -> list[Any]:
    for row, value in enumerate(labels.values):
        if isinstance(value, float) and not value.is_integer():
            raise InputError(
                f"y[{row}] is {value}, which is not a class; use Regressor for continuous values"
            )
        if not isinstance(value, str | int | float):
            raise InputError(f"y[{row}] is {value!r}; a label must be a string, a whole number or a boolean")
        if any(isinstance(value, kind) != isinstance(labels.values[0], kind) for kind in (str, bool)):
            raise InputError(f"y[{row}] is {value!r} and y[0] is {labels.values[0]!r}; use one type of label")
    classes = sorted(set(labels.values))
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes[0]!r}; training needs at least two")
    _check_names(classes, _label_key, lambda one: f"y[{labels.values.index(one)}] is {one!r}")
    return classes
