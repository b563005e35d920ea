"""The command that saves a graph's data, or what a model makes of it."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hinsight.cli.data import destination_of
from hinsight.cli.options import Call, GraphName, option, takes
from hinsight.cli.queries import LINK_CHOICE, RULES

app = typer.Typer()

_FILE = {
    "format": option(str, "By default, told from the file's ending."),
    "node": option(str, "For edges: only those of this node."),
    "model": option(str, "For vectors and links: this model, and not the live one."),
}
_LINKS = {
    "source_type": option(str, "For links, as are the options below: the type of the nodes that get a list."),
    **LINK_CHOICE,
    **RULES,
}
_TAKES = {"vectors": {"format", "model"}, "links": {"model", *_LINKS}, "edges": {"format", "node"}, "names": {"format"}}


@app.command()
@takes(_FILE, _LINKS)
def export(
    graph: GraphName,
    what: Annotated[Literal["vectors", "links", "edges", "names"], typer.Argument(help="What to export.")],
    file: Annotated[Path, typer.Argument(help="Where to save it, or - for standard output.")],
    **options: Any,
) -> None:
    """Save a graph's vectors, top links, edges, or names with their attributes.

    Vectors come as parquet or word2vec (.txt); links as parquet; edges and names as csv, tsv, json, jsonl or parquet.
    """
    from hinsight.cli import showing
    from hinsight.client.files import format_for

    with Call(options) as call:
        for name in call.given.keys() - _TAKES[what]:
            raise typer.BadParameter(f"--{name.replace('_', '-')} is not for {what}.")
        if what == "links" and format_for(file, "parquet") != "parquet":
            raise typer.BadParameter("links are exported as Parquet; end FILE with .parquet.")
        save = getattr(call.client.graph(graph), f"export_{what}")
        size = save(destination_of(file), **call.given)
        if str(file) != "-":
            call.print({"file": str(file), "bytes": size}, lambda _: showing.say(f"Saved {size:,} bytes as {file}."))
