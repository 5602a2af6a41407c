-- The stability index. Each group of the current table meets its own group of the reference, or else all of it.

-- Whether a value is the reference's `known` one. Non-integers need only agree to FLOAT's precision.
CREATE OR REPLACE MACRO _logit_same_value(x, known) AS
x = known OR _logit_is_number(x) AND invoke(
    lambda a, b: abs(a - b) <= 1e-6 * abs(b) AND isfinite(b) AND (a <> floor(a) OR b <> floor(b)),
    TRY_CAST(x AS DOUBLE),
    TRY_CAST(known AS DOUBLE)
);

-- The group of the reference that each current `grp` has `met`, which is NULL for the whole reference. `wanted` is the
-- group to look for, as an expression of `current_group`.
-- A reference that lacks the column of `by` has one group, of NULL, which is then the whole.
CREATE OR REPLACE MACRO _logit_matches(reference_sums, sums, wanted) AS TABLE
    WITH known AS (
        SELECT grp FROM query_table(reference_sums)
        WHERE events > 0 AND grp IS NOT NULL
        GROUP BY grp
        QUALIFY count(*) OVER () > 1 OR NOT regexp_full_match(grp::VARCHAR, '(.*?: (NULL|\{)[,}]*)+')
    )

    SELECT current_group AS grp, k.grp AS met, k.grp IS NOT NULL AS own
    FROM (SELECT grp AS current_group FROM _logit_totals(sums)) AS g
    LEFT JOIN known AS k ON k.grp IS NOT DISTINCT FROM wanted;

-- The reference's bins under each current `grp`, with the `cut` at which each starts.
CREATE OR REPLACE MACRO _logit_met_bins(reference_bins, blocks, matches) AS TABLE
    WITH compared AS (
        SELECT r.*, _logit_comparable(r.lowest, g.score) AS cut, _logit_comparable(r.highest, g.score) AS top
        FROM query_table(reference_bins) AS r
        CROSS JOIN (SELECT cast_to_type(NULL, (SELECT score FROM query_table(blocks))) AS score) AS g
    ),

    -- With a bin per value, those of one value are one bin.
    renumbered AS (
        SELECT * REPLACE (if(per_value, sum(starts) OVER rising, bin)::INTEGER AS bin)
        FROM (
            SELECT
                *,
                if(_logit_is_number(lowest) AND _logit_same_value(cut, lag(cut) OVER rising), 0, 1) AS starts
            FROM compared
            WINDOW rising AS (PARTITION BY grp, bin > 0 ORDER BY bin ASC)
        )
        WINDOW rising AS (PARTITION BY grp, bin > 0 ORDER BY bin ASC)
    )

    SELECT r.* REPLACE (g.grp AS grp), g.own
    FROM query_table(matches) AS g
    INNER JOIN renumbered AS r ON r.grp IS NOT DISTINCT FROM g.met;

-- The current blocks, each with its `bin` and whether it lies `outside` the reference's range. What fits no bin gets
-- the one after the last.
CREATE OR REPLACE MACRO _logit_placed_blocks(met, blocks, edges) AS TABLE
    WITH spans AS (
        SELECT
            grp,
            bool_or(per_value) AS per_value,
            bool_or(categorical) AS categorical,
            min(cut) AS bottom,
            max(top) AS top,
            max(bin) AS last
        FROM query_table(met)
        WHERE bin > 0
        GROUP BY grp
    ),

    between_cuts AS (
        SELECT
            *,
            last_value(start IGNORE NULLS) OVER (rising ROWS UNBOUNDED PRECEDING) AS below,
            first_value(start IGNORE NULLS) OVER (rising ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS above
        FROM (
            SELECT *, _logit_comparable(score, known) AS x
            FROM (SELECT *, cast_to_type(NULL, (SELECT lowest FROM query_table(met))) AS known FROM query_table(blocks))
            UNION ALL BY NAME
            SELECT grp, cut AS x, { 'cut': cut, 'bin': bin } AS start FROM query_table(met)
            WHERE bin > 0 AND cut IS NOT NULL
        )
        WINDOW rising AS (PARTITION BY grp ORDER BY x ASC, start IS NULL ASC)
        QUALIFY start IS NULL
    ),

    placed AS (
        SELECT
            b.*,
            s.* EXCLUDE (grp, last),
            greatest(last, len(given) + 1) AS last,
            CASE
                WHEN score IS NULL THEN 0
                WHEN code > 0 THEN -code
                WHEN _logit_is_missing(x) THEN NULL
                WHEN given IS NOT NULL THEN _logit_interval_of(x, _logit_typed_cuts(given, x))
                WHEN per_value IS NOT TRUE THEN coalesce(below.bin, 1)
                WHEN _logit_same_value(x, below.cut) THEN below.bin
                WHEN _logit_same_value(x, above.cut) THEN above.bin
            END::INTEGER AS found
        FROM between_cuts AS b
        LEFT JOIN spans AS s ON b.grp IS NOT DISTINCT FROM s.grp
        CROSS JOIN (SELECT edges AS given)
    )

    SELECT
        * EXCLUDE (per_value),
        coalesce(found, last + 1, 1) AS bin,
        found IS NULL AS unseen,
        TRY(cast_to_type(score, known)) AS seen,
        bin > 0 AND CASE
            WHEN categorical OR x IS NULL THEN unseen
            ELSE (unseen OR NOT per_value) AND x NOT BETWEEN bottom AND top
        END AS outside
    FROM placed;

-- One row for each group and bin, with the current count as `events` and the reference count as `non_events`. Their
-- rows are counted for smoothing, where a whole weight stands for that many.
CREATE OR REPLACE MACRO _logit_matched_bins(reference_bins, blocks, edges, matches, sampling) AS TABLE
    WITH _logit_met AS MATERIALIZED (SELECT * FROM _logit_met_bins(reference_bins, blocks, matches)),

    both_sides AS (
        SELECT grp, true AS current, bin, events, n_rows, n_excluded, fractional, event_squares, unseen, outside, seen
        FROM _logit_placed_blocks('_logit_met', blocks, edges)
        UNION ALL BY NAME
        SELECT
            grp, false AS current, bin, events AS non_events, n_rows, n_excluded, fractional,
            event_squares AS non_event_squares, own, per_value, lowest, lower, upper
        FROM _logit_met
    ),

    summed AS (
        SELECT
            grp,
            bin,
            _logit_sum(events) AS events,
            _logit_sum(non_events) AS non_events,
            _logit_sum(events * outside::TINYINT) AS outside,
            coalesce(sum(COLUMNS('_squares$')), 0),
            sum(n_excluded) AS n_excluded,
            coalesce(sum(counted) FILTER (current), 0) AS event_rows,
            sum(counted + n_excluded) AS n_rows,
            bool_or(own) AS own,
            bool_or(per_value) AS per_value,
            coalesce(bool_or(unseen), false) AS unseen,
            coalesce(min(lowest), min(seen)) AS lowest,
            min(lower) AS lower,
            min(upper) AS upper
        FROM (
            SELECT
                *,
                if(
                    sampling OR bool_or(fractional AND n_rows > n_excluded) OVER (PARTITION BY grp, current),
                    n_rows - n_excluded,
                    coalesce(events, non_events)
                ) AS counted
            FROM both_sides
        )
        GROUP BY grp, bin
    )

    SELECT
        * EXCLUDE (given, cuts) REPLACE (
            CASE WHEN bin < 0 THEN lowest WHEN bin > 1 AND given IS NOT NULL THEN cuts[bin - 1] ELSE lower END AS lower,
            CASE WHEN bin > 0 AND given IS NOT NULL THEN cuts[bin] WHEN NOT per_value THEN upper END AS upper
        ),
        true AS fractional,
        _logit_bin_position(bin) AS position
    FROM (SELECT *, _logit_typed_cuts(given, lowest) AS cuts FROM summed, (SELECT edges AS given));

CREATE OR REPLACE MACRO _logit_compared_bins(reference_bins, blocks, edges, wanted, sampling) AS TABLE
    WITH _logit_matched AS (SELECT * FROM _logit_matches(reference_bins, blocks, wanted))

    SELECT * FROM _logit_matched_bins(reference_bins, blocks, edges, '_logit_matched', sampling);

CREATE OR REPLACE MACRO _logit_psi_result(compared, smoothing, sampling, inferable) AS TABLE
    SELECT
        i.grp,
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
            ELSE _logit_untyped_note(inferable)
        END AS note,
        CASE WHEN non_events > 0 THEN _logit_ratio(outside, events) END AS outside_rate,
        if(own, 'group', 'whole') AS reference
    FROM (
        SELECT
            v.*,
            _logit_log_chi2_sf(
                CASE
                    WHEN inferable THEN coalesce(r.chi2, iv / (_logit_ratio(1, events) + _logit_ratio(1, non_events)))
                END,
                n_bins - 1
            ) AS log_p
        FROM _logit_information(compared, smoothing, sampling) AS v
        LEFT JOIN _logit_rao_scott(compared, sampling) AS r ON v.grp IS NOT DISTINCT FROM r.grp
    ) AS i
    LEFT JOIN (SELECT grp, sum(outside) AS outside, bool_or(own) AS own FROM query_table(compared) GROUP BY grp) AS c
        ON i.grp IS NOT DISTINCT FROM c.grp;

CREATE OR REPLACE MACRO _logit_psi_bins_result(compared, smoothing, sampling) AS TABLE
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
        smoothed,
        if(bool_or(own) OVER (PARTITION BY grp), 'group', 'whole') AS reference
    FROM _logit_evidence(compared, smoothing, sampling) AS b
    WHERE events + non_events > 0;
