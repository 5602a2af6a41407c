-- The best threshold over all scores.

CREATE OR REPLACE MACRO _logit_check_rate(argument, rate) AS
_logit_require(
    'logit_best_threshold', NULL, rate IS NULL OR rate BETWEEN 0 AND 1, argument || ' must be from 0 to 1', rate
);

CREATE OR REPLACE MACRO _logit_cost(argument, cost) AS
coalesce(
    _logit_non_negative(
        'logit_best_threshold', argument, _logit_numeric('logit_best_threshold', argument, cost)::DOUBLE
    ),
    _logit_fail(
        'logit_best_threshold', argument || ' must be a number, but found NULL. Fill it in, as in coalesce(cost, 0).'
    )
);

-- Every criterion rises with tp and falls with fp. Flagging nobody or everybody has no correlation, so MCC counts it 0.
CREATE OR REPLACE MACRO _logit_merit(criterion, tp, fp, fn, tn, cost) AS
CASE criterion
    WHEN 'youden' THEN _logit_youden(tp, fp, tp + fn, fp + tn)
    WHEN 'f1' THEN CASE WHEN tp + fn > 0 THEN _logit_f1(tp, fp, fn) END
    WHEN 'accuracy' THEN _logit_ratio(tp + tn, tp + fp + fn + tn)
    WHEN 'mcc' THEN CASE WHEN tp + fn > 0 AND fp + tn > 0 THEN coalesce(_logit_mcc(tp, fp, fn, tn), 0) END
    ELSE CASE WHEN tp + fp + fn + tn > 0 THEN -cost END
END;

-- Whether the constraints hold, to within rounding. A rate that is undefined meets none.
CREATE OR REPLACE MACRO _logit_allowed(limits, tp, fp, flagged, all_events, all_non_events) AS
(limits.min_precision IS NULL OR _logit_ratio(tp, tp + fp) >= limits.min_precision - 1e-14)
AND (limits.min_sensitivity IS NULL OR _logit_ratio(tp, all_events) >= limits.min_sensitivity - 1e-14)
AND (
    limits.max_flagged_rate IS NULL
    OR _logit_ratio(flagged, all_events + all_non_events) <= limits.max_flagged_rate + 1e-14
);

-- Whether both costs were left at 1. They are then never summed.
CREATE OR REPLACE MACRO _logit_unit_costs(source) AS
contains(typeof((SELECT arguments FROM query_table(source))), '(fp := 1, fn := 1)');

-- Adds to a ladder the cost of each rung, and its merit where it meets the constraints.
CREATE OR REPLACE MACRO _logit_merits(ladder, source, criterion, limits) AS TABLE
    SELECT
        *,
        CASE
            WHEN
                _logit_allowed(limits, tp, fp, tp + fp, all_events, all_non_events)
                THEN _logit_merit(criterion, tp, fp, fn, tn, cost)
        END AS merit
    FROM (
        SELECT
            *,
            CASE WHEN _logit_unit_costs(source) THEN non_events ELSE non_event_extra END AS own_alarms,
            CASE
                WHEN _logit_unit_costs(source) THEN fp + fn
                ELSE coalesce(false_alarms, 0) + _logit_rest(coalesce(at_stake, 0), coalesce(caught, 0))
            END AS cost
        FROM (
            SELECT
                *,
                sum(non_event_extra) OVER above AS false_alarms,
                sum(event_extra) OVER above AS caught,
                sum(event_extra) OVER (PARTITION BY grp) AS at_stake
            FROM query_table(ladder)
            WINDOW above AS (PARTITION BY grp ORDER BY score DESC NULLS FIRST ROWS UNBOUNDED PRECEDING)
        )
    );

-- The most that a cell can offer is to flag its events and none of its non-events.
CREATE OR REPLACE MACRO _logit_promising_cells(cells, source, criterion, limits) AS TABLE
    WITH _logit_cell_ladder AS (SELECT * FROM _logit_ladder(cells))

    SELECT
        *,
        _logit_allowed(limits, tp, fp - non_events, tp + fp - events - non_events, all_events, all_non_events)
        AND coalesce(bound + 1e-12 * (1 + abs(bound)) >= max(merit) OVER (PARTITION BY grp), bound IS NOT NULL) AS split
    FROM (
        SELECT *, _logit_merit(criterion, tp, fp - non_events, fn, tn + non_events, cost - own_alarms) AS bound
        FROM _logit_merits('_logit_cell_ladder', source, criterion, limits)
    );

CREATE OR REPLACE MACRO _logit_best_matrix(source, criterion, limits) AS TABLE
    WITH _logit_costed AS NOT MATERIALIZED (
        SELECT
            * REPLACE (
                CASE
                    WHEN score IS NULL THEN 0
                    WHEN event THEN _logit_cost('fn_cost', extra.fn)
                    ELSE _logit_cost('fp_cost', extra.fp)
                END AS extra
            )
        FROM query_table(source)
    ),

    _logit_coarse AS (SELECT * FROM _logit_cells('_logit_costed', 12)),

    _logit_marked AS MATERIALIZED (SELECT * FROM _logit_promising_cells('_logit_coarse', source, criterion, limits)),

    _logit_exact AS MATERIALIZED (SELECT * FROM _logit_refine('logit_best_threshold', '_logit_costed', '_logit_marked')
    ),

    _logit_exact_ladder AS (SELECT * FROM _logit_full_ladder('_logit_exact')),

    _logit_rated AS (SELECT * FROM _logit_merits('_logit_exact_ladder', source, criterion, limits))

    SELECT
        grp,
        0 AS position,
        score AS threshold,
        CASE WHEN merit IS NOT NULL THEN COLUMNS(['tp', 'fp', 'fn', 'tn', 'cost']) END,
        all_events,
        all_non_events,
        all_excluded
    FROM _logit_best_rung('_logit_rated');

--- The threshold that is best by a criterion, exact over all scores. Flagging nobody, a NULL threshold, is a
--- candidate too, and the highest threshold wins a tie. Where there is no answer the counts are NULL and `note`
--- says why.
---
--- Arguments:
---   criterion: 'youden', 'f1', 'accuracy', 'mcc' or 'cost'.
---   fp_cost, fn_cost: what a false alarm and a miss cost. Each may be a column or an expression.
---   min_precision, min_sensitivity, max_flagged_rate: constraints, from 0 to 1.
--- Columns: n, events, threshold, tp, fp, fn, tn, accuracy, sensitivity, specificity, precision, npv, f1, mcc, youden,
---   flagged_rate, cost, n_excluded, note
--- Example:
---   WITH scored (y, p, loss) AS (VALUES (1, .6, 10), (0, .5, 0), (0, .4, 0), (1, .3, 90), (0, .1, 0))
---   SELECT threshold, cost
---   FROM logit_best_threshold('scored', y, p, criterion := 'cost', fp_cost := 5, fn_cost := loss);
---   => 0.3, 10
CREATE OR REPLACE MACRO logit_best_threshold(
    tbl, label, score, "by" := NULL, weight := 1, criterion := 'youden', fp_cost := 1, fn_cost := 1,
    min_precision := NULL, min_sensitivity := NULL, max_flagged_rate := NULL
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_scored(
            'logit_best_threshold',
            coalesce(
                _logit_require(
                    'logit_best_threshold', NULL, lower(criterion) IN ('youden', 'f1', 'accuracy', 'mcc', 'cost'),
                    'criterion must be ''youden'', ''f1'', ''accuracy'', ''mcc'' or ''cost''', criterion
                ),
                _logit_check_rate('min_precision', min_precision),
                _logit_check_rate('min_sensitivity', min_sensitivity),
                _logit_check_rate('max_flagged_rate', max_flagged_rate),
                tbl
            ),
            label, score, "by", weight, { 'fp': fp_cost, 'fn': fn_cost }
        )
    ),

    _logit_result AS (
        SELECT * FROM _logit_best_matrix('_logit_rows', lower(criterion), {
            'min_precision': min_precision::DOUBLE,
            'min_sensitivity': min_sensitivity::DOUBLE,
            'max_flagged_rate': max_flagged_rate::DOUBLE
        })
    )

    SELECT * FROM _logit_confusion_output('logit_best_threshold', '_logit_rows', '_logit_result');
