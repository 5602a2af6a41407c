"""How the Python helpers read their sources and arguments."""

import datetime
import gc
import inspect
import re

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import check, dicts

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


@pytest.mark.parametrize("macro", [m for m in macros() if m.is_public and m.is_table], ids=lambda macro: macro.name)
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
