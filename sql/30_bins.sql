-- The one binning rule, behind information value, gains, calibration and stability.
--
-- Sort ascending and take NTILE(bins). Equal values go to the bucket of the first of them, and a value that holds
-- ceil(n / bins) rows starts a new bin. A column with at most `bins` values, or of categories, gets a bin per value.
-- Bins of ordinary values are numbered from 1, the missing bin is 0, and special codes are -1, -2, ...

CREATE OR REPLACE MACRO _logit_check_bins(caller, tbl, bins, smoothing := 0) AS
_logit_require(
    caller,
    _logit_require(caller, tbl, _logit_is_count(bins, 1), 'bins must be a whole number from 1 to 1000000', bins),
    smoothing >= 0 AND isfinite(smoothing::DOUBLE),
    'smoothing must be 0 or more',
    smoothing
);

CREATE OR REPLACE MACRO _logit_checked_edges(caller, edges) AS
CASE
    WHEN edges <> list_sort(list_distinct(edges), 'ASC') OR list_contains(edges::VARCHAR[], 'nan')
        THEN
            _logit_fail(
                caller,
                concat(
                    'edges must rise strictly, with no NULL or NaN, but found ',
                    edges::VARCHAR,
                    '. Sort them and drop repeats.'
                )
            )
    ELSE edges
END;

CREATE OR REPLACE MACRO _logit_is_missing(x) AS
x IS NULL OR typeof(x) IN ('DOUBLE', 'FLOAT') AND isnan(TRY_CAST(x AS DOUBLE));

-- The special codes in x's type. A code that the type cannot hold becomes NULL, and so matches nothing.
CREATE OR REPLACE MACRO _logit_special_values(x, special) AS
list_transform(special, lambda _logit_code: CASE
    WHEN TRY(cast_to_type(_logit_code, x)::FLOAT) IS NOT DISTINCT FROM TRY_CAST(_logit_code AS FLOAT)
        THEN TRY(cast_to_type(_logit_code, x))
END);

CREATE OR REPLACE MACRO _logit_special_code(x, special) AS
CASE WHEN special IS NOT NULL AND x IS NOT NULL THEN list_position(_logit_special_values(x, special), x) END;

CREATE OR REPLACE MACRO _logit_interval_of(x, edges) AS
1 + len(list_filter(edges, lambda _logit_edge: _logit_edge <= x));

-- The same for many rows. A list costs as much as thirty comparisons, so the first twenty bins are tried without one.
CREATE OR REPLACE MACRO _logit_early_interval_of(x, edges) AS
CASE
    WHEN x < edges[1] THEN 1 WHEN x < edges[2] THEN 2 WHEN x < edges[3] THEN 3 WHEN x < edges[4] THEN 4
    WHEN x < edges[5] THEN 5 WHEN x < edges[6] THEN 6 WHEN x < edges[7] THEN 7 WHEN x < edges[8] THEN 8
    WHEN x < edges[9] THEN 9 WHEN x < edges[10] THEN 10 WHEN x < edges[11] THEN 11 WHEN x < edges[12] THEN 12
    WHEN x < edges[13] THEN 13 WHEN x < edges[14] THEN 14 WHEN x < edges[15] THEN 15 WHEN x < edges[16] THEN 16
    WHEN x < edges[17] THEN 17 WHEN x < edges[18] THEN 18 WHEN x < edges[19] THEN 19 WHEN x < edges[20] THEN 20
    WHEN len(edges) <= 20 THEN len(edges) + 1
    ELSE _logit_interval_of(x, edges)
END;

--- The bin of a value under stored edges, numbered as `logit_woe` numbers it.
---
--- Arguments:
---   x: the value.
---   edges: the rising list from `logit_edges`. Bin i is [edges[i - 1], edges[i]), and the outer ends are open.
---   special: a list of codes with bins of their own.
--- Returns: 1, 2, ... for an ordinary value, 0 for NULL or NaN, and -1, -2, ... for the special codes.
--- Example:
---   SELECT list(logit_bin(x, [18, 65], special := [-999])) FROM (VALUES (17), (18), (70), (NULL), (-999)) t(x);
---   => [1, 2, 3, 0, -1]
CREATE OR REPLACE MACRO logit_bin(x, edges, special := NULL) AS
invoke(
    lambda _logit_x, _logit_edges, _logit_codes: CASE
        WHEN _logit_is_missing(_logit_x) THEN 0
        ELSE coalesce(-_logit_special_code(_logit_x, _logit_codes), _logit_early_interval_of(_logit_x, _logit_edges))
    END::INTEGER,
    _logit_unboxed(x),
    _logit_checked_edges('logit_bin', edges),
    special
);

-- Rows with a value to bin, as `score`. A missing value is a NULL score; a row that is left out has a NULL event too.
CREATE OR REPLACE MACRO _logit_binnable(caller, tbl, label_arg, x_arg, by_arg, weight_arg, special) AS TABLE
    SELECT
        grp,
        CASE WHEN weight IS NOT NULL THEN event END AS event,
        score,
        weight,
        extra,
        arguments,
        CASE
            WHEN _logit_is_categorical(score) OR _logit_special_code(score, special) IS NOT NULL THEN 'NaN' ELSE
                _logit_number(score)
        END AS number,
        coalesce(_logit_special_code(score, special), -_logit_is_categorical(score)::INTEGER) AS code
    FROM (
        SELECT
            *,
            CASE WHEN event IS NOT NULL AND weight IS NOT NULL AND NOT _logit_is_missing(value) THEN value END AS score
        FROM _logit_entry(caller, tbl, label_arg, x_arg, by_arg, weight_arg, NULL::DOUBLE)
        WHERE _logit_unquoted(caller, 'x', arguments, value)
    );

-- The NTILE bucket, from 0, of the row that has `below` before it. The first total % bins buckets hold one row more.
CREATE OR REPLACE MACRO _logit_bucket(below, total, bins, fractional) AS
CASE
    WHEN fractional THEN floor(bins * below / total + 1e-11)
    ELSE
        greatest(
            floor(below / (floor(total / bins) + 1)),
            floor((below - (total - bins * floor(total / bins))) / greatest(floor(total / bins), 1))
        )
END;

-- The rule, on the blocks of ordinary values. Blocks with the same `bin_key` share a bin, unless `per_value`.
-- A heavy value fills the rest of its bucket, so whatever follows it starts a bin without being told to.
CREATE OR REPLACE MACRO _logit_bin_rule(blocks, bins, edges) AS TABLE
    SELECT
        *,
        cuts IS NULL AND (n_values <= bins OR categorical) AS per_value,
        size >= ceil(total / bins - 1e-9) - 1e-9 AS heavy,
        least(_logit_bucket(through - size, total, bins, any_fractional), bins - 1) AS bucket,
        CASE WHEN cuts IS NOT NULL THEN _logit_interval_of(score, cuts) ELSE 2 * bucket + heavy::INTEGER END AS bin_key,
        CASE
            WHEN cuts IS NOT NULL THEN bin_key <> _logit_interval_of(highest, cuts)
            ELSE per_value OR heavy OR bucket < least(_logit_bucket(through, total, bins, any_fractional), bins - 1)
        END AS split
    FROM (
        SELECT
            *,
            (events + non_events)::DOUBLE AS size,
            (sum(events + non_events) OVER (PARTITION BY grp ORDER BY score ASC ROWS UNBOUNDED PRECEDING))::DOUBLE
                AS through,
            (sum(events + non_events) OVER (PARTITION BY grp))::DOUBLE AS total,
            count(*) OVER (PARTITION BY grp) AS n_values,
            bool_or(code < 0) OVER (PARTITION BY grp) AS categorical,
            bool_or(fractional) OVER (PARTITION BY grp) AS any_fractional
        FROM query_table(blocks)
        WHERE score IS NOT NULL AND code <= 0
    ), query_table(edges);

-- Ordinary bins are shown first, then the special codes, then the missing bin.
CREATE OR REPLACE MACRO _logit_bin_position(bin) AS
(bin <= 0, bin = 0, abs(bin));

-- One row a bin: grp, bin, position, lowest, highest, lower, upper, per_value, categorical, events,
-- non_events, n_excluded and the sum of `extra`. Bin 0 may be empty and there only to carry n_excluded.
CREATE OR REPLACE MACRO _logit_binned_blocks(blocks, bins, edges) AS TABLE
    WITH merged AS (
        SELECT
            grp,
            per_value,
            categorical,
            bin_key,
            min(score) AS lowest,
            max(highest) AS highest,
            _logit_sum(events) AS events,
            _logit_sum(non_events) AS non_events,
            sum(event_extra + non_event_extra) AS extra
        FROM _logit_bin_rule(blocks, bins, edges)
        GROUP BY grp, per_value, categorical, bin_key, CASE WHEN per_value THEN score END
    )

    SELECT
        grp,
        CASE WHEN cuts IS NOT NULL THEN bin_key ELSE row_number() OVER rising END::INTEGER AS bin,
        _logit_bin_position(bin) AS position,
        lowest,
        highest,
        CASE WHEN cuts IS NOT NULL THEN cuts[nullif(bin - 1, 0)] WHEN per_value OR bin > 1 THEN lowest END AS lower,
        CASE WHEN cuts IS NOT NULL THEN cuts[bin] WHEN NOT categorical THEN lead(lowest) OVER rising END AS upper,
        per_value,
        categorical,
        events,
        non_events,
        extra,
        0 AS n_excluded
    FROM merged, query_table(edges)
    WINDOW rising AS (PARTITION BY grp ORDER BY lowest ASC)
    UNION ALL BY NAME
    SELECT
        grp,
        -code AS bin,
        _logit_bin_position(-code) AS position,
        score AS lowest,
        score AS lower,
        events,
        non_events,
        n_excluded
    FROM query_table(blocks)
    WHERE score IS NULL OR code > 0;

CREATE OR REPLACE MACRO _logit_cells_to_bin(cells, bins, edges) AS TABLE
    SELECT * FROM _logit_bin_rule(cells, bins, edges)
    UNION ALL BY NAME
    SELECT * FROM query_table(cells)
    WHERE score IS NULL OR code > 0;

-- One row: the edges as `cuts`, in the type that they are compared in, or NULL.
CREATE OR REPLACE MACRO _logit_typed_edges(caller, source, edges) AS TABLE
    SELECT _logit_checked_edges(caller, given) AS cuts
    FROM (SELECT coalesce(edges, (SELECT [score] FROM query_table(source) WHERE false)) AS given);

-- Bins the rows. Only the cells that a bin's edge can fall in are read again.
CREATE OR REPLACE MACRO _logit_bins(caller, source, bins, edges, keep_missing := true, bits := 11) AS TABLE
    WITH _logit_cuts AS MATERIALIZED (SELECT * FROM _logit_typed_edges(caller, source, edges)),

    _logit_coarse AS MATERIALIZED (SELECT * FROM _logit_cells(source, bits, keep_missing)),

    _logit_marked AS MATERIALIZED (SELECT * FROM _logit_cells_to_bin('_logit_coarse', bins, '_logit_cuts')),

    _logit_exact AS MATERIALIZED (SELECT * FROM _logit_refine(caller, source, '_logit_marked'))

    SELECT * FROM _logit_binned_blocks('_logit_exact', bins, '_logit_cuts');

CREATE OR REPLACE MACRO _logit_bin_label(b) AS
CASE
    WHEN b.bin = 0 THEN '(missing)'
    WHEN b.bin < 0 THEN concat('(special ', b.lowest, ')')
    WHEN b.per_value THEN b.lowest::VARCHAR
    ELSE concat(coalesce('[' || b.lower, '(-inf'), ', ', coalesce(b.upper::VARCHAR, 'inf'), ')')
END;

CREATE OR REPLACE MACRO _logit_edges_result(bins) AS TABLE
    SELECT
        t.grp,
        0 AS position,
        t.events + t.non_events AS n,
        coalesce(e.edges, []) AS edges,
        t.n_excluded,
        CASE WHEN n = 0 THEN 'no rows' END AS note
    FROM _logit_totals(bins) AS t
    LEFT JOIN
        (SELECT grp, list(lowest ORDER BY bin ASC) AS edges FROM query_table(bins) WHERE bin > 1 GROUP BY grp) AS e
        ON t.grp IS NOT DISTINCT FROM e.grp;

--- The edges that the binning rule gives a column, to store and apply to later data with `logit_bin` or `edges :=`.
--- Each is the smallest value of a bin after the first, in the column's own type.
---
--- Arguments:
---   x: the column to bin.
---   bins: how many bins to aim for. Ties can make fewer, or a few more.
---   special: a list of codes to keep out of the rule.
--- Columns: n, edges, n_excluded, note
--- Example:
---   WITH t (x) AS (SELECT unnest([1, 2, 3, 4, 4, 4, 4, 4, 4, 5, 6, 7]))
---   SELECT edges FROM logit_edges('t', x, bins := 3);
---   => [4, 5]
CREATE OR REPLACE MACRO logit_edges(tbl, x, "by" := NULL, weight := 1, bins := 10, special := NULL) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT *
        FROM _logit_binnable('logit_edges', _logit_check_bins('logit_edges', tbl, bins), true, x, "by", weight, special)
    ),

    _logit_binned AS MATERIALIZED (SELECT * FROM _logit_bins('logit_edges', '_logit_rows', bins, NULL)),

    _logit_result AS (SELECT * FROM _logit_edges_result('_logit_binned'))

    SELECT * FROM _logit_output('logit_edges', '_logit_rows', '_logit_result');
