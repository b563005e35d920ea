"""The commands that back the database up and restore it. They go to the database, and not through the API."""

import os
from pathlib import Path
from typing import Annotated

import typer

from hinsight.cli.data import destination_of, source_of
from hinsight.cli.service import DataDir
from hinsight_core.errors import NotFound, listing

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="Where to save it, or - for standard output.")], data_dir: DataDir = None
) -> None:
    """Save every graph and model to one file.

    The service may be running or stopped.
    """
    from hinsight.cli import starting
    from hinsight.client.files import saved_as
    from hinsight.storage.backup import back_up
    from hinsight.storage.embedded import has_embedded_database

    settings = starting.load_settings(data_dir=data_dir)
    if not settings.database_url and not has_embedded_database(settings.data_dir):
        raise NotFound(f"There is no database in {settings.data_dir}. Give --data-dir, or set HINSIGHT_DATABASE_URL.")
    with starting.database(settings) as url:
        # The file holds everything that the keys protect.
        os.umask(0o077)
        with saved_as(destination_of(file)) as opened:
            manifest = back_up(url, opened)
    typer.echo(f"Backed up these graphs, with their models: {listing(manifest.graphs)}", err=True)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A backup, or - for standard input.")], data_dir: DataDir = None
) -> None:
    """Load a backup into a database that has no graphs."""
    from hinsight.cli import starting
    from hinsight.client.bodies import seekable_file
    from hinsight.storage.backup import restore

    with seekable_file(source_of(file)) as opened, starting.database(starting.load_settings(data_dir=data_dir)) as url:
        manifest = restore(url, opened)
    typer.echo(f"Restored these graphs, with their models: {listing(manifest.graphs)}", err=True)
