"""What must hold for every public macro, and for its helper on every backend.

A macro that is missing from the tables of harness.py fails the first test.
"""

import re

import duckdb
import oracles
import pandas as pd
import pytest
from harness import (
    AGGREGATES,
    APPLIED,
    BASE,
    HOSTILE,
    OTHERS,
    SETTINGS,
    TABLE_MACROS,
    WAYS,
    Table,
    call,
    every_aggregate,
    every_macro,
    every_way,
    expected,
    load,
    same,
    sample,
    typed,
    with_model,
)
from support import check, dicts, one, rows

import duckdb_logit as dl
from duckdb_logit.macros import macros


@pytest.fixture(scope="module")
def data():
    return with_model(sample(1))


@pytest.fixture
def loaded(con, data):
    load(con, *data)
    return con


def test_every_public_macro_is_covered_and_has_a_helper():
    public = {(macro.name.removeprefix("logit_"), macro.is_table) for macro in macros() if macro.is_public}
    tables = {*TABLE_MACROS, *APPLIED}
    assert public == {(name, True) for name in {*tables, "help"}} | {(name, False) for name in {*AGGREGATES, *OTHERS}}
    assert tables <= set(dl.__all__)


@every_way
@pytest.mark.parametrize("weights", [pytest.param("none", marks=pytest.mark.quick), "whole", "fractional"])
def test_equals_the_oracle(way, name, weights):
    d = sample(len(weights))
    d, model = with_model(d.assign(w={"none": 1, "whole": d.w, "fractional": d.w * 0.37 + d.q}[weights]))
    load(way.con, d, model)
    same(way.with_no_fallback()(name, **({} if weights == "none" else {"weight": "w"})), expected(name, d))


@every_way
def test_row_order_threads_and_settings_change_nothing(way, name, data):
    with duckdb.connect(config={"threads": 1}) as con:
        dl.install(con)
        way.con = con
        for setting in SETTINGS:
            con.execute(f"SET {setting}")
        load(con, data[0].sample(frac=1, random_state=0), data[1])
        same(way(name, weight="w"), expected(name, data[0]))
        same(way(name, by="g", weight="w"), [{"g": 1} | row for row in expected(name, data[0])])


@every_way
def test_weights_equal_repetition_and_zero_equals_removal(way, name, data):
    d, model = data
    load(way.con, pd.concat([d, sample(2).assign(w=0, fitted=0.5, kind="never")]), model)
    weighted = way.with_no_fallback()(name, weight="w")
    load(way.con, d.loc[d.index.repeat(d.w)], model)
    same(way.with_no_fallback()(name), weighted)


@every_way
def test_a_group_equals_its_own_subset(way, name):
    parts = [with_model(sample(seed)) for seed in (3, 4, 5)]
    d, model = (
        pd.concat(frames).assign(g=lambda f: f.g.astype("Int64").replace(3, None))
        for frames in zip(*parts, strict=True)
    )
    load(way.con, d, model)
    wanted = [{"g": g} | row for g, index in [(4, 1), (5, 2), (None, 0)] for row in expected(name, parts[index][0])]
    found = way.with_no_fallback()(name, by="g", weight="w")
    same(found, wanted)
    assert next(iter(found[0])) == "g"


@every_way
def test_rows_with_something_missing_are_left_out_and_counted(way, name, data):
    d, model = data
    use = TABLE_MACROS[name]
    spoiled = [d[:1].assign(w=None)]
    if "y" in use.arguments:
        spoiled.append(d[1:3].assign(y=None))
    if use.required:
        spoiled += [d[3:4].assign(**{use.required: None}), d[4:5].assign(**{use.required: 77})]
    load(way.con, pd.concat([*spoiled, d]).astype({"y": "Int64", "w": "Int64", "p": float, "z": float}), model)
    way.con.execute("UPDATE t SET p = if(p = 77, 'NaN', p), z = if(z = 77, 'NaN', z)")
    found = way(name, weight="w")
    same(found, expected(name, d))
    if "n_excluded" in found[0] and name != "grade_test":
        assert found[0]["n_excluded"] == sum(map(len, spoiled))


@every_way
@pytest.mark.parametrize("names", HOSTILE)
def test_hostile_names(way, name, names, data):
    load(way.con, *data, names)
    found = way.with_no_fallback()(name, names, by="g", weight="w")
    labels = ("term", "feature", "other", "candidate", *["score"] * (name == "compare"))
    same(
        found, [{names["g"]: 1} | {k: v for k, v in row.items() if k not in labels} for row in expected(name, data[0])]
    )


@pytest.mark.parametrize(("name", "way"), [pair for pair in WAYS if pair[1] in ("sql", "numpy")], indirect=["way"])
def test_numbers_held_in_variants_are_read_as_numbers(way, name, data):
    d, model = data[0].assign(w=data[0].w * 0.37), data[1]
    load(way.con, d, model)
    for column in ["y", "p", "q", "z", "w", "fitted", "g"]:
        way.con.execute(f"ALTER TABLE t ALTER {column} TYPE VARIANT")
    way.con.execute("ALTER TABLE t ALTER x TYPE VARIANT USING if(x = round(x), x::INTEGER::VARIANT, x::VARIANT)")
    same(way(name, by="g", weight="w"), [{"g": 1} | row for row in expected(name, d)])


def test_aggregates_thresholds_and_bins_read_variants_as_numbers(loaded, data):
    d, boxed = data[0], "y::VARIANT, p::VARIANT, weight := (w / 3)::VARIANT"
    for name, table in AGGREGATES.items():
        wanted = getattr(oracles, table)(d.assign(w=d.w / 3))[name]
        assert one(loaded, f"SELECT logit_{name}({boxed}) AS v FROM t")["v"] == pytest.approx(wanted)
    flagged = one(loaded, "FROM logit_confusion('t', y, p, threshold := 0.4::VARIANT)")
    assert flagged["tp"] + flagged["fp"] == (d.p >= 0.4).sum()
    assert one(loaded, "SELECT logit_bin(0.1e0::VARIANT, [0.25]) AS bin") == {"bin": 1}


@every_way
def test_empty_input(way, name, data):
    load(way.con, *data)
    full = way(name)
    way.con.execute("DELETE FROM t")
    found = way(name)
    check(found, [{} for _ in found])
    if len(full) == 1:
        assert [(row["n"], row["n_excluded"], "no rows" in row["note"]) for row in found] == [(0, 0, True)]
    assert way(name, by="g") == []


@every_way
def test_one_class_is_null_with_a_note_and_spares_other_groups(way, name, data):
    d, model = data
    load(way.con, pd.concat([d, d.assign(y=0, g=2)]), model.drop(columns="g"))
    found = way.with_no_fallback()(name, by="g", weight="w")
    same([row for row in found if row["g"] == 1], expected(name, d))
    undefined = [row for row in found if row["g"] == 2]
    check(undefined, [{} for _ in undefined])
    assert undefined
    if column := TABLE_MACROS[name].needs_both:
        assert all(row[column] is None and "no events" in row.get("note", "no events") for row in undefined)


@every_way
def test_bad_labels_and_weights_are_errors_that_name_the_macro(way, name, data):
    load(way.con, *data)
    way.con.execute("UPDATE t SET w = -1, y = 2 WHERE rowid = 40")
    way.con.execute("UPDATE t SET q = 'NaN' WHERE rowid = 41")
    with pytest.raises(duckdb.Error, match=f"logit_{name}: (weight|label) must .* found (-1|2)"):
        way(name, weight="w")
    way.con.execute("UPDATE t SET y = 1 WHERE rowid = 40")
    with pytest.raises(duckdb.Error, match=f"logit_{name}: weight must be finite and not negative, but found nan"):
        way(name, weight="q")


@every_macro
def test_the_helper_equals_the_macro(loaded, registered, name, data):
    use, frames = TABLE_MACROS[name], {"t": data[0], "base": BASE, "model": data[1]}
    arguments = [frames[value] if isinstance(value, Table) else value for value in use.arguments]
    found = getattr(dl, name)(*arguments, by=["g"], con=registered, **typed(name, use.options | {"weight": "w"}))
    wanted = call(loaded, name, by="g", weight="w")
    same(dicts(found), wanted)
    assert found.columns == list(wanted[0])


@every_macro
def test_the_columns_are_the_documented_ones(loaded, name):
    [doc] = [macro.doc for macro in macros() if macro.name == f"logit_{name}" and macro.is_table]
    assert list(call(loaded, name)[0]) == re.findall(r"\w+", re.search(r"Columns:(.*?)Example:", doc, re.DOTALL)[1])


@every_aggregate
@pytest.mark.parametrize("kernels", [False, True])
def test_aggregates_equal_the_oracle_under_rollup(con, registered, name, kernels):
    con = registered if kernels else con
    parts = [sample(6), sample(7), sample(8).assign(y=0)]
    d = pd.concat(parts, ignore_index=True).assign(w=lambda f: f.w * 0.3)
    con.register("_incoming", d.rename(columns={"y": "x", "p": "step", "w": "amounts", "x": "y"}))
    con.execute("CREATE OR REPLACE TEMP TABLE t AS FROM _incoming ORDER BY z")
    con.execute(
        "INSERT INTO t (g, x, step, amounts) VALUES (6, 1, 'NaN', 1), (6, NULL, 1, 1), (6, 1, 1, NULL), (6, 1, 0, 0)"
    )
    found = rows(con, f"SELECT g, logit_{name}(x, step, weight := amounts) AS v FROM t GROUP BY ROLLUP (g) ORDER BY g")
    oracle = getattr(oracles, AGGREGATES[name])
    same([found[0], found[1], found[3]], [{"v": oracle(part)[name]} for part in (d[d.g == 6], d[d.g == 7], d)])
    assert (found[2]["v"] is None) == (name not in ("log_likelihood", "log_loss", "brier"))
    assert one(con, f"SELECT logit_{name}(x, step) AS v FROM t WHERE false") == {"v": None}


@every_aggregate
def test_aggregates_check_their_input(loaded, name):
    for arguments, message in [
        ("y + 1, p", "label must"),
        ("y, 'p'", "score must"),
        ("y, p, weight := -w", "weight must"),
    ]:
        with pytest.raises(duckdb.Error, match=f"logit_{name}: {message}"):
            loaded.execute(f"SELECT logit_{name}({arguments}) FROM t").fetchall()
