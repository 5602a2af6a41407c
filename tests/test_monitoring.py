"""Drift, tops, the partial AUC and grades, beyond the invariants."""

import math

import duckdb
import numpy as np
import oracles
import pandas as pd
import pytest
from monitored import months
from support import after_ctrl_c, check, column, dicts, one, printed, put, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit import calling
from duckdb_logit.backends.in_duckdb import InDuckDB
from duckdb_logit.backends.in_numpy import InNumPy
from duckdb_logit.quoting import literal

PSI = ("psi", "p_value", "outside_rate", "reference", "n_reference", "n_current", "n_bins", "n_smoothed", "n_excluded")


@pytest.fixture(params=["sql", "numpy", "duckdb"])
def drift(request, registered, monkeypatch):
    def drift(features, **options):
        if request.param == "sql":
            columns = ("by", "period", "weight", "reference_weight")
            listed = "".join(f", {k} := {v if k in columns else literal(v)}" for k, v in options.items())
            return rows(registered, f"FROM logit_drift('base', 't', {literal(features)}{listed})")
        with monkeypatch.context() as patch:
            patch.setattr(
                calling, "LOCAL", [InNumPy if request.param == "numpy" and "binning" not in options else InDuckDB]
            )
            return dicts(dl.drift("base", "t", features, con=registered, **options))

    return drift


def mixed(seed):
    """Columns of many kinds, of which the odd seeds' have moved."""
    d, random, moved = months(seed, 7000, 3), np.random.default_rng(seed), seed % 2
    d["few"], d["flag"] = (d.x0 + moved).round().clip(-2, 2 + moved), d.x1 > moved
    d["coded"] = np.select([d.x2 > 1.5, d.x2 < moved - 1.5], [-999, np.nan], (20 * d.x3).round().clip(0))
    d["tenth"] = (d.x3.clip(-0.3, 0.3)).round(1).astype(np.float32 if moved else float)
    d["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300 + 20 * moved, len(d)), "D")
    d["kind"] = d.kind.mask(moved & (d.x0 > 2), "new").mask(d.x0 < -2)
    d["x1"] = d.x1.mask(d.x1 > 2.5, math.inf)
    return d.assign(w=random.uniform(0.5, 2, len(d)), region=d.region.replace("west", "far" if moved else "west"))


@pytest.mark.parametrize(
    "options",
    [
        {"special": [-999]},
        {"by": "region", "period": "month", "weight": "w", "weight_type": "sampling", "bins": 5},
        {"by": "month", "reference_weight": "w", "weight_type": "frequency"},
    ],
)
@pytest.mark.slow
def test_each_feature_has_its_own_psi(drift, registered, options):
    registered.register("_incoming", mixed(1)), registered.execute("CREATE OR REPLACE TEMP TABLE t AS FROM _incoming")
    registered.register("_incoming", mixed(2).drop(columns="month"))
    registered.execute("CREATE OR REPLACE TEMP TABLE base AS FROM _incoming")
    features = ["x0", "x1", "few", "flag", "coded", "tenth", "day", "kind"]
    found = drift(features, **options)
    for name in features:
        wanted = dicts(dl.psi("base", "t", name, con=registered, **options))
        groups = [options[key] for key in ("by", "period") if key in options]
        check(
            [row for row in found if row["feature"] == name], [{k: row[k] for k in (*groups, *PSI)} for row in wanted]
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "now", "counts"),
    [
        ("['1', '2', 'a', 'b', NULL]", "[1, 2, 2, NULL, NULL]", [(1, 1), (1, 2), (1, 0), (1, 0), (1, 2)]),
        ("[1, 2, 2, NULL, NULL]", "['1', '2', 'a', 'b', NULL]", [(1, 1), (2, 1), (0, 2), (2, 1)]),
        ("['a', 'b', 'b', 'b', 'b']", "[NULL::DOUBLE]", [(1, 0), (4, 0), (0, 5)]),
        ("['a', 'b', 'b', 'b', 'b']", "[NULL]", [(1, 0), (4, 0), (0, 5)]),
        ("[1, 2, 2, 2, 2]", "[NULL]", [(1, 0), (4, 0), (0, 5)]),
        ("[NULL]", "['a', 'a', 'a', 'a', 'a']", [(5, 0), (0, 5)]),
        ("[true, true, false, false, false]", "['Yes', 'No', 'No', 'No', '?']", [(2, 1), (3, 3), (0, 1)]),
    ],
)
def test_a_feature_whose_type_has_changed_keeps_every_value(registered, before, now, counts):
    for name, values in [("base", before), ("t", now)]:
        registered.execute(f"CREATE OR REPLACE TEMP TABLE {name}_ids AS FROM range(500) AS r (i)")
        registered.execute(
            f"CREATE OR REPLACE TEMP VIEW {name}_typed AS SELECT {values}[1 + i % 5] AS x FROM {name}_ids"
        )
    tables, shares = ("base_typed", "t_typed"), (100 * np.array(counts) + 0.5 * ~np.all(counts, axis=1)[:, None]) / 500
    wanted = {"psi": (shares[:, 1] - shares[:, 0]) @ np.log(shares[:, 1] / shares[:, 0]), "n_bins": len(counts)}
    check(dicts(dl.psi(*tables, "x", con=registered)), [wanted])
    wanted["missing_rate"] = one(registered, "SELECT avg((x IS NULL)::INTEGER) AS share FROM t_typed")["share"]
    check(dicts(dl.drift(*tables, con=registered)), [wanted])
    check(rows(registered, "FROM logit_drift('base_typed', 't_typed', ['x'])"), [wanted])


@pytest.mark.parametrize("span", ["to_hours(n)", "to_months(n // 30) + to_days(n % 30)", "TIME '0:00' + to_seconds(n)"])
def test_lengths_of_time_drift_as_their_numbers_do(registered, span):
    before, now = (
        registered.sql(f"SELECT n, {span} AS x FROM (SELECT (hash(i) % {most})::INT AS n FROM range(3000) AS r (i))")
        for most in (800, 900)
    )
    [wanted] = dicts(dl.psi(before, now, "n"))
    check(dicts(dl.drift(before, now, ["x"])), [{name: wanted[name] for name in PSI}])


def test_a_report_marks_a_text_feature_that_has_gone_missing():
    now, before = months(1, 400), months(2, 400)
    report = dl.report(now.assign(kind=np.nan), "y", "p", features=["kind"], reference=before)
    check(report.findings[0], {"mark": "red", "feature": "kind"})


def test_drift_on_a_scorecard_gives_the_shift_in_points(drift, registered):
    base, d = mixed(2), mixed(1)
    built = dl.build_scorecard(base, "y", ["x0", "coded", "kind"], special=[-999], force=["coded", "kind"])
    put(registered, "base", **base), put(registered, "t", **d)
    registered.register("card", built.card.to_arrow_table())
    found = drift(built.features, binning="card", period="month")
    for month, part in d.groupby("month"):
        own = [row for row in found if row["month"] == month]
        before, after = (built.apply(one[built.features], unseen="neutral").df().points.mean() for one in (base, part))
        assert sum(row["points_shift"] for row in own) == pytest.approx(after - before)
        edges = built.card.df().query("feature == 'x0'").upper.dropna()
        check(own[0], {"psi": dicts(dl.psi(base, part, "x0", edges=edges))[0]["psi"]})
        check(own[2], {"outside_rate": (part.kind == "new").mean(), "missing_rate": part.kind.isna().mean()})


def test_features_default_to_the_columns_of_both_tables_and_mistakes_are_named():
    d, base = months(1, 200), months(2, 200)[["x0", "kind", "month"]].rename(columns=str.upper)
    assert list(dl.drift(base, d, period="month").df().feature[:3]) == ["x0", "kind", "x0"]
    assert dicts(dl.drift(base[:0], d, ["x0"]))[0]["note"] == "no rows in the reference table"
    with pytest.raises(dl.LogitError, match="logit_drift: features must name a column, but found 'x1'"):
        dl.drift(base, d, ["x1"])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("digits", [2, 12])
def test_tops_and_partial_areas_of_a_large_table(con, monkeypatch, weighted, digits):
    d = months(3, 50_000, 3).assign(p=lambda f: f.p.round(digits), w=lambda f: f.amount / 100 if weighted else 1)
    put(con, **d[["y", "p", "q", "w"]])
    monkeypatch.setattr(calling, "LOCAL", [InNumPy])
    weight, shares = {"weight": "w"} if weighted else {}, [0.0001, 0.02, 0.1]
    for found in (
        rows(con, f"FROM logit_top('t', y, p, share := {shares}, value := q, weight := w, weight_type := 'frequency')"),
        dicts(dl.top(d, "y", "p", share=shares, value="q", weight_type="frequency", **weight)),
    ):
        check(found, oracles.top(d, shares), rel=1e-8)
    plain = [{name: row[name] for name in ("threshold", "precision", "recall")} for row in oracles.top(d, shares)]
    check(dicts(dl.top(d, "y", "p", k=[share * d.w.sum() for share in shares], **weight)), plain, rel=1e-8)
    check(one(con, "FROM logit_partial_auc('t', y, p, 0.45, 0.1, weight := w)"), oracles.partial_auc(d))
    check(dicts(dl.partial_auc(d, "y", "p", 0.45, min_fpr=0.1, **weight)), [oracles.partial_auc(d)])


def test_a_top_of_arrays_past_the_last_row():
    found = dicts(dl.top([1, 0, 1], [0.9, 0.5, 0.1], k=[1, 99], value=[30, 1, 10]))
    check(found, [{"k": 1, "value_capture": 0.75}, {"k": 3, "share": 1, "precision": 2 / 3, "threshold": 0.1}])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("top('t', y, p, k := 0)", "k must be over 0"),
        ("top('t', y, p, share := [0.1, 5])", "share must be over 0 and at most 1"),
        ("top('t', y, p, value := -p)", "value must be finite and not negative"),
        ("top('t', y, p, value := nullif(p, p))", "value must be a number, but found NULL"),
        ("partial_auc('t', y, p, 0.1, 0.2)", "min_fpr must be under max_fpr"),
        ("migration('t', y, y, [1, 1])", "grades must be a list of up to 1000 different"),
        ("migration_summary('t', y, y, NULL)", "grades must be a list"),
        ("concentration('t', 'y')", "grade must be a column"),
        ("best_threshold('t', y, p, max_fpr := 5)", "max_fpr must be from 0 to 1"),
    ],
)
def test_mistakes_name_their_cause(con, call, message):
    put(con, y=[1, 0], p=[0.7, 0.2])
    with pytest.raises(duckdb.Error, match=f"logit_{call.partition('(')[0]}: {message}"):
        rows(con, f"FROM logit_{call}")


def test_the_most_sensitive_threshold_within_a_false_positive_rate(con):
    d = months(4, 10_000, 3).assign(w=1)
    put(con, **d)
    allowed = d.p[(d.y == 1) & (d.p > np.sort(d.p[d.y == 0])[::-1][int(0.05 * (d.y == 0).sum())])]
    wanted = [{"threshold": allowed.min(), "tp": len(allowed)}]
    check(rows(con, "FROM logit_best_threshold('t', y, p, criterion := 'sensitivity', max_fpr := 0.05)"), wanted)
    check(dicts(dl.best_threshold(d, "y", "p", criterion="sensitivity", max_fpr=0.05)), wanted)


def test_a_list_of_grades_orders_them_and_counts_empty_ones(con):
    put(con, y=[0, 1, 0, 1], p=[0.1] * 4, rating=["B", "AA", "A", "D"], number=[2.0, 1.0, 1.0, None])
    assert column(con, "FROM logit_grade_test('t', y, p, rating, grades := ['AA', 'A', 'B'])", "grade") == [
        "AA",
        "A",
        "B",
        "D",
    ]
    check(one(con, "FROM logit_concentration('t', number, [1, 2, 3])"), {"n": 3, "n_excluded": 1, "cv": (2 / 3) ** 0.5})
    check(one(con, "FROM logit_migration_summary('t', number, 1, [1, 2])"), {"n_excluded": 1, "lower_bandwidth": 1})


def test_published_partial_areas_and_bandwidths(con, reference):
    asah, moves = reference("asah"), reference("mathworks_migration")
    for low, area, standardized in [
        (0, 0.0334417344173442, 0.649693339038653),
        (0.1, 0.0598373983739837, 0.763749402199904),
    ]:
        wanted = [{"partial_auc": area, "standardized": standardized}]
        check(rows(con, f"FROM logit_partial_auc('asah', outcome = 'Poor', wfns, {low + 0.1}, {low})"), wanted, 1e-12)
        check(dicts(dl.partial_auc(asah, "outcome = 'Poor'", "wfns", low + 0.1, min_fpr=low)), wanted, 1e-12)
    found = dicts(dl.migration_summary(moves, "start", "end", sorted(set(moves.start)), weight="n"))
    check(found, [{"lower_bandwidth": printed("0.3306"), "upper_bandwidth": printed("0.6066")}])


@pytest.mark.parametrize("kind", [None, "sampling"])
@pytest.mark.slow
def test_the_new_limits_and_tests_hold_in_simulation(kind):
    """Under sampling, half the non-events are drawn."""
    random, trials, size = np.random.default_rng(5), 600, 1500
    d = pd.DataFrame({"g": np.arange(trials * size) // size, "z": random.normal(size=trials * size)})
    d["y"], d["later"] = random.random(len(d)) < sigmoid(d.z - 1.5), random.choice(3, len(d), p=[0.4, 0.4, 0.2])
    d = d.assign(w=np.where(d.y | (kind is None), 1, 2), first=0)[d.y | (kind is None) | (random.random(len(d)) < 0.5)]
    options = {"by": "g", "weight": "w" if kind else None, "weight_type": kind}
    z, found = np.sort(random.normal(size=2_000_000)), dl.top(d, "y", "z", share=0.1, **options).df()
    # What each sample's threshold catches in the population.
    caught, above = sigmoid(z - 1.5)[::-1].cumsum(), len(z) - np.searchsorted(z, found.threshold)
    precision, recall = caught[above - 1] / above, caught[above - 1] / caught[-1]
    assert 0.92 <= ((found.precision_lower < precision) & (precision < found.precision_upper)).mean() <= 0.975
    assert 0.92 <= ((found.recall_lower < recall) & (recall < found.recall_upper)).mean() <= 0.975
    cells = dl.migration(d, "first", "later", [0, 1, 2], **options).df().query("grade_before == 0 and grade_after == 1")
    assert 0.025 <= (cells.p_value < 0.05).mean() <= 0.08


WAITING = """
import duckdb_logit as dl
con = dl.connect()
con.execute('''SET enable_progress_bar = false; CREATE TABLE base AS SELECT range % 10 AS x FROM range(1000);
    CREATE VIEW slow AS SELECT range % 10 AS x FROM range(100000000000) WHERE range < 20000000 OR hash(range) = 1''')
dl.drift("base", "base", ["x"], con=con)
try:
    print("reading", flush=True)
    dl.drift("base", "slow", ["x"], con=con)
except KeyboardInterrupt:
    print(con.sql("SELECT count(*) FROM base").fetchall()[0][0], flush=True)
"""


@pytest.mark.slow
def test_ctrl_c_stops_drift_that_is_waiting_for_rows():
    assert after_ctrl_c(WAITING, started="reading\n", delay=1, timeout=20) == "1000\n"
