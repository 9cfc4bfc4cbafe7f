"""The scikit-learn transformer from texts to vectors."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from tamis._columns import read_texts
from tamis._model import Device, Location, LongText, Model, Pool, Precision


@dataclass(repr=False, eq=False)
class Embedder(TransformerMixin, BaseEstimator):
    """Turns each text into its encoder's vector, as a step of a Pipeline. `fit` only loads the model.

    `normalize` gives each vector a length of 1. By default it does, unless the modules of a
    sentence-transformers folder decide. The other parameters are those of Model and of its `embed`.
    """

    __module__ = "tamis"

    model: Location = "sentence-transformers/all-MiniLM-L6-v2"
    _: KW_ONLY
    pool: Pool = "auto"
    normalize: bool | None = None
    prompt_name: str | None = None
    prompt: str | None = None
    revision: str | None = None
    max_length: int | None = None
    long_text: LongText | None = None
    max_windows: int | None = None
    precision: Precision = "auto"
    device: Device = "auto"
    threads: int | None = None
    verbose: bool = True

    def fit(self, X: Any, y: Any = None) -> Self:
        read_texts(X)
        options = self.get_params()
        del options["pool"], options["normalize"], options["prompt_name"], options["prompt"]
        self.model_ = Model(**options)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float32]:
        # X may be an iterator, which can be read only once.
        return self.fit([]).transform(X)

    def transform(self, X: Any) -> NDArray[np.float32]:
        """[texts, the vectors' size]."""
        check_is_fitted(self, "model_")
        vectors = self.model_.embed(X, pool=self.pool, prompt_name=self.prompt_name, prompt=self.prompt)
        as_saved = self.pool == "auto" and self.model_._has_modules
        scaled = not as_saved if self.normalize is None else self.normalize
        return normalize(vectors, copy=False) if scaled and len(vectors) else vectors

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self, "model_")
        size = self.model_._embedding_size(self.pool)
        return np.array([f"embedding_{i}" for i in range(size)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags
