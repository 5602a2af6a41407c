"""Evaluates a table where it lives: the other engine reduces the rows, and DuckDB finishes with the usual macros."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from ..calling import Call, Engine, Relation, query
from ..errors import LogitError
from ..quoting import find_column, identifier, literal
from ..session import Connection, connect
from .engines import open_remote
from .queries import constant, interval_of
from .reading import Reading, read
from .templates import parts

COVERED = (
    *("metrics", "association", "auc", "ks", "confusion", "thresholds", "likelihood"),
    *("woe", "iv", "gains", "psi", "calibration", "hosmer_lemeshow"),
)


@dataclass(frozen=True)
class Fetched:
    """Rows from the other engine, and the SQL that selects them as the macros expect them."""

    rows: pa.Table
    select: str = "*"


def _blocks(reading: Reading, sql: str) -> Fetched:
    """Booleans travel as integers, as PostgreSQL has no MIN of them."""
    kind = "::BOOLEAN" if pa.types.is_boolean(reading.kind) and reading.rows.keep_missing else ""
    code = (
        "if(code = 0 AND score IS NOT NULL, -1, code)" if reading.categorical and reading.rows.keep_missing else "code"
    )
    changed = f"score{kind} AS score, highest{kind} AS highest, {code} AS code"
    return Fetched(reading.table.fetch(sql), f"* REPLACE ({changed}), 0e0 AS non_event_extra")


def _blocks_between(reading: Reading, local: Connection, cuts: object) -> Fetched:
    typed = reading.typed(local, f"list_sort(list_distinct(coalesce({literal(cuts)}, [value])), 'ASC')")
    return _blocks(reading, reading.rows.blocks(stretch=interval_of(typed)))


def _blocks_to_bin(reading: Reading, local: Connection, options: dict[str, Any]) -> Fetched:
    if options.get("edges") is not None:
        return _blocks_between(reading, local, options["edges"])
    return _blocks(
        reading,
        reading.rows.blocks(alone="score") if reading.categorical else reading.rows.buckets(int(options["bins"])),
    )


def _finish(
    call: Call, local: Connection, part: str, by: list[str], first: Fetched, second: Fetched | None = None
) -> Relation:
    """`second` is the reference table's blocks for PSI, and the likelihood sums for metrics."""
    templates = parts("finish.sql")
    fields = {"edges": "NULL", "bins": "1"} | {name: literal(value) for name, value in call.options.items()}
    fields |= {"caller": literal(call.macro), "blocks": "'_logit_second'" if part == "psi" else "'_logit_first'"}
    fields |= {"ranks": templates["ranks"].format(**fields), "binned": templates["bins"].format(**fields)}
    group = (
        "struct_pack(" + ", ".join(f"{identifier(name)} := g{i}" for i, name in enumerate(by)) + ")" if by else "NULL"
    )
    second = second or first
    sql = templates["frame"].format(
        caller=fields["caller"],
        output="_logit_confusion_output" if part == "thresholds" else "_logit_output",
        by=group,
        first=first.select,
        second_by="NULL" if part == "psi" else group,
        second=second.select,
        steps=templates[part].format(**fields),
    )
    return query(local, sql, first.rows, second.rows)


def _stability(call: Call, local: Connection, by: list[str], current: Reading, reference: Reading) -> Relation:
    """The reference's bins are settled first, and the current table is counted into them."""
    base = _blocks_to_bin(reference, local, dict(call.options))
    [(per_value, cuts)] = _finish(call, local, "reference_cuts", [], base).fetchall()
    if per_value:
        known = ", ".join(map(constant, dict.fromkeys(base.rows["score"].drop_null().to_pylist())))
        counted = _blocks(current, current.rows.blocks(alone=f"CASE WHEN score IN ({known}) THEN score END"))
    else:
        counted = _blocks(current, current.rows.blocks(interval_of(cuts)))
    return _finish(call, local, "psi", by, counted, base)


def _check_covered(call: Call) -> None:
    if call.name not in COVERED:
        raise LogitError(
            f"{call.macro}: this helper needs the table in DuckDB. "
            f"In Spark and PostgreSQL there are: {', '.join(COVERED)}."
        )
    if call.name == "thresholds" and call.options["thresholds"] is None:
        raise LogitError(f"{call.macro}: a row for every score needs the table in DuckDB. Pass a list of thresholds.")
    if isinstance(call.expressions.get("threshold"), str):
        raise LogitError(f"{call.macro}: an expression as threshold needs the table in DuckDB. Pass a number.")


def evaluate(call: Call, con: Engine) -> Relation:
    """The helper's result. The remote work is done now, and the relation holds only its summary."""
    _check_covered(call)
    options: dict[str, Any] = {
        name: list(value) if isinstance(value, Iterable) and not isinstance(value, str) else value
        for name, value in call.options.items()
    }
    call = replace(call, options=options)
    local = _local()
    table, *others = (open_remote(call.macro, source, con) for source in call.tables.values())
    by = [find_column(text, list(table.columns)) or text for text in call.groups]
    reading = read(call, table, local, call.groups, call.expressions["weight"])
    rows = reading.rows
    match call.name:
        case "auc" | "association":
            return _finish(call, local, call.name, by, Fetched(table.fetch(rows.rank_sums(detail=False))))
        case "metrics":
            ranks, chances = table.fetch(rows.rank_sums(detail=True)), table.fetch(rows.likelihood_sums(0))
            return _finish(call, local, call.name, by, Fetched(ranks), Fetched(chances))
        case "likelihood":
            return _finish(
                call, local, call.name, by, Fetched(table.fetch(rows.likelihood_sums(float(options["clip"]))))
            )
        case "ks":
            return _finish(call, local, call.name, by, Fetched(table.fetch(rows.widest_gap())))
        case "confusion" | "thresholds":
            cuts = options["thresholds"] if call.name == "thresholds" else [call.expressions["threshold"]]
            call = replace(call, options={"thresholds": cuts})
            return _finish(call, local, "thresholds", by, _blocks_between(reading, local, cuts))
        case "psi":
            return _stability(
                call, local, by, reading, read(call, others[0], local, [], call.expressions["reference_weight"])
            )
        case _:
            return _finish(call, local, call.name, by, _blocks_to_bin(reading, local, options))


_THREAD = threading.local()


def _local() -> Connection:
    """This thread's private connection, for finishing."""
    if not hasattr(_THREAD, "con"):
        _THREAD.con = connect()
    con: Connection = _THREAD.con
    return con
