-- The reduce step of the rank statistics.

-- One row a group: events, non_events, n_excluded, pairs, concordant, discordant, tied, and the other sums of
-- the steps.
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
        GROUP BY ROLLUP(grp)
        HAVING grouping(grp) = _logit_ungrouped(grp)::INTEGER
    )

    SELECT
        * EXCLUDE (seen, outranked),
        _logit_times(events, non_events) AS pairs,
        (
            outranked
            - _logit_unweighted((SELECT arguments FROM query_table(source)))::INTEGER * _logit_times(events, events)
        )
        // 2 AS not_concordant,
        greatest(pairs - not_concordant, 0) AS concordant,
        greatest(not_concordant - tied, 0) AS discordant
    FROM summed
    WHERE CASE WHEN _logit_agree(seen, events) THEN true ELSE _logit_unstable(caller) END;

-- By the first rows and by some from further in: whether many scores repeat within groups, and how many groups there
-- are. A small table counts as repeating. It is `tied` if its scores repeat, or if a few of them hold most rows.
CREATE OR REPLACE MACRO _logit_route(source) AS TABLE
    SELECT
        coalesce(max(n_rows), 0) < 30000 OR bool_and(has_repeats) AS repeats,
        repeats OR bool_and(n_scores < 0.25 * n_rows) AS tied,
        coalesce(max(n_groups), 0) AS n_groups
    FROM (
        SELECT
            sum(copies) AS n_rows,
            count(*) AS n_scores,
            count_if(copies > 1) > 0.01 * n_scores AS has_repeats,
            count(DISTINCT grp) AS n_groups
        FROM (
            SELECT part, grp, count(*) AS copies
            FROM (
                (SELECT 1 AS part, grp, score FROM query_table(source) LIMIT 30000)
                UNION ALL
                (SELECT 2 AS part, grp, score FROM query_table(source) USING SAMPLE 1 PERCENT (SYSTEM, 1) LIMIT 30000)
            )
            GROUP BY part, grp, score
        )
        GROUP BY part
    );

CREATE OR REPLACE MACRO _logit_tied_parts(source) AS TABLE
    WITH _logit_by_score AS MATERIALIZED (SELECT * FROM _logit_blocks(source))

    SELECT grp, events, non_events, n_excluded FROM _logit_by_score
    UNION ALL BY NAME
    SELECT * FROM _logit_tied_sums('_logit_by_score', source);

-- Either route is exact, so the samples decide the time alone. The route not taken reads nothing.
CREATE OR REPLACE MACRO _logit_routed_parts(source) AS TABLE
    WITH route AS MATERIALIZED (SELECT tied FROM _logit_route(source)),

    _logit_repeating AS (SELECT s.* FROM query_table(source) AS s, route WHERE route.tied),

    _logit_groups AS MATERIALIZED (
        SELECT
            grp,
            _logit_weight_if(event AND score IS NOT NULL, weight, arguments) AS events,
            CASE
                WHEN _logit_unweighted(first(arguments)) THEN count(score) - events
                ELSE _logit_sum(weight * (NOT event AND score IS NOT NULL)::TINYINT)
            END AS non_events,
            count(*) - count(score) AS n_excluded,
            count(score) AS n_rows,
            min(CASE WHEN isfinite(number) THEN number END) AS lowest,
            max(CASE WHEN isfinite(number) THEN number END) AS highest
        FROM query_table(source), route
        WHERE NOT route.tied
        GROUP BY grp
    )

    SELECT grp, events, non_events, n_excluded FROM _logit_groups
    UNION ALL BY NAME
    SELECT * FROM _logit_tied_parts('_logit_repeating')
    UNION ALL BY NAME
    SELECT * FROM _logit_sorted_sums(source, '_logit_groups');

-- The Python helpers put a kernel in this macro's place. `detail` tells it whether more than pair counts is wanted.
CREATE OR REPLACE MACRO _logit_rank_sums(caller, source, detail := false, one_pass := false) AS TABLE
    WITH _logit_tied AS (SELECT * FROM _logit_tied_parts(source)),

    _logit_routed AS (SELECT * FROM _logit_routed_parts(source))

    SELECT * FROM _logit_summed_ranks(caller, source, CASE WHEN one_pass THEN '_logit_tied' ELSE '_logit_routed' END);
