"""`select`, which chooses rows to label, and `eval --against`, which chooses between models."""

import numpy as np
import pytest
from cli_support import (
    ENCODER,
    ONE_STEP,
    TINY,
    assert_one_line,
    json_rows,
    parse_table,
    read_table,
    reviews,
    summary,
    write_csv,
)
from scipy.stats import ttest_rel


def records(table):
    return [dict(zip(table[0], row, strict=True)) for row in table[1:]]


def test_select_takes_doubtful_rows_that_differ(tamis, sentiment_model, tmp_path):
    unclear = ["the soup was good but awful", "the soup was awful but good", "see you on Monday"]
    texts = [text for text, _, _ in reviews()] + unclear + [text.upper() for text in unclear] + [" "]
    pool = write_csv(tmp_path / "pool.csv", ["id", "text"], enumerate(texts))
    tamis("select", sentiment_model, pool, "--rows", 2, "--out", tmp_path / "next.csv")
    table = read_table(tmp_path / "next.csv")
    assert table[0] == ["id", "text", "label", "suggested", "doubt", "line"]
    picks = records(table)
    assert len(picks) == 2 and len({pick["text"] for pick in picks} & set(unclear)) == 1
    scored = json_rows(tamis("predict", sentiment_model, pool, "--json"))
    for pick in picks:
        row = scored[int(pick["id"])]
        assert (pick["label"], pick["suggested"], int(pick["line"])) == (
            "",
            row["label"],
            int(pick["id"]) + 2,
        )
        assert float(pick["doubt"]) == pytest.approx(2 * min(row["scores"].values()), abs=1e-6)

    done = tamis(
        "select",
        sentiment_model,
        pool,
        "--rows",
        1000,
        "--labelled",
        tmp_path / "next.csv",
        "--keep",
        "id",
        "--json",
    )
    assert "only 145 rows" in done.stderr
    assert sorted(int(row["id"]) for row in json_rows(done)) == sorted(
        set(range(147)) - {int(pick["id"]) for pick in picks}
    )


def test_a_plain_encoder_selects_for_variety_and_its_picks_train(tamis, tmp_path):
    subjects = {"pizza": "food", "guitar": "music", "airport": "travel"}
    rows = [
        (f"{start} {thing}", topic)
        for thing, topic in subjects.items()
        for start in ("a", "the", "my", "=this")
    ]
    pool = write_csv(tmp_path / "pool.csv", ["text"], [row[:1] for row in rows])
    table = parse_table(tamis("select", ENCODER, pool, "--rows", 3).stdout)
    filled = [pick | {"label": subjects[pick["text"].split()[1]]} for pick in records(table)]
    assert sorted(pick["label"] for pick in filled) == sorted(subjects.values())
    data = write_csv(tmp_path / "filled.csv", table[0], [pick.values() for pick in filled])
    assert (
        summary(tamis("train", *ONE_STEP, "--data", data, "--out", tmp_path / "model", "--json"))["rows"] == 3
    )
    assert tamis("select", ENCODER, pool, "--rows", 12).stdout.count("'=this") == 3


def test_select_refuses_to_replace_an_input(tamis, tmp_path):
    pool, done = (write_csv(tmp_path / name, ["text"], [["a b"]]) for name in ("pool.csv", "done.csv"))
    for out in (pool, done):
        assert_one_line(
            tamis("select", TINY, pool, "--rows", 1, "--labelled", done, "--out", out, status=2), "both"
        )
    assert_one_line(tamis("select", TINY, pool, "--rows", 10_001, status=2), "--rows")


def test_against_gives_the_paired_difference_and_the_rows(tamis, sentiment_model, noisy_file, tmp_path):
    other = tmp_path / "other"
    tamis("train", *ONE_STEP, "--data", noisy_file, "--positive", "negative", "--out", other)
    result = summary(tamis("eval", sentiment_model, noisy_file, "--against", other, "--json"))
    against = result.pop("against")
    assert result == summary(tamis("eval", sentiment_model, noisy_file, "--json"))
    assert against["metrics"] == summary(tamis("eval", other, noisy_file, "--json"))
    ours, theirs = (
        json_rows(tamis("predict", model, noisy_file, "--keep", "label", "--json"))
        for model in (sentiment_model, other)
    )
    right = [
        np.array([row["label"] == row["input_label"] for row in rows], dtype=float) for rows in (ours, theirs)
    ]
    assert against["difference"]["accuracy"] == pytest.approx(right[0].mean() - right[1].mean())
    assert against["difference"]["intervals"]["accuracy"] == pytest.approx(
        list(ttest_rel(*right).confidence_interval()), abs=1e-4
    )
    expected = [
        (i + 2, a["input_label"], a["label"], b["label"])
        for i, (a, b) in enumerate(zip(ours, theirs, strict=True))
        if a["label"] != b["label"]
    ]
    assert (
        [(row["line"], row["truth"], row["label"], row["other_label"]) for row in against["differing_rows"]]
        == expected
        != []
    )
    assert (
        f"They differ on {len(expected)} rows"
        in tamis("eval", sentiment_model, noisy_file, "--against", other).stdout
    )


def test_a_model_against_itself_and_against_another_task(tamis, sentiment_model, noisy_file, tmp_path):
    against = summary(tamis("eval", sentiment_model, noisy_file, "--against", sentiment_model, "--json"))[
        "against"
    ]
    assert against["differing_rows"] == [] and set(
        map(tuple, against["difference"]["intervals"].values())
    ) == {(0, 0)}
    values = write_csv(
        tmp_path / "values.csv",
        ["text", "label"],
        [(text, i / 7) for i, (text, _, _) in enumerate(reviews())],
    )
    for seed in "01":
        tamis("train", *ONE_STEP, "--data", values, "--seed", seed, "--out", tmp_path / seed)
    assert_one_line(
        tamis("eval", sentiment_model, noisy_file, "--against", tmp_path / "0", status=2), "regression"
    )
    rows = summary(tamis("eval", tmp_path / "0", values, "--against", tmp_path / "1", "--json"))["against"][
        "differing_rows"
    ]
    gaps = [abs(float(row["label"]) - float(row["other_label"])) for row in rows]
    assert len(gaps) == 144 and gaps == pytest.approx(sorted(gaps, reverse=True), abs=1e-6)


def test_each_model_reads_its_own_columns(tamis, sentiment_model, tmp_path):
    rows = [(text, f"about {topic}", "positive" if liked else "negative") for text, topic, liked in reviews()]
    data = write_csv(tmp_path / "rows.csv", ["text", "line", "label"], rows)
    tamis("train", *ONE_STEP, "--data", data, "--text", "line", "--out", tmp_path / "other")
    result = summary(tamis("eval", sentiment_model, data, "--against", tmp_path / "other", "--json"))
    assert result["against"]["metrics"] == summary(tamis("eval", tmp_path / "other", data, "--json"))
    header = parse_table(tamis("select", tmp_path / "other", data, "--rows", 1).stdout)[0]
    assert header == ["text", "line", "label", "suggested", "doubt", "select_line"]
