"""Tables large enough to take each fast path, with scores chosen to strain it, against scikit-learn and SciPy."""

import contextlib

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from harness import typed
from scipy import stats
from sklearn import metrics as sk
from support import check, dicts, one, put, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit.kernels import ranks, threads

SIZE = 60_000
SHAPES = {
    "probabilities": sigmoid,
    "tiny": lambda z: sigmoid(z) * 1e-300,
    "skewed": lambda z: np.exp(12 * z),
    "negative": lambda z: z - 1,
    "narrow": lambda z: 1.7e9 + z,
    "neighbours": lambda z: (
        1 + np.argsort(np.argsort(z)) // 2 * np.finfo(float).eps + (np.arange(len(z)) < 40_000) * z.round(9)
    ),
    "infinite": lambda z: np.where(abs(z) > 2.5, z * np.inf, z),
    "extreme": lambda z: np.where(abs(z) > 3, np.sign(z) * 1.7e308, z),
    "one value holds most": lambda z: np.where(z < 1.2, 0, z),
    "tied after the first rows": lambda z: np.where(np.arange(len(z)) < 31_000, z, z.round(1)),
    "heavily tied": lambda z: z.round(1),
    "float": lambda z: z.astype(np.float32),
    "past 2^53": lambda z: (z * 1e6).astype(np.int64) + 2**62,
}


def scored(shape, weights):
    random = np.random.default_rng(len(shape))
    z = random.normal(size=SIZE)
    w = {"none": np.ones(SIZE, int), "whole": random.integers(1, 9, SIZE), "fractional": random.lognormal(0, 2, SIZE)}
    g = random.choice([1, 2, 3], SIZE, p=[0.9, 0.099, 0.001])
    # One group's weights are a trillionth of another's.
    scale = np.where(g == 2, 1e12, 1) if weights == "fractional" else 1
    y = (random.random(SIZE) < sigmoid(z - 1)).astype(int)
    return {"y": y, "p": SHAPES[shape](z), "q": z + random.normal(size=SIZE), "w": w[weights] * scale, "g": g}


def placements(y, p, w):
    """For each row, the share of the other class that it beats."""
    found = np.empty(len(y))
    for label in (0, 1):
        at = np.bincount(p, w * (y != label))
        found[y == label] = ((np.cumsum(at) - at / 2) / at.sum())[p[y == label]]
    return found


def error(y, values, w):
    return float(
        np.sqrt(sum(np.cov(values[y == k], aweights=w[y == k], ddof=0) / (w[y == k].sum() - 1) for k in (0, 1)))
    )


def answers(y, p, q, w):
    values, p = np.unique(p, return_inverse=True)
    fpr, tpr, cuts = sk.roc_curve(y, p, sample_weight=w, drop_intermediate=False)
    gap = abs(tpr - fpr)
    first, second = placements(y, p, w), placements(y, np.unique(q, return_inverse=True)[1], w)
    return {
        "metrics": {"auc": sk.roc_auc_score(y, p, sample_weight=w), "ks": gap.max()}
        | {"average_precision": sk.average_precision_score(y, p, sample_weight=w)},
        "association": {"c": sk.roc_auc_score(y, p, sample_weight=w)}
        | {"tied": float(np.bincount(p, w * y) @ np.bincount(p, w * (1 - y)))},
        "ks": {"ks": gap.max(), "threshold": values[int(cuts[np.argmax(gap > gap.max() - 1e-14)])].item()},
        "best_threshold": {"youden": (tpr - fpr).max()},
        "auc_interval": {"std_error": error(y, first, w)},
        "auc_compare": {"std_error": error(y, first - second, w)},
    }


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("weights", "grouped"), [("none", False), ("none", True), ("whole", False), ("fractional", True)]
)
def test_sql_and_kernels_are_exact(con, registered, shape, weights, grouped):
    data = scored(shape, weights)
    masks = [data["g"] == g for g in (1, 2, 3)] if grouped else [np.ones(SIZE, bool)]
    wanted = [answers(*(data[name][mask] for name in "ypqw")) for mask in masks]
    options = ({"by": "g"} if grouped else {}) | ({} if weights == "none" else {"weight": "w"})
    for connection in (con, registered):
        put(connection, **data)
        aggregate = (
            f"SELECT logit_auc(y, p, w) AS auc, logit_ks(y, p, w) AS ks FROM t {'GROUP BY g ORDER BY g' * grouped}"
        )
        check(rows(connection, aggregate), [{k: group["metrics"][k] for k in ("auc", "ks")} for group in wanted])
    for name in wanted[0]:
        columns, answer = "ypq" if name == "auc_compare" else "yp", [group[name] for group in wanted]
        given = typed(name, options)
        listed = "".join(f", {key} := {value}" for key, value in given.items()).replace("frequency", "'frequency'")
        check(rows(con, f"FROM logit_{name}('t', {', '.join(columns)}{listed})"), answer, abs=0)
        check(dicts(getattr(dl, name)("t", *columns, con=registered, **given)), answer, abs=0)


@pytest.mark.parametrize("weights", ["none", "fractional"])
@pytest.mark.parametrize("first", ["probabilities", "heavily tied"])
def test_a_paired_test_with_a_tied_second_score_and_missing_rows(con, first, weights):
    data = scored(first, weights)
    data["q"], kept = data["q"].round(1), np.arange(SIZE) % 100 > 1
    put(con, **data)
    con.execute("UPDATE t SET y = if(rowid % 100 = 0, NULL, y), q = if(rowid % 100 = 1, 'NaN', q)")
    wanted = answers(*(data[name][kept] for name in "ypqw"))["auc_compare"] | {"n_excluded": (~kept).sum()}
    weight = "1" if weights == "none" else "w, weight_type := 'frequency'"
    check(one(con, f"FROM logit_auc_compare('t', y, p, q, weight := {weight})"), wanted, abs=0)


def rows_sorted(con):
    """How many rows went through the window that ranks them."""
    plan = con.execute("EXPLAIN (ANALYZE, FORMAT json) FROM logit_auc('t', y, p)").fetchall()[0][1]
    sql = """SELECT max((value->>'intermediate_rows')::INT) FROM json_tree(?)
        WHERE value->>'type' = 'WINDOW' AND (value->>'extra_info') LIKE '%cume_dist%'"""
    return con.execute(sql, [plan]).fetchall()[0][0]


def test_each_route_is_the_one_taken(con, monkeypatch):
    put(con, **scored("heavily tied", "none"))
    assert rows_sorted(con) == 0
    put(con, **scored("probabilities", "none"))
    assert rows_sorted(con) == SIZE

    calls = []
    monkeypatch.setattr(ranks, "rank_sums", lambda *a, real=ranks.rank_sums: calls.append(1) or real(*a))
    with dl.connect() as fast:
        put(fast, **scored("probabilities", "none"))
        dl.auc("t", "y", "p", con=fast).fetchall()
        assert len(calls) == 1
        put(fast, y=np.arange(800_000) % 3 == 0, p=np.random.default_rng(0).random(800_000))
        fast.execute("SET memory_limit = '100MB'")
        [found] = dicts(dl.auc("t", "y", "p", con=fast))
        assert (found["n"], len(calls)) == (800_000, 1)


@pytest.mark.parametrize("weights", ["none", "fractional"])
@pytest.mark.slow
def test_threaded_kernels_equal_the_sql(con, registered, monkeypatch, weights):
    monkeypatch.setattr(threads, "LARGE", 1)
    monkeypatch.setattr(ranks, "_STRETCH", 1000)
    for connection in (con, registered):
        put(connection, **scored("tied after the first rows", weights))
    for name, columns in [("metrics", "yp"), ("auc_interval", "yp"), ("auc_compare", "ypq")]:
        for by in (None, "g"):
            options = typed(name, {"by": by, "weight": None if weights == "none" else "w"})
            found = getattr(dl, name)("t", *columns, con=registered, **options)
            weight = "w" + ", weight_type := 'frequency'" * ("weight_type" in options)
            check(
                dicts(found),
                rows(con, f"FROM logit_{name}('t', {', '.join(columns)}, by := {by or 'NULL'}, weight := {weight})"),
            )


def test_large_tables_with_missing_rows_and_one_class_groups(con, registered):
    data = scored("probabilities", "none")
    data["y"] = np.where(data["g"] == 3, 0, data["y"])
    data["p"] = np.where((data["g"] == 2) | (np.arange(SIZE) % 1000 == 0), np.nan, data["p"])
    kept = (data["g"] == 1) & ~np.isnan(data["p"])
    wanted = [
        {"auc": sk.roc_auc_score(data["y"][kept], data["p"][kept]), "n_excluded": ((data["g"] == 1) & ~kept).sum()},
        {"auc": None, "n": 0, "n_excluded": (data["g"] == 2).sum()},
        {"auc": None, "events": 0},
    ]
    for connection in (con, registered):
        put(connection, **data)
    check(rows(con, "FROM logit_metrics('t', y, p, by := g)"), wanted)
    check(dicts(dl.metrics("t", "y", "p", by="g", con=registered)), wanted)
    check(dicts(dl.metrics("t", "y", "p", con=registered)), rows(con, "FROM logit_metrics('t', y, p)"))


@pytest.mark.parametrize("shape", SHAPES)
def test_bins_and_sweeps_are_exact(con, shape):
    data = scored(shape, "none")
    put(con, **data)
    ordered = np.sort(data["p"])
    found = rows(con, "FROM logit_gains('t', y, p, bins := 8)")
    tops = [row["lower"] for row in found[:-1]]
    assert np.cumsum([row["n"] for row in found[:-1]]).tolist() == [(ordered >= top).sum() for top in tops]
    if len(np.unique(ordered)) == SIZE:
        assert tops == ordered[:: SIZE // 8][:0:-1].tolist()
    cuts = np.unique(ordered[::997])
    con.execute(
        "SET VARIABLE cuts = (SELECT list(p) FROM t WHERE p::DOUBLE IN (SELECT unnest(?)))",
        [cuts.astype(float).tolist()],
    )
    for row in rows(con, "FROM logit_thresholds('t', y, p, thresholds := getvariable('cuts'))"):
        assert row["tp"] == data["y"][data["p"] >= row["threshold"]].sum()


@pytest.mark.parametrize("shape", ["probabilities", "infinite", "tied after the first rows", "past 2^53"])
def test_curves_of_every_score_are_exact(con, shape):
    data = scored(shape, "none")
    kept = np.arange(SIZE) % 100 > 0
    put(con, y=pa.array(data["y"], mask=~kept), p=data["p"])
    values, ranks = np.unique(data["p"][kept], return_inverse=True)
    fpr, tpr, _ = sk.roc_curve(data["y"][kept], ranks, drop_intermediate=False)
    curve = con.sql("FROM logit_roc('t', y, p)").to_arrow_table().to_pydict()
    assert curve["threshold"] == [None, *values[::-1].tolist()]
    np.testing.assert_allclose([curve["fpr"], curve["tpr"]], [fpr, tpr], rtol=1e-14)
    sweep = con.sql("FROM logit_thresholds('t', y, p)").fetchnumpy()
    np.testing.assert_allclose([1 - sweep["specificity"], sweep["sensitivity"]], [fpr[:0:-1], tpr[:0:-1]], atol=1e-14)
    assert (set(sweep["n"]), set(sweep["n_excluded"])) == ({kept.sum()}, {(~kept).sum()})


def test_ks_equals_scipy(con):
    data = scored("negative", "none")
    put(con, **data)
    wanted = stats.ks_2samp(data["p"][data["y"] == 1], data["p"][data["y"] == 0]).statistic
    check(one(con, "FROM logit_ks('t', y, -p)"), {"ks": wanted})


@pytest.mark.parametrize("call", ["auc('v', y, p)", "ks('v', y, p)", "gains('v', y, p)", "regression('v', y, ['p'])"])
def test_a_view_that_changes_between_scans_is_refused(con, call):
    con.execute("CREATE TEMP VIEW v AS SELECT i % 3 = 0 AS y, random() AS p FROM range(400000) r(i)")
    with pytest.raises(duckdb.Error, match="gave different rows when it was read again"):
        con.execute(f"FROM logit_{call}").fetchall()


@pytest.mark.parametrize("call", ["metrics('v', y, p)", "screen('v', y, ['p'])", "auc_compare('v', y, p, -p)"])
def test_figures_from_different_samples_are_never_mixed(con, call):
    con.execute(
        "CREATE TEMP VIEW v AS SELECT i % 3 = 0 AS y, i % 7 / 7 AS p FROM range(900000) r(i) WHERE random() < 0.5"
    )
    with pytest.raises(duckdb.Error, match="gave different rows when it was read again"):
        con.execute(f"FROM logit_{call}").fetchall()


def test_a_one_shot_reader_gives_the_right_answer_or_an_error(con, registered):
    table = pa.table(scored("probabilities", "none"))
    wanted = dl.metrics(table, "y", "p", con=registered).fetchall()
    assert dl.metrics(table.to_reader(), "y", "p", con=registered).fetchall() == wanted
    con.register("once", table.to_reader())
    with contextlib.suppress(duckdb.InvalidInputException):
        assert con.execute("FROM logit_metrics('once', y, p)").fetchall() == [pytest.approx(wanted[0])]


@pytest.mark.parametrize("shape", ["probabilities", "negative", "infinite", "extreme", "one value holds most"])
def test_the_whole_curve_of_a_large_group_is_summed_by_cells(con, shape):
    random = np.random.default_rng(3)
    z, g = random.normal(size=6000), random.choice([1, 2, None], 6000, p=[0.6, 0.01, 0.39])
    y, p, w = random.random(6000) < sigmoid(z), SHAPES[shape](z), random.random(6000)
    put(con, y=y, p=p, w=w, g=pa.array(g))
    con.execute("INSERT INTO t VALUES (true, NULL, 1, 1); CREATE TEMP MACRO _logit_most_blocks() AS 100")
    curves = rows(con, "FROM logit_roc('t', y, p, by := g, weight := w)")
    matrices = rows(con, "FROM logit_thresholds('t', y, p, by := g, weight := w)")
    for group in (1, 2, None):
        own = g == group
        ranks = stats.rankdata(p[own], "dense")
        fpr, tpr, _ = sk.roc_curve(y[own], ranks, sample_weight=w[own], drop_intermediate=False)
        wanted = [{"fpr": a, "tpr": b} for a, b in zip(fpr, tpr, strict=True)]
        check([row for row in curves if row["g"] == group], wanted)
        events, non_events = w[own & y].sum(), w[own & ~y].sum()
        wanted = [{"fn": (1 - row["tpr"]) * events, "tn": (1 - row["fpr"]) * non_events} for row in wanted[:0:-1]]
        found = [row for row in matrices if row["g"] == group]
        check(found, [row | {"n_excluded": int(group == 1)} for row in wanted], abs=1e-9)
