"""sentence-transformers on one back end, as a worker: embed_peers.py BACK_END float|int8 MODEL EXPORTS

The library loads ONNX and OpenVINO models through optimum, which needs an older transformers than the tests
do. So the same runtimes are given the encoder here, and the library does all the rest.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import machine
import torch
from harness import Result, serve
from sentence_transformers import SentenceTransformer
from transformers.modeling_outputs import BaseModelOutput

INPUTS = ["input_ids", "attention_mask"]
Runner = Callable[[dict[str, Any]], Any]  # gives the last hidden states


class HiddenStates(torch.nn.Module):
    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        return self.encoder(input_ids=input_ids, attention_mask=attention_mask)[0]


def export(name: str, folder: Path, texts: list[str]) -> None:
    """With each runtime's own optimiser and quantizer. `texts` calibrate OpenVINO's."""
    import nncf
    import openvino
    from onnxruntime import quantization
    from onnxruntime.transformers import optimizer

    # ONNX Runtime's optimiser knows the graph of plain attention.
    model = SentenceTransformer(name, device="cpu", model_kwargs={"attn_implementation": "eager"})
    encoder, plain = model[0].auto_model, folder / "plain.onnx"
    example = model.preprocess(texts[:3])
    torch.onnx.export(
        HiddenStates(encoder).eval(),
        tuple(example[key] for key in INPUTS),
        plain,
        input_names=INPUTS,
        dynamic_axes=dict.fromkeys(INPUTS, {0: "rows", 1: "tokens"}),
        dynamo=False,
    )
    sizes = {"num_heads": encoder.config.num_attention_heads, "hidden_size": encoder.config.hidden_size}
    fused = optimizer.optimize_model(str(plain), model_type="bert", opt_level=0, **sizes)
    fused.save_model_to_file(str(folder / "float.onnx"))
    options = {"per_channel": True, "reduce_range": True, "extra_options": {"DefaultTensorType": 1}}
    quantization.quantize_dynamic(folder / "float.onnx", folder / "int8.onnx", **options)

    graph = openvino.convert_model(plain)
    openvino.save_model(graph, folder / "float.xml", compress_to_fp16=False)
    samples = nncf.Dataset(texts, lambda text: {key: model.preprocess([text])[key].numpy() for key in INPUTS})
    quantized = nncf.quantize(graph, samples, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(texts))
    openvino.save_model(quantized, folder / "int8.xml", compress_to_fp16=False)


def runtime(back_end: str, kind: str, exports: Path) -> Runner:
    if back_end == "onnx":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = machine.threads()
        session = onnxruntime.InferenceSession(exports / f"{kind}.onnx", options)
        return lambda inputs: session.run(None, inputs)[0]
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": machine.float_type(), "INFERENCE_NUM_THREADS": machine.threads()}
    request = openvino.Core().compile_model(exports / f"{kind}.xml", "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs)[0]


def main(back_end: str, kind: str, name: str, exports: str) -> None:
    machine.keep_freed_memory()
    # Its idle threads would spin on the cores that another runtime needs.
    torch.set_num_threads(machine.threads() if back_end == "torch" else 1)
    model = SentenceTransformer(name, device="cpu")
    if back_end != "torch":
        run = runtime(back_end, kind, Path(exports))
        model[0].auto_model.forward = lambda **given: BaseModelOutput(
            last_hidden_state=torch.from_numpy(run({key: given[key].numpy() for key in INPUTS}))
        )
    elif kind == "int8":
        torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, inplace=True)
    elif machine.float_type() == "bf16":
        model.bfloat16()

    def answer(texts: list[str], batch_size: int) -> Result:
        started = time.perf_counter()
        vectors = model.encode(texts, batch_size=batch_size)
        return {"seconds": time.perf_counter() - started, "first": vectors[0].tolist()}

    serve(answer)


if __name__ == "__main__":
    if sys.argv[1] == "export":
        export(sys.argv[2], Path(sys.argv[3]), sys.stdin.read().splitlines())
        print("{}")
    else:
        main(*sys.argv[1:])
