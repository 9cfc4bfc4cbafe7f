"""`tamis serve` when its model's folder changes, and the signal that reloads it."""

import os
import shutil
import signal

import pytest
from serving import Server, offline, scores
from waiting import PATIENCE, wait_until

TEXT = "the soup was wonderful"


@pytest.fixture
def folder(sentiment_model, tmp_path):
    return shutil.copytree(sentiment_model, tmp_path / "served")


def test_sighup_swaps_to_what_the_folder_now_holds(tamis, folder, toxic_model):
    with Server(tamis, folder) as server:
        before = server.post("/predict", TEXT)
        shutil.rmtree(folder)
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "the old model stays" in server.log())
        assert server.metric("tamis_reloads_total", outcome="failure") == 1

        shutil.copytree(toxic_model, folder)
        assert server.post("/predict", TEXT) == before
        assert server.post("/explain", TEXT, steps=2)["label"] == before[0]["label"]
        assert server.ask("/health").status == 200

        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "as generation 2" in server.log())
        (expected,) = offline(tamis, toxic_model, [TEXT])
        assert scores(server.post("/predict", TEXT)) == pytest.approx(expected["scores"], abs=1e-6)
        assert server.post("/explain", TEXT, steps=2)["label"] in expected["scores"]
        labels = server.ask("/info").json()["model_type"]["classifier"]["label2id"]
        assert labels.keys() == expected["scores"].keys()


def test_weights_copied_over_it_change_no_answer(tamis, folder, toxic_model):
    with Server(tamis, folder) as server:
        before = server.post("/predict", TEXT)
        shutil.copytree(toxic_model, folder, dirs_exist_ok=True)
        assert server.ask("/health").status == 200
        assert server.post("/predict", TEXT) == before


def test_with_a_large_vocabulary_they_are_unhealthy_until_a_reload(tamis, large_model, toxic_model, tmp_path):
    folder = shutil.copytree(large_model, tmp_path / "large")
    with Server(tamis, folder) as server:
        shutil.copytree(toxic_model, folder, dirs_exist_ok=True)
        server.ask("/health").refuses(503, "Unhealthy", "/reload")
        server.ask("/predict", {"inputs": TEXT}).refuses(424, "Backend")
        assert server.ask("/reload", {}).json()["generation"] == 2
        assert server.ask("/health").status == 200
        (expected,) = offline(tamis, toxic_model, [TEXT])
        assert scores(server.post("/predict", TEXT)) == pytest.approx(expected["scores"], abs=1e-6)


def test_the_sighup_of_a_closed_terminal_stops_it(tamis, sentiment_model):
    window, terminal = os.openpty()
    with Server(tamis, sentiment_model, stdin=terminal) as server:
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "as generation 2" in server.log())
        os.close(terminal)
        os.close(window)
        server.process.send_signal(signal.SIGHUP)
        assert server.process.wait(PATIENCE) == 0
