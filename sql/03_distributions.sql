-- Tail probabilities and quantiles. Continued fractions are evaluated from their last term backwards.

-- ln(a!) less Stirling's approximation. With _logit_deviance it keeps large arguments from cancelling (Loader 2000).
CREATE OR REPLACE MACRO _logit_stirling(a) AS
CASE
    WHEN a > 30 THEN (1e0 / 12 - (1e0 / 360 - (1e0 / 1260 - 1e0 / (1680 * a * a)) / (a * a)) / (a * a)) / a
    ELSE lgamma(a + 1) - (a + 0.5e0) * ln(a) + a - 0.5e0 * ln(2 * pi())
END;

-- a ln(a / x) + x - a
CREATE OR REPLACE MACRO _logit_deviance(a, x) AS
a * CASE WHEN abs(a - x) < 0.5e0 * (a + x) THEN 2 * atanh((a - x) / (a + x)) ELSE ln(a) - ln(x) END + (x - a);

-- ln of the regularised upper incomplete gamma function Q(a, x): a series below a + 1, a continued fraction above.
CREATE OR REPLACE MACRO _logit_log_gamma_sf(shape, point) AS
invoke(
    lambda a, x: CASE
        WHEN a IS NULL OR x IS NULL OR isnan(x) THEN NULL
        WHEN x <= 0 THEN 0e0
        WHEN isinf(x) THEN -x
        ELSE invoke(
            lambda log_term, steps: CASE
                WHEN x < a + 1 THEN ln(1 - exp(log_term) * list_reduce(steps, lambda s, k: 1 + s * x / (a + k), 1e0))
                ELSE
                    log_term
                    + ln(a / list_reduce(steps, lambda s, k: x + 2 * k - 1 - a - k * (k - a) / s, x + 4 * steps[1]))
            END,
            -_logit_deviance(a, x) - _logit_stirling(a) - 0.5e0 * ln(2 * pi() * a),
            range((70 + 9 * sqrt(a))::BIGINT, 0, -1)::DOUBLE[]
        )
    END,
    shape::DOUBLE,
    point::DOUBLE
);

CREATE OR REPLACE MACRO _logit_log_chi2_sf(chi2, df) AS
_logit_log_gamma_sf(nullif(df, 0) / 2e0, chi2 / 2e0);

CREATE OR REPLACE MACRO _logit_positive(caller, argument, x) AS
_logit_require(
    caller,
    x::DOUBLE,
    x IS NULL OR x::DOUBLE > 0 AND x::DOUBLE <= 1e12,
    argument || ' must be above 0 and at most 1e12',
    x
);

--- Upper tail of the chi-square distribution.
---
--- Arguments:
---   x: the statistic.
---   df: degrees of freedom, above 0.
--- Returns: P(X >= x), good to 1e-300.
--- Example:
---   SELECT logit_chi2_sf(100, 1);
---   => 1.5239706e-23
CREATE OR REPLACE MACRO logit_chi2_sf(x, df) AS
exp(_logit_log_gamma_sf(_logit_positive('logit_chi2_sf', 'df', df) / 2, x / 2e0));

--- Upper tail of the standard normal distribution.
---
--- Arguments:
---   z: the statistic.
--- Returns: P(Z >= z), good to 1e-300.
--- Example:
---   SELECT logit_normal_sf(1.96);
---   => 0.0249979
CREATE OR REPLACE MACRO logit_normal_sf(z) AS
invoke(
    lambda point: (point < 0)::INTEGER + CASE WHEN point < 0 THEN -0.5e0 ELSE 0.5e0 END
    * exp(_logit_log_gamma_sf(0.5e0, point * point / 2)),
    z::DOUBLE
);

-- The z above which a tail of `area` (under a half) lies. The log tail is concave, so Newton's method converges.
CREATE OR REPLACE MACRO _logit_normal_point(area) AS
list_reduce(
    range(4)::DOUBLE[],
    lambda z, round: invoke(
        lambda log_tail: z + (log_tail - ln(area)) * sqrt(2 * pi()) * exp(log_tail + z * z / 2),
        _logit_log_gamma_sf(0.5e0, z * z / 2) - ln(2)
    ),
    -- Abramowitz and Stegun 26.2.22, good to 3e-3.
    invoke(lambda t: t - (2.30753e0 + 0.27061e0 * t) / (1 + t * (0.99229e0 + 0.04481e0 * t)), sqrt(-2 * ln(area)))
);

--- Quantile of the standard normal distribution.
---
--- Arguments:
---   p: a probability.
--- Returns: the z with P(Z <= z) = p.
--- Example:
---   SELECT logit_normal_quantile(0.975);
---   => 1.959964
CREATE OR REPLACE MACRO logit_normal_quantile(p) AS
invoke(
    lambda area, offset_z: CASE
        WHEN area = 0 THEN sign(offset_z) * 'infinity'::DOUBLE
        WHEN abs(offset_z) < 0.01 THEN offset_z + offset_z ^ 3 / 6 + 7 * offset_z ^ 5 / 120
        ELSE sign(offset_z) * _logit_normal_point(area)
    END,
    least(_logit_probability('logit_normal_quantile', 'p', p), 1 - p::DOUBLE),
    (p::DOUBLE - 0.5e0) * sqrt(2 * pi())
);

-- ln of x^a y^b / B(a, b), where y = 1 - x.
CREATE OR REPLACE MACRO _logit_log_beta_term(x, y, a, b) AS
0.5e0 * ln(a * b / (a + b) / (2 * pi())) + _logit_stirling(a + b) - _logit_stirling(a) - _logit_stirling(b)
- _logit_deviance(a, (a + b) * x) - _logit_deviance(b, (a + b) * y);

-- The continued fraction of DLMF 8.17.22: I(x; a, b) = x^a y^b / B(a, b) / this, quick for x up to the mean.
CREATE OR REPLACE MACRO _logit_beta_fraction(x, a, b) AS
a * list_reduce(
    range((40 + 8 * cbrt(least(a, b)))::BIGINT, -1, -1)::DOUBLE[],
    lambda s, m: 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
    / (1 + (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)) / s),
    1e0
);

--- Cumulative distribution of the beta distribution: the regularised incomplete beta function.
---
--- Arguments:
---   x: the point.
---   a, b: the shapes, above 0.
--- Returns: P(X <= x).
--- Example:
---   SELECT logit_beta_cdf(0.1, 2.5, 8.5);
---   => 0.1429967
CREATE OR REPLACE MACRO logit_beta_cdf(x, a, b) AS
invoke(
    lambda point, left_shape, right_shape: CASE
        WHEN point + left_shape + right_shape IS NULL OR isnan(point) THEN NULL
        WHEN point <= 0 THEN 0e0
        WHEN point >= 1 THEN 1e0
        ELSE invoke(
            lambda term: CASE
                WHEN point < (left_shape + 1) / (left_shape + right_shape + 2)
                    THEN term / _logit_beta_fraction(point, left_shape, right_shape)
                ELSE 1 - term / _logit_beta_fraction(1 - point, right_shape, left_shape)
            END,
            exp(_logit_log_beta_term(point, 1 - point, left_shape, right_shape))
        )
    END,
    x::DOUBLE,
    _logit_positive('logit_beta_cdf', 'a', a),
    _logit_positive('logit_beta_cdf', 'b', b)
);

-- The log-odds below which 2.5% of Beta(a, b) lies. On that scale the log of the distribution function is concave,
-- so Newton's method stays to the left of the answer, where the continued fraction is quick.
CREATE OR REPLACE MACRO _logit_beta_lower_log_odds(a, b) AS
list_reduce(
    range(6)::DOUBLE[],
    lambda t, round: invoke(
        lambda x, y: invoke(
            lambda fraction: t - (_logit_log_beta_term(x, y, a, b) - ln(fraction * 0.025e0)) / fraction,
            _logit_beta_fraction(x, a, b)
        ),
        1 / (1 + exp(-t)),
        1 / (1 + exp(t))
    ),
    ln(a / b) - 2 * sqrt(1 / a + 1 / b)
);
