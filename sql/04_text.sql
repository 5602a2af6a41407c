-- Pieces for writing SQL from a list of column names, to be run by query(). A name only ever goes in quoted.

CREATE OR REPLACE MACRO _logit_identifier(name) AS
'"' || replace(name, '"', '""') || '"';

CREATE OR REPLACE MACRO _logit_string(name) AS
'''' || replace(name, '''', '''''') || '''';

-- The template once for each name, with {0} as its place in the list, {1} as an identifier and {2} as a string.
CREATE OR REPLACE MACRO _logit_each(names, template, separator := '') AS
coalesce(
    list_aggregate(
        list_transform(
            names,
            lambda _logit_name, _logit_i: format(
                template, _logit_i, _logit_identifier(_logit_name), _logit_string(_logit_name)
            )
        ),
        'string_agg',
        separator
    ),
    ''
);

-- Column names match whatever their case.
CREATE OR REPLACE MACRO _logit_place_of(names, name) AS
list_position(list_transform(names, lambda _logit_other: lower(_logit_other)), lower(name));

-- Passes the table's name through if `names` is a list of 1 to `most` different names.
CREATE OR REPLACE MACRO _logit_check_names(caller, tbl, argument, names, most) AS
CASE
    WHEN typeof(names) <> 'VARCHAR[]' OR len(names::VARCHAR[]) = 0
        THEN _logit_fail(caller, argument || ' must be a list of column names, such as [''age'', ''income''].')
    WHEN len(names::VARCHAR[]) > most
        THEN
            _logit_fail(
                caller,
                concat(
                    argument,
                    ' must have at most ',
                    most,
                    ' names, but found ',
                    len(names::VARCHAR[]),
                    '. Pass fewer at a time.'
                )
            )
    WHEN list_unique(list_transform(names::VARCHAR[], lambda _logit_name: lower(_logit_name))) < len(names::VARCHAR[])
        THEN _logit_fail(caller, concat(argument, ' must name each column once, but found ', names::VARCHAR, '.'))
    ELSE tbl
END;
