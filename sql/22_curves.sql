-- The ROC curve, and its widest gap from the diagonal.

-- Sensitivity less the false-positive rate. Whole counts are divided once, so that equal gaps compare equal.
CREATE OR REPLACE MACRO _logit_youden(tp, fp, all_events, all_non_events) AS
_logit_ratio(tp::DOUBLE * all_non_events - fp::DOUBLE * all_events, all_events::DOUBLE * all_non_events);

-- The rung of each group with the most `merit`: the highest threshold of those that tie, or the first if none has any.
-- Sums of fractional weights carry more rounding, so they tie within more.
CREATE OR REPLACE MACRO _logit_best_rung(rungs) AS TABLE
    SELECT *
    FROM (
        SELECT * FROM query_table(rungs)
        QUALIFY coalesce(
            merit + abs(merit) * CASE WHEN typeof(tp) = 'BIGINT' THEN 1e-15 ELSE 1e-13 END
            >= max(merit) OVER (PARTITION BY grp),
            score IS NULL
        )
    )
    QUALIFY row_number() OVER (PARTITION BY grp ORDER BY merit IS NULL ASC, score DESC NULLS FIRST) = 1;

-- A cell can hold the widest gap only if flagging one of its classes without the other would reach the widest so far.
CREATE OR REPLACE MACRO _logit_ks_cells(cells) AS TABLE
    SELECT
        *,
        greatest(gap + _logit_ratio(non_events, all_non_events), _logit_ratio(events, all_events) - gap)
        >= max(abs(gap)) OVER (PARTITION BY grp) - 1e-12 AS split
    FROM (SELECT *, _logit_youden(tp, fp, all_events, all_non_events) AS gap FROM _logit_ladder(cells));

CREATE OR REPLACE MACRO _logit_ks_result(blocks) AS TABLE
    WITH _logit_gaps AS (
        SELECT *, abs(_logit_youden(tp, fp, all_events, all_non_events)) AS merit FROM _logit_full_ladder(blocks)
    )

    SELECT
        grp,
        0 AS position,
        all_events + all_non_events AS n,
        all_events AS events,
        merit AS ks,
        score AS threshold,
        all_excluded AS n_excluded,
        _logit_class_note(all_events, all_non_events) AS note
    FROM _logit_best_rung('_logit_gaps');

--- The two-sided Kolmogorov-Smirnov statistic: the widest gap between the two classes' score distributions.
--- `threshold` is the highest score at which the gap is reached.
---
--- Columns: n, events, ks, threshold, n_excluded, note
--- Example:
---   WITH scored (y, points) AS (VALUES (1, 520), (1, 610), (0, 600), (0, 680), (0, 700))
---   SELECT ks, threshold FROM logit_ks('scored', y, points);
---   => 0.6666667, 680
CREATE OR REPLACE MACRO logit_ks(tbl, label, score, "by" := NULL, weight := 1) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (SELECT * FROM _logit_scored('logit_ks', tbl, label, score, "by", weight)),

    _logit_coarse AS (SELECT * FROM _logit_cells('_logit_rows', 12)),

    _logit_marked AS MATERIALIZED (SELECT * FROM _logit_ks_cells('_logit_coarse')),

    _logit_exact AS MATERIALIZED (SELECT * FROM _logit_refine('logit_ks', '_logit_rows', '_logit_marked')),

    _logit_result AS (SELECT * FROM _logit_ks_result('_logit_exact'))

    SELECT * FROM _logit_output('logit_ks', '_logit_rows', '_logit_result');

-- How many of `marks` equal steps along the curve lie at or before a point. The allowance absorbs rounding.
CREATE OR REPLACE MACRO _logit_roc_mark(tp, fp, all_events, all_non_events, marks) AS
floor(1e-9 + marks * coalesce(
    (_logit_ratio(tp, all_events) + _logit_ratio(fp, all_non_events)) / 2,
    _logit_ratio(tp + fp, all_events + all_non_events)
));

CREATE OR REPLACE MACRO _logit_roc_passes_mark(rung, points) AS
_logit_roc_mark(rung.tp, rung.fp, rung.all_events, rung.all_non_events, points - 1)
> _logit_roc_mark(rung.tp - rung.events, rung.fp - rung.non_events, rung.all_events, rung.all_non_events, points - 1);

-- Whether a block is a point of the thinned curve, or a cell holds one. A short curve is kept whole.
CREATE OR REPLACE MACRO _logit_roc_cells(cells, points) AS TABLE
    SELECT
        *,
        _logit_roc_passes_mark(r, points) OR count(score) OVER (PARTITION BY grp) < points AS split
    FROM _logit_ladder(cells) AS r;

CREATE OR REPLACE MACRO _logit_thinned_ladder(blocks, points) AS TABLE
    SELECT * FROM _logit_full_ladder(blocks) AS r
    QUALIFY score IS NULL OR count(score) OVER (PARTITION BY grp) < points OR _logit_roc_passes_mark(r, points);

CREATE OR REPLACE MACRO _logit_roc_result(rungs) AS TABLE
    SELECT
        grp,
        rung AS position,
        score AS threshold,
        _logit_ratio(fp, fp + tn) AS fpr,
        _logit_ratio(tp, tp + fn) AS tpr,
        _logit_ratio(tp, tp + fp) AS precision
    FROM query_table(rungs);

--- The ROC and precision-recall curves, from (0, 0), where the threshold is NULL and nobody is flagged, to (1, 1).
---
--- Arguments:
---   points: thins the curve to at most this many exact points, evenly spaced along it. Every score by default.
--- Columns: threshold, fpr, tpr, precision
--- Example:
---   WITH scored (y, p) AS (VALUES (1, 0.7), (0, 0.2), (1, 0.3), (0, 0.5))
---   SELECT fpr, tpr FROM logit_roc('scored', y, p) WHERE threshold = 0.3;
---   => 0.5, 1
CREATE OR REPLACE MACRO logit_roc(tbl, label, score, "by" := NULL, weight := 1, points := NULL) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_scored(
            'logit_roc',
            _logit_require(
                'logit_roc',
                tbl,
                points IS NULL OR _logit_is_count(points, 2),
                'points must be a whole number from 2 to 1000000',
                points
            ),
            label, score, "by", weight
        )
    ),

    _logit_coarse AS (SELECT * FROM _logit_cells('_logit_rows', 14)),

    _logit_marked AS MATERIALIZED (SELECT * FROM _logit_roc_cells('_logit_coarse', points)),

    _logit_exact AS MATERIALIZED (SELECT * FROM _logit_refine('logit_roc', '_logit_rows', '_logit_marked')),

    _logit_thinned AS (SELECT * FROM _logit_thinned_ladder('_logit_exact', points)),

    _logit_whole AS (SELECT * FROM _logit_every_rung('_logit_rows')),

    _logit_result AS (SELECT * FROM _logit_roc_result(if(points IS NULL, '_logit_whole', '_logit_thinned')))

    SELECT * FROM _logit_output('logit_roc', '_logit_rows', '_logit_result');
