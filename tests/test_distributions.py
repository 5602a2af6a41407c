import duckdb
import numpy as np
import pytest
from scipy import special, stats
from support import check, column, one, printed, put

RANDOM = np.random.default_rng(0)


def close(con, sql, wanted, rel=1e-10):
    np.testing.assert_allclose(column(con, f"SELECT {sql} AS v FROM t", "v"), wanted, rtol=rel, atol=1e-305)


def test_chi_square_tail(con):
    df = np.concatenate([RANDOM.integers(1, 40, 600), 10 ** RANDOM.uniform(-1, 6, 300)])
    x = np.concatenate(
        [stats.chi2.isf(10 ** -RANDOM.uniform(0, 300, 450), df[::2]), stats.chi2.isf(RANDOM.random(450), df[1::2])]
    )
    df = np.concatenate([df[::2], df[1::2]])
    put(con, x=x, df=df)
    close(con, "logit_chi2_sf(x, df)", stats.chi2.sf(x, df))


@pytest.mark.slow
def test_chi_square_tail_near_the_mean_of_a_huge_df(con):
    """By Wilson and Hilferty, the cube root is normal to within about 1 / df."""
    df, z = np.meshgrid([1e8, 1e10, 1e12], [-3, -0.01, 0.01, 0.5, 3])
    put(con, x=(df * (1 - 2 / (9 * df) + z * np.sqrt(2 / (9 * df))) ** 3).ravel(), df=df.ravel())
    close(con, "logit_chi2_sf(x, df)", stats.norm.sf(z).ravel(), rel=1e-6)


def test_far_tails(con):
    found = one(con, "SELECT logit_chi2_sf(100, 1) AS a, logit_chi2_sf(1403, 9) AS b")
    check(found, {"a": printed("1.5239706e-23"), "b": printed("1.7379717e-296")})
    put(con, y=[1], small=[np.exp(-1)], weight=[1000])
    found = one(con, "FROM logit_lr_test('t', y, small, 1, 1, weight := weight, weight_type := 'frequency')")
    check(found, {"chi2": 2000.0, "log10_p": printed("-436.0432737")})


def test_normal_tail_and_quantile(con):
    z = np.linspace(-9, 37, 461)
    put(con, z=z)
    close(con, "logit_normal_sf(z)", stats.norm.sf(z))
    p = np.concatenate(
        [10 ** -RANDOM.uniform(0, 300, 100), RANDOM.random(200), 0.5 + np.logspace(-15, -1, 40), [0, 0.5, 1]]
    )
    put(con, p=p)
    close(con, "logit_normal_quantile(p)", stats.norm.ppf(p))


def test_beta_with_shapes_in_the_millions(con):
    a, b = 10 ** RANDOM.uniform(-0.5, 7, (2, 600))
    b[::3] = np.ceil(b[::3])
    x = stats.beta.ppf(np.append(RANDOM.random(400), 10 ** -RANDOM.uniform(0, 50, 200)), a, b)
    put(con, x=x, a=a, b=b)
    close(con, "logit_beta_cdf(x, a, b)", special.betainc(a, b, x), rel=1e-8)


def test_jeffreys_intervals_from_one_row_to_millions(con):
    events, others = np.array([[0, 1, 0, 5, 3, 2e6, 4e7], [1, 0, 5e6, 0, 9e6, 3e6, 1]]).astype(int)
    put(con, y=[1] * 7 + [0] * 7, p=list(np.arange(7) / 7) * 2, w=np.append(events, others))
    for name, share in [("rate_lower", 0.025), ("rate_upper", 0.975)]:
        found = column(con, "FROM logit_calibration('t', y, p, weight := w, weight_type := 'frequency')", name)
        np.testing.assert_allclose(found, stats.beta.ppf(share, events + 0.5, others + 0.5), rtol=1e-8)


def test_ends_and_nulls(con):
    sql = """SELECT logit_chi2_sf(0, 2), logit_chi2_sf(-1, 2), logit_chi2_sf('inf'::DOUBLE, 2), logit_chi2_sf(NULL, 2),
        logit_normal_sf('-inf'::DOUBLE), logit_normal_sf(NULL), logit_normal_quantile(NULL), logit_beta_cdf(0, 1, 1),
        logit_beta_cdf(2, 1, 1), logit_beta_cdf(0.5, NULL, 1)"""
    assert con.execute(sql).fetchall() == [(1, 1, 0, None, 1, None, None, 0, 1, None)]


def test_a_column_may_share_a_name_with_a_lambda_parameter(con):
    put(con, a=[3.0], x=[2.0], point=[0.3], area=[4.0], k=[0.2])
    found = one(
        con,
        "SELECT logit_chi2_sf(a, x) AS c, logit_beta_cdf(point, area, a) AS b, logit_normal_quantile(k) AS q FROM t",
    )
    check(found, {"c": stats.chi2.sf(3, 2), "b": stats.beta.cdf(0.3, 4, 3), "q": stats.norm.ppf(0.2)})


@pytest.mark.parametrize("call", ["chi2_sf(1, 0)", "normal_quantile(1.5)", "beta_cdf(0.5, -1, 1)"])
def test_errors(con, call):
    with pytest.raises(duckdb.Error, match=f"logit_{call.partition('(')[0]}: .* must be"):
        con.execute(f"SELECT logit_{call}").fetchall()


def test_the_jeffreys_limit_for_shapes_on_either_side_of_each_shortcut(con):
    shapes = [0.5, 7.5, 99.5, 100.5, 9999.5, 10000.5, 1e6 + 0.5, 1e9 + 0.5]
    a, b, found = np.array(
        con.sql(
            f"""SELECT a, b, _logit_beta_lower_log_odds(a, b)
            FROM unnest({shapes}::DOUBLE[]) AS x (a), unnest({shapes}::DOUBLE[]) AS y (b)"""
        ).fetchall()
    ).T
    np.testing.assert_allclose(1 / (1 + np.exp(-found)), stats.beta.ppf(0.025, a, b), rtol=1e-10)
