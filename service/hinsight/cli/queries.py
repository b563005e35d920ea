"""The commands that ask a trained graph."""

from typing import Annotated, Any

import typer

from hinsight.cli.options import Call, GraphName, Node, json_option, option, takes

app = typer.Typer()

_MODEL = {
    "model": option(str, "Ask this model, and not the live one."),
    "min_revision": option(int, "Wait briefly until the model has seen this write."),
}
RULES = {
    "k": option(int, "How many to list. [default: 10]", "-k", "--k"),
    "type": option(str, "The type of the nodes to list."),
    "where": option(list[str], "Only nodes whose attribute passes a test, such as 'price<5'. Filters may be repeated."),
    "exclude": option(list[str], "Leave this node out."),
    "exclude_linked": option(list[str], "Leave out what the asked node is linked to by this edge type."),
    "candidates": option(list[str], "Rank only such nodes.", "--candidate"),
    "linked_to": option(list[str], "Only nodes linked to all of these."),
    "linked_to_any": option(list[str], "Only nodes linked to any of these."),
    "not_linked_to": option(list[str], "Only nodes linked to none of these."),
    "min_edges": option(int, "Only nodes with at least this many edges."),
    "new": option(bool, "Only nodes that were added since training, or that nobody has chosen yet.", "--new"),
    "max_per": option(list[str], "A cap by node type or attribute: brand:2 lists at most two of a brand."),
    "fields": option(list[str], "An attribute to give with each node, or * for all.", "--field"),
    "boosts": json_option('A filter with a factor, such as \'{"where": ["sale=true"], "factor": 2}\'.', "--boost"),
    "promote": json_option('A filter with slots or a share of them, such as \'{"new": true, "slots": [3]}\'.'),
}
_LIST = {**RULES, "offset": option(int, "How many to skip.")}
_METAPATH = {"metapath": option(str, "Go by this meta-path alone, such as movie-actor-movie.")}
_MEASURE = {
    "measure": option(str, "prep (the default), pathcount, pathsim, joinsim or simrank."),
    "weighting": option(str, "How the other measures weigh meta-paths: sd (the default) or mean."),
}
_EXPLAIN = {"explain": option(bool, "Give the reasons for each score.", "--explain")}
LINK_CHOICE = {
    "edge_type": option(str, "The edge type to predict, where there are several."),
    "direction": option(str, "On a directed edge type: out (the default) or in."),
    "method": option(str, "Rank by one signal alone, such as trending or popularity."),
    "include_linked": option(bool, "Rank repeats among the new links.", "--include-linked"),
    "only_linked": option(bool, "Rank only what is already linked: buy again.", "--only-linked"),
}
_HISTORY = {
    "edge_type": option(str, "Only links of this edge type."),
    "direction": option(str, "On a directed edge type: out or in."),
    "k": option(int, "How many to list.", "-k", "--k"),
    "offset": _LIST["offset"],
}
_LINKS = {
    "history": option(list[str], "What is in NODE's basket, or what a visitor looked at. Repeat it, oldest first."),
    "fallback": option(str, "With 'popular', an unknown node gets popular or trending items."),
}


@app.command()
@takes({"type": _LIST["type"], "k": option(int, "How many to list. [default: 20]", "-k", "--k")})
def nodes(
    graph: GraphName,
    text: Annotated[str, typer.Argument(help="Words of an id or a name, in any order.")] = "",
    **options: Any,
) -> None:
    """Find nodes by id or name."""
    from hinsight.cli import showing

    with Call(options) as call:
        call.print(call.client.graph(graph).find_nodes(text, **call.given), showing.show_nodes)


@app.command()
@takes(_HISTORY)
def history(graph: GraphName, node: Node, **options: Any) -> None:
    """Show a node's attributes, and its links, newest first."""
    from hinsight.cli import showing

    with Call(options) as call:
        call.print(call.client.graph(graph).history(node, **call.given), showing.show_history)


@app.command()
@takes(_LIST, _METAPATH, _MODEL)
def neighbors(graph: GraphName, node: Node, **options: Any) -> None:
    """List the nodes with the nearest vectors."""
    from hinsight.cli import showing

    with Call(options) as call:
        call.print(call.client.graph(graph).neighbors(node, **call.given), showing.show_ranking)


@app.command()
@takes(LINK_CHOICE, _LINKS, _EXPLAIN, _LIST, _MODEL)
def links(
    graph: GraphName,
    node: Annotated[str | None, typer.Argument(help="A node, written type:id.")] = None,
    **options: Any,
) -> None:
    """Recommend what a node will link to next."""
    from hinsight.cli import showing

    with Call(options) as call:
        if node is None and not {"history", "method"} & call.given.keys():
            raise typer.BadParameter("give NODE, --history or --method trending.")
        call.print(call.client.graph(graph).links(node, **call.given), showing.show_ranking)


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
