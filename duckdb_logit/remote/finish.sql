-- What DuckDB does with the rows that another engine returns. Each part ends with the CTE `_logit_result`, and calls
-- the same macros as the table macro of its name. `_logit_first` and `_logit_second` are the fetched rows, with `grp`.

-- part: frame
WITH _logit_rows AS (FROM _logit_entry({caller}, '_logit_frame_0', true, 0, {by}, 1e0, NULL)),
_logit_first AS MATERIALIZED (SELECT {by} AS grp, {first} FROM _logit_frame_0),
_logit_second AS MATERIALIZED (SELECT {second_by} AS grp, {second} FROM _logit_frame_1),
{steps}
FROM {output}({caller}, '_logit_rows', '_logit_result')

-- part: ranks
_logit_given AS (
    SELECT *, ks * events * non_events AS widest_gap
    FROM (
        FROM _logit_first
        UNION ALL BY NAME
        SELECT 0e0 AS ks, 0e0 AS precision_sum, 0e0 AS event_squares, 0e0 AS non_event_squares WHERE false
    )
),
_logit_sums AS (FROM _logit_finished_ranks({caller}, '_logit_rows', '_logit_given'))

-- part: auc
{ranks}, _logit_result AS (FROM _logit_auc_result('_logit_sums'))

-- part: association
{ranks}, _logit_result AS (FROM _logit_association_result('_logit_sums', {binwidth} > 0))

-- part: metrics
{ranks}, _logit_result AS (FROM _logit_metrics_result('_logit_sums', '_logit_second'))

-- part: likelihood
_logit_result AS (FROM _logit_likelihood_result('_logit_first', {parameters}))

-- part: ks
_logit_halves AS MATERIALIZED (
    SELECT grp, NULL AS score, 0 AS events, 0 AS non_events, n_excluded FROM _logit_first
    UNION ALL
    SELECT grp, score, tp, fp, 0 FROM _logit_first WHERE score IS NOT NULL
    UNION ALL
    SELECT grp, lowest, _logit_rest(all_events, tp), _logit_rest(all_non_events, fp), 0 FROM _logit_first WHERE lowest < score
),
_logit_result AS (FROM _logit_ks_result('_logit_halves'))

-- part: thresholds
_logit_asked AS (FROM _logit_cuts('_logit_first', {thresholds})),
_logit_result AS (FROM _logit_matrices_at('_logit_first', '_logit_asked'))

-- part: bins
_logit_cuts AS (FROM _logit_typed_edges({caller}, {blocks}, {edges})),
_logit_binned AS MATERIALIZED (FROM _logit_binned_blocks({blocks}, {bins}, '_logit_cuts'))

-- part: woe
{binned}, _logit_result AS (FROM _logit_woe_result('_logit_binned', {smoothing}))

-- part: iv
{binned}, _logit_result AS (FROM _logit_iv_result('_logit_binned', {smoothing}))

-- part: gains
{binned}, _logit_result AS (FROM _logit_gains_result('_logit_binned'))

-- part: calibration
{binned}, _logit_result AS (FROM _logit_calibration_result('_logit_binned'))

-- part: hosmer_lemeshow
{binned}, _logit_result AS (FROM _logit_hosmer_lemeshow_result('_logit_binned'))

-- part: reference_cuts
{binned}, _logit_result AS (SELECT NULL AS grp, 0 AS position, * FROM _logit_reference_cuts('_logit_binned', {edges}))

-- part: psi
{binned},
_logit_kept_cuts AS MATERIALIZED (FROM _logit_reference_cuts('_logit_binned', {edges})),
_logit_compared AS MATERIALIZED (FROM _logit_compared_bins('_logit_binned', '_logit_kept_cuts', '_logit_first')),
_logit_result AS (FROM _logit_psi_result('_logit_compared', {smoothing}))
