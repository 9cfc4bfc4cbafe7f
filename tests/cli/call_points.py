"""Runs the program up to a chosen system call, so that a kill or a change of file comes exactly there.

It is killed at a call of the kind "write" or "name" (which changes a folder), and stops at a "read".
"""

import os
import signal
import subprocess
from pathlib import Path

STORED = Path(__file__).resolve().parents[1] / "parity/format-1"
ROWS = STORED / "tasks.jsonl"
# They hold the time that the run took.
TIMED = {"report.html", "README.md", "log.jsonl"}


def contents(place):
    """Every file's bytes and every folder, by relative name, hidden ones too."""
    return {
        str(path.relative_to(place)): path.is_file() and path.name not in TIMED and path.read_bytes()
        for path in place.rglob("*")
    }


class CallPoints:
    def __init__(self, tamis, folder):
        self.tamis, self.library = tamis, folder / "call_points.so"
        source = Path(__file__).with_suffix(".cpp")
        subprocess.run(["c++", "-std=c++20", "-shared", "-fPIC", source, "-o", self.library], check=True)

    def settings(self, kind, number, exchange=True):
        chosen = {"LD_PRELOAD": str(self.library), "POINT_KIND": kind, "POINT_NUMBER": str(number)}
        return chosen if exchange else chosen | {"NO_EXCHANGE": "1"}

    def run(self, words, kind="write", number=-1, exchange=True, status=0):
        return self.tamis(*words, env=self.settings(kind, number, exchange), status=status)

    def count(self, words, kind, exchange=True):
        """Runs it to its end."""
        return int(self.run(words, kind, exchange=exchange).stderr.rpartition("points: ")[2])

    def run_around(self, words, number, change):
        """Calls change() before a read, and returns the exit status and the messages."""
        command = [self.tamis.path, *map(str, words)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, env=os.environ | self.settings("read", number), **streams) as process:
            event = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
            try:
                assert event.si_code == os.CLD_STOPPED
                change()
            finally:
                process.send_signal(signal.SIGCONT)
            said = process.communicate()[1].decode()
        return process.returncode, said
