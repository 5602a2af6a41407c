-- The drift of many features at once.

-- From the two CTEs of the user's expressions, and that of the binning if there is one.
CREATE OR REPLACE MACRO _logit_drift(
    written_reference, written, stored, features, bins, special, smoothing, sampling, inferable
) AS TABLE
    WITH _logit_old AS NOT MATERIALIZED (SELECT * FROM _logit_reference_rows('logit_drift', written_reference, NULL)),

    _logit_new AS NOT MATERIALIZED (SELECT * FROM _logit_current_rows('logit_drift', written, NULL)),

    _logit_before AS NOT MATERIALIZED (SELECT * FROM _logit_as_features('_logit_old')),

    _logit_after AS NOT MATERIALIZED (SELECT * FROM _logit_as_features('_logit_new')),

    _logit_old_groups AS MATERIALIZED (SELECT * FROM _logit_based_groups('_logit_before', features)),

    _logit_new_groups AS MATERIALIZED (SELECT * FROM _logit_based_groups('_logit_after', features)),

    _logit_old_stack AS NOT MATERIALIZED (
        SELECT * FROM _logit_shared_stack('_logit_before', '_logit_after', '_logit_old_groups', features, special, true)
    ),

    _logit_new_stack AS NOT MATERIALIZED (
        SELECT *
        FROM _logit_shared_stack('_logit_after', '_logit_before', '_logit_new_groups', features, special, false)
    ),

    _logit_given AS MATERIALIZED (SELECT * FROM _logit_stored_bins('logit_drift', stored, features)),

    _logit_old_ruled AS (SELECT * FROM _logit_value_blocks('logit_drift', '_logit_old_stack', bins, NULL)),

    _logit_old_given AS (
        SELECT * FROM _logit_stored_blocks('_logit_before', '_logit_old_groups', '_logit_given', features)
    ),

    _logit_binned AS MATERIALIZED (
        SELECT * FROM _logit_bins(
            'logit_drift', if(stored IS NULL, '_logit_old_ruled', '_logit_old_given'), bins, NULL, sampling
        )
    ),

    _logit_points AS (SELECT * FROM _logit_reference_points('_logit_binned', NULL)),

    _logit_new_ruled AS (SELECT * FROM _logit_blocks_beside('logit_drift', '_logit_new_stack', '_logit_points')),

    _logit_new_given AS (
        SELECT * FROM _logit_stored_blocks('_logit_after', '_logit_new_groups', '_logit_given', features)
    ),

    _logit_no_card AS (SELECT * FROM _logit_nothing_earned()),

    _logit_card AS (SELECT * FROM _logit_earned('_logit_given'))

    SELECT * FROM _logit_drift_result(
        '_logit_old_groups',
        '_logit_binned',
        '_logit_new_groups',
        if(stored IS NULL, '_logit_new_ruled', '_logit_new_given'),
        if(stored IS NULL, '_logit_no_card', '_logit_card'),
        features,
        { 'by': current_group[1] },
        smoothing,
        sampling,
        inferable
    );

--- The stability index of each feature, in each group and period, as `logit_psi` gives it. Numbers are compared as
--- DOUBLEs. On a scorecard's bins, `points_shift` is how far the feature's mean points have moved, with neutral ones
--- for a value that has no bin; and `outside_rate` is the share of the rows in bins that the reference leaves empty.
---
--- Arguments:
---   reference_tbl, current_tbl, period, bins, special, reference_weight, smoothing: as for `logit_psi`.
---   features: a list of up to 2,000 column names, of any mix of types.
---   binning: the name of a binning or a scorecard, whose bins replace `bins` and `special`.
--- Columns: feature, psi, p_value, missing_rate, reference_missing_rate, outside_rate, reference, points_shift, n,
---   n_reference, n_current, n_bins, n_smoothed, log10_p, n_excluded, note
--- Example:
---   WITH old (age, plan) AS (VALUES (20, 'a'), (30, 'b')), new (age, plan) AS (VALUES (20, 'a'), (NULL, 'b'))
---   SELECT list(feature), list(missing_rate) FROM logit_drift('old', 'new', ['age', 'plan']);
---   => ['age', 'plan'], [0.5, 0.0]
CREATE OR REPLACE MACRO logit_drift(
    reference_tbl, current_tbl, features, "by" := NULL, period := NULL, bins := 10, special := NULL, binning := NULL,
    weight := 1, reference_weight := 1, weight_type := NULL, smoothing := 0.5
) AS TABLE
    WITH _logit_file AS MATERIALIZED (
        SELECT * FROM _logit_read('logit_drift', current_tbl, row(weight, *COLUMNS(features)))
    ),

    _logit_other AS MATERIALIZED (
        SELECT * FROM _logit_read('logit_drift', reference_tbl, row(reference_weight, *COLUMNS(features)))
    ),

    _logit_table AS NOT MATERIALIZED (SELECT * FROM query(_logit_source(current_tbl))),

    _logit_base AS NOT MATERIALIZED (SELECT * FROM query(_logit_source(reference_tbl, '_logit_other'))),

    _logit_written AS NOT MATERIALIZED (
        SELECT "by", true, struct_pack(*COLUMNS(features)), period, coalesce(weight) FROM _logit_table
    ),

    -- Only `by` may name a column that the reference lacks.
    _logit_written_base AS NOT MATERIALIZED (
        SELECT _logit_found.*
        FROM
            (SELECT typeof((SELECT row(reference_weight) FROM _logit_base)) AS _logit_bound),
            _logit_blank_row('_logit_table'),
            LATERAL (
                SELECT "by", true, struct_pack(*COLUMNS(features)), NULL, coalesce(reference_weight) FROM _logit_base
            ) AS _logit_found
    ),

    _logit_stored AS (SELECT * FROM query(_logit_stored_sql(binning))),

    _logit_weights AS (SELECT * FROM _logit_entry('logit_drift', '_logit_written')),

    _logit_base_weights AS (SELECT * FROM _logit_entry('logit_drift', '_logit_written_base')),

    _logit_result AS (
        SELECT * FROM _logit_drift(
            _logit_check_drift(
                _logit_check_weights('logit_drift', '_logit_written_base', weight_type), features, bins, smoothing
            ),
            '_logit_written',
            CASE WHEN binning IS NOT NULL THEN '_logit_stored' END,
            features,
            bins,
            special,
            smoothing,
            _logit_is_sampling(weight_type),
            _logit_inferable(weight_type, '_logit_weights') AND _logit_inferable(weight_type, '_logit_base_weights')
        )
    ),

    _logit_names AS (SELECT * FROM _logit_period_names('_logit_written'))

    SELECT * FROM _logit_output('logit_drift', '_logit_names', '_logit_result');
