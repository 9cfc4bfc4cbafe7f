"""The README's two commands, in a Debian that has nothing but make."""

import os
import shutil
from pathlib import Path

import pytest
from install_support import ROOT, Root, bootstrap, run

pytestmark = pytest.mark.full

# How this machine reaches its package mirrors and the Hub. Nothing else of it goes into the root.
NETWORK_FILES = ["/etc/resolv.conf", "/etc/hosts", "/etc/pip.conf", "/usr/local/share/ca-certificates"]
NETWORK_VARIABLES = ("HF_ENDPOINT", "HF_HUB_DISABLE_XET", "_TIMEOUT", "_PROXY", "_INDEX_URL")
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


@pytest.fixture
def fresh(tmp_path):
    root = Root(bootstrap(tmp_path / "root", "bookworm", "make"))
    for name in filter(os.path.exists, NETWORK_FILES):
        run("cp", "--recursive", "--dereference", "--parents", name, root.path)
    # What a clone would hold, with the changes that are not yet committed.
    for name in run("git", "-C", ROOT, "ls-files", "-z", "-co", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            target = Path(root.path, "root/tamis", name)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target)
    yield root
    shutil.rmtree(root.path)


def test_make_demo_then_make_test(fresh):
    passed_on = [
        f"{name}={value}" for name, value in os.environ.items() if name.upper().endswith(NETWORK_VARIABLES)
    ]
    passed_on += [f"{name}={CERTIFICATES}" for name in ("PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")]
    assert "label" in fresh(*passed_on, "make", "-C", "tamis", "demo")
    print(fresh(*passed_on, "make", "-C", "tamis", "test")[-3000:])
