-- Statistics of the probabilities themselves.

CREATE OR REPLACE MACRO _logit_likelihood_result(sums, parameters) AS TABLE
    WITH with_null AS (
        SELECT *, events + non_events AS n, _logit_null_log_likelihood(events, non_events) AS null_log_likelihood
        FROM query_table(sums)
    ),

    with_ratio AS (SELECT *, 2 * (log_likelihood - nullif(null_log_likelihood, 0)) AS lr_chi2 FROM with_null),

    with_tail AS (
        SELECT
            *,
            1 - exp(_logit_ratio(-lr_chi2, n)) AS cox_snell_r2,
            _logit_log_chi2_sf(lr_chi2, parameters::INTEGER - 1) AS log_p
        FROM with_ratio
    )

    SELECT
        grp,
        0 AS position,
        n,
        events,
        log_likelihood,
        null_log_likelihood,
        0 - 2 * log_likelihood AS deviance,
        _logit_log_loss(log_likelihood, n) AS log_loss,
        _logit_ratio(squared_error, n) AS brier,
        _logit_mcfadden(log_likelihood, null_log_likelihood) AS mcfadden_r2,
        cox_snell_r2,
        _logit_ratio(cox_snell_r2, 1 - exp(_logit_ratio(2 * null_log_likelihood, n))) AS nagelkerke_r2,
        _logit_ratio(event_scores, events) - _logit_ratio(non_event_scores, non_events) AS tjur_r2,
        lr_chi2,
        deviance + 2 * parameters AS aic,
        deviance + ln(nullif(n, 0)) * parameters AS bic,
        (parameters - 1)::INTEGER AS df,
        exp(log_p) AS p_value,
        log_p / ln(10) AS log10_p,
        n_excluded,
        _logit_notes(_logit_class_note(events, non_events), _logit_impossible_note(n_impossible)) AS note
    FROM with_tail;

CREATE OR REPLACE MACRO _logit_lr_result(sums, degrees) AS TABLE
    SELECT
        grp,
        0 AS position,
        events + non_events AS n,
        events,
        CASE WHEN NOT isnan(gain) THEN 2 * gain END AS chi2,
        degrees::INTEGER AS df,
        exp(log_p) AS p_value,
        log_p / ln(10) AS log10_p,
        n_excluded,
        CASE
            WHEN n = 0 THEN 'no rows'
            WHEN n_impossible > 0 THEN _logit_impossible_note(n_impossible)
            WHEN chi2 < 0 THEN 'the restricted score fits better: are the two in the right order?'
        END AS note
    FROM (SELECT *, _logit_log_chi2_sf(2 * gain, degrees) AS log_p FROM query_table(sums));
