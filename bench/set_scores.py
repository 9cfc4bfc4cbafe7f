"""A peer's score on a labelled set, by scikit-learn and SciPy."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from labelled_sets import LabelledSet, Row
from numpy.typing import NDArray
from scipy.stats import pearsonr
from sklearn.metrics import average_precision_score, roc_auc_score


def read_rows(file: Path) -> list[Row]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def label_names(data: LabelledSet, rows: list[Row]) -> list[Any]:
    several = data.kind == "multi-label"
    return sorted({label for row in rows for label in (row["label"] if several else [row["label"]])})


def targets(data: LabelledSet, rows: list[Row], names: list[Any]) -> NDArray[Any]:
    """Ids, indicators or values."""
    if data.kind == "multi-label":
        return np.array([[name in row["label"] for name in names] for row in rows], dtype=int)
    return np.array(
        [row["label"] if data.kind == "regression" else names.index(row["label"]) for row in rows]
    )


def score(data: LabelledSet, truth: NDArray[Any], outputs: NDArray[Any]) -> float:
    """`outputs` are probabilities, or values."""
    if data.metric == "average_precision":
        present = truth.any(axis=0)
        return float(average_precision_score(truth[:, present], outputs[:, present]))
    if data.metric == "auc":
        return float(roc_auc_score(truth, outputs[:, 1]))
    return float(
        pearsonr(truth, outputs)[0] if data.metric == "pearson" else np.mean(outputs.argmax(1) == truth)
    )
