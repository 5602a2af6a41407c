"""Expressions, types and writers that other engines treat otherwise than DuckDB."""

import datetime

import cards
import numpy as np
import pyarrow as pa
import pytest
from support import check, dicts, sigmoid
from warehouses import P, Y, agree, seeded

import duckdb_logit as dl


def awkward(size=400):
    random = np.random.default_rng(3)
    z = random.normal(size=size)
    halves = np.where(random.random(size) < 0.05, np.nan, (4 * z).round() / 2)
    columns = {
        "y": random.random(size) < sigmoid(2 * z),
        "p": sigmoid(z),
        "h": halves,
        "k": random.integers(-3, 4, size),
    }
    return pa.table(columns | {"a": [[p, 1 - p] for p in sigmoid(z)], "s": random.choice(["ab", "cd"], size)})


@pytest.mark.parametrize(
    "score",
    [
        *("a[1]", "a[2] + coalesce(a[3], 0)", "(p * 2)::INT", "coalesce(nullif(h, 'NaN'::DOUBLE), 0)::INT", "round(h)"),
        *("round(h, 0)", "round(p, 1)", "floor(h) + ceil(h / 3)", "k / 2", "p / k", "ln(h)"),
        "(s = 'ab')::INT - abs(k % 2)",
    ],
)
def test_an_expression_means_what_it_does_in_duckdb(engine, registered, score):
    agree(engine, registered, "association", awkward(), "y", score)


def test_dates_are_cut_as_in_duckdb(engine, registered):
    source, table = engine.load("t", seeded(0)), seeded(0)
    for by in ["date_trunc('month', day)::DATE", "year(day)", "extract(quarter FROM day)", "lower(Seg) || '!'"]:
        found = dl.auc(source, Y, P, by=by, con=engine.con).fetchall()
        assert found == [pytest.approx(row) for row in dl.auc(table, Y, P, by=by).fetchall()]


@pytest.mark.parametrize(
    ("x", "message"),
    [("k // 2", "x has k // 2, which may not mean"), ("a", r"x has the type (list|double precision\[\])")],
)
def test_what_may_differ_from_duckdb_is_refused(engine, x, message):
    with pytest.raises(dl.LogitError, match=message):
        dl.woe(engine.load("t", awkward()), "y", x, con=engine.con)


def test_a_spark_ml_vector_is_refused_with_the_way_to_read_it(spark):
    from pyspark.ml.functions import array_to_vector, vector_to_array

    frame = spark.load("t", awkward()).withColumn("probability", array_to_vector("a"))
    with pytest.raises(dl.LogitError, match="vector_to_array"):
        dl.auc(frame, "y", "probability")
    found = dl.auc(frame.withColumn("p", vector_to_array("probability")[1]), "y", "p")
    check(dicts(found), dicts(dl.auc(awkward(), "y", "1 - p")))


def test_a_column_of_zeros(engine, registered):
    table = pa.table({"y": [1, 0, 0], "p": [0.0] * 3})
    for name in ("metrics", "ks", "gains", "woe"):
        agree(engine, registered, name, table, "y", "p")


@pytest.mark.parametrize("start", ["2025-11-02 02:00Z", "2025-03-09 00:30"])
def test_bins_of_times_across_a_clock_change(engine, start):
    start = datetime.datetime.fromisoformat(start)
    times = pa.array([start + datetime.timedelta(minutes=i) for i in range(480)])
    source = engine.load("t", pa.table({"y": np.arange(480) % 3 == 0, "at": times}))
    execute = engine.con.sql if engine.dialect == "spark" else engine.con.execute
    execute("SET TIME ZONE 'America/New_York'")
    try:
        assert [row["n"] for row in dicts(dl.woe(source, "y", "at", bins=4, con=engine.con))] == [120] * 4
    finally:
        execute("SET TIME ZONE 'UTC'")


GRADE = "(ARRAY['low', 'mid', 'high'])[1 + i % 3]::grade"


@pytest.mark.parametrize(
    ("there", "here", "options"),
    [
        ("time '00:00' + i * interval '1 minute'", None, {}),
        ("i * interval '1 hour'", "to_days(i // 24) + to_hours(i % 24)", {}),
        ("i * interval '1 month' + i % 50 * interval '1 day'", "to_days(30 * i + i % 50)", {}),
        ("(i * 1.25)::money", "(i * 1.25)::DECIMAL(23, 4)", {}),
        (GRADE, None, {}),
        ("(i % 40 * 0.0001)::numeric(5, 4)", None, {"special": [0.0001]}),
        ("i * 1000000000000000000000000000000000000000000.5", "(i || repeat('0', 42))::DOUBLE", {}),
        ("CASE WHEN i < 9 THEN 'Infinity' ELSE i::numeric END", "if(i < 9, 'inf', i::DOUBLE)", {}),
    ],
)
def test_postgres_types(postgres, there, here, options):
    rows = "SELECT i % 7 < 3 AS y, {} AS x, {} AS g FROM (SELECT n::INT AS i FROM generate_series(1, 300) r (n)) r"
    declared = "CREATE TYPE grade AS ENUM ('low', 'mid', 'high'); CREATE TABLE typed AS "
    with postgres.con.transaction(force_rollback=True), dl.connect() as local:
        postgres.con.execute(declared + rows.format(there, GRADE))
        local.execute(declared + rows.format(here or there, GRADE))
        for more in ({}, {"by": "g"}):
            found, wanted = (
                dl.woe("typed", "y", "x", bins=4, con=con, **options, **more) for con in (postgres.con, local)
            )
            check(dicts(found), dicts(wanted), rel=1e-10)
        for con in (postgres.con, local):
            con.execute("CREATE TABLE later AS SELECT * FROM typed WHERE y OR g = 'low'")
        found, [wanted] = (
            dl.drift("later", "typed", ["x"], con=postgres.con, **options),
            dicts(dl.psi("later", "typed", "x", con=local, **options)),
        )
        check(dicts(found), [{"psi": wanted["psi"]}])
        found, wanted = (dl.psi("typed", "typed", "x", bins=4, con=con, **options) for con in (postgres.con, local))
        check(dicts(found), dicts(wanted), rel=1e-10)


def test_a_call_on_postgres_sees_one_snapshot(postgres, monkeypatch):
    import psycopg

    from duckdb_logit.backends.remote.engines import PostgresTable

    postgres.load("t", table := awkward())
    with psycopg.connect(postgres.con.info.dsn, autocommit=True) as writer:
        real, insert = PostgresTable.fetch, "INSERT INTO t (y, p) VALUES (true, 0.001)"
        monkeypatch.setattr(PostgresTable, "fetch", lambda *a: writer.execute(insert) and real(*a))
        check(dicts(dl.metrics("t", "y", "p", con=postgres.con)), dicts(dl.metrics(table, "y", "p")), rel=1e-10)


def test_a_model_and_a_binning_may_be_tables_of_the_engine(postgres):
    postgres.load("t", table := awkward())
    postgres.load("model", model := pa.table({"term": ["intercept", "p"], "estimate": [-2.0, 4.0]}))
    check(
        dicts(dl.wald_test("t", "y", "model", ["p"], con=postgres.con)), dicts(dl.wald_test(table, "y", model, ["p"]))
    )
    bins = pa.table({"feature": ["h"] * 2, "bin": [1, 2], "lower": [None, 0.5], "upper": [0.5, None]})
    postgres.load("bins", bins)
    check(dicts(dl.recount("t", "y", "bins", con=postgres.con)), dicts(dl.recount(table, "y", bins)))


def test_recounting_finds_each_values_bin(engine):
    """Edges, FLOAT columns, NaN, codes and levels that the binning lacks."""
    table = cards.applications().append_column("y", pa.array(np.arange(143) % 3 == 0))
    found = dl.recount(engine.load("t", table), "y", cards.BINNING, con=engine.con)
    check(dicts(found), dicts(dl.recount(table, "y", cards.BINNING)), rel=1e-10)
