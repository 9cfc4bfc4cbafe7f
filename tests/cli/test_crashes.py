"""A kill at any call that writes loses nothing, and the next run ends as an unbroken one does."""

import random
import shutil
import signal

import pytest
from call_points import ROWS, STORED, contents
from cli_support import assert_one_line

MODEL = STORED / "classes/model"
DATA = ["--valid", ROWS, "--threads", 1]
STEPS = [*DATA, "--data", ROWS, "--max-steps", 6, "--lr", 0.01, "--eval-every", 2, "--save-every", 1]
TRAIN = ["train", "--model", STORED / "classes/base", "--label", "topic", "--metric", "loss", *STEPS]
DISTILL = ["distill", MODEL, "--layers", 1, *STEPS]

# Each has its words before the output's name, the folder that it replaces, and its share of 1,000 kills.
COMMANDS = {
    "train": ([*TRAIN, "--out"], None, 150),
    "train over a model": ([*TRAIN, "--out"], "labels/model", 200),
    "distill": ([*DISTILL, "--out"], "labels/model", 150),
    "cascade": ([*DISTILL, "--cascade", "--budget", 100, "--out"], "cascade", 150),
    "quantize": (["quantize", MODEL, *DATA, "--budget", 100, "--out"], "labels/int8", 150),
    **{
        to: (["convert", "--to", to, "--threads", 1, MODEL], None, 50) for to in ("hf", "tf", "torch", "onnx")
    },
}


class Victim:
    """One command, on a file system that can exchange folders or on one that cannot."""

    def __init__(self, points, place, name, exchange):
        words, earlier, _ = COMMANDS[name]
        self.points, self.place, self.exchange = points, place, exchange
        self.out = place / ("out.pt" if name == "torch" else "out")
        self.words, self.earlier = [*words, self.out], earlier and STORED / earlier
        self.calls = {}
        for kind in ("write", "name"):
            self.reset()
            self.calls[kind] = points.count(self.words, kind, exchange)
        self.unbroken = contents(place)

    def reset(self):
        shutil.rmtree(self.place, ignore_errors=True)
        self.place.mkdir()
        if self.earlier:
            (shutil.copytree(self.earlier, self.out) / "notes.txt").write_text("mine")

    def run(self, kind="write", number=-1):
        """As its user would go on. Returns whether it was killed."""
        words = self.words + (["--resume"] if self.words[0] in ("train", "distill") else [])
        done = self.points.run(words, kind, number, self.exchange, status=None)
        if done.returncode == 2 and "leave out --resume" in done.stderr:
            done = self.points.run(self.words, kind, number, self.exchange, status=None)
        assert done.returncode in (0, -signal.SIGKILL) or "exists already" in done.stderr, done.stderr
        return done.returncode == -signal.SIGKILL

    def assert_whole(self):
        if self.words[0] == "convert":
            written = {name: data for name, data in contents(self.place).items() if name[0] != "."}
            assert written in ({}, self.unbroken)
            return
        aside = self.place / "out.tamis-previous"
        assert not (self.exchange and aside.exists())
        folder = self.out if self.out.exists() else aside
        if self.earlier:
            assert (folder / "notes.txt").read_text() == "mine"
            # A new model has checksums, which predict tests.
            if not contents(self.earlier).items() <= contents(folder).items():
                assert b'"checksums"' in b"".join(file.read_bytes() for file in folder.glob("*.json"))
        if self.earlier or (folder / "config.json").exists():
            self.points.tamis("predict", folder, "--threads", 1, input="w1\n")

    def kill(self, times, generator):
        """A third of the runs that go on are killed again."""
        while times > 0:
            self.reset()
            again = True
            while times > 0 and again:
                kind = generator.choice(["write", "name"])
                killed = self.calls[kind] and self.run(kind, generator.randrange(self.calls[kind]))
                self.assert_whole()
                times -= killed
                again = killed and generator.random() < 1 / 3
            self.run()
            assert contents(self.place) == self.unbroken


@pytest.mark.parametrize("name", COMMANDS)
def test_a_few_kills(points, tmp_path, name):
    Victim(points, tmp_path / "place", name, exchange=False).kill(3, random.Random(name))


@pytest.mark.full
@pytest.mark.parametrize("exchange", [True, False], ids=["exchange", "no exchange"])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_thousand_kills(points, tmp_path, name, exchange):
    victim = Victim(points, tmp_path / "place", name, exchange)
    victim.kill(COMMANDS[name][2] // 2, random.Random(f"{name} {exchange}"))


@pytest.fixture
def half_swapped(points, tmp_path):
    """Killed after the old folder went aside, and before the new one took its place."""
    victim = Victim(points, tmp_path / "place", "quantize", exchange=False)
    for number in reversed(range(victim.calls["name"])):
        victim.reset()
        assert victim.run("name", number)
        if not victim.out.exists():
            return victim
    raise AssertionError("the folder was never aside")


def test_a_folder_that_was_left_aside_is_named_and_comes_back(tamis, half_swapped):
    out = half_swapped.out
    assert_one_line(tamis("predict", out, input="w1\n", status=2), f"{out}.tamis-previous")
    out.mkdir()
    tamis("quantize", out.with_name("absent"), "--valid", ROWS, "--out", out, status=2)
    assert contents(out) == contents(half_swapped.earlier) | {"notes.txt": b"mine"}
    assert list(out.parent.iterdir()) == [out]


def test_it_is_not_given_up_for_a_folder_that_took_its_name(tamis, half_swapped):
    half_swapped.out.mkdir()
    (half_swapped.out / "job.log").touch()
    before = contents(half_swapped.place)
    assert_one_line(tamis(*half_swapped.words, status=2), "out.tamis-previous", "move that back")
    assert contents(half_swapped.place) == before


def test_a_run_that_an_earlier_release_left_aside_goes_on_and_a_backup_stays(points, tmp_path):
    victim = Victim(points, tmp_path / "place", "train", exchange=False)
    backup = victim.out.rename(victim.place / "out.previous")
    kept = contents(backup)
    victim.run()
    assert contents(backup) == kept

    victim.reset()
    assert victim.run("write", victim.calls["write"] // 2)
    victim.out.rename(backup)
    assert "resuming after step" in points.run([*victim.words, "--resume"]).stderr
    assert contents(victim.place) == victim.unbroken
