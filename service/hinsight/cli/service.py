"""The commands that run the service or a part of it."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

Host = Annotated[
    str | None, typer.Option(help="Address to listen on. Any but loopback needs keys. [default: 127.0.0.1]")
]
Port = Annotated[int | None, typer.Option(help="Port to listen on. [default: 8000]")]
Workers = Annotated[int | None, typer.Option(help="Number of API processes. [default: 1]")]
DataDir = Annotated[Path | None, typer.Option(help="Folder for the embedded database and the cache of models.")]


@app.command()
def serve(host: Host = None, port: Port = None, data_dir: DataDir = None, workers: Workers = None) -> None:
    """Run the whole service.

    That is the API, a worker and, unless HINSIGHT_DATABASE_URL is set, Postgres.
    """
    from hinsight.cli import starting

    settings = starting.load_settings(host=host, port=port, data_dir=data_dir, workers=workers)
    with starting.until_stopped(), starting.whole_service(settings) as url:
        print(f"hinsight is ready at {url}, with its data in {settings.data_dir}. Ctrl-C stops it.", file=sys.stderr)
        starting.wait_for_ever()


@app.command()
def demo(
    file: Annotated[Path | None, typer.Argument(help="Your edges. Without a file, a shop is generated.")] = None,
    params: Annotated[str, typer.Option(help="How to read the file, as in 'directed=follows&min_weight=4'.")] = "",
    port: Port = None,
    data_dir: DataDir = None,
) -> None:
    """Start the service, train a graph and show each query."""
    from hinsight.cli import starting
    from hinsight.cli.demo import Demo
    from hinsight.cli.showing import say

    tour = Demo(file and file.expanduser(), params)
    log_level = os.environ.get("HINSIGHT_LOG_LEVEL") or "warning"
    settings = starting.load_settings(port=port, data_dir=data_dir, log_level=log_level)
    say(f"Starting, with data in {settings.data_dir}. The first start compiles for a minute or so.")
    with starting.until_stopped(), starting.whole_service(settings) as url:
        tour.run(url, settings.api_key.get_secret_value() if settings.api_key else None)
        say("")
        say(f"Serving at {url}, with the API's reference at {url}/docs. Ctrl-C stops it.", "bold")
        starting.wait_for_ever()


@app.command()
def api(host: Host = None, port: Port = None, data_dir: DataDir = None, workers: Workers = None) -> None:
    """Run the API alone."""
    from hinsight.cli import starting

    settings = starting.load_settings(host=host, port=port, data_dir=data_dir, workers=workers)
    settings.check_exposure()
    with starting.until_stopped(), starting.migrated_database(settings) as settings:
        from hinsight.api.server import run_api

        run_api(settings)


@app.command()
def worker(data_dir: DataDir = None) -> None:
    """Run a worker alone. It trains models and keeps the stored graphs tidy."""
    from hinsight.cli import starting

    with starting.until_stopped(), starting.database(starting.load_settings(data_dir=data_dir)) as url:
        from hinsight.worker.running import run_worker

        run_worker(starting.load_settings(database_url=url))


@app.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database's tables up to date. The other commands do this as they start."""
    from hinsight.cli import starting

    with starting.migrated_database(starting.load_settings(data_dir=data_dir)):
        print("The database is up to date.")
