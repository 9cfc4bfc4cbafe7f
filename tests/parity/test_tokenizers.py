"""`tamis tokenize` against the `tokenizers` library: ids, type ids and offsets."""

import csv
import itertools
import json
import random
import shutil
import unicodedata

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

BERT = "google-bert/bert-base-uncased"
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
ROBERTA = "FacebookAI/roberta-base"
XLMR = "FacebookAI/xlm-roberta-base"
MODERNBERT = "answerdotai/ModernBERT-base"
MPNET = "sentence-transformers/all-mpnet-base-v2"
FAMILIES = [BERT, MULTILINGUAL, ROBERTA, XLMR, MODERNBERT, MPNET]
MINILM = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]

# Inputs that other ports of these tokenizers got wrong.
HARD = [
    *["Hello world!", "Dvořák in Kyōto", "ÉCOLE ΣΟΦΊΑ", "İstanbul", "Polish polish", "zählen zahlen"],
    *["买了2个iPhone壳", "foot\nball\tgame", "3+4=7 ~ $9 🙂", "a" * 100, "a" * 101, "é" * 100, "é" * 101],
    *[
        "",
        " ",
        "\u200b",
        "a   b",
        "a \n b ",
        "it's I'LL we've ''s",
        "a\r\nb",
        "a\x00b",
        "ﬁ ½ ｶﾞ ㍿",
        "👨‍👩‍👧 🇫🇷🇩🇪",
    ],
    *["a [MASK] b[SEP]", "a  <mask> b</s><s>", "<mas", "▁a▁ ▁b", "e\u0301 \u1112\u1161\u11ab"],
    *[mark * count for mark in "!.=a-" for count in range(1, 60)],
]
FRAGMENTS = [
    *["the", "Un", "believ", "able", "'s", "'re", "'", "12", "3.5"],
    *[",", "!!", " ", " ", " ", "  ", "\n", "\r\n", "\t"],
    *["\xa0", "\u3000", "é", "e\u0301", "\u0301", "İ", "ß", "Σ", "好吃"],
    *["한국", "ﬁ", "½", "ｶ", "ﾞ", "🙂", "▁", "_", "\u200b"],
    *["\u200d", "\xad", "\U0001d165", "\U0001d16d", "क\u094dषि", "[MASK]", "<mask>", "</s>", "<t>"],
    *["x", "<"],
]


def mixtures(count, longest, seed=0):
    chance = random.Random(seed)
    return ["".join(chance.choices(FRAGMENTS, k=chance.randint(0, longest))) for _ in range(count)]


def fetch(model, folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        shutil.copyfile(hf_hub_download(model, name), folder / name)
    return folder


def reference_for(model):
    reference = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    reference.no_padding()
    reference.no_truncation()
    return reference


def byte_offsets(row, encoding):
    """The library's Python interface counts characters."""
    texts = [row] if isinstance(row, str) else row
    starts = [[0, *itertools.accumulate(len(c.encode()) for c in text)] for text in texts]
    return [
        [0, 0] if side is None else [starts[side][begin], starts[side][end]]
        for side, (begin, end) in zip(encoding.sequence_ids, encoding.offsets, strict=True)
    ]


@pytest.fixture
def compare(tamis, tmp_path):
    """Rows are all texts or all pairs. Without a folder, the reference is saved and Tamis loads that."""

    def run(reference, rows, folder=None, max_length=0, offsets=True):
        if folder is None:
            folder = tmp_path / "saved"
            folder.mkdir(exist_ok=True)
            reference.save(str(folder / "tokenizer.json"))
        columns = ["text"] if isinstance(rows[0], str) else ["text", "other"]
        records = (dict(zip(columns, [row] if isinstance(row, str) else row, strict=True)) for row in rows)
        file = tmp_path / "rows.jsonl"
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
        options = ["--max-length", max_length] if max_length else []
        done = tamis(
            "tokenize", folder, file, "--json", "--text", ",".join(columns), *options, env={"LC_ALL": "C"}
        )

        if max_length:
            reference.enable_truncation(max_length)
        for row, line in zip(rows, done.stdout.split("\n")[:-1], strict=True):
            ours, theirs = json.loads(line), reference.encode(*([row] if isinstance(row, str) else row))
            assert ours["ids"] == theirs.ids, ascii(row)
            assert ours["type_ids"] == theirs.type_ids, ascii(row)
            assert len(ours["tokens"]) == len(ours["offsets"]) == len(theirs.ids)
            if offsets and keeps_offsets(reference, row):
                assert ours["offsets"] == byte_offsets(row, theirs), ascii(row)
        reference.no_truncation()

    return run


def keeps_offsets(reference, row):
    """The library's offsets can slip off their characters where a SentencePiece normalizer deletes one,
    and where decomposition moves a mark past an accent. Ours stay on them. Of a composed character,
    it counts only the first part."""
    chars = set("".join(row))
    if isinstance(reference.normalizer, normalizers.NFC):
        return all(
            unicodedata.is_normalized("NFC", text) for text in ([row] if isinstance(row, str) else row)
        )
    if isinstance(reference.model, models.Unigram):
        return all(reference.normalizer.normalize_str(f"a{c}a") != "aa" for c in chars)
    return isinstance(reference.model, models.BPE) or chars.isdisjoint("\U0001d165\U0001d16d")


@pytest.mark.parametrize("model", FAMILIES + [pytest.param(name, marks=pytest.mark.full) for name in MINILM])
def test_hard_inputs_pairs_and_limits(compare, tmp_path, model):
    folder = fetch(model, tmp_path / "model", "config.json", "tokenizer.json", "tokenizer_config.json")
    reference = reference_for(model)
    compare(reference, HARD + mixtures(1000, 12), folder)
    pairs = [
        ("hello, world!", "This is Roberta!"),
        ("a " * 20, "b " * 20),
        ("", ""),
        ("a " * 900, "b " * 899),
    ]
    pairs += zip(mixtures(150, 14, seed=1), mixtures(150, 14, seed=2), strict=True)
    pairs += zip(mixtures(20, 600, seed=3), mixtures(20, 600, seed=4), strict=True)
    for limit in (16, 17):
        compare(reference, pairs, folder, max_length=limit)


@pytest.mark.parametrize(
    ("model", "files", "same_as"),
    [
        ("google/bert_uncased_L-2_H-128_A-2", ["vocab.txt"], BERT),
        (
            "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            ["vocab.txt", "tokenizer_config.json"],
            BERT,
        ),
        (MULTILINGUAL, ["vocab.txt", "tokenizer_config.json"], MULTILINGUAL),
        (ROBERTA, ["vocab.json", "merges.txt"], ROBERTA),
        (XLMR, ["sentencepiece.bpe.model"], XLMR),
        (MPNET, ["vocab.txt"], MPNET),
    ],
)
def test_folders_without_tokenizer_json(compare, tmp_path, model, files, same_as):
    folder = fetch(model, tmp_path / "model", "config.json", *files)
    compare(reference_for(same_as), [(text, "b") for text in HARD + mixtures(300, 12)], folder)


@pytest.mark.parametrize("model", [BERT, ROBERTA])
@pytest.mark.parametrize("normalized", [False, True])
def test_added_tokens(compare, model, normalized):
    reference = reference_for(model)
    reference.add_tokens(
        [
            AddedToken("<t>", rstrip=True, normalized=normalized),
            AddedToken("<t>x", lstrip=True, normalized=normalized),
            AddedToken("Un", single_word=True, normalized=normalized),
            AddedToken("the é", normalized=not normalized),
        ]
    )
    compare(reference, mixtures(2000, 12))
    compare(reference, mixtures(50, 1000), max_length=40)


def test_prefix_space(compare):
    reference = reference_for(ROBERTA)
    reference.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    reference.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=True)
    compare(reference, HARD + mixtures(1000, 12))


@pytest.mark.parametrize(("scheme", "split"), [("always", True), ("first", False), ("never", True)])
def test_sentencepiece_as_transformers_4_writes_it(compare, scheme, split):
    reference = reference_for(XLMR)
    steps = [
        normalizers.Replace("''", '"'),
        normalizers.Strip(False, True),
        normalizers.Replace(Regex(" {2,}"), "▁"),
    ]
    reference.normalizer = normalizers.Sequence([reference.normalizer, *steps, normalizers.Lowercase()])
    reference.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=scheme, split=split)
    compare(reference, HARD + mixtures(1000, 12))


@pytest.mark.full
@pytest.mark.parametrize("model", FAMILIES)
def test_every_row_of_the_public_data(compare, tmp_path, shared_data, model):
    texts = []
    for pattern, column in [
        ("sst2/*.tsv", "sentence"),
        ("jigsaw/*.csv", "comment_text"),
        ("waimai/*.csv", "review"),
    ]:
        dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if pattern.endswith("tsv") else {}
        for path in sorted(shared_data.glob(pattern)):
            with path.open(newline="", encoding="utf-8-sig") as file:
                texts += [row[column] for row in csv.DictReader(file, **dialect) if column in row]
    assert len(texts) == 70_042 + 39_000 + 11_987
    folder = fetch(model, tmp_path / "model", "tokenizer.json")
    reference = reference_for(model)
    compare(reference, texts, folder)
    compare(reference, [text for text in texts if len(text) > 1000], folder, max_length=32)


def code_point_rows(template):
    points = [chr(point) for point in range(0x110000) if not 0xD800 <= point <= 0xDFFF]
    return [
        "".join(template.format(c) for c in points[start : start + 256])
        for start in range(0, len(points), 256)
    ]


@pytest.mark.full
@pytest.mark.parametrize("model", FAMILIES)
def test_every_code_point(compare, tmp_path, model):
    folder = fetch(model, tmp_path / "model", "tokenizer.json")
    compare(reference_for(model), code_point_rows("a{}b "), folder, offsets=False)


@pytest.mark.full
@pytest.mark.parametrize("model", [BERT, ROBERTA, XLMR, MODERNBERT])
def test_every_code_point_byte_by_byte(compare, model):
    """A real vocabulary hides most mistakes in its unknown token. This one shows each normalized byte, and
    merges "a" and "1" with the next byte only when both lie in one word."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    merges = [(left, right) for left in "a1" for right in alphabet]
    tokens = alphabet + [left + right for left, right in merges]
    reference = Tokenizer(models.BPE({token: place for place, token in enumerate(tokens)}, merges))
    reference.normalizer = reference_for(model).normalizer
    reference.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    # "²" has a SentencePiece rule, which swallows whatever joins its grapheme.
    template = {
        BERT: "\U0001d16d{0}\U0001d165 ",
        ROBERTA: "a{0} 1{0} ",
        XLMR: "{0} ²{0} ",
        MODERNBERT: "a{0}\u0323 {0}\u0301 \uac00{0} \u1100{0}",
    }[model]
    compare(reference, code_point_rows(template), offsets=False)
