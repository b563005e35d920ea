"""The commands that move data into a graph."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hinsight.cli.options import Call, GraphName, option, takes

app = typer.Typer()

File = Annotated[Path, typer.Argument(help="A table in any format that the service reads, or - for standard input.")]

_FILE = {
    "delimiter": option(str, "comma, semicolon, tab, pipe, space, or the characters. Told from the file by default."),
    "encoding": option(str, "The character set, such as cp1251."),
    "header": option(bool, "Whether a row names the columns. Without one they are numbered from 1."),
    "quoted": option(bool, "Whether double quotes enclose cells."),
    "sheet": option(str, "The sheet of a workbook, where several have the columns."),
    "missing": option(list[str], "A cell value that means there is nothing here. Repeat for more."),
    "escape": option(str, "backslash, where a quote inside a cell has one before it."),
    "skip_bad_rows": option(bool, "Leave out and count rows that would be refused.", "--skip-bad-rows"),
    "whole_ids": option(bool, "Whether the id 17850.0 is the node 17850."),
    "decimal": option(str, "The decimal mark: point or comma."),
    "time_format": option(str, "day_first, month_first, seconds, milliseconds, excel, or a pattern like %d%b%Y."),
}
_WRITE = {
    "if_revision": option(int, "Store nothing unless the graph is at this revision."),
    "dry_run": option(bool, "Show how the file is read, and store nothing.", "--dry-run"),
}
_EDGES = {
    "source_column": option(str, "The column of source ids, by name or number."),
    "source_type": option(str, "The node type of every source."),
    "target_column": option(str, "The column of target ids."),
    "target_type": option(str, "The node type of every target."),
    "edge_type": option(str, "The type of every edge."),
    "weight_column": option(str, "The column of weights."),
    "time_column": option(str, "The column of times. By default time or timestamp; empty for none."),
    "source_type_column": option(str, "The column of source types, where they vary."),
    "target_type_column": option(str, "The column of target types, where they vary."),
    "edge_type_column": option(str, "The column of edge types, where they vary."),
    "split": option(str, "What separates several targets in one cell."),
    "directed": option(list[str], "An edge type in which a-b is not b-a, or * for all others."),
    "mutual": option(list[str], "An edge type in which a-b equals b-a, or * for all others."),
    "min_weight": option(float, "Lighter edges count as linked, but are not learned from."),
    "dislike_below": option(float, "Weights under this are dislikes. For ratings, the middle of the scale by default."),
    "negative": option(list[str], "An edge type that is a dislike as a whole."),
    "skip_below": option(float, "Leave out and count rows whose weight is under this."),
    "retention_days": option(float, "Events expire this many days behind the graph's newest."),
    "duplicates": option(str, "How the weights of repeats merge: max, sum or latest."),
    "mode": option(str, "upsert (the default), replace or replace_sources."),
}
_NAMES = {
    "type": option(str, "The node type of every row."),
    "id_column": option(str, "The column of ids, by name or number."),
    "name_column": option(str, "The column of names."),
    "type_column": option(str, "The column of node types, where they vary."),
    "attributes": option(list[str], "Columns to keep as attributes, or * for all others."),
    "text": option(list[str], "Columns whose words are learned from."),
    "vector_column": option(str, "The column of your own content vectors."),
    "redeclare": option(bool, "Let an attribute change its kind, which removes its stored values.", "--redeclare"),
}


def source_of(file: Path) -> Any:
    return sys.stdin.buffer if str(file) == "-" else file


def destination_of(file: Path) -> Any:
    return sys.stdout.buffer if str(file) == "-" else file


@app.command()
@takes(_EDGES, _FILE, _WRITE)
def upload(
    graph: GraphName,
    file: File,
    delete: Annotated[bool, typer.Option("--delete", help="Remove the file's edges from the graph.")] = False,
    **options: Any,
) -> None:
    """Store a file of edges, creating the graph if need be."""
    from hinsight.cli import uploading
    from hinsight.client.progress import upload_bar

    with Call(options) as call:
        written_to = call.client.graph(graph)
        write = written_to.delete_edges if delete else written_to.upload
        with upload_bar() as progress:
            written = write(source_of(file), progress=progress, **call.given)
        call.print(written, lambda written: uploading.show_edges_written(written, delete))


@app.command()
@takes(_NAMES, _FILE, _WRITE)
def names(graph: GraphName, file: File, **options: Any) -> None:
    """Store a file of names and attributes for nodes."""
    from hinsight.cli import uploading
    from hinsight.client.progress import upload_bar

    with Call(options) as call:
        with upload_bar() as progress:
            written = call.client.graph(graph).upload_names(source_of(file), progress=progress, **call.given)
        call.print(written, uploading.show_names_written)


@app.command("import")
@takes(_FILE)
def import_file(
    graph: GraphName,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A table in any format.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Send the recommended uploads without asking.")] = False,
    **options: Any,
) -> None:
    """Suggest what a file holds (edges, names and attributes), and store it if you agree."""
    from hinsight.cli import uploading

    with Call(options) as call:
        target = call.client.graph(graph)
        found = target.preview(file, **call.given)
        call.print(found, lambda found: uploading.show_preview(found, graph, file))
        if yes or (sys.stdin.isatty() and not options["json"] and typer.confirm("Store the recommended uploads?")):
            uploading.send_recommended(target, file, found["uploads"], may_ask=not yes, is_quiet=options["json"])
        elif not options["json"]:
            uploading.say("Nothing was stored. Add --yes to send the recommended uploads, or run the commands above.")
