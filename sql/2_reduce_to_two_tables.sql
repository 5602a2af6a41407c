-- Blocks of many features of two tables, in DOUBLEs that mean the same in both. The rows are scored ones, whose `extra`
-- holds the features.

-- Such rows, from rows to bin whose value holds the features.
CREATE OR REPLACE MACRO _logit_as_features(source) AS TABLE
    SELECT grp, event, weight, arguments, score AS extra, CASE WHEN event IS NOT NULL THEN 0 END AS score
    FROM query_table(source);

-- The groups' totals, each with the `base` from which its features are numbered. That of the NULL group is 0.
CREATE OR REPLACE MACRO _logit_based_groups(source, features) AS TABLE
    SELECT * REPLACE (if(grp IS NULL, 0, base) AS base) FROM _logit_screened_groups(source, features);

CREATE OR REPLACE MACRO _logit_is_measured(x) AS
_logit_is_numeric(x) OR _logit_is_instant(x) OR _logit_is_span(x);

-- A span becomes its seconds, with a year of 360 days as in a comparison. A category becomes the hash of its text.
CREATE OR REPLACE MACRO _logit_shared_value(x) AS
CASE
    WHEN _logit_is_numeric(x) THEN nullif(x::DOUBLE, 'NaN')
    WHEN _logit_is_instant(x) THEN _logit_number(x)
    WHEN _logit_is_span(x) THEN epoch(x::VARCHAR::INTERVAL) - 453600e0 * year(x::VARCHAR::INTERVAL)
    WHEN x IS NOT NULL THEN 2e0 + (hash(encode(x::VARCHAR)) >> 12)
END;

-- Whether `own` is text that the other table's type cannot hold, so that as `x` it would pass for a missing value.
CREATE OR REPLACE MACRO _logit_is_stray(x, own) AS
_logit_is_text(own) AND x IS NULL AND own IS NOT NULL;

-- Rows as _logit_binnable gives them, one for each usable row and feature. `others` are those of the other table.
-- A stray is NaN, which fits no bin. In the reference it has a special code too, and so a bin of its own.
CREATE OR REPLACE MACRO _logit_shared_stack(source, others, groups, features, special, is_reference) AS TABLE
    WITH _logit_beside AS NOT MATERIALIZED (
        SELECT *, cast_to_type(NULL, (SELECT extra FROM query_table(others))) AS other, special AS codes
        FROM query_table(source)
        WHERE score IS NOT NULL
    ),

    _logit_long AS NOT MATERIALIZED (
        SELECT
            (g.base + s.place)::INTEGER AS grp, s.event, s.score, s.weight, s.arguments, s.code,
            CASE WHEN s.code = 0 THEN s.score END AS number
        FROM
            query(concat(
                'SELECT grp, event, weight, arguments, unnest(range(1, ', len(features) + 1, ')) AS place, unnest([',
                _logit_numbered(
                    features, 'if(_logit_is_stray(x{0}, own{0}), ''NaN'', _logit_shared_value(x{0}))', ', '
                ),
                ']) AS score, unnest([',
                _logit_numbered(features, concat(
                    'CASE WHEN ', is_reference, ' AND _logit_is_stray(x{0}, own{0}) ',
                    'THEN (hash(own{0}) >> 34)::INTEGER + (1 << 20) ',
                    'ELSE coalesce(_logit_special_code(x{0}, codes), _logit_is_measured(x{0})::INTEGER - 1) END'
                ), ', '),
                ']) AS code FROM (SELECT *',
                _logit_numbered(features, ', _logit_comparable(own{0}, other{0}) AS x{0}'),
                ' FROM (SELECT grp, event, weight, arguments, codes',
                _logit_each(features, ', _logit_unboxed(extra.{1}) AS own{0}, _logit_unboxed(other.{1}) AS other{0}'),
                ' FROM _logit_beside))'
            )) AS s
        INNER JOIN _logit_few(groups) AS g ON _logit_same_group(s.grp, g.grp)
    )

    SELECT * FROM _logit_squared('_logit_long');

-- Blocks from stored bins: each bin is a category, known by its number.
CREATE OR REPLACE MACRO _logit_bins_as_blocks(counts, groups) AS TABLE
    SELECT
        (g.base + c.place)::INTEGER AS grp, nullif(c.bin, 0)::DOUBLE AS score, -1 AS code, c.events, c.non_events,
        0 AS n_excluded, c.fractional, c.event_rows AS n_rows, c.event_rows, c.event_squares, 0e0 AS non_event_squares
    FROM query_table(counts) AS c
    INNER JOIN query_table(groups) AS g ON c.grp IS NOT DISTINCT FROM g.grp
    WHERE c.events > 0;

CREATE OR REPLACE MACRO _logit_stored_blocks(source, groups, bins, features) AS TABLE
    WITH _logit_in_bins AS (SELECT * FROM _logit_bin_counts('logit_drift', source, bins, features))

    SELECT * FROM _logit_bins_as_blocks('_logit_in_bins', groups);
