-- A fit's table of coefficients.

-- Why a fit's figures are missing or should be read with care.
CREATE OR REPLACE MACRO _logit_fit_note(f) AS
coalesce(_logit_class_note(f.events, f.non_events), _logit_notes(
    CASE f.status
        WHEN 'separated'
            THEN 'separation: no finite estimate exists for ' || array_to_string(list_filter(
                f.names, lambda name, k:
                k > 1
                AND abs(f.step[k]) * f.reach[k]
                > 1e-3 * list_max(list_transform(f.step, lambda change, j: abs(change) * f.reach[j]))
            ), ', ')
        WHEN 'stalled' THEN 'did not converge in 100 rounds'
    END,
    'redundant, given the terms before: ' || nullif(array_to_string(
        list_select(f.names, list_filter(f.wanted, lambda k: NOT list_contains(f.free, k))), ', '
    ), '')
));

CREATE OR REPLACE MACRO _logit_regression_result(fits, level) AS TABLE
    WITH uncentred AS (
    -- The intercept of the raw features is the centred one less centres . beta, a contrast of the estimates.
        SELECT
            *,
            _logit_fit_note(f) AS note,
            list_resize([1e0] || list_transform(centres, lambda centre: -centre), size, 0) AS contrast
        FROM query_table(fits) AS f
        WHERE model = 1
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
