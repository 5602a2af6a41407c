"""What users stored with an earlier release gives the same answers after an upgrade."""

import shutil
import subprocess
import sys

import duckdb
import pyarrow as pa
import pytest
from support import BIN, ROOT, check, dicts, unavailable

import duckdb_logit as dl
from duckdb_logit.cli import main
from duckdb_logit.macros import macros

#: The commit of each format version.
FORMATS = {1: "41d7035"}
FEATURES = "['tenure', 'plan'], categorical := ['plan']"
TABLES = f"""
    CREATE TABLE t AS FROM '{ROOT / "examples/churn.csv"}';
    CREATE TABLE pooled AS SELECT p FROM t;
    CREATE TABLE counts AS FROM logit_counts('t', churn, p, by := region);
    CREATE TABLE edges AS FROM logit_edges('t', tenure, bins := 5);
    CREATE TABLE model AS FROM logit_regression('t', churn, {FEATURES});
    CREATE TABLE fitted AS FROM logit_predictions('t', 'model', ['tenure', 'plan']);
"""
ON_SCORE = "metrics association auc ks average_precision roc counts confusion thresholds best_threshold likelihood"
ON_SCORE += " woe iv gains auc_interval calibration hosmer_lemeshow calibration_test"
VIEWS = [
    *(f"FROM logit_{name}('t', churn, p, by := region)" for name in ON_SCORE.split()),
    *(f"FROM logit_{name}('t', churn, {FEATURES})" for name in ("regression", "tests", "effect_tests")),
    *(f"FROM logit_{name}('pooled', 't', p, by := region)" for name in ("psi", "psi_bins")),
    "FROM logit_lr_test('t', churn, p, challenger, 1)",
    "FROM logit_auc_compare('t', churn, p, challenger)",
    "FROM logit_grade_test('t', churn, p, plan)",
    "FROM logit_screen('t', churn, ['tenure', 'plan'])",
    "FROM logit_edges('t', p)",
    "FROM logit_metrics('counts', label, score, region, weight)",
    "FROM logit_woe('t', churn, tenure, edges := (SELECT edges FROM edges))",
    "SELECT logit_bin(tenure, edges) AS bin, count(*) AS n FROM t, edges GROUP BY ALL ORDER BY ALL",
    "SELECT sum(probability * tenure) AS total FROM logit_predictions('t', 'model', ['tenure', 'plan'])",
    f"FROM logit_wald_test('t', churn, 'model', {FEATURES})",
    "FROM logit_score_test('fitted', churn, probability, ['tenure', 'plan'], ['p'], categorical := ['plan'])",
    "SELECT logit_auc(churn, p) AS auc, logit_ks(churn, p) AS ks, logit_log_loss(churn, p) AS loss FROM t",
]
#: What the changelog says gives the earlier figures, around a call that lacks its last bracket.
UPGRADE_STEPS = {
    "auc_interval": "{}, method := 'wald')",
    "hosmer_lemeshow": "SELECT * REPLACE (logit_chi2_sf(chi2, n_bins) AS p_value_holdout, "
    "log10(logit_chi2_sf(chi2, n_bins)) AS log10_p_holdout) {})",
}
STORING = """import duckdb, duckdb_logit as dl, sys
assert dl.__file__.startswith(sys.argv[1])
with duckdb.connect("stored.duckdb") as con:
    dl.install(con)
    con.execute(sys.stdin.read())
    dl.ks("t", "churn", "p", con=con).create_view("from_helper")
"""


def answers(path):
    with duckdb.connect(path, read_only=True) as con:
        return [dicts(con.sql(f"FROM {view}")) for view in ["from_helper", *(f"v{i}" for i in range(len(VIEWS)))]]


@pytest.fixture(scope="module", params=FORMATS)
def stored(request, tmp_path_factory):
    """A database made by that release's own code, and its answers under that release's macros."""
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "-C", ROOT, "archive", "-o", folder / "code.tar", FORMATS[request.param], "duckdb_logit", "sql"]
    if not shutil.which("git") or subprocess.run(command, capture_output=True).returncode:
        unavailable("the project's git history is not here")
    shutil.unpack_archive(folder / "code.tar", folder, filter="data")
    script = TABLES + "".join(f"CREATE VIEW v{i} AS {view};" for i, view in enumerate(VIEWS))
    subprocess.run([sys.executable, "-c", STORING, folder], input=script, text=True, cwd=folder, check=True)
    return folder / "stored.duckdb", answers(folder / "stored.duckdb")


def test_the_views_cover_every_table_macro():
    unused = {m.name for m in macros() if m.is_public and m.is_table and f"{m.name}('" not in "".join(VIEWS)}
    lacked = "help compare vif correlations binning recount woe_transform scorecard points strategy swap_set"
    lacked += " drift top partial_auc migration migration_summary concentration"
    assert unused == {f"logit_{name}" for name in lacked.split()}, "only those that format 1 lacked"


@pytest.mark.parametrize("how", ["install", "shell"])
@pytest.mark.slow
def test_views_and_tables_give_the_same_answers(stored, tmp_path, how):
    path, before = shutil.copy(stored[0], tmp_path), stored[1]
    if how == "shell":
        files = "".join(file.read_text() for file in sorted((ROOT / "sql").glob("*.sql")))
        subprocess.run([BIN / "duckdb", "-bail", path], input=files, text=True, check=True)
    else:
        with duckdb.connect(path) as con:
            dl.install(con)
            installed = con.sql("SELECT DISTINCT function_name FROM duckdb_functions() WHERE NOT internal").fetchall()
            assert {name for (name,) in installed} == {macro.name for macro in macros()}
    with duckdb.connect(path) as con:
        for place, view in enumerate(VIEWS):
            for name, step in UPGRADE_STEPS.items():
                if name in view:
                    assert dicts(con.sql(f"FROM v{place}"))
                    con.execute(f"CREATE OR REPLACE VIEW v{place} AS {step.format(view[:-1])}")
    for found, wanted in zip(answers(path), before, strict=True):
        assert wanted
        check(found, wanted, rel=1e-8)


def test_install_names_the_views_whose_weight_needs_a_type(tmp_path, capsys):
    views = {
        "named": "FROM logit_auc_interval('t', y, p, weight := w)",
        "by place": "WITH a AS (FROM logit_regression('t', y, ['p'], NULL, w)) SELECT term FROM a",
        "of_reference": "FROM logit_psi('t', 't', p, reference_weight := w)",
        "typed": "FROM logit_auc_interval('t', y, p, weight := w, weight_type := 'sampling')",
        "plain": "FROM logit_auc_interval('t', y, p, by := w)",
        "estimates": "FROM logit_auc('t', y, p, weight := w)",
    }
    with duckdb.connect(path := str(tmp_path / "views.duckdb")) as con:
        dl.install(con)
        con.execute("CREATE TABLE t AS SELECT true AS y, 0.5 AS p, 2 AS w")
        con.execute("".join(f'CREATE VIEW "{name}" AS {sql};' for name, sql in views.items()))
        with pytest.warns(UserWarning, match=r"are NULL: by place, named, of_reference\. Add weight_type"):
            dl.install(con)
    assert main(["install", path]) == 0
    assert "Note: these views have a weight" in capsys.readouterr().out


def test_a_card_file_of_release_0_5_gives_its_points(tmp_path):
    (path := tmp_path / "card.csv").write_text(
        "feature,bin,bin_label,lower,upper,levels,n,events,event_rate,woe,iv,trend,note,"
        "estimate,points,neutral_points,scale_points,scale_odds,scale_pdo\n"
        'age,1,"(-inf, 30)",,30.0,,40.0,,,0.7,,descending,,1.0,280.0,300.0,600.0,50.0,20.0\n'
        'age,2,"[30, inf)",30.0,,,50.0,,,-0.7,,descending,,1.0,320.0,300.0,600.0,50.0,20.0\n'
        "age,-1,(special -9),-9.0,,,5.0,,,0.1,,descending,,1.0,297.0,300.0,600.0,50.0,20.0\n"
        "age,0,(missing),,,,5.0,,,0.2,,descending,,1.0,294.0,300.0,600.0,50.0,20.0\n"
        '\'=home,1,"a, b, c",,,"[a, \'b, c\']",60.0,,,-0.3,,,,1.0,309.0,300.0,600.0,50.0,20.0\n'
        "'=home,2,d,,,[d],40.0,,,0.7,,,,1.0,280.0,300.0,600.0,50.0,20.0\n"
    )
    found = dl.points(pa.table({"age": [29, 30, -9, None], "=home": ["a", "d", "b, c", "d"]}), path).to_dicts()
    assert [row["points"] for row in found] == [280 + 309, 320 + 280, 297 + 309, 294 + 280]
    check(found[1], {"probability": 1 / 51, "reasons": ["=home"]})
