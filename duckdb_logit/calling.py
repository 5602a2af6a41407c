"""Runs a helper's call: opens its tables, asks a backend for the summaries, and finishes them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

import duckdb

from . import steps
from .backends import Backend, Unsuited
from .backends.in_duckdb import InDuckDB, home_of
from .backends.in_numpy import InNumPy
from .calls import STORED, Call, Engine, Options, Relation, Source, remote_library
from .errors import LogitError
from .quoting import identifier, literal
from .recipes import RECIPES, Asks, filled, is_lazy
from .session import Connection
from .sources import arrays, tables
from .sources.connections import connected
from .sources.opening import opened

#: The backends for a table that DuckDB can read, in the order that they are tried.
LOCAL: Sequence[type[Backend]] = (InNumPy, InDuckDB)


def run(call: Call, con: Engine) -> Relation:
    """The helper's result."""
    call = arrays.as_table(replace(call, options={name: _listed(value) for name, value in call.options.items()}))
    if call.name == "scorecard":
        call = replace(call, tables={name: fetched(given, con) for name, given in call.tables.items()})
        con = None if remote_library(con) else con
    if _is_remote(sources := _sources(call), con):
        return _run_remotely(call, con)
    stored = [source for name, source in call.tables.items() if name in STORED]
    lazy = is_lazy(call.name, call.options)
    with (
        _interruptible(),
        connected(sources, con, stored) as connections,
        opened(call, connections.reading, held=lazy) as call,
    ):
        call = tables.with_feature_names(call)
        if lazy:
            return home_of(call).sql(_public_macro(call))
        if call.name == "scorecard":
            scale = (f"{name} := {literal(value)}" for name, value in call.options.items())
            card = steps.macro(call.macro, *map(steps.as_text, call.tables.values()), *scale)
            return steps.result(card, connections.holding)
        backends = backends_of(call, RECIPES[call.name].probabilities)
        return finish(call.name, call.options, backends, connections.holding)


def fetched(stored: Source, con: Engine) -> Source:
    """A model, binning or card, which is fetched whole if it is in another engine."""
    if not (remote_library(con) or remote_library(stored)):
        return stored
    from .backends.remote import opening

    return opening.fetched(stored, con)


def stored_bins(caller: str, stored: Source, con: Engine, as_card: bool = False) -> list[dict[str, Any]]:
    """The checked rows of a binning, in order; or those of a scorecard, as `_logit_card_bins` gives them."""
    stored, con = fetched(stored, con), None if remote_library(con) else con
    call = Call(caller.removeprefix("logit_"), {"binning": stored}, {})
    with connected([], con, [stored]) as connections, opened(call, connections.reading) as call:
        bins = steps.macro("_logit_stored_bins", literal(caller), steps.as_text(call.source), "NULL")
        bins = steps.macro("_logit_card_bins", literal(caller), bins) if as_card else bins
        columns = [
            "place",
            "slot",
            "feature",
            "bin",
            "lower",
            "upper",
            "levels",
            "amount",
            "neutral",
            "middle",
            "factor",
        ]
        if found := sorted(steps.records(bins, columns), key=lambda row: (row["place"], row["slot"])):
            return found
    raise LogitError(f"{caller}: the binning or scorecard has no rows.")


def finish(
    name: str, options: Options, backends: Iterable[Backend], con: Connection, asks: Asks | None = None
) -> Relation:
    """A helper's result, from the summaries of the first backend that suits it: its recipe's, or what `asks` gives."""
    recipe, caller = RECIPES[name], f"logit_{name}"
    check = recipe.check + " || _logit_check_weights({caller}, '', {weight_type})" * ("weight_type" in options)
    if check:
        steps.constant(filled(check.removeprefix(" || "), {**options, "caller": caller}))
    for backend in backends:
        options = {**options, "sampling": backend.call.sampling, "inferable": backend.call.inferable}
        try:
            found = (asks or recipe.summaries)(backend, options)
        except Unsuited:
            continue
        arguments = [
            *(found if isinstance(found, tuple) else [found]),
            *filter(None, [filled(recipe.arguments, options)]),
        ]
        result = steps.macro(recipe.finish, *arguments)
        return steps.result(steps.macro(recipe.output, literal(caller), backend.group_names(), result), con)
    raise Unsuited


@contextmanager
def _interruptible() -> Iterator[None]:
    """DuckDB reports Ctrl-C as an ordinary error, which a caller's `except Exception` would swallow."""
    try:
        yield
    except (RuntimeError, duckdb.InvalidInputException) as error:
        if not re.search("^Query interrupted$|(failed|UDF): KeyboardInterrupt", str(error)):
            raise
        raise KeyboardInterrupt from None


def _listed(value: object) -> object:
    """An option is read more than once, which an iterator does not allow."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else value


def _public_macro(call: Call) -> str:
    named = ", ".join(
        f"_logit_own_{name} AS NOT MATERIALIZED (FROM {table.sql})" for name, table in call.tables.items()
    )
    arguments = {name: f"'_logit_own_{name}'" for name in call.tables}
    arguments |= {name: tables.argument_sql(call, name) for name in call.expressions}
    arguments |= {"by": tables.group_sql(call)} if call.groups else {}
    arguments |= {name: literal(value) for name, value in call.options.items()}
    listed = ", ".join(f"{identifier(name)} := {sql}" for name, sql in arguments.items())
    return f"FROM (WITH {named} FROM {call.macro}({listed}))"


def _run_remotely(call: Call, con: Engine) -> Relation:
    from .backends.remote import opening

    opening.check_covered(call, is_lazy(call.name, call.options))
    with open_tables(call, con) as call:
        call = tables.with_feature_names(call)
        return finish(call.name, call.options, backends_of(call, RECIPES[call.name].probabilities), call.source.con)


def _sources(call: Call) -> list[Source]:
    return [source for name, source in call.tables.items() if name not in STORED]


def _is_remote(sources: Sequence[Source], con: Engine) -> bool:
    return any(remote_library(item) or (isinstance(item, tables.Table) and item.remote) for item in [*sources, con])


def backends_of(call: Call, probabilities: bool) -> Iterator[Backend]:
    """Those that may serve an open call, in the order that they are tried."""
    if not call.source.remote:
        return (backend(call, probabilities) for backend in LOCAL)
    from .backends.remote import Remote

    return iter([Remote(call, probabilities)])


@contextmanager
def engine_of(sources: Sequence[Source], con: Engine, stored: Sequence[Source] = ()) -> Iterator[Engine]:
    """Where the sources are to be found, and the `stored` tables that go with them."""
    if _is_remote(sources, con):
        yield con
    else:
        with connected(sources, con, stored) as connections:
            yield connections.reading


@contextmanager
def open_tables(call: Call, engine: Engine) -> Iterator[Call]:
    """The call with each source as a `Table`, in the engine that `engine_of` gives."""
    opener: Callable[[Call, Engine], AbstractContextManager[Call]] = opened
    if _is_remote(_sources(call), engine):
        from .backends.remote import opening

        opener = opening.opened
    with opener(call, engine) as call:
        yield call
