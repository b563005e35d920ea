"""What the reply to an upload or a preview says about the file."""

from typing import Any, Literal

from pydantic import BaseModel, Field

ColumnKind = Literal["number", "boolean", "time", "text", "vector", "list", "empty"]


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
    time_format: str | None = Field(default=None, description="How times were read, where that was in doubt.")
    columns: dict[str, str] = Field(default_factory=dict, description="The column that was used for each purpose.")
    ignored_columns: list[str] = Field(default_factory=list, description="The first 100 columns that were not used.")
    ignored_lines: int = Field(default=0, description="Titles, comments and repeats of the header.")


class EdgeTypeReport(BaseModel):
    edge_type: str
    source_type: str
    target_type: str
    directed: bool = Field(description="Whether a-b differs from b-a. Only edges within one node type can be.")
    edges: int = Field(description="Distinct edges in the upload.")
    events: int = Field(description="Distinct rows that have a time.")
    repeats: int = Field(description="Rows that were merged into another row for the same edge and time.")
    dislikes: int = Field(description="Edges that are dislikes.")
    min_weight: float | None
    dislike_below: float | None
    negative: bool
    retention_days: float | None
    self_loops: int
    zero_weight: int = Field(description="Edges of weight 0, which count as linked and are never walked.")
    new: bool = Field(description="Whether the graph had no such edge type between these node types before.")


class FileReport(BaseModel):
    rows: int = Field(description="Rows of data in the file.")
    skipped: int = Field(description="Rows, or targets in a list, that were left out.")
    skipped_by: dict[str, int] = Field(description="How many were left out for each reason.")
    notes: list[str] = Field(description="What was chosen for you, or looks wrong.")
    read_as: ReadAs
    new_node_types: list[str]


class EdgeReport(FileReport):
    edges: int = Field(description="Distinct edges in the upload.")
    events: int = Field(description="Distinct rows that have a time.")
    edge_types: list[EdgeTypeReport]


class NameReport(FileReport):
    names: dict[str, int] = Field(description="How many nodes of each type got a name.")
    unnamed: int = Field(description="Nodes whose name is empty in all their rows, and so is removed.")
    nodes: dict[str, int] = Field(description="Distinct nodes of each type in the upload.")
    attributes: dict[str, str] = Field(description="The kind of each attribute that was set.")
    repeats: int = Field(description="Further rows for a node. Its commonest value that is not empty counts.")


class ColumnReport(BaseModel):
    name: str = Field(description="As the parameters of an upload refer to it. Without a header it is a number.")
    kind: ColumnKind
    empty: int
    distinct: int


class Question(BaseModel):
    parameter: str = Field(description="The parameter of the upload that answers it.")
    question: str
    choices: list[str | bool] = Field(description="Values to choose from, if they are known.")


class Suggestion(BaseModel):
    route: Literal["edges", "nodes"]
    summary: str
    parameters: dict[str, Any] = Field(description="The query of the upload. A list is a repeated parameter.")
    notes: list[str] = Field(default_factory=list)
    recommended: bool = Field(default=True, description="If false, the upload is only on offer.")
    questions: list[Question] = Field(default_factory=list, description="What must be answered before it is sent.")


class Preview(BaseModel):
    read_as: ReadAs
    sheets: list[str] = Field(description="A workbook's sheets.")
    columns: list[ColumnReport] = Field(description="The first 200, with counts over the sampled rows.")
    rows: list[list[str]] = Field(description="The first 20.")
    sampled: int = Field(description="Rows that were read.")
    complete: bool = Field(description="Whether those are all of the file's rows.")
    uploads: list[Suggestion] = Field(description="Uploads of this file, in the order in which to send them.")
