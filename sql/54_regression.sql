-- Fitting a model, and its table of coefficients.

-- Scored rows whose `extra` holds the features.
CREATE OR REPLACE MACRO _logit_with_features(caller, tbl, label_arg, score_arg, features, by_arg, weight_arg) AS TABLE
    SELECT * FROM _logit_scored(caller, tbl, label_arg, score_arg, by_arg, weight_arg, struct_pack(*COLUMNS(features)));

-- The fits of _logit_newton, one for each group and list in `held`.
CREATE OR REPLACE MACRO _logit_fits_of(caller, source, features, numeric, categorical, reference, held) AS TABLE
    WITH _logit_observations AS NOT MATERIALIZED (SELECT * FROM _logit_design(caller, source, numeric, categorical)),

    _logit_summary AS MATERIALIZED (SELECT * FROM _logit_design_summary(caller, '_logit_observations', numeric)),

    _logit_model_terms AS MATERIALIZED (
        SELECT *
        FROM _logit_terms(caller, '_logit_observations', '_logit_summary', features, numeric, categorical, reference)
    ),

    _logit_model_points AS MATERIALIZED (SELECT * FROM _logit_points('_logit_summary', '_logit_model_terms', held))

    SELECT * FROM _logit_newton(
        caller,
        '_logit_observations',
        '_logit_summary',
        '_logit_model_terms',
        '_logit_model_points',
        numeric,
        categorical
    );

CREATE OR REPLACE MACRO _logit_fits(caller, source, features, categorical, reference, held := [[]::VARCHAR[]]) AS TABLE
    SELECT * FROM _logit_fits_of(
        caller,
        source,
        features,
        _logit_without(features, categorical),
        _logit_within(features, categorical),
        reference,
        held
    );

CREATE OR REPLACE MACRO _logit_regression_result(fits, level) AS TABLE
    WITH uncentred AS (
    -- The intercept of the raw features is the centred one less centres . beta, a contrast of the estimates.
        SELECT
            *,
            _logit_fit_note(f) AS note,
            list_resize([1e0] || list_transform(centres, lambda centre: -centre), size, 0) AS contrast
        FROM query_table(fits) AS f
    ),

    estimated AS (
        SELECT
            * EXCLUDE (swept, information),
            list_transform(range(1, size + 1), lambda k: {
                'estimate': CASE
                    WHEN k = 1 THEN list_inner_product(beta, contrast)
                    WHEN list_contains(free, k) OR NOT list_contains(wanted, k) THEN beta[k]
                END,
                'variance': CASE
                    WHEN status <> 'converged' OR NOT list_contains(free, k) THEN NULL
                    WHEN k > 1 THEN -_logit_at(swept, size, k, k)
                    ELSE
                        -list_sum(
                            list_transform(
                                free,
                                lambda i: contrast[i]
                                * list_sum(list_transform(free, lambda j: contrast[j] * _logit_at(swept, size, i, j)))
                            )
                        )
                END
            }) AS results
        FROM uncentred
    ),

    by_term AS (
        SELECT
            grp,
            events + non_events AS n,
            events,
            n_excluded,
            note,
            coalesce(status = 'converged', false) AS converged,
            unnest(range(size)) AS slot,
            unnest(names) AS term,
            unnest(feature_nos) AS feature_no,
            unnest(results) AS result
        FROM estimated
    )

    SELECT
        grp,
        (feature_no, slot) AS position,
        term,
        estimate,
        std_error,
        z,
        z * z AS wald_chi2,
        exp(log_p) AS p_value,
        log_p / ln(10) AS log10_p,
        CASE WHEN converged THEN exp(estimate) END AS odds_ratio,
        exp(estimate - margin) AS odds_ratio_lower,
        exp(estimate + margin) AS odds_ratio_upper,
        converged,
        n,
        events,
        n_excluded,
        note
    FROM (
        SELECT *, _logit_log_two_tails(z) AS log_p, _logit_critical(level) * std_error AS margin
        FROM
            (
                SELECT *, result.estimate AS estimate, sqrt(result.variance) AS std_error, estimate / std_error AS z
                FROM by_term
            )
    );

--- Fits a logistic regression by maximum likelihood, one model a group. Terms are named `intercept`, `age` and
--- `rank=2`; a reference level has a row too, with estimate 0 and no standard error. A redundant column gets a NULL
--- estimate. Under separation `converged` is false, the estimates are where the search stopped, and there are no Wald
--- figures. `note` names the terms in each case.
---
--- Arguments:
---   features: a list of column names. Rows with a missing feature are left out. A model may have 250 terms.
---   categorical: the features to dummy-code, with the levels found in the data.
---   reference: a struct of reference levels, such as {'rank': 4}. The lowest level by default.
---   level: the confidence level of the odds ratios.
--- Columns: term, estimate, std_error, z, wald_chi2, p_value, log10_p, odds_ratio, odds_ratio_lower, odds_ratio_upper,
---   converged, n, events, n_excluded, note
--- Example:
---   WITH t (x, y, n) AS (VALUES (0, 1, 1), (0, 0, 3), (1, 1, 3), (1, 0, 1))
---   SELECT estimate, std_error, odds_ratio FROM logit_regression('t', y, ['x'], weight := n) WHERE term = 'x';
---   => 2.1972246, 1.6329932, 9
CREATE OR REPLACE MACRO logit_regression(
    tbl, label, features, "by" := NULL, weight := 1, categorical := NULL, reference := NULL, level := 0.95
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_with_features(
            'logit_regression',
            _logit_check_model(
                'logit_regression', _logit_check_level('logit_regression', tbl, level), features, categorical, reference
            ),
            label, 0, features, "by", weight
        )
    ),

    _logit_fitted AS (SELECT * FROM _logit_fits('logit_regression', '_logit_rows', features, categorical, reference)),

    _logit_result AS (SELECT * FROM _logit_regression_result('_logit_fitted', level))

    SELECT * FROM _logit_output('logit_regression', '_logit_rows', '_logit_result');
