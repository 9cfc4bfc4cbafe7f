"""A bare Debian root, and the check that every install has to pass."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from cli_support import sentiment_rows, write_csv

ROOT = Path(__file__).resolve().parents[2]
TEXTS = "the soup was wonderful\nthe hotel was awful\n"


def run(*command, status=0, **options):
    """Returns all that it printed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == status, f"{command}:\n{done.stdout}\n{done.stderr}"
    return done.stdout if status == 0 else done.stdout + done.stderr


def bootstrap(path, release, package):
    """A minimal Debian, and one package more."""
    if os.geteuid() != 0 or not shutil.which("debootstrap"):
        pytest.skip("a minimal root needs debootstrap, and the user root")
    run("unshare", "--mount", "debootstrap", "--variant=minbase", f"--include={package}", release, path)
    return path


class Root:
    def __init__(self, path):
        self.path = path

    def command(self, *words):
        """Nothing of this environment goes in. The mounts are in a namespace that ends with the command."""
        mounts = 'for name in dev sys; do mount --rbind /$name "$0/$name"; done && exec chroot "$0" "$@"'
        isolated = ["unshare", f"--mount-proc={self.path}/proc", "sh", "-c", mounts, self.path]
        return [*isolated, "env", "-i", "-C", "/root", "PATH=/usr/sbin:/usr/bin", "HOME=/root", *words]

    def __call__(self, *words, **options):
        return run(*self.command(*words), **options)


def assert_trains_and_predicts(tamis, base_model, folder):
    """`tamis` is the words that start the program in `folder`."""
    write_csv(folder / "reviews.csv", ["text", "label"], sentiment_rows())
    flags = ["--data", "reviews.csv", "--epochs", 6, "--batch-size", 8, "--lr", 5e-4, "--threads", 1]
    run(*tamis, "train", "--model", base_model, *flags, "--out", "trained", cwd=folder)
    lines = run(*tamis, "predict", "trained", "--json", input=TEXTS, cwd=folder).splitlines()
    assert [json.loads(line)["label"] for line in lines] == ["positive", "negative"]

    pd.DataFrame({"text": TEXTS.splitlines()}).to_excel(folder / "new.xlsx", index=False)
    run(*tamis, "predict", "trained", "new.xlsx", "--keep", "text", "--out", "new.parquet", cwd=folder)
    assert list(pd.read_parquet(folder / "new.parquet")["label"]) == ["positive", "negative"]
    assert run(*tamis, "predict", "trained", "new.parquet", "--json", cwd=folder).splitlines() == lines
