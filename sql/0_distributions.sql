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

-- ln of x^a exp(-x) / a!
CREATE OR REPLACE MACRO _logit_log_gamma_term(a, x) AS
-_logit_deviance(a, x) - _logit_stirling(a) - 0.5e0 * ln(2 * pi() * a);

CREATE OR REPLACE MACRO _logit_countdown(steps) AS
range(steps::BIGINT, 0, -1)::DOUBLE[];

-- Mills' ratio, the normal tail over the density, for z from 0 to 1e30. A minimax fit, within 1e-15 relative.
CREATE OR REPLACE MACRO _logit_mills(z) AS
(
    sqrt(pi() / 2) + z * (2.011170377524921e0 + z * (1.590589399125994e0 + z * (7.989269454139217e-1 + z * (
        2.7849331470227623e-1 + z * (6.965011705390707e-2 + z * (1.2508066273888705e-2 + z * (
            1.5625504597583733e-3 + z * (1.243848827764892e-4 + z * 4.896594690039397e-6)
        )))
    ))))
) / (
    1e0 + z * (2.4025663541739983e0 + z * (2.686077324441326e0 + z * (1.8453094444055007e0 + z * (
        8.655009697124416e-1 + z * (2.907526099285162e-1 + z * (7.120287435017152e-2 + z * (
            1.2632451156349181e-2 + z * (
                1.5674470544504138e-3 + z * (1.2438488277648432e-4 + z * 4.896594690039399e-6)
            )
        )))
    ))))
);

-- ln P(|Z| >= |z|), which is also the chi-square tail of z squared on one degree of freedom.
CREATE OR REPLACE MACRO _logit_log_two_tails(z) AS
invoke(lambda size: ln(_logit_mills(size) / sqrt(pi() / 2)), least(abs(z), 1e30)) - z * z / 2e0;

-- ln of the regularised upper incomplete gamma function Q(a, x): a series below a + 1, a continued fraction above.
CREATE OR REPLACE MACRO _logit_log_gamma_sf(shape, point) AS
invoke(
    lambda a, x: CASE
        WHEN a IS NULL OR x IS NULL OR isnan(x) THEN NULL
        WHEN x <= 0 THEN 0e0
        WHEN isinf(x) THEN -x
        WHEN x < a + 1
            THEN ln(1 - exp(_logit_log_gamma_term(a, x)) * list_reduce(
                _logit_countdown(11 + 8.5e0 * sqrt(x)), lambda s, k: 1e0 + s * x / (a + k), 1e0
            ))
        ELSE _logit_log_gamma_term(a, x) + ln(a / list_reduce(
            _logit_countdown(5 + 80 / x + 9 * cbrt(a) * a / x),
            lambda s, k: x + 2e0 * k - 1e0 - a - k * (k - a) / s,
            x + 1e3
        ))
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

-- For a whole df the tail is a sum of df / 2 terms (Abramowitz and Stegun 26.4.4 and 26.4.5).
CREATE OR REPLACE MACRO _logit_whole_chi2_sf(x, df) AS
invoke(
    lambda terms, root: exp(x * -0.5e0)
    * CASE WHEN df % 2 = 0 THEN 1 + terms ELSE (_logit_mills(root) + terms / root) / sqrt(pi() / 2) END,
    list_reduce(range(df - 2, 0, -2)::DOUBLE[], lambda s, k: (1e0 + s) * x / k, 0e0),
    sqrt(x)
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
invoke(
    lambda chi2, degrees: CASE
        WHEN degrees <= 60 AND degrees = floor(degrees) AND chi2 > 0 AND chi2 < 1400
            THEN least(_logit_whole_chi2_sf(chi2, degrees::INTEGER), 1)
        ELSE exp(_logit_log_chi2_sf(chi2, degrees))
    END,
    x::DOUBLE,
    _logit_positive('logit_chi2_sf', 'df', df)
);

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
    lambda size, side: (1e0 - side) / 2e0 + side * _logit_mills(size) * exp(size * size * -0.5e0) / sqrt(2 * pi()),
    least(abs(z::DOUBLE), 40e0),
    sign(nullif(z::DOUBLE, 'NaN'))::DOUBLE
);

-- The z above which a tail of exp(-t^2 / 2) lies: a minimax fit within 3e-6, then two terms of the Taylor series.
CREATE OR REPLACE MACRO _logit_normal_point(t) AS
invoke(
    lambda z: invoke(
        lambda u: z + u * (1e0 + z * u / 2e0), _logit_mills(z) - sqrt(2 * pi()) * exp((z - t) * (z + t) / 2e0)
    ),
    t - (2.965874973e0 + t * (4.931167035e0 + t * (7.886933804e-1 + t * 1.282592206e-2)))
    / (1e0 + t * (3.621753421e0 + t * (2.041245281e0 + t * (1.831889762e-1 + t * 1.82202341e-3))))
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
    lambda t, offset_z: CASE
        WHEN isinf(t) THEN sign(offset_z) * t
        WHEN abs(offset_z) < 0.01 THEN offset_z + offset_z ^ 3 / 6 + 7 * offset_z ^ 5 / 120
        ELSE sign(offset_z) * _logit_normal_point(t)
    END,
    sqrt(-2 * _logit_ln(least(_logit_probability('logit_normal_quantile', 'p', p), 1 - p::DOUBLE))),
    (p::DOUBLE - 0.5e0) * sqrt(2 * pi())
);

-- ln of x^a y^b / B(a, b), where y = 1 - x.
CREATE OR REPLACE MACRO _logit_log_beta_term(x, y, a, b) AS
0.5e0 * ln(a * b / (a + b) / (2 * pi())) + _logit_stirling(a + b) - _logit_stirling(a) - _logit_stirling(b)
- _logit_deviance(a, (a + b) * x) - _logit_deviance(b, (a + b) * y);

-- The continued fraction of DLMF 8.17.22: I(x; a, b) = x^a y^b / B(a, b) / this, quick for x up to the mean.
-- It needs fewer steps the more standard deviations x lies below the mean, and ends by itself at a whole b.
CREATE OR REPLACE MACRO _logit_beta_fraction(x, a, b) AS
a * list_reduce(
    list_transform(
        range(least(
            40 + least(8 * cbrt(least(a, b)), _logit_ratio(120 * a * b, (a + b) * ((a + b) * x - a) ^ 2)),
            CASE WHEN b = floor(b) THEN b - 1 ELSE 10 + 3 * sqrt(a + b) END
        )::BIGINT, -1, -1)::DOUBLE[],
        lambda m: {
            'odd': (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)),
            'even': (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        }
    ),
    lambda s, term: 1e0 - term.odd / (1e0 + term.even / s),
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
-- so Newton's method stays to the left of the answer, where the continued fraction is quick. It starts from the normal
-- approximation, which is the closer the larger the shapes are.
CREATE OR REPLACE MACRO _logit_beta_lower_log_odds(a, b) AS
list_reduce(
    range(CASE WHEN least(a, b) > 1e4 THEN 2 WHEN least(a, b) > 100 THEN 3 ELSE 6 END)::DOUBLE[],
    lambda t, round: invoke(
        lambda x, y: invoke(
            lambda fraction: t - (_logit_log_beta_term(x, y, a, b) - ln(fraction * 0.025e0)) / fraction,
            _logit_beta_fraction(x, a, b)
        ),
        1 / (1 + exp(-t)),
        1 / (1 + exp(t))
    ),
    ln(a / b) - 1.96e0 * sqrt(1 / a + 1 / b)
);
