"""Exact, fast validation of logistic regressions and other binary classifiers, inside DuckDB."""

import importlib
from types import ModuleType

from .building import Scorecard, build_scorecard
from .errors import LogitError
from .estimators import model
from .helpers.binning import edges, gains, iv, psi, psi_bins, screen, woe
from .helpers.inference import (
    auc_compare,
    auc_interval,
    calibration,
    calibration_test,
    compare,
    grade_test,
    hosmer_lemeshow,
)
from .helpers.models import (
    effect_tests,
    firth,
    predictions,
    profile_intervals,
    regression,
    score_test,
    tests,
    wald_test,
)
from .helpers.monitoring import concentration, drift, migration, migration_summary, partial_auc, top
from .helpers.ranking import (
    association,
    auc,
    average_precision,
    best_threshold,
    confusion,
    counts,
    ks,
    likelihood,
    lr_test,
    metrics,
    roc,
    thresholds,
)
from .helpers.scorecards import binning, points, recount, scorecard, strategy, swap_set, woe_transform
from .helpers.selection import correlations, elastic_net, stepwise, vif
from .reporting import Report, report
from .scoring import scorer
from .session import connect, install, register, uninstall

__version__ = "0.5.3"

__all__ = [
    "LogitError",
    "Report",
    "Scorecard",
    "association",
    "auc",
    "auc_compare",
    "auc_interval",
    "average_precision",
    "best_threshold",
    "binning",
    "build_scorecard",
    "calibration",
    "calibration_test",
    "compare",
    "concentration",
    "confusion",
    "connect",
    "correlations",
    "counts",
    "drift",
    "edges",
    "effect_tests",
    "elastic_net",
    "firth",
    "gains",
    "grade_test",
    "hosmer_lemeshow",
    "install",
    "iv",
    "ks",
    "likelihood",
    "lr_test",
    "metrics",
    "migration",
    "migration_summary",
    "model",
    "partial_auc",
    "points",
    "predictions",
    "profile_intervals",
    "psi",
    "psi_bins",
    "recount",
    "register",
    "regression",
    "report",
    "roc",
    "score_test",
    "scorecard",
    "scorer",
    "screen",
    "stepwise",
    "strategy",
    "swap_set",
    "tests",
    "thresholds",
    "top",
    "uninstall",
    "vif",
    "wald_test",
    "woe",
    "woe_transform",
]


def __getattr__(name: str) -> ModuleType:
    """`charts` loads Matplotlib, so it is imported on first use."""
    if name == "charts":
        return importlib.import_module(".charts", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
