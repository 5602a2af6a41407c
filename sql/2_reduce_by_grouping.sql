-- The plain way to rank: collapse the rows to a block for each score, then count what each would flag.

-- A block for each score. The NULL score holds the rows left out.
CREATE OR REPLACE MACRO _logit_tie_groups(source) AS TABLE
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

-- Cumulative counts. Adds to each block its `depth` from the top, the confusion matrix of flagging it and all above it,
-- and its group's totals.
CREATE OR REPLACE MACRO _logit_cumulative(blocks) AS TABLE
    SELECT
        *,
        _logit_rest(all_events, tp) AS fn,
        _logit_rest(all_non_events, fp) AS tn
    FROM (
        SELECT
            *,
            row_number() OVER above AS depth,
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

-- The cumulative counts, with a first row in every group for flagging nobody, whose score is NULL.
CREATE OR REPLACE MACRO _logit_with_nobody(blocks) AS TABLE
    WITH _logit_candidates AS (
        SELECT * FROM query_table(blocks)
        WHERE score IS NOT NULL
        UNION ALL BY NAME
        SELECT * REPLACE (0 AS events, 0 AS non_events) FROM _logit_totals(blocks)
    )

    SELECT * FROM _logit_cumulative('_logit_candidates');

-- Whether scores repeat enough within groups for a GROUP BY to beat a sort. Either is exact, so a sample may decide.
-- With this seed it begins at the first row. The `witness` is a score that a second scan must find too.
CREATE OR REPLACE MACRO _logit_route(source) AS TABLE
    SELECT approx_count_distinct(hash(grp, score)) < 0.7e0 * count(*) AS repeats, max(score) AS witness
    FROM (SELECT grp, score FROM query_table(source) USING SAMPLE 2 PERCENT (SYSTEM, 4) LIMIT 16384);

CREATE OR REPLACE MACRO _logit_label_counts(source) AS TABLE
    SELECT
        grp,
        (score, event) AS position,
        score,
        event::INTEGER AS label,
        _logit_sum(weight) AS weight
    FROM query_table(source)
    WHERE score IS NOT NULL
    GROUP BY grp, score, event;
