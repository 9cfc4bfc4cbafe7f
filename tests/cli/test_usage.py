"""Help, mistakes on the command line, and recipe files."""

import re
from pathlib import Path

import pytest
from cli_support import TINY, assert_one_line, summary

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = ["train", "eval", "predict", "quantize", "distill", "convert", "tokenize", "embed", "info"]
COMMANDS += ["attention", "explain", "audit", "serve", "selftest"]


def test_version_and_overview(tamis):
    assert re.fullmatch(r"tamis \d+\.\d+\.\d+\n", tamis("--version").stdout)
    overview = tamis("--help").stdout
    assert all(f"\n  {command} " in overview for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_the_manual_has_every_flag(tamis, command):
    text = tamis(command, "--help").stdout
    assert f"tamis {command}" in text.split("Examples:")[1]
    flags = set(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE))
    assert "--json" in flags
    assert flags <= set(re.findall(r"--[a-z-]+", (ROOT / "docs/cli.md").read_text()))


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("", "no command"),
        ("trian", '"trian"'),
        ("train --data a.csv", "--out"),
        ("train --out m", "--data"),
        ("train --data a.csv --out", "--out needs a value"),
        ("train --data a.csv --out --json", "--out needs a value"),
        ("train --data a.csv --out m --epoch 3", '"--epoch"'),
        ("train --data a.csv --out m --epochs 0", "--epochs"),
        ("train --data a.csv --out m --epochs 2.5", '"2.5"'),
        ("train --data a.csv --out m --epochs 99999999999", "--epochs"),
        ("train --data a.csv --out m --epochs 1 --epochs 2", "one value"),
        ("train --data a.csv --out m --seed -1", "--seed"),
        ("train --data a.csv --out m --lr nan", "--lr"),
        ("train --data a.csv --out m --lr 0,001", '"0,001"'),
        ("train --data a.csv --out m --dropout 1", "--dropout"),
        ("train --data a.csv --out m --warmup 100", "--warmup"),
        ("train --data a.csv --out m --head max", "mean-max"),
        ("train --data a.csv --out m --text a,,b", "--text"),
        ("eval m", "FILE"),
        ("predict", "MODEL"),
        ("predict m a.csv b.csv", '"b.csv"'),
        ("predict m --out scores.xlsx", ".csv"),
        ("embed m --pool none --out vectors.csv", ".jsonl"),
        ("info --device cuda", "CUDA"),
        ("train --data a.csv --out m --precision int8", "int8 is for prediction"),
        ("attention m text", "--out PAGE.html"),
        ("explain m --out words.csv", ".html or .jsonl"),
        ("audit --data a.csv --out o.csv", "--model"),
        ("audit --model m --data a.csv --out o.csv --folds 21", "--folds"),
        ("quantize m --out q", "--valid"),
        ("distill m --data a.csv --valid b.csv --out s --layers 2 --student x", "give one of them"),
        ("distill m --data a.csv --valid b.csv --out s --temperature 0", "--temperature"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(tamis, tmp_path, words, named):
    assert_one_line(tamis(*words.split(), status=2, cwd=tmp_path), named)
    assert not list(tmp_path.iterdir())


def test_a_recipe_is_its_flags_and_the_command_line_wins(tamis, sentiment_file, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_bytes(
        f'\ufeffmodel = "{TINY}"\r\ndata = ["{sentiment_file}"]\r\ntext = "text"\r\nlr = 2e-4\r\n'
        "max-steps = 50\r\nbatch-size = 4\r\nno-shuffle = true\r\nvalid-fraction = 0\r\n".encode()
    )
    given = ["--batch-size", 48, "--epochs", 1, "--text", "text"]
    done = tamis("train", *given, "--recipe", recipe, "--out", tmp_path / "a", "--json")
    assert summary(done)["steps"] == 3

    flags = ["--model", TINY, "--data", sentiment_file, "--lr", 2e-4, "--no-shuffle", "--valid-fraction", 0]
    tamis("train", *given, *flags, "--out", tmp_path / "b")
    tamis("train", *given, "--recipe", recipe, "--no-shuffle=false", "--out", tmp_path / "shuffled")
    a, b, shuffled = ((tmp_path / name / "model.safetensors").read_bytes() for name in ("a", "b", "shuffled"))
    assert a == b != shuffled


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("batch_size = 8", '"batch_size"'),
        ('recipe = "other.toml"', '"recipe"'),
        ("[optimiser]\nlr = 1e-5", "sections"),
        ("seed = 1\nepochs = ", "line 2"),
        ('epochs = "many"', "epochs must be a whole number"),
        ("epochs = [1, 2]", "one value"),
        ("resume = 3", "true or false"),
        ("#" * 2_000_000, "1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_recipe_is_refused(tamis, tmp_path, text, named):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(text)
    done = tamis("train", "--recipe", recipe, "--data", "a.csv", "--out", tmp_path / "m", status=2)
    assert_one_line(done, recipe, named)


@pytest.mark.parametrize("name", ["missing.toml", "."])
def test_an_unreadable_recipe_is_refused(tamis, tmp_path, name):
    assert_one_line(tamis("train", "--recipe", tmp_path / name, status=2), "cannot read")


@pytest.mark.parametrize(
    ("name", "head"), [("sst2", "cls"), ("toxic-mbert", "mean-max"), ("toxic-xlmr", "mean-max")]
)
def test_the_shipped_recipes_run(tamis, sentiment_file, toxic_file, tmp_path, name, head):
    file = sentiment_file if name == "sst2" else toxic_file
    flags = ["--model", TINY, "--max-steps", 1, "--data", file, "--valid", file, "--out", tmp_path / "m"]
    result = summary(tamis("train", "--recipe", ROOT / f"recipes/{name}.toml", *flags, "--json"))
    assert summary(tamis("info", tmp_path / "m", "--json"))["head"] == head
    assert ("groups" in result["metrics"]) == (name != "sst2")
    assert ("before" in result) == (name == "toxic-mbert")
