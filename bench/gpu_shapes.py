"""Random weights and rows in the shapes of the real tasks, as files that both sides read."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import nn
from torch_train import DefaultHead, MeanMaxHead

# Rows whose margins are compared with PyTorch's in f32.
CHECKED_ROWS = 64


@dataclass(frozen=True)
class Shape:
    title: str
    family: str
    vocabulary: int
    used_ids: int  # of the real training file
    lengths: tuple[int, ...]  # its quantiles, in tokens
    batch_size: int
    steps: int = 60
    predicted_rows: int = 30_000
    layers: int = 12
    hidden: int = 768
    heads: int = 12
    positions: int = 514

    def tiny(self) -> "Shape":
        lengths = tuple(min(length, 20) for length in self.lengths)
        sizes = {"vocabulary": 60, "used_ids": 40, "layers": 2, "hidden": 32, "heads": 1}
        return replace(self, lengths=lengths, batch_size=4, steps=2, predicted_rows=8, **sizes)  # type: ignore[arg-type]


# fmt: off
SHAPES = {
    "sst2": Shape("SST-2", "roberta", 50265, 14409, (
        5, 5, 6, 6, 6, 6, 7, 7, 7, 8, 8, 9, 9, 10, 10, 11,
        12, 12, 13, 14, 15, 16, 17, 18, 19, 21, 23, 25, 27, 30, 34, 42), batch_size=64),
    "jigsaw": Shape("Jigsaw", "bert", 119547, 23738, (
        9, 12, 14, 17, 19, 22, 25, 27, 30, 33, 36, 39, 42, 45, 49, 53,
        58, 62, 67, 73, 80, 87, 95, 105, 117, 128, 128, 128, 128, 128, 128, 128), batch_size=32),
}
# fmt: on


def load_network(folder: Path) -> nn.Module:
    """In f32. The seed gives every process the same new head."""
    torch.manual_seed(0)
    roberta = transformers.AutoConfig.from_pretrained(folder).model_type == "roberta"
    return (DefaultHead if roberta else MeanMaxHead)(str(folder))


def stored_name(name: str) -> str:
    """What Tamis calls one of the network's tensors."""
    module, inner = name.split(".", 1)
    return inner.removeprefix("roberta.") if module in ("classifier", "encoder") else f"tamis_head.{name}"


def load_rows(folder: Path) -> tuple[list[torch.Tensor], torch.Tensor]:
    ids, offsets, labels = (np.fromfile(folder / name, np.int32) for name in ("ids", "offsets", "labels"))
    return list(torch.from_numpy(ids).long().split(np.diff(offsets).tolist())), torch.from_numpy(
        labels
    ).float()


def padded(rows: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    """The ids and their mask. No row has id 0 or 1, which are the families' padding."""
    ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=1)
    return ids, (ids != 1).long()


def write_rows(shape: Shape, count: int, folder: Path) -> None:
    """A row's label shows in its ids, so the loss can fall."""
    random = np.random.default_rng(0)
    labels = random.integers(2, size=count)
    lengths = random.choice(shape.lengths, size=count)
    ids = 2 * random.integers(1, shape.used_ids // 2, size=lengths.sum()) + labels.repeat(lengths)
    folder.mkdir(exist_ok=True)
    for name, values in {"ids": ids, "offsets": np.append(0, lengths.cumsum()), "labels": labels}.items():
        values.astype(np.int32).tofile(folder / name)


def write(shape: Shape, folder: Path) -> list[float]:
    """Returns the first rows' margins in f32."""
    config = transformers.AutoConfig.for_model(
        shape.family,
        vocab_size=shape.vocabulary,
        hidden_size=shape.hidden,
        intermediate_size=4 * shape.hidden,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        max_position_embeddings=shape.positions,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    network = load_network(folder).eval()
    for name, weight in network.state_dict().items():
        weight.numpy().tofile(folder / stored_name(name))

    sizes = [shape.family == "roberta", shape.layers, shape.hidden, shape.heads]
    sizes += [shape.vocabulary, shape.positions, shape.used_ids, shape.batch_size]
    np.asarray(sizes, np.int32).tofile(folder / "sizes")
    write_rows(shape, shape.steps * shape.batch_size, folder / "train")
    write_rows(shape, shape.predicted_rows, folder / "predict")
    with torch.no_grad():
        return network(*padded(load_rows(folder / "predict")[0][:CHECKED_ROWS])).tolist()
