-- Feature screening: many columns binned at once, each as a group of its own.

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
        FROM _logit_cumulative('_logit_ordered')
        GROUP BY grp
    )

    SELECT
        grp[1] AS grp,
        max(gini) FILTER (grp[2]) AS gini,
        max(ks) FILTER (grp[2]) AS ks,
        max(gini) FILTER (NOT grp[2]) AS rank_gini
    FROM measured
    GROUP BY ALL;

-- One row a feature: its totals, and its statistics unless it looks like an identifier.
CREATE OR REPLACE MACRO _logit_screened(blocks, bins, smoothing) AS TABLE
    WITH features AS MATERIALIZED (
        SELECT
            grp,
            sum(levels) AS n_levels,
            n_levels > 1000
            OR n_levels > 50
            AND 2 * n_levels > sum(greatest(n_rows, events + non_events)) FILTER (score IS NOT NULL) AS identifier,
            coalesce(sum(events + non_events) FILTER (score IS NULL), 0) AS missing,
            { 'events': _logit_sum(events), 'non_events': _logit_sum(non_events) } AS seen
        FROM query_table(blocks)
        GROUP BY grp
    ),

    _logit_usable AS (SELECT * FROM query_table(blocks) SEMI JOIN (FROM features WHERE NOT identifier) USING (grp)),

    _logit_binned AS (SELECT * FROM _logit_bins('logit_screen', '_logit_usable', bins, NULL)),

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

CREATE OR REPLACE MACRO _logit_screen_result(groups, blocks, features, bins, smoothing) AS TABLE
    WITH joined AS (
        SELECT
            g.*,
            g.events + g.non_events AS n,
            f.place,
            s.* EXCLUDE (grp),
            s.iv - (s.n_bins - 1) * (_logit_ratio(1, g.events) + _logit_ratio(1, g.non_events)) AS iv_excess,
            _logit_log_chi2_sf(s.chi2, s.n_bins - 1) AS log_p
        FROM query_table(groups) AS g
        CROSS JOIN (SELECT unnest(range(1, len(features) + 1)) AS place) AS f
        LEFT JOIN _logit_screened(blocks, bins, smoothing) AS s ON s.grp = g.base + f.place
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
        CASE WHEN n_levels = 0 THEN rank_gini END AS rank_gini,
        n_bins,
        _logit_ratio(missing, n) AS missing_rate,
        n_excluded,
        CASE
            WHEN identifier
                THEN concat('looks like an identifier: ', n_levels, ' different values. Group them first.')
            ELSE coalesce(_logit_class_note(events, non_events), CASE WHEN n_bins = 1 THEN 'only one bin' END)
        END AS note
    FROM joined;
