"""The search for bins: against brute force and published binnings, and the same on every backend."""

import math
from fractions import Fraction
from itertools import combinations, groupby, pairwise

import duckdb
import numpy as np
import pandas as pd
import pytest
from harness import SETTINGS
from support import check, dicts, printed, put, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit import calling
from duckdb_logit.backends.in_duckdb import InDuckDB
from duckdb_logit.backends.in_numpy import InNumPy
from duckdb_logit.quoting import literal
from duckdb_logit.search import binning as search
from duckdb_logit.search.edges import shortest_between
from duckdb_logit.search.segments import Segments

SHAPES = {"ascending": {"+"}, "descending": {"-"}, "peak": {"+", "-", "+-"}, "valley": {"+", "-", "-+"}, "none": None}


@pytest.fixture(params=["sql", "numpy", "duckdb"])
def binning(request, registered, monkeypatch):
    def binning(d, features, weight=None, **options):
        registered.register("_incoming", d)
        registered.execute("CREATE OR REPLACE TEMP TABLE t AS FROM _incoming")
        if request.param == "sql":
            listed = "".join(f", {name} := {literal(value)}" for name, value in options.items())
            return rows(registered, f"FROM logit_binning('t', y, {literal(features)}, weight := {weight or 1}{listed})")
        with monkeypatch.context() as patch:
            patch.setattr(calling, "LOCAL", [InNumPy if request.param == "numpy" and len(d) else InDuckDB])
            return dicts(dl.binning("t", "y", features, weight=weight, con=registered, **options))

    return binning


def total(found):
    return sum(row["iv"] for row in found)


def value_of(events, others, starts, shape, least_weight, least_rows, totals):
    """The information value of these bins, or None if they break a limit."""
    bins = [(int(events[a:b].sum()), int(others[a:b].sum())) for a, b in pairwise([*starts, len(events)])]
    if any(a + b < least_weight or min(a, b) < max(least_rows, 1) for a, b in bins):
        return None
    moves = ["+" if b > a else "-" for a, b in pairwise(Fraction(a, a + b) for a, b in bins) if a != b]
    if moves and SHAPES[shape] and "".join(move for move, _ in groupby(moves)) not in SHAPES[shape]:
        return None
    return sum((a / totals[0] - b / totals[1]) * math.log(a / totals[0] / (b / totals[1])) for a, b in bins)


def brute_force(events, others, most, *limits):
    every = (cuts for count in range(most) for cuts in combinations(range(1, len(events)), count))
    return max((v for cuts in every if (v := value_of(events, others, [0, *cuts], *limits)) is not None), default=None)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_programme_equals_brute_force(shape):
    random = np.random.default_rng(len(shape))
    for _ in range(200):
        events, others = random.integers(0, random.choice([3, 8, 40]), (2, random.integers(2, 10)))
        others[events == 0] += 1
        totals = events.sum() + random.integers(1, 9), others.sum() + random.integers(1, 9)
        most, least = random.integers(1, 9), (random.choice([0, 0.1, 0.25]) * sum(totals), random.integers(0, 4))
        found = Segments(np.array([events, others] * 2, float), totals, *least).best(most)(shape)
        wanted = brute_force(events, others, most, shape, *least, totals)
        assert len(found.starts) <= most
        assert value_of(events, others, found.starts, shape, *least, totals) == pytest.approx(wanted, abs=1e-8)
        assert wanted is not None or found.starts == [0]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_table_gets_the_best_bins_with_its_missing_values_aside(binning, shape):
    random = np.random.default_rng(1)
    x = random.integers(0, 10, 900)
    d = pd.DataFrame({"x": np.where(x, x, np.nan), "y": random.random(900) < random.uniform(0.1, 0.6, 10)[x]})
    found = binning(d, ["x"], monotone=shape, min_share=0.12, min_events=20, max_bins=4)
    events, others = (np.bincount(x[d.y == y]) for y in (1, 0))
    wanted = brute_force(events[1:], others[1:], 4, shape, 108, 20, (events.sum(), others.sum()))
    assert total(found[:-1]) == pytest.approx(wanted)
    check(found[-1], {"bin": 0, "woe": math.log(events[0] / events.sum() / (others[0] / others.sum())), "note": None})


def applicants(size=3000, seed=0):
    random = np.random.default_rng(seed)
    z, u = random.normal(size=(2, size))
    d = pd.DataFrame({"z": z, "single": u.astype(np.float32), "w": random.integers(1, 4, size)})
    d["coded"] = np.select([u > 1.5, u < -1.5], [-999, np.nan], (3 * z).round().clip(0))
    d["shop"] = random.choice([*"abcdefg", "B", None], size, p=[0.3, 0.2, 0.2, 0.1, 0.1, 0.002, 0.003, 0.05, 0.045])
    d["flag"], d["day"] = z > 1, pd.Timestamp("2026-01-01") + pd.to_timedelta(d.w, "D")
    return d.assign(y=random.random(size) < sigmoid(z + 0.7 * u * u - 2 + (d.shop == "b")))


FEATURES = ["z", "single", "coded", "shop", "flag", "day"]


@pytest.mark.parametrize("kind", [None, "frequency", "sampling"])
def test_every_way_and_row_order_gives_bins_that_recount_the_same(binning, registered, kind):
    d = applicants()
    options = {"special": {"coded": [-999]}} | ({"weight": "w", "weight_type": kind} if kind else {})
    same_rows = d.loc[d.index.repeat(d.w)].assign(w=1) if kind == "frequency" else d.assign(w=d.w / 7)
    wanted = dicts(dl.binning(same_rows, "y", FEATURES, **options))
    found = binning(d.sample(frac=1, random_state=0), FEATURES, **options)
    check(found, [{k: v for k, v in row.items() if kind != "sampling" or k not in ("n", "events")} for row in wanted])
    weight = d.w if kind else 1 + 0 * d.w
    for row in (row for row in found if row["feature"] in ("z", "single")):
        inside = d[row["feature"]].astype(float).between(row["lower"] or -math.inf, row["upper"] or math.inf, "left")
        if 0 not in (row["lower"], row["upper"]):
            check(row, {"n": weight[inside].sum(), "events": weight[inside & d.y].sum()})
        assert row["n"] >= 0.05 * weight.sum()
    trends = {row["feature"]: row["trend"] for row in found}
    assert (trends["z"], trends["single"], trends["shop"]) == ("ascending", "valley", None)
    assert (found[-1]["woe"], "number of days" in found[-1]["note"]) == (None, True)
    options.pop("special")
    check(dicts(dl.recount("t", "y", pd.DataFrame(found), FEATURES[:-1], con=registered, **options)), found[:-1])


def test_settings_change_nothing():
    d = applicants()
    wanted = dicts(dl.binning(d, "y", FEATURES[:-1]))
    with dl.connect() as con:
        con.execute("".join(f"SET {setting};" for setting in SETTINGS) + "CREATE TABLE t AS FROM d")
        con.execute(f"CREATE TABLE bins AS FROM logit_binning('t', y, {FEATURES[:-1]})")
        check(rows(con, f"FROM logit_recount('t', y, 'bins', {FEATURES[:-1]})"), wanted)


def test_under_sampling_min_events_counts_rows(binning):
    d = pd.DataFrame({"x": [1] * 40 + [2] * 40, "y": [1] * 3 + [0] * 37 + [1] * 20 + [0] * 20, "w": 10})
    sizes = [len(binning(d, ["x"], weight="w", weight_type=kind)) for kind in ("frequency", "sampling")]
    assert sizes == [2, 1]


def test_rare_missing_and_special_values_get_a_modest_woe_and_a_note(binning):
    d = applicants().assign(z=lambda f: f.z.mask(f.y & (f.index < 12)).mask(~f.y & (f.index < 12), -1))
    special, absent, missing = binning(d, ["z"], special=[-1, -2])[-3:]
    events = (d.y[:12]).sum()
    check(missing, {"n": events, "woe": math.log((events + 5) / 5), "note": "few rows, so its WoE is drawn toward 0"})
    assert -1 < special["woe"] < 0
    check(absent, {"bin": -2, "bin_label": "(special -2)", "n": 0, "woe": 0, "note": "no rows, so its WoE is 0"})


def test_given_edges_and_groups_are_kept(binning):
    d = applicants().assign(single=lambda f: f.single.round(1).astype(np.float32))
    groups = {"shop": [["f", "a"], ["never"]], "w": [[1, 3]]}
    found = binning(d, ["single", "shop", "w"], edges={"single": [-9, 0.7]}, groups=groups, special={"shop": ["c"]})
    above = (d.single >= np.float32(0.7)).sum()
    check(found[:3], [{"upper": -9, "n": 0, "woe": 0}, {"upper": 0.7, "n": 3000 - above}, {"n": above}])
    check(found[3:5], [{"levels": ["f", "a"], "n": d.shop.isin(["a", "f"]).sum()}, {"levels": ["never"], "n": 0}])
    check(found[-4:], [{"bin": -1, "levels": ["c"]}, {"bin": 0}, {"levels": ["1", "3"]}, {"levels": ["2"]}])


def test_rare_levels_are_pooled_before_they_are_ordered(binning):
    sizes = {("a", 0): 450, ("a", 1): 50, ("b", 0): 300, ("b", 1): 200, ("never", 0): 3, ("always", 1): 3}
    d = pd.DataFrame([pair for pair, size in sizes.items() for _ in range(size)], columns=["x", "y"])
    assert [row["levels"] for row in binning(d, ["x"])] == [["a"], ["always", "b", "never"]]


def test_leaks_and_identifiers_get_a_note(binning):
    d = applicants(1500)
    d = d.assign(near=d.y + 0.1 * d.z, words=d.y.map(str), loss=d.y * d.z.clip(0), serial=7 * d.index, key=d.z.map(str))
    notes = {row["feature"]: row["note"] or "" for row in binning(d, ["z", "near", "words", "loss", "serial", "key"])}
    assert [name for name, note in notes.items() if "leak" in note] == ["near", "words", "loss"]
    assert [name for name, note in notes.items() if "identifier" in note] == ["serial", "key"]


def test_one_class_no_rows_and_rows_left_out(binning):
    d = applicants(200).astype({"y": "boolean"})
    check(binning(d.assign(y=0), ["z"]), [{"n": 200, "woe": None, "note": "only one class: no events"}])
    check(binning(d[:0], ["z"]), [{"n": 0, "woe": None, "note": "no rows"}])
    assert "3 row(s) of the table were left out" in binning(d.assign(y=d.y.mask(d.index < 3)), ["z"])[0]["note"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": "up"}, "monotone must be 'auto'.*found up"),
        ({"monotone": {"zz": "peak"}}, "monotone must name only features, but found 'zz'"),
        ({"min_share": 5}, "min_share must be from 0 to 1"),
        ({"max_bins": 0}, "max_bins must be a whole number"),
        ({"edges": {"z": [2, 1]}}, "edges must rise"),
        ({"edges": {"z": 2}}, "edges must be a list"),
        ({"edges": {"shop": [1]}}, "feature shop has levels"),
        ({"groups": {"shop": [["a"], ["a"]]}}, "feature shop has the level 'a' twice"),
        ({"weight": "-w"}, "weight must be finite"),
    ],
)
def test_bad_options_name_their_cause(registered, options, message):
    with pytest.raises((duckdb.Error, dl.LogitError), match=f"logit_binning: {message}"):
        dl.binning(applicants(200), "y", ["z", "shop"], con=registered, **options)


def test_without_python_the_macro_says_where_it_works():
    with duckdb.connect() as con:
        dl.install(con)
        put(con, x=[1, 2], y=[0, 1])
        with pytest.raises(duckdb.Error, match="logit_binning: the search for bins needs Python"):
            con.execute("FROM logit_binning('t', y, ['x'])").fetchall()


@pytest.mark.parametrize(
    ("below", "lowest", "edge"),
    [
        *[
            (11.42, 11.43, 11.43),
            (9.7, 10.2, 10),
            (1399, 1452, 1400),
            (-0.3, 0.2, 0),
            (-12.6, -11.9, -12),
            (5, math.inf, 10),
        ],
        *[(float(np.float32(0.6)), float(np.float32(0.7)), 0.7), (1, math.nextafter(1, 2), math.nextafter(1, 2))],
        (-math.inf, -17.5, -20),
    ],
)
def test_an_edge_is_the_shortest_decimal_that_parts_the_rows(below, lowest, edge):
    assert shortest_between(below, lowest) == edge


def test_breast_cancer_reaches_the_published_information_value(reference):
    d, edges = reference("breast_cancer"), [11.425, 12.33, 13.095, 13.705, 15.045, 16.925]
    assert total(dicts(dl.binning(d, "target", ["mean_radius"], edges=edges))) == printed("5.04392547")
    found = dicts(dl.binning(d, "target", ["mean_radius"], monotone="descending", min_events=1, max_bins=None))
    assert total(found) >= 5.04392547
    assert not any("leak" in (row["note"] or "") for row in dicts(dl.binning(d, "target")))


def test_german_credit_reaches_optbinning_and_shows_its_leak(reference):
    found = dl.binning(reference("german_credit"), "bad", min_events=1, max_bins=None).df().groupby("feature")
    wanted = {
        "duration_in_month": (0.2890, "ascending"),
        "credit_amount": (0.2461, "valley"),
        "age_in_years": (0.1310, "valley"),
    }
    for name, (iv, trend) in wanted.items():
        assert (found.iv.sum()[name] >= iv - 5e-5, found.trend.first()[name]) == (True, trend)
    assert [name for name, note in found.note.first().dropna().items() if "leak" in note] == ["creditability"]


def test_infinite_edges_and_codes_of_mixed_types():
    found = dl.binning(
        applicants(), "y", ["coded", "shop"], special=[-999, "c"], edges={"coded": [-math.inf, 2, math.inf]}
    )
    labels = list(found.df().bin_label)
    assert (labels[:4], labels[-2]) == (["(-inf, 2)", "[2, inf)", "(special -999)", "(missing)"], "(special c)")


@pytest.mark.parametrize("size", [12_000, 60_000])
def test_many_values_get_the_same_prebins_every_way(binning, size):
    d = applicants(size).assign(z=lambda f: f.z.mask(f.index % 9 == 0, 0.25))
    wanted = dicts(dl.binning(d.assign(w=d.w / 3), "y", ["z"], weight="w", weight_type="sampling"))
    found = binning(d, ["z"], weight="w", weight_type="sampling")
    check(found, [{name: row[name] for name in ("lower", "upper", "woe")} for row in wanted])


def many_values(shape, size=260_000):
    random = np.random.default_rng(len(shape))
    z = random.normal(size=size)
    return {
        "normal": z,
        "a heap and gaps": np.select([z > 1.5, z < -1.8], [0.2501, np.nan], z),
        "narrow": 1e9 + z,
        "huge": np.where(z > 2, np.inf, np.exp(z * 3) * 1e268),
        "a code apart": np.where(z > 1.5, -999, z),
        "a code among them": np.where(z > 1.5, 0.7, z),
        "identifier": random.permutation(size) * 2.0,
    }[shape]


@pytest.mark.parametrize(
    "shape", ["normal", "a heap and gaps", "narrow", "huge", "a code apart", "a code among them", "identifier"]
)
def test_very_many_values_are_cut_at_their_middle_ranks(binning, monkeypatch, shape):
    random, x, seen = np.random.default_rng(1), many_values(shape), []
    d = pd.DataFrame({"x": x, "y": random.integers(0, 2, len(x)), "w": random.integers(1, 4, len(x))})
    # A whole weight repeats its row.
    d, real = d.assign(w=1) if shape == "identifier" else d, search._Feature
    monkeypatch.setattr(search, "_Feature", lambda rule, found, limits: seen.extend(found) or real(rule, found, limits))
    found = binning(d, ["x"], weight="w", special=[-999, 0.7])
    assert ("identifier" in (found[0]["note"] or "")) == (shape == "identifier")

    values = d[~d.x.isin([-999, 0.7])].assign(events=d.y * d.w).groupby("x")[["w", "events"]].sum().reset_index()
    keys = 250 * (2 * values.w.cumsum() - values.w) // values.w.sum()
    wanted = values.groupby(keys).agg(lowest=("x", "min"), highest=("x", "max"), events=("events", "sum"))
    ordinary = sorted((row for row in seen if row["code"] == 0), key=lambda row: row["lowest"])
    check(ordinary, wanted.to_dict("records"), rel=0, abs=0)
    assert [row["n_values"] == 1 for row in ordinary] == list(wanted.lowest == wanted.highest)


def test_given_edges_cut_very_many_values_exactly(binning):
    x, edges = many_values("normal"), [-0.3, 0.7, 1.00001]
    x[:50], x[50:80] = np.float32(0.7), 0.69999999
    found = binning(pd.DataFrame({"x": x, "y": np.arange(len(x)) % 2}), ["x"], edges=edges)
    assert [row["n"] for row in found] == list(np.histogram(x, [-99, *edges, 99])[0] + [0, -50, 50, 0])
