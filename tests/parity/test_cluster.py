"""Several ranks give one process's result, and stop, fail and resume as one."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from ranks import mpirun
from safetensors.torch import load_file
from tiny_models import STATE, distance, random_texts, read_state, write_rows
from waiting import PATIENCE, Paced, process_state, wait_until


@pytest.fixture(scope="module")
def flags(tiny_model, tmp_path_factory):
    """Dropout is on, and each epoch's last batch is one row."""
    folder = tmp_path_factory.mktemp("cluster")

    def rows(name, count, seed):
        texts = random_texts(count, 40, seed)
        return write_rows(folder / name, text=texts, label=[int(text.split()[0][1:]) % 3 for text in texts])

    files = ["--data", rows("train.jsonl", 49, 0), "--valid", rows("valid.jsonl", 20, 1)]
    settings = ["--batch-size", 16, "--lr", 1e-3, "--metric", "loss", "--precision", "f32", "--threads", 1]
    return ["--model", tiny_model("roberta"), *files, *settings, "--json"]


def launch(tamis, *words, cwd=None):
    program, environment = mpirun(tamis)
    return subprocess.run(
        [program, *map(str, words)],
        env=environment,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def on_ranks(tamis, ranks, *words):
    done = launch(tamis, "-n", ranks, tamis.path, *words) if ranks > 1 else tamis(*words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def weights(folder):
    # The keys' biases have no true gradient, and Adam blows their rounding noise up.
    tensors = load_file(folder / "model.safetensors")
    return torch.cat([tensors[name].flatten() for name in sorted(tensors) if "key.bias" not in name])


def assert_same_model(one, other, base):
    """As against PyTorch: within 1e-3 of the distance moved."""
    assert distance(weights(one) - weights(base), weights(other) - weights(base)) < 1e-3


def test_ranks_fit_one_head_and_keep_to_one_clock(tamis, flags, tmp_path):
    words = ["train", *flags, "--head", "mean-norm", "--epochs", 1]
    alone, shared = (on_ranks(tamis, ranks, *words, "--out", tmp_path / str(ranks)) for ranks in (1, 2))
    assert shared["metrics"]["loss"] == pytest.approx(alone["metrics"]["loss"], rel=0.01)
    timed = on_ranks(
        tamis, 2, "train", *flags, "--max-steps", 10**9, "--time", "1s", "--out", tmp_path / "timed"
    )
    assert timed["best_step"] == timed["steps"] < 10**9


@pytest.mark.parametrize(
    ("ranks", "more"),
    [
        (2, ["--epochs", 3]),
        (3, ["--epochs", 3, "--eval-before"]),
        (2, ["--epochs", 3, "--token-budget", 60, "--class-weights", "balanced"]),
        (3, ["--epochs", 2, "--token-budget", 60, "--freeze-layers", 1]),
        (3, ["--epochs", 2, "--max-length", 16, "--long-text", "windows"]),
        (3, ["--epochs", 30, "--patience", 2]),
    ],
)
def test_ranks_give_the_result_of_one_process(tamis, flags, tmp_path, ranks, more):
    alone = on_ranks(tamis, 1, "train", *flags, *more, "--out", tmp_path / "alone")
    shared = on_ranks(tamis, ranks, "train", *flags, *more, "--out", tmp_path / "shared")
    assert shared["ranks"] == ranks and shared["stopped_early"] == ("--patience" in more)
    for key in ("steps", "best_step", "tokens", "stopped_early"):
        assert shared[key] == alone[key]
    assert shared["loss"] == pytest.approx(alone["loss"], rel=1e-5)
    assert shared["metrics"]["loss"] == pytest.approx(alone["metrics"]["loss"], rel=1e-5)
    assert_same_model(tmp_path / "shared", tmp_path / "alone", flags[1])
    assert sorted(os.listdir(tmp_path / "shared")) == sorted(os.listdir(tmp_path / "alone"))


def test_fast_picks_the_same_rows(tamis, flags, tmp_path):
    """The reference device has no int8 matmuls, so only the picking could set the two apart."""
    words = ["train", *flags, "--fast", "--device", "reference", "--epochs", 4]
    words += ["--max-length", 4, "--token-budget", 32]
    words[words.index("--lr") + 1] = 1e-2
    on_ranks(tamis, 1, *(word for word in words if word != "--fast"), "--out", tmp_path / "all")
    for ranks in (1, 3):
        on_ranks(tamis, ranks, *words, "--out", tmp_path / str(ranks))
    assert_same_model(tmp_path / "3", tmp_path / "1", flags[1])
    base = weights(flags[1])
    assert distance(weights(tmp_path / "1") - base, weights(tmp_path / "all") - base) > 1e-2


def test_fast_in_int8(tamis, flags, tmp_path):
    words = ["train", *flags, "--fast", "--epochs", 2]
    alone, shared = (on_ranks(tamis, ranks, *words, "--out", tmp_path / str(ranks)) for ranks in (1, 2))
    assert shared["loss"] == pytest.approx(alone["loss"], rel=2**-7)


def test_a_model_of_several_buckets(tamis, flags, tmp_path):
    words = ["train", "--model", "sentence-transformers/all-MiniLM-L6-v2", *flags[2:], "--max-length", 8]
    words += ["--max-steps", 3, "--warmup", 0]
    alone, shared = (on_ranks(tamis, ranks, *words, "--out", tmp_path / str(ranks)) for ranks in (1, 3))
    assert shared["bytes_sent_a_step"] > 5 * 2**23
    assert shared["loss"] == pytest.approx(alone["loss"], rel=1e-5)
    assert shared["metrics"]["loss"] == pytest.approx(alone["metrics"]["loss"], rel=1e-4)


def test_distillation(tamis, flags, tmp_path):
    words = ["distill", flags[1], *flags[2:], "--layers", 1, "--epochs", 2]
    alone, shared = (on_ranks(tamis, ranks, *words, "--out", tmp_path / str(ranks)) for ranks in (1, 2))
    assert shared["loss"] == pytest.approx(alone["loss"], rel=1e-5)
    assert distance(weights(tmp_path / "2"), weights(tmp_path / "1")) < 1e-5


def test_a_cascade_is_made_by_the_leader(tamis, flags, tmp_path):
    words = ["distill", flags[1], *flags[2:], "--layers", 1, "--max-steps", 2, "--cascade", "--budget", 100]
    shared = on_ranks(tamis, 2, *words, "--out", tmp_path / "out")
    assert (shared["ranks"], shared["cascade"]["handed_on"]) == (2, 0)
    assert json.loads(tamis("predict", tmp_path / "out", "--json", input="w1\n").stdout)["handed_on"] is False


def test_only_the_embedding_rows_in_use_travel(tamis, flags, tmp_path):
    texts = ["w1 w2", "w2 w3", "w4", "w5 w6 w7 w8"] * 3
    rows = write_rows(tmp_path / "rows.jsonl", text=texts, label=[0, 1, 2] * 4)
    words = ["--model", flags[1], "--data", rows, "--valid-fraction", 0, "--no-shuffle", "--batch-size", 2]
    sent = on_ranks(tamis, 2, "train", *words, "--max-steps", 1, "--json", "--out", tmp_path / "out")
    tensors = load_file(tmp_path / "out/model.safetensors")
    dense = sum(t.numel() for name, t in tensors.items() if "word_emb" not in name and "position" not in name)
    # Three words and two special tokens; four positions, after the two that RoBERTa skips.
    assert sent["bytes_sent_a_step"] == 4 * (dense + 40 * (5 + 6))


def refusal(done):
    assert done.returncode == 2 and done.stdout == ""
    (line,) = (line for line in done.stderr.splitlines() if line.startswith("tamis: "))
    return line


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (["--test", "absent.csv"], "absent.csv"),
        (["--seed", 1], "differs from rank 0 in --seed"),
        (["--limit", 30], "differs from rank 0 in --data"),
        (["--no-such-flag"], "--no-such-flag"),
    ],
)
def test_bad_input_on_one_rank_ends_all_with_one_message(tamis, flags, tmp_path, more, words):
    command = [tamis.path, "train", *flags, "--out", tmp_path / "out"]
    line = refusal(launch(tamis, "-n", 2, *command, ":", "-n", 1, *command, *more))
    assert line.startswith("tamis: rank 2 on ") and words in line
    assert not os.listdir(tmp_path)


def test_ranks_of_two_precisions_are_refused(tamis, flags, tmp_path):
    one = ["-n", 1, tamis.path, "train", *flags, "--out", tmp_path / "out"]
    other = ["int16" if word == "f32" else word for word in one]
    assert "in --precision" in refusal(launch(tamis, *one, ":", *other))


def test_processors_whose_defaults_differ_agree_on_f32(tamis, flags, tmp_path):
    unnamed = [word for word in flags if word not in ("--precision", "f32")]
    command = [tamis.path, "train", *unnamed, "--out", tmp_path / "out"]
    done = launch(tamis, "-n", 1, *command, ":", "-n", 1, "env", "DNNL_MAX_CPU_ISA=SSE41", *command)
    assert done.returncode == 0 and ", f32, " in done.stderr


def test_the_launcher_of_another_mpi_is_refused(tamis, flags, tmp_path):
    environment = mpirun(tamis)[1] | {"PMI_SIZE": "2", "PMI_RANK": "1"}
    done = tamis("train", *flags, "--out", tmp_path / "out", status=2, env=environment)
    assert "started 2 ranks and MPI sees 1" in refusal(done)


def test_audit_is_refused(tamis, flags, tmp_path):
    words = ["audit", *flags[:4], "--out", tmp_path / "ranked.csv"]
    assert "without mpirun" in refusal(launch(tamis, "-n", 2, tamis.path, *words))


def test_mpi_is_optional(tamis, flags, tmp_path):
    assert b"libmpi" not in subprocess.check_output(["ldd", tamis.path])
    words = ["train", *flags, "--max-steps", 1, "--out", tmp_path / "out"]
    absent = {"TAMIS_MPI_MODULE": str(tmp_path / "absent.so")}
    assert "MPI module" in refusal(tamis(*words, status=2, env=absent | {"OMPI_COMM_WORLD_SIZE": "2"}))
    assert "--mpi=pmix" in refusal(tamis(*words, status=2, env={"SLURM_STEP_NUM_TASKS": "2"}))
    for single in (
        {"OMPI_COMM_WORLD_SIZE": "1", "SLURM_STEP_NUM_TASKS": "2"},
        {"SLURM_NTASKS": "4"},
        {"SLURM_STEP_NUM_TASKS": "2", "TAMIS_CLUSTER": "0"},
    ):
        assert "ranks" not in json.loads(tamis(*words, env=absent | single).stdout)


# mpirun would hold a rank's messages in a buffer, so the rank writes to mpirun's own standard error.
UNBUFFERED = """import fcntl, os, sys
os.dup2(os.open(f"/proc/{os.getppid()}/fd/2", os.O_WRONLY), 2)
fcntl.fcntl(2, fcntl.F_SETFL, os.O_DIRECT)
os.execv(sys.argv[1], sys.argv[1:])"""
ENDLESS = ["--max-steps", 10**8]


@contextlib.contextmanager
def started(tamis, *words, until, grace=0):
    """mpirun and its two ranks' process ids. It leaves `grace` seconds between SIGTERM and SIGKILL."""
    program, environment = mpirun(tamis, OMPI_MCA_odls_base_sigkill_timeout=str(grace))
    command = [program, "-n", 2, sys.executable, "-S", "-c", UNBUFFERED, tamis.path, "train", *words]
    with Paced(command, env=environment) as job:
        job.run_until(until)
        children = subprocess.check_output(["pgrep", "-P", str(job.process.pid)])
        yield job, [int(pid) for pid in children.split()]


@pytest.mark.parametrize("how", ["SIGUSR1", "SIGTERM to one rank"])
def test_a_signal_saves_the_state(tamis, flags, tmp_path, how):
    out = tmp_path / "out"
    with started(tamis, *flags, *ENDLESS, "--eval-every", 10**7, "--out", out, until="step ") as (job, ranks):
        os.kill(*((job.process.pid, signal.SIGUSR1) if how == "SIGUSR1" else (ranks[1], signal.SIGTERM)))
        said = job.run_to_the_end()
    step = read_state(out)[0]["step"]
    assert job.process.returncode != 0 and step >= 1
    assert f"after step {step} " in said and said.count("--resume") == 1


def test_ctrl_c_saves_the_state_if_mpirun_leaves_time(tamis, flags, tmp_path):
    """mpirun sleeps through all of its grace, twice, so only a loaded machine is given a long one."""
    for grace in (1, 10, 100):
        out = tmp_path / str(grace)
        words = [*flags, *ENDLESS, "--eval-every", 10**7, "--out", out]
        with started(tamis, *words, until="step ", grace=grace) as (job, _):
            job.process.send_signal(signal.SIGINT)
            job.run_to_the_end()
        assert job.process.returncode != 0
        if (out / STATE).exists():
            break
    assert read_state(out)[0]["step"] >= 1


def test_a_killed_rank_ends_the_job(tamis, flags, tmp_path):
    with started(tamis, *flags, *ENDLESS, "--out", tmp_path / "out", until="validation at") as (job, ranks):
        os.kill(ranks[1], signal.SIGKILL)
        job.run_to_the_end()
    wait_until(lambda: process_state(ranks[0]) == "Z")
    assert job.process.returncode != 0 and (tmp_path / "out" / STATE).exists()


def test_resuming_with_any_number_of_ranks(tamis, flags, tmp_path):
    words = [*flags, "--epochs", 20, "--eval-every", 8, "--eval-before"]
    words[words.index("--lr") + 1] = 1e-4
    # The loss on the training rows goes on falling, so the best model comes after the stop.
    words[words.index("--valid") + 1] = words[words.index("--data") + 1]
    alone = on_ranks(tamis, 1, "train", *words, "--out", tmp_path / "alone")
    with started(tamis, *words, "--out", tmp_path / "1", until="validation at") as (job, ranks):
        os.kill(ranks[0], signal.SIGTERM)
        assert "--resume" in job.run_to_the_end()
    assert read_state(tmp_path / "1")[0]["step"] < alone["best_step"]
    subprocess.run(["cp", "-r", tmp_path / "1", tmp_path / "3"], check=True)
    for count in (1, 3):
        resumed = on_ranks(tamis, count, "train", *words, "--out", tmp_path / str(count), "--resume")
        assert (resumed["tokens"], resumed["best_step"]) == (alone["tokens"], alone["best_step"])
        assert resumed["loss"] == pytest.approx(alone["loss"], rel=1e-5)
        assert_same_model(tmp_path / str(count), tmp_path / "alone", flags[1])
    assert on_ranks(tamis, 2, "train", *words, "--out", tmp_path / "3", "--resume")["steps"] == 0


@pytest.mark.full
def test_between_network_namespaces(tamis, flags, tmp_path):
    """Two hosts on a veth pair. The second starts in another folder, as if it had its own disk."""
    program, environment = mpirun(tamis, OMPI_MCA_btl="self,tcp", OMPI_MCA_oob_tcp_if_include="wire")
    names = [f"tamis-{os.getpid()}-{side}" for side in (1, 2)]

    def ip(words):
        return subprocess.check_output(["ip", *words.split()], text=True)

    if subprocess.run(["ip", "netns", "add", names[0]], check=False).returncode != 0:
        pytest.skip("network namespaces cannot be made here")
    try:
        ip(f"netns add {names[1]}")
        ip(f"-n {names[0]} link add name wire type veth peer name wire netns {names[1]}")
        for side, name in enumerate(names, 1):
            ip(f"-n {name} address add 10.77.0.{side}/24 dev wire")
            ip(f"-n {name} link set dev wire up")
            ip(f"-n {name} link set dev lo up")
        # In place of ssh.
        agent = tmp_path / "agent"
        agent.write_text(
            f'#!/bin/sh\nshift\nexec ip netns exec {names[1]} unshare -u sh -c "hostname far; $*"\n'
        )
        agent.chmod(0o755)
        (far := tmp_path / "far").mkdir()
        train = [tamis.path, "train", *flags, "--epochs", 3, "--out", "shared"]
        command = ["ip", "netns", "exec", names[0], program, "--mca", "plm_rsh_agent", agent]
        command += ["-n", 1, "--host", "10.77.0.1", *train, ":", "-n", 2, "--host", "10.77.0.2:2"]
        command += ["--wdir", far, *train]
        done = subprocess.run(
            list(map(str, command)), env=environment, cwd=tmp_path, capture_output=True, timeout=PATIENCE
        )
        assert done.returncode == 0, done.stderr
        shared = json.loads(done.stdout)
        (link,) = json.loads(ip(f"-n {names[0]} -json -statistics link show dev wire"))
        assert 1 <= link["stats64"]["tx"]["bytes"] / (shared["steps"] * shared["bytes_sent_a_step"]) < 1.2
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)
    on_ranks(tamis, 1, "train", *flags, "--epochs", 3, "--out", tmp_path / "alone")
    assert_same_model(tmp_path / "shared", tmp_path / "alone", flags[1])
    assert not os.listdir(far)


@pytest.mark.full
def test_under_slurm(tamis, flags, tmp_path):
    _, environment = mpirun(tamis)
    if os.geteuid() != 0 or not shutil.which("slurmd"):
        pytest.skip("it needs Slurm, and root")
    train = [tamis.path, "train", *flags, "--epochs", 3, "--out", "shared"]
    command = [Path(__file__).with_name("under_slurm.sh"), "srun", "--mpi=pmix", "--ntasks", 3, *train]
    done = subprocess.run(
        list(map(str, command)), env=environment, cwd=tmp_path, capture_output=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["ranks"] == 3
    on_ranks(tamis, 1, "train", *flags, "--epochs", 3, "--out", tmp_path / "alone")
    assert_same_model(tmp_path / "shared", tmp_path / "alone", flags[1])
