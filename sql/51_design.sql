-- From features to terms. A model reads scored rows whose `extra` is a struct of the features.
--
-- Terms are numbered by `slot`: 1 is the intercept, then come the numeric features, then every level of the categorical
-- ones, references included. Levels are never spelled out as columns, so they need not be known when the SQL is
-- written.

CREATE OR REPLACE MACRO _logit_most_terms() AS
250;

CREATE OR REPLACE MACRO _logit_without(features, names) AS
list_filter(features, lambda _logit_feature: _logit_place_of(names::VARCHAR[], _logit_feature) IS NULL);

CREATE OR REPLACE MACRO _logit_within(features, names) AS
list_filter(features, lambda _logit_feature: _logit_place_of(names::VARCHAR[], _logit_feature) IS NOT NULL);

-- NULL if every one of `names` is among `known`; otherwise an error.
CREATE OR REPLACE MACRO _logit_check_among(caller, argument, names, known, known_as) AS
error(
    caller || ': ' || argument || ' must name only ' || known_as || ', but found '''
    || list_filter(names::VARCHAR[], lambda _logit_name: _logit_place_of(known::VARCHAR[], _logit_name) IS NULL)[1]
    || '''. Check the spelling, or add it there.'
);

-- The fields of a struct option, such as {'rank': 4}, as a map of text.
CREATE OR REPLACE MACRO _logit_as_map(option) AS
coalesce(option::MAP (VARCHAR, VARCHAR), MAP { });

CREATE OR REPLACE MACRO _logit_lookup(option, name) AS
map_values(_logit_as_map(option))[_logit_place_of(map_keys(_logit_as_map(option)), name)];

CREATE OR REPLACE MACRO _logit_check_model(caller, tbl, features, categorical, reference) AS
coalesce(
    _logit_check_names(caller, NULL, 'features', features, _logit_most_terms() - 1),
    CASE
        WHEN _logit_place_of(features::VARCHAR[], 'intercept') IS NOT NULL
            THEN _logit_fail(caller, 'features must not include intercept, which every model has. Drop or rename it.')
    END,
    _logit_check_among(caller, 'categorical', categorical, features, 'features'),
    _logit_check_among(caller, 'reference', map_keys(_logit_as_map(reference)), categorical, 'categorical features'),
    tbl
);

-- One row an observation: grp, event, weight, shift (an offset to the log-odds), x1, x2, ... for the numeric features,
-- c1, c2, ... for the categorical ones, and `usable`.
CREATE OR REPLACE MACRO _logit_design(caller, source, numeric, categorical) AS TABLE
    SELECT * FROM query(concat(
        'SELECT *, coalesce(shift IS NOT NULL AND NOT isnan(checksum)',
        _logit_each(categorical, ' AND NOT _logit_is_missing(c{0})'),
        ', false) AS usable ',
        'FROM (SELECT *, 0e0', _logit_each(numeric, ' + abs(x{0})'), ' AS checksum ',
        'FROM (SELECT grp, event, weight, score::DOUBLE AS shift',
        _logit_each(numeric, concat(', _logit_feature_number(''', caller, ''', {2}, extra.{1}) AS x{0}')),
        _logit_each(categorical, ', extra.{1} AS c{0}'),
        ' FROM ', source, '))'
    ));

-- The same rows, which DuckDB now takes to be few. Its estimates of a GROUP BY grow with the table, and would make
-- it hold the whole table in a join and stream these past it.
CREATE OR REPLACE MACRO _logit_few(source) AS TABLE
    SELECT unnest(item) FROM (SELECT unnest(list(r)) AS item FROM query_table(source) AS r);

-- Counts and ranges of the usable rows of each group, and of the others.
CREATE OR REPLACE MACRO _logit_extents(design, numeric) AS TABLE
    SELECT * FROM query(concat(
        'SELECT grp, usable, _logit_sum(weight * event::TINYINT) AS events, ',
        '_logit_sum(weight * (NOT event)::TINYINT) AS non_events, count(*) AS n_rows, count_if(event) AS event_rows, ',
        'max(checksum) AS checksum, max(abs(shift)) > 0 AS shifted, ',
        '[', _logit_each(numeric, 'min(x{0})', ', '), ']::DOUBLE[] AS lows, ',
        '[', _logit_each(numeric, 'max(x{0})', ', '), ']::DOUBLE[] AS highs, ',
        '[', _logit_each(numeric, 'avg(x{0})', ', '), ']::DOUBLE[] AS centres ',
        'FROM ', design, ' GROUP BY grp, usable'
    ));

-- One row a group: its totals, and the centre and the reach from it of each numeric feature.
CREATE OR REPLACE MACRO _logit_design_summary(caller, design, numeric) AS TABLE
    WITH _logit_measured AS (SELECT * FROM _logit_extents(design, numeric)),

    halves AS MATERIALIZED (SELECT * FROM _logit_few('_logit_measured')),

    _logit_counted AS MATERIALIZED (
        SELECT grp, events, non_events, 0 AS n_excluded FROM halves WHERE usable
        UNION ALL
        SELECT grp, 0, 0, n_rows FROM halves WHERE NOT usable
    )

    SELECT
        t.*,
        h.n_rows,
        h.event_rows,
        h.checksum,
        h.shifted,
        h.centres,
        list_transform(h.centres, lambda centre, i: greatest(h.highs[i] - centre, centre - h.lows[i])) AS reaches
    FROM _logit_totals('_logit_counted') AS t
    LEFT JOIN (SELECT * FROM halves WHERE usable) AS h ON t.grp IS NOT DISTINCT FROM h.grp
    WHERE error(
        caller || ': feature ' || list_filter(numeric, lambda name, i: h.highs[i] > 1e150 OR h.lows[i] < -1e150)[1]
        || ' must be finite, and under 1e150 in size. Correct those rows, or make them NULL to leave them out.'
    ) IS NULL;

-- One row for each group and level of a categorical feature: `place` in that list, a `key` to join on, and its name.
CREATE OR REPLACE MACRO _logit_levels(design, categorical) AS TABLE
    SELECT * FROM query(concat(
        'SELECT NULL AS grp, 0 AS place, 0::UBIGINT AS key, '''' AS level, ''''::BLOB AS sort_key WHERE false',
        _logit_each(categorical, concat(
            ' UNION ALL SELECT grp, {0}, hash(c{0}), first(c{0})::VARCHAR, ',
            'create_sort_key([first(c{0})], ''ASC NULLS LAST'') FROM ',
            design, ' WHERE usable GROUP BY grp, hash(c{0})'
        ))
    ));

-- Numbers match by value too, so that 4 finds 4.0.
CREATE OR REPLACE MACRO _logit_same_level(level, asked) AS
coalesce(level = asked OR level = asked || '.0', false);

-- One row for each group and term: slot, term, feature, feature_no, place, key, level, is_reference, centre and reach.
CREATE OR REPLACE MACRO _logit_terms(caller, design, summary, features, numeric, categorical, reference) AS TABLE
    WITH levels AS MATERIALIZED (SELECT *, categorical[place] AS feature FROM _logit_levels(design, categorical)),

    too_many AS (
        SELECT
            grp,
            1 + len(numeric) + sum(n_levels - 1) AS n_terms,
            arg_max(feature, n_levels) AS widest,
            max(n_levels) AS most
        FROM (SELECT grp, feature, count(*) AS n_levels FROM levels GROUP BY grp, feature)
        GROUP BY grp
        HAVING n_terms > _logit_most_terms()
    ),

    _logit_every_term AS (
        SELECT
            grp,
            slot,
            coalesce(numeric[nullif(slot - 1, 0)], 'intercept') AS term,
            numeric[nullif(slot - 1, 0)] AS feature,
            false AS is_reference,
            coalesce(centres[nullif(slot - 1, 0)], 0) AS centre,
            coalesce(reaches[nullif(slot - 1, 0)], 1) AS reach
        FROM (SELECT *, unnest(range(1, len(numeric) + 2)) AS slot FROM query_table(summary))
        UNION ALL BY NAME
        SELECT
            grp,
            1 + len(numeric) + row_number() OVER (PARTITION BY grp ORDER BY place ASC, sort_key ASC) AS slot,
            feature || '=' || level AS term,
            feature,
            place,
            key,
            level,
            row_number() OVER (PARTITION BY grp, place ORDER BY asked DESC, sort_key ASC) = 1 AS is_reference,
            0 AS centre,
            1 AS reach
        FROM (
            SELECT *, _logit_same_level(level, _logit_lookup(reference, feature)) AS asked FROM levels
            WHERE (SELECT first(_logit_fail(caller, concat(
                'a model may have at most ',
                _logit_most_terms(),
                ' terms, but found ',
                n_terms,
                '. ',
                widest,
                ' has ',
                most,
                ' levels: group them first.'
            ))) FROM too_many) IS NULL
        )
        QUALIFY CASE
            WHEN _logit_lookup(reference, feature) IS NULL OR bool_or(asked) OVER (PARTITION BY place) THEN true
            ELSE _logit_fail(caller, concat(
                'reference must be a level found in the data, but ',
                feature,
                ' has no level ',
                _logit_lookup(reference, feature),
                '. It has ',
                level,
                ', for one.'
            ))
        END
    )

    SELECT *, coalesce(_logit_place_of(features, feature), 0) AS feature_no FROM _logit_few('_logit_every_term');
