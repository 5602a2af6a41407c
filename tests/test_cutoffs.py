import duckdb
import numpy as np
import oracles
import pandas as pd
import pytest
from support import check, dicts, one, put, rows, sigmoid

import duckdb_logit as dl


@pytest.mark.parametrize("kind", ["DOUBLE", "FLOAT", "DECIMAL(4, 3)"])
@pytest.mark.parametrize("scores", [[0.6, 0.3, 0.3, 0.1], [0.9, 0.7, 0.7, 0.1]])
def test_a_score_at_the_cut_is_flagged(registered, kind, scores):
    con, cut, wanted = registered, scores[1], {"tp": 2, "fp": 1, "fn": 0, "tn": 1}
    put(con, "raw", y=[1, 1, 0, 0], p=scores)
    con.execute(f"CREATE OR REPLACE TEMP TABLE t AS SELECT y, p::{kind} AS p FROM raw")
    check(one(con, f"FROM logit_confusion('t', y, p, threshold := {cut})"), wanted)
    check(one(con, f"FROM logit_thresholds('t', y, p, thresholds := [{cut}])"), wanted)
    check(dicts(dl.confusion("t", "y", "p", threshold=cut, con=con)), [wanted])
    check(dicts(dl.thresholds("t", "y", "p", thresholds=[cut], con=con)), [wanted])


@pytest.mark.parametrize("kind", ["DOUBLE", "FLOAT", "DECIMAL(20, 18)"])
def test_each_threshold_of_the_sweep_reproduces_its_row(registered, kind):
    put(registered, "raw", y=[0, 1] * 6, p=np.random.default_rng(0).random(12))
    registered.execute(f"CREATE OR REPLACE TEMP TABLE t AS SELECT y, p::{kind} AS p FROM raw")
    for row in dicts(dl.thresholds("t", "y", "p", con=registered)):
        assert dicts(dl.confusion("t", "y", "p", threshold=row["threshold"], con=registered)) == [row]


def test_thresholds_may_be_subqueries_columns_or_null(con):
    put(con, y=[1, 0, 1, 0], p=[0.6, 0.5, 0.3, 0.1], g=[1, 1, 2, 2], cut=[0.55, 0.55, 0.2, 0.2])
    check(one(con, "FROM logit_confusion('t', y, p, threshold := (SELECT avg(y) FROM t))"), {"tp": 1, "fp": 1})
    check(rows(con, "FROM logit_confusion('t', y, p, by := g, threshold := cut)"), [{"accuracy": 1}] * 2)
    check(one(con, "FROM logit_confusion('t', y, p, threshold := NULL)"), {"tp": 0, "fn": 2, "precision": None})
    found = rows(con, "FROM logit_thresholds('t', y, p, thresholds := [0.55, NULL, 2, -1, 0.55])")
    assert [(row["threshold"], row["tp"] + row["fp"]) for row in found] == [(-1, 4), (0.55, 1), (2, 0), (None, 0)]


@pytest.mark.parametrize("criterion", ["youden", "f1", "accuracy", "mcc", "cost"])
@pytest.mark.parametrize(
    "limits", [{}, {"min_precision": 0.7}, {"min_sensitivity": 0.9}, {"max_flagged_rate": 0.1, "min_precision": 0.3}]
)
def test_best_threshold_equals_a_full_search(con, criterion, limits):
    random = np.random.default_rng(len(criterion) + len(limits))
    z = random.normal(size=150)
    # Most scores share a few cells, so the answer has to be found inside one.
    p = np.append(1 + z[1:].round(2) * 3e-4, -5)
    d = pd.DataFrame({"y": (random.random(150) < sigmoid(3 * z)) * 1, "p": p, "w": random.integers(1, 4, 150)})
    d["loss"] = random.integers(0, 9, 150)
    put(con, **d)

    def merit(row):
        missed = d[(d.y == 1) & ~(d.p >= (row["threshold"] or np.inf))]
        row["cost"] = 2 * row["fp"] + float((missed.w * missed.loss).sum())
        allowed = (row["precision"] or 0) >= limits.get("min_precision", 0) and row["sensitivity"] >= limits.get(
            "min_sensitivity", 0
        )
        if allowed and row["flagged_rate"] <= limits.get("max_flagged_rate", 1):
            return -row["cost"] if criterion == "cost" else row[criterion] or 0
        return None

    options = "".join(f", {name} := {value}" for name, value in limits.items())
    options += f", criterion := '{criterion}', fp_cost := 2, fn_cost := loss"
    sql = f"FROM logit_best_threshold('t', y, p, weight := w{options})"
    check(one(con, sql), oracles.highest_best(d, merit))


def test_flagging_nobody_can_win_and_the_highest_threshold_wins_a_tie(con):
    put(con, y=[0, 1, 0, 0], p=[4, 3, 2, 1])
    check(one(con, "FROM logit_best_threshold('t', y, p, criterion := 'accuracy')"), {"threshold": None, "tn": 3})
    put(con, y=[1, 0, 1, 0], p=[4, 3, 2, 1])
    check(one(con, "FROM logit_best_threshold('t', y, p)"), {"threshold": 4})
    found = one(con, "FROM logit_best_threshold('t', y, p, min_precision := 0.9, min_sensitivity := 0.9)")
    check(found, {"threshold": None, "tp": None, "n": 4, "note": "no threshold meets the constraints"})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("confusion('t', y, p, threshold := p)", "threshold must be the same throughout a group"),
        ("confusion('t', y, p, threshold := 'NaN'::DOUBLE)", "threshold must be a number, but found NaN"),
        ("confusion('t', y, p, threshold := 'p')", "threshold must be a number, but found the text 'p'"),
        ("best_threshold('t', y, p, criterion := 'best')", "criterion must be .* but found best"),
        ("best_threshold('t', y, p, min_precision := 80)", "min_precision must be from 0 to 1, but found 80"),
        ("best_threshold('t', y, p, criterion := 'cost', fp_cost := -1)", "fp_cost must be finite and not negative"),
        ("best_threshold('t', y, p, criterion := 'cost', fn_cost := NULL)", "fn_cost must be a number, but found NULL"),
    ],
)
def test_errors(con, call, message):
    put(con, y=[1, 0], p=[0.6, 0.5])
    with pytest.raises(duckdb.Error, match=f"logit_{call.partition('(')[0]}: {message}"):
        con.execute(f"FROM logit_{call}").fetchall()
