-- The population stability index. The current sample plays the events' part in _logit_evidence, the reference
-- the other.

-- The reference's bins, as edges to apply. With a bin per value, every value is an edge, the first included.
CREATE OR REPLACE MACRO _logit_reference_cuts(reference_bins, edges) AS TABLE
    SELECT
        coalesce(bool_or(per_value), false) AS per_value,
        coalesce(edges, list(lowest ORDER BY bin ASC) FILTER (NOT categorical AND (per_value OR bin > 1)), []) AS cuts
    FROM query_table(reference_bins)
    WHERE bin > 0;

CREATE OR REPLACE MACRO _logit_cells_to_compare(cells, cuts) AS TABLE
    SELECT
        b.*,
        code < 0 OR len(list_filter(c.cuts, lambda cut: cut BETWEEN b.score AND b.highest)) > 0 AS split
    FROM query_table(cells) AS b, query_table(cuts) AS c;

-- One row for each group and bin, with the current count as `events` and the reference count as `non_events`.
CREATE OR REPLACE MACRO _logit_compared_bins(reference_bins, cuts, blocks) AS TABLE
    WITH unseen AS (SELECT coalesce(max(bin), 0) + 1 AS bin FROM query_table(reference_bins) WHERE bin > 0),

    counted AS (
        SELECT
            b.grp,
            CASE
                WHEN b.score IS NULL THEN 0
                WHEN b.code > 0 THEN -b.code
                WHEN c.per_value THEN coalesce(r.bin, unseen.bin)
                ELSE _logit_interval_of(b.score, c.cuts)
            END::INTEGER AS bin,
            b.score AS seen,
            b.events,
            0 AS non_events,
            b.n_excluded
        FROM query_table(blocks) AS b
        LEFT JOIN
            (SELECT * FROM query_table(reference_bins) WHERE per_value) AS r
            ON b.score = r.lowest AND b.highest = r.lowest
        CROSS JOIN query_table(cuts) AS c
        CROSS JOIN unseen
        UNION ALL
        SELECT t.grp, r.bin, NULL, 0, r.events, r.n_excluded
        FROM _logit_totals(blocks) AS t, query_table(reference_bins) AS r
    ),

    summed AS (
        SELECT
            grp,
            bin,
            min(seen) AS seen,
            _logit_sum(events) AS events,
            _logit_sum(non_events) AS non_events,
            sum(n_excluded) AS n_excluded
        FROM counted
        GROUP BY grp, bin
    )

    SELECT
        s.* EXCLUDE (seen),
        _logit_bin_position(s.bin) AS position,
        c.per_value,
        c.per_value AND s.bin > 0 AND r.bin IS NULL AS unseen,
        coalesce(r.lowest, s.seen) AS lowest,
        CASE WHEN s.bin < 0 THEN s.seen WHEN s.bin > 1 AND NOT c.per_value THEN c.cuts[s.bin - 1] END AS edge,
        coalesce(r.lower, edge) AS lower,
        CASE WHEN s.bin > 0 AND NOT c.per_value THEN c.cuts[s.bin] END AS upper
    FROM summed AS s
    LEFT JOIN query_table(reference_bins) AS r ON s.bin = r.bin
    CROSS JOIN query_table(cuts) AS c;

CREATE OR REPLACE MACRO _logit_stability(caller, reference, source, bins, edges) AS TABLE
    WITH _logit_reference_bins AS MATERIALIZED (SELECT * FROM _logit_bins(caller, reference, bins, edges)),

    _logit_kept_cuts AS MATERIALIZED (SELECT * FROM _logit_reference_cuts('_logit_reference_bins', edges)),

    _logit_coarse AS (SELECT * FROM _logit_cells(source, 11, true)),

    _logit_marked AS MATERIALIZED (SELECT * FROM _logit_cells_to_compare('_logit_coarse', '_logit_kept_cuts')),

    _logit_exact AS MATERIALIZED (SELECT * FROM _logit_refine(caller, source, '_logit_marked'))

    SELECT * FROM _logit_compared_bins('_logit_reference_bins', '_logit_kept_cuts', '_logit_exact');

CREATE OR REPLACE MACRO _logit_psi_result(compared, smoothing) AS TABLE
    SELECT
        grp,
        0 AS position,
        events AS n,
        iv AS psi,
        non_events AS n_reference,
        events AS n_current,
        n_bins,
        n_smoothed,
        exp(log_p) AS p_value,
        log_p / ln(10) AS log10_p,
        n_excluded,
        CASE
            WHEN events = 0 THEN 'no rows in the current table'
            WHEN non_events = 0 THEN 'no rows in the reference table'
            WHEN n_bins = 1 THEN 'only one bin, so there is nothing to test'
        END AS note
    FROM (
        SELECT *, _logit_log_chi2_sf(iv / (_logit_ratio(1, events) + _logit_ratio(1, non_events)), n_bins - 1) AS log_p
        FROM _logit_information(compared, smoothing)
    );

--- Population stability index of a column: how far its distribution has moved from a reference table. The bins come
--- from the reference alone. Missing values have a bin, and where there is a bin per value, new values share an
--- unseen bin. `p_value` is chi-square, on one less than the bins, of PSI / (1 / n_reference + 1 / n_current).
---
--- Arguments:
---   reference_tbl, current_tbl: the two tables. `by` and `weight` apply to the current one, and each of its groups
---     is set against the whole reference.
---   x, bins, edges, special, smoothing: as for `logit_woe`.
---   reference_weight: the weight of the reference table's rows.
--- Columns: n, psi, n_reference, n_current, n_bins, n_smoothed, p_value, log10_p, n_excluded, note
--- Example:
---   WITH t (x, old, new) AS (VALUES ('a', 50, 60), ('b', 30, 40), ('c', 20, 0))
---   SELECT psi, n_smoothed FROM logit_psi('t', 't', x, weight := new, reference_weight := old);
---   => 0.7897148, 1
CREATE OR REPLACE MACRO logit_psi(
    reference_tbl, current_tbl, x, "by" := NULL, weight := 1, bins := 10, edges := NULL, special := NULL,
    smoothing := 0.5, reference_weight := 1
) AS TABLE
    WITH _logit_reference AS NOT MATERIALIZED (
        SELECT * FROM _logit_binnable(
            'logit_psi',
            _logit_check_bins('logit_psi', reference_tbl, bins, smoothing),
            true,
            x,
            NULL,
            reference_weight,
            special
        )
    ),

    _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_binnable('logit_psi', current_tbl, true, x, "by", weight, special)
    ),

    _logit_compared AS MATERIALIZED (
        SELECT * FROM _logit_stability('logit_psi', '_logit_reference', '_logit_rows', bins, edges)
    ),

    _logit_result AS (SELECT * FROM _logit_psi_result('_logit_compared', smoothing))

    SELECT * FROM _logit_output('logit_psi', '_logit_rows', '_logit_result');

CREATE OR REPLACE MACRO _logit_psi_bins_result(compared, smoothing) AS TABLE
    SELECT
        grp,
        position,
        bin,
        CASE WHEN unseen THEN '(unseen)' ELSE _logit_bin_label(b) END AS bin_label,
        lower,
        upper,
        non_events AS n_reference,
        events AS n_current,
        _logit_ratio(non_events, all_non_events) AS reference_share,
        _logit_ratio(events, all_events) AS current_share,
        iv AS psi,
        smoothed
    FROM _logit_evidence(compared, smoothing) AS b;

--- The stability index by bin. The shares are the observed ones, before any smoothing.
---
--- Arguments:
---   reference_tbl, current_tbl, x, bins, edges, special, smoothing, reference_weight: as for `logit_psi`.
--- Columns: bin, bin_label, lower, upper, n_reference, n_current, reference_share, current_share, psi, smoothed
--- Example:
---   WITH t (x, old, new) AS (VALUES ('a', 50, 60), ('b', 30, 40), ('c', 20, 0))
---   SELECT bin_label, reference_share FROM logit_psi_bins('t', 't', x, weight := new, reference_weight := old)
---   WHERE smoothed;
---   => c, 0.2
CREATE OR REPLACE MACRO logit_psi_bins(
    reference_tbl, current_tbl, x, "by" := NULL, weight := 1, bins := 10, edges := NULL, special := NULL,
    smoothing := 0.5, reference_weight := 1
) AS TABLE
    WITH _logit_reference AS NOT MATERIALIZED (
        SELECT * FROM _logit_binnable(
            'logit_psi_bins',
            _logit_check_bins('logit_psi_bins', reference_tbl, bins, smoothing),
            true,
            x,
            NULL,
            reference_weight,
            special
        )
    ),

    _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_binnable('logit_psi_bins', current_tbl, true, x, "by", weight, special)
    ),

    _logit_compared AS (SELECT * FROM _logit_stability('logit_psi_bins', '_logit_reference', '_logit_rows', bins, edges)
    ),

    _logit_result AS (SELECT * FROM _logit_psi_bins_result('_logit_compared', smoothing))

    SELECT * FROM _logit_output('logit_psi_bins', '_logit_rows', '_logit_result');
