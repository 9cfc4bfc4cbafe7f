"""`train --lora` on tiny random models, against peft."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from peft import AutoPeftModelForSequenceClassification, PeftModel, get_peft_model_state_dict
from safetensors.torch import load_file, save_file
from test_adapters import edit_config, our_logits, peft_logits
from test_cluster import on_ranks
from test_training import EXACT, F32
from tiny_models import FAMILIES, STATE, distance, interrupt, random_texts, read_state, write_rows
from torch.nn import functional
from transformers import AutoModel, AutoModelForSequenceClassification

WEIGHTS = "adapter_model.safetensors"
TEXTS, LABELS = random_texts(21), [i % 3 for i in range(21)]
STORED = Path(__file__).parent / "adapter"
ALL = ["--lora-targets", "all"]


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("lora") / "rows.jsonl", text=TEXTS, label=LABELS)


def train(tamis, base, rows, out, *flags, **options):
    return tamis("train", "--model", base, "--data", rows, "--out", out, "--lora", 3, *flags, **options)


def in_peft(folder, **options):
    return AutoPeftModelForSequenceClassification.from_pretrained(folder, num_labels=3, **options).eval()


def loss_of(model, base, first=0, count=None):
    rows = slice(first, count and first + count)
    return functional.cross_entropy(peft_logits(model, base, TEXTS[rows]), torch.tensor(LABELS[rows]))


def check_six_steps(tamis, base, rows, tmp_path, tolerance, *flags):
    """From one start, which a run at a rate of 0 gives."""
    flags = [*flags, "--batch-size", 7, "--token-budget", 50, "--schedule", "constant", "--clip", 0.5, *EXACT]
    train(tamis, base, rows, tmp_path / "start", *flags, "--lr", 0, "--max-steps", 1)
    train(tamis, base, rows, tmp_path / "end", *flags, "--lr", 1e-2, "--max-steps", 6, "--weight-decay", 2)
    peer = in_peft(tmp_path / "start", is_trainable=True)
    trained = [weight for weight in peer.parameters() if weight.requires_grad]
    groups = [{"params": [w for w in trained if w.dim() == d], "weight_decay": 2 * d - 2} for d in (1, 2)]
    optimiser = torch.optim.AdamW(groups, lr=1e-2)
    for first in [0, 7, 14] * 2:
        loss_of(peer, base, first, 7).backward()
        torch.nn.utils.clip_grad_norm_(trained, 0.5)
        optimiser.step()
        optimiser.zero_grad()
    before, actual = (load_file(tmp_path / name / WEIGHTS) for name in ("start", "end"))
    expected = get_peft_model_state_dict(peer)
    assert actual.keys() == expected.keys()
    for name, weight in expected.items():
        assert (actual[name] - weight).norm() <= tolerance * (weight - before[name]).norm(), name
    assert distance(our_logits(tamis, tmp_path / "end"), peft_logits(in_peft(tmp_path / "end"), base)) < 1e-4
    return actual


@pytest.mark.parametrize("family", FAMILIES)
def test_weights_after_six_steps_and_peft_loads_them(tamis, tiny_model, rows, tmp_path, family):
    saved = check_six_steps(tamis, tiny_model(family), rows, tmp_path, 1e-3, *F32)
    adapted = {name.split(".")[-3][0] for name in saved if "lora_A" in name}
    assert adapted == ({"W"} if family == "modernbert" else {"q", "v"})


def test_chosen_layers_on_a_plain_encoder(tamis, tiny_model, rows, tmp_path):
    flags = ["--lora-targets", "key", "intermediate.dense", "--freeze-layers", 1, "--lora-alpha", 5, *F32]
    saved = check_six_steps(tamis, tiny_model("bert", classifier=False), rows, tmp_path, 1e-3, *flags)
    assert {name.partition("layer.")[2] for name in saved if "lora_A" in name} == {
        "1.attention.self.key.lora_A.weight",
        "1.intermediate.dense.lora_A.weight",
    }


def check_gradients(tamis, base, rows, tmp_path, tolerance, *flags):
    """A state is given other adapters, since at the start half of their gradients are 0."""
    out, peers = tmp_path / "run", tmp_path / "peer"
    flags = [*ALL, "--lr", 0, "--clip", 0, "--batch-size", 1000, "--token-budget", 100, *EXACT, *flags]
    train(tamis, base, rows, peers, *flags, "--max-steps", 1)
    words = ["--model", base, "--data", rows, "--out", out, "--lora", 3, "--max-steps", 10**8, *flags]
    interrupt(tamis, *words)
    progress, state = read_state(out)
    with open(out / STATE, "rb") as file:
        metadata = json.loads(file.read(int.from_bytes(file.read(8), "little")))["__metadata__"]
    del metadata["tamis_crc32"]
    peer = in_peft(peers, is_trainable=True)
    prefix = f"{peer.base_model.model.base_model_prefix}."
    weights = {
        name.removeprefix("base_model.model.")
        .removeprefix(prefix)
        .replace(".modules_to_save", "")
        .replace(".default", ""): weight
        for name, weight in peer.named_parameters()
        if weight.requires_grad
    }
    torch.manual_seed(0)
    for name, weight in weights.items():
        state[f"first_moment/{name}"].zero_()
        if "lora_B" in name:
            weight.data.normal_(std=0.1)
            state[f"value/{name}"] = weight.data.T.contiguous()
    save_file(state, tmp_path / STATE, metadata)
    (tmp_path / STATE).replace(out / STATE)
    interrupt(tamis, *words, "--resume")
    later, state = read_state(out)
    share = 1 - 0.9 ** (later["step"] - progress["step"])
    assert {name.split("/")[1] for name in state if "first_moment" in name} == weights.keys()
    loss_of(peer, base).backward()
    for name, weight in weights.items():
        actual = state[f"first_moment/{name}"] / share
        assert distance(actual.T if "lora_B" in name else actual.view_as(weight), weight.grad) < tolerance, (
            name
        )


@pytest.mark.parametrize(
    ("family", "device"), [*((family, "cpu") for family in FAMILIES), ("bert", "reference")]
)
def test_every_gradient(tamis, tiny_model, rows, tmp_path, family, device):
    check_gradients(tamis, tiny_model(family), rows, tmp_path, 2e-5, *F32, "--device", device)


def test_gradients_in_int16(tamis, tiny_model, rows, tmp_path):
    check_gradients(tamis, tiny_model("bert"), rows, tmp_path, 10 * 2**-8, "--precision", "int16")


def test_gradients_in_bf16(stand_in, tiny_model, rows, tmp_path):
    # As without adapters: bf16 keeps 8 bits, and a gradient passes through about ten roundings.
    check_gradients(stand_in, tiny_model("bert"), rows, tmp_path, 10 * 2**-8, "--precision", "bf16")


@pytest.mark.parametrize(("precision", "tolerance"), [("f32", 2e-5), ("bf16", 10 * 2**-8)])
def test_gradients_on_the_simulated_gpu(tamis, tiny_model, rows, tmp_path, monkeypatch, precision, tolerance):
    module = tamis.path.parents[1] / "tests/libtamis-cuda-simulated.so"
    if not module.exists():
        pytest.skip("the simulated GPU is not built: it needs the CUDA toolkit, and `make test`")
    monkeypatch.setenv("TAMIS_CUDA_MODULE", str(module))
    flags = ["--device", "cuda", "--precision", precision]
    check_gradients(tamis, tiny_model("bert"), rows, tmp_path, tolerance, *flags)


@pytest.mark.parametrize("head", ["default", "mean-max", "mean-norm"])
def test_merging_now_or_later_gives_one_model(tamis, tiny_model, rows, tmp_path, head):
    base, flags = tiny_model("roberta"), ["--head", head, "--max-steps", 4, "--lr", 1e-2, *ALL]
    train(tamis, base, rows, tmp_path / "adapter", *flags)
    train(tamis, base, rows, tmp_path / "now", *flags, "--lora-merge")
    tamis("convert", tmp_path / "adapter", tmp_path / "later", "--to", "hf")
    now, later = (load_file(tmp_path / name / "model.safetensors") for name in ("now", "later"))
    torch.testing.assert_close(now, later, rtol=0, atol=0)
    assert our_logits(tamis, tmp_path / "adapter") == our_logits(tamis, tmp_path / "now")
    if head == "default":
        merged = AutoModelForSequenceClassification.from_pretrained(tmp_path / "now")
        assert distance(peft_logits(merged, base), peft_logits(in_peft(tmp_path / "adapter"), base)) < 1e-4
    else:
        encoder = PeftModel.from_pretrained(AutoModel.from_pretrained(base), tmp_path / "adapter")
        name = "encoder.layer.0.output.dense.weight"
        assert distance(encoder.merge_and_unload().state_dict()[name], now[name]) < 1e-6


@pytest.mark.parametrize("more", [[], ["--fast"]])
def test_resumes_bit_for_bit(tamis, tiny_model, rows, tmp_path, more):
    flags = ["--model", tiny_model("bert"), "--data", rows, "--valid", rows, "--max-steps", 60, *ALL, *more]
    flags += ["--eval-every", 6, "--metric", "loss", "--batch-size", 8]
    tamis("train", *flags, "--lora", 2, "--out", tmp_path / "unbroken")
    interrupt(tamis, *flags, "--lora", 2, "--out", tmp_path / "out")
    assert (
        "--lora"
        in tamis("train", *flags, "--lora", 4, "--out", tmp_path / "out", "--resume", status=2).stderr
    )
    tamis("train", *flags, "--lora", 2, "--out", tmp_path / "out", "--resume")
    assert (tmp_path / "out" / WEIGHTS).read_bytes() == (tmp_path / "unbroken" / WEIGHTS).read_bytes()


@pytest.mark.parametrize("family", ["bert", "deberta-v2"])
def test_fast_learns(tamis, tiny_model, tmp_path, family):
    texts = [f"w{30 + i % 2} {text}" for i, text in enumerate(random_texts(200, 6))]
    rows = write_rows(tmp_path / "rows.jsonl", text=texts, label=[i % 2 for i in range(200)])
    flags = ["--fast", "--lr", 1e-2, "--max-steps", 150, "--valid", rows, "--eval-every", 150, "--json", *ALL]
    train(tamis, tiny_model(family), rows, tmp_path / "out", *flags)
    assert json.loads((tmp_path / "out/log.jsonl").read_text().splitlines()[-2])["accuracy"] > 0.95


def test_two_ranks_train_as_one(tamis, tiny_model, rows, tmp_path):
    flags = ["train", "--model", tiny_model("roberta"), "--data", rows, "--lora", 2, "--valid-fraction", 0]
    flags += ["--max-steps", 4, "--threads", 1, "--json", *F32]
    for ranks in (1, 2):
        on_ranks(tamis, ranks, *flags, "--out", tmp_path / str(ranks))
    one, two = (load_file(tmp_path / name / WEIGHTS) for name in "12")
    assert all(distance(two[name], one[name]) < 1e-3 for name in one)


def test_audit_and_distill_take_it(tamis, tiny_model, rows, tmp_path):
    base, flags = tiny_model("bert"), ["--data", rows, "--lora", 2, "--max-steps", 2]
    tamis("audit", "--model", base, "--folds", 2, *flags, "--out", tmp_path / "audit.csv")
    assert len((tmp_path / "audit.csv").read_text().splitlines()) == 1 + len(TEXTS)
    train(tamis, base, rows, tmp_path / "teacher", "--max-steps", 2)
    words = ["distill", tmp_path / "teacher", "--valid", rows, *flags, "--out"]
    tamis(*words, tmp_path / "student", "--student", base)
    assert (
        distance(our_logits(tamis, tmp_path / "student"), peft_logits(in_peft(tmp_path / "student"), base))
        < 1e-4
    )
    assert "--lora-merge" in tamis(*words, tmp_path / "cut", "--layers", 1, status=2).stderr


def test_a_base_that_changes_moves_or_goes(tamis, tiny_model, rows, tmp_path):
    base, out = shutil.copytree(tiny_model("bert"), tmp_path / "base"), tmp_path / "out"
    train(tamis, base, rows, out, "--max-steps", 2)
    expected = our_logits(tamis, out)
    base = base.rename(tmp_path / "moved")
    assert "its base cannot be had" in tamis("predict", out, input="w1", status=2).stderr
    edit_config(out, base_model_name_or_path=str(base))
    assert our_logits(tamis, out) == expected
    tensors = load_file(tiny_model("bert") / "model.safetensors")
    tensors["bert.embeddings.LayerNorm.bias"] = tensors["bert.embeddings.LayerNorm.bias"] + 1e-3
    save_file(tensors, base / "model.safetensors")
    assert "not the one that it was trained on" in tamis("predict", out, input="w1", status=2).stderr


def test_damage_is_refused(tamis, tmp_path):
    out = shutil.copytree(STORED, tmp_path / "stored") / "model"
    edit_config(out, lora_alpha=1)
    assert "is not as Tamis saved it" in tamis("predict", out, input="w1", status=2).stderr
    damaged = bytearray((out / WEIGHTS).read_bytes())
    damaged[-1] ^= 1
    (out / WEIGHTS).write_bytes(damaged)
    assert "fails its checksum" in tamis("predict", out, input="w1", status=2).stderr


def test_the_stored_adapter_opens(tamis):
    expected = json.loads((STORED / "expected.json").read_text())["logits"]
    assert distance(our_logits(tamis, STORED / "model"), expected) < 1e-4


def test_either_kind_of_model_replaces_the_other(tamis, tiny_model, rows, tmp_path):
    for flags in (["--lora-merge"], [], ["--lora-merge"]):
        train(tamis, tiny_model("bert"), rows, tmp_path, "--max-steps", 1, *flags)
        assert [file.name for file in tmp_path.glob("*.safetensors")] == [
            "model.safetensors" if flags else WEIGHTS
        ]
    shutil.copy(STORED / "model/adapter_config.json", tmp_path)
    assert "did not make" in train(tamis, tiny_model("bert"), rows, tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--lora", 2, "--lora-targets", "q_lin"], "attention.self.query"),
        (["--lora", 2, "--freeze-layers", 2], "no layer"),
        (["--lora", 2000], "from 1 to 1024"),
        (["--lora-merge"], "needs a rank"),
    ],
)
def test_wrong_options(tamis, tiny_model, rows, tmp_path, flags, said):
    words = ["--model", tiny_model("bert"), "--data", rows, "--out", tmp_path / "out", *flags]
    assert said in tamis("train", *words, status=2).stderr


def test_an_estimator_outlives_its_base(tiny_model, tmp_path):
    package = pytest.importorskip("tamis")
    base = shutil.copytree(tiny_model("bert"), tmp_path / "base")
    settings = {"lora": 2, "lora_targets": ["value"], "max_steps": 3, "valid_fraction": 0, "verbose": False}
    fitted = package.Classifier(base, **settings).fit(TEXTS, LABELS)
    shutil.rmtree(base)
    fitted.save(tmp_path / "saved")
    before, after = (
        load_file(folder / "model.safetensors") for folder in (tiny_model("bert"), tmp_path / "saved")
    )
    moved = {name.split(".")[-2] for name in before if not torch.equal(before[name], after[name])}
    assert moved == {"value", "dense", "classifier"}
    assert torch.equal(*(weights["bert.encoder.layer.0.output.dense.weight"] for weights in (before, after)))
