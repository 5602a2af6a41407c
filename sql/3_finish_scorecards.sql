-- Scaling a model to points, and scoring rows by them.

CREATE OR REPLACE MACRO _logit_check_scale(tbl, points, odds, pdo, decimals) AS
coalesce(
    _logit_require('logit_scorecard', NULL, isfinite(points::DOUBLE), 'points must be a number', points),
    _logit_require('logit_scorecard', NULL, odds > 0 AND isfinite(odds::DOUBLE), 'odds must be over 0', odds),
    _logit_require('logit_scorecard', NULL, pdo > 0 AND isfinite(pdo::DOUBLE), 'pdo must be over 0', pdo),
    _logit_require(
        'logit_scorecard', tbl, decimals IS NULL OR _logit_is_count(decimals, 0) AND decimals <= 15,
        'decimals must be a whole number from 0 to 15, or NULL', decimals
    )
);

-- The model's terms, each with the `place` of its feature among the bins. The intercept's is 0.
CREATE OR REPLACE MACRO _logit_card_terms(bins, model) AS TABLE
    SELECT if(lower(term) = 'intercept', 0, b.place) AS place, estimate::DOUBLE AS estimate
    FROM query_table(model) AS m
    LEFT JOIN (SELECT DISTINCT place, feature FROM query_table(bins)) AS b ON lower(term) = lower(b.feature) || '_woe'
    QUALIFY CASE
        WHEN b.place IS NULL AND lower(term) IS DISTINCT FROM 'intercept'
            THEN _logit_fail('logit_scorecard', concat(
                'every term of the model must be intercept or <feature>_woe for a feature of the binning, but found ',
                coalesce(term, 'NULL'), '. Fit the model on the result of logit_woe_transform.'
            ))
        WHEN isfinite(m.estimate::DOUBLE) IS NOT TRUE
            THEN _logit_fail('logit_scorecard', concat(term, ' has no finite estimate. Fit the model without it.'))
        WHEN count(*) OVER () = count(b.place) OVER () OR count(b.place) OVER () = 0
            THEN _logit_fail('logit_scorecard', 'the model must have an intercept and at least one feature.')
        ELSE _logit_once('logit_scorecard', term, count(*) OVER (PARTITION BY lower(term)))
    END;

CREATE OR REPLACE MACRO _logit_rounded(x, decimals) AS
if(decimals IS NULL, x, round(x, decimals::INTEGER) + 0e0);

-- The scale has `anchor` points at the `odds` of a non-event, and `pdo` more each time that those double.
CREATE OR REPLACE MACRO _logit_scorecard_result(bins, model, anchor, odds, pdo, decimals) AS TABLE
    WITH terms AS MATERIALIZED (SELECT * FROM _logit_card_terms(bins, model)),

    scale AS (
        SELECT
            pdo::DOUBLE / ln(2) AS factor,
            (anchor - factor * (ln(odds::DOUBLE) + max(estimate) FILTER (place = 0))) / (count(*) - 1) AS neutral
        FROM terms
    )

    SELECT
        feature,
        bin,
        _logit_stored_label(b) AS bin_label,
        lower,
        upper,
        levels,
        _logit_filled_cell('logit_scorecard', cells, 'n') AS n,
        _logit_cell('logit_scorecard', cells, 'events') AS events,
        _logit_cell('logit_scorecard', cells, 'event_rate') AS event_rate,
        woe,
        _logit_cell('logit_scorecard', cells, 'iv') AS iv,
        cells['trend'] AS trend,
        cells['note'] AS note,
        estimate,
        _logit_rounded(neutral - factor * estimate * woe, decimals) AS points,
        _logit_rounded(neutral, decimals) AS neutral_points,
        anchor::DOUBLE AS scale_points,
        odds::DOUBLE AS scale_odds,
        pdo::DOUBLE AS scale_pdo
    FROM (
        SELECT *, _logit_filled_cell('logit_scorecard', cells, 'woe') AS woe
        FROM query_table(bins)
        INNER JOIN terms USING (place)
    ) AS b
    CROSS JOIN scale
    ORDER BY place ASC, slot ASC;

-- A card's bins with their points as `amount`, and its scale as the `factor` and the points at even odds, `middle`.
CREATE OR REPLACE MACRO _logit_card_bins(caller, bins) AS TABLE
    SELECT
        * EXCLUDE (scale),
        -amount AS risk,
        scale[3] / ln(2) AS factor,
        scale[1] - factor * ln(scale[2]) AS middle
    FROM (
        SELECT
            *,
            _logit_filled_cell(caller, cells, 'points') AS amount,
            _logit_filled_cell(caller, cells, 'neutral_points') AS neutral,
            _logit_filled_cell(caller, cells, 'n') AS n,
            list_transform(
                ['scale_points', 'scale_odds', 'scale_pdo'], lambda name: _logit_filled_cell(caller, cells, name)
            ) AS scale
        FROM query_table(bins)
    ) AS b
    QUALIFY CASE
        WHEN scale = mode(scale) OVER () AND scale[2] > 0 AND scale[3] > 0 THEN true
        ELSE
            _logit_bad_bin(caller, feature, bin, 'its scale must be that of every other bin, with odds and pdo over 0.')
    END;

-- Adds each bin's `reason`: its rank by how far its points fall under its feature's mean, if they do.
CREATE OR REPLACE MACRO _logit_with_reasons(bins) AS TABLE
    SELECT *, CASE WHEN shortfall > 0 THEN row_number() OVER worst_first END::INTEGER AS reason
    FROM (
        SELECT *, round(_logit_ratio(sum(n * amount) OVER whole, sum(n) OVER whole) - amount, 9) AS shortfall
        FROM query_table(bins)
        WINDOW whole AS (PARTITION BY place)
    )
    WINDOW worst_first AS (ORDER BY shortfall DESC NULLS LAST, place ASC, slot ASC);

-- The rows of `source` with their points by a stored card.
CREATE OR REPLACE MACRO _logit_scored_points(source, stored, features, most_reasons, unseen) AS TABLE
    WITH _logit_whole_card AS MATERIALIZED (SELECT * FROM _logit_stored_bins('logit_points', stored, NULL)),

    _logit_placed AS (
        SELECT * REPLACE (_logit_place_of(features, feature) AS place)
        FROM _logit_card_bins('logit_points', '_logit_whole_card')
        WHERE _logit_place_of(features, feature) IS NOT NULL OR _logit_fail(
            'logit_points', concat('features must have every feature of the scorecard, but lacks ', feature, '.')
        )
    ),

    _logit_every_slot AS (SELECT * FROM _logit_with_unseen('_logit_placed', unseen)),

    _logit_ranked AS MATERIALIZED (SELECT * FROM _logit_with_reasons('_logit_every_slot')),

    _logit_tables AS MATERIALIZED (
        SELECT *
        FROM _logit_lookups('logit_points', '_logit_ranked', features, source, ['points', 'probability', 'reasons']), (
            SELECT
                max(factor) AS _logit_t0_factor,
                max(middle) AS _logit_t0_middle,
                coalesce(list(feature ORDER BY reason ASC) FILTER (reason IS NOT NULL), []) AS _logit_t0_names
            FROM _logit_ranked
        )
    )

    SELECT * FROM query(_logit_slotted_sql(
        'logit_points',
        concat(
            _logit_own_columns(), ', ', _logit_numbered(features, '_logit_s{0}', ' + '),
            ' AS points, 1 / (1 + exp((points - _logit_t0_middle) / _logit_t0_factor)) AS probability, ',
            'CASE WHEN points IS NOT NULL THEN list_select(_logit_t0_names, list_sort(list_filter([',
            _logit_numbered(
                features, '_logit_t0_reasons[{0}][list_position(_logit_t0_amounts[{0}], _logit_s{0})]', ', '
            ),
            '], lambda _logit_r: _logit_r > 0), ''ASC'')[:', most_reasons::INTEGER, ']) END AS reasons'
        ),
        source,
        '_logit_tables',
        features,
        lower(unseen) = 'error'
    ));
