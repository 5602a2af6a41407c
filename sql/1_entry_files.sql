-- Text files. DuckDB would type their columns from the first rows, and parse them again for every scan.

CREATE OR REPLACE MACRO _logit_is_csv(tbl) AS
regexp_matches(tbl, '(?i)\.[ct]sv(\.gz|\.zst)?"?$');

-- A file's name without its identifier quotes. Brackets make a pattern only beside a * or a ?.
CREATE OR REPLACE MACRO _logit_path(tbl) AS
replace(replace(trim(tbl, '"'), '""', '"'), '[', if(regexp_matches(tbl, '[*?]'), '[', '[[]'));

CREATE OR REPLACE MACRO _logit_parquet_sql(path) AS
concat('FROM read_parquet(', _logit_string(path), ', union_by_name = true)');

-- The query for a public macro's table. A text file is read from the CTE in which that macro has called _logit_read.
-- Of several Parquet files, DuckDB would cast all to the types of the first.
CREATE OR REPLACE MACRO _logit_source(tbl, parsed := '_logit_file') AS
CASE
    WHEN regexp_matches(tbl, '(?i)\.([ct]sv|(nd)?json|jsonl)(\.gz|\.zst)?"?$') THEN 'FROM ' || parsed
    WHEN regexp_matches(tbl, '(?i)[*?[].*\.parquet"?$') THEN _logit_parquet_sql(_logit_path(tbl))
    ELSE 'FROM query_table(' || _logit_string(tbl) || ')'
END;

-- The call of the CSV reader. Its strict mode refuses mixed line ends, and outside it the quoting would be guessed
-- wrongly. A line that starts with #N/A is no comment.
CREATE OR REPLACE MACRO _logit_csv_sql(path, more, markers := []::VARCHAR[]) AS
concat(
    'FROM read_csv(', _logit_string(path), ', files_to_sniff = -1, strict_mode = false, quote = ''"'', ',
    'escape = ''"'', comment = '''', nullstr = [',
    _logit_each(markers || list_transform(range(9), lambda width: repeat(' ', width)), '{2}', ', '), '], ', more, ')'
);

-- Pads short lines, so that a line of spaces is an empty row. The parallel reader cannot, beside quoted line breaks.
CREATE OR REPLACE MACRO _logit_padding() AS
'null_padding = true, parallel = false';

CREATE OR REPLACE MACRO _logit_json_sql(path) AS
concat('FROM read_json(', _logit_string(path), ', sample_size = -1, union_by_name = true)');

CREATE OR REPLACE MACRO _logit_trimmed(x) AS
CASE WHEN typeof(x) = 'VARCHAR' THEN cast_to_type(nullif(trim(x::VARCHAR), ''), x) WHEN NOT _logit_is_nan(x) THEN x END;

-- A parsed file without its empty rows, or the spaces around its text. In a file of one column those rows are values.
-- NaN marks a missing value, though the reader takes it for a number.
CREATE OR REPLACE MACRO _logit_tidied(caller, file, parsed) AS TABLE
    SELECT * EXCLUDE (_logit_empty, _logit_short)
    FROM (
        SELECT
            *,
            list_value(UNPACK(_logit_is_missing(COLUMNS(*)))) AS _logit_empty,
            _logit_short_header(_logit_line) AS _logit_short
        FROM (SELECT _logit_trimmed(COLUMNS(*)) FROM query_table(parsed)) AS _logit_line
    )
    WHERE CASE
        WHEN _logit_short AND NOT _logit_empty[-1]
            THEN _logit_fail(caller, concat(
                'the header of ', file, ' is shorter than its rows, so its names may stand over the wrong columns. ',
                'Give every column a name, row names too, and put quotes around text that holds the separator.'
            ))
        ELSE len(_logit_empty) = 1 OR list_contains(_logit_empty, false)
    END;

CREATE OR REPLACE MACRO _logit_is_marker(text) AS
upper(trim(text)) IN ('', '.', '?', 'NA', 'N/A', '#N/A', '#NA', '<NA>', 'NAN', 'NULL', '#NULL!', 'NONE', '\N');

-- The number that text spells, perhaps with a currency, a per cent sign or, in accounts, brackets for a minus.
-- A comma is taken to part thousands only before a decimal point, in more than one place, or after a dollar or pound.
CREATE OR REPLACE MACRO _logit_spelled_number(text) AS
coalesce(
    TRY_CAST(text AS DOUBLE),
    CASE
        WHEN
            regexp_full_match(
                trim(text),
                '[-+(]?(\p{Sc}? ?-?(\d*\.?\d+|\d{1,3}(,\d{3})+(\.\d+|,\d{3}))|[$\xa3] ?-?\d{1,3},\d{3})'
                '[ \x{a0}]?[%\p{Sc}]?\)?'
            )
            THEN TRY_CAST(
                regexp_replace(replace(text, '(', '-'), '[^-\d.]', '', 'g') || if(contains(text, '%'), 'e-2', '')
                AS DOUBLE
            )
    END
);

-- Aggregate: whether a text column is a number, as it is if it holds nothing but numbers and missing markers. With a
-- leading zero, or more digits than a BIGINT holds, it is a code.
CREATE OR REPLACE MACRO _logit_holds_numbers(text) AS
coalesce(bool_and(CASE
    WHEN NOT _logit_is_marker(text)
        THEN _logit_spelled_number(text) IS NOT NULL AND NOT regexp_matches(text, '^\s*(0\d|\d{19,}\s*$)|_')
END), false);

CREATE OR REPLACE MACRO _logit_if_text(x) AS
CASE WHEN typeof(x) = 'VARCHAR' THEN x::VARCHAR END;

-- Aggregate: an error for such a column, since a macro cannot choose a column's type by what it holds.
CREATE OR REPLACE MACRO _logit_refuse_numbers(caller, path, x) AS
CASE
    WHEN NOT _logit_holds_numbers(x) THEN NULL
    WHEN bool_or(_logit_is_marker(x))
        THEN _logit_fail(caller, concat(
            'a column of numbers was read as text, because it marks missing values with ',
            _logit_string(max(x) FILTER (_logit_is_marker(x))), '. Read the file first: WITH t AS (',
            'FROM read_csv(', _logit_string(path), ', sample_size = -1, comment = '''', nullstr = ['''', ',
            _logit_each(map_keys(histogram(x) FILTER (_logit_is_marker(x))), '{2}', ', '), ']))'
        ))
    ELSE _logit_fail(caller, concat(
        'a column of numbers was read as text, because of values such as ',
        _logit_string(arg_max(x, length(x))),
        '. Make it a number first, as in regexp_replace(replace(x, ''('', ''-''), ''[^-0-9.]'', '''', ''g'')::DOUBLE.'
    ))
END::VARCHAR;

-- With padding the reader cannot find a title or be sure of the separator, and without it one short line makes a single
-- column of the file. So the padded reading, whose types come from a sample and never round, stands by for that case.
CREATE OR REPLACE MACRO _logit_csv(path) AS TABLE
    WITH plain AS (
        SELECT _logit_line AS line FROM query(_logit_csv_sql(
            path, 'sample_size = -1' || if(regexp_matches(path, '(?i)\.tsv(\.\w+)?$'), ', delim = chr(9)', '')
        )) AS _logit_line
    ),

    padded AS (
        SELECT _logit_line AS line FROM query(_logit_csv_sql(
            path, _logit_padding() || ', sample_size = 2048, auto_type_candidates = [''DOUBLE'', ''BOOLEAN'', ''DATE'']'
        )) AS _logit_line
    )

    SELECT unnest(row(a, b)[1 + _logit_misread(a)::INTEGER])
    FROM (
        SELECT line AS a FROM plain
        WHERE NOT _logit_misread(line)
        UNION ALL BY NAME
        SELECT line AS b FROM padded
        WHERE _logit_misread((FROM plain))
    );

-- A text file, typed from all its rows. `used` is a row of the expressions that are to be scored, binned or fitted.
CREATE OR REPLACE MACRO _logit_read(caller, tbl, used) AS TABLE
    WITH _logit_lines AS (SELECT * FROM _logit_csv(_logit_path(tbl))),

    _logit_parsed AS MATERIALIZED (
        SELECT * FROM query(if(_logit_is_csv(tbl), 'FROM _logit_lines', _logit_json_sql(_logit_path(tbl))))
    )

    SELECT * FROM _logit_tidied(caller, tbl, '_logit_parsed')
    WHERE (
        SELECT coalesce(*COLUMNS(*)) FROM (
            SELECT _logit_refuse_numbers(caller, _logit_path(tbl), COLUMNS(*))
            FROM (SELECT _logit_if_text(COLUMNS(*)) FROM (SELECT unnest(used) FROM _logit_parsed))
        )
    ) IS NULL;
