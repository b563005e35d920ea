"""Read JSON and JSON Lines one record at a time, so that no file is held whole or keeps other threads waiting."""

import json
import math
import re
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from hinsight.formats.batches import ROUNDED_ID, Batch, cell_error
from hinsight.formats.columns import Wanted, note_columns
from hinsight.formats.limits import LINE_BYTES
from hinsight.formats.reports import ReadAs
from hinsight_core.errors import InvalidInput, TooLarge

_EXACT_FLOATS = 2**53
_BATCH_RECORDS = 2048
_BATCH_CHARACTERS = 4 << 20
_RECORDS_BETWEEN_PAUSES = 64
_MOST_SHAPES = 1024
_SPACE = re.compile(r"[ \t\r\n]*")
_decode = json.JSONDecoder().raw_decode


class _Scanner:
    """A window on the text that holds at least one whole value ahead."""

    def __init__(self, head: bytes, rest: Iterator[bytes]) -> None:
        self._text, self._rest, self._is_whole = head.decode(), rest, False
        self._at = self._counted = self._dropped = 0
        self._line, self._earlier_line_start = 1, -1

    @property
    def position(self) -> int:
        return self._dropped + self._at

    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def _line_start(self) -> int:
        """Where the last line ended, which may be before the window."""
        found = self._text.rfind("\n", 0, self._at)
        return found if found >= 0 else self._earlier_line_start

    def peek(self) -> str:
        """The next character that is not a space, or empty text at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._is_whole or len(self._text) - self._at > LINE_BYTES:
                return self._text[self._at : self._at + 1]
            block = next(self._rest, None)
            self._is_whole = block is None
            if block:
                self.line()
                self._earlier_line_start = self._line_start() - self._at
                self._dropped += self._at
                self._text, self._at, self._counted = self._text[self._at :] + block.decode(), 0, 0

    def skip(self, character: str) -> bool:
        is_next = self.peek() == character
        self._at += is_next
        return is_next

    def enter(self, key: str) -> bool:
        """Step into the list of an object that starts with `key`."""
        self.peek()
        opening = re.compile(rf'\{{\s*"{key}"\s*:\s*\[', re.IGNORECASE).match(self._text, self._at)
        self._at = opening.end() if opening else self._at
        return opening is not None

    def value(self) -> Any:
        start = self._at
        try:
            value, self._at = _decode(self._text, start)
        except json.JSONDecodeError as error:
            is_endless = error.msg.startswith("Unterminated") and len(self._text) - start > LINE_BYTES
            if is_endless or error.pos - start > LINE_BYTES:
                raise self._too_long() from error
            self._at = error.pos
            raise self.error(error.msg.removesuffix(" at").removesuffix(" starting")) from error
        except RecursionError:
            raise self.error("It is nested too deeply") from None
        except ValueError as error:
            raise self.error("A number has too many digits") from error
        if self._at - start > LINE_BYTES:
            self._at = start
            raise self._too_long()
        return value

    def error(self, problem: str) -> InvalidInput:
        line, column = self.line(), self._at - self._line_start()
        near = self._text[max(self._at - 20, 0) : self._at + 20]
        message = f"Line {line}, column {column}: this is not valid JSON. {problem} near {near!r}. Correct it there."
        return InvalidInput(message, line=line, column=column)

    def _too_long(self) -> TooLarge:
        return TooLarge(
            f"The record on line {self.line()} is longer than the limit of {LINE_BYTES:,} characters. "
            "Send a list of small records, or an object whose only field is that list.",
            line=self.line(),
            limit=LINE_BYTES,
        )


def _values(scanner: _Scanner, collection: str, read_as: ReadAs) -> Iterator[tuple[int, Any]]:
    """The records of `{"edges": [...]}`, of `[...]` or of JSON Lines, each with its line."""
    is_wrapped = scanner.enter(collection)
    if not is_wrapped and not scanner.skip("["):
        read_as.format = "jsonl"
        while scanner.peek():
            yield scanner.line(), scanner.value()
        return
    read_as.format = "json"
    while not scanner.skip("]"):
        yield scanner.line(), scanner.value()
        if not scanner.skip(",") and scanner.peek() != "]":
            raise scanner.error("Expecting ',' or ']'")
    if is_wrapped and scanner.skip(",") and scanner.peek() != "}":
        raise _other_fields(collection, scanner.line())
    if is_wrapped and not scanner.skip("}"):
        raise scanner.error("Expecting '}'")
    if scanner.peek():
        raise scanner.error("More text follows the end")


def _other_fields(collection: str, line: int) -> InvalidInput:
    message = f'Line {line}: send {{"{collection}": [...]}} with no other field. Options go in the query string.'
    return InvalidInput(message, line=line)


def read_records(head: bytes, rest: Iterator[bytes], wanted: Wanted, read_as: ReadAs) -> Iterator[Batch]:
    scanner = _Scanner(head, rest)
    values = _values(scanner, wanted.collection, read_as)
    shapes: dict[tuple[str, ...], dict[str, str]] = {}  # The key of each role, for records with these keys.
    count = 0
    while True:
        lines: list[int] = []
        rows: list[tuple[dict[str, Any], dict[str, str]]] = []
        start = scanner.position
        for line, record in islice(values, _BATCH_RECORDS):
            keys = shapes.get(tuple(record)) if type(record) is dict else None
            if keys is None:
                keys = _keys(record, line, count + len(rows) + 1, wanted, read_as)
                if len(shapes) < _MOST_SHAPES:
                    shapes[tuple(record)] = keys
            lines.append(line)
            rows.append((record, keys))
            if len(rows) % _RECORDS_BETWEEN_PAUSES == 0:
                time.sleep(0)  # Hands the interpreter to a thread that waits for it.
            if scanner.position - start > _BATCH_CHARACTERS:
                break
        if not rows:
            return
        batch = Batch({}, read_as.columns, np.array(lines), typed=True, records=np.arange(len(rows)) + count + 1)
        for role in read_as.columns:
            batch.cells[role] = _column([record.get(keys.get(role)) for record, keys in rows], role, batch)  # type: ignore[arg-type]
        count += len(rows)
        yield batch


def _keys(record: Any, line: int, number: int, wanted: Wanted, read_as: ReadAs) -> dict[str, str]:
    if not isinstance(record, dict):
        message = f"Line {line}: record {number} is not an object. Give each the fields {', '.join(wanted.required)}."
        raise InvalidInput(message, line=line, record=number)
    if (
        wanted.collection in record
        and read_as.format == "jsonl"
        and number == 1
        and wanted.lacks(wanted.find([*record]))
    ):
        raise _other_fields(wanted.collection, line)
    names = [name.encode(errors="replace").decode() for name in record]
    found = wanted.locate(names, line) if number == 1 else wanted.find(names, line)
    for role in wanted.lacks(found):
        if role.endswith("type"):
            raise cell_error(line, read_as.columns[role], "the record has no such field. Add it.", record=number)
    note_columns(read_as, names, found)
    keys = list(record)
    return {role: keys[at] for role, at in found.items()}


def _column(values: list[Any], role: str, batch: Batch) -> pa.Array:
    try:
        if role == "target" and list in map(type, values):
            lists = [value if type(value) is list else [value] for value in values]
            texts = [[_text(each, row, role, batch) for each in many] for row, many in enumerate(lists)]
            return pa.array(texts, pa.list_(pa.string()))
        cells = [value if type(value) is str else _text(value, row, role, batch) for row, value in enumerate(values)]
        return pa.array(cells, pa.string())
    except UnicodeEncodeError as error:
        row = next(
            row for row, value in enumerate(values) if error.object in (value if type(value) is list else [value])
        )
        raise batch.error(row, role, "the text has half of a surrogate pair. Write the whole character.") from error


def _text(value: Any, row: int, role: str, batch: Batch) -> str:
    kind = type(value)
    if kind is str or kind is int or (kind is bool and role in ("directed", "escaped")):
        return str(value)
    if value is None:
        return ""
    if kind is not float:
        raise batch.error(row, role, f"{json.dumps(value)[:40]} is neither text nor a number. Give a single value.")
    if role == "weight":
        return repr(value)
    if math.isnan(value):
        return ""
    if abs(value) >= _EXACT_FLOATS:
        raise batch.error(row, role, ROUNDED_ID)
    return str(int(value)) if value.is_integer() else repr(value)
