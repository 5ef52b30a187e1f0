"""Opens the control store, migrates it, and hands out transactions. Every call may block."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from crucible.model.errors import CrucibleError, InvalidArgumentError, UnavailableError
from crucible.store.control.records import Transaction
from crucible.store.control.schema import METADATA, REVISION, VERSION

BUSY_TIMEOUT_S = 5
HEADROOM_BYTES = 1 << 20


class ControlStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        # A copy on read-only media cannot have the shared-memory file that a write-ahead log needs.
        frozen = path.exists() and not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
        if not path.exists():
            path.touch(0o600)
        uri = f"{path.absolute().as_uri()}?immutable={int(frozen)}"
        self._engine = sa.create_engine(
            "sqlite://", creator=lambda: _connect(uri), poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
        )
        self._migrate()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self, organization_uuid: str | None) -> Iterator[Transaction]:
        """A consistent view of one organization, or with None of them all."""
        with self._transaction("BEGIN") as connection:
            yield Transaction(connection, organization_uuid)

    @contextmanager
    def writing(self, organization_uuid: str | None) -> Iterator[Transaction]:
        """Writers take turns, across processes too, so what one reads stays true until it commits."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield Transaction(connection, organization_uuid)

    def reserve_headroom(self) -> None:
        """Leaves free pages in the file and in its log, so that a failover can still be recorded on a full disk."""
        with suppress(UnavailableError), self._engine.connect() as connection, self._explaining():
            if connection.exec_driver_sql("PRAGMA freelist_count").scalar_one() * 4096 < HEADROOM_BYTES // 2:
                connection.exec_driver_sql(f"CREATE TABLE headroom AS SELECT zeroblob({HEADROOM_BYTES})")
                connection.exec_driver_sql("DROP TABLE headroom")
                connection.exec_driver_sql("PRAGMA wal_checkpoint")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self._explaining(), self._engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.IntegrityError:
            raise
        except sa.exc.DatabaseError as error:
            message = f"cannot use the control store {self._path.name}: {error.orig}"
            raise UnavailableError(message, "CONTROL_STORE_UNAVAILABLE") from error

    def _migrate(self) -> None:
        with self._transaction("BEGIN") as connection:
            is_new = not sa.inspect(connection).has_table(VERSION.name)
            found = "" if is_new else connection.execute(VERSION.select()).scalar_one()
        if found > REVISION:
            raise CrucibleError(
                f"the control store {self._path} has format {int(found)}, "
                f"and this Crucible reads only up to {int(REVISION)}: upgrade it"
            )
        if is_new:
            self._create()
        elif found != REVISION:
            with self._transaction("BEGIN IMMEDIATE") as connection:
                upgrade(connection)

    def _create(self) -> None:
        """What the migrations would make, without the time that it takes to import them."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            if not sa.inspect(connection).has_table(VERSION.name):
                METADATA.create_all(connection)
                connection.execute(VERSION.insert(), {"version_num": REVISION})


def upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", f"{__package__}:migrations")
    command.upgrade(config, "head")


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True)
    # The log is reused from its start well before it outgrows the headroom.
    for setting in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "wal_autocheckpoint=64"):
        connection.execute(f"PRAGMA {setting}")
    return connection


def sqlite_path(url: str) -> Path:
    path = url.removeprefix("sqlite:///")
    if path == url or not path:
        raise InvalidArgumentError("the control store's URL must be sqlite:///PATH")
    if not Path(path).parent.is_dir():
        hint = "" if path.startswith("/") else "; an absolute path takes four slashes, as in sqlite:////var/control.db"
        raise InvalidArgumentError(f"the control store's folder {Path(path).absolute().parent} does not exist{hint}")
    return Path(path)
