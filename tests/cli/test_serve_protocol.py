"""`tamis serve`: each route's answers, beside the command line's and in the eyes of real clients."""

import json
import math
import shutil

import jsonschema
import pytest
from cli_support import ONE_STEP, reviews, write_csv
from huggingface_hub import InferenceClient
from huggingface_hub.errors import HfHubHTTPError
from openapi_spec_validator import validate
from serving import Server, offline, scores

TEXTS = ["the soup was wonderful", "the hotel was awful ", 'Dvořák 买了 🙂\n\0 "quoted"']


@pytest.fixture(scope="module")
def server(tamis, sentiment_model):
    with Server(tamis, sentiment_model, "--max-length", 16, "--served-model-name", "moods") as running:
        yield running


def near(value):
    return pytest.approx(value, abs=1e-6)


def with_settings(model, folder, **settings):
    file = shutil.copytree(model, folder) / "tamis.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    return folder


def test_the_shapes_of_inputs(tamis, server, sentiment_model):
    singles = [near(row["scores"]) for row in offline(tamis, sentiment_model, TEXTS, "--max-length", 16)]
    pair = near(offline(tamis, sentiment_model, [TEXTS[:2]])[0]["scores"])
    assert [scores(server.post("/predict", text)) for text in TEXTS] == singles
    assert scores(server.post("/predict", TEXTS[:1])) == singles[0]
    assert scores(server.post("/predict", TEXTS[:2])) == pair
    assert list(map(scores, server.post("/predict", [TEXTS[2:], TEXTS[:2]]))) == [singles[2], pair]
    assert list(map(scores, server.post("/predict", [TEXTS[:1]]))) == singles[:1]
    # At / a flat list is a batch, and one text is a batch of one.
    assert list(map(scores, server.post("/", TEXTS))) == singles
    assert list(map(scores, server.post("/", TEXTS[0]))) == singles[:1]
    assert list(map(scores, server.post("/", {"text": TEXTS[0], "text_pair": TEXTS[1]}))) == [pair]


def test_labels_come_highest_first_and_logits_on_request(tamis, server, sentiment_model):
    for text, row in zip(TEXTS[:2], offline(tamis, sentiment_model, TEXTS[:2], "--logits"), strict=True):
        first, _ = server.post("/predict", text)
        assert first == {"label": row["label"], "score": near(max(row["scores"].values()))}
        logits = dict(zip(row["scores"], row["logits"], strict=True))
        assert scores(server.post("/predict", text, raw_scores=True)) == near(logits)


def test_the_hubs_client(server):
    client = InferenceClient(server.url, token="unused")
    labels = server.post("/predict", TEXTS[0])
    assert [(one.label, one.score) for one in client.text_classification(TEXTS[0])] == [
        *scores(labels).items()
    ]
    assert [one.label for one in client.text_classification(TEXTS[1], top_k=1)] == ["negative"]
    logit = client.text_classification(TEXTS[0], function_to_apply="none")[0].score
    assert logit == server.post("/predict", TEXTS[0], raw_scores=True)[0]["score"]
    squashed = client.text_classification(TEXTS[0], function_to_apply="sigmoid")[0].score
    assert squashed == near(1 / (1 + math.exp(-logit / server.ask("/info").json()["temperature"])))


def test_truncation(server):
    text = "awful " * 14 + "great " * 14
    cut = server.ask("/predict", {"inputs": text})
    assert (cut.headers["x-truncated-inputs"], cut.headers["x-compute-tokens"]) == ("1", "16")
    assert scores(cut.json()) == near(scores(server.post("/predict", "awful " * 14, truncate=False)))
    for long, kept in [(text, "great " * 14), ([text, "a soup"], ["great " * 11, "a soup"])]:
        left = server.post("/predict", long, truncation_direction="Left")
        assert scores(left) == near(scores(server.post("/predict", kept, truncate=False)))
    refused = server.ask("/predict", {"inputs": [["fine"], ["awful " * 15]], "truncate": False})
    refused.refuses(422, "Validation", "inputs[1]", 16)


def test_the_end_of_a_very_long_text(server):
    text = "awful " * 100_000 + "a soup was great " * 4
    ends = [(text, "was great " + "a soup was great " * 3), ([text, text], ["great a soup was great"] * 2)]
    left = server.post("/predict", ends[0][0], truncation_direction="Left")
    assert scores(left) == near(scores(server.post("/predict", ends[0][1], truncate=False)))
    left = server.post("/predict", ends[1][0], truncation_direction="Left", max_length=13)
    assert scores(left) == near(scores(server.post("/predict", ends[1][1], truncate=False)))


@pytest.mark.parametrize("path", ["/predict", "/invocations", "/"])
def test_a_field_is_honoured_beside_the_inputs_and_in_parameters(tamis, server, sentiment_model, path):
    text = "great great awful awful awful awful"
    (whole,) = server.post(path, [[text]])
    (short,) = offline(tamis, sentiment_model, [text], "--max-length", 4)
    assert short["scores"] != near(scores(whole))
    for fields, expected in [
        ({"top_k": 1}, scores(whole[:1])),
        ({"return_all_scores": False}, scores(whole[:1])),
        ({"max_length": 4, "truncation": "longest_first", "padding": True}, short["scores"]),
        ({"max_length": 4, "truncation": "only_first", "normalize": False}, short["scores"]),
        ({"max_length": 4, "truncation_direction": "Left"}, scores(server.post("/predict", "awful awful"))),
        ({"max_length": 512, "top_k": None}, scores(whole)),
        ({"raw_scores": True}, scores(server.post("/predict", text, function_to_apply="none"))),
    ]:
        for body in (fields, {"parameters": fields}):
            assert scores(server.post(path, [[text]], **body)[0]) == near(expected), body


@pytest.mark.parametrize(
    ("path", "fields", "named"),
    [
        ("/", {"max_length": 512}, "16 tokens"),
        ("/", {"max_length": 8, "truncation": False}, "`max_length`"),
        ("/", {"truncation": "only_second"}, "longest_first"),
        ("/", {"truncation": True, "truncate": False}, "agree"),
        ("/", {"raw_scores": True, "function_to_apply": "softmax"}, "raw_scores"),
        ("/", {"add_special_tokens": False}, "add_special_tokens"),
        ("/", {"multi_label": True}, "multi_label"),
        ("/predict", {"text_pair": "a"}, "text_pair"),
        ("/predict", {"candidate_labels": ["a", "b"]}, "NLI"),
        ("/explain", {"top_k": 1}, "top_k"),
        ("/explain", {"max_length": 8}, "max_length"),
        ("/explain", {"candidate_labels": ["a"]}, "candidate_labels"),
        ("/tokenize", {"prompt_name": "query"}, "prompt_name"),
    ],
)
def test_a_field_that_is_not_honoured_is_refused(server, path, fields, named):
    for body in (fields, {"parameters": fields}):
        server.ask(path, {"inputs": "great " * 20} | body).refuses(422, "Validation", named)


def test_the_hubs_client_is_refused_other_tasks(server):
    client = InferenceClient(server.url, token="unused")
    for call in (
        lambda: client.zero_shot_classification("great", ["a", "b"]),
        lambda: client.token_classification("great", aggregation_strategy="first"),
        lambda: client.token_classification("great", stride=8),
        lambda: client.fill_mask("great [MASK]", targets=["soup"]),
        lambda: client.feature_extraction("great", normalize=True),
    ):
        with pytest.raises(HfHubHTTPError) as refusal:
            call()
        assert refusal.value.response.status_code == 422
    twice = {"inputs": "great", "top_k": 1, "parameters": {"top_k": 2}}
    server.ask("/", twice).refuses(422, "Validation", "once")


@pytest.mark.parametrize("policy", ["head-tail", "windows"])
def test_the_stored_calibration_and_long_text_policy(tamis, sentiment_model, tmp_path, policy):
    stored = {"temperature": 3, "long_text": policy, "max_length": 12, "max_windows": 8}
    model = with_settings(sentiment_model, tmp_path / "m", **stored)
    texts = ["the soup was awful " * 3 + "the song was great " * 3, "a lovely song"]
    expected = [near(row["scores"]) for row in offline(tamis, model, texts)]
    assert offline(tamis, model, texts, "--long-text", "head")[0]["scores"] != expected[0]
    with Server(tamis, model) as server:
        assert list(map(scores, server.post("/", texts))) == expected


def test_several_labels_get_sigmoids_and_their_stored_thresholds(tamis, tmp_path):
    rows = [(text, int(liked), int(topic == "food")) for text, topic, liked in reviews()]
    file = write_csv(tmp_path / "rows.csv", ["text", "liked", "food"], rows)
    tamis("train", *ONE_STEP, "--data", file, "--label", "liked,food", "--out", tmp_path / "a")
    model = with_settings(tmp_path / "a", tmp_path / "b", thresholds=[0.99, 0.01], temperature=1)
    (row,) = offline(tamis, model, TEXTS[:1])
    with Server(tamis, model) as server:
        labels = server.post("/predict", TEXTS[0])
    assert scores(labels) == near(row["scores"])
    assert sum(scores(labels).values()) != near(1)
    assert [item["label"] for item in labels if item["chosen"]] == row["label"] == ["food"]


def test_regression_and_one_logit(tamis, toxic_model, tmp_path):
    file = write_csv(
        tmp_path / "rows.csv", ["text", "value"], [(row[0], len(row[0]) / 7) for row in reviews()]
    )
    tamis("train", *ONE_STEP, "--data", file, "--label", "value", "--out", tmp_path / "values")
    for model in (tmp_path / "values", toxic_model):
        (row,) = offline(tamis, model, TEXTS[:1], "--logits")
        with Server(tamis, model) as server:
            assert scores(server.post("/predict", TEXTS[0])) == near(row["scores"])
            logits = scores(server.post("/predict", TEXTS[0], raw_scores=True))
        assert logits[list(row["scores"])[-1]] == near(row["logits"][-1])


def test_tokenize(tamis, server, sentiment_model):
    texts = ["Dvořák 买了", "great " * 40]
    first, second = server.post("/tokenize", texts)
    expected = offline(tamis, sentiment_model, texts, command="tokenize")
    assert [[token["id"] for token in tokens] for tokens in (first, second)] == [
        row["ids"] for row in expected
    ]
    assert first[0] == {"id": 101, "text": "[CLS]", "special": True, "start": None, "stop": None}
    assert [[token["start"], token["stop"]] for token in first[1:-1]] == expected[0]["offsets"][1:-1]
    assert "".join(token["text"] for token in first[1:-1]) == "Dvořák买了"
    assert server.post("/tokenize", texts[0], add_special_tokens=False) == [first[1:-1]]


def test_explain(tamis, server, sentiment_model):
    expected = offline(tamis, sentiment_model, TEXTS[:2], "--steps", 2, command="explain")
    assert server.post("/explain", TEXTS[0], steps=2) == {"truncated": False} | expected[0]
    assert [row["words"] for row in server.post("/explain", [TEXTS[:1], TEXTS[1:2]], steps=2)] == [
        row["words"] for row in expected
    ]
    other = server.post("/explain", TEXTS[0], label="negative", steps=4, raw_scores=True)
    assert (other["label"], other["steps"], other["logits"]) == ("negative", 4, True)


def test_info_and_health(server, sentiment_model):
    assert server.url == f"http://127.0.0.1:{server.port}"
    assert server.ask("/health").status == server.ask("/ping").status == 200
    info = server.ask("/info").json()
    assert info["served_model_name"] == "moods"
    assert (info["model_id"], info["max_input_length"]) == (str(sentiment_model), 16)
    assert info["model_type"]["classifier"] == {
        "id2label": {"0": "negative", "1": "positive"},
        "label2id": {"negative": 0, "positive": 1},
    }


def test_metrics_count_what_happened(tamis, sentiment_model):
    with Server(tamis, sentiment_model) as server:
        server.post("/predict", "great")
        server.post("/predict", [["great"], ["awful soup"]])
        server.ask("/predict", b"{")
        assert server.metric("te_request_success", method="single") == 1
        assert server.metric("te_request_count", method="batch") == 1
        assert server.metric("te_request_failure", err="validation") == 1
        assert server.metric("te_predict_success") == 3
        assert server.metric("te_batch_next_tokens_sum") == 10
        assert server.metric("te_batch_next_size_bucket", le="1") == 1
        assert server.metric("te_request_duration_count") == 2
        assert server.metric("te_predict_duration_count") == 3
        assert server.metric("te_queue_size") == 0


def test_the_openapi_document_describes_real_exchanges(server):
    document = server.ask("/openapi.json").json()
    validate(document)

    def check(value, place):
        if "$ref" in place:
            place = document["components"]["responses"][place["$ref"].split("/")[-1]]
        if schema := place.get("content", {}).get("application/json", {}).get("schema"):
            jsonschema.Draft202012Validator(schema | {"components": document["components"]}).validate(
                json.loads(value)
            )

    for path, methods in document["paths"].items():
        if "get" in methods:
            reply = server.ask(path)
            assert reply.status == 200
            check(reply.body, methods["get"]["responses"]["200"])
        if post := methods.get("post"):
            bodies = [{"inputs": inputs, "steps": 2} for inputs in ("great", ["a", "b"], [["a"], ["b", "c"]])]
            others = {"/decode": [{"ids": [2307]}, {"ids": [[2307], []]}], "/reload": [{}]}
            others["/rerank"] = [{"query": "a", "texts": ["b", "c"], "return_text": True}]
            # test_serve_embeddings.py has a model for these.
            others |= dict.fromkeys(["/embed", "/v1/embeddings", "/embeddings", "/similarity"], ())
            for body in others.get(path, bodies):
                check(json.dumps(body), post.get("requestBody", {}))
                check(server.ask(path, body).body, post["responses"]["200"])
            check(server.ask(path, {"a": 1}).body, post["responses"]["default"])
    described = document["components"]["schemas"]["Info"]["properties"]
    assert described.keys() == server.ask("/info").json().keys()
