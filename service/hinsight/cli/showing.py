"""Replies as tables for a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from hinsight.client import replies
from hinsight.client.progress import printable
from hinsight_core.graph.schema import Hop

# Without markup, so that a node called `[red]` or `:smile:` is shown as it is written.
out = Console(markup=False, emoji=False, highlight=False)

_UNWRAPPED_WIDTH = 10_000
_MOST_SIGNALS, _MOST_PATHS = 4, 2


def reference(node: replies.Node) -> str:
    return f"{node['type']}:{node['id']}"


def label(node: replies.Node) -> str:
    return f"{node['name']} ({reference(node)})" if node["name"] else reference(node)


def say(text: str, style: str | None = None) -> None:
    """Print one line unbroken, so that it can be copied."""
    out.print(printable(text), style=style, soft_wrap=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers are set right, and columns with nothing in them are left out."""
    columns = [
        (heading, cells)
        for heading, *cells in zip(headings, *rows, strict=True)
        if any(cell not in (None, "") for cell in cells)
    ]
    if not columns:
        say("(none)")
        return
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading, cells in columns:
        is_numeric = any(isinstance(cell, int | float) for cell in cells)
        grid.add_column(str(heading), justify="right" if is_numeric else "left", overflow="fold")
    for row in zip(*(cells for _, cells in columns), strict=True):
        grid.add_row(*map(_cell, row))
    if not out.is_terminal:
        out.width = _UNWRAPPED_WIDTH
    out.print(grid)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else printable(str(value))


def show_ranking(ranking: replies.Ranking) -> None:
    items = ranking["items"]
    fields = list(items[0].get("attributes", ())) if items else []
    rows = [
        [reference(item), item["name"], item["score"], *map(item.get("attributes", {}).get, fields)] for item in items
    ]
    marks = ["promoted" if item.get("promoted") else None for item in items]
    table(["node", "name", "score", *fields, ""], ([*row, mark] for row, mark in zip(rows, marks, strict=True)))
    for item in items:
        if explanation := item.get("explanation"):
            _show_explanation(item, explanation)
    if "fallback" in ranking:
        say("Nothing is known of this visitor, so these are the most chosen.", "yellow")
    if ranking["unknown"]:
        say(f"Unknown, and so skipped: {', '.join(ranking['unknown'])}", "yellow")


def _show_explanation(item: replies.Item, explanation: replies.Explanation) -> None:
    say(f"{label(item)}: {' '.join(map(_sentence, explanation['reasons']))}")
    shares = sorted(explanation["signals"].items(), key=lambda signal: -abs(signal[1]))[:_MOST_SIGNALS]
    labels = explanation["labels"]
    say("  " + ", ".join(f"{labels.get(signal, signal)} {share:+.2f}" for signal, share in shares if share), "dim")
    for path in explanation["paths"][:_MOST_PATHS]:
        say(f"  {path['text']}", "dim")


def _sentence(reason: str) -> str:
    return f"{reason[:1].upper()}{reason[1:].removesuffix('.')}."


def show_relevance(relevance: replies.Relevance) -> None:
    say(f"{label(relevance['source'])} and {label(relevance['target'])} score {relevance['score']:.4g}.")
    terms = relevance["metapaths"]
    table(["meta-path", "paths", "share"], ([term["metapath"], term["count"], term["contribution"]] for term in terms))
    for path in relevance.get("paths", []):
        say(f"  {path['text']}", "dim")


def hop(described: Mapping[str, Any]) -> str:
    """An edge type, or one direction of it."""
    direction: Any = "out" if described.get("directed") else described.get("direction")
    return str(Hop(0, 0, described["edge_type"], described["source_type"], described["target_type"], direction))


def local_time(time: str | None) -> str | None:
    return time and f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"


def show_graph(graph: replies.GraphInfo) -> None:
    say(f"{graph['name']}: {graph['nodes']:,} nodes and {graph['edges']:,} edges, revision {graph['counted_revision']}")
    if graph["counted_revision"] < graph["revision"]:
        say(f"The writes up to revision {graph['revision']} are stored, and are still being counted.")
    rows = (
        [hop(each), each["edges"], each["events"] or None, each["dislikes"] or None, local_time(each["newest_time"])]
        for each in graph["edge_types"]
    )
    table(["edge type", "edges", "events", "dislikes", "newest"], rows)
    for each in graph["node_types"]:
        if each["attributes"]:
            say(f"Attributes of {each['type']}: {', '.join(each['attributes'])}")


def show_graphs(graphs: list[replies.GraphInfo]) -> None:
    fields = ("name", "nodes", "edges", "revision", "live_model")
    table(
        ["graph", "nodes", "edges", "revision", "live model"], ([dict(each)[key] for key in fields] for each in graphs)
    )


def show_history(history: replies.History) -> None:
    say(label(history["node"]), "bold")
    for name, value in history["node"]["attributes"].items():
        say(f"  {name}: {value}")
    arrows = {"out": "{} ->", "in": "<- {}", None: "{}"}
    rows = (
        [
            local_time(each["time"]),
            arrows[each["direction"]].format(each["edge_type"]),
            reference(each),
            each["name"],
            each["weight"],
            each["disliked"] or None,
        ]
        for each in history["items"]
    )
    table(["time", "edge type", "node", "name", "weight", "disliked"], rows)
    if history["total"] > len(history["items"]):
        say(f"These are {len(history['items']):,} of {history['total']:,}. For more, give -k or --offset.")


def show_nodes(nodes: list[replies.Node]) -> None:
    table(["node", "name"], ([reference(node), node["name"]] for node in nodes))
