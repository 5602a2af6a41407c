"""The report as a monitor: its findings, its further parts, and their options on the command line."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from monitored import months
from scipy import stats
from sklearn.metrics import roc_auc_score
from support import check, dicts

import duckdb_logit as dl
from duckdb_logit.cli import main

FEATURES, GRADES = ["x0", "x1", "x2", "x3", "kind"], ["AA", "A", "BB", "B", "C"]
WHOLE = {"features": FEATURES, "by": "region", "period": "month", "grade": "rating"}
FAULTY, BASE = months(1, faults=True), months(2)


def marked(report):
    found = (row for row in report.findings if row["mark"] != "green")
    return {tuple(row[name] for name in ("feature", "period", "segment", "grade") if row[name]) for row in found}


@pytest.fixture(scope="module")
def report(registered):
    more = {"grades": GRADES, "cutoff": 0.2, "value": "amount", "reference": BASE}
    return dl.report(FAULTY, "y", ["p", "q", "r"], con=registered, **WHOLE, **more)


@pytest.mark.slow
def test_the_findings_name_exactly_the_two_faults(report):
    assert marked(report) == {("x2", "2024-05-01"), ("west",)}
    assert [row["mark"] for row in report.findings[:2]] == ["red", "red"]
    assert re.search(
        r"■ Red</th><td>PSI, by period</td><td>x2, period 2024-05-01</td><td>0.6\d+</td><td>amber from 0.1", report.html
    )


@pytest.mark.parametrize(("seed", "size"), [(3, 2500), (5, 2500), (7, 300), (9, 60)])
@pytest.mark.slow
def test_on_stable_data_nothing_is_marked(registered, seed, size):
    assert (
        marked(dl.report(months(seed, size), "y", "p", reference=months(seed + 1, size), con=registered, **WHOLE))
        == set()
    )


def test_each_part_has_its_own_figures(report):
    results, d = report.results, FAULTY
    now, before = (dicts(dl.auc_interval(one, "y", "p"))[0] for one in (d, BASE))
    z = (now["auc"] - before["auc"]) / np.hypot(now["std_error"], before["std_error"])
    check(results["auc_change"], {"z": z, "p_value": stats.norm.cdf(z)})
    for key, name in [("trend", "month"), ("segments", "region")]:
        wanted = [
            {"auc": roc_auc_score(g.y, g.p), "observed_expected": g.y.sum() / g.p.sum()} for _, g in d.groupby(name)
        ]
        check(results[key], wanted)
    west = [row for row in results["segment_drift"] if (row["segment"], row["column"]) == ({"region": "west"}, "x2")]
    check(west, [{"psi": dicts(dl.psi(BASE[BASE.region == "west"], d[d.region == "west"], "x2"))[0]["psi"]}])
    check(results["scores"], [{"score": name, "auc": roc_auc_score(d.y, d[name])} for name in "pqr"])
    check(results["cutoff"], {"tp": ((d.p >= 0.2) & (d.y == 1)).sum()})
    check(results["top"][1], {"value_capture": d.nlargest(150, "p").eval("y * amount").sum() / (d.y @ d.amount)})
    check(results["feature_bins"]["x2"][0], {"n_reference": 1500, "n_current": (d.x2 < np.sort(BASE.x2)[1500]).sum()})
    assert [row["grade"] for row in results["grades"]] == GRADES
    assert (d.p >= results["best_threshold"]["short_threshold"]).sum() == (
        d.p >= results["best_threshold"]["threshold"]
    ).sum()


def test_each_periods_level_is_tested_against_that_of_all(report):
    wanted = []
    for _, g in FAULTY.groupby("month"):
        expected = g.p.sum() * FAULTY.y.sum() / FAULTY.p.sum()
        tail = stats.beta.cdf(expected / len(g), g.y.sum() + 0.5, len(g) - g.y.sum() + 0.5)
        wanted.append({"observed_expected": g.y.sum() / expected, "p_value": 2 * min(tail, 1 - tail)})
    check([row["level_change"] for row in report.results["trend"]], wanted)


def test_numbers_have_a_useful_precision(report, registered):
    assert not re.search(r"\d\.\d{9}", repr(report))
    text = repr(dl.report(BASE.assign(x0=BASE.x0 * 1e6), "y", features=["x0"], con=registered))
    assert re.search(r"x0 .* 1\.00000\d{2,4} +1\.00000\d{2,4} +1\.00000\d{2,4}\n", text)


def test_the_fingerprint_follows_the_data_used_and_not_its_order(registered):
    d = BASE[:400]
    tables = d, d[::-1].assign(q=0).astype({"y": "int8"}), d.assign(y=d.y.to_numpy()[::-1]), pd.concat([d, d[:2]])
    found = [dl.report(one, "y", "p", con=registered).results["run"]["source_fingerprint"] for one in tables]
    assert [found.index(one) for one in found] == [0, 0, 2, 3]


def test_points_are_taken_as_they_are(registered):
    report = dl.report(BASE, "y", "points", higher_is="good", cutoff=660, value="amount", con=registered)
    best = report.results["best_threshold"]
    check(report.results["metrics"], {"auc": roc_auc_score(BASE.y, -BASE.points)})
    assert (best["tp"] + best["fp"], report.results["cutoff"]["tp"]) == (
        (BASE.points <= best["threshold"]).sum(),
        BASE.y[BASE.points < 660].sum(),
    )
    assert not re.search(
        r"[-\u2212][5-8]\d\d\b", repr(report).partition("Findings")[2] + "".join(re.findall(r">[^<]*</t", report.html))
    )


@pytest.mark.slow
def test_drift_is_on_the_bins_of_a_card_and_takes_the_references_own_weight(registered):
    card = dl.build_scorecard(BASE, "y", ["x0", "x2"], force=["x2"]).card.df()
    results = dl.report(
        FAULTY, "y", "p", reference=BASE, reference_weight="amount", binning=card, con=registered
    ).results
    check(results["drift"][1:], dicts(dl.drift(BASE, FAULTY, binning=card, reference_weight="amount")))
    assert [row["bin_label"] for row in results["feature_bins"]["x0"]] == list(card.bin_label[card.feature == "x0"])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    worded = {"y": lambda d: d.y.map({0: "good", 1: "bad"})}
    FAULTY.assign(**worded).to_csv("now.csv", index=False), BASE.assign(**worded).to_csv("base.csv", index=False)

    def run(*arguments, source="now.csv"):
        return main(["report", source, "--score=p", *arguments]), "".join(capsys.readouterr())

    return run


LABEL = ("--label=y", "--event=bad")


@pytest.mark.slow
def test_limits_replace_the_defaults_and_set_the_exit_status(run, tmp_path):
    assert run(*LABEL, "--fail-on=red")[0] == 0
    assert run(*LABEL, "--fail-on=amber")[0] == 3
    assert run(*LABEL, "--by=region", "--fail-on=red", "--html=a.html") == (
        3,
        "Wrote a.html: 1 red, 1 amber, 3 green\n",
    )
    (tmp_path / "limits.toml").write_text("auc = { amber = 0.9, red = 0.8 }\n[calibration]\namber = 1.2\n")
    status, text = run(*LABEL, "--limits=limits.toml", "--fail-on=red", "--json")
    marks = {row["check"]: row["mark"] for row in json.loads(text)["findings"]}
    assert (status, marks["AUC"], marks["Observed / expected"]) == (3, "red", "green")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pis = { amber = 1 }", "Did you mean 'psi'"),
        ("psi = 0.2", "must be such as { amber = 0.1, red = 0.25 }"),
        ("psi = { amber = 0.3 }", "before it is amber"),
        ("significance = 5", "significance must be over 0"),
        ("psi: 0.2", "not a TOML file"),
    ],
)
def test_bad_limits_name_their_cause(run, tmp_path, text, message):
    (tmp_path / "limits.toml").write_text(text)
    status, shown = run(*LABEL, "--limits=limits.toml")
    assert (status, message in shown) == (1, True)


@pytest.mark.parametrize("how", ["no option", "no column", "empty column"])
@pytest.mark.slow
def test_a_source_with_no_label_yet_gets_its_drift(run, tmp_path, how):
    (FAULTY.assign(y=None) if how == "empty column" else FAULTY.drop(columns="y")).to_csv("new.csv", index=False)
    options = (
        "--reference=base.csv",
        "--period=month",
        "--features=x2,x3",
        "--fail-on=red",
        *LABEL * (how != "no option"),
    )
    assert run(*options, "--html=a.html", source="new.csv")[0] == 3
    assert re.findall("<h2>(.*?)<", (tmp_path / "a.html").read_text()) == ["Findings", "Over time", "Drift"]


@pytest.mark.slow
def test_a_period_alone_is_compared_with_the_first_and_too_many_are_refused(run):
    found = json.loads(run(*LABEL, "--period=month", "--features=x2", "--json")[1])
    assert [row["psi"] > 0.25 for row in found["period_drift"] if row["column"] == "x2"] == [False] * 4 + [True, False]
    assert "at most 400 values, but has 15,000" in run(*LABEL, "--period=x0")[1]


def test_charts_take_frames_and_axes():
    axes = iter(Figure().subplots(3, 4).ravel())
    curve, bins = dl.roc(BASE, "y", "p", points=50), dl.binning(BASE, "y", ["x0"])
    results = dict.fromkeys(["roc", "precision_recall", "ks"], curve) | {
        "binning": bins,
        "woe": dl.woe(BASE, "y", "x0"),
    }
    results |= {"gains": dl.gains(BASE, "y", "p"), "calibration": dl.calibration(BASE, "y", "p")}
    results |= {
        "sweep": dl.thresholds(BASE, "y", "p", thresholds=[0.1, 0.2]),
        "strategy": dl.strategy(BASE, "y", "points"),
    }
    results |= {"drift": dl.psi_bins(BASE, FAULTY, "x2"), "drift_map": dl.drift(BASE, FAULTY, FEATURES, period="month")}
    for place, (name, result) in enumerate(results.items()):
        ax, frame = next(axes), [result.df, result.pl, result.to_arrow_table][place % 3]()
        assert (getattr(dl.charts, name)(frame, ax=ax), ax.has_data()) == (ax.figure, True)
    assert [text.get_text() for text in ax.texts if "!" in text.get_text()] == ["0.61 !!"]
    result = dl.auc_interval(BASE, "y", "p", by=["region", "month"]).df()
    dl.charts.trend(result, "auc", "month", ax=(ax := next(axes)))
    assert (list(ax.lines[0].get_ydata()), len(ax.collections)) == (list(result.auc[:6]), 4)


def test_long_names_stay_apart_on_the_drift_map():
    names = [f"number_of_revolving_accounts_opened_in_the_last_{i}_months_without_store_cards" for i in (1, 12, 2)]
    ax = dl.charts.drift_map([{"month": 1, "feature": name, "psi": 0.3} for name in names]).axes[0]
    shown = [label.get_text() for label in ax.get_yticklabels()]
    assert [(len(text), re.search(r"_(\d+)_", text)[1]) for text in shown] == [(40, "1"), (40, "12"), (40, "2")]
