"""The wheel in a bare Debian root, and `pip install` from a git URL."""

import http.server
import os
import re
import shutil
import ssl
import sys
import threading
import zipfile

import pyarrow
import pytest
from install_support import ROOT, assert_trains_and_predicts, run

pytestmark = pytest.mark.full

FROM_PYTHON = """
import csv, importlib.util, tamis
assert not importlib.util.find_spec("torch") and not importlib.util.find_spec("transformers")
texts, labels = zip(*list(csv.reader(open("reviews.csv")))[1:])
classifier = tamis.Classifier("trained", epochs=1).fit(texts, labels)
print(*classifier.predict(["the soup was wonderful"]), "<html" in classifier.evaluate(texts, labels).html)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, ROOT / "scripts/make_wheel.py", folder)
    (path,) = folder.iterdir()
    return path


@pytest.fixture(scope="module")
def installed(bare, wheel):
    """The root has no way to the package index, so it is handed the files."""
    run(
        sys.executable,
        "-m",
        "pip",
        "download",
        "--dest",
        bare.path / "wheels",
        wheel,
        "scikit-build-core",
        "nanobind",
        f"pyarrow=={pyarrow.__version__}",
        "cmake",
        "ninja",
    )
    bare("python3", "-m", "venv", "/venv")
    bare("/venv/bin/pip", "install", "--no-compile", "--no-index", "--find-links=/wheels", "tamis")
    return bare


def test_the_wheels_size_floor_and_notices(wheel):
    assert wheel.stat().st_size < 40_000_000
    assert re.search(r"-manylinux_2_\d+_", wheel.name)
    archive = zipfile.ZipFile(wheel)
    names = archive.namelist()
    assert {"tamis/py.typed", "tamis/_core.pyi", "tamis/spark.py"} <= set(names)
    notices = {
        name.split("/third-party/")[1]: archive.read(name) for name in names if "/third-party/" in name
    }
    for library, notice in [("libcsv", "libcsv3.txt"), ("libgnutls", "libgnutls30.txt")]:
        assert any(name.startswith(f"tamis.libs/{library}-") for name in names)
        assert b"LGPL" in notices[notice] and library.encode() in notices["README.txt"]
    assert {"nanobind.txt", "robin-map.txt", "libcli11-dev.txt", "common-licenses/LGPL-2.1"} <= set(notices)
    assert "arrow/NOTICE.txt" in notices
    assert not re.search("cuda|cublas|libmpi", " ".join(names))


def test_the_wheel_needs_none_of_our_packages(installed):
    assert not re.search("libdnnl|libcurl|libgomp|libfmt|libcsv|libhwy", installed("ldconfig", "-p"))
    assert_trains_and_predicts(installed.command("/venv/bin/tamis"), "base", installed.path / "root")
    assert installed("/venv/bin/python", "-c", FROM_PYTHON) == "positive True\n"


class NoModels(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.reached = True
        self.send_error(404)

    do_HEAD = do_GET


@pytest.fixture
def hub(tmp_path):
    """An HTTPS server on loopback, whose certificate is tmp_path/hub.pem."""
    key, certificate = tmp_path / "key.pem", tmp_path / "hub.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        key,
        "-out",
        certificate,
        *subject,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), NoModels) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_the_wheel_finds_certificates_at_run_time(installed, hub, tmp_path):
    def trusted(*variables):
        hub.reached = False
        endpoint = f"HF_ENDPOINT=https://127.0.0.1:{hub.server_port}"
        said = installed(endpoint, *variables, "sh", "-c", "! /venv/bin/tamis info some/model 2>&1")
        assert hub.reached or "certificate" in said
        return hub.reached

    shutil.copy(tmp_path / "hub.pem", installed.path)
    assert not trusted()
    assert trusted("SSL_CERT_FILE=/hub.pem")
    # As on Fedora.
    shutil.rmtree(installed.path / "etc/ssl/certs")
    (installed.path / "etc/pki/tls/certs").mkdir(parents=True)
    shutil.copy(tmp_path / "hub.pem", installed.path / "etc/pki/tls/certs/ca-bundle.crt")
    assert trusted()


def test_a_build_names_every_missing_package(installed):
    run("git", "clone", "--quiet", ROOT, installed.path / "source")
    said = installed("/venv/bin/pip", "install", "--no-index", "--find-links=/wheels", "/source", status=1)
    named = set(re.search(r"sudo apt-get install (.*)", said)[1].split())
    listed = (ROOT / "scripts/packages.txt").read_text()
    assert {"g++", "pkg-config", "python3-dev", "libdnnl-dev", "libcsv-dev"} <= named <= set(listed.split())


def test_an_install_from_git(base_model, tmp_path):
    """It installs the last commit."""
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    # With these, ccache sees the paths of any other build.
    environment = os.environ | {"TMPDIR": str(tmp_path), "CCACHE_BASEDIR": str(tmp_path)}
    environment |= {"SKBUILD_BUILD_DIR": "build", "CXX": "c++"}
    run(tmp_path / "venv/bin/pip", "install", "--no-compile", f"git+{ROOT.as_uri()}", env=environment)
    assert_trains_and_predicts([tmp_path / "venv/bin/tamis"], base_model, tmp_path)
    assert run(tmp_path / "venv/bin/python", "-I", "-c", FROM_PYTHON, cwd=tmp_path) == "positive True\n"
