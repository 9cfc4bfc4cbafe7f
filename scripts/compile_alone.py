#!/usr/bin/env python3
"""Compiles each source file and header by itself, since a unity build hides a missing include.

Usage: compile_alone.py BUILD_FOLDER [PATTERN]
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
# Precompiled, but only for the files that include them anyway, so that none is hidden.
SLOW_HEADERS = [
    "gmock/gmock.h",
    "nlohmann/json.hpp",
    "fmt/format.h",
    "fmt/core.h",
    "filesystem",
    "functional",
    "string",
]
FEWEST_TO_PRECOMPILE = 4


def sources_and_command(build: Path) -> tuple[set[Path], list[str]]:
    """The sources of every target, and one command with all their include folders and definitions."""
    sources: set[Path] = set()
    flags: dict[str, None] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        sources.update(map(Path, INCLUDE.findall(unit.read_text())) if "Unity" in unit.parts else [unit])
        compiler, *words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags |= dict.fromkeys(word for word in words if word.startswith(("-I", "-isystem", "-D", "-std=")))
    return sources, [compiler, *flags]


class Compiler:
    def __init__(self, command: list[str]) -> None:
        self.command = command

    def __call__(self, *words: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self.command, *map(str, words)], input=text, capture_output=True, text=True)

    def on(self, file: Path, *words: str | Path) -> subprocess.CompletedProcess[str]:
        return self(*words, "-x", "c++", "-", text=f'#include "{file}"\n')

    def included_by(self, file: Path) -> list[Path]:
        """In the order in which they are met."""
        return [Path(name) for name in shlex.split(self.on(file, "-M").stdout.replace("\\\n", ""))[1:]]


def is_our_header(path: Path, build: Path) -> bool:
    """One with no guard is a part of the file that includes it, and device code needs nvcc."""
    ours = path.is_relative_to(ROOT) and not path.is_relative_to(build)
    return ours and not path.match("cuda/kernels/*") and "#pragma once" in path.read_text()


def main() -> int:
    build, pattern = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])
    sources, command = sources_and_command(build)
    compiler = Compiler(command)
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(jobs) as pool, tempfile.TemporaryDirectory() as scratch:
        included = dict(zip(sources, pool.map(compiler.included_by, sources), strict=True))
        headers = {path for path in set().union(*included.values()) if is_our_header(path, build)}
        # A source's first include is compiled alone with it.
        for source in sources:
            if first := re.search(r'^#include (.)(.+)[">]', source.read_text(), re.MULTILINE):
                headers -= {path for path in included[source] if first[1] == '"' and path.match(first[2])}
        included |= zip(headers, pool.map(compiler.included_by, headers), strict=True)
        slow = {
            file: tuple(
                name for name in SLOW_HEADERS if any(str(path).endswith("/" + name) for path in paths)
            )
            for file, paths in included.items()
            if re.search(pattern, str(file))
        }

        def precompile(names: tuple[str, ...]) -> list[str]:
            header = Path(scratch, "_".join(names).replace("/", "-") + ".hpp")
            header.write_text("".join(f"#include <{name}>\n" for name in names))
            compiler(header).check_returncode()
            return ["-include", str(header)]

        common = [names for names, count in Counter(slow.values()).items() if count >= FEWEST_TO_PRECOMPILE]
        ready = dict(zip(common, pool.map(precompile, common), strict=True))
        results = pool.map(lambda file: compiler.on(file, "-fsyntax-only", *ready.get(slow[file], [])), slow)
        failures = [result.stderr for result in results if result.returncode != 0]
    print(*failures, f"{len(slow) - len(failures)} of {len(slow)} files compile alone", sep="\n")
    return 1 if failures or not slow else 0


if __name__ == "__main__":
    sys.exit(main())
