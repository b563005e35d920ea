"""Read the table in an xlsx workbook."""

import io
import logging
import os
import signal
import subprocess
import sys
import zipfile
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from hinsight.formats import sheet_cells
from hinsight.formats.batches import ID_ROLES, ROUNDED_ID, Batch, Reading, byte_lengths, matching, shown
from hinsight.formats.columns import Wanted
from hinsight.formats.grid import TOP_ROWS, Cutter, Layout, Line, named_layout, unnamed_layout
from hinsight.formats.limits import WORKBOOK_CELLS, Limits
from hinsight.formats.options import FileOptions
from hinsight_core.errors import InvalidInput, TooLarge, Unavailable, listing

_log = logging.getLogger(__name__)

_AT_A_LIMIT = (sheet_cells.TOO_LARGE, -signal.SIGABRT, -signal.SIGKILL, -signal.SIGXCPU)
_DAMAGED = "The workbook is damaged or cut short; save it again as xlsx or CSV."

# Threads and pooled memory would use up the child's allowance before it has read a cell.
_LEAN = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}


def read_workbook(data: bytes, wanted: Wanted, reading: Reading) -> Iterator[Batch]:
    reading.read_as.format = "xlsx"
    sheets = _sheets(data, reading.options.sheet, reading.limits)
    tops = {name: top for name, columns in sheets.items() if (top := _top(columns))}
    reading.sheets = list(sheets if reading.options.sheet else tops)
    name, layout = _choose(tops, wanted, reading.options)
    reading.read_as.sheet, columns = name, sheets[name]
    lines = np.arange(layout.first_line, len(columns[0]) + 1)
    batch = Cutter(layout, tops[name], reading).cut([column[layout.first_line - 1 :] for column in columns], lines)
    errors = [error for error in sheet_cells.ERRORS.values() if error not in reading.options.missing]
    for role, column in batch.cells.items() if reading.sample is None else ():
        problem = "the formula gives {}. Mend it, or list the value in `missing`."
        batch.refuse(batch.among(role, errors), role, problem, parameter="missing")
        if role in ID_ROLES:
            batch.refuse(matching(column, r"^-?\d\.\d{14}E\+\d+$"), role, ROUNDED_ID)
    yield batch


def _sheets(data: bytes, chosen: str | None, limits: Limits) -> dict[str, list[pa.Array]]:
    """The columns of each sheet."""
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, ValueError, RuntimeError) as error:
        raise InvalidInput(_DAMAGED) from error
    if not any(member.filename.lower() == "xl/workbook.xml" for member in members):
        raise InvalidInput("The upload is a zip archive but no xlsx workbook. Unpack it, or save it as xlsx or CSV.")
    unpacked = sum(member.file_size for member in members)
    limits.check_unpacked(unpacked, len(data))
    command = [sys.executable, "-P", "-m", sheet_cells.__name__, str(unpacked), chosen or ""]
    child = subprocess.run(command, input=data, capture_output=True, env=os.environ | _LEAN, check=False)
    if child.returncode:
        _log.warning("The reader of a workbook ended with %d: %r", child.returncode, child.stderr[-500:])
    if child.returncode < 0 and child.returncode not in _AT_A_LIMIT:
        raise Unavailable("Reading the workbook was interrupted; send it again.")
    if child.returncode in _AT_A_LIMIT:
        raise TooLarge(
            f"The workbook takes too much memory or time to read, or a sheet spans over {WORKBOOK_CELLS:,} cells. "
            "Remove stray cells far from the table, or save the sheet as CSV.",
            limit=WORKBOOK_CELLS,
        )
    if child.returncode:
        raise InvalidInput(_DAMAGED)
    sheets, output = {}, pa.BufferReader(child.stdout)
    while output.tell() < output.size():
        table = pa.ipc.open_stream(output).read_all()
        sheets[table.schema.metadata[b"sheet"].decode()] = [column.combine_chunks() for column in table.columns]
    return sheets


def _top(columns: list[pa.Array]) -> list[Line]:
    rows = np.flatnonzero(sum(byte_lengths(column) for column in columns))[:TOP_ROWS]
    cells = zip(*(column.take(rows).to_pylist() for column in columns), strict=True)
    return [Line(row + 1, list(each)) for row, each in zip(rows.tolist(), cells, strict=True)]


def _choose(tops: dict[str, list[Line]], wanted: Wanted, options: FileOptions) -> tuple[str, Layout]:
    """The only sheet, or the only one that has the columns. A preview starts with the first that holds a table."""
    facts = {"parameter": "sheet", "choices": list(tops)}
    if options.sheet and options.sheet not in tops:
        raise InvalidInput(
            f"No sheet {shown(options.sheet)} has cells; choose from {listing(map(shown, tops))}.", **facts
        )
    if not tops:
        message = "The workbook has no visible cells. If the table is on a hidden sheet, name it with `sheet`."
        raise InvalidInput(message, parameter="sheet")
    layouts = {name: each for name, top in tops.items() if (each := named_layout(top, wanted, options.header))}
    if len(layouts) == 1:
        return layouts.popitem()
    if len(tops) > 1 and wanted.required:
        problem = "Several sheets have the columns" if layouts else "No sheet has a header with the columns"
        names = listing(map(shown, layouts or tops))
        raise InvalidInput(f"{problem}. Choose one of {names} with the parameter `sheet`.", **facts)
    name = max(tops, key=lambda name: len(tops[name]) > 1 and len(tops[name][0].cells) > 1)
    return name, unnamed_layout(tops[name], wanted, options.header)
