"""The backends behind one interface: their summaries, which of them serves a call, and the limits that they keep."""

import ast
import graphlib
import inspect
import re
import threading

import duckdb
import numpy as np
import pytest
from harness import SEARCHES, on, random_table
from sklearn.metrics import roc_auc_score
from support import ROOT, check, dicts, put

import duckdb_logit as dl
from duckdb_logit import steps, summaries
from duckdb_logit.backends import Formula
from duckdb_logit.backends.in_duckdb import InDuckDB
from duckdb_logit.backends.in_numpy import InNumPy
from duckdb_logit.calls import Call
from duckdb_logit.kernels import threads
from duckdb_logit.macros import macros, needed
from duckdb_logit.recipes import RECIPES
from duckdb_logit.sources.opening import opened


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
