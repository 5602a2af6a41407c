-- Migration and concentration of rating grades, as in the ECB's instructions for reporting the validation of internal
-- models (February 2019). The sums are grade sums in which every row is an event.

-- The weight and squared weight of each move from place i to j. A NULL j has left the grades, and a NULL i had none.
CREATE OR REPLACE MACRO _logit_moves(sums, grades, sampling) AS TABLE
    SELECT
        grp,
        _logit_grade_place(grades, grade[1]) AS i,
        _logit_grade_place(grades, grade[2]) AS j,
        _logit_sum(events * (i IS NOT NULL)::TINYINT) AS events,
        0 AS non_events,
        sum(if(sampling, event_squares, s.events)) AS squares,
        sum(if(i IS NULL, n_rows, s.n_excluded)) AS n_excluded
    FROM query_table(sums) AS s
    GROUP BY ALL;

-- A cell is tested against its neighbour nearer the diagonal. The variance of the gap in their shares is the ECB's
-- where the squared weights are the counts.
CREATE OR REPLACE MACRO _logit_migration_result(sums, grades, sampling, inferable) AS TABLE
    WITH _logit_moved_rows AS MATERIALIZED (SELECT * FROM _logit_moves(sums, grades, sampling)),

    cells AS (
        SELECT
            t.grp, t.n_excluded, a.i, b.j, coalesce(m.events, 0) AS n, coalesce(m.squares, 0) AS squares,
            s.total, s.all_squares
        FROM _logit_totals('_logit_moved_rows') AS t
        CROSS JOIN (SELECT unnest(range(1, len(grades) + 1))) AS a (i)
        CROSS JOIN (SELECT unnest(range(1, len(grades) + 1))) AS b (j)
        LEFT JOIN _logit_moved_rows AS m ON t.grp IS NOT DISTINCT FROM m.grp AND a.i = m.i AND b.j = m.j
        LEFT JOIN (
            SELECT grp, i, sum(events) AS total, sum(squares) AS all_squares FROM _logit_moved_rows GROUP BY grp, i
        ) AS s ON t.grp IS NOT DISTINCT FROM s.grp AND a.i = s.i
    ),

    tested AS (
        SELECT
            c.*,
            _logit_ratio(q.n - c.n, c.total) AS gap,
            q.squares * (1 - gap) ^ 2 + c.squares * (1 + gap) ^ 2 + (c.all_squares - q.squares - c.squares) * gap ^ 2
                AS spread,
            CASE WHEN inferable AND spread > 1e-12 * c.all_squares THEN gap * c.total / sqrt(spread) END AS z
        FROM cells AS c
        LEFT JOIN cells AS q
            ON c.grp IS NOT DISTINCT FROM q.grp AND c.i = q.i AND c.i <> c.j AND q.j = c.j + sign(c.i - c.j)
    )

    SELECT
        grp,
        (i, j) AS position,
        grades[i] AS grade_before,
        grades[j] AS grade_after,
        n,
        _logit_ratio(n, total) AS share,
        z,
        logit_normal_sf(-z) AS p_value,
        n_excluded,
        coalesce(CASE WHEN share IS NULL THEN 'no rows began in this grade' END, _logit_untyped_note(inferable)) AS note
    FROM tested;

CREATE OR REPLACE MACRO _logit_migration_summary_result(sums, grades) AS TABLE
    SELECT
        grp,
        0 AS position,
        _logit_sum(events) AS n,
        _logit_ratio(sum(events * (j - i)) FILTER (j > i), sum(events * farthest) FILTER (j > i)) AS upper_bandwidth,
        _logit_ratio(sum(events * (i - j)) FILTER (j < i), sum(events * farthest) FILTER (j < i)) AS lower_bandwidth,
        _logit_ratio(sum(if(i = j, events, 0)), sum(events)) AS unchanged_rate,
        coalesce(sum(n_excluded), 0)::BIGINT AS n_excluded,
        CASE
            WHEN n = 0 THEN 'no rows'
            WHEN upper_bandwidth + lower_bandwidth IS NULL THEN 'a bandwidth needs a row that moved that way'
        END AS note
    FROM (SELECT *, greatest(len(grades) - i, i - 1) AS farthest FROM _logit_moves(sums, grades, false))
    GROUP BY ROLLUP(grp)
    HAVING grouping(grp) = _logit_ungrouped(grp)::INTEGER;

CREATE OR REPLACE MACRO _logit_concentration_result(sums, grades, baseline) AS TABLE
    WITH summed AS (
        SELECT
            grp,
            _logit_sum(events * known::TINYINT) AS n,
            coalesce(len(grades), count(*) FILTER (known AND events > 0)) AS n_grades,
            sum(events::DOUBLE * events) FILTER (known) AS squares,
            coalesce(sum(if(known, n_excluded, n_rows)), 0)::BIGINT AS n_excluded
        FROM (
            SELECT
                *,
                if(grades IS NULL, NOT _logit_is_missing(grade), _logit_grade_place(grades, grade) IS NOT NULL) AS known
            FROM query_table(sums)
        )
        GROUP BY ROLLUP(grp)
        HAVING grouping(grp) = _logit_ungrouped(grp)::INTEGER
    )

    SELECT
        grp,
        0 AS position,
        n,
        n_grades,
        cv,
        CASE WHEN n_grades > 1 THEN 1 + ln((cv * cv + 1) / n_grades) / ln(n_grades) END AS herfindahl,
        CASE
            WHEN n_grades > 1
                THEN logit_normal_sf(_logit_ratio(sqrt(n_grades - 1) * (cv - baseline), cv * sqrt(0.5e0 + cv * cv)))
        END AS p_value,
        n_excluded,
        CASE
            WHEN n = 0 THEN 'no rows'
            WHEN n_grades = 1 THEN 'only one grade'
            WHEN cv = 0 AND baseline IS NOT NULL THEN 'the grades are equally full, so there is no test'
        END AS note
    FROM (
        SELECT *, CASE WHEN spread > 1e-14 THEN sqrt(spread) WHEN n > 0 THEN 0 END AS cv
        FROM (SELECT *, n_grades * _logit_ratio(squares, n::DOUBLE * n) - 1 AS spread FROM summed)
    );
