"""Sending files and rows to a graph: the options, the calls and their replies."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, Literal, TypedDict, Unpack, cast

from hinsight.client import networks
from hinsight.client.bodies import OnBytes, Rows, as_body, as_file, is_text
from hinsight.client.connection import Connection

_PREVIEW_BYTES = 8 << 20


class FileOptions(TypedDict, total=False):
    delimiter: str
    encoding: str
    header: bool
    quoted: bool
    escape: Literal["backslash"]
    sheet: str
    missing: str | list[str]
    skip_bad_rows: bool
    whole_ids: bool
    decimal: Literal["point", "comma"]
    time_format: str


class WriteOptions(FileOptions, total=False):
    if_revision: int
    dry_run: bool


class EdgeOptions(WriteOptions, total=False):
    source_column: str | int
    target_column: str | int
    weight_column: str | int
    time_column: str | int
    source_type: str
    target_type: str
    edge_type: str
    source_type_column: str | int
    target_type_column: str | int
    edge_type_column: str | int
    split: str
    mode: Literal["upsert", "replace", "replace_sources"]
    duplicates: Literal["max", "sum", "latest"]
    min_weight: float
    dislike_below: float
    skip_below: float
    retention_days: float
    negative: str | list[str]
    directed: str | list[str]
    mutual: str | list[str]


class NameOptions(WriteOptions, total=False):
    type: str
    type_column: str | int
    id_column: str | int
    name_column: str | int
    attributes: str | list[str]
    text: str | list[str]
    vector_column: str | int
    redeclare: bool


class Written(TypedDict):
    revision: int
    dry_run: bool
    rows: int
    skipped: int
    skipped_by: dict[str, int]
    notes: list[str]
    read_as: dict[str, Any]
    new_node_types: list[str]


class WrittenEdgeType(TypedDict):
    edge_type: str
    source_type: str
    target_type: str
    directed: bool
    min_weight: float | None
    dislike_below: float | None
    negative: bool
    retention_days: float | None
    edges: int
    events: int
    dislikes: int
    repeats: int
    self_loops: int
    zero_weight: int
    new: bool


class EdgesWritten(Written):
    edges: int
    events: int
    edge_types: list[WrittenEdgeType]


class NamesWritten(Written):
    names: dict[str, int]
    unnamed: int
    nodes: dict[str, int]
    attributes: dict[str, str]
    repeats: int


class Question(TypedDict):
    parameter: str
    question: str
    choices: list[str | bool]


class Suggestion(TypedDict):
    route: Literal["edges", "nodes"]
    summary: str
    parameters: dict[str, Any]
    notes: list[str]
    recommended: bool
    questions: list[Question]


class Preview(TypedDict):
    read_as: dict[str, Any]
    sheets: list[str]
    columns: list[dict[str, Any]]
    rows: list[list[str]]
    sampled: int
    complete: bool
    uploads: list[Suggestion]


class Uploads:
    """The calls of `Graph` that send rows."""

    _connection: Connection
    _path: str

    def preview(self, rows: Rows, **options: Unpack[FileOptions]) -> Preview:
        """How a file is read, and suggested uploads, whose `parameters` are for `upload` or `upload_names`."""
        name = getattr(rows, "name", "") if hasattr(rows, "read") else rows
        told: dict[str, Any] = {"filename": Path(name).name if isinstance(name, str | os.PathLike) else ""}
        with as_file(rows, "edges") as file:
            start, head = file.tell(), file.read(_PREVIEW_BYTES)
            told["partial"] = len(head) == _PREVIEW_BYTES and is_text(head)
            file.seek(start)
            reply = self._send("/preview", told | options, io.BytesIO(head) if told["partial"] else file, None)
            file.seek(start)
        return cast(Preview, reply)

    def upload(self, edges: Rows, *, progress: OnBytes | None = None, **options: Unpack[EdgeOptions]) -> EdgesWritten:
        """Store edges, all or none, creating the graph if need be."""
        return cast(EdgesWritten, self._write("/edges", edges, progress, options))

    def upload_names(
        self, names: Rows, *, progress: OnBytes | None = None, **options: Unpack[NameOptions]
    ) -> NamesWritten:
        """Set names, from rows of `type`, `id` and `name`, and any `attributes`, `text` and `vector_column`."""
        return cast(NamesWritten, self._write("/nodes", names, progress, options))

    def delete_edges(
        self, edges: Rows, *, progress: OnBytes | None = None, **options: Unpack[EdgeOptions]
    ) -> EdgesWritten:
        """Remove edges, given as for `upload`."""
        return cast(EdgesWritten, self._write("/edges/delete", edges, progress, options))

    def _write(self, route: str, rows: Rows, progress: OnBytes | None, options: Mapping[str, Any]) -> Any:
        collection = route.split("/")[1]
        if isinstance(rows, networks.Network):
            rows, options = (networks.edge_rows if collection == "edges" else networks.name_rows)(rows, options)
        with as_file(rows, collection) as file:
            return self._send(route, options, file, progress)

    def _send(self, route: str, options: Mapping[str, Any], file: IO[bytes], progress: OnBytes | None) -> Any:
        # If a guarded write was stored and its reply lost, a repeat would report a conflict with itself.
        repeatable = options.get("if_revision") is None
        return self._connection.call(
            "POST",
            self._path + route,
            params=options,
            body=as_body(file, progress),
            repeatable=repeatable,
            extra_seconds=None,
        )
