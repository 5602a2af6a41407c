-- Macros that choose by type. Typed overloads would be shorter, but a file in DuckDB 1.x's format cannot store them.
-- So each is a CASE on what planning knows, and where its branches differ in type, `row(...)[i]` picks one to cast to.
-- Its index must be a constant, which the type of an untyped NULL is only inside a list.

-- Without the typeof, DuckDB 2.0.0 binds the index as the macro is created, and refuses it.
CREATE OR REPLACE MACRO _logit_either(condition, a, b) AS
CASE
    WHEN typeof([condition]) IS NOT NULL AND condition THEN cast_to_type(a, row(a, b)[2 - condition::INTEGER])
    ELSE cast_to_type(b, row(a, b)[2 - condition::INTEGER])
END;

-- A VARIANT and an untyped NULL pass too.
CREATE OR REPLACE MACRO _logit_is_number(x) AS
can_cast_implicitly([x], [0e0]);

CREATE OR REPLACE MACRO _logit_is_numeric(x) AS
can_cast_implicitly(x, 0e0) IS NOT FALSE OR typeof(x) = 'BOOLEAN';

CREATE OR REPLACE MACRO _logit_is_untyped(x) AS
typeof([x]) IN ('VARIANT[]', '"NULL"[]');

CREATE OR REPLACE MACRO _logit_unboxed(x) AS
cast_to_type(x, row(x, 0e0)[1 + _logit_is_untyped(x)::INTEGER]);

-- Text is refused here, before it can cause a binder error that says nothing useful.
CREATE OR REPLACE MACRO _logit_not_number(caller, argument, x) AS
error(format(
    '{}: {} must be a number, but found the text ''{}''. '
    'Pass a column with no quotes around its name, or cast it, as in TRY_CAST(trim(p, ''$%'') AS DOUBLE).',
    caller,
    argument,
    x::VARCHAR
));

-- A score is any number, in its own type.
CREATE OR REPLACE MACRO _logit_numeric(caller, argument, x) AS
CASE
    WHEN _logit_is_numeric(x)
        THEN cast_to_type(x, row(x, 0::TINYINT, 0e0)[CASE
            WHEN typeof([x]) = 'BOOLEAN[]' THEN 2 WHEN _logit_is_number(x) > _logit_is_untyped(x) THEN 1 ELSE 3
        END])
    ELSE _logit_not_number(caller, argument, x)
END;

CREATE OR REPLACE MACRO _logit_double(caller, argument, x) AS
CASE WHEN _logit_is_numeric(x) THEN x::DOUBLE ELSE _logit_not_number(caller, argument, x) END;

-- True for an event. A label is checked by value, because 2::BOOLEAN is true.
CREATE OR REPLACE MACRO _logit_event(caller, label) AS
CASE
    WHEN typeof(label) = 'BOOLEAN' THEN label::BOOLEAN
    WHEN NOT _logit_is_number(label) THEN error(format(
        '{0}: label must be 0, 1 or boolean, but found the text ''{1}''. '
        'Pass a comparison, such as status = ''{1}'', or a column with no quotes around its name.',
        caller,
        label::VARCHAR
    ))
    WHEN CASE WHEN _logit_is_whole(label) THEN label NOT BETWEEN '0' AND '1' ELSE label::DOUBLE NOT IN (0, 1) END
        THEN error(replace(
            format(
                '{0}: label must be 0, 1 or boolean, but found {1}. Pass a comparison, such as status = {1}.',
                caller,
                label::VARCHAR
            ),
            'a comparison, such as status = nan',
            'nullif(status, ''NaN'') to leave such rows out'
        ))
    WHEN _logit_is_whole(label) THEN label = '1'
    ELSE label::DOUBLE = 1
END;

-- Whole weights stay whole, so that counts are exact.
CREATE OR REPLACE MACRO _logit_typed_weight(caller, x) AS
CASE
    WHEN _logit_is_numeric(x)
        THEN cast_to_type(x, row(0e0, 0::BIGINT)[1 + _logit_is_whole(x)::INTEGER])
    ELSE _logit_not_number(caller, 'weight', x)
END;

CREATE OR REPLACE MACRO _logit_not_feature(caller, name, text, instant) AS
error(format(
    CASE
        WHEN instant
            THEN
                '{0}: feature {1} must be a number, but found ''{2}''. '
                'Make it a number of days first, as in date_diff(''day'', DATE ''2000-01-01'', {1}).'
        ELSE '{0}: feature {1} must be a number, but found ''{2}''. To dummy-code it, pass categorical := [''{1}''].'
    END,
    caller,
    name,
    text
));

CREATE OR REPLACE MACRO _logit_feature_number(caller, name, x) AS
CASE
    WHEN _logit_is_numeric(x) THEN x::DOUBLE ELSE _logit_not_feature(caller, name, x::VARCHAR, _logit_is_instant(x))
END;

-- Any ordered value as a DOUBLE that never reverses the order. It may merge neighbours, so it only picks cells.
-- Cells are finest near 0, so instants count their seconds from 2025.
CREATE OR REPLACE MACRO _logit_number(x) AS
CASE
    WHEN _logit_is_number(x) THEN x::DOUBLE
    WHEN _logit_is_instant(x) THEN coalesce(
        epoch(cast_to_type(x, row(NULL::TIMESTAMP, NULL::TIMESTAMPTZ)[1 + contains(typeof([x]), 'ZONE')::INTEGER]))
        - 1.75e9,
        sign(x::VARCHAR::DOUBLE) * 1e18
    )
    WHEN x IS NOT NULL THEN 0
END;

-- What a value's text has in common with its other spellings: 2 and 2.00, true and 1, or one instant in two zones.
CREATE OR REPLACE MACRO _logit_value_key(text) AS
CASE
    WHEN abs(TRY_CAST(text AS DOUBLE)) >= 2 ^ 53 THEN text
    ELSE coalesce(
        (coalesce(TRY_CAST(text AS DOUBLE), TRY_CAST(text AS BOOLEAN)::DOUBLE) + 0e0)::VARCHAR,
        TRY_CAST(text AS TIMESTAMPTZ)::VARCHAR,
        text
    )
END;

-- A value's text. The two zeros are one value, of which either may come first.
CREATE OR REPLACE MACRO _logit_value_text(x) AS
if(_logit_is_number(x) AND x::VARCHAR = '-0.0', '0.0', x::VARCHAR);

-- `a` in a type that compares with another table's `b`: no finer than a FLOAT, and no longer text if `b` is not.
CREATE OR REPLACE MACRO _logit_comparable(a, b) AS
TRY(cast_to_type(a, row(a, b, 0e0)[CASE
    WHEN typeof([a]) = 'DOUBLE[]' AND typeof([b]) = 'FLOAT[]' THEN 2
    WHEN _logit_is_text(a) > _logit_is_text(b) THEN 2 + _logit_is_number(b)::INTEGER
    ELSE 1
END]));

-- A list of cuts in the type that they meet `score` in. One DOUBLE makes a whole list DOUBLE, and its 0.7 would then
-- lie above a FLOAT's.
CREATE OR REPLACE MACRO _logit_typed_cuts(cuts, score) AS
cast_to_type(cuts, row(coalesce(cuts, [score]), [score])[1 + (typeof([score]) = 'FLOAT[]')::INTEGER]);
