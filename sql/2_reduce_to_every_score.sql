-- Cumulative counts at every score, for a whole curve. There may be as many as there are rows.

-- Cumulative counts of one group without weights. Rows are sorted as they come, and the last of each score is kept.
-- That saves the GROUP BY, and one of the two running sums, which do not spill.
CREATE OR REPLACE MACRO _logit_cumulative_rows(source) AS TABLE
    SELECT
        grp,
        score,
        depth,
        tp,
        depth - unscored - tp AS fp,
        all_events - tp AS fn,
        scored - all_events - fp AS tn,
        all_events,
        scored - all_events AS all_non_events,
        unscored - 1 AS all_excluded
    FROM (
        SELECT
            grp,
            score,
            row_number() OVER above AS depth,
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

-- Cumulative counts of the blocks of large groups. A running sum keeps a few bytes for each row of its partition, which
-- do not spill. So the sums run within a cell of scores, and those of the cells above and below are added.
CREATE OR REPLACE MACRO _logit_cumulative_by_cell(blocks) AS TABLE
    WITH _logit_numbered AS NOT MATERIALIZED (
        SELECT *, score::DOUBLE AS number, 0 AS code, NULL AS event FROM query_table(blocks)
    ),

    _logit_celled AS NOT MATERIALIZED (
        SELECT (grp, cell) AS grp, score, events, non_events, n_excluded
        FROM _logit_in_cells('_logit_numbered', 9, false)
    ),

    _logit_cell_sums AS (
        SELECT
            c.grp[1] AS grp,
            c.grp[2] AS score,
            _logit_sum(COLUMNS(['events', 'non_events'])),
            sum(n_excluded) AS n_excluded,
            count(*) AS n_blocks
        FROM _logit_celled AS c
        GROUP BY c.grp
    ),

    _logit_around AS (
        SELECT
            * REPLACE (
                lag(tp, 1, 0) OVER falling AS tp,
                lag(fp, 1, 0) OVER falling AS fp,
                (sum(n_blocks) OVER falling)::BIGINT - n_blocks AS depth
            )
        FROM _logit_cumulative('_logit_cell_sums')
        WINDOW falling AS (PARTITION BY grp ORDER BY score DESC NULLS FIRST)
    )

    SELECT
        a.grp, b.score, a.depth + b.depth AS depth, a.tp + b.tp AS tp, a.fp + b.fp AS fp, a.fn + b.fn AS fn,
        a.tn + b.tn AS tn, a.all_events, a.all_non_events, a.all_excluded
    FROM _logit_cumulative('_logit_celled') AS b
    INNER JOIN _logit_few('_logit_around') AS a
        ON _logit_same_group(a.grp, b.grp[1]) AND a.score IS NOT DISTINCT FROM b.grp[2];

-- A group with more blocks than this is large.
CREATE OR REPLACE MACRO _logit_most_blocks() AS
1000000;

CREATE OR REPLACE MACRO _logit_every_score(source) AS TABLE
    WITH route AS MATERIALIZED (
        SELECT
            NOT repeats AND _logit_ungrouped((SELECT grp FROM query_table(source)))
            AND _logit_unweighted((SELECT arguments FROM query_table(source))) AS by_row
        FROM _logit_route(source)
    ),

    _logit_to_collapse AS (SELECT s.* FROM query_table(source) AS s, route WHERE NOT route.by_row),

    _logit_to_sort AS (SELECT s.* FROM query_table(source) AS s, route WHERE route.by_row),

    _logit_collapsed AS MATERIALIZED (SELECT * FROM _logit_tie_groups('_logit_to_collapse')),

    large AS MATERIALIZED (
        SELECT list(hash(grp)) AS keys
        FROM (SELECT grp FROM _logit_collapsed GROUP BY grp HAVING count(*) > _logit_most_blocks())
    ),

    _logit_sized AS NOT MATERIALIZED (
        SELECT c.*, coalesce(list_contains(keys, hash(grp)), false) AS is_large
        FROM _logit_candidates('_logit_collapsed') AS c, large, route
        WHERE NOT route.by_row
    ),

    _logit_of_small AS (SELECT * FROM _logit_sized WHERE NOT is_large),

    _logit_of_large AS NOT MATERIALIZED (SELECT * FROM _logit_sized WHERE is_large)

    SELECT * FROM _logit_cumulative('_logit_of_small')
    UNION ALL BY NAME
    SELECT * FROM _logit_cumulative_by_cell('_logit_of_large')
    UNION ALL BY NAME
    SELECT * FROM _logit_cumulative_rows('_logit_to_sort');
