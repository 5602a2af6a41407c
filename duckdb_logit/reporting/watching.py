"""The parts of a report that set one sample beside another: the reference, periods, segments and grades."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

from ..errors import LogitError
from ..helpers import binning, inference, monitoring, ranking, scorecards
from ..quoting import column, find_column
from .asking import Asker
from .request import Request, Results, Row, binds, has_labels

MOST_PERIODS = 400
#: The features whose bins are shown: those that drifted most, in all the rows or in any period or segment.
SHOWN_FEATURES = 12


def judged(ask: Asker) -> Results:
    """A sample's discrimination and, if its scores are probabilities, their calibration."""
    found = {"metrics": ask(ranking.metrics)[0], "interval": ask(inference.auc_interval)[0]}
    if ask.request.higher_is == "good":
        found["metrics"] |= {"brier": None, "log_loss": None, "note": found["interval"]["note"]}
    if found["metrics"]["brier"] is None:
        return found
    found |= {"calibration_test": ask(inference.calibration_test)[0], "level": ask.levels()[0]}
    return found | {"hosmer_lemeshow": ask(inference.hosmer_lemeshow)[0]}


def auc_change(now: Row, before: Row) -> Row:
    """The test of two independent AUCs. Its one-sided p-value is small when the AUC has fallen."""
    if now["auc"] is None or before["auc"] is None:
        return dict.fromkeys(["change", "z", "p_value"])
    errors, change = (now["std_error"], before["std_error"]), now["auc"] - before["auc"]
    z = change / math.hypot(*errors) if None not in errors and any(errors) else None
    return {"change": change, "z": z, "p_value": None if z is None else NormalDist().cdf(z)}


def _by_group(ask: Asker, baseline: Row) -> list[Row]:
    return [
        metrics | {"auc_lower": one["lower"], "auc_upper": one["upper"], "auc_change": auc_change(one, baseline)}
        for metrics, one in zip(ask(ranking.metrics), ask(inference.auc_interval), strict=True)
    ]


def _segments(ask: Asker, results: Results) -> list[Row]:
    parts = [ask(ranking.association), _by_group(ask, results["interval"])]
    if "level" in results:
        tests = zip(ask.levels(), ask(inference.calibration_test), ask(inference.hosmer_lemeshow), strict=True)
        parts.append(
            [level | {"slope": fit["slope"], "p_value_holdout": bins["p_value_holdout"]} for level, fit, bins in tests]
        )
    return [{name: value for row in rows for name, value in row.items()} for rows in zip(*parts, strict=True)]


def _trend(ask: Asker, results: Results, baseline: Row) -> list[Row]:
    """Each period's level is tested against that of all of them, which has a check of its own."""
    found = _by_group(ask, baseline)
    if not (factor := results.get("level", {}).get("observed_expected")):
        return found
    levels = zip(found, ask.levels(), ask.levels(factor), strict=True)
    return [
        row | {"observed_expected": own["observed_expected"], "level_change": change} for row, own, change in levels
    ]


def _grades(ask: Asker, before: Asker | None, has_probabilities: bool) -> Results:
    given = ask.request
    listed = ask.run(
        inference.grade_test, given.label, ask.score if has_probabilities else 0.5, given.grade, grades=given.grades
    )
    if not has_probabilities:
        listed = [row | dict.fromkeys(["mean_score", "jeffreys_p", "binomial_p"]) for row in listed]
    found: Results = {"grades": listed}
    options = {"grades": given.grades}
    if before and binds(given.grade, before.request.source):
        if given.grades is None:
            # Both tables are judged on the grades that either has.
            earlier = before.run(inference.grade_test, "true", 0.5, given.grade)
            known = dict.fromkeys(row["grade"] for row in [*listed, *earlier] if row["grade"] is not None)
            options = {"grades": list(known) if 0 < len(known) <= 1000 else None}
        [found["reference_concentration"]] = before.run(monitoring.concentration, given.grade, **options)
        options |= {"baseline": found["reference_concentration"]["cv"]}
    return found | {"concentration": ask.run(monitoring.concentration, given.grade, **options)[0]}


def parts(ask: Asker, results: Results, fitted: bool) -> Results:
    """Everything that needs a label."""
    given, found = ask.request, dict[str, object]()
    before = None if given.reference is None else Asker(given.on_reference(), ask.con, ask.progress)
    # A period is part of the whole, so that AUC is taken as known.
    baseline = results["interval"] | {"std_error": 0}
    if before and not fitted and has_labels(before.request):
        found["development"] = development = judged(before)
        baseline = development["interval"]
        found["auc_change"] = auc_change(results["interval"], baseline)
    if given.by:
        found["segments"] = _segments(ask.segments, results)
    if given.period:
        found["trend"] = _trend(ask.split([given.period]), results, baseline)
    return found | (_grades(ask, before, "level" in results) if given.grade else {})


def on_shared_bins(ask: Asker, given: Request, feature: str, label: str | None) -> list[Row]:
    """The asker's rows by a feature's bins: those of the binning, or else of the reference, or else its own."""
    if find_column(feature, given.binned):
        return ask.run(scorecards.recount, label or "true", given.binning, [feature])
    tables, edges = filter(None, [given.source, given.reference]), None
    kinds = (table.types[column("report", "features", feature, table.columns)] for table in tables)
    if given.reference is not None and not any(kind.startswith(("VARCHAR", "ENUM", "BOOLEAN")) for kind in kinds):
        base = Asker(given.on_reference(), ask.con, ask.progress)
        edges = base.run(binning.edges, feature)[0]["edges"] or None
    return ask.run(binning.woe, label or "true", feature, edges=edges)


def _beside(ask: Asker, feature: str) -> list[Row]:
    """Each bin's rows, share and event rate in both tables."""
    given, found = ask.request, dict[tuple[object, ...], Row]()
    for side, one in {"reference": Asker(given.on_reference(), ask.con, ask.progress), "current": ask}.items():
        counted = on_shared_bins(one, given, feature, None)
        rates = on_shared_bins(one, given, feature, one.request.label) if has_labels(one.request) else []
        by_label, total = {row["bin_label"]: row["event_rate"] for row in rates}, sum(row["n"] for row in counted)
        for row in counted:
            order = row["bin"] <= 0, row["bin"] == 0, abs(row["bin"])
            blank = {"bin": order, "bin_label": row["bin_label"], "n_reference": 0, "n_current": 0}
            blank |= {"reference_share": 0.0, "current_share": 0.0, "reference_rate": None, "current_rate": None}
            entry = found.setdefault((row["bin_label"],), blank)
            entry |= {f"n_{side}": row["n"], f"{side}_share": row["n"] / total if total else None}
            entry[f"{side}_rate"] = by_label.get(row["bin_label"])
    return [row | {"bin": place} for place, row in enumerate(sorted(found.values(), key=lambda row: row["bin"]), 1)]


def _first_period(given: Request) -> Request:
    """The request with its first period as the reference, if it has no other."""
    table, period = given.source, given.sql("period", str(given.period))
    [(count,)] = table.select(f"count(DISTINCT {period})").fetchall()
    if count > MOST_PERIODS:
        raise LogitError(
            f"report: the period must have at most {MOST_PERIODS} values, but has {count:,}. "
            "Make them coarser, as by date_trunc('month', day)."
        )
    if given.reference is not None:
        return given
    first = table.derived("*", f"WHERE {period} = (SELECT min({period}) FROM {table.sql})")
    return replace(given, reference=replace(first, types=table.types))


def drift(ask: Asker, charts: bool) -> Results:
    """Of the given score and of the features, in all the rows, in each period and in each segment."""
    given = _first_period(ask.request) if ask.request.period else ask.request
    reference = replace(given, reference=replace(given.reference, summarised={})).on_reference()
    listed = [*given.scores[:1], *given.features]
    ruled = list({x.lower(): x for x in listed if not find_column(x, given.binned)}.values())

    def of_all(one: Asker, **how: object) -> list[Row]:
        chosen: Sequence[tuple[Sequence[str], object]] = [(ruled, None), (given.binned, given.binning)]
        rows = (
            row
            for names, bins in chosen
            if names
            for row in one.drift(monitoring.drift, reference, names, binning=bins, **how)
        )
        return [{"column": row["feature"]} | row for row in rows]

    found: Results = {"period_drift": of_all(ask.split([given.period]), period=True)} if given.period else {}
    if ask.request.reference is None:
        return found
    found |= {"drift": of_all(ask)} | ({"segment_drift": of_all(ask.segments, by=True)} if given.by else {})
    first = found["drift"][0]
    if first["column"] in ruled or not given.binned:
        found["drift_bins"] = ask.drift(binning.psi_bins, reference, first["column"])
    if charts:
        anywhere = (row for key in ("drift", "period_drift", "segment_drift") for row in found.get(key, []))
        moved = dict.fromkeys(row["column"] for row in sorted(anywhere, key=lambda row: -(row["psi"] or 0)))
        features = [name for name in moved if not given.scores or name != first["column"]]
        found["feature_bins"] = {name: _beside(ask, name) for name in features[:SHOWN_FEATURES]}
    return found
