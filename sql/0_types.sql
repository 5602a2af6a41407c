-- Macros that choose by type. They are overloads, which the SQL linter cannot parse, so they stay together here.
-- A scalar macro can call only those with a single typed overload: more are ambiguous when it is created.

-- A VARIANT would match any typed overload, and be cast to that type, so it is made a number first.
CREATE OR REPLACE MACRO _logit_unboxed
(x VARIANT) AS x::DOUBLE,
(x) AS x;

-- A score is any number. Text is refused here, before it can cause a binder error that says nothing useful.
CREATE OR REPLACE MACRO _logit_not_text
(caller, argument, x VARCHAR) AS error(
    caller || ': ' || argument || ' must be a number, but found the text ''' || x
    || '''. Pass a column with no quotes around its name, or cast it, as in p::DOUBLE.'
)::DOUBLE,
(caller, argument, x) AS x;

CREATE OR REPLACE MACRO _logit_unboxed_numeric
(caller, argument, x BOOLEAN) AS x::TINYINT,
(caller, argument, x) AS _logit_not_text(caller, argument, x);

CREATE OR REPLACE MACRO _logit_numeric(caller, argument, x) AS
_logit_unboxed_numeric(caller, argument, _logit_unboxed(x));

-- True for an event. A label is checked by value, because 2::BOOLEAN is true.
CREATE OR REPLACE MACRO _logit_unboxed_event
(caller, label VARCHAR) AS error(
    caller || ': label must be 0, 1 or boolean, but found the text ''' || label
    || '''. Pass a comparison, such as status = ''' || label || ''', or a column with no quotes around its name.'
)::BOOLEAN,
(caller, label) AS CASE
    WHEN typeof(label) = 'BOOLEAN' THEN label::BOOLEAN
    WHEN (label = 0) = (label = 1) THEN error(format(
        '{0}: label must be 0, 1 or boolean, but found {1}. Pass a comparison, such as status = {1}.',
        caller,
        label::VARCHAR
    ))
    ELSE label = 1
END;

CREATE OR REPLACE MACRO _logit_event(caller, label) AS
_logit_unboxed_event(caller, _logit_unboxed(label));

-- Whole weights stay whole, so that counts are exact.
CREATE OR REPLACE MACRO _logit_weight_type
(caller, x BIGINT) AS x,
(caller, x HUGEINT) AS x::BIGINT,
(caller, x BOOLEAN) AS x::BIGINT,
(caller, x DOUBLE) AS x,
(caller, x VARIANT) AS x::DOUBLE,
(caller, x VARCHAR) AS _logit_not_text(caller, 'weight', x);

CREATE OR REPLACE MACRO _logit_feature_number
(caller, name, x DOUBLE) AS x,
(caller, name, x BOOLEAN) AS x::DOUBLE,
(caller, name, x) AS error(format(
    '{0}: feature {1} must be a number, but found ''{2}''. To dummy-code it, pass categorical := [''{1}''].',
    caller,
    name,
    x::VARCHAR
))::DOUBLE;

-- Any ordered value as a DOUBLE that never reverses the order. It may merge neighbours, so it only picks cells.
CREATE OR REPLACE MACRO _logit_number
(x DOUBLE) AS x,
(x TIMESTAMP) AS coalesce(epoch(x), CASE WHEN x > DATE '1970-01-01' THEN 1e18 WHEN x IS NOT NULL THEN -1e18 END),
(x TIMESTAMPTZ) AS coalesce(epoch(x), CASE WHEN x > DATE '1970-01-01' THEN 1e18 WHEN x IS NOT NULL THEN -1e18 END),
(x) AS CASE WHEN x IS NOT NULL THEN 0e0 END;
