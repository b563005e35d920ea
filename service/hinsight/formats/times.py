"""Read times as microseconds since 1970, in UTC."""

import re
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.batches import Batch, byte_lengths, matching
from hinsight.formats.numbers import cast_or_none
from hinsight_core.arrays import Bools, Longs
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.changes import NO_TIME

TIMESTAMP = pa.timestamp("us", "UTC")
DAY = 86_400_000_000

_ORDERS = ("day_first", "month_first")
_UNITS = {"seconds": 1e6, "milliseconds": 1e3, "microseconds": 1.0, "nanoseconds": 1e-3, "excel": float(DAY)}
_UNIT_BOUNDS = np.array([1e11, 1e14, 1e17])  # Each is the year 5138 in one unit, and 1973 in the next.
_EXCEL_1970 = 25_569
_UNREADABLE = NO_TIME + 1
_YEARS = (-62_135_596_800 * 10**6, 253_402_300_799 * 10**6)  # From 1 to 9999.

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: at + 1 for at, name in enumerate(_MONTHS.split()) for size in (3, 4, 9)}
_PLAIN = re.compile(r"\d{4}")  # A column that starts like this is taken not to need the order.
_NUMBER = r"^[+-]?\d+([.,]\d+)?$"
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:[tT]?([0-2]\d)([0-5]\d)([0-5]\d)?)?([zZ]|[+-]\d{4})?$"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(?P<b>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(?P<c>\d{1,4})"
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?"
    r"[\s\p{Zs}]?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<zone>\d\d?):?(?P<zone2>\d\d)?)?)?$"
)


def with_event_times(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Parse the role `time`. Batches wait until a date shows whether the day or the month comes first."""
    held: list[Batch] = []
    for batch in batches:
        held.append(batch)
        if settle_order(batch, "time") and (len(held) == 1 or batch.reading.read_as.time_format in _ORDERS):
            yield from map(_with_event_times, held)
            held = []
    yield from map(_with_event_times, held)


def _with_event_times(batch: Batch) -> Batch:
    if "time" in batch.cells:
        times = read_times(batch, "time", "Correct it, or add time_column= (no value) to read no times.")
        problem = "{} is more than a day ahead of the clock. Correct it, or say how times are written with time_format."
        batch.refuse(times > time.time() * 1e6 + DAY, "time", problem, parameter="time_format")
        batch.cells["time"] = times
    return batch


def are_dates(texts: pa.Array) -> Bools:
    return np.asarray(np.maximum(*(_dates(texts, order) for order in _ORDERS)) != _UNREADABLE)


def settle_order(batch: Batch, role: str) -> bool:
    """Note in the report whether days or months come first, if a date shows it. False if that is still in doubt."""
    read_as, texts = batch.reading.read_as, batch.cells.get(role)
    if read_as.time_format or not isinstance(texts, pa.StringArray):
        return True
    if not len(filled := np.flatnonzero(byte_lengths(texts))) or _PLAIN.match(texts[filled[0]].as_py()):
        return True
    texts = texts.unique()
    days, months = (_dates(texts, order) for order in _ORDERS)
    if len(telling := np.flatnonzero((days == _UNREADABLE) != (months == _UNREADABLE))):
        read_as.time_format = _ORDERS[int(days[telling[0]] == _UNREADABLE)]
    return bool(len(telling) or (days == months).all())


def read_times(batch: Batch, role: str, remedy: str) -> Longs:
    """NO_TIME for a cell that is empty or `missing`."""
    if isinstance(cells := batch.cells[role], pa.TimestampArray):
        times = np.array(cells.cast(pa.int64()).fill_null(NO_TIME))
    else:
        missing = batch.reading.options.missing
        is_given = ~batch.among(role, ["", *missing]) if missing else byte_lengths(batch.texts(role)) > 0
        times = np.full(len(batch), NO_TIME)
        if is_given.any():
            given = batch if is_given.all() else batch.take(np.flatnonzero(is_given))
            times[is_given] = _times(given, role)
    problem = f"{{}} is not a time{f' ({form})' if (form := batch.reading.read_as.time_format) else ''}. {remedy}"
    is_bad = (times != NO_TIME) & ((times < _YEARS[0]) | (times > _YEARS[1]))
    batch.refuse(
        is_bad, role, f"{problem} Give an unusual spelling as time_format, such as %d%b%Y.", parameter="time_format"
    )
    return times


def _times(batch: Batch, role: str) -> Longs:
    texts, form = batch.cells[role], batch.reading.read_as.time_format
    first = texts[0].as_py()
    if form and "%" in form:
        encoded = texts.dictionary_encode()
        return np.take(
            [_by_pattern(text, form) for text in encoded.dictionary.to_pylist()], np.asarray(encoded.indices)
        )
    may_be_compact = form not in _UNITS and len(first) in (8, 12, 14) and first.startswith(("19", "20"))
    if first.isdigit() and not may_be_compact and (whole := cast_or_none(texts, pa.int64())) is not None:
        return _counts(whole.to_numpy(), batch, role)
    kind = TIMESTAMP if first[-1] == "Z" or (len(first) > 19 and first[-6] in "+-") else pa.timestamp("us")
    if first[4:5] == "-" and (stamps := cast_or_none(texts, kind)) is not None:
        return np.asarray(stamps.cast(pa.int64()))
    is_count = matching(texts, _NUMBER)
    if form not in _UNITS and matching(texts, _COMPACT)[is_count].all():
        is_count[:] = False
    encoded = texts.dictionary_encode()
    orders = [form] if form in _ORDERS else _ORDERS
    times, *other = (_dates(encoded.dictionary, order).take(np.asarray(encoded.indices)) for order in orders)
    if other and (differs := times != other[0]).any():
        problem = "{} has two readings. Add time_format=day_first or time_format=month_first."
        raise batch.error(int(differs.argmax()), role, problem, parameter="time_format", choices=list(_ORDERS))
    if is_count.any():
        counts = batch.take(np.flatnonzero(is_count))
        times[is_count] = _counts(
            pc.replace_substring(counts.cells[role], ",", ".").cast(pa.float64()).to_numpy(), counts, role
        )
    return times


def _counts(numbers: np.ndarray, batch: Batch, role: str) -> Longs:
    """Unix times, whose size tells their unit, or a spreadsheet's days."""
    read_as, sizes = batch.reading.read_as, np.abs(numbers)
    if read_as.time_format in _UNITS:
        scale = np.float64(_UNITS[read_as.time_format])
        numbers = numbers - _EXCEL_1970 * (read_as.time_format == "excel")
    elif read_as.format in ("csv", "tsv", "xlsx") and numbers.min() > _EXCEL_1970 and sizes.max() < 2 * _EXCEL_1970:
        raise _days_or_seconds(batch, role)
    else:
        scale = np.array([1e6, 1e3, 1, 1e-3])[np.searchsorted(_UNIT_BOUNDS, sizes)]
    times = numbers * scale
    times = np.round(times, -3) if read_as.time_format == "excel" else np.rint(times)  # Days hold no more than that.
    return np.asarray(times.clip(-(2.0**62), 2.0**62), np.int64)


def _days_or_seconds(batch: Batch, role: str) -> InvalidInput:
    problem = "{} may be a spreadsheet's number for a day. Add time_format=excel, or else time_format=seconds."
    problem += f" To keep the number, give attributes={batch.labels[role]}:number." if ":" in role else ""
    return batch.error(0, role, problem, parameter="time_format", choices=["excel", "seconds"])


def _by_pattern(text: str, pattern: str) -> int:
    try:
        moment = datetime.strptime(text, pattern)
    except ValueError:
        return _UNREADABLE
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)


def _dates(texts: pa.Array, order: str) -> Longs:
    """Dates that may have a time of day and a zone. A year of four digits may come first, and a month may be a word."""
    texts = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_trim_whitespace(texts)), _COMPACT, r"\1-\2-\3 \4:\5:\6\7")
    parts = pc.extract_regex(pc.replace_substring_regex(texts, r" ::$|:(z?|[+-]\d{4})$", r"\1"), _DATE)
    fields = {each.name: column.fill_null("") for each, column in zip(parts.type, parts.flatten(), strict=True)}
    is_word = {name: matching(fields[name], "^[a-z]") for name in "ab"}
    fields["fraction"] = pc.ascii_rpad(fields["fraction"], 6, "0")
    numbers = {name: _integers(column) for name, column in fields.items() if name not in ("half", "sign")}
    a, b, c, hour, minute, second, fraction, zone, zone_minute = numbers.values()
    is_year_first = (byte_lengths(fields["a"]) == 4) & ~is_word["a"]
    is_month_first = is_word["a"] | (~is_word["b"] & (order == "month_first"))
    year_digits = np.where(is_year_first, 4, byte_lengths(fields["c"]))
    year = np.select([is_year_first, year_digits == 4, c < 69], [a, c, c + 2000], c + 1900)
    month = np.where(is_month_first & ~is_year_first, a, b)
    day = np.select([is_year_first, is_month_first], [c, b], a)
    first, following = (
        ((year - 1970) * 12 + month - ago).astype("M8[M]").astype("M8[D]").astype(int) for ago in (1, 0)
    )
    has_half = byte_lengths(fields["half"]) > 0
    is_valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first) & (year_digits % 2 == 0)
    is_valid &= (hour < np.where(has_half, 13, 24)) & (minute < 60) & (second <= 60) & ~(is_word["a"] & is_word["b"])
    hour = np.where(has_half, hour % 12 + 12 * matching(fields["half"], "p"), hour)
    ahead = (zone * 60 + zone_minute) * np.where(matching(fields["sign"], "-"), -1, 1)
    times = (first + day - 1) * DAY + ((hour * 60 + minute - ahead) * 60 + second) * 10**6 + fraction
    return np.where(is_valid, times, _UNREADABLE)


def _integers(texts: pa.Array) -> Longs:
    """The number that each text is or, as a month, names. Anything else is 0."""
    encoded = texts.dictionary_encode()
    distinct = [int(text) if text.isdigit() else _MONTH_NUMBERS.get(text, 0) for text in encoded.dictionary.to_pylist()]
    return np.array(distinct, np.int64).take(np.asarray(encoded.indices))


def written_times(times: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Timestamps as ISO 8601."""
    texts = pc.replace_substring(times.cast(pa.timestamp("us")).cast(pa.string()), ".000000", "")
    return pc.binary_join_element_wise(pc.replace_substring(texts, " ", "T"), "Z", "")
