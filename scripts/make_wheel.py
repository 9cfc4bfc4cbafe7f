"""Builds the self-contained wheel on Debian or Ubuntu: make_wheel.py FOLDER

auditwheel copies in the shared libraries and names the glibc floor. This adds each library's notice.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREAMBLE = """\
Tamis is under the Apache-2.0 licence. This folder has the notices of the libraries that come with it.

The packages below gave the separate shared objects in tamis.libs/, of which only the names and search paths
were changed. Any of them, the LGPL ones included, may be replaced by a compatible build under the same file
name. The last column is the distribution's source package: `apt-get source NAME=VERSION` fetches it.
arrow/ is for the libraries in tamis/lib/, which are pyarrow's without their symbol tables.
The other notices are for code that is compiled in.

"""


def run_module(*arguments: str | Path) -> None:
    # patchelf lies beside this Python, and ccache knows the compiler by the name that CMake gives it.
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {"CXX": "c++", **os.environ, "PATH": path}
    subprocess.run([sys.executable, "-m", *arguments], check=True, env=environment)


def package_of(library: Path) -> str:
    """Fails for a library that came from no package, since its licence is unknown."""
    original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    owner = subprocess.check_output(["dpkg-query", "--search", f"*-linux-gnu/{original}"], text=True)
    return owner.split(":")[0]


def add_notices(unpacked: Path) -> None:
    (metadata,) = unpacked.glob("*.dist-info")
    notices = metadata / "licenses/third-party"
    packages = sorted({package_of(library) for library in (unpacked / "tamis.libs").iterdir()})
    for package in packages:
        shutil.copy(f"/usr/share/doc/{package}/copyright", notices / f"{package}.txt")
    for notice in list(notices.glob("*.txt")):
        for name in re.findall(rb"/usr/share/common-licenses/([\w.-]*\w)", notice.read_bytes()):
            if (licence := Path("/usr/share/common-licenses", name.decode())).is_file():
                (notices / "common-licenses").mkdir(exist_ok=True)
                shutil.copy(licence, notices / "common-licenses")
    query = ["dpkg-query", "--show", "--showformat=${Package;-28}${source:Package}=${source:Version}\\n"]
    (notices / "README.txt").write_text(PREAMBLE + subprocess.check_output(query + packages, text=True))


def main() -> None:
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        plain, repaired, unpacked = (Path(scratch, name) for name in ("plain", "repaired", "unpacked"))
        run_module("pip", "wheel", "--no-deps", "-w", plain, "-C", "build-dir=build-wheel", ROOT)
        run_module("auditwheel", "repair", "-w", repaired, *plain.iterdir())
        run_module("wheel", "unpack", "-d", unpacked, *repaired.iterdir())
        (folder,) = unpacked.iterdir()
        add_notices(folder)
        subprocess.run(["strip", *folder.glob("tamis/lib/tamis/*")], check=True)
        run_module("wheel", "pack", "-d", target, folder)


if __name__ == "__main__":
    main()
