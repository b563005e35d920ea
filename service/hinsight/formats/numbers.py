"""Read numbers, written with a decimal point or a decimal comma."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.batches import Batch, byte_lengths, matching
from hinsight_core.arrays import Bools, Doubles

_SPACES = " '\u00a0\u202f\u2019"
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # Before the fraction, and between thousands.


def read_numbers(batch: Batch, role: str, empty: str = "nan") -> Doubles:
    """NaN for a cell that is no number. The first number that shows the file's decimal mark settles it."""
    texts, read_as = batch.texts(role), batch.reading.read_as
    if not (lengths := byte_lengths(texts)).all():
        texts = pc.if_else(pa.array(lengths == 0), empty, texts)
    is_text = read_as.delimiter is not None  # Other formats have numbers of their own, which come with a point.
    # Spreadsheets write semicolons where the comma is the decimal mark, and there 1.234 may be over a thousand.
    expects_commas = read_as.decimal == "comma" or (read_as.decimal is None and read_as.delimiter == ";")
    if not (is_text and expects_commas) and (numbers := cast_or_none(texts, pa.float64())) is not None:
        if is_text and read_as.decimal is None and pc.any(pc.match_substring(texts, ".")).as_py():
            read_as.decimal = "point"
        return np.asarray(numbers.to_numpy())
    encoded = texts.dictionary_encode()
    point, comma = (_parse(encoded.dictionary, *marks)[encoded.indices.to_numpy()] for marks in _MARKS.values())
    has_comma = matching(texts, ",")
    if not is_text:
        comma = np.where(has_comma, comma, point)
    if read_as.decimal is None:
        if len(telling := np.flatnonzero(np.isnan(point) != np.isnan(comma))):
            read_as.decimal = "comma" if np.isnan(point[telling[0]]) else "point"
        elif (expects_commas or has_comma.any()) and (differs := (point != comma) & ~np.isnan(point)).any():
            problem = "{} has two readings. Name the decimal mark with decimal=point or decimal=comma."
            raise batch.error(int(differs.argmax()), role, problem, parameter="decimal", choices=list(_MARKS))
    chosen, other = (comma, point) if read_as.decimal == "comma" else (point, comma)
    problem = f"{{}} does not fit the decimal {read_as.decimal} of this upload. Write all numbers the same way."
    batch.refuse(np.isnan(chosen) & ~np.isnan(other), role, problem)
    return np.asarray(chosen)


def cast_or_none(texts: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The values, if they are all written as programs write them."""
    try:
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def are_numbers(texts: pa.Array) -> Bools:
    point, comma = (_parse(texts, *marks) for marks in _MARKS.values())
    return ~(np.isnan(point) & np.isnan(comma))


def _parse(texts: pa.Array, decimal: str, thousands: str) -> Doubles:
    """The numbers under one convention, and NaN for a text that does not follow it."""
    has_wide_digits = pc.match_substring_regex(texts, r"[\x{ff10}-\x{ff19}]")
    texts = pc.if_else(has_wide_digits, pc.utf8_normalize(texts, "NFKC"), texts)
    texts = pc.replace_substring_regex(texts, r"^\s+|[\s\p{Zs}]*\p{Sc}[\s\p{Zs}]*|\s+$", "")  # As in `$ 4.50`.
    texts = pc.replace_substring_regex(texts, r"^(?:\((.+)\)|\x{2212}(.+)|(.+)-)$", r"-\1\2\3")  # (3) or 3-
    between = f"[{thousands}{_SPACES}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({between}\d{{3}})+)"
    pattern = rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"
    fitting = pc.if_else(pc.match_substring_regex(texts, pattern), texts, "nan")
    plain = pc.replace_substring(pc.replace_substring_regex(fitting, between, ""), decimal, ".")
    numbers: Doubles = plain.cast(pa.float64()).to_numpy()
    return numbers
