"""Read Parquet, with every column that is used turned into text."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hinsight.formats.batches import ID_ROLES, ROUNDED_ID, Batch, Reading, mask
from hinsight.formats.columns import Wanted, note_columns
from hinsight.formats.limits import Limits
from hinsight.formats.records import texts_of
from hinsight.formats.times import TIMESTAMP
from hinsight_core.errors import InvalidInput

_BATCH_ROWS = 1 << 17
_SAMPLE_ROWS = 2048
_DELTA_ROWS = 64
_BYTES_A_VALUE = 4  # What even an empty text takes in memory.


def read_parquet(file: BinaryIO, size: int, wanted: Wanted, reading: Reading) -> Iterator[Batch]:
    reading.read_as.format = "parquet"
    try:
        yield from _batches(file, size, wanted, reading)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InvalidInput(f"The Parquet file cannot be read ({str(error)[:200]}); write it again.") from error


def _batches(file: BinaryIO, size: int, wanted: Wanted, reading: Reading) -> Iterator[Batch]:
    metadata, limits = pq.read_metadata(file), reading.limits
    limits.check_rows(metadata.num_rows)
    names = metadata.schema.to_arrow_schema().names
    found = wanted.locate(names)
    labels, used = note_columns(reading.read_as, names, found), list(dict.fromkeys(names[at] for at in found.values()))
    prefixes = tuple(f"{name}." for name in used)
    leaves = [at for at in range(metadata.num_columns) if f"{metadata.schema.column(at).path}.".startswith(prefixes)]
    chunks = [metadata.row_group(group).column(at) for group in range(metadata.num_row_groups) for at in leaves]
    limits.check_unpacked(sum(each.total_uncompressed_size + each.num_values for each in chunks), size)

    # As dictionaries, texts can be measured before they are copied into every row that has them. Delta-encoded texts
    # cannot be read that way, so they come a few at a time.
    is_delta = any(name.startswith("DELTA") and "BYTE_ARRAY" in name for each in chunks for name in each.encodings)
    reader = pq.ParquetFile(
        file, metadata=metadata, read_dictionary=None if is_delta else leaves, pre_buffer=False, buffer_size=1 << 20
    )
    step = _SAMPLE_ROWS if reading.sample else _BATCH_ROWS
    pieces = reader.iter_batches(_DELTA_ROWS if is_delta else step, columns=used, use_threads=False)
    count = 0
    for rows in _measured(pieces, size, step, limits):
        batch = Batch(reading, {}, labels, np.arange(count, count + len(rows)) + 1)
        for role, at in found.items():
            batch.cells[role] = _cells(rows[names[at]], role, batch)
        count += len(rows)
        yield batch


def _measured(pieces: Iterator[pa.RecordBatch], size: int, step: int, limits: Limits) -> Iterator[pa.RecordBatch]:
    """`pieces` joined into batches, as long as they stay within the limits."""
    held: list[pa.RecordBatch] = []
    count = unpacked = 0
    for piece in pieces:
        unpacked += sum(map(_unpacked_bytes, piece.columns))
        limits.check_unpacked(unpacked, size)
        held.append(piece)
        if (count := count + len(piece)) >= step:
            yield pa.concat_batches(held)
            held, count = [], 0
    if held:
        yield pa.concat_batches(held)


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _unpacked_bytes(column: pa.Array) -> int:
    if _is_list(column.type):
        return _unpacked_bytes(column.flatten())
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    lengths = pc.binary_length(column.dictionary).take(column.indices)
    return int(pc.sum(lengths, min_count=0).as_py() + _BYTES_A_VALUE * len(column))


def _cells(column: pa.Array, role: str, batch: Batch) -> pa.Array:
    if role == "time" and (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)):
        return column.cast(TIMESTAMP, safe=False)
    if not _is_list(column.type) or (role in ID_ROLES and role != "target"):
        return _texts(column, role, batch)
    lengths, values = pc.list_value_length(column).fill_null(0).to_numpy(), column.flatten()
    offsets = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    if role == "target" or not pa.types.is_floating(values.type):  # Vectors stay numbers.
        members = Batch(batch.reading, {}, batch.labels, batch.lines.repeat(lengths))
        values = _texts(values, role, members)
        if members.dropped is not None:
            batch.drop(np.isin(batch.lines, members.lines[members.dropped]))
    return pa.ListArray.from_arrays(offsets, values)


def _texts(column: pa.Array, role: str, batch: Batch) -> pa.Array:
    kind = column.type
    if pa.types.is_nested(kind) or isinstance(kind, pa.UuidType):
        return texts_of(column.to_pylist(), role, batch)
    if pa.types.is_floating(kind) and role != "weight":
        return _floats(column, role, batch)
    texts = column.cast(pa.string()).fill_null("")
    texts.validate(full=True)
    if "string" in str(kind):
        batch.textual.add(role)
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return pc.replace_substring_regex(texts, r"\.0+$|(\.\d*[1-9])0+$", r"\1")
    return texts


def _floats(column: pa.Array, role: str, batch: Batch) -> pa.Array:
    """A column of whole numbers becomes one of floats when a value is missing, yet 42.0 is still the node 42."""
    numbers = column.to_numpy(zero_copy_only=False)
    if role in ID_ROLES:
        batch.refuse(np.abs(numbers) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1), role, ROUNDED_ID)
    is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2.0**62)
    texts = pc.if_else(
        is_whole, pa.array(np.where(is_whole, numbers, 0).astype(np.int64)).cast(pa.string()), column.cast(pa.string())
    )
    return pc.if_else(mask(column.is_null(nan_is_null=True)), "", texts)
