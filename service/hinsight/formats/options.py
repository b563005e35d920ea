"""What a caller can say about how a file is to be read."""

import codecs
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, field_validator

_Text = Annotated[str, StringConstraints(min_length=1, max_length=256)]

_DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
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
    sheet: _Text | None = Field(
        None,
        pattern=r"^[^\x00]*$",
        description="The sheet of a workbook. By default it is the one that has the columns.",
    )
    missing: list[str] = Field(
        [],
        max_length=100,
        description="Cell values that mean there is nothing here, such as the empty cell or `NA`. They are skipped "
        "and counted. Repeat the parameter for several.",
    )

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


class EdgeOptions(FileOptions, frozen=True):
    source_column: _Text | None = Field(None, description="The column of source ids, by name or number.")
    target_column: _Text | None = Field(None, description="The column of target ids, by name or number.")
    weight_column: _Text | None = Field(
        None, description="The column of weights. By default it is `weight`, and without that every weight is 1."
    )
    source_type: _Text | None = Field(None, description="The node type of every source.")
    target_type: _Text | None = Field(None, description="The node type of every target.")
    edge_type: _Text | None = Field(None, description="The type of every edge.")
    source_type_column: _Text | None = Field(None, description="The column of source types, where they vary.")
    target_type_column: _Text | None = Field(None, description="The column of target types, where they vary.")
    edge_type_column: _Text | None = Field(None, description="The column of edge types, where they vary.")
    split: _Text | None = Field(None, description="What separates several targets in one cell, such as `|`.")
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark of weights. It is needed only where they have two readings, as 1,234 has."
    )
    mode: Literal["upsert", "replace", "replace_sources"] = Field(
        "upsert",
        description="`upsert` adds edges and sets their weights. `replace` first removes every edge of the upload's "
        "edge types; `replace_sources` removes only those that leave the upload's sources.",
    )
    duplicates: Literal["max", "sum"] = Field(
        "max", description="How the weights of an edge that is repeated within the upload are merged."
    )
    min_weight: float | None = Field(
        None,
        ge=0,
        le=1e38,
        description="Edges that weigh less, once repeats are merged, are stored with weight 0: linked, never walked.",
    )
    directed: list[_Text] = Field([], description="Edge types between nodes of one type in which a-b is not b-a.")
    mutual: list[_Text] = Field([], description="Edge types between nodes of one type in which a-b equals b-a.")


class NameOptions(FileOptions, frozen=True):
    type: _Text | None = Field(None, description="The node type of every row.")
    type_column: _Text | None = Field(None, description="The column of node types, where they vary.")
    id_column: _Text | None = Field(None, description="The column of ids, by name or number.")
    name_column: _Text | None = Field(None, description="The column of names, by name or number.")
