"""The flags that the benchmarks share."""

import argparse
import os
from importlib.metadata import version

import machine
from harness import TAMIS, measure
from labelled_sets import SETS

from tasks import GROUP_BATCHES, MODES, RUNTIMES, TASKS


def parse(description: str | None, parts: tuple[str, ...] = ()) -> argparse.Namespace:
    """Also applies the limits that they set to this process and its children, and describes the machine."""
    parser = argparse.ArgumentParser(description=description)
    if parts:
        parser.add_argument(
            "parts", nargs="*", default=parts, help=f"some of {', '.join(parts)}; default: all"
        )
    parser.add_argument("--task", choices=TASKS, help="to train on; default: each")
    parser.add_argument("--sets", nargs="+", choices=SETS, help="for few and time; default: all of theirs")
    parser.add_argument("--seconds", nargs="+", type=int, default=[6, 60], help="the limits for time")
    parser.add_argument("--model", help="to train, in place of the task's own: a folder or a Hub name")
    parser.add_argument(
        "--classifier", help="to predict with: a RoBERTa trained on SST-2; default: train one"
    )
    parser.add_argument("--student", help="a quantized student of that classifier, to time beside it")
    parser.add_argument(
        "--cascade",
        action="append",
        default=[],
        help="a cascade of that classifier, likewise; may be repeated",
    )
    parser.add_argument("--peers", type=lambda names: names.split(","), help="names, with commas between")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, help=f"timed steps in a round, from 1 to {GROUP_BATCHES}")
    parser.add_argument("--rows", type=int, help="of a whole run, or of the short texts to predict")
    parser.add_argument("--no-peers", action="store_true", help="run few and time without SetFit and PyTorch")
    parser.add_argument("--fast-only", action="store_true", help="make whole runs only with --fast")
    parser.add_argument("--threads", type=int, default=0, help="default: every core that Tamis may use")
    for flag, limit, to in (
        ("--avx2", machine.AVX2_ONLY, "AVX2"),
        ("--no-bf16", machine.NO_BF16, "AVX-512 VNNI"),
    ):
        parser.add_argument(
            flag, dest="limit", action="store_const", const=limit, help=f"hold every side to {to}"
        )
    options = parser.parse_args()
    if options.rounds < 1 or not (options.steps is None or 1 <= options.steps <= GROUP_BATCHES):
        parser.error(f"--rounds must be at least 1, and --steps from 1 to {GROUP_BATCHES}")
    if parts and not set(options.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    if not set(options.peers or ()) <= {*MODES, *RUNTIMES}:
        parser.error(f"the peers are {', '.join(MODES + RUNTIMES)}")
    if not TAMIS.is_file():
        parser.error(f"{TAMIS} does not exist: run `make`, or set TAMIS_BIN")
    options.tasks = [options.task] if options.task else list(TASKS)

    # CI=true turns OpenVINO's telemetry off. Every side is to run on the processor.
    os.environ.update({"CI": "true", "CUDA_VISIBLE_DEVICES": ""} | (options.limit or {}))
    system = measure(TAMIS, "info", "--json", "--threads", options.threads)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: system["threads"]])
    print(f"{machine.name()}, {machine.threads()} threads")
    print(f"Tamis {system['version']}, {system['precision']}: {system['kernels']}")
    print(f"PyTorch {version('torch')}, transformers {version('transformers')}", flush=True)
    return options
