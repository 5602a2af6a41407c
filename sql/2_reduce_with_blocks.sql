-- The summaries of many features, from blocks of one feature at a time, as another engine gives them.

-- The groups' totals, each with the `base` from which its features are numbered. That of the NULL group is 0.
CREATE OR REPLACE MACRO _logit_block_groups(blocks, n_features) AS TABLE
    SELECT *, if(grp IS NULL, 0, row_number() OVER () * n_features)::INTEGER AS base FROM _logit_totals(blocks);

-- Blocks of categories, from those that have the rows of each class and their `n_values`.
CREATE OR REPLACE MACRO _logit_level_blocks(counted, sampling) AS TABLE
    SELECT
        * EXCLUDE (highest, non_event_rows, fractions) REPLACE (
            event_rows + non_event_rows + n_excluded AS n_rows, fractions > 0 OR sampling AS fractional
        )
    FROM query_table(counted);

-- Feature blocks.
CREATE OR REPLACE MACRO _logit_ranked_feature(blocks, groups, feature_place) AS TABLE
    SELECT
        b.* EXCLUDE (n_values, expected) REPLACE (
            (g.base + feature_place)::INTEGER AS grp,
            CASE WHEN b.score IS NOT NULL THEN dense_rank() OVER (ORDER BY b.score ASC) END::DOUBLE AS score
        ),
        if(b.code < 0 AND _logit_is_text(b.score), b.n_values, 0)::INTEGER AS levels
    FROM (
        SELECT * FROM query_table(blocks)
        UNION ALL BY NAME
        SELECT NULL::BIGINT AS n_values, NULL::DOUBLE AS expected WHERE false
    ) AS b
    INNER JOIN query_table(groups) AS g ON b.grp IS NOT DISTINCT FROM g.grp;

-- Blocks whose scores mean the same in both tables.
CREATE OR REPLACE MACRO _logit_shared_feature(blocks, groups, feature_place) AS TABLE
    SELECT
        b.* REPLACE (
            (g.base + feature_place)::INTEGER AS grp,
            _logit_shared_value(b.score) AS score,
            if(b.code < 0 AND _logit_is_measured(b.score), 0, b.code) AS code
        )
    FROM query_table(blocks) AS b
    INNER JOIN query_table(groups) AS g ON b.grp IS NOT DISTINCT FROM g.grp;

-- One feature's reference points, in the type of `like`, which is a DOUBLE, an instant or a span.
CREATE OR REPLACE MACRO _logit_feature_points(bins, feature_place, n_features, "like") AS TABLE
    WITH _logit_own_bins AS (SELECT * FROM query_table(bins) WHERE (grp - 1) % n_features + 1 = feature_place)

    SELECT
        * REPLACE (
            cast_to_type(
                CASE
                    WHEN _logit_is_instant("like")
                        THEN make_timestamp(TRY_CAST(1e6 * point AS BIGINT) + 1750000000000000)::VARCHAR || '+00'
                    WHEN _logit_is_span("like") THEN to_microseconds((1e6 * point)::BIGINT)::VARCHAR
                    ELSE point::VARCHAR
                END,
                "like"
            ) AS point
        )
    FROM _logit_reference_points('_logit_own_bins', NULL);

-- Pre-bins. The feature's `kind` is 'number', 'level' or 'other'.
CREATE OR REPLACE MACRO _logit_block_prebins(counted, feature_place, kind) AS TABLE
    SELECT
        feature_place::INTEGER AS place,
        CASE WHEN score IS NOT NULL THEN CASE kind WHEN 'number' THEN code WHEN 'level' THEN -1 ELSE -2 END END AS code,
        CASE WHEN kind = 'level' AND n_values = 1 THEN _logit_value_text(score) END AS level,
        min(CASE WHEN kind = 'number' THEN _logit_number(score) END) AS lowest,
        max(CASE WHEN kind = 'number' THEN _logit_number(highest) END) AS highest,
        greatest(sum(n_values), 1)::BIGINT AS n_values,
        _logit_sum(COLUMNS(['events', 'non_events', 'event_rows', 'non_event_rows'])),
        bool_or(fractions > 0) AS fractional
    FROM query_table(counted) AS c
    WHERE c.event_rows + c.non_event_rows > 0
    GROUP BY 1, 2, 3, CASE WHEN kind = 'number' THEN score END
    UNION ALL BY NAME
    SELECT 0 AS place, coalesce(sum(n_excluded), 0)::BIGINT AS n_values FROM query_table(counted)
    HAVING feature_place = 1;

-- As _logit_bin_counts, of one feature. Each block is counted there as a group of one row, which finds its bin.
CREATE OR REPLACE MACRO _logit_block_bin_counts(caller, counted, bins, feature_place, features) AS TABLE
    WITH numbered AS MATERIALIZED (SELECT *, row_number() OVER () AS id FROM query_table(counted)),

    _logit_own_bins AS (SELECT * REPLACE (1::BIGINT AS place) FROM query_table(bins) WHERE place = feature_place),

    _logit_lone_rows AS (
        SELECT * FROM query(concat(
            'SELECT id AS grp, true AS event, 1 AS weight, CASE WHEN event_rows + non_event_rows > 0 THEN 0 END ',
            'AS score, struct_pack(', _logit_each(features, '{1} := numbered.score'), ') AS extra FROM numbered'
        ))
    )

    SELECT
        b.grp,
        feature_place AS place,
        c.feature,
        c.bin,
        c.lower,
        c.upper,
        c.levels,
        _logit_sum(b.events * c.events::TINYINT) AS events,
        _logit_sum(b.non_events * c.events::TINYINT) AS non_events,
        _logit_sum(b.event_rows * c.events::TINYINT) AS event_rows,
        _logit_sum(b.non_event_rows * c.events::TINYINT) AS non_event_rows,
        sum(b.event_squares * c.events::TINYINT) AS event_squares,
        bool_or(b.fractions > 0 AND c.events > 0) AS fractional,
        _logit_notes(min(c.note) FILTER (c.note LIKE 'the binning%')[:27], _logit_excluded_note(sum(b.n_excluded)))
            AS note
    FROM _logit_bin_counts(caller, '_logit_lone_rows', '_logit_own_bins', features) AS c
    INNER JOIN numbered AS b ON c.grp = b.id
    GROUP BY ALL;

-- Tie groups of two decisions, from grade sums whose grade holds both.
CREATE OR REPLACE MACRO _logit_graded_decisions(sums) AS TABLE
    SELECT
        grp,
        score,
        (score IS NOT NULL)::TINYINT * s.events AS events,
        (score IS NOT NULL)::TINYINT * s.non_events AS non_events,
        if(score IS NULL, n_rows, s.n_excluded) AS n_excluded
    FROM (SELECT *, _logit_decisions(grade[1], grade[2]) AS score FROM query_table(sums)) AS s;

-- As _logit_binned_counts, from a block for each bin.
CREATE OR REPLACE MACRO _logit_block_counts(blocks) AS TABLE
    SELECT grp, (score, label) AS position, score, label, weight
    FROM (
        SELECT
            grp,
            _logit_clamp(score_sum / (events + non_events), b.score::DOUBLE, highest) AS score,
            unnest([0, 1]) AS label,
            unnest([non_events, events]) AS weight
        FROM query_table(blocks) AS b
        WHERE b.score IS NOT NULL
    )
    WHERE weight > 0;
