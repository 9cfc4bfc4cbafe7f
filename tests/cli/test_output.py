"""Rows stream out in order, every write is checked, and users' text stays text."""

import json
import os
import resource
import shutil
import signal
import subprocess

import pytest
from cli_support import ONE_STEP, TINY, assert_one_line, json_rows, read_table, reviews, write_csv

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\uff1d1+1", "-inf", '=A("b","c")']
HARMLESS = [
    "-3",
    "+1.5e-3",
    "-.5",
    "a=b",
    "",
    '"=1+1"',
    'say "hi", twice',
    "two\nlines",
    "a\tb",
    "a;b",
    "007",
]


def start(tamis, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([tamis.path, *map(str, arguments)], text=True, **pipes)


def test_one_row_out_for_each_row_in_over_many_chunks(tamis, tmp_path):
    numbers = [None if i % 7 == 0 else i % 100 for i in range(1500)]
    file = write_csv(tmp_path / "rows.csv", ["id", "text"], enumerate(numbers))
    rows = json_rows(tamis("tokenize", TINY, file, "--text", "text", "--keep", "id", "--json"))
    expected = [(str(i), [] if number is None else [str(number)]) for i, number in enumerate(numbers)]
    assert [(row["id"], row["tokens"][1:-1]) for row in rows] == expected


def test_no_rows_give_a_header_alone(tamis, sentiment_model):
    assert tamis("predict", sentiment_model).stdout == "label,score_negative,score_positive\n"
    assert tamis("predict", sentiment_model, "--json").stdout == ""


def test_each_line_is_answered_before_the_next_arrives(tamis, sentiment_model):
    with start(tamis, "predict", sentiment_model, "--json") as process:
        for text, label in [("the soup was great", "positive"), ("the song was awful", "negative")]:
            print(text, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["label"] == label
    assert process.returncode == 0


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_kept_text_cannot_become_a_formula(tamis, sentiment_model, tmp_path, name, delimiter):
    file = write_csv(tmp_path / "in.csv", ["=key", "text"], [(cell, "fine") for cell in FORMULAS + HARMLESS])
    tamis("predict", sentiment_model, file, "--keep", "=key", "--out", tmp_path / name)
    cells = [row[0] for row in read_table(tmp_path / name, delimiter)]
    assert cells == ["'=key", *(f"'{cell}" for cell in FORMULAS), *HARMLESS]
    rows = json_rows(tamis("predict", sentiment_model, file, "--keep", "=key", "--json"))
    assert [row["=key"] for row in rows] == FORMULAS + HARMLESS


def test_labels_cannot_become_a_formula(tamis, tmp_path):
    rows = [(text, "=1+1" if liked else "@home") for text, _, liked in reviews()]
    file = write_csv(tmp_path / "in.csv", ["text", "label"], rows)
    tamis("train", *ONE_STEP, "--data", file, "--out", tmp_path / "m")
    assert tamis("predict", tmp_path / "m", "--columns", "scores").stdout == "'=1+1,'@home\n"
    assert tamis("predict", tmp_path / "m", "--columns", "label", input="hi").stdout.startswith("label\n'")


def test_the_input_is_never_overwritten(tamis, sentiment_model, sentiment_file, tmp_path):
    file = shutil.copy(sentiment_file, tmp_path / "in.csv")
    (tmp_path / "soft.csv").symlink_to(file)
    (tmp_path / "hard.csv").hardlink_to(file)
    for out in ("in.csv", "soft.csv", "hard.csv"):
        assert_one_line(tamis("predict", sentiment_model, file, "--out", tmp_path / out, status=2), "input")
    with open(file) as reading, open(file, "a") as appending:
        assert_one_line(tamis("predict", sentiment_model, "--out", file, stdin=reading, status=2), "input")
        assert_one_line(tamis("predict", sentiment_model, file, stdout=appending, status=2), "input")
    assert file.read_bytes() == sentiment_file.read_bytes()

    model = shutil.copytree(sentiment_model, tmp_path / "model")
    assert_one_line(tamis("predict", model, file, "--out", model / "config.json", status=2), "model's folder")


def test_replacing_a_file_keeps_its_link_and_its_permissions(tamis, sentiment_model, tmp_path):
    target, link = tmp_path / "private.csv", tmp_path / "link.csv"
    target.touch(0o600)
    link.symlink_to(target)
    tamis("predict", sentiment_model, "--out", link, input="good")
    assert link.is_symlink()
    assert (len(read_table(target)), target.stat().st_mode & 0o777) == (2, 0o600)


def test_a_failure_leaves_the_old_file(tamis, sentiment_model, sentiment_file, tmp_path):
    out = tmp_path / "out.csv"
    out.write_text("the old results")
    late_fault = b"fine\n" * 600 + b"caf\xe9\n"
    assert "line 601" in tamis("predict", sentiment_model, "--out", out, input=late_fault, status=2).stderr

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = tamis("predict", sentiment_model, sentiment_file, "--out", out, status=1, preexec_fn=fill_the_disk)
    assert_one_line(done, out, "cannot write")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the old results"]


def test_a_signal_leaves_no_part_of_a_file(tamis, sentiment_model, tmp_path):
    rows = tmp_path / "rows.txt"
    os.mkfifo(rows)
    # Opening the pipe returns once the program has opened it too, which it does after its output.
    with (
        start(tamis, "predict", sentiment_model, rows, "--out", tmp_path / "out.csv") as process,
        open(rows, "w"),
    ):
        assert len(list(tmp_path.iterdir())) == 2
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == [rows]


@pytest.mark.parametrize("words", [["--help"], ["info"], ["tokenize", TINY]], ids=lambda words: words[0])
def test_a_full_disk_or_a_closed_pipe_is_a_failure(tamis, words):
    with open("/dev/full", "w") as full:
        assert_one_line(tamis(*words, stdout=full, status=1), "standard output", "No space")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as closed:
        assert_one_line(tamis(*words, stdout=closed, status=1), "standard output", "Broken pipe")


def write_random_classifier(folder):
    import torch
    from transformers import BertConfig, BertForSequenceClassification

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "was", "great", "soup"]
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    torch.manual_seed(0)
    BertForSequenceClassification(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words) + "\n")
    return folder


@pytest.mark.full
def test_memory_does_not_grow_with_the_rows(tamis, tmp_path):
    model = write_random_classifier(tmp_path / "model")
    texts = [text for text, _, _ in reviews()]

    def peak_kilobytes(rows):
        """Read from /proc while the program waits for more: a child's ru_maxrss starts from its parent's."""
        pipe = tmp_path / f"{rows}.csv"
        os.mkfifo(pipe)
        out = tmp_path / "out.csv"
        with (
            start(tamis, "predict", model, pipe, "--keep", "id", "--out", out) as process,
            open(pipe, "w") as file,
        ):
            file.write("id,text\n")
            file.writelines(f"{i},{texts[i % len(texts)]}\n" for i in range(rows))
            file.flush()
            with open(f"/proc/{process.pid}/status") as status:
                (peak,) = (int(line.split()[1]) for line in status if line.startswith("VmHWM:"))
            file.close()
            assert process.wait() == 0
        with open(out) as file:
            assert sum(1 for _ in file) == rows + 1
        return peak

    assert peak_kilobytes(2_000_000) <= 1.1 * peak_kilobytes(200_000)
