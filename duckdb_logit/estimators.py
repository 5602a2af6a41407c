"""Reads the coefficients of a model that another library fitted. None of those libraries is imported."""

import re
from collections.abc import Sequence
from typing import Any

from .calls import Engine, Relation, names
from .errors import LogitError
from .quoting import literal
from .sources.connections import connected

# A formula's name for a level: rank[T.2] or C(rank, Treatment(4))[T.2].
_LEVEL = re.compile(r"(?:C\((?P<inner>\w+)(?:,[^\[]*)?\)|(?P<plain>\w+))\[(?:T\.)?(?P<level>[^\]]*)\]")


def _of_scikit_learn(estimator: Any, features: Sequence[str] | None) -> dict[str, float]:
    if len(estimator.classes_) != 2:
        raise LogitError(f"model: the estimator must have two classes, but has {len(estimator.classes_)}.")
    slopes = estimator.coef_[0]
    given = names(getattr(estimator, "feature_names_in_", None) if features is None else features)
    if len(given) != len(slopes):
        raise LogitError(f"model: pass features, the names of its {len(slopes)} columns in order.")
    return {"intercept": estimator.intercept_[0]} | dict(zip(given, slopes, strict=True))


def _of_statsmodels(result: Any, features: Sequence[str] | None) -> dict[str, float]:
    """A formula leaves out each reference level, which is added at 0."""
    terms, frame = {"intercept": 0.0}, getattr(result.model.data, "frame", None)
    renamed = iter(names(features))
    for name, estimate in zip(result.model.exog_names, result.params, strict=True):
        if name in ("const", "Intercept"):
            terms["intercept"] = estimate
        elif frame is not None and (found := _LEVEL.fullmatch(name)):
            feature = found["inner"] or found["plain"]
            # A formula spells some levels, such as intervals, by their repr.
            levels = {
                spell(x): f"{feature}={x}"
                for x in frame[feature].astype("category").cat.categories
                for spell in (repr, str)
            }
            if found["level"] not in levels:
                raise LogitError(f"model: {name} is no dummy of one level. Fit {feature} with Treatment coding.")
            for term in levels.values():
                terms.setdefault(term, 0.0)
            terms[levels[found["level"]]] = estimate
        else:
            terms[next(renamed, name)] = estimate
    return terms


def model(estimator: Any, features: Sequence[str] | None = None, *, con: Engine = None) -> Relation:
    """The `term` and `estimate` of a fitted logistic model of scikit-learn or statsmodels.

    `features` names the columns of one that was fitted on an array.
    """
    kinds = {kind.__name__ for kind in type(getattr(estimator, "model", estimator)).__mro__}
    link = getattr(getattr(estimator, "family", None), "link", None)
    is_logistic = "LogisticRegression" in kinds or getattr(estimator, "loss", None) == "log_loss"
    if is_logistic and hasattr(estimator, "coef_"):
        terms = _of_scikit_learn(estimator, features)
    elif hasattr(estimator, "params") and ("Logit" in kinds or type(link).__name__ == "Logit"):
        terms = _of_statsmodels(estimator, features)
    else:
        raise LogitError(
            "model: this takes a fitted LogisticRegression of scikit-learn, or the result of fit() on a Logit or a "
            f"binomial GLM of statsmodels, but found {type(estimator).__name__}. From a pipeline, pass its last step, "
            "and apply that to the columns as the earlier steps transform them."
        )
    rows = ", ".join(f"({literal(term)}, {literal(repr(float(value)))}::DOUBLE)" for term, value in terms.items())
    with connected([], con) as connections:
        return connections.holding.sql(f"FROM (VALUES {rows}) AS model (term, estimate)")
