-- Blocks that are fine enough for the binning rule.

-- Adds what the binning rule reads: the `size` of each block of ordinary values and the weight `through` it, its
-- group's `total` and `n_values`, and the edges as `cuts`.
CREATE OR REPLACE MACRO _logit_rising(blocks, edges) AS TABLE
    SELECT
        *,
        _logit_typed_edges(given, score) AS cuts,
        (sum(size) OVER (rising ROWS UNBOUNDED PRECEDING))::DOUBLE AS through,
        (sum(size) OVER whole)::DOUBLE AS total,
        count(size) OVER whole AS n_values,
        bool_or(fractional AND size > 0) OVER whole AS any_fractional
    FROM (
        SELECT *, edges AS given, CASE WHEN score IS NOT NULL AND code <= 0 THEN events + non_events END AS size
        FROM query_table(blocks)
    )
    WINDOW
        rising AS (PARTITION BY grp ORDER BY score ASC),
        whole AS (rising ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING);

-- A cell is split if a bin's edge can fall in it, or if two categories share it.
CREATE OR REPLACE MACRO _logit_cells_to_bin(cells, bins, edges) AS TABLE
    SELECT
        *,
        CASE
            WHEN code <> 0 THEN code < 0
            WHEN cuts IS NOT NULL THEN _logit_interval_of(score, cuts) <> _logit_interval_of(highest, cuts)
            ELSE
                n_values <= bins OR _logit_heavy(size, total, bins)
                OR _logit_bucket(through - size, total, bins, any_fractional)
                < least(_logit_bucket(through, total, bins, any_fractional), bins - 1)
        END AS split
    FROM _logit_rising(cells, edges);

-- Blocks of a value to bin, fine enough for the binning rule or for the `edges`.
CREATE OR REPLACE MACRO _logit_value_blocks(caller, source, bins, edges, keep_missing := true) AS TABLE
    WITH _logit_coarse AS (SELECT * FROM _logit_cells(source, 10, keep_missing)),

    _logit_marked AS MATERIALIZED (SELECT * FROM _logit_cells_to_bin('_logit_coarse', bins, edges))

    SELECT * FROM _logit_refine(caller, source, '_logit_marked');

-- The same of a score, with the expected events as `extra`. Rows with no score are left out.
CREATE OR REPLACE MACRO _logit_score_blocks(caller, source, bins, edges) AS TABLE
    WITH _logit_expecting AS NOT MATERIALIZED (SELECT * REPLACE (number AS extra) FROM query_table(source))

    SELECT * FROM _logit_value_blocks(caller, '_logit_expecting', bins, edges, keep_missing := false);

-- The reference's bins, as edges to apply. With a bin per value, every value is an edge, the first included.
CREATE OR REPLACE MACRO _logit_reference_cuts(reference_bins, edges) AS TABLE
    SELECT
        coalesce(bool_or(per_value), false) AS per_value,
        coalesce(edges, list(lowest ORDER BY bin ASC) FILTER (NOT categorical AND (per_value OR bin > 1)), []) AS cuts
    FROM query_table(reference_bins)
    WHERE bin > 0;

-- Blocks that keep apart each cut of the reference's bins, and every category.
CREATE OR REPLACE MACRO _logit_blocks_beside(caller, source, reference_bins, edges) AS TABLE
    WITH _logit_coarse AS (SELECT * FROM _logit_cells(source, 11, true)),

    _logit_marked AS MATERIALIZED (
        SELECT b.*, code < 0 OR len(list_filter(c.cuts, lambda cut: cut BETWEEN b.score AND b.highest)) > 0 AS split
        FROM _logit_coarse AS b, _logit_reference_cuts(reference_bins, edges) AS c
    )

    SELECT * FROM _logit_refine(caller, source, '_logit_marked');

-- The groups' totals, each with the `base` from which its features are numbered.
CREATE OR REPLACE MACRO _logit_screened_groups(source, features) AS TABLE
    WITH _logit_counted AS (SELECT * FROM _logit_tie_groups(source))

    SELECT *, (row_number() OVER () * len(features))::INTEGER AS base FROM _logit_totals('_logit_counted');

-- Feature blocks: each group's feature is a group of its own here.
CREATE OR REPLACE MACRO _logit_feature_blocks(source, wide, groups, features, bins, special) AS TABLE
    WITH _logit_origins AS MATERIALIZED (SELECT * FROM _logit_feature_origins(wide, features)),

    _logit_bases AS (
        SELECT *, cast_to_type(NULL, (SELECT arguments FROM query_table(source))) AS arguments FROM query_table(groups)
    ),

    _logit_stacked_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_stack(wide, features, special, '_logit_bases', '_logit_origins')
    ),

    _logit_coarse AS (
        SELECT * FROM
            _logit_cells('_logit_stacked_rows', if(len(features) > 32, 9, 10), keep_missing := true, recentre := false)
    ),

    _logit_marked AS MATERIALIZED (SELECT * FROM _logit_cells_to_bin('_logit_coarse', bins, NULL))

    SELECT *, (code < 0 AND score > 1)::INTEGER AS levels
    FROM _logit_refine('logit_screen', '_logit_stacked_rows', '_logit_marked');
