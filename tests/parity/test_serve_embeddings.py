"""The server's embeddings, similarities and ranks, through the openai and huggingface_hub clients."""

import jsonschema
import numpy as np
import openai
import pytest
import torch
from huggingface_hub import InferenceClient
from other_libraries import PROMPTS, TEXTS, WIDTH, assert_close, embedded, sentence_model
from sentence_transformers import CrossEncoder
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling
from serving import Server, encoded
from sklearn.preprocessing import normalize
from tiny_models import save_tiny_model


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "m"
    return folder, sentence_model(folder, Pooling(WIDTH), Dense(WIDTH, 12), Normalize(), prompts=PROMPTS)


@pytest.fixture(scope="module")
def model(saved):
    return saved[1]


@pytest.fixture(scope="module")
def server(tamis, saved):
    flags = ["--precision=f32", "--served-model-name=tiny", "--max-client-batch-size=8"]
    with Server(tamis, saved[0], *flags) as running:
        yield running


def test_openais_client(server, model):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="-", max_retries=0) as client:
        for options in ({}, {"encoding_format": "float"}, {"dimensions": 5}):
            reply = client.embeddings.create(model="any", input=TEXTS, **options)
            expected = normalize(model.encode(TEXTS)[:, : options.get("dimensions")])
            assert_close([item.embedding for item in reply.data], expected)
        assert [item.index for item in reply.data] == [0, 1, 2, 3]
        assert (reply.model, reply.usage.total_tokens) == ("tiny", 5 + 3 + 16 + 7)
        with pytest.raises(openai.UnprocessableEntityError, match="token ids"):
            client.embeddings.create(model="any", input=[[5, 6]])


def test_hugging_faces_client(server, model):
    client = InferenceClient(server.url)
    assert_close(client.feature_extraction(TEXTS), model.encode(TEXTS))
    asked = client.feature_extraction(TEXTS[0], prompt_name="query", truncate=True)
    assert_close(asked, model.encode(TEXTS[:1], prompt_name="query"))
    vectors = model.encode(TEXTS)
    assert_close(client.sentence_similarity(TEXTS[0], TEXTS[1:]), vectors[1:] @ vectors[0])
    assert len(client.zero_shot_classification(TEXTS[0], ["w1", "w2"])) == 2


def test_the_fields_of_embed(server, model):
    with torch.no_grad():
        unscaled = model[2](model[1](model[0](model.preprocess(TEXTS))))["sentence_embedding"]
    assert_close(server.post("/embed", TEXTS, normalize=False), unscaled)
    ending = " ".join(TEXTS[2].split()[-14:])
    assert_close(server.post("/embed", TEXTS[2], truncation_direction="Left"), model.encode([ending]))
    for body, word in [
        ({"inputs": TEXTS, "truncate": False}, "`inputs[2]`"),
        ({"inputs": "w1", "prompt_name": "other"}, "query"),
        ({"inputs": TEXTS[2], "prompt_name": "query", "truncation_direction": "Left"}, "prompt"),
        ({"inputs": "w1", "dimensions": 13}, "12"),
        ({"inputs": "w1", "top_k": 1}, "top_k"),
        ({"inputs": ["w1"] * 9}, "8 texts"),
        ({"inputs": [["w1", "w2"]]}, "a text"),
        ({}, "inputs"),
    ]:
        server.ask("/embed", body).refuses(422, "Validation", word)
    server.ask("/embed", {"inputs": []}).refuses(400, "Empty")
    server.ask("/rerank", {"query": "w1", "texts": TEXTS}).refuses(422, "Validation", "cross-encoder")


def test_callers_at_once_get_their_own_vectors(server, model):
    asked = [(text, name) for name in PROMPTS for text in TEXTS]
    with server.paused():
        clients = [
            server.connect().send(encoded("/embed", {"inputs": text, "prompt_name": name}))
            for text, name in asked
        ]
    for client, (text, name) in zip(clients, asked, strict=True):
        assert_close(client.read().json(), model.encode([text], prompt_name=name))


def test_the_openapi_document_describes_them(server):
    document = server.ask("/openapi.json").json()
    for path, body in {
        "/embed": {"inputs": TEXTS, "dimensions": 3},
        "/v1/embeddings": {"input": "w1", "encoding_format": "base64"},
        "/embeddings": {"input": TEXTS},
        "/similarity": {"inputs": {"source_sentence": "w1", "sentences": TEXTS}},
    }.items():
        post = document["paths"][path]["post"]
        for value, place in [
            (body, post["requestBody"]),
            (server.ask(path, body).json(), post["responses"]["200"]),
        ]:
            schema = place["content"]["application/json"]["schema"]
            jsonschema.validate(value, schema | {"components": document["components"]})
    assert server.ask("/info").json()["model_type"]["embedding"]["dimensions"] == 12


def test_a_plain_encoder_is_served_and_a_reload_makes_it_a_reranker(tamis, tmp_path):
    save_tiny_model(tmp_path / "plain", "bert", classifier=False, layers=1)
    save_tiny_model(tmp_path / "cross", "bert", layers=1, num_labels=1)
    link = tmp_path / "current"
    link.symlink_to("plain")
    with Server(tamis, link, "--precision=f32") as server:
        assert_close(server.post("/embed", TEXTS), normalize(embedded(tamis, link)))
        assert list(server.ask("/info").json()["model_type"]) == ["embedding"]
        server.ask("/predict", {"inputs": "w1"}).refuses(422, "Validation", "/embed")
        link.unlink()
        link.symlink_to("cross")
        assert server.ask("/reload", {}).status == 200
        server.ask("/embed", {"inputs": "w1"}).refuses(422, "Validation", "classifier")

        expected = CrossEncoder(str(link), device="cpu").rank("w3 w4", TEXTS)
        body = {"query": "w3 w4", "texts": TEXTS}
        ranks = server.ask("/rerank", body | {"return_text": True}).json()
        assert [(rank["index"], rank["text"]) for rank in ranks] == [
            (rank["corpus_id"], TEXTS[rank["corpus_id"]]) for rank in expected
        ]
        assert_close([rank["score"] for rank in ranks], [rank["score"] for rank in expected])
        (best,) = server.ask("/", body | {"raw_scores": True, "top_n": 1}).json()
        assert_close(1 / (1 + np.exp(-best["score"])), expected[0]["score"])
