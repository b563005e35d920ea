"""The `hinsight` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import sys

import typer

from hinsight.cli import service

app = typer.Typer(
    help="Vectors, neighbours, link rankings and explained relevance for typed graphs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
app.add_typer(service.app)


def main() -> None:
    try:
        app(prog_name="hinsight")
    except Exception as error:
        from hinsight.cli.failures import report

        sys.exit(report(error))
