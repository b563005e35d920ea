"""A backup is a zip of each table in COPY's binary format.

It goes through the service's own driver, so it works with every server and kind of connection that the service does,
whatever the version of pg_dump. The job queue is left out: workers queue unfinished models again by themselves.
"""

import zipfile
from typing import IO, Literal

import psycopg
import sqlalchemy as sa
from psycopg import sql
from pydantic import BaseModel, ValidationError

from hinsight.storage import tables
from hinsight.storage.database import driver, open_engine, snapshot
from hinsight.storage.migrating import REVISIONS, revision_of, upgrade
from hinsight_core.errors import Conflict, InvalidInput, listing

_MANIFEST = "hinsight.json"
_BLOCK_BYTES = 1 << 20
# What is deleted stays out, though no worker may have removed it yet.
_ROWS = {
    "graphs": "true",
    "revisions": "graph_id IS NOT NULL",
    "revision_chunks": "revision_id IN (SELECT id FROM revisions WHERE graph_id IS NOT NULL)",
    "models": "graph_id IS NOT NULL",
    "model_chunks": "model_id IN (SELECT id FROM models WHERE graph_id IS NOT NULL)",
}


class Manifest(BaseModel):
    format: Literal[1] = 1
    schema_revision: str
    # The columns of each table. A table comes after those that it refers to.
    columns: dict[str, list[str]]
    graphs: list[str]


def back_up(url: str, file: IO[bytes]) -> Manifest:
    """Write every graph and model as they were at one instant, while the service runs on."""
    engine = open_engine(url)
    try:
        with snapshot(engine) as connection:
            revision = revision_of(connection)
            if revision is None:
                raise Conflict("The database holds nothing of hinsight's. Check HINSIGHT_DATABASE_URL.")
            if revision != REVISIONS[-1]:
                raise Conflict("The database belongs to another release of hinsight. Back it up with that release.")
            columns = {table: tables.metadata.tables[table].columns.keys() for table in _ROWS}
            manifest = Manifest(schema_revision=revision, columns=columns, graphs=_graph_names(connection))
            with zipfile.ZipFile(file, "w") as archive:
                for table in columns:
                    statement = _copy_statement(
                        "COPY (SELECT {columns} FROM {table} WHERE " + _ROWS[table] + ") TO STDOUT", manifest, table
                    )
                    with (
                        archive.open(table, "w", force_zip64=True) as member,
                        driver(connection).cursor().copy(statement) as rows,
                    ):
                        for block in rows:
                            member.write(block)
                # Last, so that a backup that failed midway cannot pass for a whole one.
                archive.writestr(_MANIFEST, manifest.model_dump_json())
            return manifest
    finally:
        engine.dispose()


def restore(url: str, file: IO[bytes]) -> Manifest:
    """Fill a database that has no graphs, in one transaction. An older release's backup is migrated."""
    engine = open_engine(url)
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
            with engine.begin() as connection:
                _create_tables(connection, manifest.schema_revision)
                for table in manifest.columns:
                    statement = _copy_statement("COPY {table} ({columns}) FROM STDIN", manifest, table)
                    with archive.open(table) as member, driver(connection).cursor().copy(statement) as rows:
                        while block := member.read(_BLOCK_BYTES):
                            rows.write(block)
                # Postgres alters no table whose deferred checks are still pending.
                connection.execute(sa.text("SET CONSTRAINTS ALL IMMEDIATE"))
                upgrade(connection, REVISIONS[-1])
            return manifest
    except (zipfile.BadZipFile, KeyError, ValidationError, psycopg.DataError, psycopg.IntegrityError) as error:
        raise InvalidInput(
            "The file is damaged, cut short, or not made by `hinsight backup`. Nothing was restored."
        ) from error
    finally:
        engine.dispose()


def _create_tables(connection: sa.Connection, revision: str) -> None:
    if revision not in REVISIONS:
        raise Conflict("The backup was made by a newer hinsight; upgrade this one.")
    if revision_of(connection) not in (None, revision):
        raise Conflict("The database was set up by another release than the backup's. Restore into a new database.")
    upgrade(connection, revision)
    connection.execute(sa.text("LOCK TABLE graphs IN EXCLUSIVE MODE"))
    if names := _graph_names(connection):
        raise Conflict(f"The database already holds {listing(names)}. Restore into a new database or data folder.")


def _graph_names(connection: sa.Connection) -> list[str]:
    return sorted(connection.scalars(sa.select(tables.graphs.c.name)))


def _copy_statement(template: str, manifest: Manifest, table: str) -> sql.Composed:
    columns = sql.SQL(", ").join(map(sql.Identifier, manifest.columns[table]))
    return sql.SQL(f"{template} (FORMAT binary)").format(table=sql.Identifier(table), columns=columns)
