"""The backends behind one interface: their summaries, which of them serves a call, and the limits that they keep."""

import ast
import graphlib
import inspect
import re
import threading
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from harness import SEARCHES
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score
from support import ROOT, check, dicts, put, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit import calling, steps, summaries
from duckdb_logit.backends import Formula
from duckdb_logit.backends.in_duckdb import InDuckDB
from duckdb_logit.backends.in_numpy import InNumPy, fetching, reading, tallies
from duckdb_logit.calls import Call
from duckdb_logit.kernels import blocks, threads
from duckdb_logit.kernels.batches import cut
from duckdb_logit.macros import macros, needed
from duckdb_logit.recipes import RECIPES
from duckdb_logit.sources.opening import opened


def on(backend, monkeypatch, helper, *arguments, **options):
    with monkeypatch.context() as patched:
        patched.setattr(calling, "LOCAL", [backend])
        return helper(*arguments, **options)


def agree(monkeypatch, helper, *arguments, **options):
    """NumPy serves the call, and gives what the SQL gives, which the other test files check against oracles."""
    found, wanted = (on(backend, monkeypatch, helper, *arguments, **options) for backend in (InNumPy, InDuckDB))
    assert (found.columns, found.types) == (wanted.columns, wanted.types)
    check(dicts(found), dicts(wanted), rel=1e-7, abs=1e-9)


def random_table(seed, size, with_gaps=True):
    random = np.random.default_rng(seed)
    z = random.normal(size=size)
    shape = [
        sigmoid(z),
        sigmoid(z).round(2),
        sigmoid(z - 6).astype(np.float32),
        np.where(z < 0.5, 0, sigmoid(z)),
        1 - 1e-9 * sigmoid(-z),
        sigmoid(40 * z).clip(1e-300, 1 - 1e-16),
    ][seed % 6]

    def gaps(values):
        return pa.array(values, mask=random.random(size) < 0.02 * (seed % 2) * with_gaps)

    return {
        "y": gaps(random.random(size) < sigmoid(z * (seed % 5 > 0) - 1)),
        "p": gaps(shape),
        "q": sigmoid(z + random.normal(size=size)),
        "x": gaps(np.where(z > 1.5, -999, [np.exp(4 * z), (z * 3).round() + 0.0, z - 1e9][seed % 3])),
        "kind": gaps(random.choice(["a", "B", "c"], size)),
        "g": gaps(random.choice([3, 1, 2], size, p=[0.9, 0.09, 0.01])),
        "w": gaps([random.integers(0, 4, size), random.lognormal(size=size)][seed // 2 % 2]),
    }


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


@pytest.mark.parametrize("backend", [InNumPy, InDuckDB])
def test_the_summaries_have_their_documented_columns(registered, backend):
    put(registered, **random_table(0, 300))
    names = {"label": "y", "weight": None, "threshold": 0.5, "grade": "kind", "x": "x", "fp_cost": 1, "fn_cost": 1}
    names |= dict.fromkeys(["score", "score_a", "score_b", "restricted_score", "full_score"], "q")
    with opened(Call("auc", {"tbl": "t"}, names), registered) as call:
        b = backend(call, False)
    groups, features = b.feature_blocks(["x"], 4, None)
    design = b.design(Formula(["q", "kind"], ["kind"]))
    for step, summary in [
        (b.rank_sums(False), summaries.RANK_SUMS),
        (b.rank_sums(True), summaries.DETAILED_RANK_SUMS),
        (b.pair_sums(), summaries.PAIR_SUMS),
        (b.likelihood_sums(0), summaries.LIKELIHOOD_SUMS),
        (b.ratio_sums(), summaries.RATIO_SUMS),
        (b.flagged_sums(), summaries.FLAGGED_SUMS),
        (b.residual_sums(), summaries.RESIDUAL_SUMS),
        (b.grade_sums(), summaries.GRADE_SUMS),
        (b.ks_blocks(), summaries.BLOCKS),
        (b.value_blocks(4, None, None), summaries.BLOCKS),
        (b.score_blocks(4, None, True), summaries.SCORE_BLOCKS),
        (b.best_blocks("'f1'", "_logit_limits(NULL, NULL, NULL)"), summaries.COSTED_BLOCKS),
        (groups, summaries.SCREENED_GROUPS),
        (features, summaries.FEATURE_BLOCKS),
        (design.extents, summaries.EXTENTS),
        (design.levels, summaries.LEVELS),
    ]:
        found = steps.result(steps.macro("query_table", step), registered)
        assert {"grp", *summary} <= set(found.columns)
        assert len(found)


@pytest.mark.parametrize("name", sorted(RECIPES.keys() - {"compare", "counts", *SEARCHES}))
def test_a_helper_has_the_finish_and_the_checks_of_its_macro(name):
    [macro] = [macro for macro in macros() if macro.name == f"logit_{name}" and macro.is_table]
    recipe = RECIPES[name]
    [finish] = [other for other in macros() if other.name == recipe.finish]
    assert finish.file.startswith("3_finish")
    assert recipe.finish in needed(macro.body)
    assert f"{recipe.output}(" in macro.body
    checks = recipe.check + " _logit_check_weights" * ("weight_type" in macro.parameters)
    assert set(re.findall(r"_logit_check_\w+", checks)) == set(re.findall(r"_logit_check_\w+", macro.body))
    assert recipe.probabilities == ("_logit_probabilities(" in macro.body)


def test_no_module_imports_itself_by_way_of_others():
    package, graph = ROOT / "duckdb_logit", {}
    paths = {path.relative_to(package).with_suffix("").parts: path for path in package.rglob("*.py")}
    modules = {parts[:-1] if parts[-1] == "__init__" else parts: (parts[:-1], path) for parts, path in paths.items()}
    for module, (folder, path) in modules.items():
        graph[module] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (*folder[: len(folder) + 1 - node.level], *filter(None, (node.module or "").split(".")))
                names = [alias.name for alias in node.names if alias.name != "__version__"]
                graph[module] |= {(*base, name) if (*base, name) in modules else base for name in names}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(modules)


def test_a_view_is_read_once_and_never_counted_first():
    with dl.connect() as con:
        reads = []
        con.create_function("seen", lambda i: reads.append(len(i)) or i, ["BIGINT"], "BIGINT", type="arrow")
        con.execute("CREATE VIEW v AS SELECT i % 3 = 0 AS y, i AS p FROM range(50000) r(i) WHERE seen(i) >= 0")
        assert dicts(dl.metrics("v", "y", "p", con=con))[0]["n"] == 50_000
        assert sum(reads) == 50_000


@pytest.mark.parametrize("count", [1, 3])
def test_numpy_keeps_to_duckdbs_threads(monkeypatch, count):
    used, real = [], threads.Workers.map

    def recorded(workers, function, items):
        seen = set()
        found = real(workers, lambda item: seen.add(threading.get_ident()) or function(item), items)
        used.append((workers.count, len(seen)))
        return found

    monkeypatch.setattr(threads.Workers, "map", recorded)
    random = np.random.default_rng(0)
    y, p = random.random(700_000) < 0.3, random.random(700_000)
    with duckdb.connect(config={"threads": count}) as con:
        assert dicts(dl.auc(y, p, con=con))[0]["auc"] == pytest.approx(roc_auc_score(y, p), rel=1e-12)
    assert max(max(pair) for pair in used) == count


@pytest.mark.parametrize(
    "setting",
    [
        "enable_external_access = false",
        "arrow_output_list_view = true",
        "memory_limit = '-1'",
        "arrow_lossless_conversion = true",
        "produce_arrow_string_view = true",
    ],
)
@pytest.mark.slow
def test_helpers_work_on_a_locked_down_connection(con, monkeypatch, setting):
    columns = random_table(1, 3000)
    put(con, **columns)
    with duckdb.connect() as locked:
        put(locked, **columns)
        locked.execute(f"SET arrow_output_version = '1.5'; SET {setting}; SET lock_configuration = true")
        for name, arguments, sql in [
            ("metrics", "yp", "y, p"),
            ("auc_compare", "ypq", "y, p, q"),
            ("woe", ["y", "kind"], "y, kind"),
            ("screen", ["y", ["x", "kind"]], "y, ['x', 'kind']"),
            ("regression", ["y", ["q", "kind"]], "y, ['q', 'kind'], categorical := ['kind']"),
        ]:
            wanted = dicts(con.sql(f"FROM logit_{name}('t', {sql}, by := g)"))
            for backend in (InNumPy, InDuckDB):
                found = on(backend, monkeypatch, getattr(dl, name), "t", *arguments, by="g", con=locked)
                check(dicts(found), wanted, rel=1e-7)
        aggregates = "SELECT g, logit_auc(y, p) AS auc, logit_ks(y, p) AS ks FROM t GROUP BY g ORDER BY g"
        check(dicts(locked.sql(aggregates)), dicts(con.sql(aggregates)))
        report = dl.report("t", "y", features=["q", "kind"], con=locked)
        assert report.results["likelihood"]["df"] == 3
        assert dl.roc("t", "y", "p", con=locked).fetchall()[-1][1:3] == (1, 1)


@pytest.mark.parametrize("backend", [InNumPy, InDuckDB])
@pytest.mark.slow
def test_the_report_asks_for_each_summary_once(registered, monkeypatch, backend):
    asked = []
    for name, method in inspect.getmembers(backend, inspect.isfunction):
        if re.fullmatch("[a-z].*_(sums|blocks)|design", name):
            monkeypatch.setattr(backend, name, lambda *a, n=name, real=method: asked.append(n) or real(*a))
    put(registered, **random_table(0, 500))
    report = on(backend, monkeypatch, dl.report, "t", "y", features=["q", "kind"], con=registered)
    assert {"effects", "association", "calibration_test"} <= report.results.keys()
    # The second design is the calibration test's, and each feature has a chart of its own.
    assert {name: asked.count(name) for name in asked if asked.count(name) > 1} == {"design": 2, "value_blocks": 2}
    assert {"rank_sums", "likelihood_sums", "score_blocks"} <= set(asked)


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
