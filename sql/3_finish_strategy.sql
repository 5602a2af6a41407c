-- What approving from a cut-off would give.

-- About twenty multiples of 1, 2 or 5 times a power of ten, over the range of the scores of some rows or blocks.
CREATE OR REPLACE MACRO _logit_round_cutoffs(scored) AS TABLE
    SELECT
        list_transform(
            range(floor(lowest / step + 1e-9)::BIGINT, floor(highest / step + 1e-9)::BIGINT + 1),
            lambda i: printf('%.15g', i * step)::DOUBLE
        ) AS cutoffs
    FROM (
        SELECT *, 10 ^ floor(size) * [1, 2, 5, 10][1 + round(3 * (size - floor(size)))::INTEGER] AS step
        FROM (
            SELECT *, log10(if(highest > lowest, (highest - lowest) / 20, greatest(abs(highest) / 100, 1e-9))) AS size
            FROM (
                SELECT coalesce(min(score::DOUBLE), 0) AS lowest, coalesce(max(score::DOUBLE), 0) AS highest
                FROM query_table(scored)
                WHERE isfinite(score::DOUBLE)
            )
        )
    );

-- The list in the one cell of `listed`, or else those.
CREATE OR REPLACE MACRO _logit_chosen_cutoffs(listed, scored) AS TABLE
    SELECT coalesce(given, (FROM _logit_round_cutoffs(scored))) FROM query_table(listed) AS t (given);

CREATE OR REPLACE MACRO _logit_strategy_result(blocks, listed) AS TABLE
    SELECT
        grp,
        position,
        threshold AS cutoff,
        tp + fp AS approved,
        _logit_ratio(tp + fp, tp + fp + fn + tn) AS approval_rate,
        _logit_ratio(tp, tp + fp) AS bad_rate_approved,
        _logit_ratio(fn, fn + tn) AS bad_rate_declined,
        _logit_ratio(tp - lead(tp, 1, 0) OVER rising, tp + fp - lead(tp + fp, 1, 0) OVER rising) AS marginal_bad_rate,
        all_excluded AS n_excluded
    FROM _logit_matrices_at(blocks, (FROM query_table(listed)))
    WINDOW rising AS (PARTITION BY grp ORDER BY threshold ASC NULLS LAST);

-- From tie groups of a score of twice the old decision plus the new one.
CREATE OR REPLACE MACRO _logit_swap_result(counts) AS TABLE
    SELECT
        t.grp,
        -cell AS position,
        cell >= 2 AS old_approved,
        cell % 2 = 1 AS new_approved,
        coalesce(c.events + c.non_events, 0) AS n,
        coalesce(c.events, 0) AS events,
        _logit_ratio(c.events, n) AS event_rate,
        t.n_excluded
    FROM _logit_totals(counts) AS t
    CROSS JOIN (SELECT unnest(range(4))) AS cells (cell)
    LEFT JOIN query_table(counts) AS c ON t.grp IS NOT DISTINCT FROM c.grp AND cell = c.score;
