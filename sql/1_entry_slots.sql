-- Finds each value's bin in a stored binning. The bins are not known when the SQL is written, so they join each row.

-- What a short decimal becomes in a FLOAT column. A value equal to that counts as the decimal itself, in any type.
CREATE OR REPLACE MACRO _logit_twin(number) AS
if(abs(number) < 1e6 AND printf('%.6g', number)::DOUBLE = number, TRY_CAST(number AS FLOAT)::DOUBLE, number);

-- One row, whose lists _logit_t0_<field> have for each feature what finds a value's slot, and by slot its `amounts`
-- and `reasons`. Its `points` are single values with a slot of their own: special codes, and twins that lie under
-- their bin. They all come back whole from adding and subtracting the `shift`, which rounds a value with more digits.
-- The bins come with a row for slot 1. The result is to gain the columns `added`, which `source` must not have.
CREATE OR REPLACE MACRO _logit_lookups(caller, bins, features, source, added) AS TABLE
    WITH by_feature AS (
        SELECT
            place,
            first(feature) AS feature,
            max(slot) FILTER (bin = 0) AS missing,
            list(upper ORDER BY slot ASC) FILTER (upper IS NOT NULL) AS cuts,
            flatten(list(b.points ORDER BY bin ASC)) AS points,
            flatten(list(list_transform(b.points, lambda point: amount) ORDER BY bin ASC)) AS point_amounts,
            flatten(list(levels ORDER BY slot ASC) FILTER (levels IS NOT NULL)) AS texts,
            list_transform(texts, lambda text: encode(text)) AS spellings,
            list_transform(texts, lambda text: _logit_value_key(text)) AS keys,
            list_has_all(['true', 'false'], texts) AS of_booleans,
            flatten(list(list_transform(levels, lambda level: slot) ORDER BY slot ASC)) AS level_slots,
            CASE WHEN texts IS NULL THEN list_append(cuts, 'infinity'::DOUBLE) END AS tops,
            min(lower) FILTER (bin < 0) AS least_code,
            max(lower) FILTER (bin < 0) AS greatest_code,
            coalesce(min(slot) FILTER (lower = 'infinity'), max(slot) FILTER (bin > 0)) AS infinite,
            list(amount ORDER BY slot ASC) AS amounts,
            list(reason ORDER BY slot ASC) AS reasons
        FROM (
            SELECT *, CASE WHEN bin < 0 THEN [lower, twin] WHEN twin < lower THEN [twin] END AS points
            FROM (SELECT *, _logit_twin(lower) AS twin FROM query_table(bins))
        ) AS b
        GROUP BY place
    ),

    shifted AS (
        SELECT
            *,
            2 ^ 28 * list_min(list_transform(points, lambda point: abs(nullif(point, 0)))) AS large,
            CASE
                WHEN len(points) > 0
                    THEN if(list_transform(points, lambda point: point + large - large) = points, large, 0)
            END AS shift
        FROM by_feature
    )

    SELECT list(COLUMNS(* EXCLUDE (place, large)) ORDER BY place ASC) AS '_logit_t0_\0'
    FROM shifted
    HAVING coalesce(
        _logit_check_among(caller, 'features', features, coalesce(list(feature), []), 'features that have bins'),
        error(
            caller || ': the table already has a column named '
            || (
                SELECT min(column_name) FROM query('FROM (DESCRIBE FROM ' || source || ')')
                WHERE _logit_place_of(added::VARCHAR[], column_name) IS NOT NULL
            ) || '. Rename it or leave it out, as by SELECT * EXCLUDE (...).'
        )
    ) IS NULL;

-- The template of the amount of a value's bin, in which @x is the value if it is a number, any other @field is a
-- column of its feature's own, and #field is the feature's item of a list. A list costs as much as thirty comparisons,
-- so eight bins are tried without one, and only some values are looked for among the points.
CREATE OR REPLACE MACRO _logit_amount_template(caller, strict) AS
regexp_replace(
    replace(
        concat(
            'CASE WHEN if(_logit_is_whole({1}), @x BETWEEN @least_code AND @greatest_code, @x + @shift - @shift = @x) ',
            'AND list_contains(#points, @x) THEN #point_amounts[list_position(#points, @x)] ',
            _logit_numbered(range(8), 'WHEN @x < @top{0} THEN @amount{0} '),
            'ELSE #amounts[coalesce(CASE WHEN _logit_is_missing({1}) THEN #missing WHEN @top1 IS NULL THEN ',
            '#level_slots[if(_logit_is_text({1}) AND NOT #of_booleans, ',
            'list_position(#spellings, encode({1}::VARCHAR)), coalesce(',
            'list_position(#texts, {1}::VARCHAR), list_position(#keys, _logit_value_key({1}::VARCHAR))))] ',
            'WHEN @x IS NULL THEN _logit_not_binnable(''', caller, ''', {1}::VARCHAR, {2}) ',
            'WHEN @x = ''infinity'' THEN #infinite ELSE 1 + _logit_interval_of(@x, #cuts) END, ',
            if(strict, concat('_logit_unbinned(''', caller, ''', {1}, {2})'), '1'), ')] END'
        ),
        '@',
        '_logit_t{0}_'
    ),
    '#(\w+)',
    '_logit_t0_\1[{0}]',
    'g'
);

-- A query for the lookups with each feature's own columns. Each is copied for every chunk of rows, so they are few.
CREATE OR REPLACE MACRO _logit_fields_sql(lookups, features) AS
concat(
    'SELECT *',
    _logit_numbered(features, concat(
        regexp_replace('shift least_code greatest_code', '(\w+)', ', _logit_t0_\1[{0}] AS _logit_t{0}_\1', 'g'),
        _logit_numbered(range(8), ', _logit_t0_tops[{{0}}][{0}] AS _logit_t{{0}}_top{0}'),
        _logit_numbered(range(8), ', _logit_t0_amounts[{{0}}][1 + {0}] AS _logit_t{{0}}_amount{0}')
    )),
    ' FROM ', lookups
);

CREATE OR REPLACE MACRO _logit_not_binnable(caller, text, feature) AS
error(format('{}: feature {} has bins of numbers, but found ''{}''. Cast it to a number.', caller, feature, text));

CREATE OR REPLACE MACRO _logit_unbinned(caller, x, feature) AS
error(format(
    '{}: feature {} has no bin for {}. Add one, or pass unseen := ''neutral'', ''worst'' or ''null''.',
    caller, feature, if(_logit_is_missing(x), 'a missing value', '''' || x::VARCHAR || '''')
));

-- A query for `selected`, over the source's rows, in which feature i has its bin's amount as _logit_s<i>. Every column
-- of `lookups` must be named _logit_t0_<field>. If `strict`, a value with no bin is an error.
CREATE OR REPLACE MACRO _logit_slotted_sql(caller, selected, source, lookups, features, strict) AS
concat(
    'SELECT ', selected, ' FROM (SELECT *',
    _logit_each(features, ', ' || _logit_amount_template(caller, strict) || ' AS _logit_s{0}'),
    ' FROM (SELECT *',
    _logit_each(features, ', CASE WHEN _logit_is_numeric({1}) THEN {1}::DOUBLE END AS _logit_t{0}_x'),
    ' FROM ', source, '), (', _logit_fields_sql(lookups, features), '))'
);

-- The source's own columns, in such a query.
CREATE OR REPLACE MACRO _logit_own_columns() AS
'COLUMNS(lambda name: NOT regexp_matches(name, ''^_logit_[st]\d''))';

CREATE OR REPLACE MACRO _logit_check_unseen(caller, tbl, features, unseen) AS
_logit_require(
    caller,
    _logit_check_names(caller, tbl, 'features', features, 2000),
    lower(unseen) IN ('error', 'neutral', 'worst', 'null'),
    'unseen must be ''error'', ''neutral'', ''worst'' or ''null''',
    unseen
);

-- Adds slot 1 to bins with an `amount`, what that is when `neutral`, and their `risk`, by which the worst is known.
CREATE OR REPLACE MACRO _logit_with_unseen(bins, unseen) AS TABLE
    SELECT * FROM query_table(bins)
    UNION ALL BY NAME
    SELECT
        place,
        first(feature) AS feature,
        1 AS slot,
        CASE lower(unseen) WHEN 'neutral' THEN min(neutral) WHEN 'worst' THEN arg_max(amount, risk) END AS amount
    FROM query_table(bins)
    GROUP BY place;
