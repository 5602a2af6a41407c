-- Small pieces that every other file uses. The files load in name order.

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

CREATE OR REPLACE MACRO _logit_is_categorical(x) AS
regexp_matches(typeof(x), '^(VARCHAR|ENUM|BOOLEAN|UUID|BLOB|JSON|STRUCT|MAP|UNION|"NULL")|\]$');

CREATE OR REPLACE MACRO _logit_class_note(events, non_events) AS
CASE
    WHEN events + non_events = 0 THEN 'no rows'
    WHEN events = 0 THEN 'only one class: no events'
    WHEN non_events = 0 THEN 'only one class: no non-events'
END;

CREATE OR REPLACE MACRO _logit_notes(a, b) AS
nullif(concat_ws('; ', a, b), '');
