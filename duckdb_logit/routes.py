"""Decides whether a helper's call can use a NumPy kernel, and fetches what the kernel needs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import duckdb
import numpy as np

from .kernels import FITTED, PAIRED, RANKED, SCREEN, cells, moments, ranks
from .quoting import literal

#: Gives the relation of SQL that may name the call's frame.
Query: TypeAlias = Callable[[str], duckdb.DuckDBPyRelation]
#: A macro's arguments as SQL, by name.
Arguments: TypeAlias = Mapping[str, str]


class Held(NamedTuple):
    """The first argument of a macro's kernel form, and any frame that it names."""

    sql: str
    frames: tuple[object, ...] = ()
    #: Whether it names something in this process, which a relation or a view would outlive.
    fleeting: bool = False


def _probe(query: Query, macro: str, arguments: Arguments, score: str) -> tuple[bool, bool]:
    """Whether the score repeats, and whether NumPy can rank it."""
    by, weight = arguments.get("by", "NULL"), arguments.get("weight", "1")
    rows = ", ".join([literal(macro), arguments["tbl"], arguments["label"], score, by, weight])
    [(repeats, fits)] = query(f"CALL _logit_kernel_probe({rows})").fetchall()
    return repeats, fits


def _given_sums(query: Query, macro: str, arguments: Arguments, score: str, second: str | None = None) -> Held:
    """Plain columns reach NumPy four times as fast as the lists that a UDF is given."""
    wanted = ["side", "score"] + ["second"] * bool(second) + ["weight"] * ("weight" in arguments)
    scores = [score, second or "0"]
    rows = ", ".join([literal(macro), arguments["tbl"], arguments["label"], *scores, arguments.get("weight", "1")])
    columns = query(f"SELECT {', '.join(wanted)} FROM _logit_kernel_columns({rows})").to_arrow_table()
    sums = ranks.table_sums(columns, detail=RANKED.get(macro, False))
    fields = ", ".join(f"{name}: '{float(value)!r}'::DOUBLE" for name, value in sums.items())
    excluded = sum(int((np.from_dlpack(chunk) < 0).sum()) for chunk in columns["side"].chunks)
    return Held(f"{{route: 'given', n_excluded: {excluded}, sums: {{{fields}}}}}")


def _ranking(query: Query, macro: str, arguments: Arguments) -> Held | None:
    repeats, fits = _probe(query, macro, arguments, arguments["score"])
    if not fits:
        return None
    if repeats or "by" in arguments:
        return Held(literal({"route": "blocks" if repeats else "rows"}))
    return _given_sums(query, macro, arguments, arguments["score"])


def _paired(query: Query, arguments: Arguments) -> Held | None:
    scores = arguments["score_a"], f"_logit_numeric({literal(PAIRED)}, 'score_b', {arguments['score_b']})"
    if "by" in arguments or not all(_probe(query, PAIRED, arguments, score)[1] for score in scores):
        return None
    return _given_sums(query, PAIRED, arguments, *scores)


def _screen(query: Query, arguments: Arguments, options: Mapping[str, Any]) -> Held | None:
    bins, tbl, features = options["bins"], arguments["tbl"], arguments["features"]
    if {"by", "weight"} & set(arguments) or options["special"] is not None or bins not in range(1, cells.MOST_BINS + 1):
        return None
    [(categorical, outsized)] = query(f"CALL _logit_screen_kinds({tbl}, {features})").fetchall()
    columns = query(f"FROM _logit_screen_columns({tbl}, {arguments['label']}, {features})").to_arrow_table()
    if not len(columns):
        return None
    blocks = cells.screen_blocks(columns, categorical, int(bins), outsized)
    return None if blocks is None else Held(literal("_logit_frame_1"), (blocks,), fleeting=True)


def _design(query: Query, macro: str, arguments: Arguments, features: list[str]) -> moments.Design:
    score, weight = arguments.get("score", "0"), arguments.get("weight", "1")
    rows = ", ".join([literal(macro), arguments["tbl"], arguments["label"], score, literal(features), weight])
    return moments.Design(query(f"FROM _logit_design_columns({rows})").to_arrow_table(), features)


@contextmanager
def held(query: Query, macro: str, arguments: Arguments, options: Mapping[str, Any]) -> Iterator[Held | None]:
    """What the macro's kernel form needs, valid within the block; or None if the call must run as SQL."""
    if macro in RANKED and not options.get("binwidth"):
        yield _ranking(query, macro, arguments)
    elif macro == PAIRED:
        yield _paired(query, arguments)
    elif macro == SCREEN:
        yield _screen(query, arguments, options)
    # Groups and levels are a GROUP BY, at which SQL is the quicker.
    elif macro in FITTED and "by" not in arguments and not options["categorical"]:
        design = _design(query, macro, arguments, options["features"] + (options.get("candidates") or []))
        with moments.holding(design) as ticket:
            sql = f"{{ticket: {ticket}::UBIGINT, zero: 0::{design.weight_type}}}"
            yield Held(sql, fleeting=True) if design.n_rows else None
    else:
        yield None
