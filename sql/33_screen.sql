-- Screens many columns in one query. They are stacked into one column of DOUBLEs, and each is binned as a group.

-- The size below which a DOUBLE keeps the values of x's type apart, or NULL if it always does.
CREATE OR REPLACE MACRO _logit_exact_below(type) AS
CASE
    WHEN regexp_matches(type, '^(U?(BIG|HUGE)INT|BIGNUM)$') THEN 2 ^ 53
    WHEN regexp_matches(type, '^DECIMAL\((1[6-9]|[23].),\d+\)$') THEN 10 ^ (15 - regexp_extract(type, ',(\d+)', 1)::INTEGER)
    WHEN regexp_matches(type, '^TIMESTAMP($| WITH TIME ZONE$)') THEN 4e9
    WHEN regexp_matches(type, '^(TIME($| |_)|TIMESTAMP_NS$|INTERVAL$)') THEN 0
END;

-- A value in the stack. A category becomes a hash, above 1 so that it can be told from a boolean.
CREATE OR REPLACE MACRO _logit_stacked(x, number) AS
CASE
    WHEN typeof(x) = 'BOOLEAN' THEN TRY_CAST(x AS DOUBLE)
    WHEN _logit_is_categorical(x) THEN CASE WHEN x IS NOT NULL THEN 2e0 + (hash(x) >> 12) END
    ELSE number
END;

-- The text of a query that stacks `template` of each feature. A SELECT for each column is the quickest to run, but
-- its planning grows with the square of the columns, so past `most` of them each SELECT takes several.
CREATE OR REPLACE MACRO _logit_stack_sql(wide, features, template, most) AS
list_aggregate(
    list_transform(
        range(1, len(features) + 1, (len(features) - 1) // most + 1),
        lambda first: format(
            CASE
                WHEN len(features) <= most THEN 'SELECT {0}, {1} AS feature, {3} AS value FROM {4}'
                ELSE 'SELECT {0}, unnest(range({1}, {2})::INTEGER[]) AS feature, unnest([{3}]) AS value FROM {4}'
            END,
            '_logit_id AS id, _logit_label AS event, _logit_weight AS weight',
            first,
            least(first + (len(features) - 1) // most, len(features)) + 1,
            _logit_each(features[first:first + (len(features) - 1) // most], template, ', '),
            wide
        )
    ),
    'string_agg',
    ' UNION ALL '
);

-- One row a feature: its `code` for _logit_cell, the `origin` of its cells, and `bound`, from _logit_exact_below.
CREATE OR REPLACE MACRO _logit_feature_kinds(wide, features) AS TABLE
SELECT * FROM query(concat(
    'SELECT [', _logit_each(features, '_logit_origin(_logit_number({1}))', ', '), '] AS origins FROM (FROM ', wide, ' LIMIT 2000)'
));
