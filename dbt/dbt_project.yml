name: duckdb_logit
version: "0.2.0"
config-version: 2
require-dbt-version: ">=1.11.0"
