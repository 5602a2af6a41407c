-- Statistics of the order of the scores.

CREATE OR REPLACE MACRO _logit_c(concordant, tied, pairs) AS
_logit_ratio(2 * concordant + tied, 2 * pairs);

CREATE OR REPLACE MACRO _logit_somers_d(concordant, discordant, pairs) AS
_logit_ratio(concordant - discordant, pairs);

-- Each group's rank statistics, beside the sums that they come from.
CREATE OR REPLACE MACRO _logit_rank_statistics(sums) AS TABLE
    SELECT
        grp,
        0 AS position,
        events + non_events AS n,
        * EXCLUDE (grp),
        _logit_c(concordant, tied, pairs) AS auc,
        _logit_somers_d(concordant, discordant, pairs) AS gini,
        _logit_ratio(greatest(widest_gap, 0), pairs) AS ks,
        _logit_ratio(precision_sum, events) AS average_precision,
        _logit_class_note(events, non_events) AS note
    FROM query_table(sums);

CREATE OR REPLACE MACRO _logit_auc_result(sums) AS TABLE
    SELECT grp, position, n, events, auc, gini, n_excluded, note FROM _logit_rank_statistics(sums);

--- Area under the ROC curve, with a tie counting half, and the Gini coefficient 2 x AUC - 1.
---
--- Columns: n, events, auc, gini, n_excluded, note
--- Example:
---   WITH scored (y, points) AS (VALUES (1, 520), (1, 610), (0, 600), (0, 680), (0, 700))
---   SELECT auc, gini FROM logit_auc('scored', y, -points);
---   => 0.8333333, 0.6666667
CREATE OR REPLACE MACRO logit_auc(tbl, label, score, "by" := NULL, weight := 1) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (SELECT * FROM _logit_scored('logit_auc', tbl, label, score, "by", weight)),

    _logit_sums AS (SELECT * FROM _logit_rank_sums('logit_auc', '_logit_rows')),

    _logit_result AS (SELECT * FROM _logit_auc_result('_logit_sums'))

    SELECT * FROM _logit_output('logit_auc', '_logit_rows', '_logit_result');

--- Average precision: the mean over the events of the precision at each one's score. It is the step sum that
--- scikit-learn uses, with no interpolation.
---
--- Columns: n, events, average_precision, n_excluded, note
--- Example:
---   WITH scored (y, p, n) AS (VALUES (1, 0.1, 1), (0, 0.1, 9))
---   SELECT average_precision FROM logit_average_precision('scored', y, p, weight := n);
---   => 0.1
CREATE OR REPLACE MACRO logit_average_precision(tbl, label, score, "by" := NULL, weight := 1) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_scored('logit_average_precision', tbl, label, score, "by", weight)
    ),

    _logit_sums AS (SELECT * FROM _logit_rank_sums('logit_average_precision', '_logit_rows', detail := true)),

    _logit_result AS (
        SELECT grp, position, n, events, average_precision, n_excluded, note FROM _logit_rank_statistics('_logit_sums')
    )

    SELECT * FROM _logit_output('logit_average_precision', '_logit_rows', '_logit_result');

CREATE OR REPLACE MACRO _logit_metrics_result(rank_sums, likelihood_sums) AS TABLE
    SELECT
        r.grp,
        position,
        n,
        r.events,
        _logit_ratio(r.events, n) AS event_rate,
        auc,
        gini,
        ks,
        average_precision,
        CASE WHEN outside IS NULL THEN _logit_log_loss(log_likelihood, n) END AS log_loss,
        CASE WHEN outside IS NULL THEN _logit_ratio(squared_error, n) END AS brier,
        CASE
            WHEN
                outside IS NULL
                THEN _logit_mcfadden(log_likelihood, _logit_null_log_likelihood(r.events, r.non_events))
        END AS mcfadden_r2,
        r.n_excluded,
        _logit_notes(r.note, coalesce(
            'scores are not probabilities (found ' || outside || '), so only the rank statistics are given',
            _logit_impossible_note(n_impossible)
        )) AS note
    FROM _logit_rank_statistics(rank_sums) AS r
    LEFT JOIN query_table(likelihood_sums) AS l ON r.grp IS NOT DISTINCT FROM l.grp
    WHERE _logit_same_totals('logit_metrics', l, r);

--- The headline metrics in one row. Scores outside [0, 1] get the rank statistics, NULL for the rest, and a note.
---
--- Columns: n, events, event_rate, auc, gini, ks, average_precision, log_loss, brier, mcfadden_r2, n_excluded, note
--- Example:
---   WITH scored (y, p) AS (VALUES (1, 0.7), (0, 0.2), (1, 0.3), (0, 0.5), (0, NULL))
---   SELECT auc, ks, brier, n_excluded FROM logit_metrics('scored', y, p);
---   => 0.75, 0.5, 0.2175, 1
CREATE OR REPLACE MACRO logit_metrics(tbl, label, score, "by" := NULL, weight := 1) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (SELECT * FROM _logit_scored('logit_metrics', tbl, label, score, "by", weight)
    ),

    _logit_ranks AS (SELECT * FROM _logit_rank_sums('logit_metrics', '_logit_rows', detail := true)),

    _logit_chances AS (SELECT * FROM _logit_likelihood_sums('_logit_rows', 0e0)),

    _logit_result AS (SELECT * FROM _logit_metrics_result('_logit_ranks', '_logit_chances'))

    SELECT * FROM _logit_output('logit_metrics', '_logit_rows', '_logit_result');

CREATE OR REPLACE MACRO _logit_check_binwidth(caller, tbl, binwidth) AS
_logit_require(
    caller,
    tbl,
    binwidth >= 0 AND isfinite(binwidth::DOUBLE),
    'binwidth must be 0, for none, or a positive number',
    binwidth
);

-- Rows with each score moved down to the edge of its bin, or just inside it where the edge rounds into the bin below.
CREATE OR REPLACE MACRO _logit_floored(source, width) AS TABLE
    SELECT
        * REPLACE (
            CASE
                WHEN floor(bin * width / width) < bin THEN nextafter(bin * width, 'infinity'::DOUBLE) ELSE bin * width
            END AS score
        )
    FROM (SELECT *, floor(number / width) AS bin FROM query_table(source));

CREATE OR REPLACE MACRO _logit_association_result(sums, binned) AS TABLE
    SELECT
        grp,
        position,
        n,
        events,
        pairs,
        concordant,
        discordant,
        tied,
        100 * _logit_ratio(concordant, pairs) AS pct_concordant,
        100 * _logit_ratio(discordant, pairs) AS pct_discordant,
        100 * _logit_ratio(tied, pairs) AS pct_tied,
        gini AS somers_d,
        _logit_ratio(concordant - discordant, concordant + discordant) AS gamma,
        CASE WHEN pairs > 0 AND n > 1 THEN _logit_ratio(concordant - discordant, n::DOUBLE * (n - 1) / 2) END AS tau_a,
        auc AS c,
        CASE WHEN binned THEN _logit_ratio(concordant, pairs) ELSE c END AS c_min,
        CASE WHEN binned THEN _logit_ratio(concordant + tied, pairs) ELSE c END AS c_max,
        n_excluded,
        coalesce(
            note,
            CASE WHEN gamma IS NULL THEN 'every pair is tied, so gamma is undefined' END,
            CASE WHEN tau_a IS NULL THEN 'the weights add up to 1 or less, so tau-a is undefined' END
        ) AS note
    FROM _logit_rank_statistics(sums);

--- The association table of SAS PROC LOGISTIC, over every pair of an event and a non-event. With C concordant,
--- D discordant and T tied pairs: Somers' D = (C - D) / pairs, gamma = (C - D) / (C + D),
--- tau-a = (C - D) / (n (n - 1) / 2) and c = (C + T / 2) / pairs.
---
--- Arguments:
---   binwidth: ties scores by floor(score / binwidth), in one pass with no large sort. 0.002 reproduces SAS's
---     binned table. The exact c then lies between `c_min` and `c_max`; without binning both equal `c`.
--- Columns: n, events, pairs, concordant, discordant, tied, pct_concordant, pct_discordant, pct_tied, somers_d,
---   gamma, tau_a, c, c_min, c_max, n_excluded, note
--- Example:
---   WITH scored (y, p) AS (VALUES (1, .8), (0, .8), (1, .8), (1, .4), (0, .4), (0, .4), (1, .1), (0, .1))
---   SELECT concordant, discordant, tied, c FROM logit_association('scored', y, p);
---   => 7, 4, 5, 0.59375
CREATE OR REPLACE MACRO logit_association(tbl, label, score, "by" := NULL, weight := 1, binwidth := 0) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_scored(
            'logit_association', _logit_check_binwidth('logit_association', tbl, binwidth), label, score, "by", weight
        )
    ),

    _logit_binned AS NOT MATERIALIZED (SELECT * FROM _logit_floored('_logit_rows', binwidth::DOUBLE)),

    _logit_sums AS (
        SELECT * FROM _logit_rank_sums(
            'logit_association',
            CASE WHEN binwidth > 0 THEN '_logit_binned' ELSE '_logit_rows' END,
            one_pass := binwidth > 0
        )
    ),

    _logit_result AS (SELECT * FROM _logit_association_result('_logit_sums', binwidth > 0))

    SELECT * FROM _logit_output('logit_association', '_logit_rows', '_logit_result');

CREATE OR REPLACE MACRO _logit_counts_result(source) AS TABLE
    SELECT
        grp,
        (score, event) AS position,
        score,
        event::INTEGER AS label,
        _logit_sum(weight) AS weight
    FROM query_table(source)
    WHERE score IS NOT NULL
    GROUP BY grp, score, event;

--- The table collapsed to one row for each score and label. Any macro takes it back with `weight := weight`, so
--- stored monthly summaries roll up exactly. Rows that would be left out are dropped.
---
--- Arguments:
---   binwidth: moves each score down to a multiple of this, which bounds the size of the result.
--- Columns: score, label, weight
--- Example:
---   WITH scored (y, p) AS (VALUES (1, .8), (0, .8), (1, .8), (1, .4), (0, .4), (0, .4), (1, .1), (0, .1)),
---   counts AS (FROM logit_counts('scored', y, p))
---   SELECT auc FROM logit_auc('counts', label, score, weight := weight);
---   => 0.59375
CREATE OR REPLACE MACRO logit_counts(tbl, label, score, "by" := NULL, weight := 1, binwidth := 0) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT *
        FROM
            _logit_scored(
                'logit_counts', _logit_check_binwidth('logit_counts', tbl, binwidth), label, score, "by", weight
            )
    ),

    _logit_binned AS NOT MATERIALIZED (SELECT * FROM _logit_floored('_logit_rows', binwidth::DOUBLE)),

    _logit_result AS (
        SELECT * FROM _logit_counts_result(CASE WHEN binwidth > 0 THEN '_logit_binned' ELSE '_logit_rows' END)
    )

    SELECT * FROM _logit_output('logit_counts', '_logit_rows', '_logit_result');
