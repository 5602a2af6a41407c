-- The reduce step of the rank statistics.

-- register() replaces this one macro, to hand groups that fit in memory to NumPy.
CREATE OR REPLACE MACRO _logit_distinct_sums(source, groups, detail) AS TABLE
SELECT * FROM _logit_sorted_sums(source, groups);

-- One row a group: events, non_events, n_excluded, pairs, concordant, discordant, tied, and the other sums of the steps.
-- `parts` holds the groups' totals and the sums of their steps, in any number of rows.
CREATE OR REPLACE MACRO _logit_summed_ranks(caller, source, parts) AS TABLE
WITH summed AS (
    SELECT
        grp,
        _logit_sum(events) AS events,
        _logit_sum(non_events) AS non_events,
        coalesce(sum(n_excluded), 0)::BIGINT AS n_excluded,
        _logit_sum(seen) AS seen,
        coalesce(sum(tied), 0) AS tied,
        coalesce(sum(outranked), 0) AS outranked,
        sum(precision_sum) AS precision_sum,
        max(widest_gap) AS widest_gap,
        sum(event_squares) AS event_squares,
        sum(non_event_squares) AS non_event_squares
    FROM query_table(parts)
    GROUP BY GROUPING SETS ((grp), ())
    HAVING grouping(grp) = _logit_ungrouped(grp)::INTEGER
)

SELECT
    * EXCLUDE (seen, outranked),
    _logit_times(events, non_events) AS pairs,
    (outranked - _logit_unweighted((SELECT arguments FROM query_table(source)))::INTEGER * _logit_times(events, events))
    // 2 AS not_concordant,
    greatest(pairs - not_concordant, 0) AS concordant,
    greatest(not_concordant - tied, 0) AS discordant
FROM summed
WHERE CASE WHEN _logit_agree(seen, events) THEN true ELSE _logit_unstable(caller) END;

-- The first rows pick the route. Either is exact, so they decide the time alone.
CREATE OR REPLACE MACRO _logit_rank_sums(caller, source, detail := false, one_pass := false) AS TABLE
WITH route AS MATERIALIZED (
    SELECT coalesce(sum(copies), 0) < 30000 OR count_if(copies > 1) > 0.01 * count(*) AS repeats
    FROM (
        SELECT count(*) AS copies
        FROM (SELECT grp, score FROM query_table(source) WHERE NOT one_pass LIMIT 30000)
        GROUP BY grp, score
    )
),

_logit_repeating AS (SELECT s.* FROM query_table(source) AS s, route WHERE route.repeats),

_logit_by_score AS MATERIALIZED (SELECT * FROM _logit_blocks('_logit_repeating')),

_logit_groups AS MATERIALIZED (
    SELECT
        grp,
        _logit_events(event AND score IS NOT NULL, weight, arguments) AS events,
        CASE
            WHEN _logit_unweighted(first(arguments)) THEN count(score) - events
            ELSE _logit_sum(weight * (NOT event AND score IS NOT NULL)::TINYINT)
        END AS non_events,
        count(*) - count(score) AS n_excluded,
        count(score) AS n_rows,
        min(CASE WHEN isfinite(score::DOUBLE) THEN score::DOUBLE END) AS lowest,
        max(CASE WHEN isfinite(score::DOUBLE) THEN score::DOUBLE END) AS highest
    FROM query_table(source), route
    WHERE NOT route.repeats AND NOT one_pass
    GROUP BY grp
),

_logit_parts AS (
    SELECT grp, events, non_events, n_excluded FROM _logit_by_score
    UNION ALL
    SELECT grp, events, non_events, n_excluded FROM _logit_groups
    UNION ALL BY NAME
    SELECT * FROM _logit_tied_sums('_logit_by_score', source)
    UNION ALL BY NAME
    SELECT * FROM _logit_distinct_sums(source, '_logit_groups', detail)
)

SELECT * FROM _logit_summed_ranks(caller, source, '_logit_parts');
