from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from alembic.command import check
from alembic.script import ScriptDirectory

from hinsight.storage.database import open_engine
from hinsight.storage.migrating import REVISIONS, alembic_config, migrate
from hinsight_core.errors import Conflict
from tests.services import command, new_database


def check_migrations(url):
    engine = open_engine(url)
    try:
        with engine.begin() as connection:
            check(alembic_config(connection))
    finally:
        engine.dispose()


def test_modules_are_named_for_their_revisions():
    newest_first = ScriptDirectory.from_config(alembic_config(None)).walk_revisions()
    assert [each.revision for each in newest_first] == REVISIONS[::-1]


def test_migrations_give_the_tables_that_the_code_expects(database_url):
    check_migrations(database_url)
    with psycopg.connect(database_url) as connection:
        connection.execute("ALTER TABLE graphs ADD stray text")
    with pytest.raises(Exception, match="stray"):
        check_migrations(database_url)


def test_processes_may_migrate_at_once(postgres_url):
    url = new_database(postgres_url)

    def exit_code(_):
        with command("migrate", database_url=url) as process:
            return process.wait(120)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(exit_code, range(3))) == [0, 0, 0]
    check_migrations(url)


def test_a_newer_database_is_refused(database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(Conflict, match="newer hinsight"):
        migrate(database_url)
