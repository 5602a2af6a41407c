"""A table in Spark or PostgreSQL, that runs a query and returns Arrow."""

import uuid
from typing import Any, Protocol

import pyarrow as pa
import sqlglot
from sqlglot import exp

from ...calls import remote_library
from ...errors import LogitError
from .templates import translate


class RemoteTable(Protocol):
    #: The name to select from, in DuckDB's dialect.
    name: str
    #: What to call each of the user's columns in a query.
    columns: dict[str, str]

    def fetch(self, sql: str) -> pa.Table:
        """Runs SQL that is written in DuckDB's dialect."""


class SparkTable:
    """Columns are renamed before any SQL is written, as Spark substitutes variables even inside quoted names."""

    def __init__(self, frame: Any) -> None:
        self.name = f"duckdb_logit_{uuid.uuid4().hex}"
        self.columns = {name: f"c{i}" for i, name in enumerate(frame.columns)}
        self._frame = frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))

    def frame(self, sql: str) -> Any:
        spark = self._frame.sparkSession
        text = translate(sql, "spark").replace("${", "$\\u007B")
        # The view is filled in and dropped by Spark, which leaves a cached frame cached.
        return spark.sql(text.replace("{", "{{").replace("}", "}}").replace(self.name, "{rows}"), rows=self._frame)

    def fetch(self, sql: str) -> pa.Table:
        return self.frame(sql).toArrow()


class PostgresTable:
    """Each query runs read-only, in a transaction or savepoint that is rolled back."""

    def __init__(self, con: Any, name: str) -> None:
        self._con = con
        try:
            self.name = exp.to_table(name, dialect="postgres").sql("duckdb")
        except sqlglot.errors.SqlglotError:
            self.name = exp.table_(name, quoted=True).sql("duckdb")
        self.columns = {name: name for name in self.fetch(f"SELECT * FROM {self.name} LIMIT 0").column_names}

    def fetch(self, sql: str) -> pa.Table:
        from psycopg.rows import tuple_row

        with self._con.transaction(force_rollback=True), self._con.cursor(row_factory=tuple_row) as cursor:
            cursor.execute("SET LOCAL transaction_read_only = on")
            cursor.execute("SET LOCAL extra_float_digits = 3")
            cursor.execute("SET LOCAL standard_conforming_strings = on")
            rows = cursor.execute(translate(sql, "postgres")).fetchall()
            described = cursor.description
        arrays = [_array([row[i] for row in rows], column.type_display) for i, column in enumerate(described)]
        return pa.table(arrays, names=[column.name for column in described])


_POSTGRES_TYPES = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}


def _array(values: list[Any], declared: str) -> pa.Array:
    kind = declared.partition("(")[0]
    if kind == "numeric":
        return pa.array(values, None if any(value is not None for value in values) else pa.decimal128(18, 3))
    if kind in _POSTGRES_TYPES:
        return pa.array(values, _POSTGRES_TYPES[kind])
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def open_remote(caller: str, source: object, con: Any) -> RemoteTable:
    if remote_library(source) == "pyspark":
        return SparkTable(source)
    if isinstance(source, str) and remote_library(con) == "pyspark":
        return SparkTable(con.table(source))
    if isinstance(source, str) and remote_library(con) == "psycopg":
        return PostgresTable(con, source)
    raise LogitError(
        f"{caller}: with Spark or PostgreSQL, each table must be a Spark DataFrame, or a name with con= its "
        f"SparkSession or psycopg connection, but found a {type(source).__name__}."
    )
