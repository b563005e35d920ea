from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from hinsight.storage.migrating import check_migrations, migrate
from hinsight_core.errors import Conflict
from tests.services import command, new_database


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
