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
import pyarrow.compute as pc

from hinsight.formats import sheet_cells
from hinsight.formats.batches import ROUNDED_ID, Batch, byte_lengths, mask
from hinsight.formats.columns import Wanted, shown
from hinsight.formats.grid import Cutter, Layout, Rows, named_layout, numbered_layout
from hinsight.formats.limits import WORKBOOK_CELLS, Limits
from hinsight.formats.options import FileOptions
from hinsight.formats.reports import ReadAs
from hinsight_core.errors import InvalidInput, TooLarge, Unavailable, listing

_log = logging.getLogger(__name__)

_AT_A_LIMIT = (sheet_cells.TOO_LARGE, -signal.SIGABRT, -signal.SIGKILL, -signal.SIGXCPU)
_DAMAGED = "The workbook is damaged or cut short; save it again as xlsx or CSV."

# Threads and pooled memory would use up the child's allowance before it has read a cell.
_LEAN = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}


def read_workbook(
    data: bytes, wanted: Wanted, options: FileOptions, limits: Limits, read_as: ReadAs
) -> Iterator[Batch]:
    read_as.format = "xlsx"
    sheets = _sheets(data, options.sheet, limits)
    read_as.sheet, layout = _choose(sheets, wanted, options)
    cutter = Cutter(layout, read_as, typed=True)
    for rows in sheets[read_as.sheet]:
        batch = cutter.cut(rows)
        _check_values(batch, options.missing)
        yield batch


def _sheets(data: bytes, chosen: str | None, limits: Limits) -> dict[str, list[Rows]]:
    """The sheets that are not empty."""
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
    sheets: dict[str, list[Rows]] = {}
    for batch in pa.ipc.open_stream(child.stdout):
        if len((rows := _rows(batch)).lines):
            sheets.setdefault(batch["sheet"][0].as_py(), []).append(rows)
    return sheets


def _rows(batch: pa.RecordBatch) -> Rows:
    cells, height = batch["cells"].values, len(batch)
    width = len(cells) // height
    is_filled = byte_lengths(cells).reshape(height, width) > 0
    filled = (width - is_filled[:, ::-1].argmax(axis=1)).astype(np.int32)
    starts = np.arange(height, dtype=np.int32) * np.int32(width)
    rows = Rows(cells, starts, np.full(height, width, np.int32), filled, batch["line"].to_numpy())
    return rows.where(np.asarray(is_filled.any(axis=1)))


def _choose(sheets: dict[str, list[Rows]], wanted: Wanted, options: FileOptions) -> tuple[str, Layout]:
    """The only sheet, or the only one that has the columns."""
    if options.sheet and options.sheet not in sheets:
        raise InvalidInput(f"No sheet {shown(options.sheet)} has cells; choose from {listing(map(shown, sheets))}.")
    if not sheets:
        raise InvalidInput(
            "The workbook has no visible cells. If the table is on a hidden sheet, name it with `sheet`."
        )
    tops = {name: rows[0].top() for name, rows in sheets.items()}
    layouts = {
        name: each for name, top in tops.items() if options.header is not False and (each := named_layout(top, wanted))
    }
    if len(layouts) == 1:
        return layouts.popitem()
    if len(tops) > 1:
        problem = "Several sheets have the columns" if layouts else "No sheet has a header with the columns"
        names = listing(map(shown, layouts or tops))
        raise InvalidInput(f"{problem}. Choose one of {names} with the parameter `sheet`.")
    name, top = tops.popitem()
    return name, numbered_layout(top, wanted, options.header)


def _check_values(batch: Batch, missing: list[str]) -> None:
    errors = [error for error in sheet_cells.ERRORS.values() if error not in missing]
    for role, column in batch.cells.items():
        batch.refuse(batch.among(role, errors), role, "the formula gives {}. Mend it, or list the value in `missing`.")
        if role != "weight":
            batch.refuse(mask(pc.match_substring_regex(column, r"^-?\d\.\d{14}E\+\d+$")), role, ROUNDED_ID)
