"""What the terminal shows of a preview and an upload."""

import shlex
from pathlib import Path
from typing import Any

import typer

from hinsight.cli.showing import hop, say, table
from hinsight.client import Graph, uploads
from hinsight.client.errors import ClientError, ServiceError
from hinsight.client.progress import printable, upload_bar

__all__ = ["say", "send_recommended", "show_edges_written", "show_names_written", "show_preview"]

_COMMANDS = {"edges": "upload", "nodes": "names"}
_SHOWN_ROWS = 5


def show_preview(preview: uploads.Preview, graph: str, file: Path) -> None:
    if len(preview["sheets"]) > 1:
        say(f"Sheet {preview['read_as']['sheet']!r}, of {', '.join(preview['sheets'])}. Choose another with --sheet.")
    table([column["name"] for column in preview["columns"]], preview["rows"][:_SHOWN_ROWS])
    for upload in preview["uploads"]:
        say("")
        say(f"{'Recommended' if upload['recommended'] else 'On offer'}: {upload['summary']}", "bold")
        for line in (*upload["notes"], *(question["question"] for question in upload["questions"])):
            say(f"  {line}")
        flags = [flag for name, value in upload["parameters"].items() for flag in _flags(name, value)]
        say("  " + shlex.join(["hinsight", _COMMANDS[upload["route"]], graph, str(file), *flags]), "dim")
    say("")


def _flags(name: str, value: object) -> list[str]:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    return [f"--{name}={each}" for each in (value if isinstance(value, list) else [value])]


def send_recommended(
    graph: Graph, file: Path, suggested: list[uploads.Suggestion], may_ask: bool, is_quiet: bool
) -> None:
    """Every question is settled, and every upload checked, before the first is stored."""
    chosen = [upload for upload in suggested if upload["recommended"]]
    if not chosen:
        raise ClientError("No upload could be suggested. Name the columns with `hinsight upload` or `hinsight names`.")
    for upload in chosen:
        for question in upload["questions"]:
            upload["parameters"] |= _answer(question, upload["parameters"], may_ask)
    for upload in chosen[1:]:
        _sent(graph, file, upload, may_ask, dry_run=True)
    for upload in chosen:
        written = _sent(graph, file, upload, may_ask, dry_run=False)
        if not is_quiet:
            (show_edges_written if upload["route"] == "edges" else show_names_written)(written)


def _sent(graph: Graph, file: Path, upload: uploads.Suggestion, may_ask: bool, dry_run: bool) -> Any:
    """The rest of the file may raise a question that its start did not."""
    send: Any = graph.upload if upload["route"] == "edges" else graph.upload_names
    while True:
        try:
            with upload_bar() as progress:
                return send(file, progress=progress, dry_run=dry_run, **upload["parameters"])
        except ServiceError as error:
            if not may_ask or "parameter" not in error.problem:
                raise
            name, choices = error.problem["parameter"], error.problem.get("choices", [])
            question = uploads.Question(parameter=name, question=str(error), choices=choices)
            upload["parameters"] |= _answer(question, upload["parameters"], may_ask)


def _answer(question: uploads.Question, parameters: dict[str, Any], may_ask: bool) -> dict[str, Any]:
    if not may_ask:
        flag = question["parameter"].replace("_", "-")
        raise ClientError(f"{question['question']} Run the command above with --{flag}.")
    name, choices = question["parameter"], " or ".join(str(each).lower() for each in question["choices"])
    say(question["question"])
    if name == "directed":
        return {"directed" if typer.confirm("Does a-b differ from b-a?") else "mutual": "*"}
    answer = typer.prompt(printable(f"{name} ({choices})" if choices else name), default="", show_default=False)
    return {name: [*parameters.get(name, []), answer] if name == "missing" else answer}


def show_edges_written(written: uploads.EdgesWritten, deleted: bool = False) -> None:
    _show_reading(written)
    counts = ("events", "repeats", "dislikes", "zero_weight")
    rows = [
        [hop(each), each["edges"], *(dict(each)[name] or None for name in counts)] for each in written["edge_types"]
    ]
    table(["edge type", "edges", "events", "repeats merged", "dislikes", "of weight 0"], rows)
    _show_outcome(written, "Removed" if deleted else "Stored")


def show_names_written(written: uploads.NamesWritten) -> None:
    _show_reading(written)
    table(
        ["type", "nodes", "names"], [[name, count, written["names"][name]] for name, count in written["nodes"].items()]
    )
    if written["attributes"]:
        say(f"Attributes: {', '.join(f'{name} ({kind})' for name, kind in written['attributes'].items())}")
    for name in written["new_node_types"]:
        say(f"The graph has no edges of the node type {name!r} yet.", "yellow")
    _show_outcome(written, "Stored")


def _show_reading(written: uploads.Written) -> None:
    how = written["read_as"]
    manner = ", ".join(how[key] for key in ("format", "compression", "encoding") if how.get(key))
    say(f"Read {written['rows']:,} rows ({manner}).")
    if written["skipped"]:
        say(f"Left out: {', '.join(f'{count:,} ({reason})' for reason, count in written['skipped_by'].items())}")
    columns = {role: column for role, column in how["columns"].items() if role != column and ":" not in role}
    if columns:
        say(f"Columns: {', '.join(f'{role} = {column}' for role, column in columns.items())}")
    if how["ignored_columns"]:
        say(f"Not used: {', '.join(how['ignored_columns'])}")


def _show_outcome(written: uploads.Written, verb: str) -> None:
    for note in written["notes"]:
        say(note, "yellow")
    say("A dry run: nothing has changed." if written["dry_run"] else f"{verb}, as revision {written['revision']}.")
