"""Runs under fairseq's own Python: see scripts/tool-env.sh.

FOLDER holds dict.txt, encoder.json and vocab.bpe.

make FOLDER TEXTS   builds a small RoBERTa with a head, saves it with fairseq's writer, and prints its answers
load FOLDER TEXTS   prints the answers of the model.pt that is there
"""

import argparse
import json
import sys

import torch
from fairseq import checkpoint_utils, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.models.roberta import RobertaModel
from fairseq.models.roberta.model import base_architecture
from omegaconf import OmegaConf


def make(folder):
    sizes = {
        "encoder_layers": 12,
        "encoder_embed_dim": 16,
        "encoder_ffn_embed_dim": 24,
        "encoder_attention_heads": 4,
    }
    args = argparse.Namespace(
        arch="roberta_base",
        task="masked_lm",
        criterion="masked_lm",
        data=folder,
        tokens_per_sample=64,
        max_positions=64,
        seed=1,
        **sizes,
    )
    base_architecture(args)
    cfg = convert_namespace_to_omegaconf(args)
    torch.manual_seed(0)
    model = tasks.setup_task(cfg.task).build_model(cfg.model)
    model.register_classification_head("sentence_classification_head", num_classes=3)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    history = [
        {
            "criterion_name": "MaskedLmLoss",
            "optimizer_name": "FairseqAdam",
            "lr_scheduler_state": {},
            "num_updates": 0,
        }
    ]
    extra = {"train_iterator": {"epoch": 1, "iterations_in_epoch": 0}}
    state = {"args": None, "model": model.state_dict(), "optimizer_history": history, "extra_state": extra}
    # Releases from late 2020 pickled omegaconf's own objects, and later ones plain containers.
    wrapped = OmegaConf.create(
        {"model": {key: value for key, value in vars(args).items() if isinstance(value, (int, float, str))}}
    )
    checkpoint_utils.torch_persistent_save(state | {"cfg": wrapped}, f"{folder}/omegaconf.pt")
    checkpoint_utils.torch_persistent_save(
        state | {"cfg": OmegaConf.to_container(cfg, resolve=True, enum_to_str=True)}, f"{folder}/model.pt"
    )


def main(verb, folder, texts):
    if verb == "make":
        make(folder)
    files = {"gpt2_encoder_json": f"{folder}/encoder.json", "gpt2_vocab_bpe": f"{folder}/vocab.bpe"}
    hub = RobertaModel.from_pretrained(folder, **files).eval()
    rows = []
    for text in json.loads(texts):
        ids = hub.encode(text)
        logits = hub.predict("sentence_classification_head", ids, return_logits=True)
        rows.append(
            {
                "ids": ids.tolist(),
                "hidden": hub.extract_features(ids)[0].tolist(),
                "logits": logits[0].tolist(),
            }
        )
    print(json.dumps(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
