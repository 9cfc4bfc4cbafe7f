"""Eight rows a class: `tamis train` with no flag, beside a probe and SetFit on the same rows and encoder."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from harness import HERE, TAMIS, Result, measure, print_table
from labelled_sets import SETS, LabelledSet, evaluate, train, written

ROWS_A_CLASS = 8


def embedded(model: str, file: Path) -> Path:
    out = file.with_suffix(".vectors.jsonl")
    columns = ",".join(key for key in json.loads(file.read_text().partition("\n")[0]) if key != "label")
    subprocess.run(
        [TAMIS, "embed", model, file, "--pool=mean", "--text", columns, "--out", out],
        check=True,
        capture_output=True,
    )
    return out


def compare(name: str, data: LabelledSet, options: argparse.Namespace) -> list[object]:
    test = written(f"{name}-test", data.test())
    ours: list[Result] = []
    probes: list[float] = []
    theirs: list[Result] = []
    for seed in range(options.rounds):
        rows = data.few(ROWS_A_CLASS, seed)
        run = train(f"{name}-few", rows, "--task", data.kind)
        ours.append(run | {"score": evaluate(run["out"], data.test())[data.metric]})
        model, few = run["base_model"], written(f"{name}-few", rows)
        if seed == 0:
            test_vectors = embedded(model, test)
        peers = [sys.executable, HERE / "few_label_peers.py", name, few, test]
        probes.append(measure(*peers, "--vectors", embedded(model, few), test_vectors)["score"])
        # SetFit takes neither pairs nor values, and minutes where the labels are many.
        if not options.no_peers and "text_pair" not in rows[0] and (seed == 0 or len(rows) < 100):
            theirs.append(measure(*peers, "--setfit", model))

    def mean(runs: list[Result]) -> str:
        return f"{100 * statistics.mean(run['score'] for run in runs):.1f}" if runs else ""

    seconds = statistics.median(run["process_seconds"] for run in ours)
    peers_seconds = statistics.median(run["seconds"] for run in theirs) if theirs else None
    print(name, [round(run["score"], 4) for run in ours], probes, theirs, file=sys.stderr, flush=True)
    return [
        f"{data.title}, {data.metric}",
        f"{100 * statistics.mean(probes):.1f}",
        mean(ours),
        f"{100 * statistics.mean(run['metrics'][data.metric] for run in ours):.1f}",
        mean(theirs),
        f"{seconds:.1f}",
        f"{peers_seconds:.0f}" if peers_seconds else "",
        f"{peers_seconds / seconds:.1f}" if peers_seconds else "",
    ]


def main(options: argparse.Namespace) -> None:
    print_table(
        ["", "probe", "Tamis", "its cross-validated score", "SetFit", "Tamis, s", "SetFit, s", "ratio"],
        [compare(name, SETS[name], options) for name in options.sets or SETS],
    )
