"""A whole scorecard, from Python and the command line."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import ROOT, check, dicts, sigmoid

import duckdb_logit as dl
from duckdb_logit.cli import main

EXAMPLE = ROOT / "examples/credit.csv"
CREDIT = pd.read_csv(EXAMPLE)
GOOD = ["age", "income", "utilisation", "months_since_late", "housing"]


def reasons(built):
    return dict(built.dropped.select("feature, reason").fetchall())


@pytest.mark.parametrize("direction", ["backward", "both"])
def test_the_defaults_keep_what_is_sound_and_say_why_the_rest_went(direction):
    random = np.random.default_rng(3)
    d = CREDIT.assign(noise=random.normal(size=4000), name=lambda f: f.noise.map("n{}".format), shop_id=CREDIT.age)
    built = dl.build_scorecard(d.assign(day=pd.Timestamp("2026-01-01")), "bad", special=[-999], direction=direction)
    wanted = dict.fromkeys(["application", "name", "shop_id"], "identifier") | dict.fromkeys(
        ["noise", "channel"], "weak"
    )
    wanted |= {"written_off": "leak", "balance": "collinear", "day": "number of days"}
    assert built.features == GOOD
    assert {name: wanted[name] in reason for name, reason in reasons(built).items()} == dict.fromkeys(wanted, True)
    assert len(built.steps) == (5 if direction == "both" else 0)


@pytest.mark.parametrize("direction", ["backward", "both"])
def test_no_slope_has_the_wrong_sign(direction):
    random = np.random.default_rng(0)
    a, noise = random.normal(size=(2, 20_000))
    b = 0.6 * a + 0.8 * noise
    d = pd.DataFrame({"a": a, "b": b, "y": random.random(20_000) < sigmoid(2 * a - 0.6 * b - 1)})
    built = dl.build_scorecard(d, "y", direction=direction)
    assert (built.features, "wrong sign" in reasons(built)["b"]) == (["a"], True)
    assert dl.build_scorecard(d, "y", force=["b"]).features == ["a", "b"]


@pytest.mark.slow
def test_noise_seldom_gets_into_a_card():
    d = CREDIT[["utilisation", "bad"]].join(
        pd.DataFrame(np.random.default_rng(1).normal(size=(4000, 60))).add_prefix("x")
    )
    assert len(dl.build_scorecard(d, "bad").features) <= 1 + 7


@pytest.mark.slow
def test_weights_work_at_every_step():
    d = CREDIT[[*GOOD, "bad"]].assign(w=lambda f: 1 + f.index % 3)
    weighted = dl.build_scorecard(d, "bad", weight="w", weight_type="frequency")
    check(dicts(weighted.card), dicts(dl.build_scorecard(d.loc[d.index.repeat(d.w)], "bad", GOOD).card), rel=1e-7)
    d = d[(d.bad == 1) | (d.index % 4 == 0)].assign(w=lambda f: 4 - 3 * f.bad)
    sampled, scaled = (dl.build_scorecard(d, "bad", weight=w, weight_type="sampling") for w in ("w", "w / 1000"))
    assert list(sampled.card.df().points) == list(scaled.card.df().points)
    assert sampled.apply(CREDIT).df().probability.mean() == pytest.approx(CREDIT.bad.mean(), rel=0.1)
    assert "(sampling)" in sampled.report().html
    with pytest.raises(dl.LogitError, match="need weight_type"):
        dl.build_scorecard(d, "bad", weight="w")


@pytest.mark.slow
def test_a_table_over_the_memory_limit_gives_the_same_card(monkeypatch):
    wanted = dicts(dl.build_scorecard(CREDIT, "bad").card)
    monkeypatch.setattr("duckdb_logit.backends.in_numpy.fetching.MOST_COUNTED", 1000)
    check(dicts(dl.build_scorecard(CREDIT, "bad").card), wanted, rel=1e-7)


def test_no_usable_feature_is_an_error_that_says_why():
    with pytest.raises(dl.LogitError, match=r"no feature is left to fit.*written_off: a possible leak"):
        dl.build_scorecard(CREDIT, "bad", ["channel", "written_off"])


@pytest.mark.parametrize(("name", "label", "peer"), [("german_credit", "bad", 0.786), ("bank_churn", "churn", 0.787)])
def test_the_default_card_is_as_good_as_optbinnings_on_a_holdout(reference, name, label, peer):
    d = reference(name)
    held = d.index % 3 == 0
    scored = dl.build_scorecard(d[~held], label).apply(d[held], unseen="neutral").df()
    assert roc_auc_score(scored[label], -scored.points) >= peer - 0.01


@pytest.mark.slow
def test_the_command_builds_a_card_that_can_be_edited_and_compiled(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    hostile = "<script>$x$</script>"
    d = CREDIT.assign(bad=CREDIT.bad.map({1: "bad", 0: "good"}), housing=CREDIT.housing.replace("rent", hostile))
    d[:3000].to_csv("dev.csv", index=False, sep=";"), d[3000:].replace("own", "boat").to_csv("later.csv", index=False)
    command = ["scorecard", "dev.csv", "--label=bad", "--event=bad", "--special=-999"]
    assert main([*command, "--out=card.csv", "--out-binning=all.csv", "--holdout=later.csv", "--html=card.html"]) == 0
    auc = roc_auc_score(CREDIT.bad[3000:], -dl.points("later.csv", "card.csv", unseen="neutral").df().points)
    page = (tmp_path / "card.html").read_text()
    assert f"{auc:.4f}" in capsys.readouterr().out
    assert (f"{auc:.4f}" in page, "<script" in page, page.count("<svg"), "had no bin" in page) == (True, False, 8, True)

    card = pd.read_csv("card.csv", dtype=str)
    card = card[(card.feature != "age") | card.bin.isin(["1", "2"])]
    card.loc[:1, ["lower", "upper"]] = [[None, "40"], ["40", None]]
    card.to_csv("edited.csv", index=False)
    assert main([*command, "--binning=edited.csv", "--out=second.csv"]) == 0
    assert list(pd.read_csv("second.csv").query("feature == 'age'").n) == list(d[:3000].groupby(d.age >= 40).size())

    capsys.readouterr()
    assert main(["compile", "--scorecard=second.csv", "--table=applications", "--dialect=duckdb"]) == 0
    with duckdb.connect() as bare:
        bare.from_df(d).create("applications")
        assert list(bare.sql(capsys.readouterr().out).df().points) == list(dl.points(d, "second.csv").df().points)
    assert main([*command, "--out=dev.csv"]) == 1
    assert "--out would overwrite the data" in capsys.readouterr().err


def test_given_bins_are_kept_beside_new_ones():
    given = pd.DataFrame({"feature": "age", "bin": [1, 2], "lower": [None, 40], "upper": [40, None]})
    built = dl.build_scorecard(CREDIT, "bad", ["age", "income"], binning=given, special={"age": [0]}, max_bins=2)
    assert list(built.card.df().feature) == ["age"] * 2 + ["income"] * 3
    assert built.card.df().n[0] == (CREDIT.age < 40).sum()
