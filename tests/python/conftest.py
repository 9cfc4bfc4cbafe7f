"""Fitted estimators that the package's tests share, and a way to run a script. No test may change them."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from python_support import LABELS, QUICK, TEXTS, TINY
from waiting import PATIENCE

from tamis import Classifier


@pytest.fixture(scope="session")
def program(tamis):
    """The command, under a name that does not hide the package's."""
    return tamis


@pytest.fixture(scope="session", autouse=True)
def children_find_the_package():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(sys.modules["tamis"].__file__).parents[1]), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session", autouse=True)
def tiny_is_cached(program):
    """A download writes to standard error, and any test may be the first."""
    program("attention", TINY, "a", "--json")


@pytest.fixture(scope="session")
def fitted():
    return Classifier(TINY, **QUICK).fit(TEXTS, LABELS)


@pytest.fixture(scope="session")
def saved(fitted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "model"
    fitted.save(folder)
    return folder


@pytest.fixture
def run_script(tmp_path):
    def run(code, *arguments):
        command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        return done

    return run
