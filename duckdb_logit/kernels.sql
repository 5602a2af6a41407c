-- Loaded by register() alone, over the macros of the same names. Each hands a sort to NumPy where that is exact and fits.

-- Whether a DOUBLE holds every score of this type, given the largest in size.
CREATE OR REPLACE MACRO _logit_fits_double(score, largest) AS
NOT coalesce(_logit_outsized(score, largest), false);

-- Lists do not spill, and between DuckDB, Arrow and NumPy a row is held several times over.
CREATE OR REPLACE MACRO _logit_fits_memory(n_rows, n_groups) AS
n_rows * 160 < coalesce(TRY(parse_formatted_bytes(current_setting('memory_limit'))), 0) AND n_rows > 500 * n_groups;

CREATE OR REPLACE MACRO _logit_distinct_sums(source, groups, detail) AS TABLE
WITH room AS MATERIALIZED (
    SELECT
        _logit_fits_memory(sum(n_rows), count(*))
        AND _logit_fits_double((SELECT score FROM query_table(source)), max(greatest(highest, -lowest)))
        AND (typeof(min(events)) = 'DOUBLE' OR max(events::DOUBLE * non_events) < 2 ^ 53) AS enough
    FROM query_table(groups)
),

_logit_too_large AS (SELECT g.* FROM query_table(groups) AS g, room WHERE NOT room.enough),

reduced AS (
    SELECT
        grp,
        _logit_unweighted(first(arguments)) AS unweighted,
        _logit_rank_kernel(
            list(number) FILTER (event),
            list(number) FILTER (NOT event),
            CASE WHEN NOT _logit_unweighted(first(arguments)) THEN list(weight::DOUBLE) FILTER (event) END,
            CASE WHEN NOT _logit_unweighted(first(arguments)) THEN list(weight::DOUBLE) FILTER (NOT event) END,
            detail
        ) AS sums
    FROM query_table(source), room
    WHERE room.enough AND score IS NOT NULL
    GROUP BY grp
)

SELECT * FROM _logit_sorted_sums(source, '_logit_too_large')
UNION ALL BY NAME
SELECT
    r.grp,
    CASE WHEN _logit_agree(cast_to_type(sums.non_events, g.events), g.non_events) THEN cast_to_type(sums.events, g.events) ELSE -1 END AS seen,
    cast_to_type(sums.tied, _logit_times(g.events, g.events)) AS tied,
    2 * cast_to_type(sums.not_concordant, tied) + unweighted::INTEGER * _logit_times(g.events, g.events) AS outranked,
    sums.precision_sum,
    sums.widest_gap,
    sums.event_squares,
    sums.non_event_squares
FROM reduced AS r
INNER JOIN query_table(groups) AS g ON _logit_same_group(r.grp, g.grp);

CREATE OR REPLACE MACRO _logit_pair_sums(source) AS TABLE
WITH room AS MATERIALIZED (
    SELECT
        coalesce(
            _logit_fits_memory(1.5 * count(*), approx_count_distinct(grp) + 1)
            AND _logit_fits_double(first(score), max(abs(number)))
            AND _logit_fits_double(first(extra), max(abs(extra::DOUBLE))),
            false
        ) AS enough
    FROM query_table(source)
),

_logit_too_large AS (SELECT s.* FROM query_table(source) AS s, room WHERE NOT room.enough)

SELECT * FROM _logit_sorted_pair_sums('_logit_too_large')
UNION ALL BY NAME
SELECT
    grp,
    _logit_events(event AND score IS NOT NULL, weight, arguments) AS events,
    _logit_events(NOT event AND score IS NOT NULL, weight, arguments) AS non_events,
    count(*) - count(score) AS n_excluded,
    unnest(_logit_pair_kernel(
        list(score::DOUBLE), list(extra::DOUBLE), list(CASE WHEN score IS NULL THEN 0 ELSE (2 * event::DOUBLE - 1) * weight END)
    ))
FROM query_table(source), room
WHERE room.enough
GROUP BY grp;

CREATE OR REPLACE MACRO _logit_separation(scores, amounts, detail) AS
CASE
    WHEN _logit_fits_double(scores[1], greatest(list_max(scores)::DOUBLE, -list_min(scores)::DOUBLE)) THEN invoke(
        lambda s: {
            'gini': _logit_somers_d(s.events * s.non_events - s.not_concordant, s.not_concordant - s.tied, s.events * s.non_events),
            'ks': _logit_ratio(s.widest_gap, s.events * s.non_events)
        },
        _logit_aggregate_kernel(scores::DOUBLE[], amounts, detail)
    )
    ELSE _logit_walked(scores, amounts)
END;
