import json
import os
import re
import signal
import subprocess
import sys

import duckdb
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.metrics import roc_auc_score
from support import BIN, ROOT, check

from duckdb_logit.cli import main

EXAMPLE = ROOT / "examples/churn.csv"
FRAME = pd.read_csv(EXAMPLE)[:600]
SCORED = ["--label", "churn", "--score", "p"]


@pytest.fixture
def run(capsys):
    def run(*arguments, code=0):
        assert main(list(map(str, arguments))) == code, capsys.readouterr().err
        captured = capsys.readouterr()
        return captured.err if code else captured.out

    return run


@pytest.fixture
def auc(run):
    return lambda *arguments: json.loads(run("report", *arguments, "--json"))["metrics"]["auc"]


AUC = pytest.approx(roc_auc_score(FRAME.churn, FRAME.p))


def test_the_terminal_report(run):
    text = run("report", EXAMPLE, *SCORED, "--by", "region", "--features", "age, plan")
    whole = pd.read_csv(EXAMPLE)
    assert re.search(rf"\n  c +{roc_auc_score(whole.churn, whole.p):.4f}\n", text)
    for title in (
        "Association",
        "Fit statistics",
        "Best cut-off",
        "Confusion matrix",
        "Deciles",
        "Feature screen",
        "Segments",
    ):
        assert f"\n{title}" in text


def test_features_without_a_score_fit_a_model(run, tmp_path):
    FRAME.assign(probability=0, n=FRAME.region).to_csv(tmp_path / "a.csv", index=False)
    found = json.loads(
        run("report", tmp_path / "a.csv", "--label", "churn", "--features", "plan,age", "--by", "n", "--json")
    )
    model = smf.logit("churn ~ plan + age", FRAME).fit(disp=False)
    assert [row["estimate"] for row in found["coefficients"] if row["std_error"]] == pytest.approx(list(model.params))
    check(found["tests"][0], {"chi2": model.llr, "df": 3}, rel=1e-7)
    check(found["likelihood"], {"aic": model.aic})
    check(found["association"], {"c": roc_auc_score(FRAME.churn, model.predict())})
    assert [row["segment"] for row in found["segments"]] == [{"n": "north"}, {"n": "south"}, {"n": "west"}]


@pytest.mark.slow
def test_parquet_globs_and_a_database_that_is_only_read(auc, tmp_path):
    FRAME[:100].to_parquet(tmp_path / "a.parquet")
    FRAME[100:].to_parquet(tmp_path / "b.parquet")
    assert auc(tmp_path / "*.parquet", *SCORED) == AUC
    with duckdb.connect(tmp_path / "w.duckdb") as con:
        con.execute(f"CREATE TABLE \"my scores\" AS FROM '{tmp_path}/*.parquet'")
    before = (tmp_path / "w.duckdb").read_bytes()
    assert auc(tmp_path / "w.duckdb", "--table", "my scores", "--reference", "my scores", *SCORED) == AUC
    assert auc(tmp_path / "w.duckdb", "--label", "churn", "--features", "p") == AUC
    assert (tmp_path / "w.duckdb").read_bytes() == before


def saved(frame=FRAME, **options):
    return frame.to_csv(index=False, **options)


WITH_NA = pd.concat([FRAME, FRAME[:3].assign(p=None)])
#: A file's text, the option that it needs if any, and what the message must say without it.
VARIANTS = {
    "semicolons": (saved(sep=";"), []),
    "byte-order mark and CRLF": ("\ufeff" + saved(FRAME[["churn", "p"]], lineterminator="\r\n"), []),
    "title": ("Scores for June\n\n" + saved(), []),
    "blank lines": (saved().replace("\n", "\n\n", 5) + ",,,,,,,,,,\n", []),
    "mixed line ends": (saved().replace("\n", "\r\n", 5), []),
    "a line of spaces": (saved().replace("\n1", "\n  \n1", 2), []),
    "header case": (saved(FRAME.rename(columns=str.upper)), []),
    "decimal commas": (saved(sep=";", decimal=","), ["--decimal-separator", ","]),
    "NA": (saved(WITH_NA, na_rep="NA"), []),
    "a marker of its own": (saved(WITH_NA, na_rep="none given"), ["--null", "none given"]),
    "good and bad": (saved(FRAME.assign(churn=FRAME.churn.map({0: "good", 1: "bad"}))), ["--event", "bad"]),
    "padded text": (saved(FRAME.assign(churn=FRAME.churn.map({0: " good", 1: " bad "}))), ["--event", "bad"]),
    "yes and no": (saved(FRAME.assign(churn=FRAME.churn.map({0: "No", 1: "Yes"}))), []),
    "coded 1 and 2": (saved(FRAME.assign(churn=FRAME.churn + 1)), ["--event", "2"]),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_files_as_people_save_them(run, auc, tmp_path, name):
    text, option = VARIANTS[name]
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert auc(tmp_path / "a.csv", *SCORED, *option) == AUC
    if option:
        assert option[0] in run("report", tmp_path / "a.csv", *SCORED, code=1)


def test_a_numeric_feature_with_a_stray_word_is_not_taken_for_a_category(run, tmp_path):
    (tmp_path / "a.csv").write_text(saved(FRAME.assign(age=FRAME.age.where(FRAME.index > 3)), na_rep="refused"))
    assert "--null refused" in run("report", tmp_path / "a.csv", *SCORED, "--features", "age", code=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([EXAMPLE, "--label", "chrun", "--score", "p"], "Did you mean 'churn'?"),
        ([EXAMPLE, *SCORED, "--features", "age,tenur"], "Did you mean 'tenure'?"),
        ([EXAMPLE, "--label", "plan", "--event", "basic", "--score", "p"], "must have two values"),
        ([EXAMPLE, *SCORED, "--event", "Yes"], "--event must be a value of churn, which has '0', '1'"),
        ([EXAMPLE, "--label", "churn", "--score", "plan"], "score must be a number"),
        ([EXAMPLE, *SCORED, "--weight=-age"], "weight must be finite and not negative"),
        ([EXAMPLE, "--label", "churn"], "give --score"),
        ([EXAMPLE, *SCORED, "--html", "/no/such/folder/a.html"], "no folder"),
        ([EXAMPLE, *SCORED, "--html", EXAMPLE], "would overwrite the data"),
        (["nowhere.csv", *SCORED], "there is no file 'nowhere.csv'"),
        (["nowhere.duckdb", *SCORED], "there is no file"),
    ],
)
def test_mistakes_get_one_line(run, arguments, message):
    error = run("report", *arguments, code=1)
    assert message in error
    assert error.count("\n") == 1


def test_json_is_valid_with_an_infinite_loss(run, tmp_path):
    (tmp_path / "a.csv").write_text("churn,p\n1,0\n0,0.5\n1,0.6\n0,\n")
    found = json.loads(run("report", tmp_path / "a.csv", *SCORED, "--json"), parse_constant=pytest.fail)
    assert found["metrics"]["log_loss"] == "Infinity"
    assert "1 row(s) were left out" in found["notes"][0]


def test_install_uninstall_and_compile(run, tmp_path):
    run("install", tmp_path / "w.duckdb")
    with duckdb.connect(tmp_path / "w.duckdb") as con:
        con.execute(f"CREATE TABLE t AS FROM '{EXAMPLE}' LIMIT 600")
        assert con.sql("SELECT auc FROM logit_auc('t', churn, p)").fetchall() == [(AUC,)]
    assert "Did you mean 't'" in run("report", tmp_path / "w.duckdb", "--table", "tt", *SCORED, code=1)
    run("uninstall", tmp_path / "w.duckdb")
    with duckdb.connect(tmp_path / "w.duckdb") as con:
        assert con.sql(run("compile", "--dialect", "duckdb", "--table", "t", *SCORED)).select("c").fetchall() == [
            (AUC,)
        ]
    assert "Did you mean 'snowflake'" in run("compile", "--dialect", "snowflak", "--table", "t", *SCORED, code=1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_and_ctrl_c_stops_cleanly(tmp_path):
    with duckdb.connect(tmp_path / "w.duckdb") as con:
        con.execute("CREATE VIEW t AS SELECT i < 5 AS churn, hash(i) / 2e19 AS p FROM range(100000000000) r(i)")
    ours, theirs = os.openpty()
    process = subprocess.Popen([BIN / "duckdb-logit", "report", tmp_path / "w.duckdb", *SCORED], stderr=theirs)
    try:
        shown = os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    finally:
        process.kill()
    shown += os.read(ours, 10000)
    assert b"reading..." in shown
    assert shown.endswith(b"duckdb-logit: interrupted\r\n")
