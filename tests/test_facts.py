"""Facts that the macros read from the text of a type. If DuckDB prints types differently, these say what broke."""

import pytest

from duckdb_logit.macros import macros


def entry(label="y", value="p", by="NULL", weight="1", extra="NULL"):
    table = "(SELECT 1 AS y, 0.5 AS p, 'a' AS g, 1 AS \"1\")"
    written = f"SELECT {by}, {label}, {value}, {extra}, coalesce({weight}) FROM {table}"
    return f"(WITH t AS ({written}) FROM _logit_entry('test', 't'))"


def costs(fn):
    rows = entry(extra=f"{{'fp': 1, 'fn': {fn}}}")
    return f"WITH _logit_rows AS {rows} SELECT _logit_unit_costs('_logit_rows')"


def grouped(by):
    return f"SELECT _logit_grouped_by_string(shown) FROM (SELECT {{'a': 1}} AS own, {by} FROM (SELECT 1 AS g)) AS shown"


def of_each(fact, values):
    return "SELECT " + ", ".join(f"_logit_{fact}({value})" for value in values.split())


#: What breaks, and queries in which the fact must hold and must not.
FACTS = {
    "ungrouped": (
        "every result would gain or lose its group column",
        f"SELECT _logit_ungrouped(grp) FROM {entry()}",
        f"SELECT _logit_ungrouped(grp) FROM {entry(by='NULL::INTEGER')}",
    ),
    "unweighted": (
        "weights would be ignored, or plain counts no longer used",
        f"SELECT _logit_unweighted(arguments) FROM {entry()}",
        f"""SELECT _logit_unweighted(arguments) FROM {entry(weight='"1"')}""",
    ),
    "unit_costs": ("costs would be ignored, or always summed", costs(1), costs(11)),
    "is_categorical": (
        "categories would be binned as numbers, or the reverse",
        "SELECT _logit_is_categorical(COLUMNS(*)) FROM (SELECT 'a' AS a, 'a'::ENUM('a') AS b, true AS c, [1] AS d)",
        "SELECT _logit_is_categorical(COLUMNS(*)) FROM (SELECT 1 AS a, 1.5 AS b, DATE '2026-01-01' AS c)",
    ),
    "is_text": (
        "levels would be matched by the wrong rule",
        of_each("is_text", "'a' 'a'::ENUM('a')"),
        of_each("is_text", "1 ['a'] NULL true"),
    ),
    "is_whole": (
        "fractional weights would be rounded, or counts no longer whole",
        of_each("is_whole", "1 1::UBIGINT 1::HUGEINT true"),
        of_each("is_whole", "1.0 1e0 to_days(1) NULL"),
    ),
    "is_instant": (
        "dates would all fall in one cell, and get the wrong advice",
        of_each("is_instant", "today() now() now()::TIMESTAMP_NS"),
        of_each("is_instant", "1 '1:00'::TIME [now()]"),
    ),
    "is_span": (
        "drift would take each length of time for a category",
        of_each("is_span", "to_days(1) '1:00'::TIME"),
        of_each("is_span", "1 now() [to_days(1)]"),
    ),
    "misread": (
        "a line of spaces or a short header would get a misleading error, or a title would not be skipped",
        of_each("misread", "{'x;y':'a'} {'column0':1,'column1':0.5e0}"),
        of_each("misread", "{'x':1,'y':1} {'column0':1,'y':1}"),
    ),
    "short_header": (
        "names could stand over the wrong columns",
        of_each("short_header", "{'p':1,'y':1,'column2':'a'}"),
        of_each("short_header", "{'column0':1,'y':1} {'column0':1,'column1':1}"),
    ),
    "outsized": (
        "values that a DOUBLE cannot keep apart would tie",
        "SELECT _logit_outsized(1::BIGINT, 2 ^ 53), _logit_outsized(1::DECIMAL(20, 10), 1e5)",
        "SELECT _logit_outsized(1e0, 2 ^ 53), _logit_outsized(1::DECIMAL(20, 10), 1e4)",
    ),
    "has_string": (
        "a quoted name would be binned as a constant",
        f"""SELECT _logit_has_string(arguments) FROM {entry(value="'g'")}""",
        f"SELECT _logit_has_string(arguments) FROM {entry(value='g')}",
    ),
    "grouped_by_string": ("a quoted `by` would make one group", grouped("'g'"), grouped("g")),
    "any_renamed": (
        "a group column could take a result column's name",
        "SELECT _logit_any_renamed(r) FROM (SELECT 1 AS n, 2 AS n) AS r",
        "SELECT _logit_any_renamed(r) FROM (SELECT 1 AS n, 2 AS m) AS r",
    ),
    "quoted_cluster": (
        "a quoted name would make one cluster",
        "SELECT _logit_quoted_cluster(arguments) FROM " + entry(extra="struct_pack(p, _logit_cluster := 'g')"),
        "SELECT _logit_quoted_cluster(arguments) FROM " + entry(extra="struct_pack(p, _logit_cluster := g)"),
    ),
    "last_renamed": (
        "a table's own probability could pass for the model's",
        "SELECT _logit_last_renamed(r, 'probability') FROM (SELECT 1e0 AS probability, 1e0 AS probability) AS r",
        "SELECT _logit_last_renamed(r, 'probability') FROM (SELECT 1e0 AS probability_1, 1e0 AS probability) AS r",
    ),
}


@pytest.mark.parametrize("name", [m.name.removeprefix("_logit_") for m in macros() if m.file == "0_facts"])
def test_each_fact_is_read_rightly(con, name):
    consequence, holds, fails = FACTS[name]
    assert (all(con.sql(holds).fetchall()[0]), any(con.sql(fails).fetchall()[0])) == (True, False), consequence
