-- The one binning rule, behind information value, gains, calibration and stability.
--
-- Sort ascending and take NTILE(bins). Equal values go to the bucket of the first of them, and a value that holds
-- ceil(n / bins) rows starts a new bin. A column with at most `bins` values, or of categories, gets a bin per value.
-- Bins of ordinary values are numbered from 1, the missing bin is 0, and special codes are -1, -2, ...

-- Ordinary bins are shown first, then the special codes, then the missing bin.
CREATE OR REPLACE MACRO _logit_bin_position(bin) AS
(bin <= 0, bin = 0, abs(bin));

-- The rule. One row a bin: grp, bin, position, lowest, lower, upper, per_value, categorical, events, non_events,
-- n_excluded and the sum of `extra`. Bin 0 may be empty and there only to carry n_excluded.
-- A heavy value fills the rest of its bucket, so whatever follows it starts a bin without being told to.
CREATE OR REPLACE MACRO _logit_bins(caller, blocks, bins, edges) AS TABLE
    WITH keyed AS (
        SELECT
            *,
            size IS NOT NULL AND cuts IS NULL AND (n_values <= bins OR code < 0) AS per_value,
            CASE
                WHEN size IS NULL THEN -code
                WHEN cuts IS NOT NULL THEN _logit_interval_of(score, cuts)
                ELSE
                    1 + 2 * least(_logit_bucket(through - size, total, bins, any_fractional), bins - 1)
                    + _logit_heavy(size, total, bins)::INTEGER
            END AS bin_key
        FROM _logit_rising(blocks, edges)
        WHERE coalesce(len(_logit_checked_edges(caller, cuts)), 0) >= 0
    ),

    merged AS (
        SELECT
            grp,
            per_value,
            bin_key,
            min(code) < 0 AS categorical,
            min(score) AS lowest,
            _logit_sum(events) AS events,
            _logit_sum(non_events) AS non_events,
            sum(n_excluded) AS n_excluded,
            sum(event_extra + non_event_extra) AS extra
        FROM keyed
        GROUP BY grp, per_value, bin_key, CASE WHEN per_value THEN score END
    )

    SELECT
        * EXCLUDE (bin_key, cuts),
        CASE WHEN cuts IS NOT NULL OR bin_key <= 0 THEN bin_key ELSE row_number() OVER rising END::INTEGER AS bin,
        _logit_bin_position(bin) AS position,
        CASE
            WHEN cuts IS NOT NULL AND bin > 0 THEN cuts[nullif(bin - 1, 0)] WHEN per_value OR bin <> 1 THEN lowest
        END AS lower,
        CASE
            WHEN cuts IS NOT NULL AND bin > 0 THEN cuts[bin]
            WHEN bin > 0 AND NOT categorical THEN lead(lowest) OVER rising
        END AS upper
    FROM (
        SELECT * EXCLUDE (given), _logit_typed_edges(given, lowest) AS cuts
        FROM (SELECT *, edges AS given FROM merged)
    )
    WINDOW rising AS (PARTITION BY grp, bin_key > 0 ORDER BY lowest ASC);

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

CREATE OR REPLACE MACRO _logit_gains_result(bins) AS TABLE
    WITH _logit_scored_bins AS (SELECT *, bin AS score FROM query_table(bins) WHERE bin > 0)

    SELECT
        grp,
        depth AS position,
        depth::INTEGER AS bin,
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
    FROM _logit_cumulative('_logit_scored_bins');
