"""Registering, installing and removing the macros, and using them from the bare shell and from threads."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import duckdb
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support import BIN, ROOT, need, one, put

import duckdb_logit as dl
from duckdb_logit import session
from duckdb_logit.cli import main
from duckdb_logit.macros import macros

AUC = "WITH t (y, p) AS (VALUES (1, 3), (0, 1), (1, 1), (0, 0)) SELECT auc FROM logit_auc('t', y, p)"


def stored(con):
    sql = "SELECT function_name FROM duckdb_functions() WHERE database_name = current_database() AND NOT internal"
    return {name for (name,) in con.sql(sql).fetchall()}


def shell(*arguments, stdin=""):
    done = subprocess.run(
        [BIN / "duckdb", "-bail", "-csv", "-noheader", *arguments], input=stdin, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("how", ["files", "script"])
def test_the_bare_shell_gets_every_macro(tmp_path, how):
    files = "".join(path.read_text() for path in sorted((ROOT / "sql").glob("*.sql")))
    shell(tmp_path / "a.duckdb", stdin=files if how == "files" else session.script())
    assert shell(tmp_path / "a.duckdb", "-c", AUC) == "0.875\n"
    with duckdb.connect(tmp_path / "a.duckdb") as con:
        assert stored(con) == {macro.name for macro in macros()}
        dl.uninstall(con)
        assert stored(con) == set()


def test_register_works_read_only_and_stores_nothing(tmp_path):
    duckdb.connect(tmp_path / "a.duckdb").close()
    with dl.connect(tmp_path / "a.duckdb", read_only=True) as con:
        dl.register(con)
        assert (one(con, AUC)["auc"], stored(con)) == (0.875, set())


def test_register_inside_a_transaction_leaves_it_open_and_survives_its_rollback():
    with duckdb.connect() as con:
        con.execute("BEGIN; CREATE TABLE t AS SELECT 1 AS y, 0.5 AS p")
        assert dl.auc("t", "y", "p", con=con).fetchall()[0][0] == 1
        con.execute("ROLLBACK")
        dl.register(con)
        assert one(con, AUC)["auc"] == 0.875


@pytest.mark.slow
def test_install_needs_no_python_afterwards_even_from_a_registered_connection(tmp_path):
    with dl.connect(tmp_path / "a.duckdb") as con:
        dl.install(con)
        con.execute("CREATE TABLE t AS SELECT i % 2 AS y, i AS p FROM range(40000) r(i)")
        con.execute(
            "CREATE VIEW v AS SELECT concordant, (SELECT logit_ks(y, p) > 0 FROM t) FROM logit_association('t', y, p)"
        )
    assert shell("-readonly", tmp_path / "a.duckdb", "-c", "FROM v") == f"{20000 * 20001 // 2},true\n"
    comment = "SELECT comment FROM duckdb_functions() WHERE function_name = 'logit_metrics'"
    assert "The headline metrics" in shell(tmp_path / "a.duckdb", "-c", comment)


@pytest.mark.slow
def test_install_upgrades_its_own_macros_and_leaves_the_users_alone():
    with duckdb.connect() as con:
        con.execute("CREATE MACRO logit_fit(x) AS x; CREATE MACRO _logit_mine(x) AS x; CREATE TABLE logit_auc (a INT)")
        dl.install(con)
        con.execute(f"CREATE VIEW v AS {AUC}")
        con.execute("CREATE MACRO _logit_retired(x) AS x; COMMENT ON MACRO _logit_retired IS 'duckdb_logit 0123'")
        con.execute("CREATE OR REPLACE MACRO _logit_c(a, b, c) AS 0; DROP MACRO TABLE logit_roc")
        dl.install(con)
        dl.install(con)
        assert stored(con) == {macro.name for macro in macros()} | {"logit_fit", "_logit_mine"}
        assert one(con, "FROM v")["auc"] == 0.875
        dl.uninstall(con)
        assert stored(con) == {"logit_fit", "_logit_mine"}
        assert con.sql("FROM logit_auc").fetchall() == []


@pytest.mark.parametrize("how", ["copy", "export"])
@pytest.mark.slow
def test_a_database_moves_with_its_views_as_the_docs_say(tmp_path, how):
    with duckdb.connect(tmp_path / "old.duckdb") as con:
        dl.install(con)
        con.execute(f"CREATE VIEW v AS {AUC}")
    with duckdb.connect(tmp_path / "old.duckdb") as con:
        con.execute(
            f"EXPORT DATABASE '{tmp_path}/dump'"
            if how == "export"
            else f"ATTACH '{tmp_path}/moved.duckdb'; COPY FROM DATABASE old TO moved"
        )
    with duckdb.connect(tmp_path / "moved.duckdb") as con:
        if how == "export":
            schema = tmp_path / "dump" / "schema.sql"
            schema.write_text(re.sub(r"(?m)^CREATE MACRO _?logit_.*", "", schema.read_text()))
            dl.install(con)
            con.execute(f"IMPORT DATABASE '{tmp_path}/dump'")
        assert one(con, "FROM v")["auc"] == 0.875


def test_install_refuses_to_overwrite_a_users_macro():
    with duckdb.connect() as con:
        con.execute("CREATE MACRO logit_gini(a) AS 2 * a - 1")
        with pytest.raises(dl.LogitError, match="its own macro named logit_gini"):
            dl.install(con)
        dl.uninstall(con)
        assert stored(con) == {"logit_gini"}


@pytest.mark.slow
def test_install_is_atomic_and_joins_an_open_transaction(monkeypatch):
    with duckdb.connect() as con:
        con.begin()
        dl.install(con)
        con.rollback()
        assert stored(con) == set()
        monkeypatch.setattr(
            session, "script", lambda schema, real=session.script: real(schema) + "SELECT error('disk full')"
        )
        with pytest.raises(duckdb.Error, match="disk full"):
            dl.install(con)
        assert stored(con) == set()


def test_the_other_librarys_names_stay_free():
    taken = {"logit_fit", "logit_predict", "logit_predict_ci", "logit_evaluate", "logit_summary", "logit_influence"}
    assert not taken & {macro.name for macro in macros()}


@pytest.mark.slow
def test_eight_threads_on_their_own_cursors():
    random = np.random.default_rng(0)
    y, p = random.random(320_000) < 0.3, random.random(320_000)
    with duckdb.connect() as con:
        put(con, "incoming", y=y, p=p, part=np.arange(320_000) % 8)
        con.execute("CREATE TABLE t AS FROM incoming")

        def auc(part):
            with con.cursor() as cursor:
                return dl.auc(cursor.sql(f"FROM t WHERE part = {part}"), "y", "p").fetchall()[0][2]

        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(auc, range(8))) == pytest.approx([roc_auc_score(y[i::8], p[i::8]) for i in range(8)])


def test_a_failed_or_interrupted_call_leaves_the_connection_usable_and_the_database_unchanged():
    with dl.connect() as con:
        con.execute("CREATE VIEW t AS SELECT i % 3 AS y, hash(i) / 1e19 AS p FROM range(100000000000) r(i)")
        with pytest.raises(duckdb.Error, match="label must be"):
            con.execute("FROM logit_metrics('t', y, p)").fetchall()
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(lambda: dl.metrics("t", "y = 1", "p", con=con).fetchall())
            while not wait([running], 0.5).done:
                con.interrupt()
        assert isinstance(running.exception(), duckdb.InterruptException)
        assert one(con, AUC)["auc"] == 0.875
        assert con.sql("SELECT name FROM (SHOW ALL TABLES)").fetchall() == [("t",)]


def test_importing_loads_no_heavy_library():
    code = "import sys, duckdb_logit; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "jinja2", "dbt", "pyspark", "psycopg", "pandas", "sqlglot"} & set(loaded)


def test_a_small_call_does_not_load_pandas():
    code = """import sys, duckdb_logit as dl
print(dl.auc("examples/churn.csv", "churn", "p").fetchall()[0][0], "pandas" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["3000", "False"]


def test_a_bad_label_gets_its_own_error_inside_a_transaction():
    with dl.connect() as con:
        con.execute("BEGIN; CREATE TABLE t AS SELECT 256 * i + 1 AS y, i AS p FROM range(2) r(i)")
        with pytest.raises(duckdb.Error, match="label must be 0, 1 or boolean, but found 257"):
            dl.auc("t", "y", "p", con=con)


@pytest.mark.parametrize("how", ["install", "files", "dbt"])
@pytest.mark.slow
def test_a_file_of_duckdb_1_keeps_its_format(tmp_path, how):
    path, version = (
        tmp_path / "old.duckdb",
        "SELECT tags['storage_version'] FROM duckdb_databases() WHERE path NOT NULL",
    )
    shell("-c", f"ATTACH '{path}' (STORAGE_VERSION 'v1.0.0'); CREATE TABLE old.t AS SELECT 1 AS y")
    before = shell(path, "-c", version)
    if how == "files":
        shell(path, stdin="".join(file.read_text() for file in sorted((ROOT / "sql").glob("*.sql"))))
    elif how == "install":
        with duckdb.connect(path) as con:
            dl.install(con)
    else:
        need("dbt")
        from dbt.adapters.duckdb.credentials import DuckDBCredentials

        from duckdb_logit.dbt import Plugin

        plugin = Plugin("duckdb_logit", {}, DuckDBCredentials(database="old", path=str(path)))
        with duckdb.connect(path) as con, con.cursor() as cursor:
            plugin.configure_connection(con)
            plugin.configure_cursor(cursor)
    assert shell(path, "-c", version) == before == "v1.0.0+\n"
    with duckdb.connect(path) as con:
        assert stored(con) == {macro.name for macro in macros()}
        for macro in (macro for macro in macros() if macro.is_public and macro.name != "logit_binning"):
            assert con.execute(macro.doc.partition("Example:")[2].partition("=>")[0]).fetchall()


def test_temporary_macros_load_into_a_read_only_database(tmp_path, capsys):
    shell(tmp_path / "a.duckdb", "-c", "CREATE TABLE kept AS SELECT 1 AS a")
    assert main(["sql", "--temporary"]) == 0
    script = capsys.readouterr().out + AUC + "; SELECT count(description) > 40 FROM logit_help();"
    assert shell("-readonly", tmp_path / "a.duckdb", stdin=script) == "0.875\ntrue\n"


def test_a_users_macro_that_only_names_a_logit_column_is_kept():
    with duckdb.connect() as con:
        con.execute("CREATE MACRO logit_predictions() AS TABLE SELECT 1 AS raw_logit_score, 2 AS _logit_own")
        with pytest.raises(dl.LogitError, match="its own macro named logit_predictions"):
            dl.install(con)
        dl.uninstall(con)
        assert con.sql("FROM logit_predictions()").fetchall() == [(1, 2)]


def test_the_files_load_in_the_same_order_in_a_locale_that_ignores_punctuation():
    names = sorted(path.name for path in (ROOT / "sql").glob("*.sql"))
    assert names == sorted(names, key=lambda name: name.replace("_", "").replace(".", ""))
