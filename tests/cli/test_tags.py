"""A tagger in every command: training, scores, pages and the server."""

import json

import pytest
from browser import HOSTILE, PHONE, SCRIPTS, fits_width, screenshot
from cli_support import ONE_STEP, TINY, assert_one_line, json_rows, parse_table, predict, summary
from huggingface_hub import InferenceClient
from playwright.sync_api import expect
from pyarrow import parquet
from seqeval.metrics import classification_report
from serving import Server
from tagged_support import spans_of, tagged_sentences, triples, write_conll, write_spans
from waiting import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)

ROWS = tagged_sentences()
TEXT = "john smith flew to new york."
FOUND = [[0, 10, "PER"], [19, 27, "LOC"]]
LEARN = ["--model", TINY, "--epochs", 8, "--lr", 1e-3, "--threads", 1]


@pytest.fixture(scope="module")
def conll(tmp_path_factory):
    return write_conll(tmp_path_factory.mktemp("tags") / "rows.txt", ROWS)


@pytest.fixture(scope="module")
def tagger(tamis, conll):
    tamis("train", *LEARN, "--data", conll, "--out", conll.parent / "model")
    return conll.parent / "model"


def finds_the_entities(tamis, model):
    return triples(predict(tamis, model, [TEXT])[0]["entities"]) == FOUND


def test_entities_in_every_form_of_output(tamis, tagger, tmp_path):
    text = "🎉 " + TEXT
    row, empty = predict(tamis, tagger, [text, ""])
    assert [(one["text"], one["label"]) for one in row["entities"]] == [
        ("john smith", "PER"),
        ("new york", "LOC"),
    ]
    assert all(
        text[one["start"] : one["end"]] == one["text"] and one["score"] > 0.5 for one in row["entities"]
    )
    assert empty == {"entities": [], "truncated": False}
    header, (cell,) = parse_table(tamis("predict", tagger, input=text).stdout)
    assert (header, json.loads(cell)) == (["entities"], row["entities"])
    tamis("predict", tagger, "--out", tmp_path / "a.parquet", input=f"{text}\nno news\n")
    assert [triples(one) for one in parquet.read_table(tmp_path / "a.parquet")["entities"].to_pylist()] == [
        triples(row["entities"]),
        [],
    ]
    (row,) = predict(tamis, tagger, [TEXT], "--logits")
    assert row["words"][-2:] == ["york", "."] and [len(own) for own in row["logits"]] == [5] * 7


def test_every_layout_trains_the_same_weights(tamis, conll, tmp_path):
    from datasets import ClassLabel, Dataset, Features, List, Value

    names = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]
    features = Features({"tokens": List(Value("string")), "ner_tags": List(ClassLabel(names=names))})
    columns = dict(zip(features, zip(*ROWS, strict=True), strict=True))
    Dataset.from_dict(columns, features).to_parquet(tmp_path / "a.parquet")
    spans = write_spans(tmp_path / "a.jsonl", [(" ".join(row[0]), spans_of(*row)) for row in ROWS])
    weights = set()
    for file in (conll, spans, tmp_path / "a.parquet"):
        tamis("train", "--model", TINY, "--max-steps", 3, "--data", file, "--out", tmp_path / "m")
        weights.add((tmp_path / "m/model.safetensors").read_bytes())
    assert len(weights) == 1


def test_a_parquet_files_ids_keep_their_meaning(tamis, tmp_path):
    from datasets import ClassLabel, Dataset, Features, List, Value

    names = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    features = Features({"tokens": List(Value("string")), "ner_tags": List(ClassLabel(names=names))})
    rows = Dataset.from_dict(dict(zip(features, zip(*ROWS, strict=True), strict=True)), features)
    rows.to_parquet(tmp_path / "a.parquet")
    rows.to_json(tmp_path / "ids.jsonl")
    tamis("train", *LEARN, "--data", tmp_path / "a.parquet", "--out", tmp_path / "m")
    done = tamis("eval", tmp_path / "m", tmp_path / "ids.jsonl", "--json")
    assert summary(done)["f1"] > 0.9 and "taken as ids of the model's tags" in done.stderr


def swapped(rows):
    """Rows in which the model is sure to make each kind of mistake."""
    changes = [{}, {"B-PER": "B-LOC", "I-PER": "I-LOC"}, {"I-LOC": "O"}, {"O": "B-PER"}, {"B-LOC": "O"}]
    return [(words, [changes[i % 5].get(tag, tag) for tag in tags]) for i, (words, tags) in enumerate(rows)]


def test_scores_are_seqevals(tamis, tagger, tmp_path):
    rows = swapped(tagged_sentences(80, seed=1)) + [
        (["@anna", "in", "rome,italy", "\u200b"], ["B-PER", "O", "B-LOC", "B-PER"])
    ]
    file = write_conll(tmp_path / "a.conll", rows)
    predicted = []
    for (words, _), row in zip(rows, json_rows(tamis("predict", tagger, file, "--json")), strict=True):
        predicted.append(tags := ["O"] * len(words))
        for entity in row["entities"]:
            first = " ".join(words)[: entity["start"]].count(" ")
            assert entity["text"].split(" ") == words[first : first + entity["text"].count(" ") + 1]
            for i in range(entity["text"].count(" ") + 1):
                tags[first + i] = ("I-" if i else "B-") + entity["label"]
    expected = classification_report([tags for _, tags in rows], predicted, output_dict=True)
    done = tamis("eval", tagger, file, "--json")
    scores = summary(done)
    assert "has no token of its own" in done.stderr and 0.2 < scores["f1"] < 0.8
    for name, own in [("micro avg", scores), *scores["classes"].items()]:
        for key in ("precision", "recall", "f1"):
            assert own[key] == pytest.approx(expected[name][key.replace("f1", "f1-score")], abs=1e-12)
            assert own["intervals"][key][0] < own[key] < own["intervals"][key][1]
    assert scores["macro_f1"] == pytest.approx(expected["macro avg"]["f1-score"], abs=1e-12)
    assert scores["classes"]["PER"]["support"] == expected["PER"]["support"]


def test_a_long_text_has_each_entity_once(tamis, tmp_path):
    def joined(rows):
        words, tags = ([item for row in rows for item in row[side]] for side in (0, 1))
        return " ".join(words), spans_of(words, tags)

    file = write_spans(tmp_path / "long.jsonl", [joined(tagged_sentences(40, seed)) for seed in range(6)])
    done = tamis(
        "train",
        *LEARN,
        "--data",
        file,
        "--max-length",
        24,
        "--valid-fraction",
        0,
        "--out",
        tmp_path / "m",
        "--json",
    )
    assert "windows of up to 24 tokens" in done.stderr and summary(done)["rows"] == 6
    text, spans = joined(tagged_sentences(300, seed=9))
    for length in (18, 23):
        (row,) = predict(tamis, tmp_path / "m", [text], "--max-length", length)
        assert triples(row["entities"]) == spans and not row["truncated"]


def test_a_span_that_splits_a_word_is_told_with_its_line(tamis, tmp_path):
    rows = [("anna flew", [[0, 4, "PER"]])] + [("to berlin", [[3, 6, "LOC"]])] * 12
    done = tamis(
        "train",
        *ONE_STEP,
        "--data",
        write_spans(tmp_path / "a.jsonl", rows),
        "--valid-fraction",
        0,
        "--out",
        tmp_path / "m",
    )
    assert 'line 2: the span "ber" splits a word or a token, so it is taken as "berlin"' in done.stderr
    assert "12 spans in all" in done.stderr


@pytest.mark.parametrize(
    "flags", [["--fast"], ["--time", "1m"], ["--lora", 4, "--lr", 1e-2, "--lora-targets", "all"]]
)
def test_other_ways_to_train(tamis, conll, tmp_path, flags):
    rate = [] if "--lr" in flags else ["--lr", 1e-3]
    tamis(
        "train",
        "--model",
        TINY,
        "--epochs",
        8,
        "--threads",
        1,
        *rate,
        *flags,
        "--data",
        conll,
        "--out",
        tmp_path,
    )
    assert finds_the_entities(tamis, tmp_path)


def test_training_further_keeps_the_head(tamis, tagger, tmp_path):
    people = write_conll(tmp_path / "a.conll", [row for row in ROWS if "B-LOC" not in row[1]])
    tamis("train", "--model", tagger, "--max-steps", 1, "--data", people, "--out", tmp_path / "m")
    assert finds_the_entities(tamis, tmp_path / "m")


def test_copies_are_the_same_tagger(tamis, tagger, conll, tmp_path):
    result = summary(tamis("quantize", tagger, "--valid", conll, "--out", tmp_path / "int8", "--json"))
    assert result["metric"] == "f1" and finds_the_entities(tamis, tmp_path / "int8")
    tamis("convert", tagger, tmp_path / "hf", "--to", "hf")
    assert predict(tamis, tmp_path / "hf", [TEXT]) == predict(tamis, tagger, [TEXT])
    assert "was left out" in tamis("convert", tagger, tmp_path / "tf", "--to", "tf").stderr


def test_against_another_tagger_by_group(tamis, tagger, conll, tmp_path):
    tamis("train", *ONE_STEP, "--data", conll, "--out", tmp_path / "raw")
    rows = [{"text": TEXT, "spans": FOUND, "lang": lang} for lang in "aab"]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    scores = summary(
        tamis("eval", tagger, tmp_path / "a.jsonl", "--against", tmp_path / "raw", "--by", "lang", "--json")
    )
    assert {name: (own["rows"], own["f1"]) for name, own in scores["groups"].items()} == {
        "a": (2, 1),
        "b": (1, 1),
    }
    assert scores["against"]["difference"]["f1"] > 0.5
    assert scores["against"]["differing_rows"][0]["truth"] == "PER: john smith; LOC: new york"


def test_its_encoder_still_embeds_and_selects(tamis, tagger):
    assert len(summary(tamis("embed", tagger, "--json", input=TEXT))["embedding"]) == 128
    assert len(json_rows(tamis("select", tagger, "--rows", 2, "--json", input="a b\nc d\ne f\n"))) == 2


def test_what_does_not_apply_says_so(tamis, tagger, conll, sentiment_model, tmp_path):
    out = ["--out", tmp_path / "out"]
    train = ["train", *ONE_STEP, "--data", conll, *out]
    for words, said in [
        (["explain", tagger], "`explain`"),
        (["calibrate", tagger, "--valid", conll, "--accuracy", 0.9, *out], "`calibrate`"),
        (["distill", tagger, "--data", conll, "--valid", conll, *out], "`distill`"),
        (["audit", "--model", TINY, "--data", conll, "--out", tmp_path / "a.csv"], "`audit`"),
        (["predict", tagger, "--top-k", 2], "--top-k"),
        (["predict", tagger, "--task", "single-label"], "its head is for tokens"),
        (["predict", sentiment_model, "--task", "tags"], "its head is for whole texts"),
        (["predict", sentiment_model, "--out", tmp_path / "a.html"], "only a tagger's"),
        ([*train, "--head", "mean"], "--head"),
        ([*train, "--long-text", "head"], "--long-text"),
        ([*train, "--class-weights", "balanced"], "--class-weights"),
        ([*train, "--task", "tags", "--classes", "a", "b"], "--classes"),
    ]:
        assert said in tamis(*words, input=TEXT, status=2).stderr.splitlines()[-1]
    other = write_spans(tmp_path / "a.jsonl", [("acme", [[0, 4, "ORG"]])])
    assert_one_line(
        tamis("eval", tagger, other, "--text", "text", "--label", "label", status=2), "line 1", "ORG", "PER"
    )


def test_the_report_marks_each_kind_of_mistake(tamis, tagger, pages, tmp_path):
    rows = [(TEXT, [[0, 10, "LOC"], [23, 27, "LOC"]]), ("🎉 no news", [[5, 9, "PER"]]), (TEXT, FOUND)]
    rows += [(text + " anna", []) for text in HOSTILE]
    tamis("eval", tagger, write_spans(tmp_path / "a.jsonl", rows), "--report", tmp_path / "a.html")
    page = pages.open(tmp_path / "a.html", PHONE)
    first = page.locator("#mistakes li").first
    expect(first.locator("mark.mistyped")).to_have_text("john smith")
    expect(first.locator("small")).to_have_text(["LOC taken for PER", "spurious LOC", "missed LOC"])
    expect(page.locator("#types tbody th")).to_have_text(["LOC", "PER"])
    expect(page.locator("#mistakes")).to_contain_text("window.injected=1")
    assert fits_width(page)
    page.get_by_role("button", name="2 missed").click()
    expect(page.locator("mark.missed")).to_have_text(["york", "news"])
    screenshot(page, "tagger-report")
    expect(pages.open(tagger / "report.html").locator("#training")).to_contain_text("F1")


def test_the_page_of_predictions(tamis, tagger, pages, tmp_path):
    texts = ["🎉 " + TEXT, *HOSTILE, *SCRIPTS, *["no news"] * 200]
    tamis("predict", tagger, "--out", tmp_path / "a.html", input="\n".join(texts))
    page = pages.open(tmp_path / "a.html", PHONE, "dark")
    expect(page.locator("li").first.locator("mark")).to_have_text(["john smith", "new york"])
    page.get_by_role("button", name="Show more of 7").click()
    expect(page.locator("li")).to_have_count(len(texts))
    assert fits_width(page)
    screenshot(page, "entities")


def test_the_server_answers_inference_client(tamis, tagger, pages):
    with Server(tamis, tagger, "--max-length", 16, "--max-batch-tokens", 16) as server:
        client = InferenceClient(base_url=server.url)
        expected = predict(tamis, tagger, [TEXT])[0]["entities"]
        for options in ({}, {"aggregation_strategy": "first", "stride": 4}):
            found = client.token_classification(TEXT, **options)
            assert [(one.entity_group, one.word, one.score, one.start, one.end) for one in found] == [
                tuple(one.values()) for one in expected
            ]
        assert [one.word for one in client.token_classification(TEXT, ignore_labels=["O", "PER"])] == [
            "new york"
        ]
        assert [len(row) for row in server.post("/", [TEXT, "no news"])] == [2, 0]
        assert server.post("/predict", " ".join([TEXT] * 20))[-1]["start"] > 19 * len(TEXT)
        for field, value in {"aggregation_strategy": "max", "top_k": 1, "ignore_labels": []}.items():
            server.ask("/", {"inputs": TEXT, "parameters": {field: value}}).refuses(422, "Validation", field)
        assert b"--max-batch-tokens" in server.ask("/", {"inputs": "a " * 600}).body
        assert server.ask("/explain", {"inputs": TEXT}).status == 404
        page = pages.open(server.url)
        page.get_by_label("Text", exact=True).fill(TEXT)
        expect(page.locator("#entities mark")).to_have_text(["john smith", "new york"])
