import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import IntegrityError

from crucible.model.errors import CrucibleError, UnavailableError
from crucible.store.control import schema
from crucible.store.control.database import ControlStore, upgrade
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.run_pb2 import Run


@pytest.fixture
def store(tmp_path):
    with closing(ControlStore(tmp_path / "a b?c.sqlite")) as store:
        yield store


def test_the_migrations_make_the_schema_that_the_code_uses():
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as connection:
        upgrade(connection)
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.METADATA) == []


def test_a_newer_format_is_refused(store, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a b?c.sqlite")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '0999'")
    with pytest.raises(CrucibleError, match=r"has format 999.*upgrade it"):
        ControlStore(tmp_path / "a b?c.sqlite")


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (file := tmp_path / "control.sqlite").write_text("not a database" * 100)
    with pytest.raises(UnavailableError, match="not a database"):
        ControlStore(file)
    assert file.read_text() == "not a database" * 100


def test_the_store_itself_allows_one_active_run_on_an_interlay(store):
    def add(*states):
        with store.writing("org") as transaction:
            transaction.add(Endpoint(name="marker"))
            for state in states:
                transaction.add(Run(interlay_uuid="shop", state=state))

    with pytest.raises(IntegrityError):
        add("RUN_STATE_RUNNING", "RUN_STATE_PAUSED")
    add("RUN_STATE_RUNNING", "RUN_STATE_ENDED", "RUN_STATE_ENDED")
