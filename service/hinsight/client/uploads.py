"""Sending files and rows to a graph: the options, the calls and their replies."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict, Unpack, cast

from hinsight.client import networks
from hinsight.client.bodies import OnBytes, Rows, upload_body
from hinsight.client.connection import Connection
from hinsight.client.replies import EdgeType


class FileOptions(TypedDict, total=False):
    delimiter: str
    encoding: str
    header: bool
    quoted: bool
    sheet: str
    missing: str | list[str]
    if_revision: int
    dry_run: bool


class EdgeOptions(FileOptions, total=False):
    source_column: str | int
    target_column: str | int
    weight_column: str | int
    source_type: str
    target_type: str
    edge_type: str
    source_type_column: str | int
    target_type_column: str | int
    edge_type_column: str | int
    split: str
    decimal: Literal["point", "comma"]
    mode: Literal["upsert", "replace", "replace_sources"]
    duplicates: Literal["max", "sum"]
    min_weight: float
    directed: str | list[str]
    mutual: str | list[str]


class NameOptions(FileOptions, total=False):
    type: str
    type_column: str | int
    id_column: str | int
    name_column: str | int


class Written(TypedDict):
    revision: int
    dry_run: bool
    rows: int
    skipped: int
    read_as: dict[str, Any]
    new_node_types: list[str]


class WrittenEdgeType(EdgeType):
    repeats: int
    self_loops: int
    zero_weight: int
    new: bool


class EdgesWritten(Written):
    edges: int
    edge_types: list[WrittenEdgeType]


class NamesWritten(Written):
    names: dict[str, int]
    repeats: int


class Uploads:
    """The calls of `Graph` that send rows."""

    _connection: Connection
    _path: str

    def upload(self, edges: Rows, *, progress: OnBytes | None = None, **options: Unpack[EdgeOptions]) -> EdgesWritten:
        """Store edges, all or none, creating the graph if need be."""
        return cast(EdgesWritten, self._write("/edges", edges, progress, options))

    def upload_names(
        self, names: Rows, *, progress: OnBytes | None = None, **options: Unpack[NameOptions]
    ) -> NamesWritten:
        """Set the names that replies show, from rows of `type`, `id` and `name`."""
        return cast(NamesWritten, self._write("/nodes", names, progress, options))

    def delete_edges(
        self, edges: Rows, *, progress: OnBytes | None = None, **options: Unpack[EdgeOptions]
    ) -> EdgesWritten:
        """Remove edges, given as for `upload`."""
        return cast(EdgesWritten, self._write("/edges/delete", edges, progress, options))

    def _write(self, route: str, rows: Rows, progress: OnBytes | None, options: Mapping[str, Any]) -> Any:
        # If a guarded write was stored and its reply lost, a repeat would report a conflict with itself.
        repeatable = options.get("if_revision") is None
        collection = route.split("/")[1]
        if isinstance(rows, networks.Network):
            rows, options = (networks.edge_rows if collection == "edges" else networks.name_rows)(rows, options)
        with upload_body(rows, collection, progress) as body:
            return self._connection.call(
                "POST", self._path + route, params=options, body=body, repeatable=repeatable, extra_seconds=None
            )
