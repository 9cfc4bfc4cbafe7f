"""Runs under TensorFlow's own Python: see scripts/tool-env.sh.

read PREFIX OUT.npz                 every variable, through TensorFlow's reader
write IN.npz PREFIX                 these variables, through its writer, in two shards
forward PREFIX CONFIG IDS OUT.npz   the last hidden states of one sequence
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf


def variables(prefix):
    reader = tf.train.load_checkpoint(prefix)
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}


def read(prefix, out):
    np.savez(out, **variables(prefix))


def write(source, prefix):
    tensors, parts = dict(np.load(source)), [f"{prefix}-part{shard}/part" for shard in range(2)]
    for shard, part in enumerate(parts):
        names = list(tensors)[shard::2]
        tf.raw_ops.SaveV2(
            prefix=part,
            tensor_names=names,
            shape_and_slices=[""] * len(names),
            tensors=[tensors[n] for n in names],
        )
    tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=parts, destination_prefix=prefix)


def forward(prefix, config_file, ids, out):
    weights, config, ids = variables(prefix), json.loads(Path(config_file).read_text()), json.loads(ids)

    def dense(name, x):
        return tf.matmul(x, weights[f"{name}/kernel"]) + weights[f"{name}/bias"]

    def norm(name, x):
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        gain, bias = weights[f"{name}/LayerNorm/gamma"], weights[f"{name}/LayerNorm/beta"]
        return tf.nn.batch_normalization(x, mean, variance, bias, gain, config.get("layer_norm_eps", 1e-12))

    def by_head(x):
        return tf.transpose(tf.reshape(x, [len(ids), config["num_attention_heads"], -1]), [1, 0, 2])

    first = 0 if config.get("model_type", "bert") == "bert" else 2
    rows = {"word": ids, "position": list(range(first, first + len(ids))), "token_type": [0]}
    x = norm(
        "bert/embeddings",
        sum(tf.gather(weights[f"bert/embeddings/{name}_embeddings"], rows[name]) for name in rows),
    )
    for number in range(config["num_hidden_layers"]):
        layer = f"bert/encoder/layer_{number}"
        query, key, value = (
            by_head(dense(f"{layer}/attention/self/{part}", x)) for part in ("query", "key", "value")
        )
        shares = tf.nn.softmax(tf.matmul(query, key, transpose_b=True) / query.shape[-1] ** 0.5)
        context = tf.reshape(tf.transpose(tf.matmul(shares, value), [1, 0, 2]), x.shape)
        x = norm(f"{layer}/attention/output", x + dense(f"{layer}/attention/output/dense", context))
        x = norm(
            f"{layer}/output",
            x + dense(f"{layer}/output/dense", tf.nn.gelu(dense(f"{layer}/intermediate/dense", x))),
        )
    np.savez(out, hidden=x.numpy())


if __name__ == "__main__":
    {"read": read, "write": write, "forward": forward}[sys.argv[1]](*sys.argv[2:])
