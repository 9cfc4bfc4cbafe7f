"""`tamis serve` with many clients, slow ones and ones that leave, and how it stops."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cli_support import reviews
from serving import ENDLESS, LONG, OTHER_BUILD, SLOW, Server, encoded, offline, scores
from waiting import PATIENCE, wait_until

GOOD = {"inputs": "great"}


def test_each_reply_goes_to_its_own_request(tamis, sentiment_model):
    texts = [text for text, _, _ in reviews()]
    rows = offline(tamis, sentiment_model, texts, "--logits")
    expected = {text: row["logits"][1] for text, row in zip(texts, rows, strict=True)}

    def client(number):
        own, connection = texts[number::16], server.connect()
        groups = [own[:1], own[1:5], [""], own[5:7], own[7:]]
        # All are sent before any reply is read.
        connection.send(b"".join(encoded("/", {"inputs": group, "raw_scores": True}) for group in groups))
        for group in groups:
            reply = connection.read()
            if group == [""]:
                reply.refuses(400, "Empty")
                continue
            got = [scores(labels)["positive"] for labels in reply.json()]
            assert got == pytest.approx([expected[text] for text in group], abs=2e-6)
        explained = connection.ask("/explain", {"inputs": own[0], "steps": 1}).json()
        assert [word["text"] for word in explained["words"]] == own[0].split()

    flags = ["--max-batch-tokens", 32, "--max-explanations", 16, "--timeout", PATIENCE]
    with Server(tamis, sentiment_model, *flags) as server, ThreadPoolExecutor(16) as pool:
        list(pool.map(client, range(16)))
        assert server.metric("te_batch_next_tokens_bucket", le="32") == server.metric(
            "te_batch_next_size_count"
        )


def test_connections_share_batches_and_overtake_a_large_request(tamis, sentiment_model):
    with Server(tamis, sentiment_model, *SLOW, "--max-concurrent-requests", 2 * ENDLESS) as server:
        server.occupy()
        with server.paused():
            clients = [server.connect().send(encoded("/predict", GOOD)) for _ in range(16)]
        assert [client.read().status for client in clients] == [200] * 16
        assert server.metric("te_batch_next_size_sum") > server.metric("te_batch_next_size_count")
        assert server.metric("te_queue_size") == ENDLESS


def test_a_full_queue_gets_429_and_a_client_that_leaves_frees_its_place(tamis, sentiment_model):
    with Server(tamis, sentiment_model, *SLOW, "--max-concurrent-requests", ENDLESS) as server:
        busy = [server.occupy()]
        # One request takes no more than half of the queue.
        assert server.ask("/predict", GOOD).status == 200
        busy.append(server.connect().send(encoded("/predict", {"inputs": [[LONG]] * ENDLESS})))
        wait_until(lambda: server.metric("te_queue_size") == 2 * ENDLESS)
        full = server.ask("/predict", GOOD)
        full.refuses(429, "Overloaded")
        assert full.headers["retry-after"] == "1"
        assert server.ask("/health").status == 200
        for client in busy:
            client.close()
        wait_until(lambda: server.metric("te_queue_size") == 0)
        assert server.metric("te_batch_next_size_sum") < ENDLESS
        assert server.ask("/predict", GOOD).status == 200


def test_explanations_have_their_own_queue(tamis, sentiment_model):
    with Server(tamis, sentiment_model, *SLOW, "--max-explanations", 1) as server:
        endless = server.connect().send(encoded("/explain", {"inputs": [[LONG]] * ENDLESS, "steps": 1}))
        wait_until(lambda: server.metric("tamis_explain_queue_size") == ENDLESS)
        server.ask("/explain", GOOD).refuses(429, "Overloaded")
        assert server.ask("/predict", GOOD).status == 200
        endless.close()
        wait_until(lambda: server.metric("te_request_failure", err="dropped") == 1)
    with Server(tamis, sentiment_model, "--max-explanations", 0) as server:
        server.ask("/explain", GOOD).refuses(404, "Validation", "--max-explanations")


def test_a_large_explanation_takes_turns_and_does_not_hold_up_the_exit(tamis, sentiment_model):
    with Server(tamis, sentiment_model, "--max-client-batch-size", ENDLESS, "--stop-timeout", 1) as server:
        endless = server.connect().send(encoded("/explain", {"inputs": [[LONG]] * ENDLESS}))
        wait_until(lambda: server.metric("tamis_explain_queue_size"))
        assert server.post("/explain", "great")["label"] == "positive"
        server.process.terminate()
        endless.read().refuses(503, "Unhealthy", "--stop-timeout")
        assert server.process.wait(PATIENCE) == 0


@pytest.mark.skipif(bool(OTHER_BUILD), reason="a sanitizer has memory of its own")
def test_stalled_uploads_take_a_bounded_memory(tamis, sentiment_model):
    def peak_bytes():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])

    upload = encoded("/predict", json.dumps(GOOD).encode().ljust(2_000_000))
    with Server(tamis, sentiment_model, "--timeout", PATIENCE) as server:
        before = peak_bytes()
        stalled = [server.connect().send(upload[:-1]) for _ in range(300)]
        stalled[0].read().refuses(429, "Overloaded", "large bodies")
        assert server.connect().send(upload).read().status == 200
        assert peak_bytes() - before < 2 * 128e6  # the allocator keeps some; unbounded, it is 600 MB


def test_slow_and_idle_clients_time_out(tamis, sentiment_model):
    with Server(tamis, sentiment_model, "--timeout", 1) as server:
        request = encoded("/predict", GOOD)
        with server.paused():
            idle, deaf = server.connect(), server.connect()
            stalled = [server.connect().send(request[:20]), server.connect().send(request[:-3])]
            prompt = server.connect().send(request)
            large = encoded("/tokenize", {"inputs": "." * 99_000})
            deaf.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, len(large))
            deaf.send(large)
        assert prompt.read().status == 200
        for client in stalled:
            client.read().refuses(408, "Validation", "--timeout")
            assert client.was_closed()
        assert idle.was_closed()
        # The server ends although that client has taken none of its 7 MB.
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0


def test_idle_and_slow_connections_give_way_to_a_new_one(tamis, sentiment_model):
    with Server(tamis, sentiment_model, "--max-connections", 4, "--timeout", 1000) as server:
        waiting = [server.connect().send(b"POST /pre" * (i % 2)) for i in range(8)]
        assert server.ask("/predict", GOOD).status == 200
        assert waiting[0].was_closed()


def test_busy_connections_give_way_too(tamis, sentiment_model):
    with Server(tamis, sentiment_model, "--max-connections", 1) as server:
        with server.paused():
            busy = server.connect().send(encoded("/health") * 100)
            newcomer = server.connect().send(encoded("/health"))
        assert any(busy.read().headers["connection"] == "close" for _ in range(100))
        assert newcomer.read().status == 200


def test_sigterm_finishes_the_requests_in_flight(tamis, sentiment_model):
    with Server(tamis, sentiment_model, *SLOW) as server:
        idle, sending = server.connect(), server.connect()
        request = encoded("/predict", GOOD, expect="100-continue")
        assert sending.send(request[:-3]).read().status == 100
        busy = server.occupy(4)
        server.process.terminate()
        assert idle.was_closed()
        last = sending.send(request[-3:]).read()
        assert (last.json()[0]["label"], last.headers["connection"]) == ("positive", "close")
        assert len(busy.read().json()) == 4
        assert server.process.wait(PATIENCE) == 0, server.log()
        assert server.log().endswith(
            "finishing the requests in flight; a second signal ends the server at once\n"
        )


def test_a_second_signal_ends_it_at_once(tamis, sentiment_model):
    with Server(tamis, sentiment_model, *SLOW) as server:
        idle = server.connect()
        server.occupy()
        server.process.send_signal(signal.SIGINT)
        assert idle.was_closed()
        wait_until(lambda: server.process.send_signal(signal.SIGINT) or server.process.poll() is not None)
        assert server.process.returncode == -signal.SIGINT
