-- Whether the probabilities hold.

-- Bins of scored rows, with the expected events as `extra`.
CREATE OR REPLACE MACRO _logit_calibration_bins(caller, source, bins, edges) AS TABLE
    WITH _logit_expecting AS NOT MATERIALIZED (SELECT * REPLACE (number AS extra) FROM query_table(source))

    SELECT * FROM _logit_bins(caller, '_logit_expecting', bins, edges, keep_missing := false);

-- The Jeffreys interval runs between two quantiles of Beta(events + 1/2, non-events + 1/2).
CREATE OR REPLACE MACRO _logit_calibration_result(bins) AS TABLE
    SELECT
        grp,
        position,
        bin,
        lower,
        upper,
        events + non_events AS n,
        events,
        extra AS expected,
        _logit_ratio(expected, n) AS mean_score,
        _logit_ratio(events, n) AS event_rate,
        1 / (1 + exp(-ends[1])) AS rate_lower,
        1 / (1 + exp(ends[2])) AS rate_upper
    FROM (
        SELECT
            *,
            list_transform(
                [[events + 0.5e0, non_events + 0.5e0], [non_events + 0.5e0, events + 0.5e0]],
                lambda shapes: _logit_beta_lower_log_odds(shapes[1], shapes[2])
            ) AS ends
        FROM query_table(bins)
        WHERE bin > 0
    );

--- Observed against expected events by bin of the score, with the 95% Jeffreys interval of each event rate.
---
--- Arguments:
---   bins, edges: as for `logit_woe`.
--- Columns: bin, lower, upper, n, events, expected, mean_score, event_rate, rate_lower, rate_upper
--- Example:
---   WITH t (p, y, n) AS (VALUES (.1, 1, 2), (.1, 0, 8), (.5, 1, 3), (.5, 0, 1))
---   SELECT expected, event_rate, rate_lower FROM logit_calibration('t', y, p, weight := n) WHERE bin = 1;
---   => 1, 0.2, 0.0441
CREATE OR REPLACE MACRO logit_calibration(
    tbl, label, score, "by" := NULL, weight := 1, bins := 10, edges := NULL
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT *
        FROM
            _logit_probabilities(
                'logit_calibration', _logit_check_bins('logit_calibration', tbl, bins), label, score, "by", weight
            )
    ),

    _logit_binned AS (SELECT * FROM _logit_calibration_bins('logit_calibration', '_logit_rows', bins, edges)),

    _logit_result AS (SELECT * FROM _logit_calibration_result('_logit_binned'))

    SELECT * FROM _logit_output('logit_calibration', '_logit_rows', '_logit_result');

-- A bin whose scores are all 0, or all 1, adds nothing if they came true and infinity if not.
CREATE OR REPLACE MACRO _logit_bin_gaps(bins) AS TABLE
    WITH _logit_gaps AS MATERIALIZED (
        SELECT
            grp,
            _logit_sum(events) AS events,
            _logit_sum(non_events) AS non_events,
            sum(n_excluded)::BIGINT AS n_excluded,
            count_if(bin > 0)::BIGINT AS n_bins,
            sum(extra) AS expected,
            sum(abs(events - extra)) AS distance,
            sum(CASE
                WHEN
                    extra > 0 AND extra < events + non_events
                    THEN (events - extra) ^ 2 / (extra * (1 - extra / (events + non_events)))
                WHEN _logit_agree(extra, events) THEN 0
                WHEN bin > 0 THEN 'infinity'::DOUBLE
            END) AS chi2
        FROM query_table(bins)
        GROUP BY grp
    )

    SELECT * REPLACE (coalesce(n_bins, 0) AS n_bins) FROM _logit_or_empty('_logit_gaps');

CREATE OR REPLACE MACRO _logit_hosmer_lemeshow_result(bins) AS TABLE
    SELECT
        grp,
        0 AS position,
        events + non_events AS n,
        events,
        chi2,
        n_bins,
        exp(log_p[1]) AS p_value_fitted,
        exp(log_p[2]) AS p_value_holdout,
        log_p[1] / ln(10) AS log10_p_fitted,
        log_p[2] / ln(10) AS log10_p_holdout,
        n_excluded,
        CASE
            WHEN n = 0 THEN 'no rows'
            WHEN isinf(chi2) THEN 'an outcome occurred in a bin that scored it as impossible'
            WHEN n_bins < 3 THEN 'the test on the fitting sample needs at least 3 bins'
        END AS note
    FROM (
        SELECT *, list_transform([greatest(n_bins - 2, 0), n_bins], lambda df: _logit_log_chi2_sf(chi2, df)) AS log_p
        FROM _logit_bin_gaps(bins)
    );

--- The Hosmer-Lemeshow test. With g bins, `p_value_fitted` has g - 2 degrees of freedom, for the sample that the model
--- was fitted to, and `p_value_holdout` has g, for any other.
---
--- Arguments:
---   bins, edges: as for `logit_woe`.
--- Columns: n, events, chi2, n_bins, p_value_fitted, p_value_holdout, log10_p_fitted, log10_p_holdout, n_excluded, note
--- Example:
---   WITH t (p, y, n) AS (VALUES (.1, 1, 2), (.1, 0, 8), (.25, 1, 1), (.25, 0, 5), (.5, 1, 3), (.5, 0, 1))
---   SELECT chi2, p_value_fitted, p_value_holdout FROM logit_hosmer_lemeshow('t', y, p, weight := n);
---   => 2.3333333, 0.1266305, 0.5061652
CREATE OR REPLACE MACRO logit_hosmer_lemeshow(
    tbl, label, score, "by" := NULL, weight := 1, bins := 10, edges := NULL
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT *
        FROM
            _logit_probabilities(
                'logit_hosmer_lemeshow',
                _logit_check_bins('logit_hosmer_lemeshow', tbl, bins),
                label,
                score,
                "by",
                weight
            )
    ),

    _logit_binned AS (SELECT * FROM _logit_calibration_bins('logit_hosmer_lemeshow', '_logit_rows', bins, edges)),

    _logit_result AS (SELECT * FROM _logit_hosmer_lemeshow_result('_logit_binned'))

    SELECT * FROM _logit_output('logit_hosmer_lemeshow', '_logit_rows', '_logit_result');

-- The score's log-odds is both the offset and the one feature, so the full model gives the slope less 1, and the model
-- without the feature gives the intercept. A score of 0 or 1 that came true says nothing about either.
CREATE OR REPLACE MACRO _logit_recalibration(source) AS TABLE
    WITH _logit_on_log_odds AS NOT MATERIALIZED (
        SELECT * REPLACE (log_odds AS score, { 'score': log_odds } AS extra)
        FROM
            (
                SELECT *, CASE WHEN number > 0 AND number < 1 THEN ln(number / (1 - number)) END AS log_odds
                FROM query_table(source)
            )
    )

    SELECT
        grp,
        max(beta[1]) FILTER (model = 2 AND status = 'converged') AS intercept,
        max(1 + beta[2]) FILTER (model = 1 AND status = 'converged' AND len(free) = 2) AS slope
    FROM _logit_fits('logit_calibration_test', '_logit_on_log_odds', ['score'], NULL, NULL, [[], ['score']])
    GROUP BY grp;

CREATE OR REPLACE MACRO _logit_calibration_test_result(source, bins) AS TABLE
    WITH spiegelhalter AS (
        SELECT
            grp,
            _logit_ratio(
                sum(weight * (event::DOUBLE - number) * (1 - 2 * number)),
                sqrt(sum(weight * (1 - 2 * number) * (1 - 2 * number) * number * (1 - number)))
            ) AS z,
            count_if(number = (NOT event)::DOUBLE) AS n_impossible
        FROM query_table(source)
        GROUP BY grp
    )

    SELECT
        b.grp,
        0 AS position,
        b.events + b.non_events AS n,
        b.events,
        _logit_ratio(b.events, b.expected) AS observed_expected,
        CASE WHEN s.n_impossible = 0 THEN r.intercept END AS intercept,
        CASE WHEN s.n_impossible = 0 THEN r.slope END AS slope,
        _logit_ratio(b.distance, n) AS ece,
        s.z AS spiegelhalter_z,
        exp(_logit_log_two_tails(s.z)) AS p_value,
        b.n_excluded,
        coalesce(_logit_class_note(b.events, b.non_events), _logit_impossible_note(s.n_impossible), CASE
            WHEN r.slope IS NULL THEN 'no slope: the score is constant, or separates the classes'
            WHEN s.z IS NULL THEN 'no test: every score is 0, 0.5 or 1'
        END) AS note
    FROM _logit_bin_gaps(bins) AS b
    LEFT JOIN spiegelhalter AS s ON b.grp IS NOT DISTINCT FROM s.grp
    LEFT JOIN _logit_recalibration(source) AS r ON b.grp IS NOT DISTINCT FROM r.grp;

--- Calibration in one row. `observed_expected` is events over the sum of the scores. `intercept` and `slope` come from
--- regressing the label on the score's log-odds: the intercept with the slope held at 1, the slope from the joint fit.
--- `ece` is the mean absolute gap over the bins. `p_value` is two-sided, for Spiegelhalter's z.
---
--- Arguments:
---   bins: the bins of `ece`, as for `logit_woe`.
--- Columns: n, events, observed_expected, intercept, slope, ece, spiegelhalter_z, p_value, n_excluded, note
--- Example:
---   WITH t (p, y, n) AS (VALUES (.1, 1, 1), (.1, 0, 3), (.9, 1, 3), (.9, 0, 1))
---   SELECT observed_expected, slope, ece FROM logit_calibration_test('t', y, p, weight := n);
---   => 1, 0.5, 0.15
CREATE OR REPLACE MACRO logit_calibration_test(tbl, label, score, "by" := NULL, weight := 1, bins := 10) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT *
        FROM
            _logit_probabilities(
                'logit_calibration_test',
                _logit_check_bins('logit_calibration_test', tbl, bins),
                label,
                score,
                "by",
                weight
            )
    ),

    _logit_binned AS (SELECT * FROM _logit_calibration_bins('logit_calibration_test', '_logit_rows', bins, NULL)),

    _logit_result AS (SELECT * FROM _logit_calibration_test_result('_logit_rows', '_logit_binned'))

    SELECT * FROM _logit_output('logit_calibration_test', '_logit_rows', '_logit_result');

-- P(at least this many events) under a binomial is a beta distribution function too.
CREATE OR REPLACE MACRO _logit_grade_result(source) AS TABLE
    SELECT
        grp,
        grade AS position,
        grade,
        events + non_events AS n,
        events,
        mean_score,
        tails[1] AS jeffreys_p,
        CASE WHEN events = 0 AND n > 0 THEN 1 ELSE tails[2] END AS binomial_p,
        n_excluded
    FROM (
        SELECT
            *,
            list_transform(
                [[events + 0.5e0, non_events + 0.5e0], [nullif(events, 0), non_events + 1]],
                lambda shapes: logit_beta_cdf(mean_score, shapes[1], shapes[2])
            ) AS tails
        FROM (
            SELECT
                grp,
                extra AS grade,
                _logit_weight_if(event AND score IS NOT NULL, weight, arguments) AS events,
                _logit_weight_if(NOT event AND score IS NOT NULL, weight, arguments) AS non_events,
                _logit_ratio(sum(weight * number), events + non_events) AS mean_score,
                count(*) - count(score) AS n_excluded
            FROM query_table(source)
            WHERE _logit_unquoted('logit_grade_test', 'grade', arguments, extra)
            GROUP BY grp, extra
        )
    );

--- Tests each rating grade's mean probability against its events. Both p-values are small when risk is underestimated.
--- `jeffreys_p` is the Beta(events + 1/2, non-events + 1/2) distribution function at the mean score, and `binomial_p`
--- the chance of at least this many events.
---
--- Arguments:
---   grade: the column of grades. NULL is a grade.
--- Columns: grade, n, events, mean_score, jeffreys_p, binomial_p, n_excluded
--- Example:
---   WITH t (rating, p, y, n) AS (VALUES ('A', .1, 1, 2), ('A', .1, 0, 8))
---   SELECT jeffreys_p, binomial_p FROM logit_grade_test('t', y, p, rating, weight := n);
---   => 0.1429967, 0.2639011
CREATE OR REPLACE MACRO logit_grade_test(tbl, label, score, grade, "by" := NULL, weight := 1) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_probabilities('logit_grade_test', tbl, label, score, "by", weight, grade)
    ),

    _logit_result AS (SELECT * FROM _logit_grade_result('_logit_rows'))

    SELECT * FROM _logit_output('logit_grade_test', '_logit_rows', '_logit_result');
