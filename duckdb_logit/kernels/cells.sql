-- Loaded by register() alone. These hand a screen's sorting to NumPy, where `held` names the table of its blocks.

-- Columns for NumPy: `event`, then each feature as it would be stacked, with NaN for a missing value.
-- There are no rows if the table would not fit in memory.
CREATE OR REPLACE MACRO _logit_screen_columns(tbl, label_arg, features) AS TABLE
    WITH _logit_wide AS NOT MATERIALIZED (
        SELECT * FROM (SELECT TRY_CAST(label_arg AS BOOLEAN) AS _logit_label, COLUMNS(features) FROM query_table(tbl))
        WHERE _logit_label IS NOT NULL AND (SELECT * FROM _logit_room_for_columns(tbl, len(features)))
    )

    SELECT * FROM query(concat(
        'SELECT _logit_label::TINYINT AS event',
        _logit_each(features, ', coalesce(_logit_stacked({1}, _logit_number({1})), ''NaN'') AS x{0}'),
        ' FROM _logit_wide'
    ));

-- One row: which features are categories, and what a value too fine for a DOUBLE is stacked as.
CREATE OR REPLACE MACRO _logit_screen_kinds(tbl, features) AS TABLE
    WITH _logit_wide AS (SELECT * FROM query_table(_logit_check_names('logit_screen', tbl, 'features', features, 2000)))

    SELECT * FROM query(concat(
        'SELECT [', _logit_each(features, '_logit_is_categorical(first({1}))', ', '), '], _logit_marker() ',
        'FROM _logit_wide WHERE false'
    ));

-- The one group's features are numbered from one past their count.
CREATE OR REPLACE MACRO _logit_cells_by_kernel(held, source, bits, keep_missing := false, recentre := true) AS TABLE
    SELECT
        (max(place) OVER () + place)::INTEGER AS grp,
        nullif(lowest, 'NaN') AS score,
        nullif(b.highest, 'NaN') AS highest,
        events,
        n_rows - events AS non_events,
        0 AS n_excluded,
        n_rows,
        0e0 AS event_extra,
        0e0 AS non_event_extra,
        false AS fractional,
        -(categorical AND score IS NOT NULL)::INTEGER AS code
    FROM query_table(held) AS b;

CREATE OR REPLACE MACRO _logit_refine_by_kernel(held, caller, source, marked) AS TABLE
    SELECT grp, score, highest, events, non_events, n_excluded, event_extra, non_event_extra, fractional, code
    FROM query_table(marked);
