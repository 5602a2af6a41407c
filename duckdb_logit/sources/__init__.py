"""From whatever users pass to a table that DuckDB can read, on the right connection."""
