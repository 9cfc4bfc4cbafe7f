"""distill --cascade: who answers each row, the budget, the folder, and what each command makes of it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from cli_support import TINY, assert_one_line, json_rows, predict, summary, write_csv
from safetensors.numpy import load_file, save_file
from serving import Server

STORED = Path(__file__).resolve().parent.parent / "parity/format-1"
ROWS = STORED / "tasks.jsonl"
TEXTS = [json.loads(line)["text"] for line in ROWS.read_text().splitlines()]
KEPT = STORED / "cascade"
PARTS = ["config.json", "tamis-large", "tamis-small"]


def split_safetensors(path):
    """The header, and the bytes after it."""
    data = path.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    return json.loads(data[8:end]), data[end:]


def distill(tamis, teacher, out, *flags, status=0):
    words = [STORED / teacher, "--data", ROWS, "--valid", ROWS, "--threads", 1]
    student = [] if "--student" in flags else ["--layers", 1, "--max-steps", 60, "--lr", 0.01]
    return tamis("distill", *words, *student, "--cascade", "--out", out, "--json", *flags, status=status)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def margin_of(row, settings):
    """As docs/formats.md has it."""
    logits = np.array(row["logits"], dtype=np.float32).astype(float) / settings["temperature"]
    if settings["task"] == "single-label":
        return np.diff(np.sort(logits)[-2:])[0]
    thresholds = np.array(settings["thresholds"] or 0.5)
    return np.abs(logits - np.log(thresholds / (1 - thresholds))).min()


def assert_routed_by_margin(tamis, folder):
    rows, small, large = (predict(tamis, folder / part, TEXTS, "--logits") for part in ("", *PARTS[:0:-1]))
    margin = json.loads((folder / "config.json").read_text())["margin"]
    settings = json.loads((folder / "tamis-large/tamis.json").read_text())
    unsure = [margin_of(row, settings) < margin for row in small]
    assert 0 < sum(unsure) < len(TEXTS)
    for row, handed_on, first, second in zip(rows, unsure, small, large, strict=True):
        assert row == (second if handed_on else first) | {"handed_on": handed_on}
    return sum(unsure)


def changed(folder, tmp_path, **fields):
    copy = shutil.copytree(folder, tmp_path / "copy", dirs_exist_ok=True)
    (copy / "config.json").write_text(json.dumps(json.loads((copy / "config.json").read_text()) | fields))
    return copy


@pytest.mark.parametrize(
    ("teacher", "metric", "budget"),
    [("classes/model", "accuracy", 3), ("labels/model", "average_precision", 1.5)],
)
def test_unsure_rows_go_to_the_teacher_within_the_budget(tamis, tmp_path, teacher, metric, budget):
    made = summary(distill(tamis, teacher, tmp_path, "--budget", budget, "--test", ROWS))["cascade"]
    assert names_in(tmp_path) == [*PARTS, "tamis-student"]
    assert all((tmp_path / part / "tamis-int8.safetensors").exists() for part in PARTS[1:])
    handed_on = assert_routed_by_margin(tamis, tmp_path)
    whole, large = (summary(tamis("eval", tmp_path / part, ROWS, "--json")) for part in ("", "tamis-large"))
    assert (made["metric"], made["budget"]) == (metric, budget)
    assert 100 * (large[metric] - whole[metric]) <= budget - 100 / (len(TEXTS) + 1)
    assert whole["handed_on_rows"] == handed_on and "handed_on" not in large
    assert whole["handed_on"] == made["handed_on"] == made["test_comparison"]["cascade"]["handed_on"]
    assert whole[metric] == made["comparison"]["cascade"][metric]


def test_another_budget_needs_no_training_and_keeps_the_users_files(tamis, tmp_path):
    first = summary(distill(tamis, "classes/model", tmp_path, "--budget", 3))
    (tmp_path / "notes.txt").write_text("mine")
    again = summary(distill(tamis, "classes/model", tmp_path, "--budget", 100, "--resume"))
    assert (first["steps"], again["steps"]) == (60, 0)
    assert first["cascade"]["handed_on"] > again["cascade"]["handed_on"] == 0
    tamis(
        "train",
        "--model",
        STORED / "classes/base",
        "--data",
        ROWS,
        "--label",
        "topic",
        "--max-steps",
        1,
        "--out",
        tmp_path,
    )
    assert {"notes.txt", "model.safetensors"} <= set(names_in(tmp_path))
    assert not set(PARTS[1:]) & set(names_in(tmp_path))
    assert "handed_on" not in predict(tamis, tmp_path, ["w1"])[0]


def test_a_users_folder_with_a_members_name_stays(tamis, tmp_path):
    train = ["train", "--model", STORED / "classes/base", "--data", ROWS, "--label", "topic"]
    train += ["--max-steps", 1, "--out", tmp_path]
    tamis(*train)
    assert "not a cascade's" in distill(tamis, "classes/model", tmp_path, "--resume", status=2).stderr
    mine = shutil.copytree(STORED / "classes/model", tmp_path / "tamis-small")
    tamis(*train)
    assert_one_line(distill(tamis, "classes/model", tmp_path, status=2), "tamis-small: is in the way")
    assert names_in(mine) == names_in(STORED / "classes/model")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train --model MEMBER --data ROWS --label topic", "the folder of --model"),
        ("distill MEMBER --layers 1 --data ROWS --valid ROWS", "the teacher's folder"),
        ("distill MEMBER --layers 1 --data ROWS --valid ROWS --cascade", "the teacher's folder"),
        ("distill OTHER --student MEMBER --data ROWS --valid ROWS --cascade", "the folder of --student"),
        ("quantize MEMBER --valid ROWS", "holds a float model"),
    ],
)
def test_no_command_saves_over_the_member_that_it_reads(tamis, tmp_path, words, message):
    out, other = shutil.copytree(KEPT, tmp_path / "out"), STORED / "classes/model"
    shutil.rmtree(out / "tamis-large")
    member = shutil.copytree(other, out / "tamis-large")
    given = [{"MEMBER": member, "OTHER": other, "ROWS": ROWS}.get(word, word) for word in words.split()]
    assert_one_line(tamis(*given, "--out", out, status=2), message)
    assert names_in(member) == names_in(other)


def test_an_int8_teacher_is_kept_as_it_is(tamis, tmp_path):
    distill(
        tamis,
        "classes/int8",
        tmp_path,
        "--student",
        STORED / "classes/base",
        "--max-steps",
        1,
        "--budget",
        100,
    )
    weights = "tamis-int8.safetensors"
    copy, original = (
        split_safetensors(folder / weights) for folder in (tmp_path / "tamis-large", STORED / "classes/int8")
    )
    del copy[0]["__metadata__"]["tamis_crc32"]
    assert copy == original


def test_a_one_logit_teacher_and_another_tokenizer(tamis, tmp_path):
    out = tmp_path / "out"
    distill(tamis, "tuned/run", out, "--student", TINY, "--max-steps", 2, "--lr", 1e-4, "--budget", 100)
    texts = ["w1", "w2 w3", "w10 " * 7]
    rows, small = (predict(tamis, out / part, texts, "--logits") for part in ("", "tamis-small"))
    for row, own in zip(rows[:2], small, strict=False):
        assert row["logits"] == pytest.approx([own["logits"][1] - own["logits"][0]], abs=1e-6)
        assert row["scores"] == pytest.approx(own["scores"], abs=1e-6)
    # Only the student's tokenizer makes too many tokens of the last text.
    assert small[2]["truncated"]
    assert [(row["handed_on"], row["truncated"]) for row in rows] == [(False, False)] * 2 + [(True, False)]
    # The server passes the end of a long text on as the teacher's tokens.
    body = {"inputs": "w1 w2 " * 30, "truncation_direction": "Left"}
    with Server(tamis, out) as server:
        assert server.ask("/predict", body).headers["x-handed-on-inputs"] == "1"


def test_what_cannot_be_a_cascade_leaves_nothing(tamis, tmp_path):
    out = tmp_path / "out"
    assert "predicts values" in distill(tamis, "values/model", out, status=2).stderr.splitlines()[-1]
    assert_one_line(distill(tamis, "classes/model", out, "--budget", 101, status=2), "--budget is 101")
    words = ["--data", ROWS, "--valid", ROWS, "--out", out, "--budget", 1]
    assert_one_line(tamis("distill", STORED / "classes/model", *words, status=2), "give --cascade too")
    assert not names_in(tmp_path)


def test_a_student_that_misses_the_budget_is_no_model_yet(tamis, tmp_path):
    """The teacher gets every row right, and the student has the opposite logits."""
    teacher, out = STORED / "classes/model", tmp_path / "out"
    labels = [row["label"] for row in predict(tamis, teacher, TEXTS)]
    rows = write_csv(tmp_path / "rows.csv", ["text", "topic"], zip(TEXTS, labels, strict=True))
    student = shutil.copytree(teacher, tmp_path / "contrary")
    weights = load_file(teacher / "model.safetensors")
    weights |= {name: -weights[name] for name in ("classifier.weight", "classifier.bias")}
    save_file(weights, student / "model.safetensors")
    words = ["distill", teacher, "--student", student, "--data", rows, "--valid", rows, "--cascade"]
    words += ["--max-steps", 1, "--lr", 0, "--threads", 1, "--out", out, "--json"]
    assert "no cascade is saved" in tamis(*words, status=2).stderr
    assert names_in(out) == ["tamis-student"]
    tamis("predict", out, input="w1\n", status=2)
    done = tamis(*words, "--budget", 3, "--resume")
    # Two rows of 120, and the one that is held back, are 2.5 points.
    assert summary(done)["cascade"]["handed_on"] == 118 / 120
    assert "saves little" in done.stderr


def test_a_stored_cascade_gives_its_stored_answers(tamis):
    """The answers were taken with AVX2, and have the tolerance of the other stored int8 models."""
    expected = json.loads((STORED / "cascade.json").read_text())
    texts = "".join(f"{row['text']}\n" for row in expected)
    rows = json_rows(
        tamis("predict", KEPT, "--json", "--logits", input=texts, env={"DNNL_MAX_CPU_ISA": "AVX2"})
    )
    assert [row["handed_on"] for row in rows] == [row["handed_on"] for row in expected]
    actual, stored = (np.array([row["logits"] for row in side]) for side in (rows, expected))
    assert np.abs(actual - stored).max() <= 0.02 * np.ptp(stored)


def test_an_answer_does_not_depend_on_the_batch(tamis):
    together = predict(tamis, KEPT, TEXTS, "--logits")
    assert predict(tamis, KEPT, TEXTS[::-3], "--logits") == together[::-3]
    for handed_on in (False, True):
        row = [row["handed_on"] for row in together].index(handed_on)
        assert predict(tamis, KEPT, [TEXTS[row]], "--logits") == [together[row]]


def test_each_command_says_what_was_handed_on(tamis, tmp_path):
    count = assert_routed_by_margin(tamis, KEPT)
    words = f"{count} ({count / len(TEXTS):.1%}) handed on"
    done = tamis("predict", KEPT, ROWS, "--out", tmp_path / "out.csv", "--json")
    assert words in done.stderr and summary(done)["handed_on_rows"] == count
    assert words in tamis("eval", KEPT, ROWS, "--report", tmp_path / "page.html").stdout
    info = summary(tamis("info", KEPT, "--json"))
    assert (info["folder"], info["cascade"]["small"]) == (str(KEPT), str(KEPT / "tamis-small"))
    rows = predict(tamis, KEPT, TEXTS)
    with Server(tamis, KEPT) as server:
        reply = server.ask("/predict", {"inputs": [[text] for text in TEXTS]})
        assert [{one["label"]: one["score"] for one in row} for row in reply.json()] == [
            row["scores"] for row in rows
        ]
        assert reply.headers["x-handed-on-inputs"] == str(count)
        assert server.metric("tamis_handed_on_total") == count
        assert server.ask("/info").json()["cascade"]["margin"] == info["cascade"]["margin"]
        assert server.ask("/explain", {"inputs": TEXTS[0], "steps": 2}).json()["label"] == rows[0]["label"]


def test_the_model_that_answers_explains(tamis):
    texts = "".join(f"{text}\n" for text in TEXTS[:12])
    whole, large, small = (
        json_rows(tamis("explain", KEPT / part, "--json", "--steps", 4, input=texts))
        for part in ("", *PARTS[1:])
    )
    handed_on = [row["handed_on"] for row in predict(tamis, KEPT, TEXTS[:12])]
    assert set(handed_on) == {False, True}
    assert whole == [(large if one else small)[row] for row, one in enumerate(handed_on)]


@pytest.mark.parametrize(
    "words",
    [
        "embed MODEL ROWS",
        "attention MODEL w1 --json",
        "convert MODEL out --to hf",
        "quantize MODEL --valid ROWS --out out",
        "distill MODEL --data ROWS --valid ROWS --out out",
        "train --model MODEL --data ROWS --label topic --out out",
    ],
)
def test_a_command_that_takes_one_model_names_both(tamis, tmp_path, words):
    given = [{"MODEL": KEPT, "ROWS": ROWS}.get(word, word) for word in words.split()]
    last = tamis(*given, cwd=tmp_path, status=2).stderr.splitlines()[-1]
    assert "is a cascade" in last and f"{KEPT}/tamis-small or {KEPT}/tamis-large" in last
    assert not names_in(tmp_path)


def test_a_damaged_or_newer_folder_is_refused(tamis, tmp_path):
    def refusal(folder):
        return tamis("predict", folder, input="w1\n", status=2)

    assert_one_line(refusal(changed(KEPT, tmp_path, format_version=2)), "version 2 is newer")
    assert_one_line(refusal(changed(KEPT, tmp_path, margin=None)), "is damaged", "margin")
    copy = changed(KEPT, tmp_path)
    shutil.rmtree(copy / "tamis-large")
    assert_one_line(refusal(copy), "lacks its folder tamis-large")
    shutil.copytree(STORED / "labels/model", copy / "tamis-large")
    assert_one_line(refusal(copy), "the same labels")
