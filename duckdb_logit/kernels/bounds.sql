-- Loaded by register() alone, in name order. These say when NumPy is exact and has room.

-- Whether a DOUBLE holds every score of this type, given the largest in size.
CREATE OR REPLACE MACRO _logit_fits_double(score, largest) AS
NOT coalesce(_logit_outsized(score, largest), false);

-- Lists do not spill, and between DuckDB, Arrow and NumPy a row is held several times over.
-- Below 1e8 rows, a DOUBLE also counts their pairs exactly.
CREATE OR REPLACE MACRO _logit_fits_memory(n_rows) AS
n_rows < 1e8 AND n_rows * 160 < coalesce(TRY(parse_formatted_bytes(current_setting('memory_limit'))), 0);

CREATE OR REPLACE MACRO _logit_room_for_columns(tbl, width) AS TABLE
    SELECT _logit_fits_memory(count(*) * (width + 3) / 6e0) FROM query_table(tbl);
