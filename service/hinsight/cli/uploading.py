"""What the terminal shows of an upload."""

from hinsight.cli.showing import hop, say, table
from hinsight.client import uploads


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
