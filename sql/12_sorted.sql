-- Rank sums for scores that are mostly distinct.
--
-- DuckDB sorts a lone 32-bit integer twice as fast as a DOUBLE with its label, and a PARTITION BY costs as much again.
-- So group, score and label are packed into one key: twice the cell, plus 1 for a non-event. Cells never reverse the
-- order of scores, so an event alone in its cell is placed exactly. The few cells that an event shares with another
-- row are read again and ranked by their true scores.

-- A power of two that brings a total near 2^61. Running sums are far quicker over integers, and whole weights
-- stay exact.
-- It is undone with //, which keeps a BIGINT whole and does not round a DOUBLE.
CREATE OR REPLACE MACRO _logit_units(total) AS
cast_to_type(CASE WHEN typeof(total) = 'BIGINT' THEN 1 ELSE 2 ^ (61 - ceil(log2(greatest(total, 1e-280)))) END, total);

-- Gives each group a run of cells, as equal slots in proportion to its rows, and the totals of the groups before it.
CREATE OR REPLACE MACRO _logit_layout(groups) AS TABLE
    SELECT
        grp,
        events AS all_events,
        non_events AS all_non_events,
        coalesce(lowest, 0) AS lowest,
        event_units,
        non_event_units,
        slot_size,
        (sum(slots) OVER so_far)::BIGINT AS end_slot,
        end_slot - slots AS first_slot,
        end_slot * slot_size - 1e0 AS last_cell,
        (slots * slot_size - 1) / greatest(sqrt(sqrt(highest - lowest)), 1e-100) AS stretch,
        (sum(n_rows) OVER so_far - n_rows)::BIGINT AS rows_before,
        sum((events * event_units)::BIGINT) OVER so_far - (events * event_units)::BIGINT AS events_before,
        sum((non_events * non_event_units)::BIGINT) OVER so_far
        - (non_events * non_event_units)::BIGINT AS non_events_before
    FROM (
        SELECT
            *,
            ceil(n_rows::DOUBLE / sum(n_rows) OVER () * count(*) OVER ())::BIGINT AS slots,
            2000000000 // (2 * count(*) OVER () - 1) AS slot_size,
            _logit_units(events) AS event_units,
            _logit_units(non_events) AS non_event_units
        FROM query_table(groups)
        WHERE n_rows > 0
    )
    WINDOW so_far AS (ORDER BY grp ASC NULLS LAST ROWS UNBOUNDED PRECEDING);

CREATE OR REPLACE MACRO _logit_sorted_sums(source, groups) AS TABLE
    WITH layout AS MATERIALIZED (SELECT * FROM _logit_layout(groups)),

    -- The fourth root spreads skewed scores over the cells. Square roots are correctly rounded, so they keep the order.
    placed AS NOT MATERIALIZED (
        SELECT
            coalesce(
                TRY_CAST(g.last_cell - sqrt(sqrt(abs(r.score::DOUBLE - g.lowest))) * g.stretch AS UINTEGER),
                CASE WHEN r.score::DOUBLE = 'infinity' THEN g.first_slot * g.slot_size ELSE g.last_cell END::UINTEGER
            ) AS grp,
            r.* EXCLUDE (grp),
            CASE WHEN r.event THEN g.event_units ELSE g.non_event_units END AS units
        FROM query_table(source) AS r
        INNER JOIN layout AS g ON _logit_same_group(r.grp, g.grp)
        WHERE r.score IS NOT NULL
    ),

    ranked AS (
        SELECT
            key,
            CASE WHEN _logit_unweighted(arguments) THEN 1 ELSE amount END AS own,
            row_number() OVER sorted AS position,
            sum(own * (1 - (key & 1)::BIGINT)) OVER sorted AS event_weight,
            sum(own * (key & 1)::BIGINT) OVER sorted AS non_event_sum,
            lag(key) OVER sorted = key OR lead(key) OVER sorted <= key | 1 AS shared
        FROM
            (
                SELECT (grp + grp) | (NOT event)::UINTEGER AS key, (weight * units)::BIGINT AS amount, arguments
                FROM placed
            )
        WINDOW sorted AS (ORDER BY key ASC ROWS UNBOUNDED PRECEDING)
        QUALIFY key & 1 = 0
    ),

    -- Without weights, sorting the events again costs less than a running sum over every row.
    counted AS (
        SELECT
            *,
            (key >> 1)::BIGINT AS cell,
            cell // (SELECT min(slot_size) FROM layout) AS slot,
            CASE
                WHEN _logit_unweighted((SELECT arguments FROM placed)) THEN row_number() OVER (ORDER BY key ASC)
                ELSE event_weight
            END AS event_sum
        FROM ranked
    ),

    slots AS MATERIALIZED (SELECT *, unnest(range(first_slot, end_slot)) AS slot FROM layout),

    -- Each shared cell is summed apart, under its own number. All other events are summed by slot, under -1 - slot.
    _logit_lone_steps AS (
        SELECT
            CASE WHEN e.shared THEN e.cell ELSE -1 - g.slot END AS grp,
            CASE WHEN _logit_unweighted((SELECT arguments FROM placed)) THEN 1 ELSE e.own // g.event_units END
                AS events,
            0 AS non_events,
            e.position - g.rows_before AS flagged,
            cast_to_type(e.event_sum - g.events_before, g.all_events) // g.event_units AS tp,
            CASE
                WHEN _logit_unweighted((SELECT arguments FROM placed)) THEN flagged - tp
                ELSE cast_to_type(e.non_event_sum - g.non_events_before, g.all_events) // g.non_event_units
            END AS fp,
            g.all_events,
            g.all_non_events
        FROM counted AS e
        INNER JOIN slots AS g ON _logit_ungrouped(g.grp) OR e.slot = g.slot
    ),

    coarse AS MATERIALIZED (
        SELECT
            s.* RENAME (grp AS cell),
            g.grp,
            g.all_events,
            g.all_non_events
        FROM (
            SELECT *, CASE WHEN grp < 0 THEN -1 - grp ELSE grp // (SELECT min(slot_size) FROM layout) END AS slot
            FROM _logit_step_sums('_logit_lone_steps', source)
        ) AS s
        INNER JOIN slots AS g ON s.slot = g.slot
    ),

    _logit_shared_rows AS (SELECT * FROM placed WHERE grp IN (SELECT cell::UINTEGER FROM coarse WHERE cell >= 0)),

    _logit_shared_steps AS (
        SELECT
            c.grp,
            b.events,
            b.non_events,
            c.tp_before + cast_to_type(sum(b.events) OVER above, b.events) AS tp,
            c.fp_before + cast_to_type(sum(b.non_events) OVER above, b.events) AS fp,
            c.flagged_before + cast_to_type(sum(b.events + b.non_events) OVER above, b.events) AS flagged,
            c.all_events,
            c.all_non_events
        FROM _logit_blocks('_logit_shared_rows') AS b
        INNER JOIN coarse AS c ON b.grp = c.cell
        WINDOW above AS (PARTITION BY b.grp ORDER BY b.score DESC ROWS UNBOUNDED PRECEDING)
    )

    SELECT * EXCLUDE (cell, slot, all_events, all_non_events) FROM coarse
    WHERE cell < 0
    UNION ALL BY NAME
    SELECT * FROM _logit_step_sums('_logit_shared_steps', source);
