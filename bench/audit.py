"""Flips 5% of banking77's labels, and counts the flipped rows at the top of each ranking. Nothing is timed.

cleanlab ranks the rows by the probabilities that `tamis audit` wrote. Other flags go to `tamis audit`.
"""

import csv
import json
import os
import random
import sys
from pathlib import Path

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from harness import TAMIS, WORK, measure, print_table

FLIPPED_SHARE = 0.05


def write_flipped(file: Path) -> set[int]:
    """Each flipped row gets one of the other labels at random. Returns their places."""
    with open(Path(os.environ["TAMIS_DATA"], "banking77/train.csv"), newline="", encoding="utf-8") as source:
        header, *rows = csv.reader(source)
    generator, labels = random.Random(0), sorted({label for _, label in rows})
    flipped = generator.sample(range(len(rows)), round(FLIPPED_SHARE * len(rows)))
    for place in flipped:
        rows[place][1] = generator.choice([label for label in labels if label != rows[place][1]])
    with open(file, "w", newline="", encoding="utf-8") as target:
        csv.writer(target).writerows([header, *rows])
    return set(flipped)


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    data, out = WORK / "banking77-flipped.csv", WORK / "banking77-doubts.jsonl"
    flipped = write_flipped(data)
    said = measure(TAMIS, "audit", "--data", data, "--out", out, "--json", *sys.argv[1:])
    ranked = [json.loads(line) for line in out.read_text().splitlines()]
    rows = sorted(ranked, key=lambda row: row["row"])
    labels = np.array([list(row["scores"]).index(row["label"]) for row in rows])
    scores = np.array([list(row["scores"].values()) for row in rows])
    rankings = {"Tamis": [row["row"] - 1 for row in ranked]}
    for method in ("self_confidence", "normalized_margin", "confidence_weighted_entropy"):
        rankings[f"cleanlab, {method}"] = (
            get_label_quality_scores(labels, scores, method=method).argsort().tolist()
        )
    rankings["cleanlab, find_label_issues"] = find_label_issues(
        labels, scores, return_indices_ranked_by="self_confidence", n_jobs=1
    ).tolist()
    print(f"{len(flipped)} of {len(rows)} flipped; out-of-fold accuracy {said['metrics']['accuracy']:.3f}")
    print_table(
        ["ranking", "precision among the top 5%"],
        [
            [name, f"{len(flipped.intersection(order[: len(flipped)])) / len(flipped):.1%}"]
            for name, order in rankings.items()
        ],
    )


if __name__ == "__main__":
    main()
