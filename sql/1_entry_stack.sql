-- Stacks many columns of mixed types into one of DOUBLEs that keeps each one's order and ties.

-- The usable rows with their features side by side. _logit_scored checks the labels and weights, once for all of them.
CREATE OR REPLACE MACRO _logit_wide_rows(tbl, label_arg, features, by_arg, weight_arg) AS TABLE
    SELECT * FROM (
        SELECT
            by_arg AS _logit_group,
            TRY_CAST(label_arg AS BOOLEAN) AS _logit_label,
            _logit_weight_type('logit_screen', weight_arg) AS _logit_amount,
            COLUMNS(features)
        FROM query_table(tbl)
    )
    WHERE _logit_label IS NOT NULL AND _logit_amount > 0;

CREATE OR REPLACE MACRO _logit_marker() AS
1.2345678912345e299;

-- A category becomes a hash, above 1 so that it can be told from a boolean. An outsized value becomes a marker.
CREATE OR REPLACE MACRO _logit_stacked(x, number) AS
CASE
    WHEN typeof(x) = 'BOOLEAN' THEN TRY_CAST(x AS DOUBLE)
    WHEN _logit_is_categorical(x) THEN CASE WHEN x IS NOT NULL THEN 2e0 + (hash(x) >> 12) END
    WHEN _logit_outsized(x, number) THEN _logit_marker()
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
            '_logit_group AS grp, _logit_label AS event, _logit_amount AS weight',
            first,
            least(first + (len(features) - 1) // most, len(features)) + 1,
            _logit_each(features[first:first + (len(features) - 1) // most], template, ', '),
            wide
        )
    ),
    'string_agg',
    ' UNION ALL '
);

-- Outsized values lie beyond all the others of their column, so their ranks, moved further out, stand in for them.
-- On most tables this is planned away, or finds no row.
CREATE OR REPLACE MACRO _logit_outsized_stack(wide, features) AS TABLE
    WITH _logit_with_outsized AS (
        SELECT *
        FROM
            query(
                concat(
                    'FROM ', wide, ' WHERE ', _logit_each(features, '_logit_outsized({1}, _logit_number({1}))', ' OR ')
                )
            )
    )

    SELECT
        * REPLACE (
            CASE WHEN value[1] THEN -1e20 ELSE 1e20 END
            + 2 ^ 20 * dense_rank() OVER (PARTITION BY feature ORDER BY value[2] ASC) AS value
        )
    FROM
        query(_logit_stack_sql(
            '_logit_with_outsized',
            features,
            'CASE WHEN _logit_outsized({1}, _logit_number({1})) '
            'THEN (_logit_number({1}) < 0, create_sort_key([{1}], ''ASC NULLS LAST'')) END',
            1
        ))
    WHERE value IS NOT NULL;

-- Numbers that share their leading digits, such as timestamps, are measured from the lowest of the first rows.
CREATE OR REPLACE MACRO _logit_origin(number) AS
CASE WHEN max(number) - min(number) < abs(min(number)) / 4 THEN min(number) ELSE 0 END;

-- One row: the origin of each feature's cells, which is NaN for a feature of categories.
CREATE OR REPLACE MACRO _logit_feature_origins(wide, features) AS TABLE
    SELECT * FROM query(concat(
        'SELECT [',
        _logit_each(
            features, 'if(_logit_is_categorical(first({1})), ''NaN''::DOUBLE, _logit_origin(_logit_number({1})))', ', '
        ),
        '] AS origins FROM (FROM ', wide, ' LIMIT 2000)'
    ));

-- Rows as _logit_binnable gives them, one for each usable row and feature. `grp` is the group's `base` plus the
-- feature's place in the list.
CREATE OR REPLACE MACRO _logit_stack(wide, features, special, groups, origins) AS TABLE
    SELECT
        g.base + s.feature AS grp,
        s.event,
        s.score,
        s.weight,
        NULL::DOUBLE AS extra,
        g.arguments,
        CASE WHEN _logit_special_code(s.score, special) IS NULL THEN s.score - k.origins[s.feature] ELSE 'NaN' END
            AS number,
        coalesce(_logit_special_code(s.score, special), -isnan(k.origins[s.feature])::INTEGER) AS code
    FROM (
        SELECT *, CASE WHEN NOT isnan(value) THEN value END AS score
        FROM (
            SELECT * FROM query(_logit_stack_sql(wide, features, '_logit_stacked({1}, _logit_number({1}))', 32))
            WHERE value IS DISTINCT FROM _logit_marker()
            UNION ALL
            SELECT * FROM _logit_outsized_stack(wide, features)
        )
    ) AS s
    CROSS JOIN query_table(origins) AS k
    INNER JOIN query_table(groups) AS g ON _logit_same_group(s.grp, g.grp);
