"""The example project on dbt-postgres, with the macros that `compile --dbt` writes."""

import json

import pyarrow as pa
import pytest
from support import check, dicts, need
from test_dbt import TESTS, dbt, project, statuses  # noqa: F401

import duckdb_logit as dl
from duckdb_logit.cli import main

need("psycopg2")
pytestmark = pytest.mark.slow
PORTABLE = TESTS - {"auc_not_below", "calibration_holds", "drift_at_most"}


@pytest.fixture
def run(project, postgres, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PGPORT", str(postgres.con.info.port)), monkeypatch.setenv("PGUSER", postgres.con.info.user)
    return lambda *arguments, **options: dbt(project, *arguments, "--target", "postgres", **options)


def test_a_test_says_what_to_run_and_then_passes_on_good_data(project, postgres, run):  # noqa: F811
    model = project / "models/metrics_by_region.sql"
    model.rename(model.with_suffix(".off"))
    assert "run: duckdb-logit compile --dbt --dialect postgres" in run("build", ok=False)
    model.with_suffix(".off").rename(model)
    assert main(["compile", "--dbt", str(project), "--dialect", "postgres"]) == 0
    run("build", "--no-partial-parse")
    assert statuses(project) == dict.fromkeys(PORTABLE, "pass")
    scored = pa.Table.from_pylist(postgres.run("SELECT * FROM churn.scored"))
    found = postgres.run("SELECT * FROM churn.metrics_by_region ORDER BY month, region")
    check(found, dicts(dl.metrics(scored, "churn", "p", by=["month", "region"])), rel=1e-10)


@pytest.mark.parametrize(("scenario", "passing"), [("degraded", ()), ("empty", ()), ("one_class", ["psi_at_most"])])
def test_bad_data_fails(project, run, scenario, passing):  # noqa: F811
    main(["compile", "--dbt", str(project), "--dialect", "postgres"])
    run("run", "--vars", f"scenario: {scenario}")
    run("test", "--vars", f"scenario: {scenario}", ok=False)
    assert statuses(project) == {name: "pass" if name in passing else "fail" for name in PORTABLE}


def test_each_limit_lies_where_duckdb_puts_it(project, postgres, run):  # noqa: F811
    main(["compile", "--dbt", str(project), "--dialect", "postgres"])
    run("run")
    rows, cases = pa.Table.from_pylist(postgres.run("SELECT * FROM churn.scored")), {}
    scored, weight = {"label": "churn", "score": "p"}, {"weight": "1 + tenure % 3 * 0.5"}
    first = dl.connect().from_arrow(rows).filter("month = '2026-01-01'").to_arrow_table()
    name, drift = "CASE WHEN tenure < 9 THEN 'don''t know' ELSE region END", {"reference": "ref('reference_month')"}
    for i, (test, given, result, column) in enumerate(
        [
            ("auc_at_least", scored | weight | {"by": ["tenure > 12", "region"]}, dl.auc, "auc"),
            ("ks_at_least", scored, dl.ks, "ks"),
            ("precision_at_least", scored | {"k": 333, "by": "month"}, dl.top, "precision"),
            ("recall_at_least", scored | weight | {"share": 0.13}, dl.top, "recall"),
            ("recall_at_least", scored | {"threshold": 0.3}, dl.confusion, "sensitivity"),
            ("iv_between", {"label": "churn", "x": "tenure", "special": [0, None, 7], "by": "month"}, dl.iv, "iv"),
            ("iv_between", {"label": "churn", "x": name, "special": ["don't know"]}, dl.iv, "iv"),
            ("psi_at_most", weight | {"x": "p", "by": "region", "period": "month"}, dl.psi, "psi"),
        ]
    ):
        values = [row[column] for row in dicts(result(*[first] * (column == "psi"), rows, **given))]
        given = given | {"categorical": True} if given.get("x") == name else given
        for status, shift in [("pass", 1e-9), ("fail", -1e-9)]:
            limit = drift | {"maximum": max(values) + shift} if column == "psi" else {"minimum": min(values) - shift}
            cases[f"{status}_{i}"] = test, given | limit | ({"maximum": 9} if column == "iv" else {})
    lost = scored | {"score": "case when tenure % 4 = 0 then p end", "minimum": 0.6}
    cases |= {"fail_lost": ("auc_at_least", lost), "pass_lost": ("auc_at_least", lost | {"max_excluded": 0.8})}
    thin = scored | {"minimum": 0.6, "by": ["tenure = 119 and not churn"]}
    cases |= {"fail_thin": ("auc_at_least", thin), "pass_thin": ("auc_at_least", thin | {"min_events": 1})}
    listed = [{f"duckdb_logit.{test}": {"name": key, "arguments": given}} for key, (test, given) in cases.items()]
    (project / "models/probe.sql").write_text("select * from {{ ref('scored') }}")
    (project / "models/probe.yml").write_text(json.dumps({"models": [{"name": "probe", "data_tests": listed}]}))
    run("build", "--select", "probe", ok=False)
    results = json.loads((project / "target/run_results.json").read_text())["results"]
    found = {r["unique_id"].split(".")[2]: r["status"] for r in results if r["unique_id"].startswith("test")}
    assert found == {key: key[:4] for key in cases}
