"""Fixtures that every Python test shares: the program, the public data sets and a browser."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from browser import Pages
from playwright.sync_api import sync_playwright
from waiting import PATIENCE

ROOT = Path(__file__).resolve().parent.parent

# The expected values are the processor's, so `--device auto` must find no GPU.
os.environ["CUDA_VISIBLE_DEVICES"] = ""


class Program:
    """Runs `tamis` as a user would, and asserts its exit status."""

    def __init__(self, path):
        self.path = path

    def __call__(self, *arguments, input=None, status=0, env=None, **options):
        """`env` adds to the environment; other options go to subprocess.run. `status=None` accepts any."""
        command = [str(self.path), *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        if "stdin" not in options:
            options["input"] = input.encode() if isinstance(input, str) else input or b""
        done = subprocess.run(command, env=os.environ | (env or {}), check=False, **options)
        # Decoded here, since text mode would turn a carriage return into a newline.
        done.stdout, done.stderr = (done.stdout or b"").decode(), (done.stderr or b"").decode()
        assert status in (None, done.returncode), (
            f"{' '.join(command)} exited with {done.returncode}, not {status}:\n{done.stderr}"
        )
        return done


@pytest.fixture(scope="session")
def tamis():
    path = Path(os.environ.get("TAMIS_BIN") or ROOT / "build/bin/tamis").resolve()
    if not path.is_file():
        pytest.fail(f"{path} does not exist: run `make`, or set TAMIS_BIN", pytrace=False)
    return Program(path)


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("TAMIS_DATA")
    if not folder:
        pytest.skip("TAMIS_DATA does not name the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, timeout=1000 * PATIENCE)


@pytest.fixture
def pages(chromium):
    opener = Pages(chromium)
    yield opener
    opener.close()
