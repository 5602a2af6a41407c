-- Uncertainty of the AUC, by DeLong, DeLong and Clarke-Pearson (1988). A row's placement is the share of the other
-- class on the wrong side of it, with ties counting half. The AUC's variance is that of the two mean placements.

CREATE OR REPLACE MACRO _logit_check_level(caller, tbl, level) AS
_logit_require(caller, tbl, level > 0 AND level < 1, 'level must be between 0 and 1, such as 0.95', level);

-- The multiple of a standard error that gives a two-sided interval.
CREATE OR REPLACE MACRO _logit_critical(level) AS
-logit_normal_quantile((1 - level::DOUBLE) / 2);

-- The variance of a mean placement, from the mean and the sum of squares of the other class's weight.
CREATE OR REPLACE MACRO _logit_placement_variance(squares, mean, own, other) AS
CASE WHEN own > 1 AND other > 0 THEN greatest(squares / own / other / other - mean * mean, 0) / (own - 1) END;

CREATE OR REPLACE MACRO _logit_delong_error(s, mean) AS
sqrt(
    _logit_placement_variance(s.event_squares, mean, s.events, s.non_events)
    + _logit_placement_variance(s.non_event_squares, mean, s.non_events, s.events)
);

CREATE OR REPLACE MACRO _logit_delong_note(events, non_events, std_error) AS
coalesce(
    _logit_class_note(events, non_events),
    CASE
        WHEN std_error IS NULL THEN 'a standard error needs more than one row of each class'
        WHEN std_error = 0 THEN 'the standard error is 0, so there is no test'
    END
);

CREATE OR REPLACE MACRO _logit_interval_result(sums, level, baseline) AS TABLE
    SELECT
        grp,
        position,
        n,
        events,
        auc,
        std_error,
        _logit_clamp(auc - margin, 0, 1) AS lower,
        _logit_clamp(auc + margin, 0, 1) AS upper,
        z,
        logit_normal_sf(-z) AS p_value,
        n_excluded,
        _logit_delong_note(events, non_events, std_error) AS note
    FROM (
        SELECT *, _logit_critical(level) * std_error AS margin, _logit_ratio(auc - baseline, std_error) AS z
        FROM (SELECT *, _logit_delong_error(s, 1 - auc) AS std_error FROM _logit_rank_statistics(sums) AS s)
    );

--- The AUC with DeLong's standard error and confidence interval, kept within [0, 1].
---
--- Arguments:
---   level: the confidence level.
---   baseline: an AUC to test against. `p_value` is one-sided, and small when the AUC has fallen below it.
--- Columns: n, events, auc, std_error, lower, upper, z, p_value, n_excluded, note
--- Example:
---   WITH scored (y, p) AS (VALUES (1, 0.7), (0, 0.2), (1, 0.3), (0, 0.5))
---   SELECT auc, std_error, upper FROM logit_auc_interval('scored', y, p);
---   => 0.75, 0.3535534, 1
CREATE OR REPLACE MACRO logit_auc_interval(
    tbl, label, score, "by" := NULL, weight := 1, level := 0.95, baseline := NULL
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT *
        FROM
            _logit_scored(
                'logit_auc_interval', _logit_check_level('logit_auc_interval', tbl, level), label, score, "by", weight
            )
    ),

    _logit_baseline AS (
        SELECT
            _logit_require(
                'logit_auc_interval',
                given::DOUBLE,
                given IS NULL OR given BETWEEN 0 AND 1,
                'baseline must be an AUC from 0 to 1',
                given
            )
        FROM (SELECT baseline AS given)
    ),

    _logit_sums AS (SELECT * FROM _logit_rank_sums('logit_auc_interval', '_logit_rows', detail := true)),

    _logit_result AS (SELECT * FROM _logit_interval_result('_logit_sums', level, (SELECT * FROM _logit_baseline)))

    SELECT * FROM _logit_output('logit_auc_interval', '_logit_rows', '_logit_result');

-- Adds `wrong`: the weight of the other class on the wrong side of each row, ties counting half, up to a constant.
-- An event has the non-events above it. A non-event has minus the events above it, in place of those below.
CREATE OR REPLACE MACRO _logit_placements(source) AS TABLE
    SELECT
        * EXCLUDE (weight, events_above, non_events_above),
        CASE WHEN _logit_unweighted(arguments) THEN 1 ELSE weight END AS weight,
        CASE WHEN event THEN non_events_above ELSE -events_above END AS wrong
    FROM (
        SELECT
            *,
            CASE
                WHEN _logit_unweighted(arguments)
                    THEN count(nullif(event, false)) OVER through - count(nullif(event, false)) OVER tied / 2e0
                ELSE
                    (sum(weight * event::TINYINT) OVER through)::DOUBLE
                    - (sum(weight * event::TINYINT) OVER tied)::DOUBLE / 2
            END AS events_above,
            CASE
                WHEN _logit_unweighted(arguments)
                    THEN rank() OVER through - 1 + count(*) OVER tied / 2e0 - events_above
                ELSE
                    (sum(weight * (NOT event)::TINYINT) OVER through)::DOUBLE
                    - (sum(weight * (NOT event)::TINYINT) OVER tied)::DOUBLE / 2
            END AS non_events_above
        FROM query_table(source)
        WINDOW
            through AS (PARTITION BY grp ORDER BY score DESC NULLS LAST RANGE UNBOUNDED PRECEDING),
            tied AS (PARTITION BY grp ORDER BY score DESC NULLS LAST RANGE CURRENT ROW)
    );

-- The same by either route. Where scores repeat, each is placed once and looked up, so that no row is sorted.
CREATE OR REPLACE MACRO _logit_routed_placements(source) AS TABLE
    WITH route AS MATERIALIZED (SELECT tied FROM _logit_route(source)),

    _logit_distinct AS (SELECT s.* FROM query_table(source) AS s, route WHERE NOT route.tied),

    repeating AS NOT MATERIALIZED (SELECT s.* FROM query_table(source) AS s, route WHERE route.tied),

    _logit_sides AS (
        SELECT grp, event, score, _logit_sum(weight) AS weight, NULL AS arguments
        FROM repeating
        GROUP BY grp, event, score
    )

    SELECT * FROM _logit_placements('_logit_distinct')
    UNION ALL BY NAME
    SELECT r.*, p.wrong
    FROM repeating AS r
    INNER JOIN _logit_placements('_logit_sides') AS p
        ON
            _logit_same_group(r.grp, p.grp)
            AND r.event IS NOT DISTINCT FROM p.event
            AND r.score IS NOT DISTINCT FROM p.score;

-- Sums of each group: the pairs that each score gets wrong, and the squared differences of the placements.
-- The first score's placements must account for every pair, or the table changed between its scans.
CREATE OR REPLACE MACRO _logit_placed_pair_sums(source) AS TABLE
    WITH _logit_second AS MATERIALIZED (
        SELECT grp, event, extra AS score, weight, arguments, wrong AS wrong_a FROM _logit_routed_placements(source)
    )

    SELECT
        grp,
        _logit_weight_if(event AND score IS NOT NULL, weight, arguments) AS events,
        _logit_weight_if(NOT event AND score IS NOT NULL, weight, arguments) AS non_events,
        count(*) - count(score) AS n_excluded,
        sum(CASE WHEN event AND score IS NOT NULL THEN weight * p.wrong_a END) AS wrong_a,
        sum(CASE WHEN event AND score IS NOT NULL THEN weight * wrong END) AS wrong_b,
        sum(CASE WHEN event AND score IS NOT NULL THEN weight * (wrong - p.wrong_a) * (wrong - p.wrong_a) END)
            AS event_squares,
        sum(CASE WHEN NOT event AND score IS NOT NULL THEN weight * (wrong - p.wrong_a) * (wrong - p.wrong_a) END)
            AS non_event_squares
    FROM _logit_routed_placements('_logit_second') AS p
    GROUP BY grp
    HAVING CASE
        WHEN NOT _logit_agree(sum(weight * abs(p.wrong_a) * (score IS NOT NULL)::TINYINT), events::DOUBLE * non_events)
            THEN _logit_unstable('logit_auc_compare')
        ELSE true
    END;

-- register() replaces this one macro, to hand tables that fit in memory to NumPy.
CREATE OR REPLACE MACRO _logit_pair_sums(source) AS TABLE
    SELECT * FROM _logit_placed_pair_sums(source);

CREATE OR REPLACE MACRO _logit_compare_result(sums, level) AS TABLE
    SELECT
        grp,
        0 AS position,
        events + non_events AS n,
        events,
        1 - _logit_ratio(wrong_a, pairs) AS auc_a,
        1 - _logit_ratio(wrong_b, pairs) AS auc_b,
        difference,
        std_error,
        _logit_clamp(difference - margin, -1, 1) AS lower,
        _logit_clamp(difference + margin, -1, 1) AS upper,
        z,
        exp(_logit_log_two_tails(z)) AS p_value,
        n_excluded,
        _logit_delong_note(events, non_events, std_error) AS note
    FROM (
        SELECT *, _logit_critical(level) * std_error AS margin, _logit_ratio(difference, std_error) AS z
        FROM (
            SELECT
                *,
                events::DOUBLE * non_events AS pairs,
                _logit_ratio(wrong_b - wrong_a, pairs) AS difference,
                _logit_delong_error(s, difference) AS std_error
            FROM _logit_or_empty(sums) AS s
        )
    );

--- DeLong's paired test of two scores on the same rows: those where both exist. `difference` is `auc_a - auc_b`, and
--- `p_value` is two-sided.
---
--- Arguments:
---   score_a, score_b: the two scores.
---   level: the confidence level.
--- Columns: n, events, auc_a, auc_b, difference, std_error, lower, upper, z, p_value, n_excluded, note
--- Example:
---   WITH scored (y, champion, challenger) AS (VALUES (1, 0.7, 9), (0, 0.2, 1), (1, 0.3, 8), (0, 0.5, 2))
---   SELECT difference, z FROM logit_auc_compare('scored', y, challenger, champion);
---   => 0.25, 0.7071068
CREATE OR REPLACE MACRO logit_auc_compare(
    tbl, label, score_a, score_b, "by" := NULL, weight := 1, level := 0.95
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_paired(
            'logit_auc_compare',
            _logit_check_level('logit_auc_compare', tbl, level),
            label,
            score_a,
            'score_b',
            score_b,
            "by",
            weight
        )
    ),

    _logit_sums AS MATERIALIZED (SELECT * FROM _logit_pair_sums('_logit_rows')),

    _logit_result AS (SELECT * FROM _logit_compare_result('_logit_sums', level))

    SELECT * FROM _logit_output('logit_auc_compare', '_logit_rows', '_logit_result');
