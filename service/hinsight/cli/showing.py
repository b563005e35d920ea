"""Replies as tables for a terminal."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from hinsight.client import replies

# Without markup, so that a node called `[red]` or `:smile:` is shown as it is written.
out = Console(markup=False, emoji=False, highlight=False)
aside = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters with which stored text could steer the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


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
    out.print(grid)


def _cell(value: object) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else printable(str(value))


def show_ranking(ranking: replies.Ranking) -> None:
    items = ranking["items"]
    table(["node", "name", "score"], ([reference(item), item["name"], item["score"]] for item in items))
    for item in items:
        if explanation := item.get("explanation"):
            shares = sorted(explanation["signals"].items(), key=lambda signal: -abs(signal[1]))
            say(f"{label(item)}: " + ", ".join(f"{signal} {share:+.3g}" for signal, share in shares if share))
            for path in explanation["paths"]:
                say(f"  {path['text']}", "dim")
    if "fallback" in ranking:
        say("Nothing is known of this visitor, so these are the most popular.", "yellow")
    if ranking["unknown"]:
        say(f"Unknown, and so skipped: {', '.join(ranking['unknown'])}", "yellow")


def show_relevance(relevance: replies.Relevance) -> None:
    say(f"{label(relevance['source'])} and {label(relevance['target'])} score {relevance['score']:.4g}.")
    terms = relevance["metapaths"]
    table(["meta-path", "paths", "share"], ([term["metapath"], term["count"], term["contribution"]] for term in terms))
    for path in relevance.get("paths", []):
        say(f"  {path['text']}", "dim")


def hop(edge_type: replies.EdgeType) -> str:
    arrow = ">" if edge_type["directed"] else ""
    return f"({edge_type['source_type']})-[{edge_type['edge_type']}]-{arrow}({edge_type['target_type']})"


def show_graph(graph: replies.GraphInfo) -> None:
    say(f"{graph['name']}: {graph['nodes']:,} nodes and {graph['edges']:,} edges, revision {graph['counted_revision']}")
    if graph["counted_revision"] < graph["revision"]:
        say(f"The writes up to revision {graph['revision']} are stored, and are still being counted.")
    table(["edge type", "edges"], ([hop(each), each["edges"]] for each in graph["edge_types"]))
