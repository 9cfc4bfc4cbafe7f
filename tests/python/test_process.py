"""The package as a guest in a process: threads, Ctrl-C, progress, fork, torch, and the command."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from python_support import LABELS, NEW, ONE_STEP, TEXTS, TINY
from waiting import PATIENCE, wait_until

import tamis


def test_other_threads_run_during_a_call(fitted):
    """Python is told never to take the GIL away, so the thread runs only if the call gives it up."""
    model, texts, begun, ran = fitted.model_, [["word " * 500] * 20], threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(begun.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        begun.set()
        assert not ran
        # Sleeping would give the GIL up too.
        deadline = time.monotonic() + PATIENCE
        while not ran and time.monotonic() < deadline:
            model._core.predict(texts)
        assert ran
    finally:
        sys.setswitchinterval(interval)


def test_threads_share_a_model(fitted):
    expected = fitted.predict_proba(TEXTS)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda text: fitted.predict_proba([text])[0], TEXTS))
    np.testing.assert_allclose(found, expected, atol=1e-5)


ENDLESS = {
    "fit": lambda one: one.set_params(max_steps=10**8, valid_fraction=0).fit(TEXTS, LABELS),
    "audit": lambda one: one.set_params(max_steps=10**8).audit(TEXTS, LABELS),
    "predict": lambda one: one.predict(["word " * 500] * 100_000),
    "explain": lambda one: one.explain(["word " * 500] * 1000, steps=1024),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("call", ENDLESS.values(), ids=ENDLESS)
def test_ctrl_c_interrupts_and_leaves_nothing(call, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    classifier = tamis.Classifier.load(saved, verbose=False, threads=1)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    # By processor time the call is then past its set-up, whatever the load.
    clock, ended = time.pthread_getcpuclockid(threading.get_ident()), threading.Event()
    busy_at = time.clock_gettime(clock) + 0.5

    def press_ctrl_c():
        wait_until(lambda: ended.is_set() or time.clock_gettime(clock) > busy_at)
        if not ended.is_set():
            os.kill(os.getpid(), signal.SIGINT)

    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=press_ctrl_c).start()
            call(classifier)
    finally:
        ended.set()
        signal.signal(signal.SIGINT, previous)
    assert classifier.predict(NEW).tolist() == ["positive", "negative"]
    assert not list(tmp_path.iterdir())


def test_a_program_may_end_while_daemon_threads_are_in_calls(saved, run_script, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    code = """
        import atexit, sys, threading, time
        atexit.register(lambda: print(*load().predict(["the soup was wonderful"])))
        import tamis

        def load():
            endless = {"max_steps": 10**8, "valid_fraction": 0}
            return tamis.Classifier.load(sys.argv[1], **endless, threads=1, verbose=False)

        def repeat(call, classifier):
            while True:
                call(classifier)

        for call in (
            lambda one: one.fit(["good", "bad"], [1, 0]),
            lambda one: one.predict(["good"] * 100),
            lambda one: one.attention("good"),
        ):
            thread = threading.Thread(target=repeat, args=(call, load()), daemon=True)
            thread.start()
            while time.clock_gettime(time.pthread_getcpuclockid(thread.ident)) < 0.15:
                time.sleep(0.01)
    """
    done = run_script(code, saved)
    assert (done.stdout, done.stderr) == ("positive\n", "") and not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_progress_goes_to_standard_error_in_pythons_words(capfd):
    tamis.Classifier(TINY, max_steps=5).fit(TEXTS, LABELS)
    out, err = capfd.readouterr()
    assert out == "" and "5/5" in err and "validation at step 5" in err
    assert "valid_fraction" in err and "--" not in err and "report.html" not in err
    tamis.Classifier(TINY, max_steps=5, verbose=False).fit(TEXTS, LABELS).predict(NEW)
    assert capfd.readouterr() == ("", "")


def test_a_failure_that_is_not_the_callers():
    with pytest.raises(tamis.Error, match="diverged.*learning_rate") as caught:
        tamis.Classifier(TINY, **ONE_STEP | {"max_steps": 20}, learning_rate=1e30).fit(TEXTS, LABELS)
    assert not isinstance(caught.value, ValueError)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_predicts_and_trains_while_the_parent_is_busy(saved):
    classifier = tamis.Classifier.load(saved, threads=2)
    expected, done = classifier.predict_proba(TEXTS), threading.Event()

    def keep_busy():
        while not done.is_set():
            classifier.predict(TEXTS)

    def child():
        np.testing.assert_array_equal(classifier.predict_proba(TEXTS), expected)
        assert tamis.Classifier(TINY, **ONE_STEP | {"threads": 2}).fit(TEXTS, LABELS).n_iter_ == 1

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        children = [multiprocessing.get_context("fork").Process(target=child) for _ in range(2)]
        for process in children:
            process.start()
        done.set()
        busy.result()
    for process in children:
        process.join(PATIENCE)
        process.kill()
    assert [process.exitcode for process in children] == [0, 0]


@pytest.mark.parametrize("first", ["torch", "tamis._core"])
def test_beside_torch_in_either_order(first, fitted, saved, run_script, monkeypatch):
    # oneDNN brings OpenMP, as torch does.
    monkeypatch.setenv("TAMIS_PRODUCTS", "onednn")
    code = f"""
        import {first}, sys, torch, tamis
        torch.set_num_threads(2)
        product = lambda: (torch.ones(300, 300) @ torch.ones(300, 300)).mean().item()
        assert product() == 300
        print(*tamis.Model(sys.argv[1], threads=2, precision="f32").scores(sys.argv[2:]).argmax(axis=1))
        assert product() == 300 and torch.get_num_threads() == 2
    """
    assert run_script(code, saved, *NEW).stdout == "1 0\n"


def test_no_framework_is_imported(run_script):
    code = """
        import sys, tamis
        assert "numpy" not in sys.modules
        tamis.Classifier(sys.argv[1], max_steps=1).fit(["good", "bad"], [1, 0]).predict(["fine"])
        print(*{"torch", "transformers", "tokenizers", "huggingface_hub", "pyspark"} & set(sys.modules))
    """
    assert run_script(code, TINY).stdout == "\n"


def test_the_package_brings_the_command(program):
    done = subprocess.run([sys.executable, "-m", "tamis", "--version"], capture_output=True, text=True)
    assert done.stdout == f"tamis {tamis.__version__}\n" == program("--version").stdout
    assert subprocess.run([sys.executable, "-m", "tamis", "trian"], capture_output=True).returncode == 2


def test_every_public_name_loads():
    assert [getattr(tamis, name).__name__ for name in tamis.__all__] == tamis.__all__
