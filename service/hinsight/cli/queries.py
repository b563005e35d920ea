"""The commands that ask a trained graph."""

from typing import Annotated, Any

import typer

from hinsight.cli.options import Call, GraphName, Node, option, takes

app = typer.Typer()

_MODEL = {
    "model": option(str, "Ask this model, and not the live one."),
    "min_revision": option(int, "Wait briefly until the model has seen this write."),
}
_LIST = {
    "k": option(int, "How many to list. [default: 10]", "-k", "--k"),
    "offset": option(int, "How many to skip."),
    "type": option(str, "The type of the nodes to list."),
    "exclude": option(list[str], "Leave this node out. Filters may be repeated."),
    "candidates": option(list[str], "Rank only such nodes.", "--candidate"),
    "linked_to": option(list[str], "Only nodes linked to all of these."),
    "linked_to_any": option(list[str], "Only nodes linked to any of these."),
    "not_linked_to": option(list[str], "Only nodes linked to none of these."),
}
_METAPATH = {"metapath": option(str, "Go by this meta-path alone, such as movie-actor-movie.")}
_MEASURE = {
    "measure": option(str, "prep (the default), pathcount, pathsim, joinsim or simrank."),
    "weighting": option(str, "How the other measures weigh meta-paths: sd (the default) or mean."),
}
_EXPLAIN = {"explain": option(bool, "Show the paths behind each score.", "--explain")}
_LINKS = {
    "edge_type": option(str, "The edge type to predict, where the node has several."),
    "history": option(list[str], "In place of NODE: something that an anonymous visitor looked at. Repeat for more."),
    "direction": option(str, "On a directed edge type: out (the default) or in."),
    "method": option(str, "Rank by one signal alone, such as popularity."),
    "fallback": option(str, "With 'popular', an unknown node gets popular items."),
    "include_linked": option(bool, "Keep nodes that are already linked.", "--include-linked"),
}


@app.command()
@takes({"type": _LIST["type"], "k": option(int, "How many to list. [default: 20]", "-k", "--k")})
def nodes(
    graph: GraphName, text: Annotated[str, typer.Argument(help="Part of an id or a name.")] = "", **options: Any
) -> None:
    """Find nodes by id or name."""
    from hinsight.cli import showing

    with Call(options) as call:
        call.print(call.client.graph(graph).find_nodes(text, **call.given), showing.show_nodes)


@app.command()
@takes(_LIST, _METAPATH, _MODEL)
def neighbors(graph: GraphName, node: Node, **options: Any) -> None:
    """List the nodes with the nearest vectors."""
    from hinsight.cli import showing

    with Call(options) as call:
        call.print(call.client.graph(graph).neighbors(node, **call.given), showing.show_ranking)


@app.command()
@takes(_LINKS, _EXPLAIN, _LIST, _MODEL)
def links(
    graph: GraphName,
    node: Annotated[str | None, typer.Argument(help="A node, written type:id.")] = None,
    **options: Any,
) -> None:
    """Recommend what a node will link to next."""
    from hinsight.cli import showing

    with Call(options) as call:
        if (node is None) != ("history" in call.given):
            raise typer.BadParameter("give either NODE or --history.")
        asked = call.client.graph(graph)
        ranking = asked.links_for_history(**call.given) if node is None else asked.links(node, **call.given)
        call.print(ranking, showing.show_ranking)


@app.command()
@takes(_LIST, _MEASURE, _METAPATH, _MODEL)
def related(graph: GraphName, node: Node, **options: Any) -> None:
    """List the most relevant nodes, by the paths to them."""
    from hinsight.cli import showing

    with Call(options) as call:
        call.print(call.client.graph(graph).related(node, **call.given), showing.show_ranking)


@app.command()
@takes(_EXPLAIN, _MEASURE, _METAPATH, _MODEL)
def relevance(graph: GraphName, source: Node, target: Node, **options: Any) -> None:
    """Score a pair of nodes, and say why."""
    from hinsight.cli import showing

    with Call(options) as call:
        call.print(call.client.graph(graph).relevance(source, target, **call.given), showing.show_relevance)
