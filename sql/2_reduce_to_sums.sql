-- The summaries that are plain sums over the rows.

-- Likelihood sums.
CREATE OR REPLACE MACRO _logit_likelihood_sums(source, clip) AS TABLE
    WITH _logit_chances AS MATERIALIZED (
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
        GROUP BY grp
    )

    SELECT * FROM _logit_or_empty('_logit_chances');

-- Likelihood-ratio sums. The larger model's probability comes as `extra`.
CREATE OR REPLACE MACRO _logit_ratio_sums(source) AS TABLE
    WITH _logit_differences AS MATERIALIZED (
        SELECT
            grp,
            _logit_weight_if(event AND score IS NOT NULL, weight, arguments) AS events,
            _logit_weight_if(NOT event AND score IS NOT NULL, weight, arguments) AS non_events,
            count(*) - count(score) AS n_excluded,
            sum(weight * (full_chance - restricted_chance)) AS gain,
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

    SELECT * FROM _logit_or_empty('_logit_differences');

-- Flagged sums. The threshold comes as `extra`.
CREATE OR REPLACE MACRO _logit_flagged_sums(source) AS TABLE
    WITH _logit_sides AS MATERIALIZED (
        SELECT
            grp,
            _logit_weight_if(event AND score IS NOT NULL, weight, arguments) AS events,
            _logit_weight_if(NOT event AND score IS NOT NULL, weight, arguments) AS non_events,
            count(*) - count(score) AS n_excluded,
            _logit_weight_if(event AND flagged, weight, arguments) AS tp,
            _logit_weight_if(NOT event AND flagged, weight, arguments) AS fp,
            _logit_sum(weight * (event AND NOT coalesce(flagged, score IS NULL))::TINYINT) AS fn,
            _logit_sum(weight * (NOT event AND NOT coalesce(flagged, score IS NULL))::TINYINT) AS tn,
            _logit_threshold('logit_confusion', max(cut), first(score)) AS threshold
        FROM (
            SELECT *, score >= cut AS flagged
            FROM (SELECT *, _logit_numeric('logit_confusion', 'threshold', extra) AS cut FROM query_table(source))
        )
        GROUP BY grp
        HAVING CASE
            WHEN min(cut) < max(cut) OR count(cut) NOT IN (0, count(*))
                THEN _logit_fail('logit_confusion', concat(
                    'threshold must be the same throughout a group, but found ', max(cut), ' and ',
                    coalesce(nullif(min(cut), max(cut))::VARCHAR, 'NULL'), '. Add what it depends on to by.'
                ))
            ELSE true
        END
    )

    SELECT * FROM _logit_or_empty('_logit_sides');

-- The same from blocks that the threshold does not fall inside, as another engine gives them.
CREATE OR REPLACE MACRO _logit_flagged_blocks(blocks, cut) AS TABLE
    SELECT
        grp,
        _logit_sum(events) AS events,
        _logit_sum(non_events) AS non_events,
        coalesce(sum(n_excluded), 0)::BIGINT AS n_excluded,
        _logit_sum(b.events * (score >= cut)::TINYINT) AS tp,
        _logit_sum(b.non_events * (score >= cut)::TINYINT) AS fp,
        _logit_sum(b.events * ((score >= cut) IS NOT TRUE)::TINYINT) AS fn,
        _logit_sum(b.non_events * ((score >= cut) IS NOT TRUE)::TINYINT) AS tn,
        CASE WHEN count(*) > 0 THEN _logit_threshold('logit_confusion', cut, first(score)) END AS threshold
    FROM query_table(blocks) AS b
    GROUP BY ROLLUP(grp)
    HAVING grouping(grp) = _logit_ungrouped(grp)::INTEGER;

-- Grade sums. The grade comes as `extra`.
CREATE OR REPLACE MACRO _logit_grade_sums(caller, source) AS TABLE
    SELECT
        grp,
        extra AS grade,
        _logit_weight_if(event AND score IS NOT NULL, weight, arguments) AS events,
        _logit_weight_if(NOT event AND score IS NOT NULL, weight, arguments) AS non_events,
        sum(weight * number) AS expected,
        sum(CASE WHEN score IS NOT NULL THEN COLUMNS('_squares$') END),
        count(*) AS n_rows,
        count(*) - count(score) AS n_excluded
    FROM _logit_squared(source)
    WHERE _logit_unquoted(caller, 'grade', arguments, extra)
    GROUP BY grp, extra;

-- The same with no score or weight, from the `copies` of each group, grade and label.
CREATE OR REPLACE MACRO _logit_tallied_grades(caller, tallies) AS TABLE
    SELECT
        grp,
        grade,
        _logit_sum(copies * (event IS TRUE)::TINYINT) AS events,
        _logit_sum(copies * (event IS FALSE)::TINYINT) AS non_events,
        events::DOUBLE AS event_squares,
        _logit_sum(copies) AS n_rows,
        n_rows - events - non_events AS n_excluded
    FROM (SELECT *, _logit_event(caller, label) AS event FROM query_table(tallies))
    GROUP BY grp, grade;

-- Residual sums.
CREATE OR REPLACE MACRO _logit_residual_sums(source) AS TABLE
    SELECT
        grp,
        sum(weight * (event::DOUBLE - number) * (1 - 2 * number)) AS residual,
        sum(weight * (1 - 2 * number) * (1 - 2 * number) * number * (1 - number)) AS variance,
        sum(weight * (1 - 2 * number) * (1 - 2 * number) * number * number * (1 - number)) AS leaning,
        count_if(number = (NOT event)::DOUBLE) AS n_impossible
    FROM query_table(source)
    GROUP BY grp;
