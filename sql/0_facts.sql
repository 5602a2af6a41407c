-- Facts that are read from the text of a type. They are known in planning, so a CASE on one folds away. Each depends on
-- how DuckDB prints types and names, and is pinned in tests/test_facts.py.

-- Without `by` the group is an untyped NULL, as is any option that was left out. Inside a list its type is fixed.
CREATE OR REPLACE MACRO _logit_ungrouped(grp) AS
typeof([grp]) = '"NULL"[]';

-- Whether `weight` was left at 1, read from the names in the entry step's `arguments` column.
-- The entry step wraps it in coalesce(), whose name tells the number 1 from a column called "1".
CREATE OR REPLACE MACRO _logit_unweighted(arguments) AS
ends_with(typeof(arguments), ', "COALESCE(1)" INTEGER)');

-- Whether both costs were left at 1.
CREATE OR REPLACE MACRO _logit_unit_costs(source) AS
contains(typeof((SELECT arguments FROM query_table(source))), '(fp := 1, fn := 1)');

CREATE OR REPLACE MACRO _logit_is_categorical(x) AS
regexp_matches(typeof(x), '^(VARCHAR|ENUM|BOOLEAN|UUID|BLOB|JSON|STRUCT|MAP|UNION|"NULL")|\]$');

CREATE OR REPLACE MACRO _logit_is_text(x) AS
regexp_matches(typeof([x]), '^(VARCHAR|JSON|ENUM\(.*\))\[\]$', 's');

CREATE OR REPLACE MACRO _logit_is_whole(x) AS
regexp_matches(typeof([x]), '^(\w+INT|U?INTEGER|BOOLEAN)\[\]$');

CREATE OR REPLACE MACRO _logit_is_instant(x) AS
regexp_matches(typeof(x), '^(DATE|TIMESTAMP[\w ]*)$');

CREATE OR REPLACE MACRO _logit_is_span(x) AS
typeof(x) IN ('INTERVAL', 'TIME');

-- Whether x is too fine for a DOUBLE to keep apart from its neighbours, as a BIGINT past 2^53 is.
CREATE OR REPLACE MACRO _logit_outsized(x, number) AS
CASE
    WHEN regexp_matches(typeof(x), '^(U?(BIG|HUGE)INT|BIGNUM)$') THEN abs(number) >= 2 ^ 53
    WHEN
        regexp_matches(typeof(x), '^DECIMAL\((1[6-9]|[23].),')
        THEN abs(number) >= 10 ^ (15 - typeof(x)[12:-2]::INTEGER)
    WHEN
        regexp_matches(typeof(x), '^(TIME|INTERVAL$)')
        THEN abs(number) >= 4e9 * regexp_matches(typeof(x), '^TIMESTAMP($| )')::INTEGER
    ELSE false
END;

-- An argument with no alias keeps its text as its column name, which shows a string where a column was meant.
CREATE OR REPLACE MACRO _logit_has_string(arguments) AS
regexp_matches(typeof(arguments), ', "''.*''" VARCHAR');

-- The same of `cluster`, inside the struct of the features.
CREATE OR REPLACE MACRO _logit_quoted_cluster(arguments) AS
contains(typeof(arguments), '_logit_cluster := ''');

-- The same of `by`, in a result's row, where it follows the struct of the result's own columns.
CREATE OR REPLACE MACRO _logit_grouped_by_string(shown) AS
regexp_matches(typeof(shown), '\), "(list_value\(|""row""\()?''');

-- Whether a row may have a column whose name was repeated, and so gained a suffix.
CREATE OR REPLACE MACRO _logit_any_renamed(shown) AS
contains(typeof(shown), '_1 ');

-- Whether that befell its last column, a DOUBLE that was to have this `name`.
CREATE OR REPLACE MACRO _logit_last_renamed(shown, name) AS
NOT regexp_matches(typeof(shown), '[( ]"?' || regexp_escape(replace(name, '"', '""')) || '"? DOUBLE\)$');

-- Whether the CSV reader found a single column in a file's lines, or no header over them.
CREATE OR REPLACE MACRO _logit_misread(line) AS
can_cast_implicitly([row(NULL)], [line]) OR regexp_matches(typeof([line]), '^STRUCT\(column0+ [^,]*, column0*1 ');

-- The reader calls a column with no name column1, column2 and so on. Where the header has other names, such a last
-- column holds what the header was too short for.
CREATE OR REPLACE MACRO _logit_short_header(line) AS
regexp_matches(typeof([line]), ', column\d+ [A-Z ]+\)\[\]$') AND NOT _logit_misread(line);
