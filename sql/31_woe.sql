-- Weight of evidence and information value. The stability index is the same sum, over two samples in place of
-- two classes.

-- From rows of grp, events and non_events. A bin with an empty cell, and only such a bin, has `smoothing` added to both
-- counts. Where that would reverse the evidence, the bin counts for nothing.
CREATE OR REPLACE MACRO _logit_evidence(bins, smoothing) AS TABLE
    SELECT
        *,
        CASE
            WHEN events = 0 AND event_share > non_event_share OR non_events = 0 AND event_share < non_event_share THEN 0
            ELSE _logit_ln(event_share) - _logit_ln(non_event_share)
        END AS woe,
        abs((event_share - non_event_share) * woe) AS iv
    FROM (
        SELECT
            *,
            sum(events) OVER (PARTITION BY grp) AS all_events,
            sum(non_events) OVER (PARTITION BY grp) AS all_non_events,
            (events = 0 OR non_events = 0) AND smoothing > 0 AND all_events > 0 AND all_non_events > 0 AS smoothed,
            _logit_ratio(events + smoothing::DOUBLE * smoothed::INTEGER, all_events) AS event_share,
            _logit_ratio(non_events + smoothing::DOUBLE * smoothed::INTEGER, all_non_events) AS non_event_share
        FROM query_table(bins)
        WHERE events + non_events > 0
    );

CREATE OR REPLACE MACRO _logit_woe_result(bins, smoothing) AS TABLE
    SELECT
        grp,
        position,
        bin,
        _logit_bin_label(b) AS bin_label,
        lower,
        upper,
        events + non_events AS n,
        events,
        non_events,
        _logit_ratio(events, n) AS event_rate,
        woe,
        iv,
        smoothed
    FROM _logit_evidence(bins, smoothing) AS b;

--- Weight of evidence by bin: ln(share of the events / share of the non-events). Empty bins have no row.
---
--- Arguments:
---   x: the column to bin, of any number, date, text, enum or boolean type.
---   bins: how many bins to aim for. Ties can make fewer, or a few more.
---   edges: a rising list that replaces the binning rule.
---   special: a list of codes with bins of their own.
---   smoothing: added to both counts of a bin with an empty cell, which is flagged. 0 gives infinity.
--- Columns: bin, bin_label, lower, upper, n, events, non_events, event_rate, woe, iv, smoothed
--- Example:
---   WITH t (x, y, n) AS (VALUES (1, 1, 1), (1, 0, 4), (-999, 1, 1), (-999, 0, 3), (NULL, 1, 3), (NULL, 0, 1))
---   SELECT bin_label, woe FROM logit_woe('t', y, x, weight := n, special := [-999]) WHERE bin = 0;
---   => (missing), 1.568616
CREATE OR REPLACE MACRO logit_woe(
    tbl, label, x, "by" := NULL, weight := 1, bins := 10, edges := NULL, special := NULL, smoothing := 0.5
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT *
        FROM
            _logit_binnable(
                'logit_woe', _logit_check_bins('logit_woe', tbl, bins, smoothing), label, x, "by", weight, special
            )
    ),

    _logit_binned AS (SELECT * FROM _logit_bins('logit_woe', '_logit_rows', bins, edges)),

    _logit_result AS (SELECT * FROM _logit_woe_result('_logit_binned', smoothing))

    SELECT * FROM _logit_output('logit_woe', '_logit_rows', '_logit_result');

CREATE OR REPLACE MACRO _logit_information(bins, smoothing) AS TABLE
    SELECT
        t.*,
        e.iv,
        coalesce(e.n_bins, 0) AS n_bins,
        coalesce(e.n_smoothed, 0) AS n_smoothed
    FROM _logit_totals(bins) AS t
    LEFT JOIN (
        SELECT grp, sum(iv) AS iv, count(*) AS n_bins, count_if(smoothed)::BIGINT AS n_smoothed
        FROM _logit_evidence(bins, smoothing)
        GROUP BY grp
    ) AS e ON t.grp IS NOT DISTINCT FROM e.grp;

CREATE OR REPLACE MACRO _logit_iv_result(bins, smoothing) AS TABLE
    SELECT
        grp,
        0 AS position,
        events + non_events AS n,
        events,
        iv,
        n_bins,
        n_smoothed,
        n_excluded,
        _logit_class_note(events, non_events) AS note
    FROM _logit_information(bins, smoothing);

--- Information value: the sum over bins of (share of the events - share of the non-events) x WoE.
---
--- Arguments:
---   x, bins, edges, special, smoothing: as for `logit_woe`.
--- Columns: n, events, iv, n_bins, n_smoothed, n_excluded, note
--- Example:
---   WITH t (x, y, n) AS (VALUES ('a', 0, 5), ('b', 1, 2), ('b', 0, 3), ('c', 1, 3), ('c', 0, 2))
---   SELECT iv, n_smoothed FROM logit_iv('t', y, x, weight := n);
---   => 1.2353498, 1
CREATE OR REPLACE MACRO logit_iv(
    tbl, label, x, "by" := NULL, weight := 1, bins := 10, edges := NULL, special := NULL, smoothing := 0.5
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT *
        FROM
            _logit_binnable(
                'logit_iv', _logit_check_bins('logit_iv', tbl, bins, smoothing), label, x, "by", weight, special
            )
    ),

    _logit_binned AS MATERIALIZED (SELECT * FROM _logit_bins('logit_iv', '_logit_rows', bins, edges)),

    _logit_result AS (SELECT * FROM _logit_iv_result('_logit_binned', smoothing))

    SELECT * FROM _logit_output('logit_iv', '_logit_rows', '_logit_result');

CREATE OR REPLACE MACRO _logit_gains_result(bins) AS TABLE
    WITH _logit_scored_bins AS (SELECT *, bin AS score FROM query_table(bins) WHERE bin > 0)

    SELECT
        grp,
        rung AS position,
        rung::INTEGER AS bin,
        lower,
        upper,
        events + non_events AS n,
        events,
        _logit_ratio(events, n) AS event_rate,
        _logit_ratio(event_rate, _logit_ratio(all_events, all_events + all_non_events)) AS lift,
        _logit_ratio(tp + fp, tp + fp + fn + tn) AS cumulative_share,
        _logit_ratio(tp, tp + fn) AS cumulative_capture,
        _logit_ratio(cumulative_capture, cumulative_share) AS cumulative_lift,
        abs(_logit_youden(tp, fp, tp + fn, fp + tn)) AS ks
    FROM _logit_ladder('_logit_scored_bins');

--- The gains, or decile, table. Bin 1 holds the highest scores, and the cumulative columns run down from it.
---
--- Arguments:
---   bins, edges: as for `logit_woe`.
--- Columns: bin, lower, upper, n, events, event_rate, lift, cumulative_share, cumulative_capture, cumulative_lift, ks
--- Example:
---   WITH scored (y, p) AS (VALUES (1, .9), (1, .8), (0, .7), (0, .3), (1, .2), (0, .1))
---   SELECT lower, lift, cumulative_capture FROM logit_gains('scored', y, p, bins := 3) WHERE bin = 1;
---   => 0.8, 2, 0.6666667
CREATE OR REPLACE MACRO logit_gains(tbl, label, score, "by" := NULL, weight := 1, bins := 10, edges := NULL) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT *
        FROM _logit_scored('logit_gains', _logit_check_bins('logit_gains', tbl, bins), label, score, "by", weight)
    ),

    _logit_binned AS (SELECT * FROM _logit_bins('logit_gains', '_logit_rows', bins, edges, keep_missing := false)),

    _logit_result AS (SELECT * FROM _logit_gains_result('_logit_binned'))

    SELECT * FROM _logit_output('logit_gains', '_logit_rows', '_logit_result');
