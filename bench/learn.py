"""Scores on Banking77: no labels, new classes, abstaining, and chosen rows. Nothing is timed."""

import argparse
import random
import statistics

from harness import TAMIS, WORK, measure, print_table
from labelled_sets import SETS, Row, evaluate, train, written
from set_scores import read_rows

DATA = SETS["banking77"]
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
HELD_OUT_CLASSES = 17
CALIBRATION_ROWS = 1000


def names() -> list[str]:
    return sorted({row["label"] for row in DATA.train()})


def no_labels() -> None:
    run = train("no-labels", [{"text": row["text"]} for row in DATA.train()], "--classes", *names())
    rows = [
        ["predict --classes", evaluate(ENCODER, DATA.test(), "--classes", *names())["accuracy"]],
        ["train --classes", evaluate(run["out"], DATA.test())["accuracy"]],
    ]
    print_table(["no labels", "accuracy"], [[way, f"{score:.2%}"] for way, score in rows])


def new_classes() -> None:
    """One model lacks some classes. It is taught them, and it is calibrated to turn their rows away."""
    new = set(random.Random(1).sample(names(), HELD_OUT_CLASSES))

    def known(rows: list[Row]) -> list[Row]:
        return [row for row in rows if row["label"] not in new]

    rows = known(DATA.train())
    base = train("old-classes", rows[CALIBRATION_ROWS:])["out"]
    taught = train("new-classes", DATA.few(30, seed=0), "--model", base)["out"]
    scores = {
        "old classes, before": evaluate(base, known(DATA.test())),
        "old classes, after": evaluate(taught, known(DATA.test())),
        "new classes": evaluate(taught, [row for row in DATA.test() if row["label"] in new]),
    }
    print_table(
        ["30 rows a class", "accuracy"], [[key, f"{one['accuracy']:.2%}"] for key, one in scores.items()]
    )

    table = []
    valid = written("calibration", rows[:CALIBRATION_ROWS])
    for way, flags in {"--valid": [], "--valid and --data": ["--data", f"{base}.jsonl"]}.items():
        careful = WORK / "careful"
        measure(
            TAMIS, "calibrate", base, "--valid", valid, "--accuracy", 0.97, "--out", careful, "--json", *flags
        )
        inside, everything = evaluate(careful, known(DATA.test())), evaluate(careful, DATA.test())
        caught = 1 - everything["out_of_scope_answered"] / everything["out_of_scope_rows"]
        figures = (inside["coverage"], inside["accuracy_answered"], caught)
        table.append([way, *(f"{share:.1%}" for share in figures), f"{everything['novelty_auc']:.3f}"])
    print_table(
        ["calibrated on", "coverage", "accuracy on those", "new classes turned away", "AUROC of novelty"],
        table,
    )


def chosen_rows() -> None:
    """Each round labels the picks of the model so far. The first has the plain encoder's."""
    rows = DATA.train()
    pool = written("pool", [{"id": place, "text": row["text"]} for place, row in enumerate(rows)])
    labelled: list[Row] = []
    model, picks = ENCODER, WORK / "picks.jsonl"
    for count in (300, 200, 200, 200):
        done = ["--labelled", written("labelled", labelled)] if labelled else []
        measure(TAMIS, "select", model, pool, "--rows", count, "--out", picks, "--json", *done)
        labelled += [rows[int(pick["id"])] for pick in read_rows(picks)]
        model = train("chosen", labelled)["out"]
    table = [[f"{len(labelled)} chosen", f"{evaluate(model, DATA.test())['accuracy']:.2%}"]]
    for count in (900, 2000):
        runs = (train("random", random.Random(seed).sample(rows, count)) for seed in range(2))
        mean = statistics.mean(evaluate(run["out"], DATA.test())["accuracy"] for run in runs)
        table.append([f"{count} at random, mean of two", f"{mean:.2%}"])
    print_table(["labels", "accuracy"], table)


PARTS = {"no-labels": no_labels, "new-classes": new_classes, "select": chosen_rows}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"some of {', '.join(PARTS)}")
    for part in parser.parse_args().parts:
        PARTS[part]()
