"""Waiting for other processes and threads, on a machine that may be loaded to any degree."""

import fcntl
import os
import subprocess
import time

PATIENCE = 600  # seconds; it only ends a test that hangs


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def process_state(pid):
    """The kernel's letter, such as R, T for stopped or Z for ended; Z too once the process is gone."""
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


class Paced:
    """A process that is never more than one message ahead of the test, so it cannot end unobserved.

    Its standard error is a pipe of packets, with room for one.
    """

    def __init__(self, command, **options):
        self.reading, writing = os.pipe2(os.O_DIRECT | os.O_CLOEXEC)
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 1)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": writing}
        self.process = subprocess.Popen(list(map(str, command)), **streams, **options)
        os.close(writing)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.reading)
        self.process.terminate()
        self.process.wait(PATIENCE)

    def messages(self):
        while message := os.read(self.reading, 1 << 16):
            yield message.decode()

    def run_until(self, beginning):
        said = ""
        for message in self.messages():
            if message.startswith(beginning):
                return
            said += message
        raise AssertionError(said)

    def run_to_the_end(self):
        said = "".join(self.messages())
        self.process.wait(PATIENCE)
        return said
