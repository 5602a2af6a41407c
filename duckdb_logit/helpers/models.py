"""Fitting and testing models. Text and enum features are marked as categorical without being listed."""

from collections.abc import Mapping, Sequence

from ..calling import run
from ..calls import By, Call, Engine, Relation, Source, Value


def regression(
    source: Source,
    label: Value,
    features: Sequence[str],
    *,
    by: By = None,
    weight: Value = None,
    categorical: Sequence[str] | None = None,
    reference: Mapping[str, object] | None = None,
    level: float = 0.95,
    con: Engine = None,
) -> Relation:
    """Fit a logistic regression: a row for each term."""
    options = {"features": features, "categorical": categorical, "reference": reference, "level": level}
    return run(Call("regression", {"tbl": source}, {"label": label, "weight": weight}, by, options), con)


def tests(
    source: Source,
    label: Value,
    features: Sequence[str],
    *,
    by: By = None,
    weight: Value = None,
    categorical: Sequence[str] | None = None,
    reference: Mapping[str, object] | None = None,
    restrict: Sequence[str] | None = None,
    con: Engine = None,
) -> Relation:
    """Likelihood-ratio, Wald and score tests of the features in `restrict`, or of all."""
    options = {"features": features, "categorical": categorical, "reference": reference, "restrict": restrict}
    return run(Call("tests", {"tbl": source}, {"label": label, "weight": weight}, by, options), con)


def effect_tests(
    source: Source,
    label: Value,
    features: Sequence[str],
    *,
    by: By = None,
    weight: Value = None,
    categorical: Sequence[str] | None = None,
    reference: Mapping[str, object] | None = None,
    con: Engine = None,
) -> Relation:
    """The type 3 Wald test of each feature."""
    options = {"features": features, "categorical": categorical, "reference": reference}
    return run(Call("effect_tests", {"tbl": source}, {"label": label, "weight": weight}, by, options), con)


def score_test(
    source: Source,
    label: Value,
    score: Value,
    features: Sequence[str],
    candidates: Sequence[str],
    *,
    by: By = None,
    weight: Value = None,
    categorical: Sequence[str] | None = None,
    reference: Mapping[str, object] | None = None,
    con: Engine = None,
) -> Relation:
    """The score test of adding each candidate to a model fitted elsewhere."""
    options = {"features": features, "candidates": candidates, "categorical": categorical, "reference": reference}
    return run(
        Call("score_test", {"tbl": source}, {"label": label, "score": score, "weight": weight}, by, options), con
    )


def wald_test(
    source: Source,
    label: Value,
    model: Source,
    features: Sequence[str],
    *,
    by: By = None,
    weight: Value = None,
    categorical: Sequence[str] | None = None,
    reference: Mapping[str, object] | None = None,
    restrict: Sequence[str] | None = None,
    null_values: Mapping[str, float] | None = None,
    con: Engine = None,
) -> Relation:
    """The joint Wald test of coefficients estimated elsewhere."""
    options = {
        "features": features,
        "categorical": categorical,
        "reference": reference,
        "restrict": restrict,
        "null_values": null_values,
    }
    return run(Call("wald_test", {"tbl": source, "model": model}, {"label": label, "weight": weight}, by, options), con)


def predictions(
    source: Source,
    model: Source,
    features: Sequence[str],
    *,
    categorical: Sequence[str] | None = None,
    reference: Mapping[str, object] | None = None,
    con: Engine = None,
) -> Relation:
    """The source's rows with the model's `probability`."""
    options = {"features": features, "categorical": categorical, "reference": reference}
    return run(Call("predictions", {"tbl": source, "model": model}, {}, None, options), con)
