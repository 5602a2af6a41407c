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

-- The same for a template that has only {0}, which is quicker to plan. With no names it is NULL.
CREATE OR REPLACE MACRO _logit_numbered(names, template, separator := '') AS
list_aggregate(
    list_transform(names, lambda _logit_name, _logit_i: format(template, _logit_i)), 'string_agg', separator
);

-- Column names match whatever their case.
CREATE OR REPLACE MACRO _logit_place_of(names, name) AS
list_position(list_transform(names, lambda _logit_other: lower(_logit_other)), lower(name));

CREATE OR REPLACE MACRO _logit_without(features, names) AS
list_filter(features, lambda _logit_feature: _logit_place_of(names::VARCHAR[], _logit_feature) IS NULL);

CREATE OR REPLACE MACRO _logit_within(features, names) AS
list_filter(features, lambda _logit_feature: _logit_place_of(names::VARCHAR[], _logit_feature) IS NOT NULL);

-- The fields of a struct option, such as {'rank': 4}, as a map of text.
CREATE OR REPLACE MACRO _logit_as_map(option) AS
coalesce(option::MAP (VARCHAR, VARCHAR), MAP { });

CREATE OR REPLACE MACRO _logit_lookup(option, name) AS
map_values(_logit_as_map(option))[_logit_place_of(map_keys(_logit_as_map(option)), name)];
