-- Confusion matrices: at one threshold, at many, and at the best.

CREATE OR REPLACE MACRO _logit_f1(tp, fp, fn) AS
_logit_ratio(2e0 * tp, 2e0 * tp + fp + fn);

CREATE OR REPLACE MACRO _logit_mcc(tp, fp, fn, tn) AS
_logit_ratio(
    tp::DOUBLE * tn - fp::DOUBLE * fn, sqrt((tp + fp)::DOUBLE * (tn + fn)) * sqrt((tp + fn)::DOUBLE * (tn + fp))
);

-- From grp, position, threshold, tp, fp, fn, tn, all_events, all_non_events, perhaps cost, and all_excluded.
-- There may be a row for every score, so the rates only hold their places until the rows have been sorted.
CREATE OR REPLACE MACRO _logit_confusion_output(caller, source, matrices) AS TABLE
    WITH _logit_bare AS (
        SELECT * RENAME (all_excluded AS n_excluded), NULL AS note
        FROM (
            SELECT
                grp, position, all_events + all_non_events AS n, all_events AS events, threshold, tp, fp, fn, tn,
                NULL AS accuracy, NULL AS sensitivity, NULL AS specificity, NULL AS precision, NULL AS npv,
                NULL AS f1, NULL AS mcc, NULL AS youden, NULL AS flagged_rate, COLUMNS('^(cost|all_excluded)$')
            FROM query_table(matrices)
        )
    )

    SELECT
        * REPLACE (
            _logit_ratio(tp + tn, tp + fp + fn + tn) AS accuracy,
            _logit_ratio(tp, tp + fn) AS sensitivity,
            _logit_ratio(tn, tn + fp) AS specificity,
            _logit_ratio(tp, tp + fp) AS precision,
            _logit_ratio(tn, tn + fn) AS npv,
            _logit_f1(tp, fp, fn) AS f1,
            _logit_mcc(tp, fp, fn, tn) AS mcc,
            _logit_youden(tp, fp, tp + fn, fp + tn) AS youden,
            _logit_ratio(tp + fp, tp + fp + fn + tn) AS flagged_rate,
            coalesce(
                _logit_class_note(events, coalesce(fp + tn, n - events)),
                CASE
                    WHEN tp IS NULL THEN 'no threshold meets the constraints'
                    WHEN tp + fp = 0 THEN 'nobody is flagged'
                    WHEN fn + tn = 0 THEN 'everybody is flagged'
                END
            ) AS note
        )
    FROM _logit_output(caller, source, '_logit_bare');

-- A threshold in the type that `score >= threshold` compares in.
CREATE OR REPLACE MACRO _logit_threshold(caller, given, score) AS
CASE
    WHEN isnan(given::DOUBLE) THEN _logit_fail(caller, 'threshold must be a number, but found NaN. NULL flags nobody.')
    WHEN given IS NOT NULL THEN coalesce(given, score)
END;

CREATE OR REPLACE MACRO _logit_matrix_at(source) AS TABLE
    WITH _logit_sides AS MATERIALIZED (
        SELECT
            grp,
            _logit_weight_if(event AND score IS NOT NULL, weight, arguments) AS events,
            _logit_weight_if(NOT event AND score IS NOT NULL, weight, arguments) AS non_events,
            count(*) - count(score) AS n_excluded,
            _logit_weight_if(event AND flagged, weight, arguments) AS tp,
            _logit_weight_if(NOT event AND flagged, weight, arguments) AS fp,
            _logit_threshold('logit_confusion', max(cut), first(score)) AS threshold
        FROM (
            SELECT *, score >= cut AS flagged
            FROM (SELECT *, _logit_numeric('logit_confusion', 'threshold', extra) AS cut FROM query_table(source))
        )
        GROUP BY grp
        HAVING CASE
            WHEN min(cut) < max(cut) OR count(cut) NOT IN (0, count(*))
                THEN _logit_fail('logit_confusion', concat(
                    'threshold must be the same throughout a group, but found ', max(cut), ' and ',
                    coalesce(nullif(min(cut), max(cut))::VARCHAR, 'NULL'), '. Add what it depends on to by.'
                ))
            ELSE true
        END
    )

    SELECT
        grp,
        0 AS position,
        threshold,
        coalesce(tp, 0) AS tp,
        coalesce(fp, 0) AS fp,
        _logit_rest(events, coalesce(tp, 0)) AS fn,
        _logit_rest(non_events, coalesce(fp, 0)) AS tn,
        events AS all_events,
        non_events AS all_non_events,
        n_excluded AS all_excluded
    FROM _logit_or_empty('_logit_sides');

--- The confusion matrix and its rates, flagging each row with `score >= threshold`.
---
--- Arguments:
---   threshold: any expression that is constant within a group, such as a subquery. NULL flags nobody.
--- Columns: n, events, threshold, tp, fp, fn, tn, accuracy, sensitivity, specificity, precision, npv, f1, mcc, youden,
---   flagged_rate, n_excluded, note
--- Example:
---   WITH scored (y, p) AS (VALUES (1, .6), (1, .3), (0, .3), (0, .1))
---   SELECT tp, fp, fn, tn FROM logit_confusion('scored', y, p, threshold := 0.3);
---   => 2, 1, 0, 1
CREATE OR REPLACE MACRO logit_confusion(tbl, label, score, "by" := NULL, weight := 1, threshold := 0.5) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_scored('logit_confusion', tbl, label, score, "by", weight, threshold)
    ),

    _logit_matrix AS (SELECT * FROM _logit_matrix_at('_logit_rows'))

    SELECT * FROM _logit_confusion_output('logit_confusion', '_logit_rows', '_logit_matrix');

-- The matrix at each of the `cuts`, from blocks that none of them falls inside.
CREATE OR REPLACE MACRO _logit_matrices_at(blocks, cuts) AS TABLE
    WITH _logit_with_cuts AS (
        SELECT
            grp,
            score,
            _logit_sum(events) AS events,
            _logit_sum(non_events) AS non_events,
            sum(n_excluded) AS n_excluded,
            bool_or(asked) AS asked
        FROM (
            SELECT grp, score, events, non_events, n_excluded FROM query_table(blocks)
            UNION ALL BY NAME
            SELECT t.grp, c.cut AS score, true AS asked FROM _logit_totals(blocks) AS t, query_table(cuts) AS c
        )
        GROUP BY grp, score
    )

    SELECT * REPLACE (coalesce(all_excluded, 0) AS all_excluded), -rung AS position, score AS threshold
    FROM _logit_ladder('_logit_with_cuts')
    WHERE asked;

CREATE OR REPLACE MACRO _logit_sweep(source, cuts) AS TABLE
    WITH _logit_compared AS NOT MATERIALIZED (
        SELECT * REPLACE (compared AS score, compared::DOUBLE AS number)
        FROM (SELECT *, cast_to_type(score, (SELECT cut FROM query_table(cuts))) AS compared FROM query_table(source))
    ),

    _logit_coarse AS MATERIALIZED (SELECT * FROM _logit_cells('_logit_compared', 12)),

    _logit_marked AS MATERIALIZED (
        SELECT b.*, c.cut <= b.highest AS split
        FROM _logit_coarse AS b
        ASOF LEFT JOIN query_table(cuts) AS c ON b.score < c.cut
    ),

    _logit_exact AS MATERIALIZED (SELECT * FROM _logit_refine('logit_thresholds', '_logit_compared', '_logit_marked'))

    SELECT * FROM _logit_matrices_at('_logit_exact', cuts);

CREATE OR REPLACE MACRO _logit_every_matrix(source) AS TABLE
    SELECT *, -rung AS position, score AS threshold FROM _logit_every_rung(source)
    WHERE score IS NOT NULL;

CREATE OR REPLACE MACRO _logit_cuts(source, given) AS TABLE
    SELECT DISTINCT
        _logit_threshold('logit_thresholds', cut, cast_to_type(NULL, (SELECT score FROM query_table(source)))) AS cut
    FROM (SELECT _logit_numeric('logit_thresholds', 'thresholds', item) AS cut FROM (SELECT unnest(given) AS item));

--- The confusion matrix at many thresholds, lowest first.
---
--- Arguments:
---   thresholds: a list of numbers. Every distinct score by default.
--- Columns: n, events, threshold, tp, fp, fn, tn, accuracy, sensitivity, specificity, precision, npv, f1, mcc, youden,
---   flagged_rate, n_excluded, note
--- Example:
---   WITH scored (y, p) AS (VALUES (1, .6), (1, .3), (0, .3), (0, .1))
---   SELECT list(tp), list(fp) FROM logit_thresholds('scored', y, p, thresholds := [0.1, 0.5]);
---   => [2, 1], [2, 0]
CREATE OR REPLACE MACRO logit_thresholds(tbl, label, score, "by" := NULL, weight := 1, thresholds := NULL) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_scored('logit_thresholds', tbl, label, score, "by", weight)
    ),

    _logit_asked AS MATERIALIZED (SELECT * FROM _logit_cuts('_logit_rows', thresholds)),

    _logit_at_cuts AS (SELECT * FROM _logit_sweep('_logit_rows', '_logit_asked')),

    _logit_at_scores AS (SELECT * FROM _logit_every_matrix('_logit_rows'))

    SELECT * FROM _logit_confusion_output(
        'logit_thresholds',
        '_logit_rows',
        CASE WHEN thresholds IS NULL THEN '_logit_at_scores' ELSE '_logit_at_cuts' END
    );
