import math

import duckdb
import pytest
from support import check, one, printed, put


def test_certain_and_right_costs_nothing(con):
    put(con, y=[1, 0], p=[1.0, 0.0])
    check(one(con, "FROM logit_likelihood('t', y, p)"), {"log_loss": 0, "mcfadden_r2": 1, "note": None})


def test_certain_and_wrong_is_infinite_unless_clipped(con):
    put(con, y=[1, 0, 1], p=[0, 0.25, 0.5])
    for macro in ("likelihood", "metrics"):
        found = one(con, f"FROM logit_{macro}('t', y, p)")
        check(found, {"log_loss": math.inf})
        assert "1 row(s)" in found["note"]
    assert one(con, "SELECT logit_log_loss(y, p) AS loss FROM t")["loss"] == math.inf
    check(one(con, "FROM logit_likelihood('t', y, p, clip := 1e-15)"), {"log_loss": printed("11.8398685")})


def test_tiny_probabilities_keep_their_digits(con):
    put(con, y=[0], p=[1e-20])
    check(one(con, "FROM logit_likelihood('t', y, p)"), {"log_likelihood": math.log1p(-1e-20)}, abs=0)


def test_the_lr_test_uses_rows_with_both_scores(con):
    put(con, y=[1, 0, 1], a=[0.5, 0.5, 0.5], b=[0.8, 0.4, None])
    wanted = {"chi2": 2 * math.log(0.8 * 0.6 / 0.25), "n": 2, "n_excluded": 1}
    check(one(con, "FROM logit_lr_test('t', y, a, b, 1)"), wanted)
    assert "right order" in one(con, "FROM logit_lr_test('t', y, b, a, 1)")["note"]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (
            "FROM logit_likelihood('t', y, p + 1)",
            r"logit_likelihood: score must be a probability in \[0, 1\], but found 1.5",
        ),
        ("SELECT logit_brier(y, -p) FROM t", "logit_brier: score must be a probability"),
        ("FROM logit_lr_test('t', y, p, -p, 1)", "logit_lr_test: full_score must be a probability"),
        ("FROM logit_lr_test('t', y, p, p, 0)", "logit_lr_test: df must be"),
        ("FROM logit_likelihood('t', y, p, clip := 0.5)", "logit_likelihood: clip must be"),
        ("FROM logit_likelihood('t', y, p, parameters := 1.5)", "logit_likelihood: parameters must be"),
        ("FROM logit_calibration('t', y, -p)", "logit_calibration: score must be a probability"),
    ],
)
def test_errors(con, sql, message):
    put(con, y=[1, 0], p=[0.5, 0.5])
    with pytest.raises(duckdb.Error, match=message):
        con.execute(sql).fetchall()
