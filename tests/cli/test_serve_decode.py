"""`tamis serve`: /decode beside the tokenizers library, for each kind of vocabulary."""

import json
import random

import pytest
import transformers
from serving import Server
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

TEXTS = [
    "I don't think it's bad, do you? They're fine.",
    "Dvořák 买了 🙂 naïve\ttabs  and spaces",
    "x <s> y ¡\xad!",
]
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]


def word_piece():
    return (
        models.WordPiece(unk_token="<unk>"),
        pre_tokenizers.BertPreTokenizer(),
        decoders.WordPiece(),
        trainers.WordPieceTrainer,
    )


def byte_level():
    def trainer(**options):
        return trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)

    return models.BPE(), pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel(), trainer


def unigram():
    def trainer(**options):
        return trainers.UnigramTrainer(unk_token="<unk>", **options)

    return models.Unigram(), pre_tokenizers.Metaspace(), decoders.Metaspace(), trainer


def byte_fallback():
    model, splitter, _, trainer = unigram()
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    return model, splitter, decoders.Sequence(steps), trainer


@pytest.mark.parametrize("kind", [word_piece, byte_level, unigram, byte_fallback])
def test_ids_give_the_text_that_tokenizers_gives(tamis, tmp_path, kind):
    model, splitter, decoder, trainer = kind()
    reference = Tokenizer(model)
    reference.pre_tokenizer, reference.decoder = splitter, decoder
    reference.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    reference.train_from_iterator(TEXTS, trainer(vocab_size=300, special_tokens=SPECIAL, show_progress=False))
    reference.add_tokens(["two words", "n't", "新", "<0x41>", "<0xC3>", "<0xA9>", "<0xFF>"])
    size = reference.get_vocab_size()
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    config = transformers.RobertaConfig(vocab_size=size, **shape)
    transformers.RobertaForSequenceClassification(config).save_pretrained(tmp_path)
    reference.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps({"tokenizer_class": "PreTrainedTokenizerFast"})
    )

    draw = random.Random(0)
    ids = [reference.encode(text).ids for text in TEXTS] + [[], list(range(size)), [size - 3, size - 2]]
    ids += [draw.choices(range(size), k=30) for _ in range(100)]
    with Server(tamis, tmp_path) as server:
        for skip in (True, False):
            texts = server.ask("/decode", {"ids": ids, "skip_special_tokens": skip}).json()
            assert texts == reference.decode_batch(ids, skip_special_tokens=skip)
        assert server.ask("/decode", {"ids": ids[0]}).json() == [reference.decode(ids[0])]
        server.ask("/decode", {"ids": [size]}).refuses(422, "Tokenizer", size)
        server.ask("/decode", {"ids": [-1]}).refuses(422, "Validation", "`ids`")
        server.ask("/decode", {"ids": [5] * 102_000}).refuses(422, "Validation", "100000")
