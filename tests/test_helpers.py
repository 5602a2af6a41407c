"""How the Python helpers read their sources and arguments."""

import datetime
import gc
import inspect
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from support import ROOT, check, dicts

import duckdb_logit as dl
from duckdb_logit.macros import macros

COLUMNS = {"it's y": [1, 0, 1, 0], 'a "b"; --': [0.7, 0.2, 0.3, 0.5], "a-b": [1, 1, 2, 2], "a": [0] * 4, "b": [0] * 4}
Y, P = list(COLUMNS)[:2]


def auc(relation):
    return [row["auc"] for row in dicts(relation)]


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, lambda c: duckdb.from_arrow(pa.table(c))]
)
def test_frames_need_no_connection_and_outlive_their_variable(make):
    relation = dl.auc(make(COLUMNS), Y, P)
    other = dl.auc(make(COLUMNS | {Y: [0, 1, 0, 1]}), Y, P)
    gc.collect()
    assert (auc(relation), auc(other), auc(relation.filter("auc > 0.5"))) == ([0.75], [0.25], [0.75])


def test_names_paths_and_relations(tmp_path):
    with duckdb.connect() as con:
        frame = con.from_arrow(pa.table(COLUMNS))
        con.execute('CREATE SCHEMA "my schema"')
        frame.create('"my schema".t')
        frame.create('"odd.name ""x"""')
        frame.to_parquet(str(tmp_path / "it's a file.v2.parquet"))
        for source in [
            '"my schema".t',
            'odd.name "x"',
            frame,
            tmp_path / "it's a file.v2.parquet",
            f"{tmp_path}/*.parquet",
        ]:
            assert auc(dl.auc(source, Y, P, con=con)) == [0.75]
        assert auc(dl.auc(frame, Y, P)) == [0.75]
        with pytest.raises(duckdb.CatalogException, match="source"):
            dl.auc("source", Y, P, con=con)


def test_a_column_wins_over_the_expression_that_it_looks_like():
    frame = pd.DataFrame(COLUMNS)
    assert [row["a-b"] for row in dicts(dl.auc(frame, Y, P, by="A-B"))] == [1, 2]
    found = dl.auc(frame, Y, '"a-b" * 2 -- doubled', by=["a - b", "b"])
    assert (found.columns[:2], auc(found)) == (["a - b", "b"], [0.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a_b", "score must name a column, but found 'a_b'. Did you mean 'a-b'?"),
        ("a + typo", "found 'typo'"),
        ("a, b", "one SQL expression"),
        ("a) FROM t; DROP TABLE t; --", "one SQL expression"),
        ("a; SELECT 1", "one SQL expression"),
        ("", "one SQL expression"),
    ],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(dl.LogitError, match=re.escape(message)):
        dl.auc(pd.DataFrame(COLUMNS), Y, text)


def test_unknown_features_are_named():
    with pytest.raises(dl.LogitError, match="logit_screen: features must name a column, but found 'ab'"):
        dl.screen(pd.DataFrame(COLUMNS), Y, ["ab"])


def test_options_take_numpy_values_and_dates():
    frame = pd.DataFrame(COLUMNS).assign(day=pd.date_range("2026-01-01", periods=4))
    assert len(dl.thresholds(frame, Y, P, thresholds=np.linspace(0, 1, 11)).fetchall()) == 11
    check(dicts(dl.woe(frame, Y, "day", edges=[datetime.date(2026, 1, 2)], bins=np.int64(3))), [{"n": 1}, {"n": 3}])


@pytest.mark.parametrize(
    "macro", [m for m in macros() if m.is_public and m.is_table and m.parameters], ids=lambda macro: macro.name
)
def test_each_helper_has_its_macros_options(macro):
    helper = inspect.signature(getattr(dl, macro.name.removeprefix("logit_"))).parameters
    options = [name for name, parameter in helper.items() if parameter.kind is parameter.KEYWORD_ONLY]
    assert options == [*re.findall(r'(\w+)"? :=', macro.parameters), "con"]


@pytest.mark.parametrize(("name", "more"), [("auc", ["p"]), ("auc_compare", ["p", "-p"]), ("screen", [["p"]])])
def test_a_result_from_a_kernel_can_become_a_view(name, more):
    with dl.connect() as con:
        con.execute("CREATE TABLE t AS SELECT i % 3 = 0 AS y, sin(i) AS p FROM range(40000) AS r (i)")
        getattr(dl, name)("t", "y", *more, con=con).create_view("v")
        assert con.sql("SELECT n, events FROM v").fetchall() == [(40000, 13334)]


@pytest.mark.parametrize("memory_limit", ["1GB", "30MB"], ids=["numpy", "duckdb"])
def test_helpers_read_at_the_call_unless_their_result_grows_with_the_table(tmp_path, memory_limit):
    with dl.connect(tmp_path / "a.duckdb", config={"memory_limit": memory_limit, "threads": 1}) as con:
        con.execute("CREATE TABLE t AS SELECT i % 2 AS y, (i % 4 + 1) / 5 AS p FROM range(300000) AS r (i)")
        model = pa.table({"term": ["intercept", "p"], "estimate": [0.0, 1.0]})
        held = [helper("t", "y", "p", con=con) for helper in (dl.metrics, dl.ks, dl.gains, dl.confusion)]
        held += [dl.roc("t", "y", "p", points=9, con=con), dl.counts("t", "y", "p", binwidth=0.5, con=con)]
        lazy = [helper("t", "y", "p", con=con) for helper in (dl.roc, dl.thresholds, dl.counts)]
        lazy.append(dl.predictions("t", model, ["p"], con=con))
        before = [relation.fetchall() for relation in held], list(map(len, lazy))
        held[0].create_view("v")
        con.execute("INSERT INTO t VALUES (0, 0.9)")
        assert [relation.fetchall() for relation in held] == before[0]
        assert [len(relation) - 1 for relation in lazy] == before[1]
    with duckdb.connect(tmp_path / "a.duckdb") as bare:
        assert bare.sql("SELECT n, auc FROM v").fetchall() == [(300_000, 0.75)]


@pytest.mark.slow
def test_a_call_with_no_connection_creates_only_the_macros_that_it_needs():
    code = """import duckdb, duckdb_logit as dl
def count():
    print(len(duckdb.sql("FROM duckdb_functions() WHERE function_name LIKE '%logit_%'")))
dl.auc(duckdb.sql("FROM 'examples/churn.csv'").to_arrow_table(), "churn", "p"), dl.ks([0, 1], [1, 2]), count()
print(len(dl.auc("examples/churn.csv", "churn", "p", by="logit_bin(p, [0.3])"))), count()
con = duckdb.connect()
dl.auc([0, 1], [1, 2], con=con)
print(len(con.sql("FROM logit_edges('examples/churn.csv', p)")))"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    none, groups, few, registered = map(int, done.stdout.split())
    assert (none, groups, 0 < few < 30, registered) == (0, 2, True, 1)


RANDOM = np.random.default_rng(0)
SCORES = RANDOM.random(400)
FRAME = pd.DataFrame({"y": RANDOM.random(400) < SCORES, "p": SCORES, "q": RANDOM.random(400), "g": np.arange(400) % 3})


@pytest.mark.parametrize("make", [np.array, list, pd.Series, pl.Series, pa.array, lambda v: np.array(v)[:, None]])
def test_arrays_of_any_library(make):
    y, p, w = (make(FRAME[name].tolist()) for name in "ypq")
    assert auc(dl.auc(y, p, weight=w)) == [pytest.approx(sk.roc_auc_score(FRAME.y, FRAME.p, sample_weight=FRAME.q))]


@pytest.mark.parametrize(
    ("name", "columns", "more"),
    [
        *((name, "yp", []) for name in ("metrics", "association", "ks", "average_precision", "roc", "counts")),
        *((name, "yp", []) for name in ("confusion", "thresholds", "best_threshold", "likelihood", "woe", "iv")),
        *((name, "yp", []) for name in ("gains", "auc_interval", "calibration", "hosmer_lemeshow", "calibration_test")),
        ("auc_compare", "ypq", []),
        ("lr_test", "yqp", [2]),
        ("grade_test", "ypg", []),
    ],
)
def test_each_helper_of_a_label_and_a_score_takes_arrays(name, columns, more):
    helper = getattr(dl, name)
    found = helper(*(FRAME[column].to_numpy() for column in columns), *more, by={"half": FRAME.q > 0.5})
    check(dicts(found), dicts(helper(FRAME.assign(half=FRAME.q > 0.5), *columns, *more, by="half")))


def test_arrays_with_gaps_and_groups():
    found = dl.auc([1, 0, np.nan, 1, 0], [0.9, 0.1, 0.5, None, 0.2], by=["a", "a", "a", "a", "b"])
    check(dicts(found), [{"group": "a", "auc": 1.0, "n_excluded": 2}, {"group": "b", "auc": None}])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, 1], [0.1]), {}, "equally long, but label has 2, score has 1"),
        (([0, 1], np.ones((2, 2))), {}, r"pass the events' column, \[:, 1\]"),
        (([0, 1], "p"), {}, "score must be an array too"),
        (([0, 1], [1, 2]), {"by": "g"}, "by must be an array too"),
        (([0, 1], [1, 2], [1, 1]), {}, "give only label and score"),
        (([0, 1], [1, "a"]), {}, "score must hold values of one type"),
        ((FRAME, "y"), {}, "give a table and its label and score"),
        ((FRAME, "y", SCORES), {}, "score must be a column's name or an expression"),
    ],
)
def test_mistakes_with_arrays(arguments, options, message):
    with pytest.raises(dl.LogitError, match=message):
        dl.auc(*arguments, **options)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("auc", "roc_auc"),
        ("neg_log_loss", "neg_log_loss"),
        ("neg_brier", "neg_brier_score"),
        ("average_precision",) * 2,
    ],
)
def test_scorers_equal_scikit_learns(ours, theirs):
    x, scorer = FRAME[["p", "q"]], pickle.loads(pickle.dumps(dl.scorer(ours)))
    found = cross_val_score(LogisticRegression(), x, FRAME.y.map({True: "yes", False: "no"}), scoring=scorer)
    assert found == pytest.approx(cross_val_score(LogisticRegression(), x, FRAME.y, scoring=theirs))


def test_the_ks_scorer_takes_a_decision_function_and_refuses_other_classes():
    x = FRAME[["p", "q"]]
    model = RidgeClassifier().fit(x, FRAME.y)
    scores = model.decision_function(x)
    assert dl.scorer("ks")(model, x, FRAME.y) == pytest.approx(ks_2samp(scores[FRAME.y], scores[~FRAME.y]).statistic)
    assert np.isnan(dl.scorer("ks")(model, x[FRAME.y], FRAME.y[FRAME.y]))
    with pytest.raises(dl.LogitError, match="same two classes"):
        dl.scorer("ks")(model, x, FRAME.g)
    with pytest.raises(dl.LogitError, match="Did you mean 'neg_log_loss'"):
        dl.scorer("log_loss")


@pytest.mark.slow
def test_helpers_with_no_connection_are_safe_in_threads(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    duckdb.from_df(FRAME).create("shared_table")
    duckdb.execute("CREATE TEMP TABLE shared_temporary AS FROM shared_table")
    model, relation = dl.regression(FRAME, "y", ["p"]), duckdb.table("shared_table")
    sources = [FRAME, tmp_path / "a.parquet", "shared_table", "shared_temporary", relation]

    def work(job):
        source = sources[job % 5]
        if job % 5 < 3:
            assert len(dl.roc(source, "y", "p").fetchall()) == 401
            assert dl.predictions(source, model, ["p"]).sum("probability").fetchall() == [
                (pytest.approx(FRAME.y.sum()),)
            ]
        return dl.auc(source, "y", "p", weight=f"1 + {job} * q")

    try:
        with ThreadPoolExecutor(8) as pool:
            for job, found in enumerate(pool.map(work, range(40))):
                wanted = sk.roc_auc_score(FRAME.y, FRAME.p, sample_weight=1 + job * FRAME.q)
                assert auc(found) == [pytest.approx(wanted)]
    finally:
        duckdb.execute("DROP TABLE shared_table; DROP TABLE shared_temporary")
