"""Read JSON and JSON Lines one record at a time, so that no file is held whole or keeps other threads waiting."""

import json
import math
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from hinsight.formats.batches import ID_ROLES, ROUNDED_ID, Batch, Reading
from hinsight.formats.columns import Wanted, note_columns
from hinsight.formats.limits import COLUMNS, LINE_BYTES
from hinsight_core.errors import InvalidInput, TooLarge

_EXACT_FLOATS = 2**53
_BATCH_RECORDS = 2048
_BATCH_CHARACTERS = 4 << 20
_RECORDS_BETWEEN_PAUSES = 128
_MOST_SHAPES = 1024
_GAP = re.compile(r"[ \t\r\n]*")
_COMMA = re.compile(r"[ \t\r\n]*(,?)[ \t\r\n]*")
_decode = json.JSONDecoder().raw_decode


def _values(text: str, rest: Iterator[bytes], wanted: Wanted, reading: Reading) -> Iterator[tuple[int, int, Any]]:
    """The records of `{"edges": [...]}`, of `[...]` or of JSON Lines, each with its line and its length."""
    opening = re.match(rf'\s*(\{{\s*"(?:{"|".join(wanted.collections)})"\s*:\s*)?\[', text, re.IGNORECASE)
    reading.read_as.format = "json" if opening else "jsonl"
    at, counted, line, is_due = opening.end() if opening else 0, 0, 1, True
    try:
        while True:
            gap: Any = (_GAP if is_due else _COMMA).match(text, at)
            at, is_due = gap.end(), is_due or bool(gap[1])
            line, counted = line + text.count("\n", counted, at), at
            if len(text) - at <= LINE_BYTES and (block := next(rest, None)):  # Hold a whole record ahead.
                text, at, counted = text[at:] + block.decode(), 0, 0
            elif opening and text.startswith("]", at):
                return _check_end(text, at + 1, rest, "}" if opening[1] else "", line)
            elif at == len(text) and not opening:
                return
            elif not is_due:
                raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
            else:
                value, at = _decode(text, at)
                if at - counted > LINE_BYTES:
                    raise _too_long(line)
                yield line, at - counted, value
                is_due = not opening
    except json.JSONDecodeError as error:
        if len(text) - at > LINE_BYTES and (error.msg.startswith("Unterminated") or error.pos - at > LINE_BYTES):
            raise _too_long(line) from error
        if not reading.partial or len(text) - at > LINE_BYTES:
            near = text[max(error.pos - 20, 0) : error.pos + 20]
            problem = f"{error.msg.removesuffix(' at').removesuffix(' starting')} near {near!r}"
            raise _invalid(line + text.count("\n", counted, error.pos), problem, column=error.colno) from error
    except RecursionError:
        raise _invalid(line, "It is nested too deeply") from None
    except ValueError as error:
        raise _invalid(line, "A number has too many digits") from error


def _check_end(text: str, at: int, rest: Iterator[bytes], closing: str, line: int) -> None:
    tail = "".join(text[at:].split())[:99] + "".join(block.strip()[:99].decode(errors="replace") for block in rest)
    if closing and tail.startswith(',"'):
        raise _other_fields(line)
    if tail not in (closing, closing and ",}"):
        raise json.JSONDecodeError("More text follows the end" if tail else "Expecting '}'", text, at)


def _invalid(line: int, problem: str, **facts: object) -> InvalidInput:
    return InvalidInput(f"Line {line}: this is not valid JSON. {problem}. Correct it there.", line=line, **facts)


def _too_long(line: int) -> TooLarge:
    message = f"The record on line {line} is longer than the limit of {LINE_BYTES:,} characters. Send a list of small "
    return TooLarge(message + "records, or an object whose only field is that list.", line=line, limit=LINE_BYTES)


def _other_fields(line: int) -> InvalidInput:
    message = f"Line {line}: send the list of records with no other field beside it. Options go in the query string."
    return InvalidInput(message, line=line)


def read_records(head: bytes, rest: Iterator[bytes], wanted: Wanted, reading: Reading) -> Iterator[Batch]:
    values, labels, count = _values(head.decode(), rest, wanted, reading), reading.read_as.columns, 0
    shapes: dict[tuple[str, ...], dict[str, str]] = {}  # The key of each role, for records with these keys.
    while True:
        lines, rows, size = [], [], 0
        for line, length, record in islice(values, _BATCH_RECORDS):
            count += 1
            keys = shapes.get(tuple(record)) if type(record) is dict else None
            if keys is None:
                keys = _keys(record, line, count, wanted, reading)
                if len(shapes) < _MOST_SHAPES:
                    shapes[tuple(record)] = keys
            lines.append(line)
            rows.append((record, keys))
            if count % _RECORDS_BETWEEN_PAUSES == 0:
                time.sleep(0)  # Hands the interpreter to a thread that waits for it.
            if (size := size + length) > _BATCH_CHARACTERS:
                break
        if not rows:
            return
        batch = Batch(reading, {}, labels, np.array(lines), np.arange(count - len(rows) + 1, count + 1))
        for role in labels:
            cells = [record.get(keys.get(role)) for record, keys in rows]
            batch.cells[role] = texts_of(cells, role, batch)
            if ":" in role or role == "name":
                batch.absent[role] = np.array([role not in keys for _, keys in rows])
        yield batch


def _keys(record: Any, line: int, number: int, wanted: Wanted, reading: Reading) -> dict[str, str]:
    if not isinstance(record, dict):
        message = f"Line {line}: record {number} is not an object. Give each record named fields, as in {{...}}."
        raise InvalidInput(message, line=line, record=number)
    names = [name.encode(errors="replace").decode() for name in record]
    is_wrapper = number == 1 and any(type(record.get(name)) is list for name in wanted.collections)
    if is_wrapper and reading.read_as.format == "jsonl" and not (wanted.required and wanted.is_named_by(names)):
        raise _other_fields(line)
    if number == 1:  # Any record may lack an attribute.
        replace(wanted, required=tuple(role for role in wanted.required if ":" not in role)).locate(names, line)
    found = wanted.find(names, line)
    note_columns(reading.read_as, names, found)
    if len(reading.read_as.columns) > COLUMNS:
        raise TooLarge(f"The records have over {COLUMNS:,} different fields; leave some out.", limit=COLUMNS)
    keys = list(record)
    return {role: keys[at] for role, at in found.items()}


def texts_of(values: list[Any], role: str, batch: Batch) -> pa.Array:
    """Python values as a column of texts, or of lists of texts."""
    kinds = set(map(type, values))
    if kinds <= {str, type(None)}:
        batch.textual.add(role)
    try:
        if list in kinds and (role == "target" or role not in ID_ROLES):
            lists = [value if type(value) is list else [value] for value in values]
            texts = [[_text(each, row, role, batch) for each in many] for row, many in enumerate(lists)]
            return pa.array(texts, pa.list_(pa.string()))
        if kinds != {str}:
            values = [_text(value, row, role, batch) for row, value in enumerate(values)]
        return pa.array(values, pa.string())
    except UnicodeEncodeError as error:
        row = next(row for row, each in enumerate(values) if error.object in (each if type(each) is list else [each]))
        raise batch.error(row, role, "the text has half of a surrogate pair. Write the whole character.") from error


def _text(value: Any, row: int, role: str, batch: Batch) -> str:
    kind = type(value)
    if kind is float and (role != "weight" or not math.isnan(value)):
        if abs(value) < _EXACT_FLOATS:
            return str(int(value)) if value.is_integer() else repr(value)
        if role in ID_ROLES and not math.isnan(value):
            batch.refuse(np.arange(len(batch)) == row, role, ROUNDED_ID)
        return "" if math.isnan(value) else repr(value)
    if kind not in (bool, dict, list):
        return "" if value is None else str(value)
    text = json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace").decode()
    if role in ID_ROLES:
        problem = f"{text[:40].replace('{}', '{ }')} is neither text nor a number. Give a single value."
        batch.refuse(np.arange(len(batch)) == row, role, problem)
    return text
