"""Writes a scorecard or a model as plain CASE expressions, which put each value in the bin that the macros would."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from ..calling import stored_bins
from ..calls import Source
from ..errors import LogitError, require
from ..quoting import literal
from ..search.edges import twin

type Row = Mapping[str, Any]

#: What DuckDB takes for each boolean, in any case. A CSV file's Yes may be text where its card is deployed.
_BOOLEANS = {"true": ("true", "t", "yes", "y", "1"), "false": ("false", "f", "no", "n", "0")}


def by_feature(rows: Iterable[Row]) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for row in rows:
        found.setdefault(row["feature"], []).append(row)
    return found


def _number(value: float | None) -> str:
    if value is None:
        return "NULL"
    return str(int(value)) if value % 1 == 0 and abs(value) < 2**31 else literal(float(value))


def _spellings(levels: Sequence[str]) -> list[str]:
    """Engines differ on whether a whole DOUBLE prints with a point, and Java's give a large one an exponent."""
    whole = [level.removesuffix(".0") for level in levels]
    large = (f"{Decimal(level).normalize():E}".replace("+", "") for level in whole if abs(int(level)) >= 10**7)
    return [*whole, *(f"{level}.0" for level in whole), *(x if "." in x else x.replace("E", ".0E") for x in large)]


class Dialect:
    def __init__(self, name: str) -> None:
        from sqlglot import exp

        from .texts import infinity

        self._name, self._infinity = name, infinity(name)
        self.double, self._text = (exp.DataType.build(kind).sql(name) for kind in ("double", "text"))

    def identifier(self, name: str) -> str:
        from sqlglot import exp

        # Snowflake stores a plain name in capitals.
        folded = name.upper() if self._name == "snowflake" and re.fullmatch("[a-z_][a-z0-9_]*", name) else name
        return exp.to_identifier(folded, quoted=True).sql(self._name)

    def _string(self, text: str) -> str:
        from sqlglot import exp

        sql = exp.Literal.string(text).sql(self._name)
        # Spark would put a variable's value in place of ${name}.
        return sql.replace("${", r"$\u007b") if self._name in ("spark", "databricks") else sql

    def _tests(self, name: str, bins: Sequence[Row]) -> Iterable[tuple[int, str]]:
        """Each bin's place and its test, in the order that they are tried. What meets none is missing or unseen."""
        if levels := [level for row in bins for level in row["levels"] or []]:
            text, numeric = f"CAST({name} AS {self._text})", all(re.fullmatch(r"-?\d+(\.0)?", x) for x in levels)
            if self._name == "trino":
                # Its cast writes 1 as 1.0E0.
                text = f"IF(typeof({name}) IN ('double', 'real'), format('%s', {name}), {text})"
            if of_booleans := _BOOLEANS.keys() >= {*levels}:
                text = f"lower({text})"
            for place, row in enumerate(bins):
                listed = _spellings(row["levels"] or []) if numeric else row["levels"] or []
                listed = [word for level in listed for word in _BOOLEANS[level]] if of_booleans else listed
                if row["bin"] == 0:
                    yield place, f"{name} IS NULL" + f" OR lower({text}) = 'nan'" * numeric
                elif listed:
                    yield place, f"{text} IN ({', '.join(map(self._string, listed))})"
            return
        x = f"CAST({name} AS {self.double})"
        for place, row in sorted(enumerate(bins), key=lambda pair: (pair[1]["bin"] == 0, pair[1]["bin"] > 0)):
            if row["bin"] < 0:
                yield place, f"{x} IN ({', '.join(map(_number, dict.fromkeys([row['lower'], twin(row['lower'])])))})"
            elif row["bin"] == 0:
                yield place, ""
            elif (edge := row["upper"]) is None:
                # NaN fails this in every engine, whether it sorts highest there or meets no test at all.
                yield place, f"{x} <= CAST('{self._infinity}' AS {self.double})"
            else:
                yield place, f"{x} < {_number(edge)}" + f" AND {x} <> {_number(twin(edge))}" * (twin(edge) < edge)

    def case(self, feature: str, bins: Sequence[Row], values: Sequence[float | None], unseen: float | None) -> str:
        """The value of each bin. The ordinary ones must come in rising order."""
        tests = list(self._tests(self.identifier(feature), bins))
        otherwise = next((values[place] for place, test in tests if not test), unseen)
        lines = [f"WHEN {test} THEN {_number(values[place])}" for place, test in tests if test]
        lines += [f"ELSE {_number(otherwise)}"] * (otherwise is not None)
        return "CAST(CASE" + "".join(f"\n      {line}" for line in lines) + f"\n    END AS {self.double})"


def total_points(card: Sequence[Row]) -> str:
    """DuckDB's expression for the sum of a card's points, with neutral ones for what has no bin."""
    target = Dialect("duckdb")
    return " + ".join(
        target.case(name, bins, [row["points"] for row in bins], bins[0]["neutral_points"])
        for name, bins in by_feature(card).items()
    )


def points_query(card: Source, dialect: str, table: str, unseen: str) -> str:
    """The table's rows with each feature's points, their total and its probability. Plain SQL has no way to raise an
    error, so what has no bin is NULL unless it is to be 'neutral' or 'worst'."""
    from .texts import checked_dialect, table_sql

    require("compile", "unseen", unseen, ("null", "neutral", "worst"))
    dialect, rows = checked_dialect(dialect), stored_bins("compile", card, None, as_card=True)
    target, columns, parts = Dialect(dialect), [], []
    for feature, bins in by_feature(rows).items():
        values = [row["amount"] for row in bins]
        otherwise = {"neutral": bins[0]["neutral"], "worst": min(values)}.get(unseen)
        parts.append(target.identifier(f"{feature}_points"))
        columns.append(f"{target.case(feature, bins, values, otherwise)} AS {parts[-1]}")
    total, listed = " + ".join(parts), ",\n    ".join(["source.*", *columns])
    middle, factor = (_number(rows[0][name]) for name in ("middle", "factor"))
    return (
        f"SELECT\n  binned.*,\n  {total} AS points,\n"
        f"  1 / (1 + EXP(({total} - ({middle})) / {factor})) AS probability\n"
        f"FROM (\n  SELECT\n    {listed}\n  FROM {table_sql(table, dialect)} AS source\n) AS binned"
    )


def log_odds_terms(model: Iterable[Row], target: Dialect, unseen: float | None, flags: Sequence[str] = ()) -> list[str]:
    """What a model's log-odds add up from. A level is written `feature=level`, and `flags` are boolean features."""
    estimates, levels = dict[str, float | None](), dict[str, dict[str, float]]()
    for row in model:
        term, estimate = row["term"], row["estimate"]
        if term is None or term in estimates or not math.isfinite(estimate or 0):
            problem = (
                "is repeated, as in a fit by group. Keep one" if term in estimates else "is not a finite term. Fix it"
            )
            raise LogitError(f"compile: the model's {term!r} {problem}.")
        estimates[term] = estimate
    if (intercept := next((x for term, x in estimates.items() if term.lower() == "intercept"), 0.0)) is None:
        raise LogitError("compile: the model has no estimates, as its fit failed. Fit it again.")
    terms = [f"CAST({_number(intercept)} AS {target.double})"]
    for term, estimate in estimates.items():
        feature, is_level, level = term.partition("=")
        if is_level:
            levels.setdefault(feature, {})[level] = estimate or 0.0
        elif term.lower() != "intercept":
            column = f"CAST({target.identifier(term)} AS INTEGER)" if term in flags else target.identifier(term)
            terms.append(f"{_number(estimate or 0.0)} * CAST({column} AS {target.double})")
    for feature, effects in levels.items():
        bins: list[Row] = [*({"bin": 1, "levels": [level]} for level in effects), {"bin": 0, "levels": None}]
        terms.append(target.case(feature, bins, [*effects.values(), None], unseen))
    return terms


def chance_of(log_odds: str) -> str:
    """Some engines raise an error where `exp` overflows. NaN, which fails each test or else meets two, gives NULL."""
    tests = (
        f"WHEN {log_odds} <> {log_odds} OR {log_odds} > 0 AND -{log_odds} > 0 THEN NULL WHEN {log_odds} < -700 THEN 0"
    )
    return f"CASE {tests} WHEN {log_odds} > 700 THEN 1 ELSE 1 / (1 + EXP(-{log_odds})) END"


def probability_query(model: Iterable[Row], dialect: str, table: str, unseen: str) -> str:
    """The table's rows with their log-odds and probability. A level that the model lacks gives NULL, or if `unseen`
    is 'neutral', the reference's effect."""
    from .texts import checked_dialect, table_sql

    require("compile", "unseen", unseen, ("null", "neutral"))
    dialect = checked_dialect(dialect)
    terms = "\n    + ".join(log_odds_terms(model, Dialect(dialect), 0.0 if unseen == "neutral" else None))
    return (
        f"SELECT\n  summed.*,\n  {chance_of('log_odds')} AS probability\n"
        f"FROM (\n  SELECT\n    source.*,\n    {terms} AS log_odds\n"
        f"  FROM {table_sql(table, dialect)} AS source\n) AS summed"
    )
