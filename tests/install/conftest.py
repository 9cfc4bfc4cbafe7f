"""The base model and the bare Debian root that the installs are tried with."""

import os
import platform
import shutil
from pathlib import Path

import pytest
from cli_support import TINY, summary
from install_support import Root, bootstrap, run


@pytest.fixture(scope="session")
def base_model(tamis):
    return Path(summary(tamis("info", TINY, "--json"))["folder"])


@pytest.fixture(scope="session")
def bootstrapped():
    """This machine's release of Debian, with Python and no library that Tamis asks for. It is made once."""
    release = platform.freedesktop_os_release()
    if release["ID"] != "debian":
        pytest.skip("the packages are tried only on Debian")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tamis")
    path = cache / f"root-{release['VERSION_CODENAME']}"
    if not path.exists():
        partial = path.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        bootstrap(partial, release["VERSION_CODENAME"], "python3-venv").rename(path)
    return path


@pytest.fixture(scope="module")
def bare(bootstrapped, base_model, tmp_path_factory):
    """A copy of that root, with the base model in /root/base."""
    path = tmp_path_factory.mktemp("bare") / "root"
    run("cp", "-a", bootstrapped, path)
    shutil.copytree(base_model, path / "root/base")
    yield Root(path)
    shutil.rmtree(path)
