"""On a terminal: the progress bar, text that cannot act as escape codes, and Ctrl-C."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import termios

import pytest
from cli_support import ONE_STEP, TINY, reviews, write_csv

ERASE = "\x1b[K"
HOSTILE = "x\x1b[31m\x9b2J\x07\u202e"
SHOWN = r"x\u001b[31m\u009b2J\u0007\u202e"


def on_terminal(tamis, *arguments, columns=80, status=0, term="xterm"):
    """What the program writes to a terminal that is both its standard output and its standard error."""
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, columns))
    command = [tamis.path, *map(str, arguments)]
    streams = {"stdin": subprocess.DEVNULL, "stdout": device, "stderr": device}
    shown = b""
    with subprocess.Popen(command, env=os.environ | {"TERM": term}, **streams) as process:
        os.close(device)
        with contextlib.suppress(OSError):  # how a terminal says that the other side has closed
            while block := os.read(screen, 65536):
                shown += block
    os.close(screen)
    assert process.returncode == status, shown
    return shown.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_the_bar_fits_the_terminal_and_is_taken_down(tamis, sentiment_file, tmp_path, columns):
    flags = ["--model", TINY, "--data", sentiment_file, "--max-steps", 4, "--out", tmp_path / "m"]
    shown = on_terminal(tamis, "train", *flags, columns=columns)
    bars = re.findall(r"\r(step [^\r\n]*?)\x1b\[K(?=(.))", shown, re.DOTALL)
    assert re.match(r"step 1/4 \[#+-+\]  loss \d\.\d{4}", bars[0][0])
    assert re.match(r"step 4/4 \[#+\]", bars[-1][0])
    assert all(len(bar) < columns and following == "\r" for bar, following in bars)
    if columns >= 80:
        assert re.search(r"[\d,]+ tokens/s  \d+:\d\d left", bars[0][0])


def test_a_dumb_terminal_gets_plain_lines(tamis, sentiment_file, tmp_path):
    shown = on_terminal(
        tamis, "train", *ONE_STEP, "--data", sentiment_file, "--out", tmp_path / "m", term="dumb"
    )
    assert "\nstep 1/1  loss" in shown
    assert ERASE not in shown


def test_predictions_are_laid_out_for_reading(tamis, sentiment_model, tmp_path):
    file = write_csv(tmp_path / "in.csv", ["text"], [["the soup was great"], ["awful " * 40]])
    first, second = on_terminal(tamis, "predict", sentiment_model, file).splitlines()
    assert re.fullmatch(r"positive \d\.\d{4}  the soup was great", first)
    assert re.fullmatch(r"negative \d\.\d{4}  (awful ){11}awf\.\.\.", second)


def test_users_text_cannot_act_on_the_terminal(tamis, tmp_path):
    rows = [(text + HOSTILE, HOSTILE + str(liked), HOSTILE + topic) for text, topic, liked in reviews()[:40]]
    file = write_csv(tmp_path / f"{HOSTILE}.csv", ["text", "label", HOSTILE], rows)
    model, names = tmp_path / HOSTILE, tmp_path / "names.txt"
    names.write_text(f"{HOSTILE}False\n{HOSTILE}True\n")
    train = ["train", *ONE_STEP, "--data", file, "--text", "text", "--by", HOSTILE, "--out", model]
    for words, status in [
        (train, 2),  # for its labels' unbalanced bracket
        ([*train, "--labels", names], 0),
        (["eval", model, file, "--by", HOSTILE], 0),
        (["eval", model, file, "--by", HOSTILE, "--json"], 0),
        (["predict", model, file, "--keep", HOSTILE], 0),
        (["predict", model, file, "--keep", HOSTILE, "--json"], 0),
        (["tokenize", model, file, "--keep", HOSTILE], 0),
        (["info", model], 0),
        (["predict", model, file, "--keep", "absent"], 2),
        ([HOSTILE], 2),
    ]:
        shown = on_terminal(tamis, *words, status=status).replace(ERASE, "")
        assert SHOWN in shown, words
        assert not set("\x1b\x9b\x07\u202e") & set(shown), words


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1], ids=lambda one: one.name
)
def test_a_signal_stops_training_and_says_how_to_go_on(tamis, sentiment_file, tmp_path, number):
    command = [tamis.path, "train", "--model", TINY, "--data", sentiment_file, "--max-steps", "1000000"]
    with subprocess.Popen(
        [*command, "--out", tmp_path / "m"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # the tests may run under nohup
    ) as process:
        assert any(line.startswith("step 1/") for line in process.stderr)
        process.send_signal(number)
        last = process.stderr.read().splitlines()[-1]
    assert process.returncode == 1
    assert last.startswith("tamis: ") and "--resume" in last


def test_a_second_signal_ends_the_run_at_once(tamis, tmp_path):
    rows = tmp_path / "rows.csv"
    os.mkfifo(rows)
    command = [tamis.path, "train", "--model", TINY, "--data", rows, "--out", tmp_path / "m"]
    # The run waits for rows that never come, so it cannot act on the first signal.
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, open(rows, "w"):
        process.terminate()
        assert any("second signal" in line for line in process.stderr)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(timeout=0.3)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
