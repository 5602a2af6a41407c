"""The page and its charts."""

import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import ROOT, check, unavailable

import duckdb_logit as dl
from duckdb_logit.cli import main

HOSTILE = ["<script>alert(1)</script>", "$x$", "_$\\frac{$ & {{ 7 * 7 }}"]
FRAME = pd.read_csv(ROOT / "examples/churn.csv")[:900]
FRAME = FRAME.assign(plan=FRAME.plan.map(dict(zip(["basic", "plus", "premium"], HOSTILE, strict=True))))


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name.endswith(("src", "href")) and not value.startswith("#")]

    def handle_data(self, data):
        if data.strip():
            self.texts.append((self.tags[-1], data))


@pytest.fixture(scope="module")
def report(registered):
    options = {"challenger": "challenger", "features": ["plan", "age"], "by": "plan", "reference": FRAME[:300]}
    return dl.report(FRAME, "churn", "p", title=HOSTILE[0], con=registered, **options)


def test_the_page_has_every_part_and_needs_no_network(report):
    page = Page(report.html)
    sections = [text for tag, text in page.texts if tag == "h2"]
    assert sections == [
        "Findings",
        "Discrimination",
        "Cut-off",
        "Gains",
        "Calibration",
        "Features",
        "Segments",
        "Drift",
    ]
    assert ("b", f"{roc_auc_score(FRAME.churn, FRAME.p):.4f}") in page.texts
    assert ("td", f"{roc_auc_score(FRAME.churn, FRAME.challenger):.4f}") in page.texts
    assert page.tags.count("svg") == len(report.charts) == 11
    assert page.links == []
    assert not re.search(r"url\((?!#)|@import", report.html)
    assert len(report.html.encode()) < 2_000_000


def test_users_text_stays_text(report):
    for markup in (report.html, report._repr_html_()):
        assert "script" not in Page(markup).tags
    texts = Page(report.html).texts
    for name in HOSTILE:
        assert ("th", name) in texts
        assert texts.count(("text", name[:17] + "…" if len(name) > 18 else name)) >= 1
        assert texts.count(("text", name)) >= 2


def test_a_browser_runs_nothing_and_shows_the_text(report, tmp_path):
    browser = shutil.which("chromium") or unavailable("Chromium is not installed")
    report.save(tmp_path / "a.html")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync"
    command = [browser, *flags.split(), *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={tmp_path}/profile"]
    shown = subprocess.run(
        [*command, "--dump-dom", (tmp_path / "a.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    page = Page(shown.stdout)
    assert ("script" in page.tags, page.tags.count("svg"), ("h1", HOSTILE[0]) in page.texts) == (False, 11, True)


@pytest.mark.slow
def test_a_fitted_report_shows_its_notes_and_leaves_nothing_behind(registered):
    frame = FRAME.assign(twice=2 * FRAME.age, tenure=FRAME.tenure.where(FRAME.index >= 7))
    before = registered.sql("SHOW ALL TABLES").fetchall()
    texts = Page(
        dl.report(frame, "churn", features=["age", "twice", "tenure"], reference=frame, con=registered).html
    ).texts
    assert ("h3", "Coefficients") in texts
    assert [text for tag, text in texts if tag == "li"] == [
        "7 row(s) were left out for a missing label, score, weight or model feature, "
        f"and with them {100 * FRAME.churn[:7].sum() / FRAME.churn.sum():.3g}% of the events",
        "redundant, given the terms before: twice",
    ]
    assert registered.sql("SHOW ALL TABLES").fetchall() == before


@pytest.mark.parametrize(
    ("frame", "note"),
    [
        (FRAME[:0], "no rows"),
        (FRAME.assign(churn=0), "no events"),
        (FRAME.assign(p=-FRAME.tenure), "not probabilities"),
    ],
)
@pytest.mark.parametrize("score", ["p", None])
@pytest.mark.slow
def test_awkward_tables_still_get_a_page(registered, frame, note, score):
    page = dl.report(frame, "churn", score, features=["age"], by="region", reference=FRAME, con=registered).html
    assert (note in page) == (score is not None or note != "not probabilities")


def test_a_failed_run_leaves_the_old_report_intact(report, tmp_path, monkeypatch):
    target = tmp_path / "report.html"
    target.write_text("old")
    assert (
        main(["report", str(ROOT / "examples/churn.csv"), "--label", "churn", "--score", "plan", "--html", str(target)])
        == 1
    )

    def half_written(path, *_, **__):
        path.write_bytes(b"<!doc")
        raise OSError("disk full")

    monkeypatch.setattr(type(target), "write_text", half_written)
    with pytest.raises(OSError, match="disk full"):
        report.save(target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_charts_are_available_singly(registered):
    curve = dl.roc(FRAME, "churn", "p", by="region", con=registered)
    [axes] = dl.charts.roc(curve).axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["north", "south", "west"]
    north = FRAME[FRAME.region == "north"]
    fpr, tpr = axes.get_lines()[1].get_data()
    assert np.trapezoid(tpr, fpr) == pytest.approx(roc_auc_score(north.churn, north.p))
    with pytest.raises(dl.LogitError, match="shows one group"):
        dl.charts.ks(curve)
    with pytest.raises(dl.LogitError, match="needs a result with the column bin"):
        dl.charts.woe(duckdb.sql("SELECT 1 AS a"))


@pytest.mark.parametrize("kind", [None, "sampling"])
@pytest.mark.slow
def test_the_report_states_its_weight_and_passes_on_its_type(registered, kind, tmp_path, capsys):
    d = pd.read_csv(ROOT / "examples/churn.csv").assign(w=lambda f: 10 - 9 * f.churn)
    d.loc[:99, "p"] = None
    base, kept = d.rename(columns={"w": "old"}).assign(old=d.age), d[100:]
    options = {"weight": "w", "weight_type": kind, "con": registered}
    shown = {"features": ["age"], "by": "region", "challenger": "challenger", "reference": base}
    report = dl.report(d, "churn", "p", reference_weight="old", **shown, **options)
    lost = 1 - kept.churn.sum() / d.churn.sum()
    check(report.results["sample"], {"rows": 2900, "event_rows": kept.churn.sum(), "events_lost": lost})
    for key, helper in [("interval", dl.auc_interval), ("hosmer_lemeshow", dl.hosmer_lemeshow)]:
        check([report.results[key]], helper(d, "churn", "p", **options).to_dicts())
    check(report.results["drift"][1:], dl.psi(base, d, "age", reference_weight="old", **options).to_dicts())
    assert f"w ({kind or 'type not given'})" in report.html
    assert report.html.count("need weight_type") == (kind is None)
    d.to_csv(tmp_path / "now.csv"), base.to_csv(tmp_path / "base.csv")
    flags = ["--label=churn", "--score=p", "--weight=w", *[f"--weight-type={kind}"] * bool(kind), "--json"]
    flags += [f"--reference={tmp_path / 'base.csv'}", "--reference-weight=old"]
    assert main(["report", str(tmp_path / "now.csv"), *flags]) == 0
    printed = json.loads(capsys.readouterr().out)
    check([printed["interval"], printed["drift"][0]], [report.results["interval"], report.results["drift"][0]])
