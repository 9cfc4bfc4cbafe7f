"""scikit-learn's own checks. They make numbers, so each estimator here first spells them as texts."""

import numpy as np
from python_support import TINY
from scipy.sparse import issparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from tamis import Classifier, Embedder, Regressor

RUNNING = {"threads": 1, "verbose": False}
TRAINING = {"head": "mean-norm", "max_steps": 1} | RUNNING

WIDTH = "a text has no number of features"
NOT_FOR_TEXT = {
    "check_transformer_general": WIDTH,
    "check_transformer_data_not_an_array": WIDTH,
    "check_sample_weight_equivalence_on_dense_data": "only the ratios of weights count",
}


def spelled(X):
    """Each of a row's first five numbers becomes a word that says its place and its size."""
    if issparse(X) or np.asarray(X).size == 0:
        return X
    bands = np.digitize(np.asarray(X, dtype=float)[:, :5], np.linspace(-1.5, 1.5, 7))
    return [" ".join(str(10 * place + band) for place, band in enumerate(row)) for row in bands]


class TakesNumbers:
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = False
        tags.no_validation = True
        return tags


class Spelling(TakesNumbers):
    def fit(self, X, y=None, sample_weight=None):
        return super().fit(spelled(X), y, sample_weight)

    def predict(self, X):
        return super().predict(spelled(X))


class SpellingClassifier(Spelling, Classifier):
    def predict_proba(self, X):
        return super().predict_proba(spelled(X))

    def decision_function(self, X):
        return super().decision_function(spelled(X))

    def score(self, X, y, sample_weight=None):
        return super().score(spelled(X), y, sample_weight)


class SpellingRegressor(Spelling, Regressor):
    pass


class SpellingEmbedder(TakesNumbers, Embedder):
    def fit(self, X, y=None):
        return super().fit(spelled(X))

    def transform(self, X):
        return super().transform(spelled(X))


@parametrize_with_checks(
    [
        SpellingClassifier(TINY, **TRAINING),
        SpellingRegressor(TINY, **TRAINING),
        SpellingEmbedder(TINY, **RUNNING),
    ],
    expected_failed_checks=lambda _: NOT_FOR_TEXT,
)
def test_estimator_checks(estimator, check):
    check(estimator)
