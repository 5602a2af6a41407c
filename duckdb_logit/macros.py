"""Reads the macros and their doc comments from the SQL files."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries the folder inside the package; a checkout has it alongside.
SQL_FOLDER = PACKAGE / "sql" if (PACKAGE / "sql").is_dir() else PACKAGE.parent / "sql"

_DEFINITION = re.compile(
    r"^(?P<doc>(?:---.*\n)*)(?P<sql>CREATE OR REPLACE MACRO (?P<name>\w+)(?s:.*?));$", flags=re.MULTILINE
)
_PARTS = re.compile(r"\((?P<parameters>.*?)\)\s+AS(?P<table>\s+TABLE\b)?\s(?P<body>.*)", flags=re.DOTALL)
_CALL = re.compile(r"\b_?logit_\w+(?=\s*\()")


@dataclass(frozen=True)
class Macro:
    """One CREATE MACRO statement."""

    name: str
    parameters: str
    is_table: bool
    body: str
    sql: str
    doc: str
    file: str

    @property
    def is_public(self) -> bool:
        return not self.name.startswith("_")

    @property
    def kind(self) -> str:
        """What DROP and COMMENT ON call it."""
        return "MACRO TABLE" if self.is_table else "MACRO"


def read(path: Path) -> list[Macro]:
    """The macros of one file, in order."""
    found = []
    for match in _DEFINITION.finditer(path.read_text(encoding="utf-8")):
        parts = _PARTS.search(match["sql"])
        assert parts is not None
        found.append(
            Macro(
                name=match["name"],
                parameters=" ".join(parts["parameters"].split()),
                is_table=bool(parts["table"]),
                body=parts["body"],
                sql=match["sql"],
                doc=re.sub(r"^--- ?", "", match["doc"], flags=re.MULTILINE).strip(),
                file=path.stem,
            )
        )
    return found


@cache
def macros() -> tuple[Macro, ...]:
    """Every pure-SQL macro, in the order that they must be created."""
    return tuple(macro for path in sorted(SQL_FOLDER.glob("*.sql")) for macro in read(path))


@cache
def _bodies() -> dict[str, list[str]]:
    """An aggregate and a table macro may share a name."""
    found: dict[str, list[str]] = {}
    for macro in macros():
        found.setdefault(macro.name, []).append(macro.sql)
    return found


@cache
def _with_callees(name: str) -> frozenset[str]:
    bodies = _bodies().get(name, [])
    callees = {callee for body in bodies for callee in _CALL.findall(body)} - {name}
    return frozenset([name] * bool(bodies)).union(*map(_with_callees, callees))


def needed(sql: str) -> frozenset[str]:
    """The names of the macros that some SQL calls, and that those call in turn."""
    return frozenset[str]().union(*map(_with_callees, _CALL.findall(sql.lower())))
