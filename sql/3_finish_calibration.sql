-- Whether the probabilities hold. Under sampling, a count of events varies as many times more than a binomial one as
-- its rows weigh: `_logit_spread`. Otherwise the squared weights are taken to be the counts, and that factor is 1.

-- Adds to bins their `sums`, and as `skew` how much more an event weighs than a non-event of its own bin, pooled over
-- the group as by Mantel and Haenszel.
CREATE OR REPLACE MACRO _logit_with_sums(counts, sampling) AS TABLE
    SELECT
        *,
        [
            events, non_events, expected,
            if(sampling, event_squares, events), if(sampling, non_event_squares, non_events)
        ]::DOUBLE[] AS sums,
        CASE
            WHEN sampling
                THEN coalesce(_logit_ratio(
                    sum(event_squares * _logit_ratio(non_events, events + non_events)) OVER whole,
                    sum(non_event_squares * _logit_ratio(events, events + non_events)) OVER whole
                ), 1)
            ELSE 1
        END AS skew
    FROM query_table(counts)
    WINDOW whole AS (PARTITION BY grp);

-- A class's weight in a bin is the weighted mean of its rows' weights, with 3 more rows of what the other class
-- suggests. A few rows alone would weigh little just when they add up to little, which triples the false alarms.
CREATE OR REPLACE MACRO _logit_class_weight(squares, total, suggested) AS
invoke(lambda other: _logit_ratio(squares + 3 * other * other, total + 3 * other), coalesce(suggested, 0));

CREATE OR REPLACE MACRO _logit_event_weight(sums, skew) AS
_logit_class_weight(sums[4], sums[1], _logit_ratio(sums[5] * skew, sums[2]));

CREATE OR REPLACE MACRO _logit_non_event_weight(sums, skew) AS
_logit_class_weight(sums[5], sums[2], _logit_ratio(sums[4], sums[1] * skew));

CREATE OR REPLACE MACRO _logit_spread(sums, skew, rate) AS
_logit_event_weight(sums, skew) * (1 - rate) + _logit_non_event_weight(sums, skew) * rate;

-- The Jeffreys interval runs between two quantiles of Beta(events + 1/2, non-events + 1/2), in effective rows.
CREATE OR REPLACE MACRO _logit_calibration_result(bins, sampling, inferable) AS TABLE
    WITH _logit_scored_bins AS (SELECT * FROM query_table(bins) WHERE bin > 0)

    SELECT
        grp,
        position,
        bin,
        lower,
        upper,
        events + non_events AS n,
        events,
        expected,
        _logit_ratio(expected, n) AS mean_score,
        _logit_ratio(events, n) AS event_rate,
        1 / (1 + exp(-ends[1])) AS rate_lower,
        1 / (1 + exp(ends[2])) AS rate_upper,
        _logit_untyped_note(inferable) AS note
    FROM (
        SELECT
            *,
            list_transform(
                CASE WHEN inferable THEN [[a, b], [b, a]] END,
                lambda shapes: _logit_beta_lower_log_odds(shapes[1], shapes[2])
            ) AS ends
        FROM (
            SELECT *, events / spread + 0.5e0 AS a, non_events / spread + 0.5e0 AS b
            FROM (
                SELECT *, if(sampling, _logit_spread(sums, skew, sums[1] / (sums[1] + sums[2])), 1e0) AS spread
                FROM _logit_with_sums('_logit_scored_bins', sampling)
            )
        )
    );

-- A bin's term of the Hosmer-Lemeshow statistic. One whose scores are all 0, or all 1, adds nothing if they came true
-- and infinity if not.
CREATE OR REPLACE MACRO _logit_bin_chi2(bin_sums, skew, sampling) AS
invoke(
    lambda s: invoke(
        lambda rate: CASE
            WHEN rate > 0 AND rate < 1
                THEN (s[1] - s[3]) ^ 2 / (s[3] * (1 - rate) * if(sampling, _logit_spread(s, skew, rate), 1))
            WHEN _logit_agree(s[3], s[1]) THEN 0
            ELSE 'infinity'::DOUBLE
        END,
        s[3] / (s[1] + s[2])
    ),
    bin_sums
);

-- The rows of the rarer class that a bin expects.
CREATE OR REPLACE MACRO _logit_fewest_expected(s, skew, sampling) AS
least(
    s[3] / if(sampling, _logit_event_weight(s, skew), 1),
    (s[1] + s[2] - s[3]) / if(sampling, _logit_non_event_weight(s, skew), 1)
);

CREATE OR REPLACE MACRO _logit_plus(a, b) AS
list_transform(a, lambda _logit_item, _logit_i: _logit_item + b[_logit_i]);

-- The statistic and its bins, once each has been merged with those above it until it expects 5 rows of each class.
-- What is still `open` at the top joins the last `closed` bin.
CREATE OR REPLACE MACRO _logit_merged_chi2(rising, skew, sampling) AS
invoke(
    lambda last: {
        'chi2': last.chi2 + _logit_bin_chi2(coalesce(_logit_plus(last.closed, last.open), last.open), skew, sampling),
        'df': greatest(last.df, 1)
    },
    list_reduce(
        list_transform(rising, lambda one: { 'chi2': 0e0, 'df': 0, 'closed': NULL::DOUBLE[], 'open': one }),
        lambda so_far, next: invoke(
            lambda grown: CASE
                WHEN _logit_fewest_expected(grown, skew, sampling) < 5 - 1e-9
                    THEN { 'chi2': so_far.chi2, 'df': so_far.df, 'closed': so_far.closed, 'open': grown }
                ELSE {
                    'chi2': so_far.chi2 + if(so_far.df = 0, 0, _logit_bin_chi2(so_far.closed, skew, sampling)),
                    'df': so_far.df + 1,
                    'closed': grown,
                    'open': [0e0, 0, 0, 0, 0]
                }
            END,
            _logit_plus(so_far.open, next.open)
        ),
        { 'chi2': 0e0, 'df': 0, 'closed': NULL::DOUBLE[], 'open': [0e0, 0, 0, 0, 0] }
    )
);

-- The part of the statistic that a new intercept and slope would remove (Dzhaparidze and Nikulin 1974). A fit leaves
-- none of it, unless it has sampling weights: it then heeds most the bins that are known least well.
CREATE OR REPLACE MACRO _logit_refitted_chi2(summed_bins) AS TABLE
    SELECT grp, r * r / u + coalesce(_logit_ratio((rt - r * ut / u) ^ 2, utt - ut * ut / u), 0) AS refitted
    FROM (
        SELECT grp, sum(r) AS r, sum(r * t) AS rt, sum(u) AS u, sum(u * t) AS ut, sum(u * t * t) AS utt
        FROM (
            SELECT
                grp, ln(rate / (1 - rate)) AS t, _logit_spread(sums, skew, rate) AS spread,
                (sums[1] - sums[3]) / spread AS r, sums[3] * (1 - rate) / spread AS u
            FROM (SELECT *, sums[3] / (sums[1] + sums[2]) AS rate FROM query_table(summed_bins))
            WHERE rate > 0 AND rate < 1
        )
        GROUP BY grp
    );

CREATE OR REPLACE MACRO _logit_hosmer_lemeshow_result(bins, sampling, inferable) AS TABLE
    WITH _logit_scored_bins AS (SELECT * FROM query_table(bins) WHERE bin_key > 0),

    _logit_summed_bins AS (SELECT * FROM _logit_with_sums('_logit_scored_bins', sampling)),

    _logit_refitted AS (SELECT * FROM _logit_refitted_chi2('_logit_summed_bins')),

    _logit_as_fitted AS (SELECT NULL AS grp, 0e0 AS refitted WHERE false),

    summed AS (
        SELECT
            grp,
            count(*) AS n_bins,
            sum(_logit_bin_chi2(sums, skew, sampling)) AS chi2,
            min(_logit_fewest_expected(sums, skew, sampling)) AS fewest,
            list(sums ORDER BY lowest ASC) AS rising,
            first(skew) AS skew
        FROM _logit_summed_bins
        GROUP BY grp
    ),

    tested AS (
        SELECT grp, n_bins, chi2, fewest, { 'chi2': if(isinf(chi2), chi2, m.chi2), 'df': m.df } AS merged
        FROM (SELECT *, _logit_merged_chi2(rising, skew, sampling) AS m FROM summed)
        WHERE inferable
        UNION ALL BY NAME
        SELECT grp, n_bins FROM summed
        WHERE NOT inferable
    )

    SELECT
        t.grp,
        0 AS position,
        events + non_events AS n,
        events,
        chi2,
        coalesce(n_bins, 0) AS n_bins,
        exp(log_p[1]) AS p_value_fitted,
        exp(log_p[2]) AS p_value_holdout,
        log_p[1] / ln(10) AS log10_p_fitted,
        log_p[2] / ln(10) AS log10_p_holdout,
        n_excluded,
        CASE
            WHEN n = 0 THEN 'no rows'
            WHEN NOT inferable THEN _logit_untyped_note(false)
            WHEN isinf(chi2) THEN 'an outcome occurred in a bin that scored it as impossible'
            WHEN n_bins < 3 THEN 'the test on the fitting sample needs at least 3 bins'
            WHEN fewest < 1 THEN 'a bin expects under 1 row of a class, so chi2 and p_value_fitted are unreliable'
        END AS note,
        merged.chi2 AS chi2_holdout,
        merged.df::BIGINT AS df_holdout
    FROM _logit_totals(bins) AS t
    LEFT JOIN (
        SELECT
            tested.*,
            list_transform(
                [[chi2 - least(coalesce(refitted, 0), chi2), greatest(n_bins - 2, 0)], [merged.chi2, merged.df]],
                lambda pair: _logit_log_chi2_sf(pair[1], pair[2])
            ) AS log_p
        FROM tested
        LEFT JOIN query_table(if(sampling, '_logit_refitted', '_logit_as_fitted')) AS f
            ON tested.grp IS NOT DISTINCT FROM f.grp
    ) AS s ON t.grp IS NOT DISTINCT FROM s.grp;

-- Of the fits on the score's log-odds, the full model (1) gives the slope less 1, and the other the intercept.
CREATE OR REPLACE MACRO _logit_calibration_test_result(bins, residuals, fits, sampling, inferable) AS TABLE
    WITH recalibration AS (
        SELECT
            grp,
            max(beta[1]) FILTER (model = 2 AND status = 'converged') AS intercept,
            max(1 + beta[2]) FILTER (model = 1 AND status = 'converged' AND len(free) = 2) AS slope
        FROM query_table(fits)
        GROUP BY grp
    ),

    gaps AS (
        SELECT
            grp,
            sum(expected) AS expected,
            sum(abs(events - expected)) AS distance,
            _logit_ratio(sum(event_squares), sum(events)) AS event_weight,
            _logit_ratio(sum(non_event_squares), sum(non_events)) AS non_event_weight
        FROM query_table(bins)
        WHERE bin_key > 0
        GROUP BY grp
    ),

    tested AS (
        SELECT
            g.*,
            s.n_impossible,
            CASE WHEN inferable THEN _logit_ratio(residual, sqrt(CASE
                WHEN sampling
                    THEN
                        (variance - leaning) * coalesce(event_weight, non_event_weight)
                        + leaning * coalesce(non_event_weight, event_weight)
                ELSE variance
            END)) END AS z
        FROM gaps AS g
        INNER JOIN query_table(residuals) AS s ON g.grp IS NOT DISTINCT FROM s.grp
    )

    SELECT
        b.grp,
        0 AS position,
        b.events + b.non_events AS n,
        b.events,
        _logit_ratio(b.events, s.expected) AS observed_expected,
        CASE WHEN s.n_impossible = 0 THEN r.intercept END AS intercept,
        CASE WHEN s.n_impossible = 0 THEN r.slope END AS slope,
        _logit_ratio(s.distance, n) AS ece,
        s.z AS spiegelhalter_z,
        exp(_logit_log_two_tails(s.z)) AS p_value,
        b.n_excluded,
        coalesce(_logit_class_note(b.events, b.non_events), _logit_notes(
            coalesce(_logit_impossible_note(s.n_impossible), CASE
                WHEN r.slope IS NULL THEN 'no slope: the score is constant, or separates the classes'
                WHEN s.z IS NULL AND inferable THEN 'no test: every score is 0, 0.5 or 1'
            END),
            _logit_untyped_note(inferable)
        )) AS note
    FROM _logit_totals(bins) AS b
    LEFT JOIN tested AS s ON b.grp IS NOT DISTINCT FROM s.grp
    LEFT JOIN recalibration AS r ON b.grp IS NOT DISTINCT FROM r.grp;

-- Grade sums that expect `factor` times as many events, or as many as there can be.
CREATE OR REPLACE MACRO _logit_scaled_grades(counts, factor) AS TABLE
    SELECT * REPLACE (least(expected * factor, events + non_events) AS expected) FROM query_table(counts);

-- P(at least this many events) under a binomial is a beta distribution function too.
CREATE OR REPLACE MACRO _logit_grade_result(counts, grades, sampling, inferable) AS TABLE
    SELECT
        grp,
        (_logit_grade_place(grades, grade), grade) AS position,
        grade,
        events + non_events AS n,
        events,
        mean_score,
        tails[1] AS jeffreys_p,
        CASE WHEN events = 0 AND n > 0 AND inferable THEN 1 ELSE tails[2] END AS binomial_p,
        n_excluded,
        _logit_untyped_note(inferable) AS note,
        _logit_ratio(events, n) AS event_rate
    FROM (
        SELECT
            *,
            list_transform(
                CASE WHEN inferable THEN [[a + 0.5e0, b + 0.5e0], [nullif(a, 0), b + 1]] END,
                lambda shapes: logit_beta_cdf(mean_score, shapes[1], shapes[2])
            ) AS tails
        FROM (
            SELECT *, events / spread AS a, non_events / spread AS b
            FROM (
                SELECT *, if(sampling, _logit_spread(sums, skew, mean_score), 1e0) AS spread
                FROM (
                    SELECT *, _logit_ratio(expected, events + non_events) AS mean_score
                    FROM _logit_with_sums(counts, sampling)
                )
            )
        )
    );
