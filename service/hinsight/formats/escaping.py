"""Keep exported text as it is in a spreadsheet, which would run `=1+1` and turn `007` into 7.

Such a cell gets a leading apostrophe, and its row says so in the column `escaped`. Other apostrophes are never touched.
"""

from dataclasses import replace
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.batches import Batch

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_ALTERED = "|".join(
    [
        r"^\s*[=+\-@'＝＋－＠]|^[\t\r\n]",  # noqa: RUF001
        r"^[\s($€£]*[.,]?\d[\d\s.,:/\-]*(e[+\-]?\d+|[ap]m?|t[\d:.]+z?)?[\s%)$€£]*$",
        rf"^(\d+[ \-/]?)?{_MONTH}[ \-/]?\d[\d ,\-/]*$|^\d+[ \-/]?{_MONTH}$",
        r"^(true|false)$",
    ]
)
_KEPT = r"^(0|-?[1-9]\d{0,10})$"  # Longer numbers are shown, and saved again, with an exponent.


def escape(table: pa.Table) -> pa.Table:
    """`table` with its text made safe, and the column `escaped`."""
    marks = []
    for at, name in enumerate(table.column_names):
        column = table[name]
        if pa.types.is_dictionary(column.type):
            column = column.combine_chunks()
            texts, is_altered = _escaped(column.dictionary)
            texts, is_altered = texts.take(column.indices), is_altered.take(column.indices)
        elif pa.types.is_string(column.type):
            texts, is_altered = _escaped(column)
        else:
            continue
        table = table.set_column(at, name, texts)
        marks.append(is_altered)
    return table.append_column("escaped", reduce(pc.or_, (each.fill_null(False) for each in marks)))


def _escaped(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    is_altered = pc.and_not(
        pc.match_substring_regex(texts, _ALTERED, ignore_case=True), pc.match_substring_regex(texts, _KEPT)
    )
    if pc.any(is_altered).as_py():
        texts = pc.if_else(is_altered, pc.binary_join_element_wise("'", texts, ""), texts)
    return texts, is_altered


def unescape(batch: Batch) -> Batch:
    if "escaped" not in batch.cells or not (is_escaped := batch.flags("escaped") == 1).any():
        return batch
    cells = dict(batch.cells)
    for role, column in batch.cells.items():
        if isinstance(column, pa.StringArray):
            has_mark = pc.and_(pa.array(is_escaped), pc.starts_with(column, "'"))
            cells[role] = pc.if_else(has_mark, pc.utf8_slice_codeunits(column, 1), column)
    return replace(batch, cells=cells)
