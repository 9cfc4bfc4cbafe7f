"""The scikit-learn estimator for entities."""

from pathlib import Path
from typing import Any

from tamis._columns import Column, Table
from tamis._errors import InputError
from tamis._estimator import Estimator, LabelTypes, Options, validation_table
from tamis._model import Model
from tamis._results import Entities, Entity
from tamis._tagged_rows import read_sentences, tagged_table, tags_of


class Tagger(Estimator):
    """Fine-tunes a BERT-family model to find entities.

    X is texts, and y has each one's spans: (start, end, label), or dicts with those keys. Or X is lists of
    words, and y has each word's tag, in BIO, BIOES or IO. The parameters are Regressor's.
    """

    __module__ = "tamis"

    def predict(self, X: Any) -> list[list[Entity]] | list[list[str]]:
        """In the form of y: each text's entities, or for lists of words their tags in BIO."""
        model = self._fitted()
        texts, words = read_sentences(X, model.info.text_columns)
        found = model._entities(texts, words)
        return found if words is None else list(map(tags_of, words, found))

    def entities(self, X: Any) -> Entities:
        """With a page that shows them. X is texts, lists of words, or one string."""
        return self._fitted().entities(X)

    def score(self, X: Any, y: Any) -> float:
        """F1 over whole entities."""
        return self.evaluate(X, y).scores["f1"]

    def _training_table(self, X: Any, y: Any) -> tuple[Table, list[Column]]:
        return tagged_table("the training data", X, y), []

    def _validation_table(self, valid: Any, train: Table) -> Table:
        table = validation_table(valid, train, tagged=True)
        if table.text != train.text:
            raise InputError("valid and X must both be texts, or both be lists of words")
        return table

    def _read_labels(
        self, labels: list[Column], names: list[str], folder: Path
    ) -> tuple[Options, LabelTypes]:
        return {"task": "tags"}, {}

    def _adopt(self, model: Model, types: LabelTypes) -> None:
        if not model.info.per_word:
            raise InputError(f"{model._name} is no tagger; fine-tune it with Tagger(model).fit(X, y)")
        super()._adopt(model, types)
