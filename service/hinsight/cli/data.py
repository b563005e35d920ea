"""The commands that move data into and out of a graph."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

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
    "source_type_column": option(str, "The column of source types, where they vary."),
    "target_type_column": option(str, "The column of target types, where they vary."),
    "edge_type_column": option(str, "The column of edge types, where they vary."),
    "split": option(str, "What separates several targets in one cell."),
    "decimal": option(str, "The decimal mark of weights: point or comma."),
    "directed": option(list[str], "An edge type in which a-b is not b-a."),
    "mutual": option(list[str], "An edge type in which a-b equals b-a."),
    "min_weight": option(float, "Lighter edges count as linked, but are not learned from."),
    "duplicates": option(str, "How the weights of repeats merge: max (the default) or sum."),
    "mode": option(str, "upsert (the default), replace or replace_sources."),
}
_NAMES = {
    "type": option(str, "The node type of every row."),
    "id_column": option(str, "The column of ids, by name or number."),
    "name_column": option(str, "The column of names."),
    "type_column": option(str, "The column of node types, where they vary."),
}
_EXPORT = {
    "format": option(str, "By default, told from the file's ending."),
    "node": option(str, "For edges: only those of this node."),
    "model": option(str, "For vectors and links: this model, and not the live one."),
    "edge_type": option(str, "For links: the edge type to predict."),
    "direction": option(str, "For links on a directed edge type: out (the default) or in."),
    "source_type": option(str, "For links: the type of the nodes that get a list."),
    "type": option(str, "For links: the type of the listed nodes."),
    "k": option(int, "For links: the length of each list. [default: 10]", "-k", "--k"),
}
_EXPORT_TAKES = {
    "vectors": {"format", "model"},
    "links": set(_EXPORT) - {"format", "node"},
    "edges": {"format", "node"},
    "names": {"format"},
}


def source_of(file: Path) -> Any:
    return sys.stdin.buffer if str(file) == "-" else file


def destination_of(file: Path) -> Any:
    return sys.stdout.buffer if str(file) == "-" else file


@app.command()
@takes(_EDGES, _FILE)
def upload(
    graph: GraphName,
    file: File,
    delete: Annotated[bool, typer.Option("--delete", help="Remove the file's edges from the graph.")] = False,
    **options: Any,
) -> None:
    """Store a file of edges, creating the graph if need be."""
    from hinsight.cli import showing
    from hinsight.cli.progress import upload_bar

    with Call(options) as call:
        written_to = call.client.graph(graph)
        write = written_to.delete_edges if delete else written_to.upload
        with upload_bar() as progress:
            written = write(source_of(file), progress=progress, **call.given)
        call.print(written, lambda written: showing.show_edges_written(written, delete))


@app.command()
@takes(_NAMES, _FILE)
def names(graph: GraphName, file: File, **options: Any) -> None:
    """Store a file of names for nodes."""
    from hinsight.cli import showing
    from hinsight.cli.progress import upload_bar

    with Call(options) as call:
        with upload_bar() as progress:
            written = call.client.graph(graph).upload_names(source_of(file), progress=progress, **call.given)
        call.print(written, showing.show_names_written)


@app.command()
@takes(_EXPORT)
def export(
    graph: GraphName,
    what: Annotated[Literal["vectors", "links", "edges", "names"], typer.Argument(help="What to export.")],
    file: Annotated[Path, typer.Argument(help="Where to save it, or - for standard output.")],
    **options: Any,
) -> None:
    """Save a graph's vectors, top links, edges or names.

    Vectors come as parquet or word2vec (.txt); links as parquet; edges and names as csv, tsv, json, jsonl or parquet.
    """
    from hinsight.cli import showing
    from hinsight.client.files import format_for

    with Call(options) as call:
        for name in call.given.keys() - _EXPORT_TAKES[what]:
            raise typer.BadParameter(f"--{name.replace('_', '-')} is not for {what}.")
        if what == "links" and format_for(file, "parquet") != "parquet":
            raise typer.BadParameter("links are exported as Parquet; end FILE with .parquet.")
        save = getattr(call.client.graph(graph), f"export_{what}")
        size = save(destination_of(file), **call.given)
        if str(file) != "-":
            call.print({"file": str(file), "bytes": size}, lambda _: showing.say(f"Saved {size:,} bytes as {file}."))
