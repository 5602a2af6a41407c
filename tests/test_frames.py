"""Frames as people have them give the clean table's answer, or an error that names the cause."""

import math
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import LEVELS, SLOPE, check, dicts, sigmoid

import duckdb_logit as dl


def test_names_that_are_not_text():
    frame = pd.DataFrame([(1 - x / 4, x / 4, y, 2) for x, y in LEVELS], columns=[0, 1, "y", 2])
    assert [dicts(dl.auc(frame, "y", score))[0]["auc"] for score in (1, 0)] == pytest.approx([26 / 36, 10 / 36])
    check(dicts(dl.auc(frame, "y", 1, by=2, weight=2)), [{"2": 2, "n": 24}])
    check(dicts(dl.regression(frame, "y", [1]))[1], {"term": "1", "estimate": 4 * math.log(3)})
    assert dicts(dl.confusion(frame, "y", 1, threshold=0))[0]["tp"] == 6
    assert dl.report(frame, "y", 1, challenger=0).results["comparison"]["auc_a"] == pytest.approx(10 / 36)
    with pytest.raises(dl.LogitError, match="score must name a column, but found '7'"):
        dl.auc(frame, "y", 7)


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "csv", "parquet"])
def test_names_that_differ_by_case(kind, tmp_path):
    columns = {"y": [0, 1, 1], "p": [0.9, 0.1, 0.2], "P": [0.1, 0.8, 0.9]}
    source = {"polars": pl.DataFrame, "arrow": pa.table}.get(kind, pd.DataFrame)(columns)
    if kind in ("csv", "parquet"):
        getattr(source, f"to_{kind}")(source := tmp_path / f"a.{kind}", index=False)
    assert [dicts(dl.auc(source, "y", score))[0]["auc"] for score in ("p", "P", "2 * P", "P - p")] == [0, 1, 1, 1]
    assert dicts(dl.auc_compare(source, "y", "P", "p"))[0]["difference"] == 1


def test_a_repeated_name_is_refused():
    with pytest.raises(dl.LogitError, match="several columns named 'p'"):
        dl.auc(pd.DataFrame([[1, 0.5, 0.6]], columns=["y", "p", "p"]), "y", "p")


WORDS = ["low", "mid", "high"]
X, Y = (list(values) for values in zip(*LEVELS, strict=True))
NAMED = [WORDS[x - 1] for x in X]
CATEGORIES = {
    "integers": (pd.DataFrame({"y": Y, "x": pd.Categorical(X)}), ["1", "2", "3"]),
    "integers in their own order": (pd.DataFrame({"y": Y, "x": pd.Categorical([9 - x for x in X], [8, 7, 6])}), "876"),
    "pandas": (pd.DataFrame({"y": Y, "x": pd.Categorical(NAMED, [*WORDS, "unused"], ordered=True)}), WORDS),
    "intervals": (pd.DataFrame({"y": Y, "x": pd.cut(X, [0, 1, 2, 10])}), ["(0, 1]", "(1, 2]", "(2, 10]"]),
    "polars": (pl.DataFrame({"y": Y, "x": pl.Series(NAMED, dtype=pl.Enum(WORDS))}), WORDS),
    "lazy polars": (pl.LazyFrame({"y": Y, "x": pl.Series(NAMED, dtype=pl.Enum(WORDS))}), WORDS),
    "arrow": (pa.table({"y": Y, "x": pa.DictionaryArray.from_arrays([x - 1 for x in X], WORDS, ordered=True)}), WORDS),
}


@pytest.mark.parametrize("name", CATEGORIES)
def test_categories_are_dummy_coded_in_their_own_order(name):
    frame, levels = CATEGORIES[name]
    model = dl.regression(frame, "y", ["x"])
    check(dicts(model)[1:], [{"term": f"x={v}", "estimate": i * math.log(3)} for i, v in enumerate(levels)])
    assert [row["bin_label"] for row in dicts(dl.woe(frame, "y", "x"))] == list(levels)
    assert [row["probability"] for row in dicts(dl.predictions(frame, model, ["x"]))] == pytest.approx(
        [x / 4 for x in X]
    )


@pytest.mark.parametrize("kinds", [(int, float), (float, int)])
def test_a_category_of_numbers_meets_another_by_value(kinds):
    before, now = (pd.DataFrame({"y": Y * 10, "x": pd.Categorical(np.array(X * 10, kind))}) for kind in kinds)
    model, bins = dl.regression(before, "y", ["x"]), dl.binning(before, "y", ["x"])
    shares = [x / 4 for x in X * 10]
    assert list(dl.predictions(now, model, ["x"]).df().probability) == pytest.approx(shares)
    assert list(sigmoid(dl.woe_transform(now, bins).df().x_woe)) == pytest.approx(shares)
    for found in (dl.psi(before, now, "x"), dl.drift(before, now, ["x"]), dl.drift(before, now, binning=bins)):
        check(dicts(found), [{"psi": 0}])
    check(dl.report(now, reference=before, binning=bins).results["drift"], [{"psi": 0}])


def test_a_model_by_month_scores_its_rows_after_a_trip_through_a_file(tmp_path):
    frame = pd.DataFrame({"y": Y * 2, "x": X * 2, "month": pd.to_datetime(["2026-01", "2026-02"]).repeat(12)})
    dl.regression(frame, "y", ["x"], by="month").df().to_csv(path := tmp_path / "model.csv", index=False)
    found = dl.predictions(frame, path, ["x"], by="month").df().probability
    assert list(found) == pytest.approx([x / 4 for x in X * 2])


def test_a_label_that_holds_nan_gets_advice_that_works():
    frame = pl.DataFrame({"status": [1.0, math.nan, 0.0], "p": [0.9, 0.1, 0.2]})
    with pytest.raises(duckdb.Error, match=r"Pass nullif\(status, 'NaN'\) to leave"):
        dl.auc(frame, "status", "p")
    check(dicts(dl.auc(frame, "nullif(status, 'NaN')", "p")), [{"auc": 1, "n_excluded": 1}])


def test_half_precision_is_read_and_a_type_that_cannot_be_is_named():
    frame = pd.DataFrame({"y": Y, "x": X}, dtype=np.float16)
    for arguments in [(frame, "y", "x"), (pl.from_pandas(frame), "y", "x"), (frame.y, frame.x.to_numpy())]:
        check(dicts(dl.auc(*arguments)), [{"auc": 26 / 36}])
    for wide in (frame.astype({"x": np.longdouble}), pl.from_pandas(frame).cast({"x": pl.Int128})):
        with pytest.raises(dl.LogitError, match=r"cannot read column x, of type \w+128. Cast it"):
            dl.auc(wide, "y", "x")


def test_a_category_of_numbers_is_a_number_as_a_label_or_group():
    frame = pd.DataFrame({"y": pd.Categorical(Y), "p": X, "g": pd.Categorical([5] * 12)})
    check(dicts(dl.auc(frame, "y", "p", by="g")), [{"g": 5, "auc": 26 / 36}])


@pytest.mark.parametrize(
    ("usual", "finer"), [(0, 0.4), (Decimal("0.0"), Decimal("0.00004")), (Decimal(0), 0.4), (0, "0.4")]
)
def test_a_rare_finer_value_in_an_object_column_is_not_rounded(usual, finer):
    scores = pd.Series([usual] * 5001 + [finer] + [usual] * 5000, dtype=object)
    frame = pd.DataFrame({"y": scores.index == 5001, "p": scores})
    assert dicts(dl.auc(frame, "y", "p"))[0]["auc"] == dicts(dl.auc(frame.y, frame.p))[0]["auc"] == 1


def test_columns_that_duckdb_cannot_read():
    frame = pd.DataFrame({"y": Y, "x": X, "span": pd.interval_range(0, 12), "sparse": pd.arrays.SparseArray(X)})
    frame = frame.assign(month=pd.period_range("2026-01", periods=2, freq="M").repeat(6), other=[object()] * 12)
    model = dl.regression(frame, "y", ["sparse"])
    assert dicts(model)[1]["estimate"] == dicts(dl.regression(frame, "y", ["x"]))[1]["estimate"] == SLOPE
    assert [row["month"] for row in dicts(dl.auc(frame, "y", "x", by="month"))] == ["2026-01", "2026-02"]
    assert dl.predictions(frame, model, ["sparse"]).columns == [*frame.columns, "probability"]
    assert len(dl.screen(frame, "y")) == 5


def test_digits_that_were_made_text_stay_a_category_unless_they_are_many():
    frame = pd.DataFrame({"y": Y * 5, "few": map(str, X * 5), "many": map(str, range(60))})
    assert [row["term"] for row in dicts(dl.regression(frame, "y", ["few"]))][1:] == ["few=1", "few=2", "few=3"]
    with pytest.raises(dl.LogitError, match="many is text, but holds 60 different whole numbers"):
        dl.regression(frame, "y", ["many"])
    assert len(dl.regression(frame, "y", ["many"], categorical=["many"])) == 61
    with pytest.raises(dl.LogitError, match="many is mostly numbers, but is text because of 'refused'"):
        dl.iv(frame.replace("7", "refused"), "y", "many")
