"""One batch's gradients on the GPU, in the real shapes and with no dropout, against PyTorch's in f32."""

import copy
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from gpu_shapes import Shape, load_network, load_rows, padded, stored_name
from torch import Tensor, nn
from torch_train import MeanMaxHead

Gradients = dict[str, Tensor]


def in_pytorch(network: nn.Module, batch: Sequence[Tensor], device: str, bf16: bool) -> Gradients:
    network = copy.deepcopy(network).to(device).eval()
    ids, mask, labels = (part.to(device) for part in batch)
    with torch.autocast(device, dtype=torch.bfloat16, enabled=bf16):
        margins = network(ids, mask)
    nn.functional.binary_cross_entropy_with_logits(margins.float(), labels).backward()
    # The keys' biases have no true gradient.
    return {
        stored_name(name): weight.grad.flatten().cpu()
        for name, weight in network.named_parameters()
        if weight.grad is not None and not name.endswith("key.bias")
    }


def ignore_maxima(network: MeanMaxHead, folder: Path) -> None:
    """Rounding settles a near tie for a maximum either way, and its whole gradient goes to the winner.

    That would drown the kernels' own errors. The conformance suite checks the maxima's gradient.
    """
    weight = network.dense.weight.detach()
    weight[:, weight.shape[1] // 2 :] = 0
    file = folder / stored_name("dense.weight")
    file.unlink()  # It is a hard link to weights that the timings still need.
    weight.numpy().tofile(file)


def in_tamis(program: Path, folder: Path, attention: str) -> Gradients:
    with tempfile.TemporaryDirectory(dir=folder) as out:
        subprocess.run([program, "gradients", folder, attention, out], check=True)
        return {file.name: torch.from_numpy(np.fromfile(file, np.float32)) for file in Path(out).iterdir()}


def worst_error(found: Gradients, exact: Gradients) -> float:
    """Among the tensors, as a share of each one's length. Tamis leaves out the unused words' rows."""
    errors = [
        (nn.functional.pad(found[name], (0, len(true) - len(found[name]))) - true).norm() / true.norm()
        for name, true in exact.items()
    ]
    return torch.stack(errors).max().item()


def errors(
    shape: Shape, folder: Path, program: Path, device: str, attentions: Sequence[str]
) -> dict[str, float]:
    rows, labels = load_rows(folder / "train")
    network, batch = load_network(folder), (*padded(rows[: shape.batch_size]), labels[: shape.batch_size])
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        links = shutil.copytree(folder, Path(scratch) / "links", copy_function=os.link)
        if isinstance(network, MeanMaxHead):
            ignore_maxima(network, links)
        exact = in_pytorch(network, batch, device, bf16=False)
        return {"PyTorch eager": worst_error(in_pytorch(network, batch, device, bf16=True), exact)} | {
            f"Tamis {kind}": worst_error(in_tamis(program, links, kind), exact) for kind in attentions
        }
