"""What Classifier and Regressor share: the parameters, fitting, saving and pickling."""

import json
import tempfile
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from tamis import _core
from tamis._columns import Column, Table, read_labels, read_one_column, read_texts
from tamis._errors import InputError
from tamis._exiting import Call
from tamis._files import LABEL_TYPES, REPORT, save_files
from tamis._model import PICKLE_FORMAT, Location, Model, TaskName, by_row, check_format, engine_options
from tamis._parameters import Parameters
from tamis._progress import Listener
from tamis._results import Attention, Audit, Comparison, Evaluation, Explanations
from tamis._tagged_rows import tagged_table

Options = dict[str, Any]
# What a model's folder cannot say: the classes as Python had them, in label-id order, and their dtype.
LabelTypes = dict[str, Any]

_RUNNING = ("precision", "device", "threads", "verbose")
_LOADING = ("revision", "max_length", "long_text", "max_windows", "classes", "template", *_RUNNING)


@dataclass(repr=False, eq=False)
class Estimator(Parameters, BaseEstimator):
    model: Location | None = None
    _: KW_ONLY
    # Where Python's type or default is not the one that follows from the table of options.
    freeze_layers: int = 0
    random_state: Any = 0
    time: str | float | None = None  # type: ignore[assignment]
    verbose: bool = True

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        valid: tuple[Any, Any] | None = None,
        groups: Any = None,
    ) -> Self:
        """Fine-tunes `model` afresh, and keeps the weights that did best on the validation rows.

        Those are `valid`, a pair (X, y), or else are held out of X. Rows that share a value of `groups` stay
        on one side of that split. `sample_weight` says how much each row counts, and 0 leaves it out.
        If the call fails or is interrupted, the estimator stays as it was.
        """
        with Call(), tempfile.TemporaryDirectory(prefix="tamis-", ignore_cleanup_errors=True) as folder:
            out = Path(folder, "model")
            options, types = self._job(X, y, Path(folder), valid, groups, sample_weight)
            # A fitted estimator must outlive its base's folder, and travel in a pickle.
            saving = {"out": out, "lora_merge": bool(self.lora)}
            with Listener(self.verbose) as listener:
                result = _core.train(engine_options(options | saving), listener)
            model = Model(out, **{name: getattr(self, name) for name in _RUNNING})
        model._name = f"{model.info.base_model}, fine-tuned"
        self._adopt(model, types)
        self.n_iter_: int = result["steps"]
        self.history_ = listener.history
        self.validation_: Evaluation | None = None
        if result["validation"]:
            html = bytes(model._files().get(REPORT, b"")).decode(errors="replace")
            self.validation_ = Evaluation._of(
                result["validation"] | {"html": html, "cross_validated": result["cross_validated"]}
            )
        return self

    def audit(self, X: Any, y: Any, *, folds: int = 5, groups: Any = None) -> Audit:
        """Ranks the rows by how likely each is to be mislabelled. The estimator is not changed.

        It trains one model for each fold. Rows that share a value of `groups` stay in one fold.
        """
        with Listener(self.verbose) as listener, tempfile.TemporaryDirectory(prefix="tamis-") as folder:
            options, types = self._job(X, y, Path(folder), groups=groups)
            found = _core.audit(engine_options(options | {"folds": folds}), listener)
        flat = found.pop("predictions")
        answers = by_row(flat, len(flat["scores"]) // len(found["doubt"]))
        scores, chosen = answers["scores"], answers["chosen"]
        evaluation = Evaluation._of(found.pop("evaluation"))
        suggested = self._suggested(scores, chosen, types)
        return Audit(**found, scores=scores, suggested=suggested, evaluation=evaluation)

    def evaluate(self, X: Any, y: Any, *, by: Any = None) -> Evaluation:
        """Metrics and a report. `by` is a column such as the language; each of its values is also scored."""
        return self._fitted().evaluate(X, y, by=by)

    def compare(self, other: "Estimator | Model", X: Any, y: Any) -> Comparison:
        """Its scores less `other`'s on the same rows, with intervals, and the rows where they differ."""
        return self._fitted().compare(other if isinstance(other, Model) else other._fitted(), X, y)

    def select(self, X: Any, rows: int, *, labelled: Any = None) -> NDArray[np.int64]:
        """The positions in X of the `rows` texts that are most worth labelling next, the best first."""
        return self._fitted().select(X, rows, labelled=labelled)

    def explain(
        self, X: Any, *, label: object = None, steps: int | None = None, logits: bool = False
    ) -> Explanations:
        """Which words drove the score of `label`, or of each text's likeliest label. X may be one string."""
        return self._fitted().explain(X, label=label, steps=steps, logits=logits)

    def attention(self, text: str, pair: str | None = None) -> Attention:
        """The attention weights of one text, or of a pair."""
        return self._fitted().attention(text, pair)

    def save(self, path: Location) -> None:
        """Writes the model to a folder that is new or empty, or that holds a saved model."""
        model = self._fitted()
        types = {"format_version": 1, "labels": model.info.labels, **self._label_types()}
        save_files({**model._files_to_save(), LABEL_TYPES: json.dumps(types).encode()}, path)

    @classmethod
    def load(cls, path: Location, *, task: TaskName | None = None, **params: Any) -> Self:
        """A fitted estimator from a folder or a Hub name, whoever trained it. `path` becomes its `model`.

        `task` says what the logits mean, for a folder that does not say or says wrongly.
        """
        estimator = cls(path, **params)
        loading = {name: value for name, value in vars(estimator).items() if name in _LOADING}
        model = Model(path, task=task, **loading)
        if is_classifier(estimator) and model.info.bare_score and not model.info.probabilities:
            model = Model(path, task="multi-label", **loading)
        estimator._adopt(model, _saved_types(model))
        return estimator

    def __getstate__(self) -> dict[str, Any]:
        return {"format": PICKLE_FORMAT, "attributes": dict(vars(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A parameter that is newer than the pickle has its default, as an attribute of the class.
        check_format(state)
        self.__dict__.update(state["attributes"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.target_tags.required = True
        return tags

    def _fitted(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _truth(self, y: Any) -> NDArray[Any]:
        """y as scikit-learn's metrics take it, with its columns in the model's order."""
        columns = [column.values for column in self._fitted()._labels(y)]
        return np.array(columns[0]) if len(columns) == 1 else np.array(columns).T

    def _job(
        self, X: Any, y: Any, folder: Path, valid: Any = None, groups: Any = None, weights: Any = None
    ) -> tuple[Options, LabelTypes]:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        table, labels = self._training_table(X, y)
        options = self._train_options()
        for option, name, column in (("group", "groups", groups), ("weight", "sample_weight", weights)):
            if column is not None:
                options[option] = table.add(read_one_column(column, name), option, name)
        others = [] if valid is None else [self._validation_table(valid, table)]
        options |= table.options(*others) | {
            "data": [table.name],
            "valid": others[0].name if others else None,
        }
        task, types = self._read_labels(labels, table.label, folder)
        return options | task, types

    def _training_table(self, X: Any, y: Any) -> tuple[Table, list[Column]]:
        labels = read_labels(y)
        return Table("the training data", read_texts(X), labels), labels

    def _validation_table(self, valid: Any, train: Table) -> Table:
        return validation_table(valid, train)

    def _train_options(self) -> Options:
        options = {field.name: getattr(self, field.name) for field in fields(self)}
        if isinstance(self.time, Real):
            options["time"] = f"{float(self.time):f}".rstrip("0").rstrip(".") + "s"
        if not isinstance(self.random_state, Integral):
            try:
                options["random_state"] = check_random_state(self.random_state).randint(2**31)
            except ValueError:
                raise InputError(
                    f"random_state must be a whole number, a RandomState or None, not {self.random_state!r}"
                ) from None
        return options

    def _read_labels(
        self, labels: list[Column], names: list[str], folder: Path
    ) -> tuple[Options, LabelTypes]:
        """Checks y, whose columns the engine knows by `names`. The options state its task."""
        raise NotImplementedError

    def _suggested(self, scores: NDArray[Any], chosen: NDArray[Any], types: LabelTypes) -> NDArray[Any]:
        raise NotImplementedError

    def _adopt(self, model: Model, types: LabelTypes) -> None:
        self.model_ = model

    def _label_types(self) -> LabelTypes:
        return {}


def validation_table(valid: tuple[Any, Any], train: Table, *, tagged: bool = False) -> Table:
    if not isinstance(valid, tuple | list) or len(valid) != 2:
        raise InputError("valid must be a pair (X, y); valid_fraction sets a share to hold out")
    try:
        if tagged:
            return tagged_table("valid", valid[0], valid[1])
        labels = read_labels(valid[1], train.label)
        return Table("valid", read_texts(valid[0], train.text), labels)
    except InputError as error:
        raise InputError(f"valid: {error}") from None


def _saved_types(model: Model) -> LabelTypes:
    if LABEL_TYPES not in model._held:
        return {}
    try:
        types = dict(json.loads(bytes(model._held[LABEL_TYPES])))
    except (TypeError, ValueError):
        raise InputError(f"{model._name}: {LABEL_TYPES} is damaged; delete it") from None
    if types.get("format_version") != 1:
        raise InputError(f"{model._name}: {LABEL_TYPES} is newer than this Tamis; upgrade it")
    # `tamis train` may have put another model in the folder since.
    return types if types.get("labels") == model.info.labels else {}
