-- Statistics of the probabilities themselves. Each is a plain sum over the rows.

-- ln of the probability given to what happened. The last term restores what 1 - p rounds away from a tiny p.
CREATE OR REPLACE MACRO _logit_log_chance(event, p) AS
_logit_ln(abs((NOT event)::INTEGER - p)) + (NOT event)::INTEGER * ((1 - (1 - p)) - p);

CREATE OR REPLACE MACRO _logit_squared_error(event, p) AS
(event::INTEGER - p) * (event::INTEGER - p);

-- The log-likelihood of the intercept-only model.
CREATE OR REPLACE MACRO _logit_null_log_likelihood(events, non_events) AS
CASE
    WHEN events > 0 AND non_events > 0
        THEN -events * ln(1 + non_events::DOUBLE / events) - non_events * ln(1 + events::DOUBLE / non_events)
    WHEN events + non_events > 0 THEN 0
END;

CREATE OR REPLACE MACRO _logit_log_loss(log_likelihood, n) AS
_logit_ratio(0 - log_likelihood, n);

CREATE OR REPLACE MACRO _logit_mcfadden(log_likelihood, null_log_likelihood) AS
1 - _logit_ratio(log_likelihood, null_log_likelihood);

-- The sums of each group. `outside` holds a score that is no probability, and the other sums are then meaningless.
CREATE OR REPLACE MACRO _logit_likelihood_sums(source, clip) AS TABLE
    SELECT
        grp,
        _logit_weight_if(event AND score IS NOT NULL, weight, arguments) AS events,
        _logit_weight_if(NOT event AND score IS NOT NULL, weight, arguments) AS non_events,
        count(*) - count(score) AS n_excluded,
        sum(weight * CASE WHEN clip > 0 THEN _logit_clamp(log_chance, ln(clip), ln(1 - clip)) ELSE log_chance END)
            AS log_likelihood,
        sum(weight * _logit_squared_error(event, p)) AS squared_error,
        sum(weight * p * event::DOUBLE) AS event_scores,
        sum(weight * p * (NOT event)::DOUBLE) AS non_event_scores,
        CASE WHEN clip > 0 THEN 0 ELSE count_if(isinf(log_chance)) END AS n_impossible,
        CASE WHEN min(score) < 0 THEN min(score) WHEN max(score) > 1 THEN max(score) END AS outside
    FROM (SELECT *, score::DOUBLE AS p, _logit_log_chance(event, p) AS log_chance FROM query_table(source))
    GROUP BY grp;

CREATE OR REPLACE MACRO _logit_impossible_note(n_impossible) AS
CASE
    WHEN n_impossible > 0 THEN concat(
        'infinite loss: the outcome of ',
        n_impossible,
        ' row(s) was scored as impossible (an event at 0 or a non-event at 1)'
    )
END;

-- Adds the row that empty input gets when there is no `by`.
CREATE OR REPLACE MACRO _logit_or_empty(sums) AS TABLE
    SELECT * FROM query_table(sums)
    UNION ALL BY NAME
    SELECT * FROM _logit_totals(sums)
    WHERE NOT EXISTS (SELECT 1 FROM query_table(sums));

CREATE OR REPLACE MACRO _logit_likelihood_result(sums, parameters) AS TABLE
    WITH with_null AS (
        SELECT *, events + non_events AS n, _logit_null_log_likelihood(events, non_events) AS null_log_likelihood
        FROM _logit_or_empty(sums)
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

-- Scored rows, with an error for a score that is no probability.
CREATE OR REPLACE MACRO _logit_probabilities(
    caller, tbl, label_arg, score_arg, by_arg, weight_arg, extra_arg := NULL
) AS TABLE
    SELECT * FROM _logit_scored(caller, tbl, label_arg, score_arg, by_arg, weight_arg, extra_arg)
    WHERE CASE WHEN number < 0 OR number > 1 THEN _logit_not_probability(caller, 'score', score) ELSE true END;

--- Fit statistics of predicted probabilities. The null model is intercept-only. An event scored exactly 0, or a
--- non-event scored 1, gives an infinite loss and a note that counts such rows.
---
--- Arguments:
---   parameters: how many were fitted, the intercept included. `aic`, `bic`, `df` and `p_value` need it.
---   clip: keeps each probability within [clip, 1 - clip] inside the logarithm.
--- Columns: n, events, log_likelihood, null_log_likelihood, deviance, log_loss, brier, mcfadden_r2, cox_snell_r2,
---   nagelkerke_r2, tjur_r2, lr_chi2, aic, bic, df, p_value, log10_p, n_excluded, note
--- Example:
---   WITH scored (y, p) AS (VALUES (1, 0), (0, 0.25), (1, 0.5))
---   SELECT log_loss FROM logit_likelihood('scored', y, p, clip := 1e-15);
---   => 11.8398685
CREATE OR REPLACE MACRO logit_likelihood(
    tbl, label, score, "by" := NULL, weight := 1, parameters := NULL, clip := 0
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_probabilities(
            'logit_likelihood',
            _logit_require(
                'logit_likelihood',
                _logit_require(
                    'logit_likelihood', tbl, clip >= 0 AND clip < 0.5, 'clip must be at least 0 and below 0.5', clip
                ),
                parameters IS NULL OR _logit_is_count(parameters, 1),
                'parameters must be a whole number, at least 1 for the intercept',
                parameters
            ),
            label, score, "by", weight
        )
    ),

    _logit_sums AS MATERIALIZED (SELECT * FROM _logit_likelihood_sums('_logit_rows', clip::DOUBLE)),

    _logit_result AS (SELECT * FROM _logit_likelihood_result('_logit_sums', parameters))

    SELECT * FROM _logit_output('logit_likelihood', '_logit_rows', '_logit_result');

-- Rows with two scores, as `score` and `extra`. A row that lacks either is left out.
CREATE OR REPLACE MACRO _logit_paired(
    caller, tbl, label_arg, first_arg, second_name, second_arg, by_arg, weight_arg
) AS TABLE
    SELECT
        * REPLACE (
            CASE WHEN NOT isnan(second::DOUBLE) THEN score END AS score,
            CASE WHEN score IS NOT NULL AND NOT isnan(second::DOUBLE) THEN second END AS extra
        )
    FROM (
        SELECT *, _logit_numeric(caller, second_name, extra) AS second
        FROM _logit_scored(caller, tbl, label_arg, first_arg, by_arg, weight_arg, second_arg)
    );

CREATE OR REPLACE MACRO _logit_lr_result(source, degrees) AS TABLE
    WITH _logit_sums AS MATERIALIZED (
        SELECT
            grp,
            _logit_weight_if(event AND score IS NOT NULL, weight, arguments) AS events,
            _logit_weight_if(NOT event AND score IS NOT NULL, weight, arguments) AS non_events,
            count(*) - count(score) AS n_excluded,
            2 * sum(weight * (full_chance - restricted_chance)) AS difference,
            count_if(isinf(full_chance + restricted_chance)) AS n_impossible
        FROM (
            SELECT
                *,
                _logit_log_chance(event, restricted_p) AS restricted_chance,
                _logit_log_chance(event, full_p) AS full_chance
            FROM (
                SELECT
                    *,
                    _logit_probability('logit_lr_test', 'restricted_score', score) AS restricted_p,
                    _logit_probability('logit_lr_test', 'full_score', extra) AS full_p
                FROM query_table(source)
            )
        )
        GROUP BY grp
    )

    SELECT
        grp,
        0 AS position,
        events + non_events AS n,
        events,
        CASE WHEN NOT isnan(difference) THEN difference END AS chi2,
        degrees::INTEGER AS df,
        exp(log_p) AS p_value,
        log_p / ln(10) AS log10_p,
        n_excluded,
        CASE
            WHEN n = 0 THEN 'no rows'
            WHEN n_impossible > 0 THEN _logit_impossible_note(n_impossible)
            WHEN chi2 < 0 THEN 'the restricted score fits better: are the two in the right order?'
        END AS note
    FROM (SELECT *, _logit_log_chi2_sf(difference, degrees) AS log_p FROM _logit_or_empty('_logit_sums'));

--- Likelihood-ratio test of two nested models, from their probabilities, on the rows where both exist.
---
--- Arguments:
---   restricted_score, full_score: the probabilities from the smaller and the larger model.
---   df: how many more parameters the larger model has.
--- Columns: n, events, chi2, df, p_value, log10_p, n_excluded, note
--- Example:
---   WITH scored (y, p, n) AS (VALUES (1, 0.25, 1), (0, 0.25, 3), (1, 0.75, 3), (0, 0.75, 1))
---   SELECT chi2 FROM logit_lr_test('scored', y, 0.5, p, 1, weight := n);
---   => 2.0929926
CREATE OR REPLACE MACRO logit_lr_test(tbl, label, restricted_score, full_score, df, "by" := NULL, weight := 1) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_paired(
            'logit_lr_test',
            _logit_require('logit_lr_test', tbl, _logit_is_count(df, 1), 'df must be a whole number, at least 1', df),
            label, restricted_score, 'full_score', full_score, "by", weight
        )
    ),

    _logit_result AS (SELECT * FROM _logit_lr_result('_logit_rows', df))

    SELECT * FROM _logit_output('logit_lr_test', '_logit_rows', '_logit_result');
