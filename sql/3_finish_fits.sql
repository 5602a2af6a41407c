-- A fit's table of coefficients.

-- The terms, but for the intercept, that the last step still moved: by a thousandth of the most that it moved any.
CREATE OR REPLACE MACRO _logit_diverging(names, moves) AS
list_aggregate(list_filter(names, lambda name, k: k > 1 AND moves[k] > 1e-3 * list_max(moves)), 'string_agg', ', ');

-- Adds the `note` that says why a fit's figures are missing or should be read with care.
CREATE OR REPLACE MACRO _logit_noted(fits) AS TABLE
    SELECT
        * EXCLUDE (moves),
        coalesce(_logit_class_note(events, non_events), _logit_notes(
            CASE status
                WHEN 'separated'
                    THEN concat('separation: no finite estimate exists for ', _logit_diverging(names, moves))
                WHEN 'stalled' THEN 'did not converge in 100 rounds'
            END,
            'redundant, given the terms before: ' || list_aggregate(
                list_select(names, list_filter(wanted, lambda k: NOT list_contains(free, k))), 'string_agg', ', '
            )
        )) AS note
    FROM (SELECT *, list_transform(step, lambda change, k: abs(change) * reach[k]) AS moves FROM query_table(fits));

CREATE OR REPLACE MACRO _logit_regression_result(fits, level) AS TABLE
    WITH uncentred AS (
    -- The intercept of the raw features is the centred one less centres . beta, a contrast of the estimates.
        SELECT
            *,
            list_resize([1e0] || list_transform(centres, lambda centre: -centre), size, 0) AS contrast
        FROM _logit_noted(fits)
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
