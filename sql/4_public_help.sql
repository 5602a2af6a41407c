-- What is installed.

CREATE OR REPLACE MACRO _logit_release() AS
'0.5.3';

--- The version of the macros.
---
--- Returns: text, such as '1.2.3'.
--- Example:
---   SELECT len(string_split(logit_version(), '.'));
---   => 3
CREATE OR REPLACE MACRO logit_version() AS
_logit_release();

-- Every public macro calls a private one, which tells it from a macro of the user's own.
CREATE OR REPLACE MACRO _logit_is_ours(definition) AS
regexp_matches(definition, '\b_logit_\w+\(');

--- The public macros with their parameters. `kind` is 'table' for one that goes after FROM, and otherwise 'scalar' or
--- 'aggregate'. `description` is NULL where the macros were loaded without their comments, as from the SQL files.
---
--- Columns: name, kind, parameters, description
--- Example:
---   SELECT parameters FROM logit_help() WHERE name = 'logit_normal_sf';
---   => z
CREATE OR REPLACE MACRO logit_help() AS TABLE
    SELECT
        function_name AS name,
        CASE
            WHEN function_type = 'table_macro' THEN 'table'
            WHEN list_contains(parameters, 'label') THEN 'aggregate'
            ELSE 'scalar'
        END AS kind,
        array_to_string(parameters, ', ') AS parameters,
        max(replace(split_part(comment, chr(10) || chr(10), 1), chr(10), ' ')) AS description
    FROM duckdb_functions()
    WHERE starts_with(function_name, 'logit_') AND _logit_is_ours(macro_definition)
    GROUP BY ALL
    ORDER BY name ASC, kind DESC;
