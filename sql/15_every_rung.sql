-- The full ladder of every score, for the results that have a row each.

-- For one group without weights. Rows are sorted as they come, and the last of each score is kept. That saves the
-- GROUP BY, and one of the two running sums, which do not spill.
CREATE OR REPLACE MACRO _logit_row_ladder(source) AS TABLE
    SELECT
        grp,
        score,
        rung,
        tp,
        rung - unscored - tp AS fp,
        all_events - tp AS fn,
        scored - all_events - fp AS tn,
        all_events,
        scored - all_events AS all_non_events,
        unscored - 1 AS all_excluded
    FROM (
        SELECT
            grp,
            score,
            row_number() OVER above AS rung,
            (sum(events) OVER above)::BIGINT AS tp,
            (sum(events) OVER whole)::BIGINT AS all_events,
            count(score) OVER whole AS scored,
            count(*) OVER whole - scored AS unscored
        FROM (
            SELECT grp, score, (event AND score IS NOT NULL)::TINYINT AS events FROM query_table(source)
            UNION ALL
            SELECT NULL, NULL, 0::TINYINT
        )
        -- A window with no partition at all needs more memory.
        WINDOW
            above AS (PARTITION BY grp ORDER BY score DESC NULLS FIRST ROWS UNBOUNDED PRECEDING),
            whole AS (
                PARTITION BY grp
                ORDER BY score DESC NULLS FIRST ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
            )
        -- Without rows this drops the row for flagging nobody too.
        QUALIFY score IS DISTINCT FROM lead(score) OVER above
    );

CREATE OR REPLACE MACRO _logit_every_rung(source) AS TABLE
    WITH route AS MATERIALIZED (
        SELECT
            NOT tied AND _logit_ungrouped((SELECT grp FROM query_table(source)))
            AND _logit_unweighted((SELECT arguments FROM query_table(source))) AS by_row
        FROM _logit_route(source)
    ),

    _logit_to_collapse AS (SELECT s.* FROM query_table(source) AS s, route WHERE NOT route.by_row),

    _logit_to_sort AS (SELECT s.* FROM query_table(source) AS s, route WHERE route.by_row),

    _logit_every AS MATERIALIZED (SELECT * FROM _logit_blocks('_logit_to_collapse'))

    SELECT l.* FROM _logit_full_ladder('_logit_every') AS l, route
    WHERE NOT route.by_row
    UNION ALL BY NAME
    SELECT * FROM _logit_row_ladder('_logit_to_sort');
