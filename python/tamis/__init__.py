"""Fine-tunes and runs BERT-family text classifiers, with no torch and no transformers.

classifier = tamis.Classifier("FacebookAI/roberta-base").fit(texts, labels)
classifier.predict_proba(["A joy from start to finish."])
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "AbstentionInfo",
    "Attention",
    "Audit",
    "CascadeInfo",
    "Classifier",
    "Comparison",
    "Conversion",
    "Distillation",
    "Embedder",
    "Entities",
    "Entity",
    "Error",
    "Evaluation",
    "Explanation",
    "Explanations",
    "InputError",
    "Model",
    "ModelInfo",
    "Regressor",
    "Tagger",
    "convert",
    "distill",
    "read_rows",
]

if TYPE_CHECKING:
    from tamis._classifier import Classifier
    from tamis._distill import distill
    from tamis._embedder import Embedder
    from tamis._errors import Error, InputError
    from tamis._model import Model, convert
    from tamis._regressor import Regressor
    from tamis._results import (
        AbstentionInfo,
        Attention,
        Audit,
        CascadeInfo,
        Comparison,
        Conversion,
        Distillation,
        Entities,
        Entity,
        Evaluation,
        Explanation,
        Explanations,
        ModelInfo,
    )
    from tamis._rows import read_rows
    from tamis._tagger import Tagger

    __version__: str
else:
    # Names load when they are first used, so that the `tamis` command does not wait for scikit-learn.
    _HOMES = {
        "Classifier": "_classifier",
        "Regressor": "_regressor",
        "Tagger": "_tagger",
        "Embedder": "_embedder",
        "Error": "_errors",
        "InputError": "_errors",
        "Model": "_model",
        "convert": "_model",
        "distill": "_distill",
        "read_rows": "_rows",
    }

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("tamis._core").version()
        if name not in __all__:
            raise AttributeError(f"module 'tamis' has no attribute {name!r}")
        return getattr(import_module(f"tamis.{_HOMES.get(name, '_results')}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
