"""The commands of docs/tutorial.md, as a reader types them."""

import json
import os
import re
import signal
import socket
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

from waiting import PATIENCE

ROOT = Path(__file__).resolve().parents[2]


def test_the_tutorial_ends_with_a_server_that_abstains(tamis, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = script.replace("3000", str(free.getsockname()[1]))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{tamis.path.parent}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
    with open(tmp_path / "said", "w+") as said:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", script],
            cwd=tmp_path,
            env=environment,
            stdout=said,
            stderr=said,
            start_new_session=True,
        )
        try:
            status = shell.wait(PATIENCE)
        finally:
            # A command that fails leaves the server behind.
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    output = (tmp_path / "said").read_text()
    assert status == 0, output
    billing, painting = map(json.loads, re.findall(r'\[\{"score".*?\}\]', output))
    assert (billing[0]["label"], billing[0]["chosen"]) == ("billing", True)
    assert painting[0]["abstained"] and not any(item["chosen"] for item in painting)
    labels = [line.rpartition(",")[2] for line in (tmp_path / "labelled.csv").read_text().splitlines()[1:]]
    assert len(labels) == 40
    assert sorted(count >= 4 for count in Counter(labels).values()) == [True] * 5
