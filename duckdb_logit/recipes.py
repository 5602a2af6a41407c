"""Which summaries and which finish macro each helper uses. Its public macro names the same ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from . import searching, steps
from .backends import Backend, Formula, Shared, names_sql
from .calls import Options
from .quoting import column, identifier, literal
from .sources.tables import shared_groups
from .steps import Step, macro
from .summaries import PAIR_SUMS

#: Asks a backend for something, given the helper's options.
type Asks = Callable[[Backend, Options], Step | tuple[Step | str, ...]]


class Recipe(NamedTuple):
    #: Gives the summaries.
    summaries: Asks
    #: The finish macro. It takes those, and then the `arguments`: SQL in which `{name}` is an option.
    finish: str
    arguments: str = ""
    #: A call of the macro that checks the options, with '' for its table's name.
    check: str = ""
    #: Whether a score must be a probability.
    probabilities: bool = False
    output: str = "_logit_output"


def _binned(backend: Backend, blocks: Step, o: Options, numbered: bool = True) -> Step:
    name = "_logit_bins" if numbered else "_logit_merged_blocks"
    return macro(name, backend.caller, blocks, literal(o["bins"]), literal(o.get("edges")), literal(o["sampling"]))


def _value_bins(backend: Backend, o: Options, numbered: bool = True) -> Step:
    return _binned(backend, backend.value_blocks(o["bins"], o.get("edges"), o["special"]), o, numbered)


def _score_bins(backend: Backend, o: Options, numbered: bool = True, expected: bool = True) -> Step:
    return _binned(backend, backend.score_blocks(o["bins"], o.get("edges"), expected), o, numbered)


def _compared_bins(backend: Backend, o: Options) -> Step:
    """The whole reference is binned, and so is each of its groups if it has the columns of `by`."""
    shared, edges = shared_groups(backend.call), literal(o["edges"])
    references = [backend.on_reference(grouped) for grouped in (False, True)[: 1 + bool(shared)]]
    blocks = steps.union(*(one.value_blocks(o["bins"], o["edges"], o["special"]) for one in references))
    bins = _binned(backend, blocks, o)
    current = backend.blocks_beside(macro("_logit_reference_points", bins, edges), o["special"])
    return macro("_logit_compared_bins", bins, current, edges, _wanted(shared), literal(o["sampling"]))


def _wanted(shared: Sequence[str]) -> str:
    """The reference's group that a current one looks for."""
    fields = ", ".join(f"{literal(name)}: current_group[{literal(name)}]" for name in shared)
    return f"{{{fields}}}" if shared else "NULL"


def _stored_bins(backend: Backend, features: Sequence[str]) -> Step:
    given = steps.as_text(backend.call.tables["binning"])
    return macro("_logit_stored_bins", backend.caller, given, names_sql(features))


def _reference_blocks(backend: Backend, shared: Shared, bins: int) -> tuple[Step, ...]:
    call, known = backend.call, backend.call.source.summarised
    if known is None:
        return backend.shared_blocks(shared, bins)
    asked = type(backend), call.expressions, call.by, shared.features, shared.special, bins, bool(shared.binning)
    if repr(asked) not in known:
        known[repr(asked)] = tuple(map(steps.kept, backend.shared_blocks(shared, bins)))
    return tuple(known[repr(asked)])


def _drift(backend: Backend, o: Options) -> tuple[Step | str, ...]:
    call, features, stored = backend.call, o["features"], None
    shared, reference = shared_groups(call), call.tables["reference_tbl"]
    types = {x: reference.types[column(call.macro, "features", x, reference.columns)] for x in features}
    call = replace(call, tables={**call.tables, "reference_tbl": replace(reference, types=reference.types | types)})
    if "binning" in call.tables:
        stored = _stored_bins(backend, features)
    before = Shared(features, call.source, o["special"], stored)
    references = [backend.serving(call.on_reference(grouped)) for grouped in (False, True)[: 1 + bool(shared)]]
    groups, blocks = zip(*(_reference_blocks(one, before, o["bins"]) for one in references), strict=True)
    bins = steps.kept(_binned(backend, steps.union(*blocks), o))
    current = backend.shared_blocks(before._replace(other=call.tables["reference_tbl"]), bins)
    earned = macro("_logit_earned", stored) if stored else macro("_logit_nothing_earned")
    return steps.union(*groups), bins, *current, earned, names_sql(features), _wanted(shared)


def _judged_scores(backend: Backend, o: Options) -> Step:
    """Each score is made missing wherever another is."""
    complete = " AND ".join(f"NOT _logit_is_missing({identifier(name)})" for name in o["scores"])
    scores, judged = [f"CASE WHEN {complete} THEN {identifier(name)} END" for name in o["scores"]], []
    for place, (name, score) in enumerate(zip(o["scores"], scores, strict=True), 1):
        chosen = {"score": score, "score_a": score, "score_b": scores[0]}
        one = backend.serving(replace(backend.call, expressions={**backend.call.expressions, **chosen}))
        sums = one.rank_sums(True), one.likelihood_sums(0), one.pair_sums() if place > 1 else _NO_PAIRS
        judged.append(macro("_logit_judged_score", *sums, str(place), literal(name), filled(_KIND, o)))
    return steps.union(*judged)


def _variances(backend: Backend, o: Options) -> Step:
    """Under sampling, a score is paired with a constant, which leaves each row its own placement."""
    if not o["sampling"]:
        return macro("_logit_rank_variances", backend.rank_sums(True))
    paired = {**backend.call.expressions, "score_a": backend.call.expressions["score"], "score_b": 0.5}
    sums = backend.serving(replace(backend.call, expressions=paired)).pair_sums()
    return macro("_logit_pair_variances", sums, "true")


def _best_blocks(backend: Backend, o: Options) -> Step:
    return backend.best_blocks(filled("lower({criterion})", o), filled(_LIMITS, o))


def _recalibration(backend: Backend, o: Options) -> tuple[Step, ...]:
    fits = backend.fits(Formula(["score"], form="log_odds"), None, [[], ["score"]])
    return _score_bins(backend, o, numbered=False), backend.residual_sums(), fits


def _fit(backend: Backend, o: Options) -> Step:
    return backend.fits(Formula(o["features"], o["categorical"]), o["reference"], [[]])


def _profiled_fit(backend: Backend, o: Options, firth: bool = False) -> tuple[Step, Step]:
    level = o["level"] if o["inferable"] and not o["sampling"] else None
    return backend.profiled_fits(Formula(o["features"], o["categorical"]), o["reference"], level, firth)


def _nested_fits(backend: Backend, o: Options) -> Step:
    """The tested features go last, so that where columns are redundant it is they that give way."""
    tested = o["restrict"] or o["features"]
    features = sorted(o["features"], key=tested.__contains__)
    return backend.fits(Formula(features, o["categorical"]), o["reference"], [[], tested])


def _score_moments(backend: Backend, o: Options) -> Step:
    formula = Formula(o["features"] + o["candidates"], o["categorical"], "offset", o["candidates"])
    design = backend.design(formula)
    terms = backend.terms(design, formula, None)
    return backend.moments_at(design, macro("_logit_points_at_score", design.extents, terms, literal(o["candidates"])))


def _wald_moments(backend: Backend, o: Options) -> Step:
    formula, model = Formula(o["features"], o["categorical"]), backend.model()
    design = backend.design(formula)
    tables = backend.group_names(), design.extents, backend.terms(design, formula, None), model
    tested = names_sql(o["restrict"] or o["features"])
    options = names_sql(o["features"]), literal(o["reference"]), tested, literal(o["null_values"])
    return backend.moments_at(design, macro("_logit_points_at_model", *tables, *options))


def _plain_moments(backend: Backend, o: Options) -> Step:
    design, models = backend.models(Formula(o["features"], o["categorical"]), o["reference"], [[]])
    return backend.moments_at(design, macro("_logit_points_at_zero", models))


def _cut_blocks(backend: Backend, o: Options) -> tuple[Step, Step]:
    """The blocks, and their cut-offs as the one cell of a table."""
    if (cutoffs := o["cutoffs"]) is None:
        [row] = steps.records(macro("_logit_round_cutoffs", backend.score_blocks(1, None, False)), ["cutoffs"])
        cutoffs = row["cutoffs"]
    return backend.threshold_blocks(cutoffs), Step([f"SELECT {literal(cutoffs)}::DOUBLE[]"])


_NO_PAIRS = Step([f"SELECT NULL AS grp, {', '.join(f'NULL::DOUBLE AS {name}' for name in PAIR_SUMS)}"])
_LIMITS = "_logit_limits({min_precision}, {min_sensitivity}, {max_flagged_rate}, {max_fpr})"
_KIND = "{sampling}, {inferable}"
_SIZES = "_logit_top_sizes({k}, {share})"
_LEVEL = "_logit_check_level({caller}, '', {level})"
_BINS = "_logit_check_bins({caller}, '', {bins})"
_SMOOTHED = "_logit_check_bins({caller}, '', {bins}, {smoothing})"
_MODEL = "_logit_check_model({caller}, '', {features}, {categorical}, {reference})"
_RESTRICT = "_logit_check_restrict({caller}, '', {features}, {categorical}, {reference}, {restrict})"
_GRADES = "_logit_check_grades({caller}, '', {grades}, true)"
_MATRICES = "_logit_confusion_output"

RECIPES = {
    "auc": Recipe(lambda b, o: b.rank_sums(False), "_logit_auc_result"),
    "association": Recipe(
        lambda b, o: b.rank_sums(False, o["binwidth"]),
        "_logit_association_result",
        "{binwidth} > 0",
        "_logit_check_binwidth({caller}, '', {binwidth})",
    ),
    "average_precision": Recipe(lambda b, o: b.rank_sums(True), "_logit_average_precision_result"),
    "metrics": Recipe(lambda b, o: (b.rank_sums(True), b.likelihood_sums(0)), "_logit_metrics_result"),
    "auc_interval": Recipe(
        _variances,
        "_logit_interval_result",
        "{level}, {baseline}, {method}, {inferable}",
        _LEVEL + " || _logit_check_method('', {method})",
    ),
    "auc_compare": Recipe(lambda b, o: b.pair_sums(), "_logit_compare_result", "{level}, " + _KIND, _LEVEL),
    "compare": Recipe(_judged_scores, "query_table", "", "_logit_check_names({caller}, '', 'scores', {scores}, 20)"),
    "ks": Recipe(lambda b, o: b.ks_blocks(), "_logit_ks_result"),
    "roc": Recipe(
        lambda b, o: b.roc_blocks(o["points"]),
        "_logit_thinned_roc_result",
        "{points}",
        "_logit_check_points('', {points})",
    ),
    "confusion": Recipe(lambda b, o: b.flagged_sums(), "_logit_flagged_matrix", output=_MATRICES),
    "thresholds": Recipe(
        lambda b, o: b.threshold_blocks(o["thresholds"]), "_logit_matrices_at", "{thresholds}", output=_MATRICES
    ),
    "best_threshold": Recipe(
        _best_blocks,
        "_logit_best_matrix",
        "lower({criterion}), " + _LIMITS,
        "_logit_check_criterion('', {criterion}, {min_precision}, {min_sensitivity}, {max_flagged_rate}, {max_fpr})",
        output=_MATRICES,
    ),
    "likelihood": Recipe(
        lambda b, o: b.likelihood_sums(o["clip"]),
        "_logit_likelihood_result",
        "{parameters}, " + _KIND,
        "_logit_check_likelihood('', {parameters}, {clip})",
        probabilities=True,
    ),
    "lr_test": Recipe(lambda b, o: b.ratio_sums(), "_logit_lr_result", "{df}, " + _KIND, "_logit_check_df('', {df})"),
    "edges": Recipe(_value_bins, "_logit_edges_result", "", _BINS),
    "woe": Recipe(_value_bins, "_logit_woe_result", "{smoothing}, {sampling}", _SMOOTHED),
    "iv": Recipe(partial(_value_bins, numbered=False), "_logit_iv_result", "{smoothing}, {sampling}", _SMOOTHED),
    "gains": Recipe(partial(_score_bins, expected=False), "_logit_gains_result", "", _BINS),
    "psi": Recipe(_compared_bins, "_logit_psi_result", "{smoothing}, " + _KIND, _SMOOTHED),
    "psi_bins": Recipe(_compared_bins, "_logit_psi_bins_result", "{smoothing}, {sampling}", _SMOOTHED),
    "screen": Recipe(
        lambda b, o: b.feature_blocks(o["features"], o["bins"], o["special"]),
        "_logit_screen_result",
        "{features}, {bins}, {smoothing}, " + _KIND,
        "_logit_check_screen('', {features}, {bins}, {smoothing})",
    ),
    "calibration": Recipe(_score_bins, "_logit_calibration_result", _KIND, _BINS, probabilities=True),
    "hosmer_lemeshow": Recipe(
        partial(_score_bins, numbered=False), "_logit_hosmer_lemeshow_result", _KIND, _BINS, probabilities=True
    ),
    "calibration_test": Recipe(_recalibration, "_logit_calibration_test_result", _KIND, _BINS, probabilities=True),
    "grade_test": Recipe(
        lambda b, o: b.grade_sums(),
        "_logit_grade_result",
        "{grades}, " + _KIND,
        "_logit_check_grades({caller}, '', {grades}, false)",
        probabilities=True,
    ),
    "migration": Recipe(lambda b, o: b.grade_sums(), "_logit_migration_result", "{grades}, " + _KIND, _GRADES),
    "migration_summary": Recipe(lambda b, o: b.grade_sums(), "_logit_migration_summary_result", "{grades}", _GRADES),
    "concentration": Recipe(
        lambda b, o: b.grade_sums(),
        "_logit_concentration_result",
        "{grades}, _logit_non_negative('logit_concentration', 'baseline', {baseline}::DOUBLE)",
        "_logit_check_grades({caller}, '', {grades}, false)",
    ),
    "recount": Recipe(
        lambda b, o: b.bin_counts(_stored_bins(b, o["features"]), o["features"]),
        "_logit_binning_result",
        "{sampling}",
        "_logit_check_names({caller}, '', 'features', {features}, 2000)",
    ),
    "drift": Recipe(
        _drift,
        "_logit_drift_result",
        "{smoothing}, " + _KIND,
        "_logit_check_drift('', {features}, {bins}, {smoothing})",
    ),
    "top": Recipe(
        lambda b, o: b.top_blocks(filled(_SIZES, o)),
        "_logit_top_result",
        f"{_SIZES}, {_KIND}",
        "_logit_check_sizes('', {k}, {share})",
    ),
    "partial_auc": Recipe(
        lambda b, o: b.partial_sums(o["min_fpr"], o["max_fpr"]),
        "_logit_partial_result",
        "{min_fpr}, {max_fpr}",
        "_logit_check_range('', {min_fpr}, {max_fpr})",
    ),
    "regression": Recipe(_fit, "_logit_regression_result", "{level}, {inferable}", f"{_LEVEL} || {_MODEL}"),
    "firth": Recipe(partial(_profiled_fit, firth=True), "_logit_firth_result", "{level}", f"{_LEVEL} || {_MODEL}"),
    "profile_intervals": Recipe(_profiled_fit, "_logit_profile_result", "{level}, " + _KIND, f"{_LEVEL} || {_MODEL}"),
    "tests": Recipe(_nested_fits, "_logit_tests_result", "{inferable}", _RESTRICT),
    "effect_tests": Recipe(_fit, "_logit_effect_tests_result", "{features}, {inferable}", _MODEL),
    "score_test": Recipe(
        _score_moments,
        "_logit_score_test_result",
        "{features}::VARCHAR[], {candidates}, " + _KIND,
        "_logit_check_candidates('', {features}, {candidates}, {categorical}, {reference})",
    ),
    "wald_test": Recipe(_wald_moments, "_logit_wald_test_result", _KIND, _RESTRICT),
    "vif": Recipe(_plain_moments, "_logit_vif_result", "", _MODEL),
    "correlations": Recipe(_plain_moments, "_logit_correlations_result", "", _MODEL),
    "stepwise": Recipe(searching.selection, "_logit_stepwise_result", "", _MODEL.replace("{reference}", "NULL")),
    "elastic_net": Recipe(searching.penalised_fits, "_logit_penalised_result", "", _MODEL),
    "binning": Recipe(
        searching.bins,
        "_logit_searched_result",
        "{sampling}",
        "_logit_check_binning('', {features}, {monotone}, {min_share}, {min_events}, {max_bins}, {special}, {edges}, "
        "{groups}, {categorical})",
    ),
    "swap_set": Recipe(lambda b, o: b.decision_counts(), "_logit_swap_result"),
    "counts": Recipe(
        lambda b, o: b.binned_counts(o["binwidth"]),
        "query_table",
        "",
        "_logit_check_binwidth({caller}, '', {binwidth})",
    ),
    "strategy": Recipe(_cut_blocks, "_logit_strategy_result"),
}


def filled(sql: str, options: Options) -> str:
    return sql.format_map({name: literal(value) for name, value in options.items() if f"{{{name}}}" in sql})


def is_lazy(name: str, options: Options) -> bool:
    """Whether a helper's result grows with the table. It then stays a call of its public macro."""
    bounded_by = {"roc": "points", "thresholds": "thresholds", "counts": "binwidth"}.get(name)
    if bounded_by is None:
        return name in ("predictions", "woe_transform", "points")
    return options[bounded_by] is None or (name == "counts" and options[bounded_by] == 0)
