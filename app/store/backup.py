"""Backs up the SQLite database. Postgres has tools of its own."""

import os
import tempfile
from contextlib import closing
from pathlib import Path

from app.errors import Conflict, Invalid, NotFound
from app.settings import Settings
from app.store.database import SQLITE_FILE, Sqlite


def back_up(settings: Settings, folder: Path) -> None:
    source, target = settings.data_dir / SQLITE_FILE, folder / SQLITE_FILE
    if settings.database_url:
        raise Invalid("not_sqlite", "RHYME_DATABASE_URL is set. Back Postgres up with pg_dump.")
    if not source.exists():
        raise NotFound("no_database", f"There is no database at {source}.")
    if target.exists():
        raise Conflict("backup_exists", f"{target} exists already. Choose a new folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # An interrupted copy must never be taken for a backup.
    with closing(Sqlite(source)) as database, tempfile.TemporaryDirectory(dir=folder) as scratch:
        copy = Path(scratch, SQLITE_FILE)
        database.copy_to(copy)
        with copy.open("r+b") as file:
            os.fsync(file.fileno())
        copy.rename(target)
