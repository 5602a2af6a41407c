"""NumPy gives the SQL's answers, on every type and shape of column."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from harness import agree, random_table
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score
from support import check, dicts, put

import duckdb_logit as dl
from duckdb_logit import calling
from duckdb_logit.backends.in_numpy import InNumPy, fetching, reading
from duckdb_logit.kernels import blocks, threads
from duckdb_logit.kernels.batches import cut


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_numpy_equals_the_sql_on_random_tables(registered, monkeypatch, seed):
    monkeypatch.setattr(threads, "LARGE", 2000)
    monkeypatch.setattr(blocks, "SMALL", 50)
    for module in (fetching, reading):
        monkeypatch.setattr(module, "BATCH", 4096)
    put(registered, "old", **random_table(seed + 6, 3000))
    put(registered, **random_table(seed, 20_003))
    shared = {
        "con": registered,
        "by": [None, "g", ["g", "q > 0.5"]][seed // 2 % 3],
        "weight": [None, "w"][seed % 3 > 0],
    }
    bins, cuts = [10, 3, 37][seed % 3], [0, 0.002, 0.25, 0.5, 0.7, 1]
    for helper, arguments, options in [
        (dl.metrics, "yp", {}),
        (dl.ks, "yp", {}),
        (dl.roc, "yp", {"points": 3 * bins}),
        (dl.confusion, "yp", {"threshold": 0.25}),
        (dl.thresholds, "yp", {"thresholds": cuts}),
        (dl.best_threshold, "yp", {"criterion": ["mcc", "f1", "youden"][seed % 3], "max_flagged_rate": 0.3}),
        (dl.best_threshold, "yp", {"criterion": "cost", "fn_cost": "9 * q"}),
        (dl.likelihood, "yp", {"clip": 1e-4 * (seed % 2)}),
        (dl.gains, "yp", {"bins": bins}),
        (dl.calibration, "yp", {"edges": cuts}),
        (dl.hosmer_lemeshow, "yq", {"bins": bins}),
        (dl.woe, "yx", {"bins": bins, "special": [-999, 5.5]}),
        (dl.woe, ["y", "kind"], {}),
        (dl.screen, ["y", ["p", "x", "kind"]], {"bins": bins, "special": [-999]}),
        (dl.regression, ["y", ["q", "kind"]], {}),
    ]:
        agree(monkeypatch, helper, "t", *arguments, **options, **shared)
    for x in ("x", "p", "kind"):
        agree(monkeypatch, dl.psi_bins, "old", "t", x, bins=bins, reference_weight="w", **shared)


@pytest.mark.parametrize(
    "column",
    [
        *(f"(i % 23)::{kind}" for kind in ("TINYINT", "UBIGINT", "FLOAT", "DECIMAL(9, 3)", "VARCHAR")),
        "i % 3 = 0",
        "(i % 3)::VARCHAR::ENUM('2', '1', '0', 'unused')",
        "DATE '2026-01-01' + (i % 23)::INTEGER",
        "TIMESTAMP '2026-01-01' + to_microseconds(i % 23)",
    ],
)
def test_numpy_keeps_each_type_of_value_group_and_level(registered, monkeypatch, column):
    registered.execute(
        f"""CREATE OR REPLACE TEMP TABLE t AS
        SELECT hash(i) % 3 = 0 AS y, hash(-i) % 99 / 99 AS p, CASE WHEN i > 4 THEN {column} END AS v
        FROM range(900) r(i)"""
    )
    agree(monkeypatch, dl.woe, "t", "y", "v", bins=4, con=registered)
    agree(monkeypatch, dl.psi_bins, "t", "t", "v", bins=4, weight="p", con=registered)
    agree(monkeypatch, dl.auc, "t", "y", "p", by="v", con=registered)
    agree(monkeypatch, dl.grade_test, "t", "y", "p", "v", con=registered)
    agree(monkeypatch, dl.screen, "t", "y", ["v"], bins=1, con=registered)
    agree(monkeypatch, dl.regression, "t", "y", ["p", "v"], categorical=["v"], con=registered)


@pytest.mark.parametrize(
    ("column", "groups"),
    [
        ("['a', 'A', 'b'][i % 3 + 1] COLLATE nocase", 2),
        ("['e', 'é', 'b'][i % 3 + 1] COLLATE noaccent", 2),
        ("[0e0, -0e0, 'NaN'::DOUBLE][i % 3 + 1]", 2),
        ("(i % 3)::VARIANT", 3),
        ("[i % 3]", 3),
        ("TIMESTAMPTZ '2026-01-01' + to_days((i % 3)::INTEGER)", 3),
    ],
)
def test_groups_that_only_duckdb_can_compare(registered, column, groups):
    registered.execute(
        f"CREATE OR REPLACE TEMP TABLE t AS SELECT i % 2 AS y, i AS p, {column} AS g FROM range(60) r(i)"
    )
    found, wanted = dl.auc("t", "y", "p", by="g", con=registered), registered.sql("FROM logit_auc('t', y, p, g)")
    assert (len(found), found.types) == (groups, wanted.types)
    assert found.select("n, auc").fetchall() == wanted.select("n, auc").fetchall()


@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE", "DECIMAL(4, 3)", "INTEGER"])
def test_a_cut_meets_each_type_as_in_sql(registered, monkeypatch, kind):
    monkeypatch.setattr(blocks, "SMALL", 10)
    registered.execute(
        f"CREATE OR REPLACE TEMP TABLE t AS SELECT i % 2 AS y, (i / 1000)::{kind} AS p FROM range(999) r(i)"
    )
    agree(monkeypatch, dl.thresholds, "t", "y", "p", thresholds=[0.7, 0.1, Decimal("0.3")], con=registered)
    agree(monkeypatch, dl.gains, "t", "y", "p", edges=[0.1, 0.7], con=registered)
    agree(monkeypatch, dl.confusion, "t", "y", "p", threshold=0.7, con=registered)


@pytest.mark.parametrize("seed", range(18))
def test_blocks_keep_the_answer_through_both_passes(monkeypatch, seed):
    monkeypatch.setattr(blocks, "SMALL", 20)
    columns = random_table(seed, 100_000, with_gaps=False)
    event, score = (np.asarray(columns[name]) for name in ("y", "px"[seed // 9]))
    score, ordered, alone = score.astype(float), np.sort(score), threads.ALONE
    batches = cut([{"event": event, "score": score}], 30_000)

    found = blocks.blocks(batches, blocks.widest_gap, alone)
    below = np.cumsum(found.sums, axis=1) / found.sums.sum(axis=1, keepdims=True)
    assert abs(below[0] - below[1]).max() == pytest.approx(ks_2samp(score[event], score[~event]).statistic, rel=1e-12)
    cuts = ordered[[9, 33_333, 77_777]]
    for question, wanted in [(blocks.bucket_ends(10, False), ordered[::10_000]), (blocks.beside(cuts, cuts), cuts)]:
        found = blocks.blocks(batches, question, alone)
        assert set(wanted) <= set(found.score)
        assert (np.cumsum(found.size) - found.size).tolist() == np.searchsorted(ordered, found.score).tolist()


@pytest.mark.parametrize("label", [pa.bool_(), pa.uint8(), pa.int64(), pa.float32()], ids=str)
def test_a_slice_of_a_frame_with_gaps_is_read_in_place_and_left_as_it_was(label, monkeypatch):
    monkeypatch.setattr(calling, "LOCAL", [InNumPy])
    random = np.random.default_rng(5)
    p, gaps = random.random(300_000), random.random((2, 300_000)) < 0.1
    y, g, before = random.random(len(p)) < p, random.choice(["a", "b"], len(p)), p.copy()
    columns = {"y": pa.array(y, mask=gaps[0]).cast(label), "p": pa.array(p, mask=gaps[1]), "g": g}
    found = dicts(dl.auc(pa.table(columns).slice(3), "y", "p", by="g"))
    used = ~gaps.any(axis=0) & (np.arange(len(p)) >= 3)
    check(found, [{"g": one, "auc": roc_auc_score(y[used & (g == one)], p[used & (g == one)])} for one in "ab"])
    check(dicts(dl.auc(y, p)), [{"auc": roc_auc_score(y, before)}])
    assert (p == before).all()
