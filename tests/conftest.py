import os
import shutil
import zlib
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import duckdb_logit as dl
from duckdb_logit import calling
from duckdb_logit.backends.in_duckdb import InDuckDB

pytest.register_assert_rewrite("support", "harness")

import engines  # noqa: E402
import warehouses  # noqa: E402
from harness import Way  # noqa: E402
from support import ROOT, need, unavailable  # noqa: E402

REFERENCE = Path(ROOT).parent / "shared" / "reference"


def _is_slow(item):
    return item.get_closest_marker("slow") or {"postgres", "spark", "engine"} & set(item.fixturenames)


def pytest_collection_modifyitems(config, items):
    """A bare `pytest` runs what is marked quick, and one case of every other test that is not slow."""
    if config.args_source == config.ArgsSource.ARGS or config.option.keyword or config.option.markexpr:
        return
    shuffled = sorted(items, key=lambda item: zlib.crc32(item.nodeid.encode()))
    chosen = {item.nodeid.partition("[")[0]: item for item in shuffled if not _is_slow(item)}
    kept = {*chosen.values(), *(item for item in items if item.get_closest_marker("quick"))}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def pytest_terminal_summary(terminalreporter, config):
    if config.args_source != config.ArgsSource.ARGS:
        terminalreporter.line("`pytest tests` runs every case of every test, the slow ones too.")


@pytest.fixture(scope="session")
def installed():
    connection = duckdb.connect()
    dl.install(connection)
    return connection


@pytest.fixture
def con(installed):
    """A fresh connection with the pure-SQL macros alone. Tests keep to temporary objects."""
    with installed.cursor() as cursor:
        yield cursor


@pytest.fixture(scope="session")
def registered():
    """A connection with the NumPy kernels."""
    return dl.connect()


@pytest.fixture
def reference(con):
    """Loads a public data set as a table of the same name, and gives it as a frame."""
    if not REFERENCE.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no public reference data in {REFERENCE}")

    def load(name):
        path = str(REFERENCE / f"{name}.csv")
        con.execute(f"CREATE TEMP TABLE {name} AS FROM read_csv(?)", [path])
        return pd.read_csv(path)

    return load


@pytest.fixture
def way(request, con, registered, monkeypatch):
    if request.param == "duckdb":
        monkeypatch.setattr(calling, "LOCAL", [InDuckDB])
    return Way(request.param, con if request.param == "sql" else registered, monkeypatch)


@pytest.fixture(scope="session")
def postgres():
    need("psycopg")
    if not engines.postgres_programs():
        unavailable("PostgreSQL's server is not installed")
    with engines.postgres() as con:
        yield warehouses.Postgres(con)


@pytest.fixture(scope="session")
def spark():
    need("pyspark")
    if not shutil.which("java"):
        unavailable("Java is not installed")
    with engines.spark() as con:
        yield warehouses.Spark(con)


@pytest.fixture(params=["postgres", "spark"])
def engine(request):
    return request.getfixturevalue(request.param)
