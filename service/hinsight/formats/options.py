"""What a caller can say about how a file is to be read."""

import codecs
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, field_validator

_Text = Annotated[str, StringConstraints(min_length=1, max_length=256)]
_List = Annotated[str, StringConstraints(max_length=4096)]  # Parted by commas.
_TextOrEmpty = Annotated[str, StringConstraints(max_length=256)]

_DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_TIME_FORMATS = ("day_first", "month_first", "seconds", "milliseconds", "microseconds", "nanoseconds", "excel")
_NOT_CHARACTER_SETS = {"idna", "punycode", "raw-unicode-escape", "unicode-escape", "undefined", "utf-7"}


class FileOptions(BaseModel, frozen=True, extra="forbid"):
    delimiter: _Text | None = Field(
        None,
        description="What separates the cells: `comma`, `semicolon`, `tab`, `pipe`, `space`, or the characters "
        "themselves, such as `::`. By default it is told from the file.",
    )
    encoding: _Text | None = Field(None, description="The character set of a text file, such as `cp1251`.")
    header: bool | None = Field(
        None, description="Whether a row names the columns. Without one, columns are numbered from 1."
    )
    quoted: bool | None = Field(
        None, description="Whether double quotes enclose cells (true) or are ordinary characters (false)."
    )
    escape: Literal["backslash"] | None = Field(
        None, description="Give `backslash` where a quote inside a cell has one before it, and is not doubled."
    )
    sheet: _Text | None = Field(
        None,
        pattern=r"^[^\x00]*$",
        description="The sheet of a workbook. By default it is the one that has the columns.",
    )
    missing: list[str] = Field(
        default_factory=list,
        max_length=100,
        description="Cell values that mean there is nothing here, such as the empty cell or `NA`. They are skipped "
        "and counted. Repeat the parameter for several.",
    )

    skip_bad_rows: bool = Field(
        False, description="Leave out and count rows with too few or too many cells, or with a value that is refused."
    )
    whole_ids: bool | None = Field(
        None,
        description="Whether the id `17850.0` is the node 17850. It is needed only where all of a column's ids are "
        "written that way.",
    )
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark. It is needed only where numbers have two readings, as 1,234 has."
    )
    time_format: _Text | None = Field(
        None,
        description="How times are written: `day_first`, `month_first`, `seconds`, `milliseconds`, `microseconds`, "
        "`nanoseconds`, `excel`, or a pattern such as `%d%b%Y`. It is needed only where they have two readings.",
    )

    @field_validator("time_format")
    @classmethod
    def _check_time_format(cls, given: str | None) -> str | None:
        if given is None or given in _TIME_FORMATS:
            return given
        with suppress(ValueError, re.error):
            if datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(given), given).year == 2001:
                return given
        raise ValueError(f"give {', '.join(_TIME_FORMATS)}, or a pattern that has the year, such as %d/%m/%Y %H:%M")

    @field_validator("delimiter")
    @classmethod
    def _spell_out_delimiter(cls, given: str | None) -> str | None:
        delimiter = given and _DELIMITER_NAMES.get(given.lower(), given)
        if delimiter and (len(delimiter) > 4 or any(each in '"\r\n\0' or each.isalnum() for each in delimiter)):
            raise ValueError("give comma, semicolon, tab, pipe, space, or up to 4 punctuation marks other than a quote")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _look_up_encoding(cls, given: str | None) -> str | None:
        if given is None:
            return None
        try:
            name = codecs.lookup(given).name
            if name not in _NOT_CHARACTER_SETS and "a".encode(name):
                return name
        except LookupError:
            pass
        raise ValueError("give the name of a character set, such as utf-8, utf-16, cp1252 or shift_jis")


class WeightOptions(BaseModel, frozen=True, extra="forbid"):
    """What an edge type remembers, and applies to every later write."""

    min_weight: float | None = Field(
        None,
        ge=0,
        le=1e38,
        description="Edges that weigh less, once repeats are merged, get weight 0: linked, never walked. Remembered.",
    )
    dislike_below: float | None = Field(
        None,
        ge=0,
        le=1e38,
        description="Weights under this are dislikes. For a column called `rating` or `stars` it is the middle of "
        "the scale by default; give 0 for none. Remembered.",
    )
    retention_days: float | None = Field(
        None,
        ge=0,
        le=1e6,
        description="Events expire this many days behind the graph's newest; 0 keeps them all. Remembered.",
    )


class EdgeOptions(WeightOptions, FileOptions, frozen=True):
    source_column: _Text | None = Field(None, description="The column of source ids, by name or number.")
    target_column: _Text | None = Field(None, description="The column of target ids, by name or number.")
    weight_column: _Text | None = Field(
        None, description="The column of weights. By default it is `weight`, and without that every weight is 1."
    )
    time_column: _TextOrEmpty | None = Field(
        None, description="The column of times. By default it is `time` or `timestamp`; empty for none."
    )
    source_type: _Text | None = Field(None, description="The node type of every source.")
    target_type: _Text | None = Field(None, description="The node type of every target.")
    edge_type: _Text | None = Field(None, description="The type of every edge.")
    source_type_column: _Text | None = Field(None, description="The column of source types, where they vary.")
    target_type_column: _Text | None = Field(None, description="The column of target types, where they vary.")
    edge_type_column: _Text | None = Field(None, description="The column of edge types, where they vary.")
    split: _Text | None = Field(None, description="What separates several targets in one cell, such as `|`.")
    mode: Literal["upsert", "replace", "replace_sources"] = Field(
        "upsert",
        description="`upsert` adds edges and sets their weights. `replace` first removes every edge of the upload's "
        "edge types; `replace_sources` removes only those that leave the upload's sources.",
    )
    duplicates: Literal["max", "sum", "latest"] | None = Field(
        None,
        description="How the weights of an edge that is repeated within the upload are merged. By default a rating "
        "with a time is the `latest`, and any other weight the `max`.",
    )
    skip_below: float | None = Field(
        None, ge=-1e38, le=1e38, description="Rows whose weight is under this are left out and counted."
    )
    directed: list[_Text] = Field(
        default_factory=list,
        description="Edge types within one node type in which a-b is not b-a. `*` is every other new one.",
    )
    mutual: list[_Text] = Field(
        default_factory=list,
        description="Edge types within one node type in which a-b equals b-a. `*` is every other new one.",
    )
    negative: list[_TextOrEmpty] = Field(
        default_factory=list,
        description="Edge types that are dislikes as a whole. Remembered; empty takes it back for the upload's types.",
    )


class NameOptions(FileOptions, frozen=True):
    type: _Text | None = Field(None, description="The node type of every row.")
    type_column: _Text | None = Field(None, description="The column of node types, where they vary.")
    id_column: _Text | None = Field(None, description="The column of ids, by name or number.")
    name_column: _TextOrEmpty | None = Field(
        None, description="The column of names, by name or number; empty to leave the names as they are."
    )
    attributes: list[_List] = Field(
        default_factory=list,
        description="Columns to keep as attributes, or `*` for all that have no other use. `price=UnitPrice` gives "
        "one another name, and `zip:text` a kind: `number`, `boolean`, `time` or `text`.",
    )
    text: list[_List] = Field(default_factory=list, description="Columns whose words are learned from, as names are.")
    vector_column: _Text | None = Field(None, description="The column of your own content vectors.")
    redeclare: bool = Field(
        False, description="Let an attribute change its kind, or vectors their length. Its stored values are removed."
    )


class PreviewOptions(FileOptions, frozen=True):
    filename: _TextOrEmpty = Field("", description="The file's name, which may tell what its rows are.")
    partial: bool = Field(False, description="The body is only the start of a text file, plain or gzipped.")
