"""What the reply to an upload says about the file."""

from typing import Literal

from pydantic import BaseModel, Field


class ReadAs(BaseModel):
    """How the file was read. Each stage of reading fills in what it settled."""

    format: Literal["csv", "tsv", "json", "jsonl", "parquet", "xlsx"] = "csv"
    compression: Literal["gzip"] | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quoted: bool | None = Field(default=None, description="Whether double quotes were taken to enclose cells.")
    header: bool | None = Field(default=None, description="Whether a row named the columns.")
    decimal: Literal["point", "comma"] | None = Field(default=None, description="The decimal mark, if one was met.")
    columns: dict[str, str] = Field(default_factory=dict, description="The column that was used for each purpose.")
    ignored_columns: list[str] = Field(default_factory=list, description="The first 100 columns that were not used.")
    ignored_lines: int = Field(default=0, description="Titles, comments and repeats of the header.")


class EdgeTypeReport(BaseModel):
    edge_type: str
    source_type: str
    target_type: str
    directed: bool = Field(description="Whether a-b differs from b-a. Only edges within one node type can be.")
    edges: int = Field(description="Distinct edges in the upload.")
    repeats: int = Field(description="Rows that were merged into another row for the same edge.")
    self_loops: int
    zero_weight: int = Field(description="Edges of weight 0, which count as linked and are never walked.")
    new: bool = Field(description="Whether the graph had no such edge type between these node types before.")


class FileReport(BaseModel):
    rows: int = Field(description="Rows of data in the file.")
    skipped: int = Field(description="Values that were left out because `missing` lists them.")
    read_as: ReadAs
    new_node_types: list[str]


class EdgeReport(FileReport):
    edges: int = Field(description="Distinct edges in the upload.")
    edge_types: list[EdgeTypeReport]


class NameReport(FileReport):
    names: dict[str, int] = Field(description="How many nodes of each type had their name set or removed.")
    repeats: int = Field(description="Rows for a node that a later row names again. The last one counts.")
