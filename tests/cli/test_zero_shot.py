"""--classes: in predict, eval and serve, and training with no labels."""

import numpy as np
import pytest
from cli_support import ENCODER, NLI, TINY, assert_one_line, parse_table, predict, reviews, summary, write_csv
from huggingface_hub import InferenceClient
from serving import Server, scores

CLASSES = ["food", "music", "travel"]
TEXTS = ["We had soup and fresh bread.", "The band played all night.", "Our flight to Rome was late."]
EXACT = ["--precision", "f32"]


def table(rows):
    return np.array([[row["scores"][name] for name in CLASSES] for row in rows])


@pytest.fixture(scope="module")
def pipeline():
    import transformers

    return transformers.pipeline("zero-shot-classification", NLI)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (
            ["--multi-label", "--template", "It is about {}."],
            {"multi_label": True, "hypothesis_template": "It is about {}."},
        ),
    ],
)
def test_an_nli_model_gives_the_scores_of_transformers_pipeline(tamis, pipeline, flags, options):
    expected = [
        {"scores": dict(zip(row["labels"], row["scores"], strict=True))}
        for row in pipeline(TEXTS, CLASSES, **options)
    ]
    ours = predict(tamis, NLI, TEXTS, *EXACT, *flags, "--classes", *CLASSES)
    assert table(ours) == pytest.approx(table(expected), abs=1e-4)


def test_a_sentence_encoder_gives_the_softmax_of_its_cosines(tamis):
    from scipy.special import softmax
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(ENCODER)
    ours = predict(tamis, ENCODER, TEXTS, *EXACT, "--classes", *CLASSES)
    assert table(ours) == pytest.approx(
        softmax(20 * encoder.encode(TEXTS) @ encoder.encode(CLASSES).T, axis=1), abs=1e-4
    )
    assert [row["label"] for row in ours] == CLASSES


def test_top_k_ranks_the_best_labels(tamis):
    flags = ["--top-k", 2, "--classes", *CLASSES]
    (whole,), (row,) = (
        predict(tamis, ENCODER, TEXTS[2:], *flags[2:]),
        predict(tamis, ENCODER, TEXTS[2:], *flags),
    )
    best = sorted(whole["scores"].items(), key=lambda item: -item[1])[:2]
    assert list(row["scores"].items()) == best
    header, cells = parse_table(tamis("predict", ENCODER, *flags, input=TEXTS[2]).stdout)
    assert header == ["label", "label_1", "score_1", "label_2", "score_2"]
    assert cells == ["travel", *(str(part) for pair in best for part in pair)]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--classes", "a", "A"], ["twice"]),
        (["--classes", "a,b"], ["commas"]),
        (["--classes", "a", __file__], ["taken as a class"]),
        (["--template", "{}"], ["--classes"]),
        (["--template", "no slot", "--classes", "a", "b"], ["--template", "{}"]),
        (["--classes", "a" * 2000, "b"], ["limit"]),
    ],
)
def test_bad_classes_are_refused(tamis, flags, words):
    assert_one_line(tamis("predict", TINY, *flags, input="a\n", status=2), *words)


def test_another_classifier_is_refused_and_another_encoder_warned_of(tamis, sentiment_model):
    assert_one_line(tamis("predict", sentiment_model, "--classes", "a", "b", status=2), "entailment")
    assert "neither a sentence encoder" in tamis("predict", TINY, "--classes", "a", "b", input="a").stderr


def test_training_on_names_alone(tamis, tmp_path):
    rows = [(f"I think that {text}", topic) for text, topic, _ in reviews()]
    texts = write_csv(tmp_path / "texts.csv", ["body"], [row[:1] for row in rows])
    labelled = write_csv(tmp_path / "labelled.csv", ["body", "topic"], rows)
    out = tmp_path / "model"
    words = ["train", "--data", texts, "--out", out, "--json", "--max-steps", 4, "--classes", *CLASSES]
    result = summary(tamis(*words))
    assert (result["base_model"], result["rows"], result["metrics"]) == (ENCODER, 144, {})
    assert "model-labelled" in (out / "README.md").read_text()
    zero_shot = summary(tamis("eval", ENCODER, labelled, "--json", "--classes", *CLASSES))
    assert summary(tamis("eval", out, labelled, "--json"))["accuracy"] >= max(0.95, zero_shot["accuracy"])
    assert summary(tamis(*words, "--resume"))["steps"] == 0
    assert_one_line(tamis(*words, "--group", "body", status=2), "--group", "--classes")


def test_an_nli_model_labels_for_another(tamis, tmp_path):
    texts = write_csv(tmp_path / "texts.csv", ["text"], [[text] for text in TEXTS])
    flags = ["--model", TINY, "--labeller", NLI, "--classes", *CLASSES]
    tamis("train", "--data", texts, "--out", tmp_path / "model", *flags)
    assert [row["label"] for row in predict(tamis, tmp_path / "model", TEXTS)] == CLASSES
    assert "nli-MiniLM2" in (tmp_path / "model/README.md").read_text()


@pytest.mark.parametrize("model", [ENCODER, NLI])
def test_the_server_answers_the_inference_client(tamis, model):
    with Server(tamis, model) as server:
        client = InferenceClient(server.url)
        for flags, options in (
            ([], {}),
            (
                ["--multi-label", "--template", "On {}."],
                {"multi_label": True, "hypothesis_template": "On {}."},
            ),
        ):
            (expected,) = predict(tamis, model, TEXTS[:1], *flags, "--classes", *CLASSES)
            given = client.zero_shot_classification(TEXTS[0], CLASSES, **options)
            assert {item.label: item.score for item in given} == expected["scores"] and given[
                0
            ].label == "food"
        batch = server.post("/", TEXTS, parameters={"candidate_labels": CLASSES})
        assert [labels[0]["label"] for labels in batch] == CLASSES
        for labels in ([], "food", [1], ["a", "a"], [str(i) for i in range(257)]):
            assert server.ask("/", {"inputs": "a", "parameters": {"candidate_labels": labels}}).status == 422
        assert server.ask("/predict", {"inputs": "a"}).status == (422 if model == ENCODER else 200)


def test_the_server_counts_a_text_once_for_each_hypothesis(tamis):
    with Server(tamis, NLI, "--max-length", 16, "--max-batch-tokens", 16, "--classes", *CLASSES) as server:
        text = "We had soup and bread and then some cake."
        assert server.ask("/", {"inputs": text}).headers["x-compute-tokens"] == "48"
        server.ask("/", {"inputs": text, "truncate": False}).refuses(422, "Validation", "longer")
        many = {"candidate_labels": [f"class {i}" for i in range(40)]}
        server.ask("/", {"inputs": text, "parameters": many}).refuses(422, "Validation", "640 tokens")


def test_requests_with_other_classes_share_no_batch(tamis):
    from serving import encoded

    with Server(tamis, ENCODER, "--classes", *CLASSES) as server:
        clients = [server.connect() for _ in range(3)]
        asked = [{"candidate_labels": ["bread", "cars"]}, {}, {"candidate_labels": ["x"]}]
        with server.paused():
            for client, parameters in zip(clients, asked, strict=True):
                client.send(encoded("/predict", {"inputs": TEXTS[0], "parameters": parameters}))
        assert [sorted(scores(client.read().json())) for client in clients] == [
            ["bread", "cars"],
            CLASSES,
            ["x"],
        ]


def test_the_servers_page_asks_for_classes(tamis, pages):
    with Server(tamis, ENCODER) as server:
        page = pages.open(server.url)
        page.get_by_label("Classes, one a line").fill("\n".join(CLASSES))
        page.get_by_label("Text", exact=True).fill(TEXTS[1])
        page.get_by_text("The model says music").wait_for()
        assert page.locator("#scores .score").count() == 3
