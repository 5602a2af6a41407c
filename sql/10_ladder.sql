-- The plain reduce step: collapse rows to one block a score, then count what each score would flag.

-- The weight of the rows that meet a condition. Without weights, plain counts are quicker.
CREATE OR REPLACE MACRO _logit_weight_if(condition, weight, arguments) AS
CASE
    WHEN _logit_unweighted(first(arguments)) THEN coalesce(count_if(condition), 0)::BIGINT
    ELSE _logit_sum(weight * condition::TINYINT)
END;

-- Where every row has a label, a difference of counts saves a sum.
CREATE OR REPLACE MACRO _logit_non_events(event, weight, arguments) AS
CASE
    WHEN _logit_unweighted(first(arguments)) THEN count(*) - coalesce(count_if(event), 0)::BIGINT
    ELSE _logit_sum(weight * (NOT event)::TINYINT)
END;

CREATE OR REPLACE MACRO _logit_fractional(weight) AS
CASE WHEN typeof(first(weight)) = 'DOUBLE' THEN bool_or(weight <> floor(weight)) ELSE false END;

-- Columns: grp, score, events, non_events, n_excluded, n_rows, whether any weight is fractional, and the weighted
-- sum of `extra` in each class. The NULL score holds the rows left out.
CREATE OR REPLACE MACRO _logit_blocks(source) AS TABLE
    SELECT
        grp,
        score,
        CASE WHEN score IS NULL THEN 0 ELSE _logit_weight_if(event, weight, arguments) END AS events,
        CASE WHEN score IS NULL THEN 0 ELSE _logit_non_events(event, weight, arguments) END AS non_events,
        CASE WHEN score IS NULL THEN count(*) ELSE 0 END AS n_excluded,
        count(*) AS n_rows,
        _logit_fractional(weight) AS fractional,
        coalesce(sum(weight::DOUBLE * extra * event::TINYINT), 0) AS event_extra,
        coalesce(sum(weight::DOUBLE * extra * (NOT event)::TINYINT), 0) AS non_event_extra
    FROM query_table(source)
    GROUP BY grp, score;

-- What is left of a total. Where fractional weights leave only rounding, nothing is.
CREATE OR REPLACE MACRO _logit_rest(total, part) AS
CASE WHEN typeof(total) = 'DOUBLE' AND part >= total * (1 - 1e-14) THEN 0 ELSE total - part END;

-- Adds to each block the confusion matrix of flagging it and all above it, and the group's count of rows left out.
CREATE OR REPLACE MACRO _logit_ladder(blocks) AS TABLE
    SELECT
        *,
        _logit_rest(all_events, tp) AS fn,
        _logit_rest(all_non_events, fp) AS tn
    FROM (
        SELECT
            *,
            row_number() OVER above AS rung,
            cast_to_type(sum(events) OVER above, events) AS tp,
            cast_to_type(sum(non_events) OVER above, events) AS fp,
            cast_to_type(sum(events) OVER whole, events) AS all_events,
            cast_to_type(sum(non_events) OVER whole, events) AS all_non_events,
            (sum(n_excluded) OVER whole)::BIGINT AS all_excluded
        FROM query_table(blocks)
        WINDOW
            above AS (PARTITION BY grp ORDER BY score DESC NULLS FIRST ROWS UNBOUNDED PRECEDING),
            whole AS (
                PARTITION BY grp
                ORDER BY score DESC NULLS FIRST ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
            )
    );

-- The ladder with a first rung in every group for flagging nobody, whose score is NULL.
CREATE OR REPLACE MACRO _logit_full_ladder(blocks) AS TABLE
    WITH _logit_rungs AS (
        SELECT * FROM query_table(blocks)
        WHERE score IS NOT NULL
        UNION ALL BY NAME
        SELECT * REPLACE (0 AS events, 0 AS non_events) FROM _logit_totals(blocks)
    )

    SELECT * FROM _logit_ladder('_logit_rungs');
