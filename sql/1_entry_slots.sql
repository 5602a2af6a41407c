-- Finds each value's bin in a stored binning. The bins are not known when the SQL is written, so they join each row.

-- What a short decimal becomes in a FLOAT column. A value equal to that counts as the decimal itself, in any type.
CREATE OR REPLACE MACRO _logit_twin(number) AS
if(abs(number) < 1e6 AND printf('%.6g', number)::DOUBLE = number, TRY_CAST(number AS FLOAT)::DOUBLE, number);

-- One row, whose _logit_t0 has for each feature what finds a value's slot, and by slot its `amounts` and `reasons`.
-- Its `points` are single values with a slot of their own: special codes, and twins that lie under their bin.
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
            flatten(list(list_transform(levels, lambda level: slot) ORDER BY slot ASC)) AS level_slots,
            CASE WHEN texts IS NULL THEN list_append(cuts, 'infinity'::DOUBLE) END AS tops,
            CASE WHEN min(bin) < 0 THEN 1 WHEN count(b.points) > 0 THEN 2 ^ 29 + 1 END AS splitter,
            coalesce(min(slot) FILTER (lower = 'infinity'), max(slot) FILTER (bin > 0)) AS infinite,
            list(amount ORDER BY slot ASC) AS amounts,
            list(reason ORDER BY slot ASC) AS reasons
        FROM (
            SELECT *, CASE WHEN bin < 0 THEN [lower, twin] WHEN twin < lower THEN [twin] END AS points
            FROM (SELECT *, _logit_twin(lower) AS twin FROM query_table(bins))
        ) AS b
        GROUP BY place
    )

    SELECT
        list(one ORDER BY place ASC) AS _logit_t0,
        list({ 'texts': texts, 'keys': keys, 'level_slots': level_slots } ORDER BY place ASC) AS _logit_t0_valued
    FROM by_feature AS one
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

-- The slot of a level of any type but text, which is matched by its value.
CREATE OR REPLACE MACRO _logit_valued_slot(text, t) AS
t.level_slots[coalesce(list_position(t.texts, text), list_position(t.keys, _logit_value_key(text)))];

-- The template of the amount of a value's bin, in which @field is that of its feature's table, and @x is the value if
-- it is a number. A list costs as much as thirty comparisons, so eight bins are tried without one, and only some
-- values are looked for among the points. A `splitter` of 2^29 + 1 passes those that a FLOAT can hold (Veltkamp's
-- split, which is quicker than a cast), one of 1 passes every finite value, and NULL none.
CREATE OR REPLACE MACRO _logit_amount_template(caller, strict) AS
replace(
    concat(
        'CASE WHEN if(_logit_is_whole({1}), @splitter = 1, @x = @x * @splitter - (@x * @splitter - @x)) ',
        'AND list_contains(@points, @x) THEN @point_amounts[list_position(@points, @x)] ',
        _logit_numbered(range(8), 'WHEN @x < @top{0} THEN @amount{0} '),
        'ELSE @amounts[coalesce(CASE WHEN _logit_is_missing({1}) THEN @missing WHEN @top1 IS NULL THEN CASE ',
        'WHEN _logit_is_text({1}) THEN @level_slots[list_position(@spellings, encode({1}::VARCHAR))] ',
        'ELSE _logit_valued_slot({1}::VARCHAR, _logit_t0_valued[{0}]) END ',
        'WHEN @x IS NULL THEN _logit_not_binnable(''', caller, ''', {1}::VARCHAR, {2}) ',
        'WHEN @x = ''infinity'' THEN @infinite ELSE 1 + _logit_interval_of(@x, @cuts) END, ',
        if(strict, concat('_logit_unbinned(''', caller, ''', {1}, {2})'), '1'), ')] END'
    ),
    '@',
    '_logit_t{0}_'
);

-- A query for the lookups with those fields as columns. DuckDB would copy a whole struct to read each field.
CREATE OR REPLACE MACRO _logit_fields_sql(lookups, features) AS
concat(
    'SELECT *',
    _logit_numbered(features, _logit_numbered(
        range(8),
        ', _logit_t{{0}}_tops[{0}] AS _logit_t{{0}}_top{0}, _logit_t{{0}}_amounts[1 + {0}] AS _logit_t{{0}}_amount{0}'
    )),
    ' FROM (SELECT *',
    _logit_numbered(features, regexp_replace(
        'splitter points point_amounts infinite cuts tops missing spellings level_slots amounts reasons',
        '(\w+)',
        ', _logit_t0[{0}].\1 AS _logit_t{0}_\1',
        'g'
    )),
    ' FROM ', lookups, ')'
);

CREATE OR REPLACE MACRO _logit_not_binnable(caller, text, feature) AS
error(format('{}: feature {} has bins of numbers, but found ''{}''. Cast it to a number.', caller, feature, text));

CREATE OR REPLACE MACRO _logit_unbinned(caller, x, feature) AS
error(format(
    '{}: feature {} has no bin for {}. Add one, or pass unseen := ''neutral'', ''worst'' or ''null''.',
    caller, feature, if(_logit_is_missing(x), 'a missing value', '''' || x::VARCHAR || '''')
));

-- A query for `selected`, over the source's rows. Feature i has its bin's amount as _logit_s<i> and its fields as
-- _logit_t<i>_<field>. Any other column of `lookups` must be named _logit_t0_<field>. If `strict`, a value with no
-- bin is an error.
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
