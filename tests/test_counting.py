"""Summaries that are counted without holding the table: by a GROUP BY, or a piece at a time."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from harness import agree, on, random_table
from support import check, dicts, put, rows

import duckdb_logit as dl
from duckdb_logit import calling
from duckdb_logit.backends.in_numpy import InNumPy, fetching, tallies


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("migration", ["was", "now", [0, 1, 2]]),
        ("migration_summary", ["was", "now", [2, 1]]),
        ("concentration", ["kind"]),
        ("swap_set", ["y", "was > 0", "now = 1"]),
    ],
)
def test_tallied_grades_equal_the_sql_with_groups_and_gaps(con, name, arguments, monkeypatch):
    random = np.random.default_rng(6)
    values = {"was": [0, 1, 2, 3], "now": [0, 1, 2], "y": [0, 1], "kind": [*"abc"], "g": [*"xy"]}
    put(con, **{column: random.choice([*known, None], 900).tolist() for column, known in values.items()})
    wanted = rows(con, f"FROM logit_{name}('t', {', '.join(map(str, arguments))}, by := g)")
    monkeypatch.setattr(calling, "LOCAL", [InNumPy])
    check(dicts(getattr(dl, name)("t", *arguments, by="g", con=con)), wanted)


@pytest.mark.parametrize("source", ["table", "frame"])
@pytest.mark.parametrize("options", [{}, {"weight": "w", "weight_type": "sampling"}, {"by": "shop", "weight": "w"}])
def test_drift_adds_up_pieces_that_differ_in_their_groups_and_levels(registered, monkeypatch, source, options):
    random, row = np.random.default_rng(3), np.arange(70_000)
    columns = {
        "x": pa.array(random.normal(row / 1e5), mask=row % 11 == 0),
        "few": random.integers(0, 4, len(row)),
        "kind": pa.array((random.integers(0, 3, len(row)) + row // 20_000).astype(str), mask=row % 17 == 0),
        "month": pa.array(200 - row // 9000, mask=row > 60_000),
        "shop": np.where(row % 5000 < 9, "rare", np.where(row < 30_000, "b", "a")),
        "w": pa.array(np.where(row > 50_000, 1.5, 2), mask=row % 13 == 0),
    }
    frame = pa.table(columns)
    registered.execute("CREATE OR REPLACE TEMP TABLE t AS FROM frame")
    monkeypatch.setattr(fetching, "_PIECE", 1)
    given = options | {"period": "month", "special": [3], "con": registered}
    agree(monkeypatch, dl.drift, frame[:25_000], "t" if source == "table" else frame, ["x", "few", "kind"], **given)


def test_drift_reads_a_table_past_the_memory_limit_and_reports_its_errors(monkeypatch):
    con = dl.connect(config={"memory_limit": "64MB"})
    con.execute("""CREATE VIEW t AS SELECT range % 10 AS x FROM range(3000000); CREATE TABLE base AS FROM t LIMIT 1000;
        CREATE VIEW broken AS SELECT if(range > 2e6, error('no such value'), range % 10) AS x FROM range(3000000)""")
    check(
        dicts(on(InNumPy, monkeypatch, dl.drift, "base", "t", ["x"], con=con)), [{"psi": 0.0, "n_current": 3_000_000}]
    )
    with pytest.raises(duckdb.InvalidInputException, match="no such value"):
        dl.drift("base", "broken", ["x"], con=con)


@pytest.mark.parametrize("options", [{}, {"weight": "w", "weight_type": "sampling"}, {"by": "shop", "weight": "w"}])
def test_stored_bins_are_counted_as_in_sql(registered, monkeypatch, options):
    random, row = np.random.default_rng(4), np.arange(9000)
    near = [0.7, float(np.float32(0.7)), 0.69999999, -999.9, float(np.float32(-999.9)), np.inf, -np.inf, np.nan, 2]
    x = np.where(row % 3, random.normal(size=len(row)), random.choice(near, len(row)))
    columns = {
        "y": pa.array(random.integers(0, 2, len(row)), mask=row % 19 == 0),
        "x": pa.array(x, mask=row % 11 == 0),
        "single": x.astype(np.float32),
        "kind": pa.array((random.integers(0, 3, len(row)) + row // 3000).astype(str), mask=row % 17 == 0),
        "few": pa.array(random.integers(0, 3, len(row)), mask=row % 7 == 0),
        "shop": np.where(row < 5000, "b", "a"),
        "w": pa.array(np.where(row > 7000, 1.5, row % 3), mask=row % 13 == 0),
    }
    frame = pa.table(columns)  # noqa: F841
    registered.execute("""CREATE OR REPLACE TEMP TABLE t AS FROM frame;
        CREATE OR REPLACE TEMP TABLE bins (feature, bin, lower, upper, levels) AS
        SELECT unnest(['x', 'single']), *, NULL::VARCHAR[]
        FROM (VALUES (3, NULL, 0.7), (1, 0.7, 2), (2, 2, NULL), (-1, -999.9, NULL))
        UNION ALL VALUES ('x', 0, NULL, NULL, NULL), ('x', -2, 'inf'::DOUBLE, NULL, NULL),
            ('kind', 1, NULL, NULL, ['0', '2']),
            ('kind', -1, NULL, NULL, ['1']), ('few', 1, NULL, NULL, ['0']), ('few', 2, NULL, NULL, ['1', '2'])""")
    monkeypatch.setattr(fetching, "_PIECE", 1)
    features, given = ["kind", "x", "few", "single"], options | {"con": registered}
    agree(monkeypatch, dl.recount, "t", "y", "bins", features, **given)
    agree(monkeypatch, dl.drift, "t", "t", features, binning="bins", period="y", **given)


@pytest.mark.parametrize("options", [{}, {"by": "g", "weight": "w", "weight_type": "sampling"}, {"by": "p IS NULL"}])
def test_all_the_rows_as_one_grade_are_tested_as_in_sql(registered, monkeypatch, options):
    agree(monkeypatch, dl.grade_test, pa.table(random_table(1, 5000)), "y", "p", True, con=registered, **options)


@pytest.mark.parametrize("kind", ["INTEGER", "DECIMAL(9, 1)"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("auc", "metrics", "ks", "best_threshold", "gains", "strategy", "top", "woe")),
        ("roc", {"points": 20}),
        ("thresholds", {"thresholds": [-3, 7]}),
        ("partial_auc", {"max_fpr": 0.2}),
        ("iv", {"special": [0], "bins": 4}),
        ("edges", {}),
        ("psi_bins", {}),
    ],
)
def test_tallied_points_equal_the_sql(registered, monkeypatch, kind, name, options):
    registered.execute(f"""CREATE OR REPLACE TEMP TABLE t AS
        SELECT nullif(hash(range) % 90, 7)::{kind} - 30 AS p, nullif(hash(-range) % 99, 0) < p + 30 AS y
        FROM range(3000);
        CREATE OR REPLACE TEMP TABLE base AS FROM t WHERE y""")
    asked = []
    monkeypatch.setattr(tallies, "_has_few_values", lambda table, sql: not asked.append(sql))
    arguments = {"edges": ("t", "p"), "psi_bins": ("base", "t", "p")}.get(name, ("t", "y", "p"))
    agree(monkeypatch, getattr(dl, name), *arguments, con=registered, **options)
    assert asked
