"""RoBERTa models as fairseq stores them, made with torch's own writers, and each layout's names."""

import argparse
import collections
import json

import torch
from safetensors.torch import load_file
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForSequenceClassification, RobertaTokenizer

TEXTS = ["hello, world!", "This is Roberta!", "a lovely film, and a dull one", "Dvořák 🙂"]
GENERATIONS = ["2019-07", "2019-10", "2020-05", "2021-02"]
# A layer's parts, as transformers, fairseq and TensorFlow call them.
PARTS = [
    ("attention.self.query", "self_attn.q_proj", "attention/self/query"),
    ("attention.self.key", "self_attn.k_proj", "attention/self/key"),
    ("attention.self.value", "self_attn.v_proj", "attention/self/value"),
    ("attention.output.dense", "self_attn.out_proj", "attention/output/dense"),
    ("attention.output.LayerNorm", "self_attn_layer_norm", "attention/output/LayerNorm"),
    ("intermediate.dense", "fc1", "intermediate/dense"),
    ("output.dense", "fc2", "output/dense"),
    ("output.LayerNorm", "final_layer_norm", "output/LayerNorm"),
]


def save_tiny_roberta(folder):
    """Twelve layers, since names sort 10 before 2. fairseq's vocabulary files go to `folder`/gpt2."""
    gpt2 = folder / "gpt2"
    gpt2.mkdir(parents=True)
    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator(TEXTS * 2, vocab_size=290, show_progress=False)
    bpe.save_model(str(gpt2))
    numbers = json.loads((gpt2 / "vocab.json").rename(gpt2 / "encoder.json").read_text())
    merges = (gpt2 / "merges.txt").rename(gpt2 / "vocab.bpe").read_text().splitlines()[1:]
    listed = sorted(numbers, key=lambda token: numbers[token] * 7 % 13)
    (gpt2 / "dict.txt").write_text(
        "".join(f"{numbers[token]} 5\n" for token in listed) + "madeupword0000 0\n"
    )
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *listed, "madeupword0000", "<mask>"]
    vocabulary = {token: i for i, token in enumerate(tokens)}
    RobertaTokenizer(vocab=vocabulary, merges=[tuple(line.split()) for line in merges]).save_pretrained(
        folder
    )

    sizes = {"hidden_size": 16, "num_hidden_layers": 12, "num_attention_heads": 4, "intermediate_size": 24}
    others = {"type_vocab_size": 1, "layer_norm_eps": 1e-5, "initializer_range": 0.15, "num_labels": 3}
    config = AutoConfig.for_model(
        "roberta", vocab_size=len(tokens), max_position_embeddings=66, **sizes, **others
    )
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():
            # Values that f16 holds exactly, so that every form of the model is the same model.
            parameter.copy_((parameter + (parameter.dim() == 1) * 0.1 * torch.randn_like(parameter)).half())
        model.roberta.embeddings.token_type_embeddings.weight.zero_()
    model.save_pretrained(folder)
    return folder


def fairseq_state(weights, generation, head="sentence_classification_head"):
    """`weights` has the names of a transformers RoBERTa classifier, or masked language model."""
    root = "decoder" if generation < "2020-05" else "encoder"
    body = f"{root}.sentence_encoder"
    words = weights["roberta.embeddings.word_embeddings.weight"]
    state = collections.OrderedDict({f"{body}.embed_tokens.weight": words, f"{root}.lm_head.weight": words})
    state[f"{body}.embed_positions.weight"] = weights["roberta.embeddings.position_embeddings.weight"]
    norm = "layernorm_embedding" if generation == "2021-02" else "emb_layer_norm"
    layers = sum(name.endswith("intermediate.dense.bias") for name in weights)
    for kind in ("weight", "bias"):
        state[f"{body}.{norm}.{kind}"] = weights[f"roberta.embeddings.LayerNorm.{kind}"]
        for layer in range(layers):
            for ours, theirs, _ in PARTS:
                state[f"{body}.layers.{layer}.{theirs}.{kind}"] = weights[
                    f"roberta.encoder.layer.{layer}.{ours}.{kind}"
                ]
            if generation == "2019-07":
                parts = [state.pop(f"{body}.layers.{layer}.self_attn.{one}_proj.{kind}") for one in "qkv"]
                state[f"{body}.layers.{layer}.self_attn.in_proj_{kind}"] = torch.cat(parts)
        for part in ("dense", "out_proj") if head else ():
            state[f"classification_heads.{head}.{part}.{kind}"] = weights[f"classifier.{part}.{kind}"]
    if generation == "2021-02":
        state[f"{body}.version"] = torch.tensor([3.0])
    return state


def save_fairseq(folder, state, heads, legacy=True, as_cfg=False, **settings):
    folder.mkdir(exist_ok=True)
    settings = {
        "arch": "roberta_base",
        "encoder_attention_heads": heads,
        "activation_fn": "gelu",
        "dropout": 0.1,
    } | settings
    args = argparse.Namespace(**settings)
    saved = {"args": None, "cfg": {"model": args}} if as_cfg else {"args": args}
    saved |= {"model": state, "last_optimizer_state": {"state": {0: {"exp_avg": torch.ones(5)}}}}
    saved |= {
        "optimizer_history": [{"lr_scheduler_state": {}, "num_updates": 0}],
        "extra_state": {"epoch": 1},
    }
    torch.save(saved, folder / "model.pt", _use_new_zipfile_serialization=not legacy)
    return folder


def copy_files(source, target, *names):
    target.mkdir(exist_ok=True)
    for name in names:
        (target / name).write_bytes((source / name).read_bytes())
    return target


def tiny_fairseq(roberta, folder, generation="2019-07", change=lambda state: state, **options):
    state = change(fairseq_state(load_file(roberta / "model.safetensors"), generation))
    save_fairseq(folder, state, heads=4, **options)
    return copy_files(roberta / "gpt2", folder, "dict.txt", "encoder.json", "vocab.bpe")


def tensorflow_names(layers):
    """TensorFlow's name for each of transformers', and whether the tensor is transposed."""
    names = {
        f"embeddings.{one}_embeddings.weight": (f"bert/embeddings/{one}_embeddings", False)
        for one in ("word", "position", "token_type")
    }
    parts = [("embeddings.LayerNorm", "embeddings/LayerNorm")]
    parts += [
        (f"encoder.layer.{i}.{ours}", f"encoder/layer_{i}/{theirs}")
        for i in range(layers)
        for ours, _, theirs in PARTS
    ]
    for ours, theirs in parts:
        is_norm = ours.endswith("LayerNorm")
        names[f"{ours}.weight"] = (f"bert/{theirs}/{'gamma' if is_norm else 'kernel'}", not is_norm)
        names[f"{ours}.bias"] = (f"bert/{theirs}/{'beta' if is_norm else 'bias'}", False)
    return names


def answers(tamis, model, *command):
    """For TEXTS, in f32: the logits, or with a `command` such as `embed` its rows."""
    done = tamis(
        *(command or ["predict", "--logits"]), model, "--json", "--precision", "f32", input="\n".join(TEXTS)
    )
    return [json.loads(line)["embedding" if command else "logits"] for line in done.stdout.splitlines()]


def convert(tamis, source, target, kind, *more):
    return json.loads(tamis("convert", source, target, "--to", kind, "--json", *more).stdout)
