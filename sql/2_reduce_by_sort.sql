-- Ranking by one window over the rows, for scores that are mostly distinct.

-- Adds to each row of a group's `id`, from the highest score down: its `place`, the `share` of the rows at or above it,
-- and the sums of `amount` at or above it and at it. Only those that are read are computed. Without groups there is
-- no partition, as a constant one would cost a quarter more.
CREATE OR REPLACE MACRO _logit_ranked(source) AS TABLE
    SELECT
        *,
        CASE WHEN _logit_ungrouped(grp) THEN rank() OVER whole ELSE rank() OVER grouped END AS place,
        CASE WHEN _logit_ungrouped(grp) THEN cume_dist() OVER whole ELSE cume_dist() OVER grouped END AS share,
        CASE WHEN _logit_ungrouped(grp) THEN sum(amount) OVER whole ELSE sum(amount) OVER grouped END AS amount_through,
        CASE
            WHEN _logit_ungrouped(grp) THEN sum(amount) OVER (whole RANGE CURRENT ROW)
            ELSE sum(amount) OVER (grouped RANGE CURRENT ROW)
        END AS amount_tied
    FROM query_table(source)
    WINDOW whole AS (ORDER BY score DESC), grouped AS (PARTITION BY id ORDER BY score DESC);

-- A power of two that brings a total near 2^61, as running sums are far quicker over integers. Whole weights stay as
-- they are. It is undone with //, which keeps a BIGINT whole and does not round a DOUBLE.
CREATE OR REPLACE MACRO _logit_units(total) AS
cast_to_type(CASE WHEN typeof(total) = 'BIGINT' THEN 1 ELSE 2 ^ (61 - ceil(log2(greatest(total, 1e-280)))) END, total);

-- One row an event. `through` is what lies at or above it and `peers` what ties with it: the non-events' weight, or
-- without weights all the rows, which ranks give with no running sum.
-- `classes` has each group's totals, its `units`, and an `id` that is quicker to sort than the group itself.
CREATE OR REPLACE MACRO _logit_sorted_events(source, classes) AS TABLE
    WITH _logit_to_rank AS (
        SELECT
            t.grp,
            id,
            event,
            score,
            arguments,
            weight,
            (weight * (NOT event)::TINYINT * units)::BIGINT AS amount
        FROM query_table(source) AS r
        INNER JOIN query_table(classes) AS t ON _logit_same_group(r.grp, t.grp)
        WHERE score IS NOT NULL
    )

    SELECT
        t.grp,
        t.id,
        score,
        arguments,
        t.events AS all_events,
        t.non_events AS all_non_events,
        CASE WHEN _logit_unweighted(arguments) THEN 1 ELSE weight END AS amount,
        CASE
            WHEN _logit_unweighted(arguments) THEN (share * (t.events + t.non_events))::BIGINT
            ELSE amount_through::BIGINT // units
        END AS through,
        CASE WHEN _logit_unweighted(arguments) THEN through - place + 1 ELSE amount_tied::BIGINT // units END AS peers
    FROM _logit_ranked('_logit_to_rank') AS r
    INNER JOIN query_table(classes) AS t ON _logit_ungrouped(t.grp) OR r.id = t.id
    WHERE event;

-- Pair counts need no second sort. Without weights they include the events' pairs among themselves: `own`, the square
-- of each tie group's events, is taken off here, and the square of all the events by the caller.
CREATE OR REPLACE MACRO _logit_sorted_pairs(sorted) AS TABLE
    SELECT grp, seen, tied - own AS tied, 2 * outranked - own AS outranked
    FROM (
        SELECT
            grp,
            CASE WHEN _logit_unweighted(arguments) AND peers > 1 THEN through END AS tie,
            sum(amount) AS seen,
            _logit_unweighted(first(arguments))::INTEGER * seen * CASE WHEN tie > 0 THEN seen ELSE 1 END AS own,
            CASE WHEN _logit_unweighted(first(arguments)) THEN sum(peers) ELSE sum(_logit_times(amount, peers)) END
                AS tied,
            CASE WHEN _logit_unweighted(first(arguments)) THEN sum(through) ELSE sum(_logit_times(amount, through)) END
                AS outranked
        FROM query_table(sorted)
        GROUP BY grp, tie
    );

-- The events with the cumulative counts of their tie groups, by a second sort of the events alone.
CREATE OR REPLACE MACRO _logit_sorted_counts(sorted) AS TABLE
    SELECT
        grp,
        amount,
        all_events,
        all_non_events,
        CASE WHEN _logit_unweighted(arguments) THEN (share * all_events)::BIGINT ELSE amount_through::DOUBLE END AS tp,
        CASE WHEN _logit_unweighted(arguments) THEN tp - place + 1 ELSE amount_tied::DOUBLE END AS events,
        CASE WHEN _logit_unweighted(arguments) THEN through - tp::BIGINT ELSE through END AS fp,
        CASE WHEN _logit_unweighted(arguments) THEN peers - events::BIGINT ELSE peers END AS non_events
    FROM _logit_ranked(sorted);
