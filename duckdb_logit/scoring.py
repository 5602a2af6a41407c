"""Metrics as scikit-learn scorers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .calls import Relation
from .errors import LogitError, suggestion
from .helpers import ranking

#: The helper that gives each metric. A loss is negated, as a scorer's higher value is the better.
_HELPERS: dict[str, Callable[..., Relation]] = {
    "auc": ranking.auc,
    "gini": ranking.auc,
    "ks": ranking.ks,
    "average_precision": ranking.average_precision,
    "mcfadden_r2": ranking.likelihood,
    "neg_log_loss": ranking.likelihood,
    "neg_brier": ranking.likelihood,
}


@dataclass(frozen=True)
class Scorer:
    """Scores a fitted binary classifier. The event is the second of its `classes_`, and an undefined value is NaN."""

    metric: str

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        helper, classes = _HELPERS[self.metric], np.asarray(estimator.classes_)
        labels = np.ravel(y)
        if len(classes) != 2 or not np.isin(labels, classes).all():
            found = np.unique(np.concatenate([classes, labels])).tolist()
            raise LogitError(f"scorer: the model and the labels must have the same two classes, but found {found}.")
        if helper is ranking.likelihood or hasattr(estimator, "predict_proba"):
            scores = np.asarray(estimator.predict_proba(X))[:, 1]
        else:
            scores = estimator.decision_function(X)
        [row] = helper(labels == classes[1], scores, weight=sample_weight).to_dicts()
        value = row[self.metric.removeprefix("neg_")]
        return math.nan if value is None else -value if self.metric.startswith("neg_") else value


def scorer(metric: str) -> Scorer:
    """A value for scikit-learn's `scoring`: 'auc', 'gini', 'ks', 'average_precision', 'mcfadden_r2', 'neg_log_loss' or
    'neg_brier'."""
    if metric not in _HELPERS:
        raise LogitError(f"scorer: there is no metric {metric!r}. {suggestion(metric, _HELPERS)}")
    return Scorer(metric)
