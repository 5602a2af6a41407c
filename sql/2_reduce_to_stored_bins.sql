-- Counts a table's rows in the bins of a stored binning.

-- The sums of each group in each stored bin, from slot sums and the groups' `n_excluded`. What has no bin gets a new
-- one: 0 if it is missing.
CREATE OR REPLACE MACRO _logit_summed_bins(sums, groups, bins) AS TABLE
    WITH every_bin AS (
        SELECT place, feature, bin, lower, upper, levels, slot, false AS unseen FROM query_table(bins)
        UNION ALL BY NAME
        SELECT
            place,
            feature,
            if(level IS NULL, 0, greatest(last, 0) + 1) AS bin,
            list_sort(list(DISTINCT level) FILTER (level IS NOT NULL), 'ASC')::VARCHAR[] AS levels,
            1 AS slot,
            true AS unseen
        FROM (SELECT place, level FROM query_table(sums) WHERE slot = 1)
        INNER JOIN (
            SELECT place, first(feature) AS feature, max(bin) AS last FROM query_table(bins) GROUP BY place
        ) USING (place)
        GROUP BY ALL
    )

    SELECT
        g.grp,
        b.* EXCLUDE (slot, unseen),
        _logit_sum(COLUMNS(['events', 'non_events', 'event_rows', 'non_event_rows'])),
        sum(s.event_squares) AS event_squares,
        bool_or(s.fractional) AS fractional,
        _logit_notes(
            CASE WHEN b.unseen THEN 'the binning had no such bin' END, _logit_excluded_note(g.n_excluded)
        ) AS note
    FROM (SELECT grp, n_excluded FROM query_table(groups)) AS g
    CROSS JOIN every_bin AS b
    LEFT JOIN query_table(sums) AS s
        ON
            g.grp IS NOT DISTINCT FROM s.grp AND b.place = s.place AND b.slot = s.slot
            AND (b.slot > 1 OR (b.bin = 0) = (s.level IS NULL))
    GROUP BY ALL;

-- The same from scored rows whose `extra` holds the features.
CREATE OR REPLACE MACRO _logit_bin_counts(caller, source, bins, features) AS TABLE
    WITH _logit_numbered_bins AS (
        SELECT *, slot AS amount, 1 AS neutral, 0 AS risk, NULL AS reason FROM query_table(bins)
    ),

    _logit_plain_bins AS (SELECT * FROM _logit_with_unseen('_logit_numbered_bins', 'neutral')),

    _logit_tables AS MATERIALIZED (
        SELECT * FROM _logit_lookups(caller, '_logit_plain_bins', features, bins, NULL)
    ),

    _logit_spread_rows AS NOT MATERIALIZED (
        SELECT row(grp, event, weight, score IS NOT NULL) AS _logit_entry, unnest(extra) FROM query_table(source)
    ),

    _logit_slot_sums AS MATERIALIZED (
        SELECT
            grp,
            place,
            slot,
            decode(level) AS level,
            _logit_sum(weight * event::TINYINT) AS events,
            _logit_sum(weight * (NOT event)::TINYINT) AS non_events,
            count(*) FILTER (event) AS event_rows,
            count(*) FILTER (NOT event) AS non_event_rows,
            sum(weight::DOUBLE * weight * event::TINYINT) AS event_squares,
            _logit_fractional(weight) AS fractional
        FROM
            query(_logit_slotted_sql(
                caller,
                concat(
                    '_logit_entry[1] AS grp, _logit_entry[2] AS event, _logit_entry[3] AS weight, unnest(range(1, ',
                    len(features) + 1, ')) AS place, unnest([', _logit_numbered(features, '_logit_s{0}', ', '),
                    ']) AS slot, unnest([',
                    _logit_each(features, 'CASE WHEN _logit_s{0} = 1 THEN _logit_as_level({1}, true) END', ', '),
                    ']) AS level'
                ),
                '(FROM _logit_spread_rows WHERE _logit_entry[4])',
                '_logit_tables',
                features,
                false
            ))
        GROUP BY grp, place, slot, level
    ),

    _logit_left_out AS (
        SELECT grp, count(*) FILTER (score IS NULL) AS n_excluded
        FROM query_table(source)
        GROUP BY ROLLUP(grp)
        HAVING grouping(grp) = _logit_ungrouped(grp)::INTEGER
    )

    SELECT * FROM _logit_summed_bins('_logit_slot_sums', '_logit_left_out', bins);
