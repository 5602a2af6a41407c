"""Runs the helpers that a report needs. Only their results leave the database."""

import datetime
import shlex
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..compiling.scoring import Dialect, chance_of, log_odds_terms
from ..helpers import binning, inference, models, monitoring, ranking
from ..quoting import column, find_column, identifier, literal
from ..search.edges import shortest_between
from ..session import Connection
from ..sources.tables import Table, query
from ..sources.uses import Uses
from . import watching
from .asking import Asker, Progress
from .request import Request, Results, Row, has_labels

CURVE_POINTS = 200
CHARTED_FEATURES = 6
CHARTED_LINES = 8


def _described(request: Request, name: str) -> Row:
    """The fingerprint is of the columns that the report reads, in any row order."""
    table, texts = request.source, [request.label, request.weight, request.period, request.grade, request.value]
    uses = Uses("report", [*filter(None, texts), *request.scores, *request.features, *request.binned, *request.by])
    rows, total = table.fingerprint(sorted(filter(uses.mentions, table.columns), key=str.lower))
    return {name: request.names[name], f"{name}_rows": rows, f"{name}_fingerprint": f"{total % 2**64:016x}"}


def _run(request: Request, version: str) -> Row:
    found = {"date": datetime.date.today().isoformat(), "version": version, "higher_is": request.higher_is}
    found |= _described(request, "source")
    return found | ({} if request.reference is None else _described(request.on_reference(), "reference"))


def _fit(ask: Asker) -> Results:
    given = ask.request
    fits = ask.shared("regression", {}, features=given.features, categorical=given.categorical)
    found = {"coefficients": fits(models.regression), "tests": fits(models.tests)}
    return found | (
        {"effects": fits(models.effect_tests)} if len(found["coefficients"]) > len(given.features) + 1 else {}
    )


@contextmanager
def _predicted(given: Request, coefficients: list[Row]) -> Iterator[Request]:
    """Stores the source with its fitted probabilities, for as long as they are being evaluated."""
    name, table = f"_logit_report_{uuid.uuid4().hex}", given.source
    if table.remote:
        flags = [name for name, kind in table.types.items() if kind == "BOOLEAN"]
        fitted = coefficients[0]["estimate"] is not None
        terms = log_odds_terms(coefficients, Dialect("duckdb"), None, flags) if fitted else ["-1e3"]
        table = table.derived(f"*, {' + '.join(terms)} AS _logit_odds")
        yield replace(
            given, source=table.derived(f"*, {chance_of('_logit_odds')} AS _logit_fitted"), scores=["_logit_fitted"]
        )
        return
    model = ", ".join(f"({literal(row['term'])}, {literal(row['estimate'])}::DOUBLE)" for row in coefficients)
    features = [column("report", "features", feature, table.columns) for feature in given.features]
    # The table may have a column named probability of its own, so the rows are scored as one struct each.
    sql = f"""WITH _logit_estimates (term, estimate) AS (VALUES {model}), _logit_packed AS (
            SELECT _logit_row, {", ".join(map(identifier, features))} FROM {table.sql} AS _logit_row
        )
        SELECT _logit_row.*, if({coefficients[0]["estimate"] is not None}, probability, 0) AS _logit_fitted
        FROM logit_predictions('_logit_packed', '_logit_estimates', {literal(features)})"""
    query(table.con, f"CREATE TEMP TABLE {name} AS {sql}", **table.frames)
    try:
        yield replace(given, source=Table(table.con, name).described(), scores=["_logit_fitted"])
    finally:
        table.con.execute(f"DROP TABLE IF EXISTS {name}")


def _sample(ask: Asker, metrics: Row) -> Row:
    """The weight, the rows that were used, and the shares of the labelled ones and of the events that were left out."""
    given, rows, labelled = ask.request, metrics, metrics
    if given.weight:
        usable = f"if(_logit_is_missing({given.sql('score', ask.score)}), NULL, 0e0)"
        [rows] = ask.run(
            ranking.confusion, given.label, usable, weight=f"({given.sql('weight', given.weight)} > 0)::INTEGER"
        )
    if metrics["n_excluded"]:
        [labelled] = ask.run(ranking.confusion, given.label, 0.5)
    lost = (max(1 - metrics[name] / labelled[name], 0.0) if labelled[name] else None for name in ("events", "n"))
    counts = {"rows": rows["n"], "event_rows": rows["events"], **dict(zip(["events_lost", "lost"], lost, strict=True))}
    return {"weight": given.weight, "weight_type": given.weight_type} | counts


def _reversed(given: Request) -> str:
    if given.higher_is == "good":
        return "the AUC is clearly under 0.5, so higher scores mean more events. Drop --higher-is good, or higher_is"
    score = find_column(given.scores[0], given.source.columns)
    negated = f"-{score}" if score and score.isidentifier() else f"-({identifier(score) if score else given.scores[0]})"
    return (
        "the AUC is clearly under 0.5, so higher scores mean fewer events. If the score runs that way, say so by "
        f"--higher-is good, or reverse it: "
        f"--score={shlex.quote(negated)} on the command line, or score={negated!r} in Python"
    )


def _cutoffs(ask: Asker) -> Results:
    given, [best] = ask.request, ask(ranking.best_threshold)
    found: Results = {"best_threshold": best | {"short_threshold": best["threshold"]}}
    if best["threshold"] is not None:
        score, cut = f"{given.sql('score', ask.score)}::DOUBLE", float(best["threshold"])
        [(below,)] = given.source.select(f"max({score})", f"WHERE {score} < {literal(repr(cut))}::DOUBLE").fetchall()
        found["best_threshold"]["short_threshold"] = shortest_between(
            cut - abs(cut) / 1000 - 1e-300 if below is None else below, cut
        )
    if given.cutoff is not None:
        score, test = given.sql("score", given.scores[0]), "<" if given.higher_is == "good" else ">="
        flagged = f"CASE WHEN NOT _logit_is_missing({score}) THEN {score} {test} {literal(given.cutoff)} END"
        found["cutoff"] = ask.run(ranking.confusion, given.label, flagged)[0] | {"threshold": given.cutoff}
    if given.value:
        found["top"] = ask.run(monitoring.top, given.label, ask.score, value=given.value)
    return found


def _challengers(ask: Asker) -> Results:
    given = ask.request
    found: Results = {
        "comparison": ask.run(inference.auc_compare, given.label, given.risk(given.scores[1]), ask.score)[0]
    }
    if len(given.scores) > 2:
        names = [f"({given.sql('score', given.risk(score))}){' ' * place}" for place, score in enumerate(given.scores)]
        extended = Asker(replace(given, reference=None).with_columns("score", names), ask.con, ask.progress)
        judged = extended.run(inference.compare, given.label, names)
        found["scores"] = [row | {"score": score} for row, score in zip(judged, given.scores, strict=True)]
    return found


def _evaluate(ask: Asker, parameters: int | None) -> Results:
    given, found = ask.request, watching.judged(ask)
    found |= {"sample": _sample(ask, found["metrics"]), "association": ask(ranking.association)[0]}
    if (found["interval"]["upper"] or 1) < 0.5 or found["metrics"]["auc"] == 0:
        found["direction"] = {"note": _reversed(given)}
    if "calibration_test" in found:
        [found["likelihood"]] = ask(ranking.likelihood, parameters=parameters)
    found |= _cutoffs(ask) | {"gains": ask(binning.gains)} | (_challengers(ask) if len(given.scores) > 1 else {})
    return found | ({"screen": ask.run(binning.screen, given.label, given.features)} if given.features else {})


def _curves(ask: Asker, results: Results) -> Results:
    """What only the page shows."""
    given = ask.request
    found: Results = {"roc": ask(ranking.roc, points=CURVE_POINTS)}
    cuts = [row["threshold"] for row in found["roc"][1::4]]
    found["sweep"] = ask(ranking.thresholds, thresholds=cuts) if cuts else []
    if challengers := given.scores[1:CHARTED_LINES]:
        found["challenger_roc"] = [
            {"score": score} | row
            for score in challengers
            for row in ask.run(ranking.roc, given.label, given.risk(score), points=CURVE_POINTS)
        ]
    if 1 < len(results.get("segments", [])) <= CHARTED_LINES:
        found["segment_roc"] = ask.segments(ranking.roc, points=CURVE_POINTS // 2)
    if "calibration_test" in results:
        found["calibration"] = ask(inference.calibration)
    best = [row["feature"] for row in results.get("screen", []) if row["iv"] is not None][:CHARTED_FEATURES]
    return found | {"woe": {x: watching.on_shared_bins(ask, given, x, given.label) for x in best}}


def _as_points(results: Results) -> None:
    """Gives every threshold back its sign. A row is then flagged at or under one, and a bin is (lower, upper]."""
    for key in ("best_threshold", "top", "roc", "sweep", "challenger_roc", "segment_roc", "gains"):
        rows = results.get(key, [])
        for row in [rows] if isinstance(rows, dict) else rows:
            names = {"threshold": "threshold", "short_threshold": "short_threshold", "lower": "upper", "upper": "lower"}
            row |= {new: None if row[old] is None else 0 - row[old] for old, new in names.items() if old in row}


def collect(request: Request, con: Connection, version: str, charts: bool, progress: Progress) -> Results:
    monitored = request.reference is not None or request.period is not None
    labelled = (
        not monitored or has_labels(request) or (request.label and not request.source.select("1", "LIMIT 1").fetchall())
    )
    results: Results = {"run": _run(request, version)}
    request = request.with_columns("features", request.features)
    if monitored:
        drifting = request.with_columns("score", request.scores[:1])
        results |= watching.drift(Asker(drifting if labelled else replace(drifting, label=None), con, progress), charts)
    if not labelled:
        return results

    def evaluate(given: Request, parameters: int | None) -> Results:
        ask = Asker(given, con, progress)
        results.update(_evaluate(ask, parameters))
        results.update(watching.parts(ask, results, fitted=parameters is not None))
        results.update(_curves(ask, results) if charts else {})
        if given.higher_is == "good":
            _as_points(results)
        return results

    if request.scores:
        return evaluate(request, None)
    results |= _fit(Asker(request, con, progress))
    with _predicted(request, results["coefficients"]) as scored:
        return evaluate(scored, (results["tests"][0]["df"] or 0) + 1)
