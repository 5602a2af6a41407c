-- Pre-bins: the narrow bins of a feature, from which a search makes its binning.

-- On fewer values the best edges turn on single rows, so those get finer pre-bins.
CREATE OR REPLACE MACRO _logit_most_prebins(n_values) AS
CASE WHEN n_values <= 10000 THEN 10000 WHEN n_values <= 50000 THEN 2000 ELSE 500 END;

-- A value goes to the pre-bin of its middle rank, so that one with many rows stands alone, and the weights' scale does
-- not matter. Of over 1,000 levels only the number is kept, and of `many` numbers only that there are plenty.
CREATE OR REPLACE MACRO _logit_prebins(source, rules, features, levelled, skipped := 0) AS TABLE
    WITH _logit_twinned AS (
        SELECT
            place,
            edges,
            list_transform(edges, lambda edge: _logit_twin(edge)) AS twins,
            codes,
            list_transform(codes, lambda code: _logit_twin(code)) AS code_twins
        FROM query_table(rules)
    ),

    _logit_values AS NOT MATERIALIZED (SELECT * FROM _logit_feature_values(source, features, levelled, skipped)),

    coded AS (
        SELECT
            v.* EXCLUDE (cell),
            _logit_value_code(level, number, codes, code_twins) AS code,
            CASE
                WHEN
                    edges IS NOT NULL
                    THEN coalesce(list_position(twins, number) + 1, _logit_interval_of(number, edges))
            END AS given,
            coalesce(floor(64 * asinh(number)), 0) AS cell
        FROM _logit_stretches('_logit_values', '_logit_twinned') AS v
        INNER JOIN _logit_few('_logit_twinned') USING (place)
    ),

    -- A running sum does not spill, so each cell has its own.
    _logit_sizes AS (
        SELECT
            place, code, cell, sum(copies) OVER whole AS n_values, sum(size) OVER whole AS total,
            sum(size) OVER (PARTITION BY place, code ORDER BY cell ASC) - size AS below
        FROM (
            SELECT place, code, cell, sum(if(many, 1e6, 1)) AS copies, sum(events + non_events)::DOUBLE AS size
            FROM coded
            GROUP BY place, code, cell
        )
        WINDOW whole AS (PARTITION BY place, code)
    ),

    keyed AS (
        SELECT
            c.* REPLACE (CASE WHEN n_values <= 1000 THEN level END AS level),
            CASE
                WHEN c.code <> 0 THEN NULL
                WHEN given IS NOT NULL THEN given
                WHEN n_values <= _logit_most_prebins(n_values) THEN number
                ELSE floor(_logit_most_prebins(n_values) * (below + middle) / total + 1e-9)
            END AS key
        FROM (
            SELECT
                *,
                sum(events + non_events) OVER (rising ROWS UNBOUNDED PRECEDING) - (events + non_events) / 2e0 AS middle
            FROM coded
            WINDOW rising AS (PARTITION BY place, code, cell ORDER BY number ASC)
        ) AS c
        LEFT JOIN _logit_few('_logit_sizes') AS s ON c.place = s.place AND c.code = s.code AND c.cell = s.cell
    )

    SELECT
        place::INTEGER AS place,
        code::INTEGER AS code,
        decode(level) AS level,
        min(number) AS lowest,
        max(highest) AS highest,
        count(*) + count(*) FILTER (number < highest) AS n_values,
        _logit_sum(events) AS events,
        _logit_sum(non_events) AS non_events,
        sum(event_rows)::BIGINT AS event_rows,
        sum(non_event_rows)::BIGINT AS non_event_rows,
        bool_or(fractional) AS fractional
    FROM keyed
    GROUP BY place, code, keyed.level, key
    UNION ALL BY NAME
    SELECT 0 AS place, count(*) FILTER (score IS NULL) AS n_values FROM query_table(source)
    HAVING skipped = 0;

-- The search, which takes and gives JSON. A registered connection replaces this macro.
CREATE OR REPLACE MACRO _logit_best_bins(problem) AS
_logit_fail(
    'logit_binning',
    'the search for bins needs Python. Call it on a connection from dl.connect() or dl.register(con), in dbt, or by '
    'the command duckdb-logit scorecard. Its table then works in any shell.'
)::VARCHAR;
