"""Databases as operators set them up."""

import asyncio
import time
import uuid

import psycopg
import pytest
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from hinsight.storage import graphs
from hinsight.storage.database import OUTAGES, driver, open_engine
from hinsight.storage.migrating import migrate
from hinsight.worker.queue import open_queue
from hinsight_core.errors import Conflict
from hinsight_core.graph.schema import Schema
from tests.services import new_database


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


@pytest.fixture
def opened():
    engines = []
    yield lambda url: engines.append(open_engine(url)) or engines[-1]
    for engine in engines:
        engine.dispose()


def with_encoding(postgres_url, encoding):
    name = f"test_{uuid.uuid4().hex}"
    run(postgres_url, f"CREATE DATABASE {name} TEMPLATE template0 ENCODING {encoding} LOCALE_PROVIDER libc LOCALE 'C'")
    return make_conninfo(postgres_url, dbname=name)


def test_a_sql_ascii_database_holds_any_text(postgres_url, opened):
    url, schema = with_encoding(postgres_url, "SQL_ASCII"), Schema(("顧客", "café"))
    migrate(url)
    with opened(url).begin() as connection:
        graphs.change(connection, graphs.get_or_create(connection, "shop").id, schema=schema.to_json())
        assert graphs.get(connection, "shop").schema == schema


def test_an_encoding_that_cannot_hold_all_text_is_refused(postgres_url):
    with pytest.raises(Conflict, match="LATIN1, cannot hold all text"):
        migrate(with_encoding(postgres_url, "LATIN1"))


def test_a_role_without_create_is_told_what_to_grant(postgres_url):
    url, role = new_database(postgres_url), f"role_{uuid.uuid4().hex}"
    run(url, f"CREATE ROLE {role} LOGIN")
    with pytest.raises(Conflict, match=r"^[^\n]*permission denied for schema public. Grant this role CREATE[^\n]*$"):
        migrate(make_conninfo(url, user=role))


@pytest.mark.parametrize("version", ["002", "9f2c41d07be3"])
def test_another_alembic_application_is_named_and_the_remedy_works(postgres_url, version):
    url = new_database(postgres_url)
    run(url, f"CREATE TABLE alembic_version AS SELECT '{version}' AS version_num; CREATE SCHEMA apart")
    with pytest.raises(Conflict, match=r"Another application.*\?options=-csearch_path%3DSCHEMA"):
        migrate(url)
    migrate(f"{url}&options=-csearch_path%3Dapart")
    run(url, "SELECT FROM apart.graphs")


def test_a_table_of_the_same_name_is_named(postgres_url):
    url = new_database(postgres_url)
    run(url, "CREATE TABLE models ()")
    with pytest.raises(Conflict, match='"models" already exists'):
        migrate(url)


def test_the_url_has_the_last_word_on_timeouts(postgres_url, opened):
    with opened(f"{postgres_url}&connect_timeout=40").connect() as connection:
        assert driver(connection).info.get_parameters()["connect_timeout"] == "40"


def test_a_connection_that_the_server_closed_for_idling_is_replaced(postgres_url, opened):
    engine = opened(make_conninfo(postgres_url, options="-cidle_session_timeout=300"))
    sessions = set()
    for _ in range(2):
        with engine.connect() as connection:
            sessions.add(connection.scalar(sa.text("SELECT pg_backend_pid()")))
        time.sleep(0.6)
    assert len(sessions) == 2


def test_a_long_statement_is_not_taken_for_a_hang(postgres_url, opened, monkeypatch):
    monkeypatch.setattr("hinsight.storage.connecting._SILENT_SECONDS", 0.1)
    with opened(postgres_url).connect() as connection:
        assert connection.scalar(sa.text("SELECT 1 FROM pg_sleep(0.7)")) == 1


def test_a_write_to_a_server_that_has_turned_read_only_is_an_outage(database_url, opened):
    engine = opened(database_url)
    with pytest.raises(OUTAGES, match="read-only"), engine.connect() as connection:
        connection.execute(sa.text("SET transaction_read_only = on"))
        graphs.get_or_create(connection, "shop")


def test_the_job_queue_opens_during_an_outage_and_works_after_it(database_url, postgres_url):
    name = conninfo_to_dict(database_url)["dbname"]

    async def jobs_after_outage():
        run(postgres_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        async with open_queue(database_url).open_async() as app:
            run(postgres_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
            return list(await app.job_manager.list_jobs_async())

    assert asyncio.run(jobs_after_outage()) == []
