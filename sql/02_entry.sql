-- The boundary with the user's table. Only these macros see its name and the user's expressions.
--
-- Private table macros take the names of CTEs. A name handed to another macro starts with `_logit_`, so that it
-- captures neither a user's table nor a CTE of the macro that receives it.

-- NaN sorts above infinity, so it fails too.
CREATE OR REPLACE MACRO _logit_non_negative(caller, argument, x) AS
CASE
    WHEN x NOT BETWEEN 0 AND 1e308
        THEN error(format(
            '{}: {} must be finite and not negative, but found {}. Correct or filter out those rows.',
            caller,
            argument,
            x::VARCHAR
        ))
    ELSE x
END;

CREATE OR REPLACE MACRO _logit_not_probability(caller, argument, x) AS
error(
    format(
        '{}: {} must be a probability in [0, 1], but found {}. For log-odds, pass 1 / (1 + exp(-score)).',
        caller,
        argument,
        x::VARCHAR
    )
);

CREATE OR REPLACE MACRO _logit_probability(caller, argument, x) AS
CASE WHEN x::DOUBLE NOT BETWEEN 0 AND 1 THEN _logit_not_probability(caller, argument, x) ELSE x::DOUBLE END;

-- An argument with no alias keeps its text as its column name, which shows a string where a column was meant.
CREATE OR REPLACE MACRO _logit_quoted(caller, argument, written) AS
error(format(
    '{}: {} must be a column or an expression, but found the string {}. '
    'Remove the quotes, and join columns with struct_pack(a, b).',
    caller, argument, written
));

-- For an argument that may rightly be text.
CREATE OR REPLACE MACRO _logit_unquoted(caller, argument, arguments, value) AS
CASE
    WHEN
        regexp_matches(typeof(arguments), ', "''.*''" VARCHAR')
        THEN _logit_quoted(caller, argument, concat('''', value, ''''))
    ELSE true
END;

-- Names and checks the user's expressions, once.
-- Columns: grp, event, value, weight, extra, and `arguments`, whose type alone carries what the user wrote.
CREATE OR REPLACE MACRO _logit_entry(caller, tbl, label_arg, value_arg, by_arg, weight_arg, extra_arg) AS TABLE
    SELECT
        grp,
        _logit_event(caller, label) AS event,
        value,
        weight,
        extra,
        arguments
    FROM (
        SELECT
            #1 AS grp,
            #2 AS label,
            _logit_unboxed(#3) AS value,
            #4 AS extra,
            _logit_weight_type(caller, #5) AS weight,
            cast_to_type(NULL, _logit_written) AS arguments
        FROM
            (SELECT by_arg, label_arg, value_arg, extra_arg, coalesce(weight_arg) FROM query_table(tbl)
            ) AS _logit_written
    )
    WHERE _logit_unweighted(arguments) OR _logit_non_negative(caller, 'weight', weight) IS DISTINCT FROM 0;

-- Scored rows. A row that is left out has a NULL score, so that the first GROUP BY counts it at no extra cost.
-- `number` and `code` place the row in a cell of a histogram.
CREATE OR REPLACE MACRO _logit_scored(caller, tbl, label_arg, score_arg, by_arg, weight_arg, extra_arg := NULL) AS TABLE
    SELECT
        grp,
        event,
        CASE WHEN event IS NOT NULL AND weight IS NOT NULL AND NOT isnan(given::DOUBLE) THEN given END AS score,
        weight,
        extra,
        arguments,
        score::DOUBLE AS number,
        0 AS code
    FROM (
        SELECT
            *,
            _logit_numeric(caller, 'score', value) AS given
        FROM _logit_entry(caller, tbl, label_arg, score_arg, by_arg, weight_arg, extra_arg)
    );

-- One row a group, from any table of grp, events, non_events and n_excluded. Empty input without `by` has a row too.
CREATE OR REPLACE MACRO _logit_totals(blocks) AS TABLE
    SELECT
        grp,
        _logit_sum(events) AS events,
        _logit_sum(non_events) AS non_events,
        coalesce(sum(n_excluded), 0)::BIGINT AS n_excluded
    FROM query_table(blocks)
    GROUP BY ROLLUP(grp)
    HAVING grouping(grp) = _logit_ungrouped(grp)::INTEGER;

-- The group as a struct with one field, named as the user wrote `by`.
CREATE OR REPLACE MACRO _logit_named_group(grp, source) AS
cast_to_type(
    row(grp), (SELECT named FROM (SELECT #1 FROM (SELECT unnest(arguments) FROM query_table(source))) AS named)
);

-- A repeated column name gains a suffix, so a result column that lost its name has met a group column.
CREATE OR REPLACE MACRO _logit_name_clash(own, shown) AS
list_filter(own, lambda name, i: name <> shown[i - len(own) - 1])[1];

-- Puts the group columns back under their own names and orders the rows. `result` begins with grp and position.
CREATE OR REPLACE MACRO _logit_output(caller, source, result) AS TABLE
    SELECT COLUMNS(lambda c: c NOT IN ('NULL', '_logit_own', '_logit_group', '_logit_position'))
    FROM (
        SELECT
            grp AS _logit_group,
            position AS _logit_position,
            own AS _logit_own,
            unnest(_logit_named_group(grp, source), recursive := true),
            * EXCLUDE (grp, position)
        FROM query_table(result) AS own
    ) AS shown
    WHERE
        CASE
            WHEN
                regexp_matches(typeof(shown), '\), "(list_value\(|""row""\()?''')
                THEN _logit_quoted(caller, 'by', struct_keys(shown)[4])
            WHEN contains(typeof(shown), '_1 ')
                THEN error(
                    caller || regexp_replace(
                        _logit_name_clash(struct_keys(_logit_own)[3:], struct_keys(shown)),
                        '.+',
                        ': by has a column named \0, and so has the result. '
                        'Rename it: by := struct_pack(group_\0 := \0).'
                    )
                ) IS NULL
            ELSE true
        END
    ORDER BY _logit_group ASC NULLS LAST, _logit_position ASC NULLS LAST;
