-- Weight of evidence and information value. The stability index is the same sum over two samples, where the current
-- one plays the events' part.

-- From rows of grp, events and non_events. A bin with an empty cell, and only such a bin, has `smoothing` added to both
-- counts. Where that would reverse the evidence, the bin counts for nothing. A bin with no rows has no evidence.
CREATE OR REPLACE MACRO _logit_evidence(bins, smoothing) AS TABLE
    SELECT
        *,
        CASE
            WHEN events + non_events = 0 THEN NULL
            WHEN events = 0 AND event_share > non_event_share OR non_events = 0 AND event_share < non_event_share THEN 0
            ELSE _logit_ln(event_share) - _logit_ln(non_event_share)
        END AS woe,
        abs((event_share - non_event_share) * woe) AS iv
    FROM (
        SELECT
            *,
            sum(events) OVER (PARTITION BY grp) AS all_events,
            sum(non_events) OVER (PARTITION BY grp) AS all_non_events,
            (events = 0) <> (non_events = 0) AND smoothing > 0 AND all_events > 0 AND all_non_events > 0 AS smoothed,
            _logit_ratio(events + smoothing::DOUBLE * smoothed::INTEGER, all_events) AS event_share,
            _logit_ratio(non_events + smoothing::DOUBLE * smoothed::INTEGER, all_non_events) AS non_event_share
        FROM query_table(bins)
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
    FROM _logit_evidence(bins, smoothing) AS b
    WHERE events + non_events > 0;

CREATE OR REPLACE MACRO _logit_information(bins, smoothing) AS TABLE
    SELECT
        grp,
        _logit_sum(events) AS events,
        _logit_sum(non_events) AS non_events,
        coalesce(sum(n_excluded), 0)::BIGINT AS n_excluded,
        sum(iv) AS iv,
        count(nullif(events + non_events, 0)) AS n_bins,
        count(nullif(smoothed, false)) AS n_smoothed
    FROM _logit_evidence(bins, smoothing)
    GROUP BY ROLLUP(grp)
    HAVING grouping(grp) = _logit_ungrouped(grp)::INTEGER;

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

-- One row for each group and bin, with the current count as `events` and the reference count as `non_events`.
CREATE OR REPLACE MACRO _logit_compared_bins(reference_bins, blocks, edges) AS TABLE
    WITH kept AS MATERIALIZED (SELECT * FROM _logit_reference_cuts(reference_bins, edges)),

    unseen AS (SELECT coalesce(max(bin), 0) + 1 AS bin FROM query_table(reference_bins) WHERE bin > 0),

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
        LEFT JOIN (SELECT * FROM query_table(reference_bins) WHERE per_value) AS r ON b.score = r.lowest
        CROSS JOIN kept AS c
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
    CROSS JOIN kept AS c;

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
    FROM _logit_evidence(compared, smoothing) AS b
    WHERE events + non_events > 0;
