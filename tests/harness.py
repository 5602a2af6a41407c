"""One table of how to call every public macro, and the ways to call it: in SQL, or by a helper on each backend."""

import re
from dataclasses import dataclass, field

import duckdb
import engines
import numpy as np
import oracles
import pandas as pd
import pyarrow as pa
import pytest
from support import check, dicts, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit import calling
from duckdb_logit.backends.in_duckdb import InDuckDB
from duckdb_logit.backends.in_numpy import InNumPy
from duckdb_logit.backends.remote.opening import UNCOVERED
from duckdb_logit.macros import macros
from duckdb_logit.quoting import identifier, literal


class Name(str):
    """A column, passed to SQL by its name in a string rather than as an expression."""


class Table(str):
    pass


@dataclass
class Use:
    """How to call one table macro. Plain strings are columns."""

    arguments: tuple
    options: dict = field(default_factory=dict)
    #: The column that is NULL with one class, if any.
    needs_both: str | None = None
    #: Columns that must be NULL or NaN for a row to be left out, besides the label and weight.
    required: str | None = "p"


T, SCORED, BINS = Table("t"), (Table("t"), "y", "p"), {"bins": 4}
FEATURES, CATEGORICAL = [Name("z"), Name("kind")], {"categorical": [Name("kind")]}
TABLE_MACROS = {
    "metrics": Use(SCORED, needs_both="auc"),
    "association": Use(SCORED, needs_both="c"),
    "auc": Use(SCORED, needs_both="auc"),
    "ks": Use(SCORED, needs_both="ks"),
    "average_precision": Use(SCORED, needs_both="average_precision"),
    "roc": Use(SCORED, needs_both="tpr"),
    "counts": Use(SCORED),
    "confusion": Use(SCORED, needs_both="youden"),
    "thresholds": Use(SCORED, needs_both="youden"),
    "best_threshold": Use(SCORED, needs_both="youden"),
    "likelihood": Use(SCORED, {"parameters": 3}, "mcfadden_r2"),
    "lr_test": Use((T, "y", "q", "p", 2)),
    "woe": Use((T, "y", "x"), BINS, "woe", None),
    "iv": Use((T, "y", "x"), BINS, "iv", None),
    "screen": Use((T, "y", [Name("x"), *FEATURES]), BINS, "iv", None),
    "edges": Use((T, "x"), BINS, required=None),
    "gains": Use(SCORED, BINS, "ks"),
    "psi": Use((Table("base"), T, "x"), BINS, required=None),
    "psi_bins": Use((Table("base"), T, "x"), BINS, required=None),
    "auc_interval": Use(SCORED, {"baseline": 0.8}, "std_error"),
    "auc_compare": Use((*SCORED, "q"), needs_both="difference"),
    "compare": Use((T, "y", [Name("q"), Name("p")]), needs_both="difference"),
    "calibration": Use(SCORED, BINS),
    "hosmer_lemeshow": Use(SCORED, BINS),
    "calibration_test": Use(SCORED, BINS, "slope"),
    "grade_test": Use((*SCORED, "kind")),
    "regression": Use((T, "y", FEATURES), CATEGORICAL, "estimate", "z"),
    "tests": Use((T, "y", FEATURES), CATEGORICAL, "chi2", "z"),
    "effect_tests": Use((T, "y", FEATURES), CATEGORICAL, "chi2", "z"),
    "score_test": Use((T, "y", "fitted", [Name("z")], [Name("kind")]), CATEGORICAL, "chi2", "z"),
    "vif": Use((T, [Name("q"), *FEATURES]), CATEGORICAL, required="z"),
    "correlations": Use((T, [Name("q"), *FEATURES]), CATEGORICAL, required="z"),
    "strategy": Use(SCORED, {"cutoffs": [0.2, 0.5, 0.7]}),
    "swap_set": Use((T, "y", "was", "now"), required=None),
    "drift": Use((Table("base"), T, [Name("x"), *FEATURES]), BINS, required=None),
    "top": Use(SCORED, {"share": [0.1, 0.37, 1], "value": "q"}, "recall"),
    "partial_auc": Use((*SCORED, 0.45), {"min_fpr": 0.1}, "partial_auc"),
    "migration": Use((T, "kind", "later", [Name(grade) for grade in "bac"]), required=None),
    "migration_summary": Use((T, "kind", "later", [Name(grade) for grade in "bac"]), required=None),
    "concentration": Use((T, "later"), {"baseline": 0.1}, required=None),
    "wald_test": Use((T, "y", Table("model"), FEATURES), CATEGORICAL, "chi2", "z"),
}
#: These have no summary, or take a binning, and are tested in test_models, test_binning and test_scorecards.
APPLIED = {"predictions", "binning", "recount", "woe_transform", "scorecard", "points"}
TYPED = [
    macro.name.removeprefix("logit_") for macro in macros() if macro.is_public and "weight_type" in macro.parameters
]
TYPED = [name for name in TYPED if name in TABLE_MACROS]
#: Helpers that have no macro.
SEARCHES = {"firth", "profile_intervals", "stepwise", "elastic_net"}
#: Each aggregate, with the table macro and column that it must equal.
AGGREGATES = {
    "log_likelihood": "likelihood",
    "log_loss": "likelihood",
    "brier": "likelihood",
    "mcfadden_r2": "likelihood",
    "auc": "auc",
    "gini": "auc",
    "ks": "ks",
}
#: These take no label, groups or weight, and have their own tests: test_distributions, test_bins and test_predictions.
OTHERS = {"chi2_sf", "normal_sf", "normal_quantile", "beta_cdf", "bin", "version"}
HOSTILE = [
    {"t": "base", "base": "order", "model": "rounds", "y": "score", "p": "label", "q": "y", "x": "weight", "w": "x"}
    | {"z": "events", "kind": "n", "fitted": "tbl", "g": "grp"},
    {"t": 'a "b"', "base": "it's", "model": "levels", "y": "it's", "p": 'a "b"', "q": "order", "x": "by", "w": "value"}
    | {"z": "{0} #1'", "kind": 'k"=', "fitted": "event", "g": "position"},
]
SETTINGS = [
    "default_order = 'DESC'",
    "default_null_order = 'NULLS FIRST'",
    "integer_division = true",
    "preserve_insertion_order = false",
    "ieee_floating_point_ops = false",
    "default_collation = 'nocase'",
    "TimeZone = 'Asia/Kathmandu'",
]

every_macro = pytest.mark.parametrize("name", TABLE_MACROS)
WAYS = [(name, "sql") for name in TABLE_MACROS]
WAYS += [(name, way) for way in ("numpy", "duckdb") for name in TABLE_MACROS if name != "counts"]
COVERED = [name for name in TABLE_MACROS if name not in (*UNCOVERED, "counts")]
WAYS += [(name, "remote") for name in COVERED]
every_way = pytest.mark.parametrize(("name", "way"), WAYS, indirect=["way"])
every_aggregate = pytest.mark.parametrize("name", AGGREGATES)


def sample(seed, size=90):
    random = np.random.default_rng(seed)
    z = random.normal(size=size)
    return pd.DataFrame(
        {
            "y": (random.random(size) < sigmoid(z - 0.4)).astype(int),
            "p": (0.02 + 0.96 * sigmoid(z - 0.4)).round(2 if seed % 2 else 9),
            "q": (0.1 + 0.8 * random.random(size)).round(1),
            "x": np.where(random.random(size) < 0.1, np.nan, (z + random.normal(size=size)).round(1).clip(-0.5)),
            "z": z,
            "kind": random.choice(["a", "b", "c"], size),
            "w": random.integers(1, 4, size),
            "g": seed,
        }
    ).assign(was=lambda d: d.q < 0.6, now=z < 0.3, later=random.choice([*"aabcd"], size))


BASE = sample(99).assign(w=1).drop(columns="g")


def with_model(d):
    """Adds what the tests of an outside model need, fitted by statsmodels."""
    x = oracles.design(d)
    estimates = oracles.fit(d, x).params
    model = pd.DataFrame({"term": estimates.index, "estimate": estimates.to_numpy(), "g": d.g.iloc[0]})
    return d.assign(fitted=oracles.fit(d, x[["intercept", "z"]]).fittedvalues), model


def load(con, d, model, names=None):
    names = names or {}
    terms = model.term.map(lambda term: re.sub(r"^(z|kind)", lambda found: names.get(found[0], found[0]), term))
    for table, frame in {"t": d, "base": BASE, "model": model.assign(term=terms)}.items():
        con.register("_incoming", frame.rename(columns=names))
        con.execute(f"CREATE OR REPLACE TEMP TABLE {identifier(names.get(table, table))} AS FROM _incoming")


def typed(name, options):
    """The options, in which a weight repeats its row unless they say otherwise."""
    return {"weight_type": "frequency"} | options if "weight" in options and name in TYPED else options


def call(con, name, names=None, **extra):
    names = names or {}

    def sql(value):
        if isinstance(value, list):
            return literal([names.get(item, item) for item in value])
        if isinstance(value, str):
            quoted = identifier(names.get(value, value))
            return literal(quoted) if isinstance(value, Table) else quoted
        return literal(value)

    use = TABLE_MACROS[name]
    given = typed(name, use.options | extra)
    options = [f"{key} := {(literal if key == 'weight_type' else sql)(value)}" for key, value in given.items()]
    return rows(con, f"FROM logit_{name}({', '.join([*map(sql, use.arguments), *options])})")


def helper_call(con, name, names=None, engine=None, **extra):
    names, use = names or {}, TABLE_MACROS[name]

    def renamed(value):
        return list(map(renamed, value)) if isinstance(value, list) else names.get(value, value)

    def run(**options):
        options = {key: renamed(value) for key, value in typed(name, use.options | options).items()}
        return dicts(getattr(dl, name)(*map(renamed, use.arguments), con=engine or con, **options))

    if name == "roc":
        return run(points=1000, **extra)
    if name != "thresholds":
        return run(**extra)
    # With no list this helper is lazy, and uses no backend. Each group keeps the rows of its own scores.
    by = names.get("g", "g")
    own = {(row.get(by), row["threshold"]) for row in call(con, name, names, **extra)}
    found = run(thresholds=sorted({cut for _, cut in own}) or [0.5], **extra)
    return [row for row in found if (row.get(by), row["threshold"]) in own]


@dataclass
class Way:
    """Calls a macro in SQL, or its helper with one backend in front."""

    name: str
    con: duckdb.DuckDBPyConnection
    monkeypatch: pytest.MonkeyPatch

    def __call__(self, name, names=None, **extra):
        if self.name == "sql":
            return call(self.con, name, names, **extra)
        if name in ("migration", "migration_summary", "concentration", "swap_set") and "weight" in extra:
            # NumPy leaves a weighted GROUP BY to DuckDB.
            self.monkeypatch.setattr(calling, "LOCAL", [InDuckDB])
        engine = engines.as_remote(self.con, self.monkeypatch) if self.name == "remote" else None
        return helper_call(self.con, name, names, engine, **extra)

    def with_no_fallback(self):
        if self.name == "numpy":
            self.monkeypatch.setattr(calling, "LOCAL", [InNumPy])
        return self


def expected(name, d):
    found = getattr(oracles, name)(*((d, BASE) if name.startswith(("psi", "drift")) else (d,)))
    return found if isinstance(found, list) else [found]


def same(found, wanted):
    check(found, wanted, rel=1e-7, abs=1e-9)


def on(backend, monkeypatch, helper, *arguments, **options):
    with monkeypatch.context() as patched:
        patched.setattr(calling, "LOCAL", [backend])
        return helper(*arguments, **options)


def agree(monkeypatch, helper, *arguments, **options):
    """NumPy serves the call, and gives what the SQL gives, which the other test files check against oracles."""
    found, wanted = (on(backend, monkeypatch, helper, *arguments, **options) for backend in (InNumPy, InDuckDB))
    assert (found.columns, found.types) == (wanted.columns, wanted.types)
    check(dicts(found), dicts(wanted), rel=1e-7, abs=1e-9)


def random_table(seed, size, with_gaps=True):
    random = np.random.default_rng(seed)
    z = random.normal(size=size)
    shape = [
        sigmoid(z),
        sigmoid(z).round(2),
        sigmoid(z - 6).astype(np.float32),
        np.where(z < 0.5, 0, sigmoid(z)),
        1 - 1e-9 * sigmoid(-z),
        sigmoid(40 * z).clip(1e-300, 1 - 1e-16),
    ][seed % 6]

    def gaps(values):
        return pa.array(values, mask=random.random(size) < 0.02 * (seed % 2) * with_gaps)

    return {
        "y": gaps(random.random(size) < sigmoid(z * (seed % 5 > 0) - 1)),
        "p": gaps(shape),
        "q": sigmoid(z + random.normal(size=size)),
        "x": gaps(np.where(z > 1.5, -999, [np.exp(4 * z), (z * 3).round() + 0.0, z - 1e9][seed % 3])),
        "kind": gaps(random.choice(["a", "B", "c"], size)),
        "g": gaps(random.choice([3, 1, 2], size, p=[0.9, 0.09, 0.01])),
        "w": gaps([random.integers(0, 4, size), random.lognormal(size=size)][seed // 2 % 2]),
    }
