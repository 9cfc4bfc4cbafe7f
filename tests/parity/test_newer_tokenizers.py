"""NFC, byte fallback and spm.model, on vocabularies that the tests train."""

import json
import random
import unicodedata

import pytest
import sentencepiece
from test_tokenizers import HARD, MODERNBERT, compare, mixtures, reference_for  # noqa: F401
from tiny_models import save_tiny_model, write_rows
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers
from transformers import AutoTokenizer

BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
TEXTS = [*HARD, "<0x41>", "a<unk>b 買<unk>", *mixtures(500, 12)]
# Without what lies past Latin-1, so that much is left to the bytes.
CORPUS = [text.encode("latin-1", "ignore").decode("latin-1") for text in mixtures(400, 20, seed=5)]


def ids_of(tamis, folder, tmp_path, texts):
    done = tamis("tokenize", folder, write_rows(tmp_path / "texts.jsonl", text=texts), "--json")
    return [json.loads(line)["ids"] for line in done.stdout.split("\n")[:-1]]


def test_nfc_of_everything_that_decomposes(compare):  # noqa: F811
    chance = random.Random(0)
    wholes = [c for c in map(chr, range(0x30000)) if unicodedata.decomposition(c)[:1] not in ("", "<")] + [
        "한",
        "가",
    ]
    marks = [c for c in map(chr, range(0x300, 0x2100)) if unicodedata.combining(c)] + ["\u11a7", "\u11a8"]
    texts = [c + unicodedata.normalize("NFD", c) + "".join(chance.choices(marks, k=3)) for c in wholes]
    texts += [c + chance.choice("\u0301\u0323\u11a7") for c in wholes]
    compare(reference_for(MODERNBERT), ["".join(texts[i : i + 8]) for i in range(0, len(texts), 8)])


@pytest.mark.parametrize(("kept_bytes", "fuse"), [(256, True), (0xE5, True), (0xE5, False), (0, True)])
@pytest.mark.parametrize("marked", [True, False], ids=["as mmBERT", "with spaces in its tokens"])
def test_bpe_of_characters_with_byte_fallback(tamis, compare, tmp_path, kept_bytes, fuse, marked):  # noqa: F811
    reference = Tokenizer(models.BPE())
    if marked:
        reference.normalizer = normalizers.Replace(" ", "▁")
        reference.pre_tokenizer = pre_tokenizers.Metaspace()
    reference.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=120, show_progress=False))
    trained = json.loads(reference.to_str())["model"]
    tokens = ["<unk>", *BYTES[:kept_bytes], *trained["vocab"]]
    reference.model = models.BPE(
        {token: place for place, token in enumerate(tokens)},
        [tuple(merge) for merge in trained["merges"]],
        unk_token="<unk>",
        fuse_unk=fuse,
        byte_fallback=True,
    )
    compare(reference, TEXTS, offsets=kept_bytes == 256)
    if kept_bytes == 256:
        model = save_tiny_model(tmp_path / "model", "bert", vocab_size=len(tokens))
        (model / "tokenizer_config.json").unlink()
        reference.save(str(model / "tokenizer.json"))
        tamis("convert", model, tmp_path / "copy", "--to", "hf")
        compare(Tokenizer.from_file(str(tmp_path / "copy/tokenizer.json")), TEXTS, model)


def save_deberta_vocabulary(folder, byte_fallback, **settings):
    folder.mkdir(exist_ok=True)
    with (folder / "spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(CORPUS),
            model_writer=file,
            vocab_size=60 + 256 * byte_fallback,
            hard_vocab_limit=False,
            byte_fallback=byte_fallback,
            minloglevel=2,
            num_threads=1,
            **{f"{role}_id": place for place, role in enumerate(["pad", "bos", "eos", "unk"])},
            **{"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
        )
    (folder / "config.json").write_text('{"model_type": "deberta-v2"}')
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("byte_fallback", [False, True])
def test_spm_model(tamis, compare, tmp_path, byte_fallback, lower):  # noqa: F811
    folder = save_deberta_vocabulary(tmp_path / "model", byte_fallback, do_lower_case=lower)
    # transformers' class leaves the fallback out, though the file asks for it.
    written = json.loads(AutoTokenizer.from_pretrained(folder).backend_tokenizer.to_str())
    written["model"]["byte_fallback"] = byte_fallback
    compare(
        Tokenizer.from_str(json.dumps(written)), [(text, "b [MASK]") for text in TEXTS], folder, offsets=False
    )
    texts = ["the  Un believable 好吃!! ", "ﬁ ½ 🙂\tx"]
    own = sentencepiece.SentencePieceProcessor(str(folder / "spm.model"))
    expected = [[1, *own.encode(text.lower() if lower else text), 2] for text in texts]
    assert ids_of(tamis, folder, tmp_path, texts) == expected


def test_deberta_as_transformers_5_writes_it_without_a_charsmap(compare, tmp_path):  # noqa: F811
    reference = AutoTokenizer.from_pretrained(
        save_deberta_vocabulary(tmp_path / "model", False)
    ).backend_tokenizer
    steps = [
        normalizers.Replace(Regex(r"\s{2,}|[\n\r\t]"), " "),
        normalizers.NFC(),
        normalizers.Strip(False, True),
    ]
    reference.normalizer = normalizers.Sequence(steps)
    compare(reference, TEXTS, offsets=False)
