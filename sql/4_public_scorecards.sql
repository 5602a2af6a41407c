-- From raw columns to points. A binning and a scorecard are plain tables: docs/scorecards.md has their columns.

--- The binning of each feature with the highest information value under some limits. The search needs Python: a
--- registered connection, or dbt. Missing values and special codes keep bins of their own. Categories are ordered by
--- event rate and merged. `note` tells of a possible leak or identifier. There is no `by`.
---
--- Arguments:
---   features: a list of up to 2,000 column names.
---   monotone: the shape of the event rate: 'ascending', 'descending', 'peak', 'valley', 'none', or 'auto', which is
---     monotone unless one turn gains clearly.
---   min_share: the least share of all the weight in an ordinary bin.
---   min_events: the fewest events in one, and the fewest non-events. Under sampling it counts rows.
---   max_bins: the most ordinary bins, up to 100.
---   special: a list of codes with bins of their own.
---   edges, groups: a rising list, or a list of lists of levels, that is kept as it is. These two, `monotone` and
---     `special` may be structs by feature, such as {'age': [25, 40]}.
---   categorical: numeric features whose values are levels, as are those with `groups` of their own.
--- Columns: feature, bin, bin_label, lower, upper, levels, n, events, event_rate, woe, iv, trend, note
--- Example:
---   WITH t AS (SELECT i % 100 AS age, i % 7 < if(age < 30, 4, 1) AS bad FROM range(700) AS r (i))
---   SELECT list(bin_label), max(trend) FROM logit_binning('t', bad, ['age']);
---   => ['(-inf, 30)', '[30, inf)'], descending
CREATE OR REPLACE MACRO logit_binning(
    tbl, label, features, monotone := 'auto', min_share := 0.05, min_events := 5, max_bins := 8, special := NULL,
    edges := NULL, groups := NULL, categorical := NULL, weight := 1, weight_type := NULL
) AS TABLE
    WITH _logit_file AS MATERIALIZED (
        SELECT * FROM _logit_read('logit_binning', tbl, row(label, weight, *COLUMNS(features)))
    ),

    _logit_written AS NOT MATERIALIZED (
        SELECT NULL, label, 0, struct_pack(*COLUMNS(features)), coalesce(weight) FROM query(_logit_source(tbl))
    ),

    _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_scored('logit_binning', _logit_check_binning(
            _logit_check_weights('logit_binning', '_logit_written', weight_type),
            features, monotone, min_share, min_events, max_bins, special, edges, groups, categorical
        ))
    ),

    _logit_rules AS MATERIALIZED (SELECT * FROM _logit_binning_rules(features, monotone, special, edges, groups)),

    _logit_narrow AS MATERIALIZED (
        SELECT * FROM _logit_prebins(
            '_logit_rows', '_logit_rules', features, list_concat(categorical::VARCHAR[], _logit_named_in(groups))
        )
    ),

    _logit_searched AS MATERIALIZED (
        SELECT _logit_best_bins(to_json({
            'prebins': (SELECT list(one) FROM _logit_narrow AS one),
            'rules': (SELECT list(one) FROM _logit_rules AS one),
            'limits': {
                'min_share': min_share::DOUBLE, 'min_events': min_events::DOUBLE, 'max_bins': max_bins::INTEGER,
                'sampling': _logit_is_sampling(weight_type)
            }
        })::VARCHAR) AS found
    ),

    _logit_result AS (
        SELECT * FROM _logit_searched_result('_logit_searched', '_logit_narrow', _logit_is_sampling(weight_type))
    )

    SELECT * FROM _logit_output('logit_binning', '_logit_rows', '_logit_result');

--- A binning's bins with this table's counts, WoE and information value: for a holdout, or after an edit. Levels that
--- have no bin get a new one, and so do missing values.
---
--- Arguments:
---   binning: the name of a binning or a scorecard, or its CSV file.
---   features: the features to count.
--- Columns: feature, bin, bin_label, lower, upper, levels, n, events, event_rate, woe, iv, trend, note
--- Example:
---   WITH t AS (SELECT i % 100 AS age, i % 7 < if(age < 30, 4, 1) AS bad FROM range(700) AS r (i)),
---   bins (feature, bin, lower, upper) AS (VALUES ('age', 1, NULL, 30), ('age', 2, 30, NULL))
---   SELECT n, events, woe FROM logit_recount('t', bad, 'bins', ['age']) WHERE bin = 1;
---   => 210, 120, 1.2750687
CREATE OR REPLACE MACRO logit_recount(
    tbl, label, binning, features, "by" := NULL, weight := 1, weight_type := NULL
) AS TABLE
    WITH _logit_file AS MATERIALIZED (
        SELECT * FROM _logit_read('logit_recount', tbl, row(label, weight, *COLUMNS(features)))
    ),

    _logit_written AS NOT MATERIALIZED (
        SELECT "by", label, 0, struct_pack(*COLUMNS(features)), coalesce(weight) FROM query(_logit_source(tbl))
    ),

    _logit_stored AS (SELECT * FROM query(_logit_stored_sql(binning))),

    _logit_rows AS NOT MATERIALIZED (
        SELECT * FROM _logit_scored('logit_recount', _logit_check_names(
            'logit_recount', _logit_check_weights('logit_recount', '_logit_written', weight_type), 'features', features,
            2000
        ))
    ),

    _logit_given AS MATERIALIZED (SELECT * FROM _logit_stored_bins('logit_recount', '_logit_stored', features)),

    _logit_counted AS (SELECT * FROM _logit_bin_counts('logit_recount', '_logit_rows', '_logit_given', features)),

    _logit_result AS (SELECT * FROM _logit_binning_result('_logit_counted', _logit_is_sampling(weight_type)))

    SELECT * FROM _logit_output('logit_recount', '_logit_rows', '_logit_result');

--- The table's rows with the weight of evidence of each feature's bin, as `<feature>_woe`.
---
--- Arguments:
---   binning, features: as for `logit_recount`.
---   unseen: what a level or a missing value with no bin gets: 'error'; 'neutral', a WoE of 0; 'worst', the feature's
---     highest; or 'null'.
--- Columns: those of the table, then one for each feature
--- Example:
---   WITH t (age) AS (VALUES (30)),
---   bins (feature, bin, lower, upper, woe) AS (VALUES ('age', 1, NULL, 30, 0.7), ('age', 2, 30, NULL, -0.4))
---   SELECT age_woe FROM logit_woe_transform('t', 'bins', ['age']);
---   => -0.4
CREATE OR REPLACE MACRO logit_woe_transform(tbl, binning, features, unseen := 'error') AS TABLE
    WITH _logit_file AS MATERIALIZED (SELECT * FROM _logit_read('logit_woe_transform', tbl, row(*COLUMNS(features)))),

    _logit_table AS NOT MATERIALIZED (SELECT * FROM query(_logit_source(tbl))),

    _logit_stored AS (SELECT * FROM query(_logit_stored_sql(binning))),

    _logit_given AS MATERIALIZED (
        SELECT *, amount AS risk, 0e0 AS neutral, NULL AS reason
        FROM (
            SELECT *, _logit_filled_cell('logit_woe_transform', cells, 'woe') AS amount
            FROM _logit_stored_bins('logit_woe_transform', '_logit_stored', features)
        )
    ),

    _logit_every_slot AS (SELECT * FROM _logit_with_unseen('_logit_given', unseen)),

    _logit_tables AS MATERIALIZED (
        SELECT * FROM _logit_lookups(
            'logit_woe_transform', '_logit_every_slot', features, '_logit_table', _logit_woe_names(features)
        )
    )

    SELECT * FROM query(_logit_slotted_sql(
        'logit_woe_transform',
        _logit_own_columns() || _logit_each(_logit_woe_names(features), ', _logit_s{0} AS {1}'),
        _logit_check_unseen('logit_woe_transform', '_logit_table', features, unseen),
        '_logit_tables',
        features,
        lower(unseen) = 'error'
    ));

--- Scales a model on `<feature>_woe` columns to points, of which more mean fewer events. With factor = pdo / ln 2,
--- offset = points - factor x ln(odds) and m features, a bin earns offset / m - factor x (estimate x woe + intercept /
--- m). Features that the model lacks are left out.
---
--- Arguments:
---   binning: as for `logit_recount`.
---   model: the name of a table of `term` and `estimate`, such as `logit_regression` gives.
---   points, odds: the total at those odds of a non-event.
---   pdo: the points that double the odds.
---   decimals: to how many each bin's points are rounded. NULL does not round.
--- Columns: feature, bin, bin_label, lower, upper, levels, n, events, event_rate, woe, iv, trend, note, estimate,
---   points, neutral_points, scale_points, scale_odds, scale_pdo
--- Example:
---   WITH bins (feature, bin, lower, upper, n, woe) AS (
---       VALUES ('age', 1, NULL, 30, 10, ln(2)), ('age', 2, 30, NULL, 20, -ln(2))
---   ), model (term, estimate) AS (VALUES ('intercept', -ln(50)), ('age_woe', 1))
---   SELECT list(points) FROM logit_scorecard('bins', 'model');
---   => [580.0, 620.0]
CREATE OR REPLACE MACRO logit_scorecard(binning, model, points := 600, odds := 50, pdo := 20, decimals := 0) AS TABLE
    WITH _logit_stored AS (SELECT * FROM query(_logit_stored_sql(binning))),

    _logit_estimates AS (SELECT * FROM query_table(model)),

    _logit_given AS MATERIALIZED (SELECT * FROM _logit_stored_bins('logit_scorecard', '_logit_stored', NULL))

    SELECT * FROM _logit_scorecard_result(
        _logit_check_scale('_logit_given', points, odds, pdo, decimals), '_logit_estimates', points, odds, pdo, decimals
    );

--- The table's rows with their total `points`, the `probability` of an event that the scale gives that total, and as
--- `reasons` the features whose points fall furthest below their development mean, worst first.
---
--- Arguments:
---   scorecard: the name of a scorecard, or its CSV file.
---   features: all of its features.
---   reasons: the most reasons to give.
---   unseen: what a level or a missing value with no bin gets: 'error'; 'neutral', the points of a WoE of 0; 'worst',
---     the feature's fewest; or 'null'.
--- Columns: those of the table, then points, probability, reasons
--- Example:
---   WITH t (age) AS (VALUES (25)), bins (feature, bin, lower, upper, n, woe) AS (
---       VALUES ('age', 1, NULL, 30, 10, ln(2)), ('age', 2, 30, NULL, 20, -ln(2))
---   ), model (term, estimate) AS (VALUES ('intercept', -ln(50)), ('age_woe', 1)),
---   card AS (FROM logit_scorecard('bins', 'model'))
---   SELECT points, probability, reasons FROM logit_points('t', 'card', ['age']);
---   => 580, 0.0384615, ['age']
CREATE OR REPLACE MACRO logit_points(tbl, scorecard, features, reasons := 4, unseen := 'error') AS TABLE
    WITH _logit_file AS MATERIALIZED (SELECT * FROM _logit_read('logit_points', tbl, row(*COLUMNS(features)))),

    _logit_table AS NOT MATERIALIZED (SELECT * FROM query(_logit_source(tbl))),

    _logit_stored AS (SELECT * FROM query(_logit_stored_sql(scorecard)))

    SELECT * FROM _logit_scored_points(
        _logit_require(
            'logit_points',
            _logit_check_unseen('logit_points', '_logit_table', features, unseen),
            _logit_is_count(reasons, 0),
            'reasons must be a whole number, 0 or more',
            reasons
        ),
        '_logit_stored',
        features,
        reasons,
        unseen
    );
