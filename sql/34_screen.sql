-- Feature screening: many columns binned in one query, each as a group of its own.

-- Gini and KS of each feature's bins in two orders: by WoE, and as they come.
CREATE OR REPLACE MACRO _logit_bin_separation(evidence) AS TABLE
    WITH _logit_ordered AS (
        SELECT (grp, by_woe) AS grp, score, sum(events) AS events, sum(non_events) AS non_events, 0 AS n_excluded
        FROM (
            SELECT *, true AS by_woe, woe AS score FROM query_table(evidence)
            UNION ALL
            SELECT *, false AS by_woe, bin AS score FROM query_table(evidence) WHERE bin > 0
        )
        GROUP BY ALL
    ),

    measured AS (
        SELECT
            grp,
            _logit_somers_d(
                sum(events::DOUBLE * tn),
                sum(events::DOUBLE * (fp - non_events)),
                max(all_events::DOUBLE * all_non_events)
            ) AS gini,
            max(abs(_logit_youden(tp, fp, all_events, all_non_events))) AS ks
        FROM _logit_ladder('_logit_ordered')
        GROUP BY grp
    )

    SELECT
        grp[1] AS grp,
        max(gini) FILTER (grp[2]) AS gini,
        max(ks) FILTER (grp[2]) AS ks,
        max(gini) FILTER (NOT grp[2]) AS rank_gini
    FROM measured
    GROUP BY ALL;

CREATE OR REPLACE MACRO _logit_screened(stack, bits, bins, smoothing) AS TABLE
    WITH _logit_cuts AS MATERIALIZED (SELECT NULL::DOUBLE[] AS cuts),

    _logit_all_cells AS MATERIALIZED (SELECT * FROM _logit_cells(stack, bits, keep_missing := true, recentre := false)),

    features AS MATERIALIZED (
        SELECT
            grp,
            count_if(code < 0 AND highest > 1) AS levels,
            levels > 1000
            OR levels > 50
            AND 2 * levels > sum(greatest(n_rows, events + non_events)) FILTER (score IS NOT NULL) AS identifier,
            coalesce(sum(events + non_events) FILTER (score IS NULL), 0) AS missing,
            { 'events': _logit_sum(events), 'non_events': _logit_sum(non_events) } AS seen
        FROM _logit_all_cells
        GROUP BY grp
    ),

    _logit_coarse AS MATERIALIZED (
        SELECT * FROM _logit_all_cells SEMI JOIN (FROM features WHERE NOT identifier) USING (grp)
    ),

    _logit_marked AS MATERIALIZED (SELECT * FROM _logit_cells_to_bin('_logit_coarse', bins, '_logit_cuts')),

    _logit_exact AS MATERIALIZED (SELECT * FROM _logit_refine('logit_screen', stack, '_logit_marked')),

    _logit_binned AS (SELECT * FROM _logit_binned_blocks('_logit_exact', bins, '_logit_cuts')),

    _logit_weighed AS MATERIALIZED (SELECT * FROM _logit_evidence('_logit_binned', smoothing)),

    summed AS (
        SELECT
            grp,
            sum(iv) AS iv,
            count(*) AS n_bins,
            -- Pearson's statistic for a table with two columns.
            sum(_logit_ratio(
                (events::DOUBLE * all_non_events - non_events::DOUBLE * all_events) ^ 2,
                (events + non_events)::DOUBLE * all_events * all_non_events
            )) AS chi2
        FROM _logit_weighed
        GROUP BY grp
    )

    SELECT * FROM features
    LEFT JOIN summed USING (grp)
    LEFT JOIN _logit_bin_separation('_logit_weighed') USING (grp);

CREATE OR REPLACE MACRO _logit_screen_result(source, wide, features, bins, special, smoothing) AS TABLE
    WITH _logit_counted AS (SELECT * FROM _logit_blocks(source)),

    _logit_groups AS MATERIALIZED (
        SELECT
            *,
            (row_number() OVER () * len(features))::INTEGER AS base,
            cast_to_type(NULL, (SELECT arguments FROM query_table(source))) AS arguments
        FROM _logit_totals('_logit_counted')
    ),

    _logit_origins AS MATERIALIZED (SELECT * FROM _logit_feature_origins(wide, features)),

    _logit_stacked_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_stack(wide, features, special, '_logit_groups', '_logit_origins')
    ),

    joined AS (
        SELECT
            g.*,
            g.events + g.non_events AS n,
            f.place,
            s.* EXCLUDE (grp),
            s.iv - (s.n_bins - 1) * (_logit_ratio(1, g.events) + _logit_ratio(1, g.non_events)) AS iv_excess,
            _logit_log_chi2_sf(s.chi2, s.n_bins - 1) AS log_p
        FROM _logit_groups AS g
        CROSS JOIN (SELECT unnest(range(1, len(features) + 1)) AS place) AS f
        LEFT JOIN
            _logit_screened('_logit_stacked_rows', if(len(features) > 32, 9, 10), bins, smoothing) AS s
            ON s.grp = g.base + f.place
        WHERE _logit_same_totals('logit_screen', s.seen, g)
    )

    SELECT
        grp,
        (-round(iv_excess, 12), place) AS position,
        features[place] AS feature,
        n,
        events,
        iv,
        iv_excess,
        exp(log_p) AS p_value,
        log_p / ln(10) AS log10_p,
        gini,
        ks,
        CASE WHEN levels = 0 THEN rank_gini END AS rank_gini,
        n_bins,
        _logit_ratio(missing, n) AS missing_rate,
        n_excluded,
        CASE
            WHEN identifier THEN concat('looks like an identifier: ', levels, ' different values. Group them first.')
            ELSE coalesce(_logit_class_note(events, non_events), CASE WHEN n_bins = 1 THEN 'only one bin' END)
        END AS note
    FROM joined;

--- Ranks features by how much each says about the label. Noise with many levels has a high IV, so the rows are ordered
--- by `iv_excess` = IV - (n_bins - 1) (1 / events + 1 / non_events). `p_value` is Pearson's chi-square over the bins.
--- `gini` and `ks` order the bins by WoE. `rank_gini` keeps the feature's own order, leaves out its missing and
--- special bins, and is signed; text has none. Text with over 1,000 levels, or over 50 and more than one for every two
--- values, looks like an identifier and gets NULLs and a note.
---
--- Arguments:
---   features: a list of up to 2,000 column names, of any mix of types.
---   bins, smoothing: as for `logit_woe`.
---   special: a list of numeric codes with bins of their own, in every feature.
--- Columns: feature, n, events, iv, iv_excess, p_value, log10_p, gini, ks, rank_gini, n_bins, missing_rate,
---   n_excluded, note
--- Example:
---   WITH t AS (SELECT i % 5 < 2 AS y, i % 5 AS signal, 'shop ' || i % 3 AS noise FROM range(90) AS r (i))
---   SELECT feature, gini, rank_gini FROM logit_screen('t', y, ['noise', 'signal']) LIMIT 1;
---   => signal, 1, -1
CREATE OR REPLACE MACRO logit_screen(
    tbl, label, features, "by" := NULL, weight := 1, bins := 10, special := NULL, smoothing := 0.5
) AS TABLE
    WITH _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_scored(
            'logit_screen',
            _logit_check_names(
                'logit_screen', _logit_check_bins('logit_screen', tbl, bins, smoothing), 'features', features, 2000
            ),
            label, 0, "by", weight
        )
    ),

    -- _logit_rows checks the labels and weights, once rather than for each feature.
    _logit_wide AS NOT MATERIALIZED (
        SELECT * FROM (
            SELECT
                "by" AS _logit_group,
                TRY_CAST(label AS BOOLEAN) AS _logit_label,
                _logit_weight_type('logit_screen', weight) AS _logit_amount,
                COLUMNS(features)
            FROM query_table(tbl)
        )
        WHERE _logit_label IS NOT NULL AND _logit_amount > 0
    ),

    _logit_result AS (
        SELECT * FROM _logit_screen_result('_logit_rows', '_logit_wide', features, bins, special, smoothing)
    )

    SELECT * FROM _logit_output('logit_screen', '_logit_rows', '_logit_result');
