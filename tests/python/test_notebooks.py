"""Runs the example notebooks in a real kernel, on a tiny model and made-up rows in the data sets' layouts."""

from pathlib import Path

import nbformat
import pytest
from cli_support import reviews, write_csv
from nbclient import NotebookClient
from python_support import TINY
from traitlets.config import Config
from waiting import PATIENCE

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def write_sst2(folder):
    for name in ("train", "dev"):
        rows = [f"{text} \t{int(liked)}\n" for text, _, liked in reviews()]
        (folder / f"{name}.tsv").write_text("".join(["sentence\tlabel\n", *rows]))


def write_jigsaw(folder):
    rows = [(i, text, topic, int(not liked)) for i, (text, topic, liked) in enumerate(reviews())]
    for name in ("train", "validation"):
        write_csv(folder / f"{name}.csv", ["id", "comment_text", "lang", "toxic"], rows)


@pytest.mark.parametrize(
    ("name", "write_data", "check", "pages", "made"),
    [
        ("sst2", write_sst2, "accuracy > 0.9", 3, "sst2-model.onnx"),
        ("toxic-comments", write_jigsaw, "evaluation.scores['auc'] > 0.9", 2, "scores.csv"),
    ],
    ids=["sst2", "toxic-comments"],
)
def test_a_notebook_runs_and_shows_its_pages(
    name, write_data, check, pages, made, tmp_path, tmp_path_factory
):
    write_data(tmp_path)
    notebook = nbformat.read(EXAMPLES / f"{name}.ipynb", as_version=4)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    parameters.source += f"\nDATA, MODEL, EPOCHS, LEARNING_RATE = '.', {TINY!r}, 12, 1e-3"
    notebook.cells.append(nbformat.v4.new_code_cell(f"assert {check}"))
    timeouts = dict.fromkeys(("timeout", "startup_timeout", "iopub_timeout"), PATIENCE)
    # Jupyter lets go of its ports before the kernel takes them, so another test might get one.
    sockets = Config(
        KernelManager={"transport": "ipc", "connection_file": str(tmp_path_factory.mktemp("k") / "k")}
    )
    NotebookClient(notebook, config=sockets, resources={"metadata": {"path": tmp_path}}, **timeouts).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs) == pages
    assert any("training: 100%" in output.get("text", "") for output in outputs)
    assert (tmp_path / made).is_file()
