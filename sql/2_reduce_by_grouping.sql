-- The plain way to rank: collapse the rows to a block for each score, then count what each would flag.

-- A block for each score. The NULL score holds the rows left out. It has the sum of any amount that the rows carry.
CREATE OR REPLACE MACRO _logit_tie_groups(source) AS TABLE
    SELECT
        grp,
        score,
        CASE WHEN score IS NULL THEN 0 ELSE _logit_weight_if(event, weight, arguments) END AS events,
        CASE WHEN score IS NULL THEN 0 ELSE _logit_non_events(event, weight, arguments) END AS non_events,
        CASE WHEN score IS NULL THEN count(*) ELSE 0 END AS n_excluded,
        count(*) AS n_rows,
        count_if(event) AS event_rows,
        _logit_fractional(weight) AS fractional,
        sum(COLUMNS('^(weight|expected|.*_cost|.*_squares)$'))
    FROM query_table(source)
    GROUP BY grp, score;

-- What lies `below` a block. Fractional counts are summed anew, as a difference would lose small ones beside large.
CREATE OR REPLACE MACRO _logit_rest(total, above, below) AS
CASE WHEN typeof(total) = 'DOUBLE' THEN cast_to_type(coalesce(below, 0), total) ELSE total - above END;

-- Cumulative counts. Adds to each block its `depth` from the top, the confusion matrix of flagging it and all above it,
-- and its group's totals.
CREATE OR REPLACE MACRO _logit_cumulative(blocks) AS TABLE
    SELECT
        * REPLACE (_logit_rest(all_events, tp, fn) AS fn, _logit_rest(all_non_events, fp, tn) AS tn)
    FROM (
        SELECT
            *,
            row_number() OVER above AS depth,
            cast_to_type(sum(events) OVER above, events) AS tp,
            cast_to_type(sum(non_events) OVER above, events) AS fp,
            sum(events) OVER below AS fn,
            sum(non_events) OVER below AS tn,
            cast_to_type(sum(events) OVER whole, events) AS all_events,
            cast_to_type(sum(non_events) OVER whole, events) AS all_non_events,
            (sum(n_excluded) OVER whole)::BIGINT AS all_excluded
        FROM query_table(blocks)
        WINDOW
            falling AS (PARTITION BY grp ORDER BY score DESC NULLS FIRST),
            above AS (PARTITION BY grp ORDER BY score DESC NULLS FIRST ROWS UNBOUNDED PRECEDING),
            below AS (falling ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING),
            whole AS (falling ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
    );

-- The blocks, with a first one in every group for flagging nobody, whose score is NULL.
CREATE OR REPLACE MACRO _logit_candidates(blocks) AS TABLE
    SELECT * FROM query_table(blocks)
    WHERE score IS NOT NULL
    UNION ALL BY NAME
    SELECT * REPLACE (0 AS events, 0 AS non_events) FROM _logit_totals(blocks);

-- Their cumulative counts.
CREATE OR REPLACE MACRO _logit_with_nobody(blocks) AS TABLE
    WITH _logit_each_candidate AS (SELECT * FROM _logit_candidates(blocks))

    SELECT * FROM _logit_cumulative('_logit_each_candidate');

-- Whether scores repeat enough within groups for a GROUP BY to beat a sort. Either is exact, so a sample may decide.
-- Where even a fortieth of its scores come twice, the table has far fewer scores than rows. With this seed it begins at
-- the first row. The `witness` is a score that a second scan must find too.
CREATE OR REPLACE MACRO _logit_route(source) AS TABLE
    SELECT coalesce(avg(copies) > 1.4 OR 40 * count_if(copies = 2) > count(*), false) AS repeats, max(score) AS witness
    FROM (
        SELECT score, count(*) AS copies
        FROM (SELECT grp, score FROM query_table(source) USING SAMPLE 2 PERCENT (SYSTEM, 4) LIMIT 16384)
        GROUP BY grp, score
    );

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

-- The same by bins of the score. Both labels of a bin get its mean score, which keeps its expected events.
CREATE OR REPLACE MACRO _logit_binned_counts(source, width) AS TABLE
    SELECT grp, (score, label) AS position, score, label, weight
    FROM (
        SELECT
            grp,
            _logit_clamp(sum(weight * number) / sum(weight), min(number), max(number)) AS score,
            unnest([0, 1]) AS label,
            unnest([_logit_sum(weight * (NOT event)::TINYINT), _logit_sum(weight * event::TINYINT)]) AS weight
        FROM query_table(source) AS r
        WHERE r.score IS NOT NULL
        GROUP BY grp, floor(number / width)
    )
    WHERE weight > 0;
