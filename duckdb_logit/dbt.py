"""A dbt-duckdb plugin that installs the macros. In a profile: `plugins: [{module: duckdb_logit.dbt}]`."""

from dbt.adapters.duckdb.plugins import BasePlugin

from .session import Connection, install


class Plugin(BasePlugin):
    """The macros are stored, not registered, so that every thread sees them and the views work outside dbt."""

    def configure_connection(self, conn: Connection) -> None:
        install(conn)
