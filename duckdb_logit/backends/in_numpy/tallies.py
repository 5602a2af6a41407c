"""Where few rows differ, a bare GROUP BY counts the copies of each sooner than the columns could be fetched."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ... import arrow, steps
from ...calls import Call
from ...kernels.batches import joined
from ...quoting import identifier, literal
from ...sources.tables import Table, argument_sql, group_columns
from ...steps import Step
from .. import Unsuited
from .fetching import is_string, types_of
from .packing import packed, stacked
from .reading import Column, Rows, read


def _tally(call: Call, columns: Mapping[str, str]) -> Call:
    """The call on a table with a row for each value of the groups and the columns, and its `_logit_copies`."""
    by = group_columns(call)
    named = {**by, **columns}
    if call.expressions.get("weight") is not None or any(map(is_string, named.values())):
        raise Unsuited
    types = dict(zip(named, types_of(call.source, list(named.values())), strict=True))
    listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in named.items())
    places = ", ".join(str(place + 1) for place in range(len(named)))
    counts = f"(SELECT {listed}, count(*) AS _logit_copies FROM {call.source.sql} GROUP BY {places})"
    table = Table(call.source.con, counts, call.source.frames, types | {"_logit_copies": "BIGINT"})
    return Call(call.name, {"tbl": table}, {}, list(by))


def _has_few_values(table: Table, sql: str) -> bool:
    """By Chao's estimate from a sample. That comes in runs of rows, whose own repeats say nothing of the rest."""
    drawn = (
        table.select(f"TRY_CAST({sql} AS DOUBLE)", "USING SAMPLE 0.5 PERCENT (SYSTEM, 4)").to_arrow_table().column(0)
    )
    if len(drawn) < 4096:
        return False
    values = arrow.values(drawn.combine_chunks())[:: len(drawn) // 8192 | 1]
    copies = np.bincount(np.unique(values[1:][values[1:] != values[:-1]], return_counts=True)[1], minlength=3)
    return bool(copies.sum() + copies[1] ** 2 / (2 * copies[2] + 2) < min(30_000, 4 * len(values)))


def of_scores(call: Call, score: Column) -> Rows | None:
    """The rows with a weight for each label and score, if a stored table has few of those and no groups or weights."""
    plain = call.source.stored and not call.groups and call.expressions.get("weight") is None
    if not plain or not _has_few_values(call.source, score.sql):
        return None
    label = "true" if call.expressions.get("label") is None else argument_sql(call, "label")
    counted = _tally(call, {"label": label, "score": score.sql})
    counted = replace(counted, expressions={"label": "label", "weight": "_logit_copies"})
    return read(counted, {"score": score._replace(sql='"score"')}, 0, counts_rows=True)


def of_grades(call: Call, arguments: list[str]) -> Step:
    """Grade sums with no score, whose grade is that of one argument or the pair of two."""
    given = {f"_logit_{name}": argument_sql(call, name) for name in arguments}
    grades = list(given)
    label = "_logit_label" if "label" in call.expressions else "true"
    given |= {label: argument_sql(call, "label")} if "label" in call.expressions else {}
    columns = {name: Column(identifier(name), "code", kept=True) for name in given}
    rows = read(_tally(call, given), columns | {"copies": Column('"_logit_copies"', "number")}, 0)
    found = stacked([joined(group.batches) for group in rows.groups])
    found |= {name: rows.restored(name, found[name]) for name in given}
    counts = packed(rows, {name: f"{{{name}}}" for name in given} | {"copies": "BIGINT"}, found, **rows.types)
    grade = f"row({', '.join(grades)})" if len(grades) > 1 else grades[0]
    counts = Step([f"SELECT grp, {grade} AS grade, {label} AS label, copies FROM query_table(", counts, ")"])
    return steps.macro("_logit_tallied_grades", literal(call.macro), counts)
