"""Runs the examples in the README and the manual. The reference page holds those of the doc comments."""

import re
import runpy
import shlex
import shutil
import subprocess
from decimal import Decimal, InvalidOperation

import pytest
from support import BIN, ROOT, printed

import duckdb_logit as dl
from duckdb_logit.cli import main
from duckdb_logit.reporting.limits import DEFAULTS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def shown(line):
    """The values of a `-- =>` line. Numbers match to their printed digits, and anything else as text."""
    for text in re.findall(r"\[.*?\]|[^, ][^,]*", line):
        try:
            Decimal(text)
            yield printed(text)
        except InvalidOperation:
            yield text


def test_the_reference_page_is_current():
    written = runpy.run_path(str(ROOT / "docs/make_reference.py"))["page"]()
    assert (ROOT / "docs/reference.md").read_text() == written, "run python docs/make_reference.py"


@pytest.mark.parametrize("page", [page for page in PAGES if "-- =>" in page.read_text()], ids=lambda page: page.name)
def test_sql_examples_give_what_they_show(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    with dl.connect() as con:
        for block in blocks(page, "sql"):
            found = con.execute(block).fetchall()
            if lines := re.findall(r"^-- => (.*)", block, flags=re.MULTILINE):
                values = [[float(v) if isinstance(v, int | float | Decimal) else str(v) for v in row] for row in found]
                assert values == [list(shown(line)) for line in lines], block


@pytest.mark.slow
def test_the_reference_examples_run_in_the_bare_shell():
    sql = [path.read_text() for path in sorted((ROOT / "sql").glob("*.sql"))]
    sql += [block for block in blocks(ROOT / "docs/reference.md", "sql") if "logit_binning(" not in block]
    done = subprocess.run([BIN / "duckdb", "-bail", "-csv"], input="\n".join(sql), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "0.59375" in done.stdout


def test_the_python_page_runs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("dbt"))
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(ROOT / "README.md", "python") + blocks(ROOT / "docs/python.md", "python")), {})
    assert "ROC curve" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_the_scorecard_page_runs(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("dbt"))
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page := ROOT / "docs/scorecards.md", "python")), {})
    assert "Holdout AUC" in (tmp_path / "card.html").read_text()
    assert [main(shlex.split(line)[1:]) for line in blocks(page, "sh")[0].splitlines()] == [0, 0]
    assert "FROM risk.applications" in capsys.readouterr().out


@pytest.mark.slow
def test_the_monitoring_page_runs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("dbt"))
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/monitoring.md"
    (tmp_path / "limits.toml").write_text(blocks(page, "toml")[0])
    assert main([*shlex.split(blocks(page, "sh")[0])[1:], "--limits=limits.toml"]) == 0
    assert "amber under 0.72" in (tmp_path / "report.html").read_text()
    listed = re.findall(r"^\| `(\w+)` \|.* \| ([\d.]+) \| ([\d.]+) \|$", page.read_text(), flags=re.MULTILINE)
    assert {name: (float(amber), float(red)) for name, amber, red in listed} == DEFAULTS


def test_the_readmes_commands_give_reports(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("dbt"))
    monkeypatch.chdir(tmp_path)
    monitor, first = re.findall(r"duckdb-logit (report .*)", "".join(blocks(ROOT / "README.md", "sh")))
    assert main(shlex.split(first)) == 0
    assert "Association of scores and outcomes" in capsys.readouterr().out
    assert main(shlex.split(monitor)) == 0
    assert "tenure" in (tmp_path / "report.html").read_text()


@every_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
