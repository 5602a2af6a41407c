-- Small pieces that every stage uses. The files load in name order.

-- Raise an error that begins with the public name.
CREATE OR REPLACE MACRO _logit_fail(caller, message) AS
error(concat(caller, ': ', message));

-- Pass `value` through if an option keeps its rule. Around a table name, this fails at bind time.
CREATE OR REPLACE MACRO _logit_require(caller, value, ok, rule, seen) AS
CASE
    WHEN ok THEN value ELSE _logit_fail(caller, concat(rule, ', but found ', coalesce(seen::VARCHAR, 'NULL'), '.'))
END;

CREATE OR REPLACE MACRO _logit_is_count(value, lowest) AS
value::DOUBLE BETWEEN lowest AND 1000000 AND value::DOUBLE = floor(value::DOUBLE);

CREATE OR REPLACE MACRO _logit_unstable(caller) AS
_logit_fail(
    caller,
    'the table gave different rows when it was read again, as a view with random() or USING SAMPLE does. '
    'Store it first, with CREATE TEMP TABLE ... AS.'
);

-- A quotient that is NULL, never NaN, when undefined.
CREATE OR REPLACE MACRO _logit_ratio(numerator, denominator) AS
numerator::DOUBLE / nullif(denominator::DOUBLE, 0);

-- ln(0) is an error under SET ieee_floating_point_ops = false.
CREATE OR REPLACE MACRO _logit_ln(x) AS
CASE WHEN x = 0 THEN '-infinity'::DOUBLE ELSE ln(x) END;

-- Unlike least() and greatest(), this keeps NULL.
CREATE OR REPLACE MACRO _logit_clamp(x, lowest, highest) AS
CASE WHEN x < lowest THEN lowest WHEN x > highest THEN highest ELSE x END;

-- A sum of weights in the weights' own type: BIGINT or DOUBLE.
CREATE OR REPLACE MACRO _logit_sum(amount) AS
cast_to_type(coalesce(sum(amount), 0), min(amount));

-- An exact product of two weights.
CREATE OR REPLACE MACRO _logit_times(a, b) AS
a * (b + 0::HUGEINT);

-- What is left of a total. Where fractional weights leave only rounding, nothing is.
CREATE OR REPLACE MACRO _logit_rest(total, part) AS
CASE WHEN typeof(total) = 'DOUBLE' AND part >= total * (1 - 1e-14) THEN 0 ELSE total - part END;

-- Whether two sums of the same weights agree, whatever order they were added in.
CREATE OR REPLACE MACRO _logit_agree(a, b) AS
abs(a - b) <= CASE WHEN typeof(a) = 'DOUBLE' THEN 1e-9 * abs(b) ELSE 0 END;

-- Whether two scans of a group saw the same weight of each class.
CREATE OR REPLACE MACRO _logit_same_totals(caller, a, b) AS
CASE
    WHEN
        _logit_agree(a.events, b.events) IS NOT FALSE AND _logit_agree(a.non_events, b.non_events) IS NOT FALSE
        THEN true
    ELSE _logit_unstable(caller)
END;

-- Without `by` the group is an untyped NULL. Inside a list its type is fixed, so these tests fold away in planning.
CREATE OR REPLACE MACRO _logit_ungrouped(grp) AS
typeof([grp]) = '"NULL"[]';

CREATE OR REPLACE MACRO _logit_same_group(a, b) AS
CASE WHEN _logit_ungrouped(a) THEN true ELSE a IS NOT DISTINCT FROM b END;

-- Whether `weight` was left at 1, read from the names in the entry step's `arguments` column.
-- The entry step wraps it in coalesce(), whose name tells the number 1 from a column called "1".
CREATE OR REPLACE MACRO _logit_unweighted(arguments) AS
ends_with(typeof(arguments), ', "COALESCE(1)" INTEGER)');

-- The weight of the rows that meet a condition. Without weights, plain counts are quicker.
CREATE OR REPLACE MACRO _logit_weight_if(condition, weight, arguments) AS
CASE
    WHEN _logit_unweighted(first(arguments)) THEN coalesce(count_if(condition), 0)::BIGINT
    ELSE _logit_sum(weight * condition::TINYINT)
END;

-- Where every row has a label, a difference of counts saves a sum.
CREATE OR REPLACE MACRO _logit_non_events(event, weight, arguments) AS
CASE
    WHEN _logit_unweighted(first(arguments)) THEN count(*) - coalesce(count_if(event), 0)::BIGINT
    ELSE _logit_sum(weight * (NOT event)::TINYINT)
END;

CREATE OR REPLACE MACRO _logit_fractional(weight) AS
CASE WHEN typeof(first(weight)) = 'DOUBLE' THEN bool_or(weight <> floor(weight)) ELSE false END;

CREATE OR REPLACE MACRO _logit_is_categorical(x) AS
regexp_matches(typeof(x), '^(VARCHAR|ENUM|BOOLEAN|UUID|BLOB|JSON|STRUCT|MAP|UNION|"NULL")|\]$');

CREATE OR REPLACE MACRO _logit_is_missing(x) AS
x IS NULL OR typeof(x) IN ('DOUBLE', 'FLOAT') AND isnan(TRY_CAST(x AS DOUBLE));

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

CREATE OR REPLACE MACRO _logit_class_note(events, non_events) AS
CASE
    WHEN events + non_events = 0 THEN 'no rows'
    WHEN events = 0 THEN 'only one class: no events'
    WHEN non_events = 0 THEN 'only one class: no non-events'
END;

CREATE OR REPLACE MACRO _logit_notes(a, b) AS
nullif(concat_ws('; ', a, b), '');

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

-- Adds the row that empty input gets when there is no `by`.
CREATE OR REPLACE MACRO _logit_or_empty(sums) AS TABLE
    SELECT * FROM query_table(sums)
    UNION ALL BY NAME
    SELECT * FROM _logit_totals(sums)
    WHERE NOT EXISTS (SELECT 1 FROM query_table(sums));

-- The same rows, which DuckDB now takes to be few. Its estimates of a GROUP BY grow with the table, and would make
-- it hold the whole table in a join and stream these past it.
CREATE OR REPLACE MACRO _logit_few(source) AS TABLE
    SELECT unnest(item) FROM (SELECT unnest(list(r)) AS item FROM query_table(source) AS r);
