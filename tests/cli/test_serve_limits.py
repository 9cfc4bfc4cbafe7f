"""`tamis serve`: what it refuses, who may call it, and how it speaks HTTP."""

import json
import socket

import pytest
from cli_support import assert_one_line
from huggingface_hub import InferenceClient
from serving import Server, encoded
from waiting import PATIENCE

GOOD = {"inputs": "great"}
KEY = "s3cret-key"


@pytest.fixture(scope="module")
def server(tamis, sentiment_model):
    flags = ["--max-length", 16, "--cors-allow-origin", "https://example.org/"]
    with Server(tamis, sentiment_model, "--max-client-batch-size", 4, *flags) as running:
        yield running


@pytest.mark.parametrize(
    ("body", "status", "kind", "named"),
    [
        (b"", 400, "Validation", "JSON"),
        (b"inputs=great", 400, "Validation", "JSON"),
        (b'{"inputs": "great"} and more', 400, "Validation", "JSON"),
        (b'{"inputs": "caf\xe9"}', 400, "Validation", "UTF-8"),
        (b'{"inputs": "\\ud800"}', 400, "Validation", "surrogate"),
        (b'{"inputs": "a", "steps": 1e999}', 400, "Validation", "overflow"),
        (b"[" * 1_000_000, 400, "Validation", "nested"),
        (b'{"inputs": "a", "x": ' + b'{"x":' * 100, 400, "Validation", "nested"),
        ({"inputs": ""}, 400, "Empty", "empty"),
        ({"inputs": []}, 400, "Empty", "empty"),
        ({"inputs": [["a"], [""]]}, 400, "Empty", "inputs[1]"),
        ({"text": "great"}, 422, "Validation", "`inputs`"),
        (["great"], 422, "Validation", "`inputs`"),
        ({"inputs": 7}, 422, "Validation", "`inputs`"),
        ({"inputs": ["a", "b", "c"]}, 422, "Validation", "batch"),
        ({"inputs": [["a"], [None]]}, 422, "Validation", "inputs[1]"),
        ({"inputs": [["a"]] * 5}, 422, "Validation", "4 texts"),
        ({"inputs": [["a"]] * 200_000}, 422, "Validation", "4 texts"),
        (GOOD | {"truncate": "yes"}, 422, "Validation", "truncate"),
        (GOOD | {"truncation_direction": "Up"}, 422, "Validation", "Left"),
        (GOOD | {"parameters": {"top_k": -1}}, 422, "Validation", "top_k"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused_and_the_connection_lives(server, body, status, kind, named):
    client = server.connect()
    for path in ("/predict", "/explain"):
        client.ask(path, body).refuses(status, kind, named)
    assert client.ask("/predict", GOOD).status == 200


def test_explains_own_fields_are_checked(server):
    server.ask("/explain", GOOD | {"label": "happy"}).refuses(422, "Validation", "positive")
    server.ask("/explain", GOOD | {"steps": 1025}).refuses(422, "Validation", "1024")


def test_bodies_as_clients_really_send_them(server):
    expected = server.ask("/predict", GOOD).body
    body = json.dumps(GOOD).encode()
    assert server.ask("/predict", b"\xef\xbb\xbf" + body + b"\r\n").body == expected
    assert server.ask("//predict/?x=1", GOOD | {"truncate": None, "unknown": [1]}).body == expected
    # A row of a data set, whose other columns have the names of /explain's fields.
    for path in ("/predict", "/", "/tokenize"):
        assert server.ask(path, GOOD | {"label": 1, "steps": "none"}).body == server.ask(path, GOOD).body
    chunks = b"5\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (body[:5], len(body) - 5, body[5:])
    assert server.ask("/predict", chunks, content_length=None, transfer_encoding="chunked").body == expected

    asking = server.connect()
    assert asking.ask("/predict", b"", content_length=len(body), expect="100-continue").status == 100
    assert asking.send(body).read().body == expected

    old = server.connect().send(encoded("/predict", GOOD).replace(b"HTTP/1.1", b"HTTP/1.0"))
    old.socket.shutdown(socket.SHUT_WR)
    assert old.read().body == expected
    assert old.was_closed()


def test_the_size_limits(server):
    def body(size):
        return b'{"inputs": "' + (b"great " * size)[: size - 14] + b'"}'

    assert server.ask("/predict", body(2_000_000)).status == 200
    server.ask("/predict", body(2_000_001)).refuses(413, "Validation", 2000000)
    server.ask("/predict", b"", content_length=10**15).refuses(413, "Validation")
    chunks = (b"100000\r\n" + b" " * 0x100000 + b"\r\n") * 2
    server.ask("/predict", chunks, content_length=None, transfer_encoding="chunked").refuses(
        413, "Validation"
    )
    server.ask("/health", cookie="a" * 40_000).refuses(431, "Validation")
    server.ask("/tokenize", {"inputs": "a " * 100_000}).refuses(422, "Validation", "tokens")


def test_routes_and_methods(server):
    server.ask("/generate", GOOD).refuses(404, "Validation", "/openapi.json")
    wrong = server.ask("/predict")
    assert (wrong.status, wrong.headers["allow"]) == (405, "POST")
    server.ask("/predict", GOOD, content_encoding="gzip").refuses(415, "Validation")
    server.connect().send(b"\x16\x03\x01\x02\x00 hello\r\n\r\n").read().refuses(400, "Validation", "TLS")
    server.ask("/predict", GOOD, content_length="many").refuses(400, "Validation")
    client = server.connect().send(encoded("/info", method="HEAD"))
    length = int(client.read(body=False).headers["content-length"])
    assert length == len(client.ask("/info").body)


def test_only_named_origins_may_read_replies(server):
    allowed = server.ask("/predict", method="OPTIONS", origin="https://example.org")
    assert (allowed.status, allowed.headers["access-control-allow-origin"]) == (200, "https://example.org")
    assert "authorization" in allowed.headers["access-control-allow-headers"]
    other = server.ask("/predict", GOOD, origin="https://example.com")
    assert "access-control-allow-origin" not in other.headers


@pytest.mark.parametrize("given", [{"flags": ["--api-key", KEY]}, {"env": {"TAMIS_API_KEY": KEY}}], ids=str)
def test_the_api_key(tamis, sentiment_model, given):
    with Server(tamis, sentiment_model, *given.get("flags", []), env=given.get("env")) as server:
        for wrong in (None, KEY, "Bearer", f"Bearer {KEY[:-1]}", f"Bearer {KEY}x", f"Basic  {KEY}"):
            server.ask("/predict", GOOD, authorization=wrong).refuses(401, "Unauthorized")
        for path, body in [("/", GOOD), ("/explain", GOOD), ("/tokenize", GOOD), ("//info", None)]:
            assert server.ask(path, body).status == 401
            assert server.ask(path, body, authorization=f"bearer {KEY}").status == 200
        assert InferenceClient(server.url, token=KEY).text_classification("great")[0].label == "positive"
        shown = [server.ask(path) for path in ("/", "/health", "/metrics", "/openapi.json")]
        shown.append(server.ask("/info", authorization=f"Bearer {KEY}"))
        assert all(reply.status == 200 and KEY.encode() not in reply.body for reply in shown)
        assert KEY not in server.log()


def test_what_stops_it_from_starting(tamis, server, sentiment_model, tmp_path):
    def refusal(model, *flags, port=0, **options):
        return tamis("serve", model, "--port", port, *flags, status=2, timeout=PATIENCE, **options)

    assert_one_line(refusal(sentiment_model, port=server.port), f"127.0.0.1:{server.port}", "--port")
    assert_one_line(refusal(sentiment_model, port=65536), "--port")
    assert_one_line(refusal(tmp_path), tmp_path)
    assert_one_line(refusal(sentiment_model, "--timeout", 0), "--timeout")
    # A variable that came out empty must not leave the server open.
    assert_one_line(refusal(sentiment_model, env={"TAMIS_API_KEY": ""}), "TAMIS_API_KEY")
    spaced = refusal(sentiment_model, "--api-key", f"{KEY}\r")
    assert_one_line(spaced, "--api-key")
    assert KEY not in spaced.stderr
