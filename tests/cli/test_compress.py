"""quantize and distill: their reports, their folders, and the documented int8 layout."""

import json

import numpy as np
import pytest
from cli_support import (
    TINY,
    assert_one_line,
    editable_copy,
    json_rows,
    predict,
    sentiment_rows,
    summary,
    write_csv,
)
from safetensors.numpy import load_file, save_file

INT8_FILE = "tamis-int8.safetensors"
TEXTS = ["the soup was lovely", "the flight was dreadful"]


@pytest.fixture(scope="module")
def quantized(tamis, sentiment_model, sentiment_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "int8"
    return out, summary(tamis("quantize", sentiment_model, "--valid", sentiment_file, "--out", out, "--json"))


def read_int8_file(folder):
    """The header, and the bytes after it."""
    data = (folder / INT8_FILE).read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    return json.loads(data[8:end]), data[end:]


def test_the_report_and_the_folder(tamis, sentiment_model, quantized):
    out, report = quantized
    assert report["tuning"]["float"]["rows"] == report["held_out"]["int8"]["rows"] == 72
    assert report["held_out"]["agreement"] == 1
    assert 0 < report["held_out"]["largest_change"] < 0.02
    assert report["bytes"] < report["original_bytes"] / 2
    assert summary(tamis("info", out, "--json"))["int8_layers"] == report["dense_layers"] == 9
    for rows in (predict(tamis, out, TEXTS), predict(tamis, sentiment_model, TEXTS, "--precision", "int8")):
        assert [row["label"] for row in rows] == ["positive", "negative"]


@pytest.mark.parametrize("isa", ["AVX2", "SSE41"])
def test_the_folder_opens_on_any_processor(tamis, quantized, isa):
    def scores(**options):
        done = tamis("predict", quantized[0], "--json", input="\n".join(TEXTS), **options)
        return [row["scores"]["positive"] for row in json_rows(done)]

    assert scores(env={"DNNL_MAX_CPU_ISA": isa}) == pytest.approx(scores(), abs=0.005)


def test_the_layout_is_the_documented_one(sentiment_model, quantized):
    header, data = read_int8_file(quantized[0])
    layer = "encoder.layer.0.intermediate.dense"

    def field(name, dtype=np.float32):
        begin, end = header[f"int8/{layer}/{name}"]["data_offsets"]
        return np.frombuffer(data[begin:end], dtype)

    original = load_file(sentiment_model / "model.safetensors")
    weight, bias = original[f"bert.{layer}.weight"], original[f"bert.{layer}.bias"]
    values = field("values", np.int8).reshape(8, 32, 64, 4).transpose(0, 2, 1, 3).reshape(512, 128)
    error = np.abs(values * field("scales")[:, None] - weight / field("input_scale"))
    assert (error <= 0.5001 * field("scales")[:, None]).all()
    assert (values.sum(axis=1) == field("sums")).all()
    assert field("bias") == pytest.approx(bias + weight @ field("input_shift"), abs=1e-4)


@pytest.fixture
def touchy_model(sentiment_model, tmp_path):
    """One huge weight a row, on a unit that never fires, rounds the rest of that layer to zero."""
    folder = editable_copy(sentiment_model, tmp_path / "touchy")
    tensors = load_file(folder / "model.safetensors")
    layer = "bert.encoder.layer.0"
    tensors[f"{layer}.intermediate.dense.bias"][0] = -1000
    tensors[f"{layer}.output.dense.weight"][:, 0] = 1000
    save_file(tensors, folder / "model.safetensors")
    return folder


def test_a_sensitive_layer_is_kept_in_float(tamis, touchy_model, tmp_path):
    """The labels are the float model's own answers on texts that it is unsure of, so damage shows."""
    words = [text.split()[-1] for text, _ in sentiment_rows()]
    texts = sorted({f"{one} but {other}" for one in words for other in words})
    answers = [row["label"] for row in predict(tamis, touchy_model, texts)]
    valid = write_csv(tmp_path / "valid.csv", ["text", "label"], zip(texts, answers, strict=True))
    flags = ["--valid", valid, "--budget", 3, "--json", "--out", tmp_path / "out"]
    report = summary(tamis("quantize", touchy_model, *flags))
    assert report["float_layers"] == ["encoder.layer.0.output.dense"]
    assert report["tuning"]["int8"]["accuracy"] >= 0.97
    assert summary(tamis("info", tmp_path / "out", "--json"))["int8_layers"] == 8


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        (INT8_FILE, b'"format_version":"1"', b'"format_version":"2"', "newer"),
        (INT8_FILE, b"dense/sums", b"dense/sumz", "is missing"),
        (
            "config.json",
            b'"intermediate_size": 512',
            b'"intermediate_size": 448',
            "does not match config.json",
        ),
    ],
)
def test_a_damaged_folder_is_refused(tamis, quantized, tmp_path, file, old, new, named):
    path = editable_copy(quantized[0], tmp_path / "copy") / file
    path.write_bytes(path.read_bytes().replace(old, new).replace(b"tamis_crc32", b"other_crc32"))
    assert_one_line(tamis("predict", path.parent, input="text", status=2), named)


def test_what_cannot_be_quantized(tamis, sentiment_model, quantized, sentiment_file, tmp_path):
    def refusal(model, *flags):
        return tamis("quantize", model, "--valid", sentiment_file, "--out", tmp_path / "q", *flags, status=2)

    assert_one_line(refusal(TINY), "no classifier head")
    assert_one_line(refusal(quantized[0]), "quantized again")
    assert_one_line(refusal(sentiment_model, "--metric", "loss"), "not counted in points")
    assert_one_line(refusal(sentiment_model, "--limit", 1), "too few rows")
    assert not list(tmp_path.iterdir())


def test_a_one_logit_teacher_teaches_a_hub_student(tamis, toxic_model, toxic_file, tmp_path):
    texts = tmp_path / "texts.txt"
    texts.write_text("".join(f"{text}\n" for text, _ in sentiment_rows()))
    flags = ["--student", TINY, "--epochs", 8, "--batch-size", 8, "--lr", 5e-4, "--out", tmp_path / "student"]
    report = summary(tamis("distill", toxic_model, "--data", texts, "--valid", toxic_file, *flags, "--json"))
    assert (report["rows"], report["added_rows"]) == (144, 216)
    assert report["comparison"]["agreement"] > 0.95
    assert report["comparison"]["teacher"]["rows_per_second"] > 0
    assert [row["label"] for row in predict(tamis, tmp_path / "student", TEXTS)] == ["0", "1"]


def test_distilling_needs_text(tamis, toxic_model, toxic_file, tmp_path):
    data = write_csv(tmp_path / "empty.csv", ["id", "text"], [(1, ""), (2, "")])
    done = tamis(
        "distill", toxic_model, "--data", data, "--valid", toxic_file, "--out", tmp_path / "s", status=2
    )
    assert_one_line(done, "empty.csv", "no text")
