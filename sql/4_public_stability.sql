-- The population stability index.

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

    _logit_old AS (SELECT * FROM _logit_value_blocks('logit_psi', '_logit_reference', bins, edges)),

    _logit_binned AS (SELECT * FROM _logit_bins('logit_psi', '_logit_old', bins, edges)),

    _logit_new AS (SELECT * FROM _logit_blocks_beside('logit_psi', '_logit_rows', '_logit_binned', edges)),

    _logit_compared AS (SELECT * FROM _logit_compared_bins('_logit_binned', '_logit_new', edges)),

    _logit_result AS (SELECT * FROM _logit_psi_result('_logit_compared', smoothing))

    SELECT * FROM _logit_output('logit_psi', '_logit_rows', '_logit_result');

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

    _logit_old AS (SELECT * FROM _logit_value_blocks('logit_psi_bins', '_logit_reference', bins, edges)),

    _logit_binned AS (SELECT * FROM _logit_bins('logit_psi_bins', '_logit_old', bins, edges)),

    _logit_new AS (SELECT * FROM _logit_blocks_beside('logit_psi_bins', '_logit_rows', '_logit_binned', edges)),

    _logit_compared AS (SELECT * FROM _logit_compared_bins('_logit_binned', '_logit_new', edges)),

    _logit_result AS (SELECT * FROM _logit_psi_bins_result('_logit_compared', smoothing))

    SELECT * FROM _logit_output('logit_psi_bins', '_logit_rows', '_logit_result');
