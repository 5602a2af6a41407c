"""Decides whether a helper's call can use a NumPy kernel, and fetches what the kernel needs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import duckdb
import numpy as np

from .kernels import FITTED, RANKED, moments, ranks
from .quoting import literal

#: Gives the relation of SQL that may name the call's frame.
Query: TypeAlias = Callable[[str], duckdb.DuckDBPyRelation]


def _ranking(query: Query, macro: str, arguments: Mapping[str, str]) -> str | None:
    rows = ", ".join([literal(macro), arguments["tbl"], arguments["label"], arguments["score"]])
    by, weight = arguments.get("by", "NULL"), arguments.get("weight", "1")
    [(repeats, fits)] = query(f"CALL _logit_kernel_probe({rows}, {by}, {weight})").fetchall()
    if not fits:
        return None
    if repeats or "by" in arguments:
        return literal({"route": "blocks" if repeats else "rows"})
    # Plain columns reach NumPy four times as fast as the lists that a UDF is given.
    wanted = "side, score, weight" if "weight" in arguments else "side, score"
    columns = query(f"SELECT {wanted} FROM _logit_kernel_columns({rows}, {weight})").to_arrow_table()
    sums = ranks.table_sums(columns, detail=RANKED[macro])
    fields = ", ".join(f"{name}: '{float(value)!r}'::DOUBLE" for name, value in sums._asdict().items())
    excluded = sum(int((np.from_dlpack(chunk) < 0).sum()) for chunk in columns["side"].chunks)
    return f"{{route: 'given', n_excluded: {excluded}, sums: {{{fields}}}}}"


def _design(query: Query, macro: str, arguments: Mapping[str, str], features: list[str]) -> moments.Design:
    score = arguments.get("score", "0")
    rows = ", ".join([literal(macro), arguments["tbl"], arguments["label"], score, literal(features)])
    columns = query(f"FROM _logit_design_columns({rows}, {arguments.get('weight', '1')})").to_arrow_table()
    return moments.Design(columns, features)


@contextmanager
def held(query: Query, macro: str, arguments: Mapping[str, str], options: Mapping[str, Any]) -> Iterator[str | None]:
    """The first argument of the macro's kernel form, valid within the block; or None if the call must run as SQL."""
    if macro in RANKED and not options.get("binwidth"):
        yield _ranking(query, macro, arguments)
    # Groups and levels are a GROUP BY, at which SQL is the quicker.
    elif macro in FITTED and "by" not in arguments and not options["categorical"]:
        design = _design(query, macro, arguments, options["features"] + options.get("candidates", []))
        with moments.holding(design) as ticket:
            yield f"{ticket}::UBIGINT" if design.n_rows else None
    else:
        yield None
