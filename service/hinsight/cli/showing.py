"""Replies as tables for a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from hinsight.client import replies, uploads
from hinsight.client.progress import printable
from hinsight_core.graph.schema import Hop

# Without markup, so that a node called `[red]` or `:smile:` is shown as it is written.
out = Console(markup=False, emoji=False, highlight=False)
aside = Console(markup=False, emoji=False, highlight=False, stderr=True)

_UNWRAPPED_WIDTH = 10_000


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


def hop(described: Mapping[str, Any]) -> str:
    """An edge type, or one direction of it."""
    direction: Any = "out" if described.get("directed") else described.get("direction")
    return str(Hop(0, 0, described["edge_type"], described["source_type"], described["target_type"], direction))


def show_graph(graph: replies.GraphInfo) -> None:
    say(f"{graph['name']}: {graph['nodes']:,} nodes and {graph['edges']:,} edges, revision {graph['counted_revision']}")
    if graph["counted_revision"] < graph["revision"]:
        say(f"The writes up to revision {graph['revision']} are stored, and are still being counted.")
    table(["edge type", "edges"], ([hop(each), each["edges"]] for each in graph["edge_types"]))


def show_graphs(graphs: list[replies.GraphInfo]) -> None:
    fields = ("name", "nodes", "edges", "revision", "live_model")
    table(
        ["graph", "nodes", "edges", "revision", "live model"], ([dict(each)[key] for key in fields] for each in graphs)
    )


def show_graph_and_models(graph: Any) -> None:
    show_graph(graph)
    say("")
    if not graph["models"]:
        say(f"It has no model yet. To train one: hinsight train {graph['name']}")
        return
    rows = [
        [model["id"], model["version"], _state(model), model["revision"], _local_time(model["created_at"])]
        for model in graph["models"]
    ]
    table(["model", "version", "status", "revision", "queued at"], rows)


def show_model(model: replies.Model) -> None:
    say(f"Model {model['id']} (version {model['version']}, of revision {model['revision']}): {_state(model)}")
    if model["error"]:
        say(model["error"], "red")
    if evaluated := [each for each in model["evaluation"] or () if each["methods"]]:
        methods = sorted({method for each in evaluated for method in each["methods"]}, reverse=True)
        say("NDCG@10 on hidden links:")
        rows = (
            [hop(each), each["nodes"], *(each["methods"].get(method, {}).get("ndcg10") for method in methods)]
            for each in evaluated
        )
        table(["links", "nodes", *methods], rows)


def _state(model: replies.Model) -> str:
    if model["status"] == "running" and model["progress"]:
        return f"running, {model['progress']['fraction']:.0%}"
    return "ready, live" if model["live"] else model["status"]


def _local_time(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"


def show_nodes(nodes: list[replies.Node]) -> None:
    table(["node", "name"], ([reference(node), node["name"]] for node in nodes))


def show_edges_written(written: uploads.EdgesWritten, deleted: bool) -> None:
    _show_reading(written)
    rows = [
        [hop(each), each["edges"], each["repeats"] or None, each["zero_weight"] or None]
        for each in written["edge_types"]
    ]
    table(["edge type", "edges", "repeats merged", "of weight 0"], rows)
    _show_outcome(written, "Removed" if deleted else "Stored")


def show_names_written(written: uploads.NamesWritten) -> None:
    _show_reading(written)
    table(["type", "names"], written["names"].items())
    _show_outcome(written, "Stored")


def _show_reading(written: uploads.Written) -> None:
    how = written["read_as"]
    manner = ", ".join(how[key] for key in ("format", "compression", "encoding") if how.get(key))
    skipped = f", skipping {written['skipped']:,} missing values" if written["skipped"] else ""
    say(f"Read {written['rows']:,} rows ({manner}){skipped}.")
    if mapped := [f"{purpose} = {column}" for purpose, column in how["columns"].items() if purpose != column]:
        say(f"Columns: {', '.join(mapped)}")
    if how["ignored_columns"]:
        say(f"Not used: {', '.join(how['ignored_columns'])}")


def _show_outcome(written: uploads.Written, verb: str) -> None:
    say("A dry run: nothing has changed." if written["dry_run"] else f"{verb}, as revision {written['revision']}.")
