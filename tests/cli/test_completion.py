"""Shell completion offers what the help lists, in the real shells."""

import os
import re
import subprocess

import pexpect
import pytest
from cli_support import assert_one_line
from waiting import PATIENCE


def offered(tamis, *words):
    return [line.split("\t")[0] for line in tamis("--complete", *words).stdout.splitlines()]


def test_every_command_has_examples_and_completes_its_flags(tamis):
    commands = re.findall(r"^  (\w+)  ", tamis("--help").stdout, re.MULTILINE)
    assert offered(tamis, "") == commands and "train" in commands
    for command in commands:
        text = tamis(command, "--help").stdout
        assert f"tamis {command}" in text.split("Examples:")[1]
        flags = re.findall(r"^  (?:-h,)?(--[a-z-]+)", text, re.MULTILINE)
        assert sorted(offered(tamis, command, "-")) == sorted(flags)


def test_an_unknown_shell_is_refused(tamis):
    assert_one_line(tamis("completion", "csh", status=2), "bash|zsh|fish")


SET_UP = {
    "bash": (["bash", "--norc", "-i"], "source <(tamis completion bash)"),
    "zsh": (["zsh", "-f", "-i"], "autoload -U compinit; compinit -u -D; source <(tamis completion zsh)"),
}
LINES = {
    "tamis qua": "tamis quantize",
    "tamis help dis": "tamis help distill",
    "tamis completion z": "tamis completion zsh",
    "tamis train --freez": "tamis train --freeze-layers",
    "tamis train --head mean-m": "tamis train --head mean-max",
    "tamis train --schedule=c": "tamis train --schedule=constant",
    "tamis train --data rev": "tamis train --data reviews.csv",
    "tamis train --data=rev": "tamis train --data=reviews.csv",
    "tamis eval m rev": "tamis eval m reviews.csv",
}


@pytest.fixture
def place(tamis, tmp_path):
    (tmp_path / "reviews.csv").touch()
    changes = {"PATH": f"{tamis.path.parent}:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "xterm"}
    return {"cwd": tmp_path, "env": os.environ | changes}


@pytest.mark.parametrize("shell", ["bash", pytest.param("zsh", marks=pytest.mark.full)])
def test_the_tab_key(shell, place):
    command, set_up = SET_UP[shell]
    terminal = pexpect.spawn(command[0], command[1:], timeout=PATIENCE, encoding="utf-8", **place)
    terminal.sendline(f"{set_up}; PS1=ready$((1+1))")
    for typed, expected in LINES.items():
        terminal.expect("ready2")
        # Ctrl-A goes to the line's start, so the completed line is printed and not run.
        terminal.sendline(f"{typed}\t\x01echo got$((1+1)) ")
        terminal.expect(r"got2 ([^\r]*)\r")
        assert terminal.match[1] == expected
    terminal.close()


@pytest.mark.full
def test_fish(place):
    for typed, expected in LINES.items():
        script = f"tamis completion fish | source; complete --do-complete '{typed}'"
        found = subprocess.check_output(["fish", "--no-config", "-c", script], text=True, **place)
        assert found.splitlines()[0].split("\t")[0] == expected.split()[-1]
