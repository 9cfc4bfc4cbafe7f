"""Every timed benchmark, one after another. docs/performance.md has the method and the results."""

import embed
import explain
import few_labels
import finetune
import long_texts
import lora
import predict
import scale
import serve
import tags
import time_limit

import cluster
import train
from options import parse

# Importing scikit-learn would add to the peak memory of every later child, so finetune comes last.
PARTS = {
    "train": train.main,
    "predict": predict.main,
    "long": long_texts.main,
    "lora": lora.main,
    "tags": tags.main,
    "embed": embed.main,
    "explain": explain.main,
    "serve": serve.main,
    "scale": scale.main,
    "cluster": cluster.main,
    "few": few_labels.main,
    "time": time_limit.main,
    "finetune": finetune.main,
}

if __name__ == "__main__":
    options = parse(__doc__, tuple(PARTS))
    for name, main in PARTS.items():
        if name in options.parts:
            main(options)
