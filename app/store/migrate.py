"""Brings a database's schema up to date."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from app.errors import Unavailable
from app.store.database import Database


def migrate(database: Database) -> None:
    """All or nothing, and safe when several processes start at once."""
    config = Config()
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    with database.write() as connection:
        database.lock_schema(connection)
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            detail = f"The database is from a newer Rhyme, or from another program: {error}"
            raise Unavailable("unknown_schema", detail) from None
