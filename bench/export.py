"""Writes a RoBERTa classifier in the other runtimes' forms, in float and int8, each with its own tools."""

import random
import shutil
import sys
from pathlib import Path

import ctranslate2
import nncf
import numpy as np
import openvino
import torch
import transformers
from onnxruntime import quantization
from onnxruntime.transformers import optimizer

from tasks import TASKS

INPUTS = ["input_ids", "attention_mask"]
CALIBRATION_ROWS = 200


def export(model: str, folder: Path) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    # ONNX Runtime's optimiser knows the graph of plain attention.
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        model, attn_implementation="eager"
    )
    texts = [text for text, _ in random.Random(0).sample(TASKS["sst2"].rows(), CALIBRATION_ROWS)]
    example = tokenizer(texts[:3], padding=True, return_tensors="pt")
    plain = folder / "plain.onnx"
    torch.onnx.export(
        network.eval(),
        tuple(example[name] for name in INPUTS),
        plain,
        input_names=INPUTS,
        output_names=["logits"],
        dynamic_axes=dict.fromkeys(INPUTS, {0: "rows", 1: "tokens"}),
        dynamo=False,
    )

    sizes = {"num_heads": network.config.num_attention_heads, "hidden_size": network.config.hidden_size}
    fused = optimizer.optimize_model(str(plain), model_type="bert", opt_level=0, **sizes)
    fused.save_model_to_file(str(folder / "float.onnx"))
    print(
        "ONNX Runtime's fusions:", {name: n for name, n in fused.get_fused_operator_statistics().items() if n}
    )
    # Weights of seven bits keep processors without VNNI from saturating, and cost no time.
    quantization.quantize_dynamic(
        folder / "float.onnx",
        folder / "int8.onnx",
        per_channel=True,
        reduce_range=True,
        extra_options={"DefaultTensorType": 1},
    )

    graph = openvino.convert_model(plain)
    openvino.save_model(graph, folder / "float.xml", compress_to_fp16=False)
    samples = nncf.Dataset(
        texts, lambda text: {name: tokenizer([text], return_tensors="np")[name] for name in INPUTS}
    )
    rounded = nncf.quantize(
        graph, samples, model_type=nncf.ModelType.TRANSFORMER, subset_size=CALIBRATION_ROWS
    )
    openvino.save_model(rounded, folder / "int8.xml", compress_to_fp16=False)
    plain.unlink()

    # CTranslate2 runs an encoder alone, so the head is kept for NumPy.
    transformers.AutoModel.from_pretrained(model).save_pretrained(folder / "encoder")
    tokenizer.save_pretrained(folder / "encoder")
    for name, kind in {"float": "float32", "int8": "int8"}.items():
        converter = ctranslate2.converters.TransformersConverter(str(folder / "encoder"))
        converter.convert(str(folder / f"{name}.ct2"), quantization=kind, force=True)
    shutil.rmtree(folder / "encoder")
    np.savez(folder / "head.npz", *(tensor.detach().numpy() for tensor in network.classifier.parameters()))
    # Written last: it marks the export as whole.
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
