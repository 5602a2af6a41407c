"""Each piece of advice that the command line gives is followed to the letter, and must lead to the right answer."""

import json
import os
import re
import shlex
import subprocess

import duckdb
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import BIN, ROOT

import duckdb_logit as dl
from duckdb_logit.cli import main

FRAME = pd.read_csv(ROOT / "examples/churn.csv")[["churn", "p", "age", "region"]][:300]
AUC = pytest.approx(roc_auc_score(FRAME.churn, FRAME.p))
WORDS = FRAME.churn.map({0: "active", 1: "gone"})
SCORED = {"--label": "churn", "--score": "p"}
OPTION = r"(--[a-z-]+) ((?:'[^']*'|\"[^\"]*\")+|[\w-]+)"


def saved(frame=FRAME, encoding="utf-8", **options):
    return frame.to_csv(index=False, **options).encode(encoding)


def with_rows(frame=FRAME, **values):
    return pd.concat([frame, frame[:2].assign(**values)])


def spelled(form, **separators):
    numbers = (FRAME.p * 1e4).round(2).map(form.format)
    return FRAME.assign(p=numbers.str.translate(str.maketrans(separators.get("swap", {}))))


#: A file, and the words of the error after which the advice to follow stands.
CASES = {
    "a marker": (saved(with_rows(p="not known")), "marks a missing value"),
    "decimal commas": (saved(sep=";", decimal=","), "For decimal commas"),
    "decimal commas and markers": (
        saved(with_rows(p=float("nan")), sep=";", decimal=",", na_rep="NA"),
        "For decimal commas",
    ),
    "dots between thousands": (saved(spelled("{:,.2f}", swap={",": ".", ".": ","}), sep=";"), "For decimal commas"),
    "commas between thousands": (
        saved(FRAME.assign(p=FRAME.p.rank().mul(20).map("{:,.0f}".format))),
        "between thousands",
    ),
    "words for a label": (saved(FRAME.assign(churn=WORDS)), "Say which is the event"),
    "a marker in the label": (saved(with_rows(FRAME.assign(churn=FRAME.churn == 1), churn="?!")), "marks a missing"),
    "a third label": (saved(FRAME.assign(churn=WORDS.where(FRAME.churn | FRAME.age % 2 > 0, "dormant"))), "comparison"),
    "latin-1": (saved(FRAME.assign(region="Zürich"), "latin-1"), "If it is in"),
    "utf-16": (saved(encoding="utf-16"), "If it is in"),
    "another separator": (saved(sep="~"), "separator"),
}


@pytest.fixture
def run(capsys):
    def run(source, options):
        code = main(["report", str(source), *(f"{name}={value}" for name, value in options.items()), "--json"])
        captured = capsys.readouterr()
        return captured.err if code else json.loads(captured.out)

    return run


def advised(error, after):
    sentence = re.split(r"\. [A-Z]|; (?=[a-z])", error[error.index(after) :])[0]
    return {name: shlex.split(value)[0] for name, value in re.findall(OPTION, sentence)}


@pytest.mark.parametrize("name", CASES)
def test_advice_on_a_file(run, tmp_path, name):
    (tmp_path / "a.csv").write_bytes(CASES[name][0])
    advice = advised(run(tmp_path / "a.csv", SCORED), CASES[name][1])
    assert run(tmp_path / "a.csv", SCORED | advice)["metrics"]["auc"] == AUC


@pytest.mark.parametrize("name", ["a marker", "decimal commas", "commas between thousands", "latin-1"])
def test_the_same_advice_in_python(tmp_path, name):
    (tmp_path / "a.csv").write_bytes(CASES[name][0])
    with pytest.raises(dl.LogitError) as raised:
        dl.auc(tmp_path / "a.csv", "churn", "p")
    advice = re.search(r"pass (duckdb\.sql\(.*?\)) as the source", str(raised.value).partition(CASES[name][1])[2])
    assert dl.auc(eval(advice[1], {"duckdb": duckdb}), "churn", "p").to_dicts()[0]["auc"] == AUC


def test_advice_on_a_category_of_numbers(run, tmp_path):
    (tmp_path / "a.csv").write_bytes(saved(FRAME.assign(age=FRAME.age.where(FRAME.age < 60, "older"))))
    options = {"--label": "churn", "--features": "age"}
    found = run(tmp_path / "a.csv", options | advised(run(tmp_path / "a.csv", options), "If it is a category"))
    assert len(found["coefficients"]) == 1 + FRAME.age.clip(upper=60).nunique()


@pytest.mark.slow
def test_advice_on_a_date_as_a_feature(run, tmp_path):
    (tmp_path / "a.csv").write_bytes(
        saved(FRAME.assign(day=pd.Timestamp("2026-01-01") + pd.to_timedelta(FRAME.age, "D")))
    )
    error = run(tmp_path / "a.csv", {"--label": "churn", "--features": "day"})
    found = run(tmp_path / "a.csv", {"--label": "churn"} | advised(error, "as in"))
    wanted = run(tmp_path / "a.csv", {"--label": "churn", "--features": "age"})
    assert found["coefficients"][1]["estimate"] == pytest.approx(wanted["coefficients"][1]["estimate"])


@pytest.mark.parametrize(("after", "months"), [("day comes", ["01-02", "01-03"]), ("month does", ["02-01", "03-01"])])
@pytest.mark.slow
def test_advice_on_dates_that_read_two_ways(run, tmp_path, after, months):
    (tmp_path / "a.csv").write_bytes(saved(FRAME.assign(month=["02/01/2026", "03/01/2026"] * 150)))
    options = SCORED | {"--by": "month"}
    found = run(tmp_path / "a.csv", options | advised(run(tmp_path / "a.csv", options), after))
    assert [row["segment"]["month"] for row in found["segments"]] == [f"2026-{day}" for day in months]


@pytest.mark.slow
def test_advice_on_names(run, tmp_path):
    with duckdb.connect(path := tmp_path / "w.duckdb") as con:
        con.from_df(FRAME).create("scored")
        con.from_df(FRAME).create("training")
    options = SCORED | {"--table": re.search(r"--table\. There are: (\w+)", run(path, SCORED))[1]}
    for name, wrong in [("--table", "scroed"), ("--label", "chrun")]:
        meant = re.search(r"Did you mean '(\w+)'", run(path, options | {name: wrong}))[1]
        assert run(path, options | {name: meant})["metrics"]["auc"] == AUC


@pytest.mark.parametrize("name", ["points", "my points"])
def test_a_reversed_score_gets_a_note_that_reverses_it(run, tmp_path, name):
    (tmp_path / "a.csv").write_bytes(saved(FRAME.assign(**{name: 600 - 100 * FRAME.p})))
    [note] = [note for note in run(tmp_path / "a.csv", SCORED | {"--score": name})["notes"] if "reverse" in note]
    found = run(tmp_path / "a.csv", SCORED | {"--score": shlex.split(re.search("--score=(.*) on the", note)[1])[0]})
    assert found["metrics"]["auc"] == AUC
    assert not [note for note in found["notes"] if "reverse" in note]


@pytest.mark.slow
def test_an_ascii_locale(tmp_path):
    (tmp_path / "a.csv").write_bytes(saved(FRAME.assign(region="Zürich")))
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [BIN / "duckdb-logit", "report", tmp_path / "a.csv", "--label", "churn", "--score", "p", "--by", "region"]
    assert b"Z\\xfcrich" in subprocess.run(command, env=os.environ | locale, capture_output=True, check=True).stdout
