"""Tell what kind of values a column holds, and read them."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.batches import Batch, byte_lengths, matching, shown
from hinsight.formats.limits import HEAVIEST, NAME_BYTES, VECTOR_DIMENSIONS, WORDS_BYTES
from hinsight.formats.numbers import are_numbers, cast_or_none, read_numbers
from hinsight.formats.reports import ColumnKind
from hinsight.formats.times import TIMESTAMP, are_dates, read_times
from hinsight.formats.type_names import likeness
from hinsight_core.graph.changes import NO_TIME
from hinsight_core.graph.schema import AttributeKind

_MOST_STRAYS = 3
_MOST_LABELS = 10_000
_CODE = r"^[+-]?0\d|^\+\d{7}|^\d{16,}$"  # Digits that would not survive as a number: `007`, `+4420...`, a card's.
_DATED = re.compile(r"date|added|created|updated|released|published|expir|[ _](at|on)$", re.IGNORECASE)
_SPREADSHEET_DAY = r"^[34]\d{4}([.,]\d+)?$"  # From 1982 to 2036.
_FLOAT = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


def kind_of(batch: Batch, role: str) -> ColumnKind:
    """The kind of nearly all of a column's cells. A few strays do not make it text, so reading it refuses them."""
    cells = batch.cells[role]
    if not is_filled(batch, role).any():
        return "empty"
    if isinstance(cells, pa.ListArray):
        values = cells.flatten()
        has_fractions = pa.types.is_floating(values.type) or (
            cast_or_none(values, pa.float64()) is not None and matching(values, r"\.").any()
        )
        return "vector" if has_fractions else "list"
    counted = cells.filter(~batch.among(role, ["", *batch.reading.options.missing])).value_counts()
    distinct, counts = counted.field("values"), counted.field("counts").to_numpy()
    if not len(distinct):
        return "empty"
    if matching(distinct, rf"^\[\s*{_FLOAT}([\s,]+{_FLOAT})+\s*\]$").all():
        return "vector"
    if (
        batch.reading.read_as.header
        and _DATED.search(batch.labels[role])
        and matching(distinct, _SPREADSHEET_DAY).all()
    ):
        return "time"
    tests = {"time": are_dates}
    if role not in batch.textual:
        tests = {"boolean": lambda texts: matching(texts, "(?i)^(true|false|yes|no)$"), "number": are_numbers} | tests
    for kind, test in tests.items():
        # Most text is known for what it is by its first values.
        if np.count_nonzero(~test(distinct[:100])) <= _MOST_STRAYS:
            is_stray = ~test(distinct)
            if np.count_nonzero(is_stray) <= _MOST_STRAYS and 2 * counts[is_stray].sum() < counts.sum():
                return "text" if kind == "number" and matching(distinct, _CODE).any() else kind  # type: ignore[return-value]
    return "text"


def is_filled(batch: Batch, role: str) -> np.ndarray:
    cells = batch.cells[role]
    if not isinstance(cells, pa.ListArray):
        return byte_lengths(cells) > 0
    if pa.types.is_string(cells.type.value_type):
        return byte_lengths(pc.binary_join(cells, "")) > 0
    return np.asarray(cells.value_lengths().to_numpy() > 0)


def read_values(batch: Batch, role: str, kind: AttributeKind) -> pa.Array:
    """The column as `attribute_changes` takes it, with null or empty text where a cell is empty."""
    if kind == "vector":
        return _vectors(batch, role)
    if kind in ("text", "words"):
        if kind == "words" and isinstance(cells := batch.cells[role], pa.ListArray):
            batch.cells[role] = pc.binary_join(cells.cast(pa.list_(pa.string())), ", ")
        batch.check_text(role, NAME_BYTES if kind == "text" else WORDS_BYTES, may_be_empty=True)
        return _labels(batch, role) if kind == "text" else batch.cells[role]
    remedy = f"Correct it, list it in `missing`, or keep the column as text with attributes={batch.labels[role]}:text."
    if kind == "time":
        times = read_times(batch, role, remedy)
        return pa.array(times, TIMESTAMP, mask=times == NO_TIME)
    if kind == "boolean":
        flags = batch.flags(role, remedy)
        return pa.array(flags == 1, mask=flags < 0)
    numbers = read_numbers(batch, role)
    is_stray = ~np.isfinite(numbers) & is_filled(batch, role)
    batch.refuse(is_stray, role, f"{{}} is not a number. {remedy}", parameter="missing")
    return pa.array(numbers, mask=~np.isfinite(numbers))


def _labels(batch: Batch, role: str) -> pa.Array:
    """Text that filters compare. It is stored in Unicode NFC, and values that are nearly the same are pointed out."""
    encoded = batch.cells[role].dictionary_encode()
    labels = [unicodedata.normalize("NFC", label) for label in encoded.dictionary.to_pylist()]
    seen: dict[str, str] = {}
    for label in labels if len(labels) <= _MOST_LABELS else ():
        if (twin := seen.setdefault(likeness(label), label)) != label:
            column = shown(batch.labels[role])
            batch.reading.notes.append(f"{column} has both {shown(twin)} and {shown(label)}, which filters tell apart.")
            break
    return pa.array(labels, pa.string()).take(encoded.indices)


def _vectors(batch: Batch, role: str) -> pa.Array:
    """Lists of numbers, or text such as `[0.1, 0.2]` or `0.1 0.2`."""
    lists, is_given = batch.cells[role], is_filled(batch, role)
    if not isinstance(lists, pa.ListArray):
        lists = pc.split_pattern_regex(pc.ascii_trim(lists, "[]{}() \t\r\n"), r"\s*[,;|]\s*|\s+")
    values, lengths = lists.flatten(), lists.value_lengths().to_numpy()
    if (numbers := cast_or_none(values, pa.float64())) is None:
        numbers = pc.if_else(pc.match_substring_regex(values, f"^{_FLOAT}$"), values, "nan").cast(pa.float64())
    is_bad = ~(np.abs(numbers.to_numpy(zero_copy_only=False)) <= HEAVIEST)
    has_bad = np.bincount(np.arange(len(lists)).repeat(lengths)[is_bad], minlength=len(lists)) > 0
    batch.refuse(has_bad & is_given, role, "the vector holds something other than a number. Correct it.")
    usual = int(np.bincount(lengths[is_given], minlength=1).argmax())
    if usual > VECTOR_DIMENSIONS:
        problem = f"the vector has {usual:,} numbers, and the limit is {VECTOR_DIMENSIONS:,}. Reduce its dimensions."
        raise batch.error(int((lengths == usual).argmax()), role, problem)
    batch.refuse(
        (lengths != usual) & is_given, role, f"the other vectors have {usual} numbers. Give all the same length."
    )
    offsets = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    is_unused = pa.array(~is_given | has_bad | (lengths != usual))
    return pa.ListArray.from_arrays(offsets, numbers.cast(pa.float32(), safe=False), mask=is_unused)
