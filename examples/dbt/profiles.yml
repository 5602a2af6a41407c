churn_monitor:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: churn.duckdb
      threads: 4
      plugins:
        - module: duckdb_logit.dbt
