"""Starts `tamis serve` on a free loopback port, and talks to it.

TAMIS_SERVER_BIN names another build of the program to serve with, such as a sanitizer's.
"""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import tempfile
from dataclasses import dataclass

from prometheus_client.parser import text_string_to_metric_families
from waiting import PATIENCE, process_state, wait_until

OTHER_BUILD = os.environ.get("TAMIS_SERVER_BIN")
# On this back end, so many long texts keep the model busy until their client leaves.
ENDLESS = 10_000
SLOW = ["--device", "reference", "--max-length", 32, "--max-batch-tokens", 32, "--timeout", PATIENCE]
SLOW += ["--max-client-batch-size", ENDLESS, "--stop-timeout", PATIENCE]
LONG = "good " * 30


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)

    def refuses(self, status, kind, *words):
        error = self.json()
        assert (self.status, error["error_type"]) == (status, kind), error
        assert all(str(word) in error["error"] for word in words), error


def encoded(path, body=None, method=None, **headers):
    """A request's bytes. `body` is bytes, or else goes as JSON."""
    data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
    fields = {"host": "localhost", "content_length": len(data)} | headers
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items() if value is not None]
    method = method or ("GET" if body is None else "POST")
    return f"{method} {path} HTTP/1.1\r\n{''.join(lines)}\r\n".encode() + data


class Client:
    """One connection."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE)
        self.file = self.socket.makefile("rb")

    def send(self, data):
        self.socket.sendall(data)
        return self

    def read(self, body=True):
        status = int(self.file.readline().split()[1])
        headers = http.client.parse_headers(self.file)
        return Reply(status, headers, self.file.read(int(headers.get("content-length", 0)) if body else 0))

    def ask(self, *request, **headers):
        return self.send(encoded(*request, **headers)).read()

    def was_closed(self):
        """Waits for the end, or for anything else."""
        return self.file.read(1) == b""

    def close(self):
        self.file.close()
        self.socket.close()


class Server:
    """Leaving its `with` block checks that it ends cleanly, as it does not after a sanitizer's report."""

    def __init__(self, tamis, model, *flags, env=None, stdin=subprocess.DEVNULL):
        command = [OTHER_BUILD or tamis.path, "serve", model, "--port", 0, "--threads", 2, "--json", *flags]
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.clients = []
        self.process = subprocess.Popen(
            map(str, command),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            env=os.environ | (env or {}),
        )
        line = self.process.stdout.readline()
        assert line, self.log()
        self.url, self.port = (json.loads(line)[key] for key in ("url", "port"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self.clients:
            client.close()
        try:
            if self.process.returncode is None:
                self.process.send_signal(signal.SIGTERM)
                assert self.process.wait(PATIENCE) == 0, self.log()
        finally:
            self.process.kill()
            self.process.communicate()
            self.errors.close()

    @contextlib.contextmanager
    def paused(self):
        """What is sent meanwhile reaches the server all at once, however slow the test is."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: process_state(self.process.pid) == "T")
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def log(self):
        return os.pread(self.errors.fileno(), 1 << 20, 0).decode()

    def connect(self):
        self.clients.append(client := Client(self.port))
        return client

    def ask(self, *request, **headers):
        with contextlib.closing(Client(self.port)) as client:
            return client.ask(*request, **headers)

    def post(self, path, inputs, **more):
        reply = self.ask(path, {"inputs": inputs, **more})
        assert reply.status == 200, reply.body
        return reply.json()

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.ask("/metrics").body.decode())
        samples = [sample for family in families for sample in family.samples]
        # The parser adds _total to a counter's name.
        return sum(s.value for s in samples if s.name in (name, f"{name}_total") and s.labels == labels)

    def occupy(self, texts=ENDLESS):
        """Sends a request of long texts, and returns the connection once they are in the queue."""
        before = self.metric("te_queue_size")
        client = self.connect().send(encoded("/predict", {"inputs": [[LONG]] * texts}))
        wait_until(lambda: self.metric("te_queue_size") > before or self.metric("te_predict_success"))
        return client


def scores(labels):
    return {item["label"]: item["score"] for item in labels}


def offline(tamis, model, texts, *flags, command="predict"):
    """What the command line gives for the same texts, or for pairs of them."""
    pairs = not isinstance(texts[0], str)
    rows = "".join(
        json.dumps(dict(zip("ab", text if pairs else [text], strict=False))) + "\n" for text in texts
    )
    flags = ["--format", "jsonl", "--text", "a,b" if pairs else "a", "--json", *flags]
    done = tamis(command, model, *flags, input=rows)
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]
