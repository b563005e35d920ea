"""The `hinsight` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import sys
from typing import Annotated

import typer

from hinsight.cli import backups, data, evaluate, exports, models, queries, service

app = typer.Typer(
    help="Vectors, neighbours, link rankings and explained relevance for typed graphs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for commands in (service, data, models, queries, exports, backups, evaluate):
    app.add_typer(commands.app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"hinsight {version('hinsight')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="hinsight")
    except Exception as error:
        from hinsight.cli.failures import report

        sys.exit(report(error))
