"""The example project, under real dbt."""

import json
import os
import re
import shutil
import subprocess

import duckdb
import pytest
from sklearn.metrics import roc_auc_score
from support import BIN, ROOT, check, need, rows

import duckdb_logit as dl

need("dbt_common")
pytestmark = pytest.mark.slow
TESTS = {"auc_at_least", "ks_at_least", "auc_not_below", "psi_at_most", "iv_between", "calibration_holds"}
TESTS |= {"observed_expected_between", "precision_at_least", "recall_at_least", "drift_at_most"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("dbt")
    for folder in ("dbt", "examples/dbt"):
        shutil.copytree(
            ROOT / folder, root / folder, ignore=shutil.ignore_patterns("target", "dbt_packages", "*.duckdb")
        )
    dbt(root / "examples/dbt", "deps")
    return root / "examples/dbt"


def dbt(project, *arguments, ok=True):
    environment = os.environ | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    done = subprocess.run([BIN / "dbt", *arguments], cwd=project, env=environment, capture_output=True, text=True)
    assert (done.returncode == 0) == ok, done.stdout
    return done.stdout


def statuses(project):
    results = json.loads((project / "target/run_results.json").read_text())["results"]
    return {name: result["status"] for result in results for name in TESTS if name in result["unique_id"]}


def test_good_data_passes_and_the_views_work_outside_dbt(project):
    dbt(project, "run", "--full-refresh", "--vars", "months: 4")
    dbt(project, "build")
    assert statuses(project) == dict.fromkeys(TESTS, "pass")
    with duckdb.connect(project / "churn.duckdb", read_only=True) as con:
        months = con.sql("FROM scored").df().groupby("month")
        wanted = [{"n": 4000, "auc": roc_auc_score(month.churn, month.p)} for _, month in months]
        assert len(wanted) == 6
        check(rows(con, "FROM metrics_by_month"), wanted)
        assert len(rows(con, "FROM metrics_by_segment")) == 12
        assert rows(con, "FROM drift")[0]["psi"] == 0
        check(rows(con, "FROM bins"), dl.binning(next(iter(months))[1], "churn", ["tenure"]).to_dicts())


@pytest.mark.parametrize(
    ("scenario", "passing"), [("degraded", set()), ("empty", set()), ("one_class", {"psi_at_most", "drift_at_most"})]
)
def test_bad_data_fails(project, scenario, passing):
    dbt(project, "run", "--full-refresh", "--vars", f"scenario: {scenario}")
    dbt(project, "test", "--vars", f"scenario: {scenario}", ok=False)
    assert statuses(project) == {name: "pass" if name in passing else "fail" for name in TESTS}


def test_lost_rows_reversed_scores_thin_groups_and_odd_options(project):
    auc, thin = {"label": "churn", "score": "p", "minimum": 0.6}, "least(tenure, 119) = 119 and not churn"
    cases = {
        "fail_mostly_null": ("auc_at_least", auc | {"score": "if(tenure % 4 = 0, p, null)"}),
        "pass_null_allowed": ("auc_at_least", auc | {"score": "if(tenure % 4 = 0, p, null)", "max_excluded": 0.8}),
        "pass_unlabelled": ("auc_at_least", auc | {"label": "if(tenure % 4 = 0, churn, null)"}),
        "fail_reversed": ("ks_at_least", auc | {"score": "1 - p", "minimum": 0.2}),
        "fail_thin": ("auc_at_least", auc | {"by": [thin]}),
        "pass_thin": ("auc_at_least", auc | {"by": [thin], "min_events": 1}),
        "pass_threshold": ("recall_at_least", auc | {"threshold": 0.2}),
        "fail_threshold": ("precision_at_least", auc | {"threshold": 0.2}),
        "pass_codes": (
            "iv_between",
            {"label": "churn", "x": "region", "minimum": 0, "maximum": 0.01, "special": ["don't", None]},
        ),
        "pass_binning": (
            "drift_at_most",
            {"reference": "ref('reference_month')", "binning": "ref('bins')", "features": "tenure", "maximum": 0.1},
        ),
    }
    listed = [{f"duckdb_logit.{test}": {"name": name, "arguments": given}} for name, (test, given) in cases.items()]
    (project / "models/probe.sql").write_text("select * from {{ ref('scored') }}")
    (project / "models/probe.yml").write_text(json.dumps({"models": [{"name": "probe", "data_tests": listed}]}))
    dbt(project, "run", "--full-refresh")
    dbt(project, "test", "--select", "probe", ok=False)
    for path in project.glob("models/probe.*"):
        path.unlink()
    results = json.loads((project / "target/run_results.json").read_text())["results"]
    assert {result["unique_id"].split(".")[2]: result["status"] for result in results} == {
        name: name[:4] for name in cases
    }


def test_a_test_of_significance_asks_for_the_type_of_its_weight(project):
    schema = project / "models/schema.yml"
    schema.write_text((before := schema.read_text()).replace(" weight_type: frequency,", ""))
    printed = dbt(project, "test", "--select", "monthly_counts", ok=False)
    schema.write_text(before)
    assert "this test needs `weight_type`" in printed


def test_the_example_builds_empty(project):
    dbt(project, "run", "--full-refresh", "--empty")
    with duckdb.connect(project / "churn.duckdb", read_only=True) as con:
        assert rows(con, "FROM metrics_by_month") == []


def test_an_attached_target_gets_the_macros_and_a_read_only_one_can_be_tested(project, tmp_path):
    def profile(**output):
        output |= {"type": "duckdb", "plugins": [{"module": "duckdb_logit.dbt"}]}
        [name] = re.findall(r"^profile: (\w+)", (project / "dbt_project.yml").read_text(), flags=re.MULTILINE)
        (tmp_path / "profiles.yml").write_text(json.dumps({name: {"target": "it", "outputs": {"it": output}}}))
        return "--profiles-dir", str(tmp_path)

    own, target = str(tmp_path / "own.duckdb"), str(tmp_path / "risk.duckdb")
    dbt(project, "run", *profile(path=own, database="risk", attach=[{"path": target, "alias": "risk"}]))
    with duckdb.connect(own) as con:
        assert rows(con, "FROM duckdb_functions() WHERE function_name = 'logit_auc'") == []
    with duckdb.connect(target) as con:
        assert len(rows(con, "FROM metrics_by_month")) == 6
        dl.uninstall(con)
    dbt(project, "test", *profile(path=target, config_options={"access_mode": "read_only"}))
    assert statuses(project) == dict.fromkeys(TESTS, "pass")


def test_a_microbatch_model_gives_each_months_metrics(project):
    config = "materialized='incremental', incremental_strategy='microbatch', batch_size='month', begin='2026-01-01'"
    (project / "models/timed.sql").write_text("{{ config(event_time='month') }} from {{ ref('scored') }}")
    (project / "models/batched.sql").write_text(
        "{{ config(event_time='month', " + config + ") }} with rows as (select * from {{ ref('timed') }}) "
        "select * from logit_metrics('rows', churn, p, by := month)"
    )
    dbt(project, "run", "--full-refresh", "--event-time-start", "2026-01-01", "--event-time-end", "2026-04-01")
    for name in ("timed", "batched"):
        (project / f"models/{name}.sql").unlink()
    with duckdb.connect(project / "churn.duckdb", read_only=True) as con:
        months = con.sql("FROM scored WHERE month < '2026-04-01'").df().groupby("month")
        check(rows(con, "FROM batched ORDER BY month"), [{"auc": roc_auc_score(m.churn, m.p)} for _, m in months])
