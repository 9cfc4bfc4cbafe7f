"""The library's strings name options, and never spell a flag."""

import re
from pathlib import Path

SOURCES = [
    path
    for path in (Path(__file__).resolve().parents[2] / "src").rglob("*")
    if path.suffix in (".cpp", ".hpp", ".cu")
]
# A comment or a character is matched so that a quote in it starts no string.
TOKEN = re.compile(r"""//.*|'(?:\\.|[^'\\\n])'|"((?:\\.|[^"\\\n])*)\"""")
# These are for a shell, whichever front end shows them.
COMMAND = re.compile(r"`tamis [^`]*`|--mpi=pmix")


def strings():
    return [(path.name, text) for path in SOURCES for text in TOKEN.findall(path.read_text()) if text]


def test_no_string_spells_a_flag():
    assert [(name, text) for name, text in strings() if re.search(r"--[a-z]", COMMAND.sub("", text))] == []


def test_every_option_that_is_named_exists(tamis):
    commands = [line.split("\t")[0] for line in tamis("--complete", "").stdout.splitlines()]
    offered = "".join(tamis("--complete", command, "--").stdout for command in commands)
    options = {flag.replace("-", "_") for flag in re.findall(r"^--([\w-]+)", offered, re.MULTILINE)}
    named = {option for _, text in strings() for option in re.findall(r"@(\w+)", text)}
    assert "batch_size" in named and named - options == set()
