"""Token classifiers against transformers: gradients, entities, and the folders that each side saves."""

import json
import random
import shutil

import onnxruntime
import pytest
import torch
from peft import AutoPeftModelForTokenClassification
from safetensors.torch import load_file, save_file
from test_cluster import on_ranks
from test_training import EXACT, F32, assert_same_gradients, gradients_of
from tiny_models import FAMILIES, distance, interrupt, json_column, random_texts, write_rows
from torch.nn import functional
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer, pipeline

TAGS = ["O", "B-X", "I-X", "B-Y", "I-Y"]
TEXTS = random_texts(9)
IDS = [random.Random(text).choices([0, 1, 3], k=len(text.split())) for text in TEXTS]
HARD = [
    "Angela Merkel met Emmanuel Macron in Paris on Tuesday.",
    "🎉🎉 Zoë Kravitz 👩‍👩‍👧 flew to São Paulo, then Kraków!  José\u0301 Mourinho stayed.",
    "@paulwalk: O'Brien's iPhone12 isn't at McDonald's (New York-based), says 习近平 in 北京.",
    "\tTrailing  spaces [SEP] and [UNK] in Łódź\u200b, U.S.A. ",
]


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    tags = [[TAGS[i] for i in row] for row in IDS]
    return write_rows(
        tmp_path_factory.mktemp("tags") / "rows.jsonl", tokens=[text.split() for text in TEXTS], tags=tags
    )


class TokenPeer:
    """Each of the tiny models' words is one token."""

    def __init__(self, folder, loader=AutoModelForTokenClassification, **options):
        self.body = loader.from_pretrained(folder, **options).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)

    def weights(self):
        return dict(self.body.named_parameters())

    def __call__(self):
        inputs = [self.tokenizer(text, return_tensors="pt")["input_ids"] for text in TEXTS]
        return torch.cat([self.body(input_ids=ids).logits[0, 1:-1] for ids in inputs])


def word_logits(tamis, model, *flags):
    done = tamis("predict", model, "--json", "--logits", *F32, *flags, input="\n".join(TEXTS))
    return [word for row in json_column(done, "logits") for word in row]


def train(tamis, base, rows, out, *flags):
    tamis("train", "--model", base, "--data", rows, "--out", out, *EXACT, *flags)
    return out


def check_gradients(tamis, base, rows, tmp_path, *flags):
    start = train(tamis, base, rows, tmp_path / "start", "--lr", 0, "--max-steps", 1)
    _, report = AutoModelForTokenClassification.from_pretrained(start, output_loading_info=True)
    assert not any(report.values())
    peer = TokenPeer(start)
    logits = peer()
    assert distance(word_logits(tamis, start, *flags), logits.detach()) < 2e-5
    functional.cross_entropy(logits, torch.tensor([i for row in IDS for i in row])).backward()
    assert_same_gradients(
        gradients_of(tamis, tmp_path, start, rows, "--token-budget", 50, *F32, *flags), peer, (TEXTS,), 2e-5
    )
    return start, logits.detach()


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_every_gradient_and_onnx(tamis, tiny_model, rows, tmp_path, family):
    start, logits = check_gradients(tamis, tiny_model(family), rows, tmp_path)
    tamis("convert", start, tmp_path / "a.onnx", "--to", "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    inputs = AutoTokenizer.from_pretrained(start)(
        TEXTS, padding=True, return_tensors="np", return_token_type_ids=True
    )
    (output,) = session.run(None, {one.name: inputs[one.name] for one in session.get_inputs()})
    words = [torch.from_numpy(row[1 : len(ids) + 1]) for row, ids in zip(output, IDS, strict=True)]
    assert distance(torch.cat(words), logits) < 2e-5


def test_gradients_on_the_simulated_gpu(tamis, tiny_model, rows, tmp_path, monkeypatch):
    module = tamis.path.parents[1] / "tests/libtamis-cuda-simulated.so"
    if not module.exists():
        pytest.skip("the simulated GPU is not built: it needs the CUDA toolkit, and `make test`")
    monkeypatch.setenv("TAMIS_CUDA_MODULE", str(module))
    check_gradients(tamis, tiny_model("bert"), rows, tmp_path, "--device", "cuda")


def assert_the_pipelines_entities(tamis, model, texts):
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    actual = json_column(
        tamis("predict", model, "--format", "jsonl", "--json", *F32, input=lines), "entities"
    )
    expected = pipeline("token-classification", str(model), aggregation_strategy="first", device="cpu")(texts)
    assert sum(map(len, expected)) > len(texts) / 2
    for text, ours, theirs in zip(texts, actual, expected, strict=True):
        assert [(one["label"], one["start"], one["end"]) for one in ours] == [
            (one["entity_group"], one["start"], one["end"]) for one in theirs
        ], text
        assert [one["score"] for one in ours] == pytest.approx([one["score"] for one in theirs], abs=1e-4)


@pytest.mark.filterwarnings("ignore:Tokenizer does not support real words")
@pytest.mark.parametrize(
    "vocabulary",
    [
        "google-bert/bert-base-uncased",
        "FacebookAI/roberta-base",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "answerdotai/ModernBERT-base",
    ],
)
def test_entities_are_the_pipelines_with_each_kind_of_tokenizer(tamis, tmp_path, vocabulary):
    tokenizer = AutoTokenizer.from_pretrained(vocabulary)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = AutoConfig.for_model(
        "bert", vocab_size=len(tokenizer), id2label=dict(enumerate(TAGS)), initializer_range=0.9, **sizes
    )
    torch.manual_seed(0)
    AutoModelForTokenClassification.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert_the_pipelines_entities(tamis, tmp_path, HARD)
    # A copy has settings of Tamis's, and is still a model that was trained elsewhere.
    copy = pytest.importorskip("tamis").Model(tmp_path, max_length=100, verbose=False)
    copy.save(tmp_path / "copy")
    assert_the_pipelines_entities(tamis, tmp_path / "copy", HARD[:1])


@pytest.mark.full
def test_bert_base_ner_gives_the_pipelines_entities(tamis, shared_data):
    sentences = (shared_data / "wnut17/emerging.dev.conll").read_text().strip().split("\n\n")[:150]
    texts = [" ".join(line.split("\t")[0] for line in sentence.splitlines()) for sentence in sentences]
    assert_the_pipelines_entities(tamis, "dslim/bert-base-NER", HARD + texts)


@pytest.mark.parametrize("family", ["roberta", "modernbert"])
def test_peft_loads_an_adapter(tamis, tiny_model, rows, tmp_path, family):
    train(
        tamis,
        tiny_model(family, classifier=False),
        rows,
        tmp_path,
        "--lora",
        2,
        "--lr",
        1e-2,
        "--max-steps",
        4,
    )
    peer = TokenPeer(tmp_path, AutoPeftModelForTokenClassification, num_labels=len(TAGS))
    assert distance(word_logits(tamis, tmp_path), peer().detach()) < 1e-4


@pytest.mark.parametrize("more", [[], ["--fast", "--max-length", 10]])
def test_resumes_bit_for_bit(tamis, tiny_model, rows, tmp_path, more):
    flags = ["--model", tiny_model("bert"), "--data", rows, "--valid", rows, "--max-steps", 60, *more]
    flags += ["--eval-every", 6, "--batch-size", 4]
    tamis("train", *flags, "--out", tmp_path / "unbroken")
    interrupt(tamis, *flags, "--out", tmp_path / "out")
    tamis("train", *flags, "--out", tmp_path / "out", "--resume")
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("out", "unbroken")}) == 1


def test_two_ranks_train_as_one(tamis, tiny_model, rows, tmp_path):
    flags = ["train", "--model", tiny_model("roberta"), "--data", rows, "--valid", rows, "--max-length", 12]
    flags += ["--max-steps", 4, "--eval-every", 4, "--threads", 1, "--json", *F32]
    for ranks in (1, 2):
        on_ranks(tamis, ranks, *flags, "--out", tmp_path / str(ranks))
    one, two = (load_file(tmp_path / name / "model.safetensors") for name in "12")
    assert all(distance(two[name], one[name]) < 1e-3 for name in one)
    losses = [
        json.loads((tmp_path / name / "log.jsonl").read_text().splitlines()[-2])["loss"] for name in "12"
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def test_a_head_with_more_layers_is_not_taken_for_transformers_own(tamis, tiny_model, rows, tmp_path):
    start = train(tamis, tiny_model("bert"), rows, tmp_path / "start", "--max-steps", 1)
    other = shutil.copytree(start, tmp_path / "crf", ignore=shutil.ignore_patterns("tamis.json"))
    save_file(
        load_file(start / "model.safetensors") | {"crf.transitions": torch.zeros(5, 5)},
        other / "model.safetensors",
    )
    assert "is not transformers' own" in tamis("predict", other, input="w1", status=2).stderr
