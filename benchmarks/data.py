"""Seeded tables for the benchmarks."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

import duckdb_logit as dl

FEATURES = [f"x{i}" for i in range(10)]
WIDE = [f"x{i}" for i in range(50)]
WATCHED = WIDE[:20]
TABLES = {
    *("t", "sorted", "unlike", "later", "joined", "parquet", "narrow", "gappy", "sampled"),
    *("normal", "heavy", "zeros", "holed", "wide", "model", "predicted", "bins", "card", "developed", "year"),
}


def sigmoid(z: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-z))


def _store(con: duckdb.DuckDBPyConnection, name: str, **columns: np.ndarray) -> None:
    con.from_arrow(pa.table(columns)).create(name)


def create(con: duckdb.DuckDBPyConnection, size: int, folder: Path) -> None:
    """`t` has `size` rows. Tables of 10 features have a fifth as many, and that of 50 a fiftieth, or 1,000.

    For drift, `year` has half as many and its reference `developed` a tenth.
    """
    random = np.random.default_rng(size)

    def draw(p: np.ndarray) -> np.ndarray:
        return (random.random(len(p)) < p).astype(np.int32)

    z = random.normal(size=size)
    p, rare = sigmoid(1.2 * z - 1.2), sigmoid(1.2 * z - 5.5)
    hundred = random.integers(0, min(100, size // 100), size, np.int32)
    _store(
        con,
        "t",
        y=draw(p),
        p=p,
        q=sigmoid(z - 1.2 + random.normal(0, 0.5, size)),
        rare_y=draw(rare),
        rare_p=rare,
        rounded=p.round(4),
        tiny=p * 1e-9,
        single=p.astype(np.float32),
        points=(600 + 50 * z).astype(np.int32),
        log_odds=1.2 * z - 1.2,
        debits=(-600 + 50 * z).astype(np.int64),
        mostly=np.where(z < 1.2816, 0.1, p),
        w=random.random(size) * 2,
        hundred=hundred,
        region=pa.array(["north", "south", "east", "west"]).take(hundred % 4),
        many=random.integers(0, size // 100, size, np.int32),
        month=random.integers(1, 13, size, np.int32),
        grade=np.minimum(p * 12, 9).astype(np.int32),
        regraded=np.clip(p * 12 + np.sin(1000 * z), 0, 9).astype(np.int32),
    )
    con.execute(f"""
        CREATE TABLE sorted AS SELECT y, p FROM t ORDER BY p;
        CREATE TABLE unlike AS SELECT y, if(rowid < {size // 50}, round(p, 1), p) AS p FROM t;
        CREATE TABLE later AS SELECT q AS p FROM t;
        CREATE VIEW narrow AS SELECT y, p, q, region FROM t;
        CREATE TABLE gappy AS SELECT y, if(hash(rowid) % 10 = 0, NULL, p) AS p FROM t;
        CREATE TABLE sampled AS SELECT y, p, if(y = 1, 1e0, 12.5) AS w FROM t;
        CREATE TABLE shops AS SELECT i::INTEGER AS hundred, 1 + i / 1000 AS factor FROM range(100) r(i);
        CREATE VIEW joined AS SELECT y, p * factor AS p FROM t JOIN shops USING (hundred);
        COPY (SELECT y, p FROM t) TO '{folder}/t.parquet';
        CREATE VIEW parquet AS FROM '{folder}/t.parquet';
    """)

    for name, names, rows in [("normal", FEATURES, max(size // 5, 1000)), ("wide", WIDE, max(size // 50, 1000))]:
        x = random.normal(size=(len(names), rows))
        a, b = random.integers(0, 20, (2, rows), np.int32)
        y = draw(sigmoid(random.normal(0, len(names) ** -0.5, len(names)) @ x + 0.03 * a - 1))
        others = {"a": a, "b": b, "account": random.integers(0, rows // 20, rows), "w": np.where(y, 1, 12.5)}
        _store(con, name, y=y, **others, **dict(zip(names, x, strict=True)))
    for name, rows, shift in [("developed", max(size // 10, 1000), 0), ("year", max(size // 2, 6000), 0.02)]:
        month = random.integers(1, 13, rows, np.int32)
        _store(con, name, month=month, **{x: random.normal(shift * month) for x in WATCHED})
    con.execute(f"""
        COPY (SELECT y, COLUMNS('x.*') FROM normal) TO '{folder}/normal.parquet';
        CREATE TABLE holed AS SELECT y, if(hash(COLUMNS('x.*')) % 100 = 0, NULL, COLUMNS('x.*')) FROM normal;
        CREATE TABLE heavy AS SELECT y, exp(3 * COLUMNS('x.*')) FROM normal;
        CREATE TABLE zeros AS SELECT y, greatest(COLUMNS('x.*'), 0) FROM normal;
    """)


def create_models(con: duckdb.DuckDBPyConnection) -> None:
    """The fits, bins and card of `normal`, on a registered connection."""
    con.execute(f"""
        CREATE TABLE model AS FROM logit_regression('normal', y, {FEATURES});
        CREATE TABLE smaller AS FROM logit_regression('normal', y, {FEATURES[:-1]});
        CREATE TABLE predicted AS FROM logit_predictions('normal', 'smaller', {FEATURES[:-1]});
    """)
    dl.binning("normal", "y", FEATURES, con=con).create("bins")
    slopes = "SELECT DISTINCT feature || '_woe' AS term, 1 AS estimate FROM bins UNION ALL SELECT 'intercept', -1"
    con.execute(f"CREATE TABLE card AS WITH slopes AS ({slopes}) FROM logit_scorecard('bins', 'slopes')")
