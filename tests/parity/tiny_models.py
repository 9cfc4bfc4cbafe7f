"""The PyTorch side of the parity tests: tiny models, Tamis's heads, and rows to train on."""

import json
import random
import signal

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertTokenizer,
)
from waiting import Paced

FAMILIES = ["bert", "roberta", "xlm-roberta", "distilbert", "modernbert", "deberta-v2", "mpnet", "electra"]
# Small enough that the tests' texts reach past a window, and into the last buckets.
OWN_SETTINGS = {
    "modernbert": {"local_attention": 12, "classifier_pooling": "mean"}
    | {f"{role}_token_id": 2 for role in ["bos", "eos", "cls", "sep"]},
    "deberta-v2": {
        "relative_attention": True,
        "position_buckets": 12,
        "max_relative_positions": 30,
        "pos_att_type": "p2c|c2p",
        "share_att_key": True,
        "norm_rel_ebd": "layer_norm",
        "position_biased_input": False,
    },
    "electra": {"embedding_size": 24},
}
SPECIAL = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"]
WORDS = [f"w{i}" for i in range(40)]
STATE = "tamis-state.safetensors"

torch.set_num_threads(1)


def save_tiny_model(folder, family, classifier=True, layers=2, **settings):
    """Every family gets one WordPiece vocabulary: the tokenizers have tests of their own."""
    vocabulary = {token: i for i, token in enumerate(SPECIAL + WORDS)}
    sizes = {
        "vocab_size": len(vocabulary),
        "hidden_size": 40,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
    }
    sizes["hidden_dim" if family == "distilbert" else "intermediate_size"] = 72
    config = AutoConfig.for_model(
        family,
        pad_token_id=1,
        initializer_range=0.1,
        **(
            sizes | {"num_labels": 3, "max_position_embeddings": 80} | OWN_SETTINGS.get(family, {}) | settings
        ),
    )
    torch.manual_seed(0)
    model = (AutoModelForSequenceClassification if classifier else AutoModel).from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.dim() == 1:
                parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


def random_texts(count, longest=20, seed=0):
    """The last ten words never occur, so their embeddings are only ever decayed."""
    generator = random.Random(seed)
    return [" ".join(generator.choices(WORDS[:30], k=generator.randint(1, longest))) for _ in range(count)]


def write_rows(path, **columns):
    rows = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def json_column(done, key):
    return [json.loads(line)[key] for line in done.stdout.splitlines()]


def distance(actual, expected):
    """Relative, by norm. NaN fails any comparison."""
    actual, expected = torch.as_tensor(actual), torch.as_tensor(expected)
    assert actual.shape == expected.shape
    return float((actual - expected).norm() / expected.norm())


class Peer(torch.nn.Module):
    """A saved folder in PyTorch, with any of Tamis's heads, as docs/formats.md describes them."""

    def __init__(self, folder):
        super().__init__()
        settings = folder / "tamis.json"
        self.kind = json.loads(settings.read_text())["head"] if settings.exists() else "default"
        loader = AutoModelForSequenceClassification if self.kind == "default" else AutoModel
        self.body, self.report = loader.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        stored = load_file(folder / "model.safetensors")
        self.head = {
            name: value.clone().requires_grad_() for name, value in stored.items() if "tamis_head" in name
        }
        self.eval()

    def weights(self):
        return dict(self.body.named_parameters()) | self.head

    def forward(self, *texts):
        inputs = self.tokenizer(*texts, padding=True, return_tensors="pt")
        if self.body.config.model_type in ("distilbert", "modernbert", "mpnet"):
            inputs.pop("token_type_ids", None)
        output = self.body(**inputs)
        if self.kind == "default":
            return output.logits
        hidden, real = output.last_hidden_state, inputs["attention_mask"][..., None]
        features = hidden[:, 0] if self.kind == "cls" else (hidden * real).sum(1) / real.sum(1)
        if self.kind == "mean-max":
            features = torch.cat([features, hidden.masked_fill(real == 0, -torch.inf).amax(1)], 1)
            features = self.dense("dense", features).tanh()
        return self.dense("output", features)

    def dense(self, name, features):
        return features @ self.head[f"tamis_head.{name}.weight"].T + self.head[f"tamis_head.{name}.bias"]


def interrupt(tamis, *arguments, number=signal.SIGINT):
    """Signals `tamis train` after its first step and before its third validation. Returns what it said."""
    with Paced([tamis.path, "train", *arguments]) as run:
        run.run_until("step ")
        run.process.send_signal(number)
        said = run.run_to_the_end()
    assert run.process.returncode == 1, said
    return said


def read_state(folder):
    with safe_open(folder / STATE, "pt") as file:
        tensors = {name: file.get_tensor(name) for name in list(file.keys())}
        return json.loads(file.metadata()["progress"]), tensors
