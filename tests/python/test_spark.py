"""tamis.spark on a real local Spark, over Parquet."""

import os
import sys

import numpy as np
import pandas as pd
import pytest
from python_support import LIKED, ONE_STEP, TEXTS, TINY, TOPICS

import tamis

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore:PySpark does not yet fully support")]
PARTITIONS = 6


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "10",
            "spark.sql.files.maxPartitionBytes": "4m",  # with the cost of opening one, a task for each file
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def rows(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    table = pd.DataFrame({"id": range(len(TEXTS)), "topic": TOPICS, "text": TEXTS})
    for part in range(PARTITIONS):
        table[part::PARTITIONS].to_parquet(folder / f"{part}.parquet", index=False)
    return spark.read.parquet(str(folder))


def scored(rows, column, folder):
    rows.select("id", column.alias("result")).select("id", "result.*").write.parquet(str(folder))
    return pd.read_parquet(folder).sort_values("id")


@pytest.mark.parametrize("source", ["fitted", "saved"])
def test_results_are_predicts(rows, fitted, source, request, tmp_path):
    from tamis.spark import predict_udf

    found = scored(rows, predict_udf(request.getfixturevalue(source))("text"), tmp_path / "out")
    assert found["prediction"].tolist() == fitted.predict(TEXTS).tolist()
    np.testing.assert_allclose(np.stack(found["probability"]), fitted.predict_proba(TEXTS), atol=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("kind", "y", "spark_type"),
    [
        (tamis.Classifier, LIKED, "boolean"),
        (tamis.Classifier, [7 * liked for liked in LIKED], "bigint"),
        (tamis.Classifier, [(int(liked), int(not liked)) for liked in LIKED], "array<bigint>"),
        (tamis.Regressor, [2.5 * liked for liked in LIKED], "double"),
    ],
    ids=["booleans", "numbers", "several", "values"],
)
def test_pairs_and_each_kind_of_label(rows, kind, y, spark_type, tmp_path):
    from tamis.spark import predict_udf

    X = list(zip(TOPICS, TEXTS, strict=True))
    estimator = kind(TINY, **ONE_STEP).fit(X, y)
    estimator.save(tmp_path / "m")
    udf = predict_udf(tmp_path / "m")
    assert udf.returnType["prediction"].dataType.simpleString() == spark_type
    found = scored(rows, udf("topic", "text"), tmp_path / "out")
    np.testing.assert_allclose(np.stack(found["prediction"]), estimator.predict(X), atol=1e-6)


def test_a_null_text_gives_nulls(spark, saved):
    from tamis.spark import predict_udf

    udf = predict_udf(saved)
    for texts, expected in [([None, "the soup was great"], [None, "positive"]), ([None], [None])]:
        frame = spark.createDataFrame([(text,) for text in texts], "text string").coalesce(1)
        found = [row[0] for row in frame.select(udf("text")).collect()]
        assert [one.prediction for one in found] == expected and found[0].probability is None


def test_a_worker_loads_the_model_once(rows, saved):
    from pyspark.sql.functions import pandas_udf, spark_partition_id

    from tamis.spark import predict_udf

    @pandas_udf("string")
    def witness(predictions: pd.Series) -> pd.Series:
        """It runs in the same worker, and marks the estimator that was just used."""
        import tamis.spark

        estimator = list(tamis.spark._held.values())[-1]
        mark = vars(estimator).setdefault("mark", f"{os.getpid()} {os.urandom(8).hex()}")
        return pd.Series(mark, index=predictions.index)

    found = rows.select(spark_partition_id(), witness(predict_udf(saved)("text"))).distinct().collect()
    loads = {mark for _, mark in found}
    assert len({partition for partition, _ in found}) == PARTITIONS
    assert len(loads) == len({mark.split()[0] for mark in loads}) < PARTITIONS


def test_a_bad_model_is_refused_on_the_driver(spark):
    from tamis.spark import predict_udf

    with pytest.raises(tamis.InputError, match="plain encoder"):
        predict_udf(TINY)
