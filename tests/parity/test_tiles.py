"""int8 on AMX's tiles, through the program that has a stand-in for their instructions."""

import json

import pytest
from short_training import train_and_check
from test_outputs import F32, logits_of
from tiny_models import random_texts, write_rows


@pytest.fixture(scope="module")
def with_tiles(stand_in):
    assert json.loads(stand_in("info", "--json").stdout)["kernels"].endswith("int8 by AMX tiles")
    return stand_in


def test_fast_training_gives_the_same_weights_with_tiles_as_without(tamis, with_tiles, tiny_model, tmp_path):
    base = tiny_model("bert", classifier=False)
    # A processor that has tiles is kept from them.
    limits = {"tiles": "ALL", "strips": "AVX512_CORE_BF16"}
    for name, program in (("tiles", with_tiles), ("strips", tamis)):
        environment = {"TAMIS_PRODUCTS": "own", "DNNL_MAX_CPU_ISA": limits[name]}
        done = train_and_check(program, base, tmp_path / name, "--fast", *F32, env=environment)
        assert ("AMX tiles" in done.stderr) == (name == "tiles")
    tiles, strips = ((tmp_path / name / "model.safetensors").read_bytes() for name in limits)
    assert tiles == strips


def test_fast_training_learns_in_bf16_beside_onednn(with_tiles, tiny_model, tmp_path):
    """That is what a processor with AMX gets."""
    base, environment = tiny_model("bert", classifier=False), {"TAMIS_PRODUCTS": "onednn"}
    done = train_and_check(with_tiles, base, tmp_path / "out", "--fast", env=environment)
    assert "bf16" in done.stderr and "products by oneDNN, int8 by AMX tiles" in done.stderr


def test_a_rows_int8_logits_are_the_same_bits_in_any_batch(with_tiles, tiny_model, tmp_path):
    """Alone, the first row is too few tokens for tiles, and the second is less than one tile."""

    def logits(texts):
        rows = write_rows(tmp_path / "rows.jsonl", text=texts)
        return logits_of(with_tiles, tiny_model("bert"), rows, "--precision", "int8").tolist()

    texts = ["w1", "w2 " * 9, *random_texts(20, longest=70)]
    assert logits(texts)[:4] == [logits([text])[0] for text in texts[:4]]
