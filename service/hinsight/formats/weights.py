"""Read weights, written with a decimal point or a decimal comma."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.batches import Batch, byte_lengths, mask
from hinsight.formats.reports import ReadAs
from hinsight_core.arrays import Doubles, Floats

HEAVIEST = 3.4028235e38  # The largest float32, as it is written.
_LIGHTEST = float(np.finfo(np.float32).smallest_subnormal)

_SPACES = " '\u00a0\u202f\u2019"
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # Before the fraction, and between thousands.


def read_weights(batch: Batch, read_as: ReadAs) -> Floats:
    """An absent weight is 1. The first weight that shows the file's decimal mark settles it in `read_as`."""
    if "weight" not in batch.cells:
        return np.ones(len(batch), np.float32)
    texts = batch.cells["weight"]
    if (is_empty := byte_lengths(texts) == 0).any():
        texts = pc.if_else(pa.array(is_empty), "1", texts)
    numbers = _plain(texts, batch.typed, read_as)
    if numbers is None:
        numbers = _spelled(pc.utf8_trim_whitespace(texts), batch, read_as)
    if not (numbers.min() >= 0 and numbers.max() <= HEAVIEST):
        problem = (
            "{} is not a weight. Give a number from 0 to 3e38, or skip such rows by listing the value in `missing`."
        )
        batch.refuse(~((numbers >= 0) & (numbers <= HEAVIEST)), "weight", problem)
    # Rounding must not turn a weight into 0, which means that the edge is never walked.
    return np.where(numbers > 0, np.maximum(numbers, _LIGHTEST), 0).astype(np.float32)


def _expects_commas(read_as: ReadAs) -> bool:
    """Spreadsheets write semicolons where the comma is the decimal mark, and there 1.234 may be over a thousand."""
    return read_as.decimal == "comma" or (read_as.decimal is None and read_as.delimiter == ";")


def _plain(texts: pa.Array, typed: bool, read_as: ReadAs) -> Doubles | None:
    """The numbers, if they are all written as programs write them."""
    if not typed and _expects_commas(read_as):
        return None
    try:
        numbers: Doubles = texts.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    if not typed and read_as.decimal is None and pc.any(pc.match_substring(texts, ".")).as_py():
        read_as.decimal = "point"
    return numbers


def _spelled(texts: pa.Array, batch: Batch, read_as: ReadAs) -> Doubles:
    encoded = texts.dictionary_encode()
    codes = encoded.indices.to_numpy()
    point, comma = (_parse(encoded.dictionary, *_MARKS[mark])[codes] for mark in ("point", "comma"))
    if batch.typed:
        comma = np.where(mask(pc.match_substring(texts, ",")), comma, point)
    if read_as.decimal is None:
        telling = np.flatnonzero(np.isnan(point) != np.isnan(comma))
        if len(telling):
            read_as.decimal = "comma" if np.isnan(point[telling[0]]) else "point"
        elif _expects_commas(read_as) or pc.any(pc.match_substring(texts, ",")).as_py():
            problem = "{} has two readings. Name the decimal mark with decimal=point or decimal=comma."
            batch.refuse((point != comma) & ~np.isnan(point), "weight", problem)
    numbers, other = (comma, point) if read_as.decimal == "comma" else (point, comma)
    problem = f"{{}} does not fit the decimal {read_as.decimal} of this upload. Write all weights the same way."
    batch.refuse(np.isnan(numbers) & ~np.isnan(other), "weight", problem)
    return np.asarray(numbers)


def _parse(texts: pa.Array, decimal: str, thousands: str) -> Doubles:
    """The numbers under one convention, and NaN for a text that does not follow it."""
    between = f"[{thousands}{_SPACES}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({between}\d{{3}})+)"
    pattern = rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"
    fitting = pc.if_else(pc.match_substring_regex(texts, pattern), texts, "nan")
    plain = pc.replace_substring(pc.replace_substring_regex(fitting, between, ""), decimal, ".")
    numbers: Doubles = plain.cast(pa.float64()).to_numpy()
    return numbers
