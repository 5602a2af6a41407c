-- The values of features that are to be binned, by histogram and then refining: only those that may lie next to the
-- edge of a pre-bin are kept apart.

-- A value to bin is a number or a level. A number of NaN stands for a value that is neither, such as a date.
CREATE OR REPLACE MACRO _logit_as_number(x, levelled) AS
CASE
    WHEN levelled OR _logit_is_categorical(x) OR _logit_is_missing(x) THEN NULL
    WHEN _logit_is_numeric(x) THEN x::DOUBLE + 0e0
    ELSE 'NaN'::DOUBLE
END;

CREATE OR REPLACE MACRO _logit_as_level(x, levelled) AS
CASE WHEN (levelled OR _logit_is_categorical(x)) AND NOT _logit_is_missing(x) THEN encode(_logit_value_text(x)) END;

-- A row for each feature of each scored row, whose `extra` holds the features. Their `place` comes after `skipped`
-- others. As in _logit_in_cells, a number's `cell` is its leading digits.
CREATE OR REPLACE MACRO _logit_feature_values(source, features, levelled, skipped) AS TABLE
    SELECT *, if(abs(number) < 2 ^ 900, number * (1 + 2 ^ 41) - (number * (1 + 2 ^ 41) - number), number) AS cell
    FROM
        query(replace(
            concat(
                'SELECT event, weight, unnest(range(1, ', len(features) + 1, ')) + ', skipped, ' AS place, unnest([',
                _logit_each(features, '_logit_as_number(extra.{1}, _logit_levelled[{0}])', ', '),
                ']) AS number, unnest([',
                _logit_each(features, '_logit_as_level(extra.{1}, _logit_levelled[{0}])', ', '), ']) AS level FROM ',
                source, ' WHERE score IS NOT NULL'
            ),
            '_logit_levelled',
            list_transform(features, lambda name: _logit_place_of(levelled::VARCHAR[], name) IS NOT NULL)::VARCHAR
        ));

-- The sums of each `place`, `level` and `key`, with the lowest `number` and the `highest`.
CREATE OR REPLACE MACRO _logit_value_sums(source, key) AS TABLE
    SELECT
        place,
        key AS cell,
        level,
        min(number) AS number,
        max(number) AS highest,
        _logit_sum(weight * event::TINYINT) AS events,
        _logit_sum(weight * (NOT event)::TINYINT) AS non_events,
        count_if(event)::BIGINT AS event_rows,
        count(*) - event_rows AS non_event_rows,
        _logit_fractional(weight) AS fractional
    FROM query_table(source)
    GROUP BY place, key, level;

-- A value's code: -1 for a level, -2 for neither that nor a number, 0 for an ordinary number, or its special code's.
CREATE OR REPLACE MACRO _logit_value_code(level, number, codes, twins) AS
CASE
    WHEN level IS NOT NULL THEN -1
    WHEN isnan(number) THEN -2
    WHEN number IS NOT NULL THEN coalesce(list_position(codes, number), list_position(twins, number), 0)
END;

CREATE OR REPLACE MACRO _logit_any_between(numbers, low, high) AS
len(list_filter(numbers, lambda _logit_one: _logit_one BETWEEN low AND high)) > 0;

-- The cells, of which those that are `split` must be broken into their values. All must, unless the feature has `many`:
-- so many that the rule of _logit_most_prebins needs no count. All must too if a special code shares a cell, or if the
-- feature may be an identifier, which only an exact count shows. `rules` has a `guess` of each one's count.
CREATE OR REPLACE MACRO _logit_marked_values(cells, rules) AS TABLE
    WITH ranked AS (
        SELECT
            *,
            avg((number <> floor(number))::INTEGER) OVER whole < 0.1
            AND 2 * guess > sum(event_rows + non_event_rows) OVER whole AS like_keys,
            guess > 150000 AND NOT like_keys AND NOT bool_or(shares_code) OVER whole AS many,
            _logit_most_prebins(guess) / sum(size) OVER whole AS scale,
            sum(size) OVER (PARTITION BY place ORDER BY cell ASC ROWS UNBOUNDED PRECEDING) AS through
        FROM (
            SELECT
                *,
                number < highest AND _logit_any_between(codes || code_twins, number, highest) IS TRUE AS shares_code,
                if(_logit_value_code(level, number, codes, code_twins) = 0, events + non_events, 0)::DOUBLE AS size
            FROM query_table(cells)
            INNER JOIN _logit_few(rules) USING (place)
            WHERE NOT isnan(number)
        )
        WINDOW whole AS (
            PARTITION BY place ORDER BY cell ASC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
        )
    )

    SELECT
        * EXCLUDE (edges, twins, codes, code_twins, shares_code, like_keys, size, guess, scale, through),
        number < highest AND CASE
            WHEN NOT many THEN true
            WHEN edges IS NOT NULL THEN _logit_any_between(edges || twins, number, highest)
            ELSE floor((through - size) * scale - 1e-6) < floor(through * scale + 1e-6)
        END AS split
    FROM ranked;

-- Sums of single values, or where a feature has `many`, of stretches of them that lie within one pre-bin.
CREATE OR REPLACE MACRO _logit_stretches(source, rules) AS TABLE
    WITH _logit_value_cells AS MATERIALIZED (SELECT * FROM _logit_value_sums(source, cell)),

    _logit_guessed AS (
        SELECT * FROM query_table(rules)
        INNER JOIN (
            SELECT place, approx_count_distinct(number) AS guess FROM query_table(source) GROUP BY place
        ) USING (place)
    ),

    marked AS MATERIALIZED (SELECT * FROM _logit_marked_values('_logit_value_cells', '_logit_guessed')),

    _logit_split_values AS (
        SELECT * FROM query_table(source) SEMI JOIN (SELECT place, cell FROM marked WHERE split) USING (place, cell)
    ),

    exact AS MATERIALIZED (SELECT * FROM _logit_value_sums('_logit_split_values', number))

    SELECT * FROM exact
    UNION ALL BY NAME
    SELECT * FROM _logit_value_cells WHERE isnan(number) IS NOT FALSE
    UNION ALL BY NAME
    SELECT * EXCLUDE (split) FROM marked
    WHERE CASE
        WHEN
            (SELECT (sum(event_rows + non_event_rows), min(number), max(highest)) FROM marked WHERE split)
            IS DISTINCT FROM (SELECT (sum(event_rows + non_event_rows), min(number), max(highest)) FROM exact)
            THEN _logit_unstable('logit_binning')
        ELSE NOT split
    END;
