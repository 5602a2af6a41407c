"""Small tools that the tests share."""

import importlib.util
import math
import os
import signal
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
#: Three levels, with four rows each and 1, 2 and 3 events.
LEVELS = [(x, int(i < x)) for x in (1, 2, 3) for i in range(4)]
SLOPE = pytest.approx(math.log(3))


def put(con, name="t", **columns):
    """Creates a temporary table from lists or arrays."""
    con.register("_incoming", pa.table(columns))
    con.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM _incoming")
    con.unregister("_incoming")


def dicts(relation):
    return relation.to_dicts()


def rows(con, sql):
    result = con.execute(sql)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def one(con, sql):
    [row] = rows(con, sql)
    return row


def column(con, sql, name):
    return [row[name] for row in rows(con, sql)]


def printed(text):
    """Matches a published figure to its printed digits."""
    return pytest.approx(float(text), abs=0.5001 * 10.0 ** Decimal(text).as_tuple().exponent, rel=0)


def check(found, expected, rel=1e-9, abs=1e-11):
    """Asserts that a row, or each of a list of rows, has the expected values. It may have other columns too."""
    if isinstance(expected, list):
        assert len(found) == len(expected)
        for found_row, expected_row in zip(found, expected, strict=True):
            check(found_row, expected_row, rel, abs)
        return
    assert not any(isinstance(value, float) and math.isnan(value) for value in found.values())
    wanted = {
        name: pytest.approx(value, rel=rel, abs=abs) if isinstance(value, float) else value
        for name, value in expected.items()
    }
    assert {name: found[name] for name in expected} == wanted


def after_ctrl_c(script, *arguments, started, delay, timeout):
    """What a script prints after Ctrl-C, which comes `delay` seconds after its line `started`."""
    with subprocess.Popen([sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == started
            time.sleep(delay)
            child.send_signal(signal.SIGINT)
            return child.communicate(timeout=timeout)[0]
        finally:
            child.kill()


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def need(module):
    """Skips without an optional library, except in CI, where nothing may skip."""
    if importlib.util.find_spec(module) is None:
        unavailable(f"{module} is not installed")


def unavailable(reason):
    if os.environ.get("DUCKDB_LOGIT_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)
