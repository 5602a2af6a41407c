-- Histogram, then refine: exact blocks with no large sort.
--
-- _logit_cells counts the rows in a few thousand ordered cells. A statistic then marks as `split` the cells that can
-- hold its answer, and _logit_refine reads the table again to break only those into one block a score.

-- The factor that rounds to `bits` binary digits. Groups multiply the cells, so they get coarser ones.
CREATE OR REPLACE MACRO _logit_splitter(grp, bits) AS
1 + 2 ^ (CASE WHEN _logit_ungrouped(grp) THEN 53 ELSE 55 END - bits);

-- A cell is a number rounded to its leading binary digits (Veltkamp's split), which keeps the order at any scale.
-- Beyond those lie cells for single values: special codes (code 1, 2, ...) above, and categories (code -1) below.
-- Such rows come with an x of NaN, so that ordinary ones pay for one test only.
CREATE OR REPLACE MACRO _logit_cell(score, x, scaled, code) AS
CASE
    WHEN abs(x) < 2 ^ 900 THEN scaled - (scaled - x)
    WHEN code > 0 THEN code * 2 ^ 950
    WHEN code < 0 AND score IS NOT NULL THEN (hash(score) + 2 ^ 64) * -(2 ^ 900)
    WHEN score IS NOT NULL THEN sign(x) * 2 ^ 900
END;

-- The rows with their cells, on the grid that one row of `origin` and `splitter` gives.
CREATE OR REPLACE MACRO _logit_in_cells(source, grid) AS TABLE
    SELECT *, _logit_cell(score, x, scaled, code) AS cell
    FROM
        (
            SELECT *, x * splitter AS scaled
            FROM (SELECT *, number - origin AS x FROM query_table(source), query_table(grid))
        );

-- A block for each cell, with its `highest` score too, and the cell, origin and splitter that placed it.
-- With `keep_missing`, rows that have a label and no score are counted, in the NULL cell, rather than left out.
CREATE OR REPLACE MACRO _logit_cells(source, bits, keep_missing := false, recentre := true) AS TABLE
    WITH _logit_grid AS MATERIALIZED (
        SELECT _logit_origin(number) AS origin, _logit_splitter(first(grp), bits) AS splitter
        FROM (SELECT grp, number FROM query_table(source) WHERE recentre LIMIT 2000)
    )

    SELECT
        grp,
        cell,
        min(score) AS score,
        max(score) AS highest,
        CASE WHEN cell IS NULL AND NOT keep_missing THEN 0 ELSE _logit_weight_if(event, weight, arguments) END
            AS events,
        CASE
            WHEN cell IS NULL AND NOT keep_missing THEN 0
            WHEN keep_missing AND _logit_unweighted(first(arguments)) THEN count(event) - events
            ELSE _logit_non_events(event, weight, arguments)
        END AS non_events,
        CASE WHEN keep_missing THEN count(*) - count(event) WHEN cell IS NULL THEN count(*) ELSE 0 END AS n_excluded,
        count(*) AS n_rows,
        coalesce(sum(weight::DOUBLE * extra * event::TINYINT), 0) AS event_extra,
        coalesce(sum(weight::DOUBLE * extra * (NOT event)::TINYINT), 0) AS non_event_extra,
        _logit_fractional(weight) AS fractional,
        CASE WHEN cell > 2 ^ 901 THEN (cell / 2 ^ 950)::INTEGER WHEN cell < -(2 ^ 901) THEN -1 ELSE 0 END AS code,
        (SELECT origin FROM _logit_grid) AS origin,
        _logit_splitter(grp, bits) AS splitter
    FROM _logit_in_cells(source, '_logit_grid')
    GROUP BY grp, cell;

-- One value to look a group's cell up by. Groups share their cells, so the cell alone would find long chains.
CREATE OR REPLACE MACRO _logit_cell_key(grp, cell) AS
CASE WHEN _logit_ungrouped(grp) THEN cell ELSE hash(grp, cell)::DOUBLE END;

-- The marked cells again, with each `split` one replaced by a block for each of its scores.
CREATE OR REPLACE MACRO _logit_refine(caller, source, marked) AS TABLE
    WITH wanted AS MATERIALIZED (SELECT * FROM query_table(marked) WHERE split AND score < highest),

    _logit_same_grid AS (SELECT origin, splitter FROM wanted LIMIT 1),

    _logit_wanted_rows AS (
        SELECT r.* FROM _logit_in_cells(source, '_logit_same_grid') AS r
        SEMI JOIN wanted AS w
            ON
                _logit_cell_key(r.grp, r.cell) = _logit_cell_key(w.grp, w.cell)
                AND (_logit_ungrouped(r.grp) OR r.cell = w.cell AND r.grp IS NOT DISTINCT FROM w.grp)
    ),

    exact AS MATERIALIZED (SELECT *, 0 AS code FROM _logit_tie_groups('_logit_wanted_rows'))

    SELECT * FROM exact
    UNION ALL BY NAME
    SELECT grp, score, code, events, non_events, n_excluded, n_rows, fractional, event_extra, non_event_extra
    FROM query_table(marked)
    WHERE (split AND score < highest) IS NOT TRUE
    UNION ALL BY NAME
    SELECT NULL AS grp
    FROM (SELECT (sum(n_rows), min(score), max(highest)) AS seen FROM wanted) AS first_pass,
        (SELECT (sum(n_rows), min(score), max(score)) AS seen FROM exact) AS second_pass
    WHERE CASE WHEN first_pass.seen IS DISTINCT FROM second_pass.seen THEN _logit_unstable(caller) ELSE false END;
