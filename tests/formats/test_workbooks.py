import io
import resource
import sys
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from hinsight.formats import sheet_cells
from hinsight.formats.limits import Limits
from hinsight.formats.options import PreviewOptions
from hinsight.formats.preview import preview
from hinsight_core.errors import TooLarge
from hinsight_core.graph.schema import Schema
from tests.formats.uploads import RATED, events, pairs, place, read, read_nodes, refusal

TABLE = [["source", "target", "weight"], ["ann", 1, 2]]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def edited(body, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(body)) as source, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def test_the_table_is_found_and_numbers_are_ids_like_their_text():
    rows = [["Ratings"], [], [None, "Source", " target ", "weight", "note"], [None, 42.0, "007", 1e-12, "#N/A"], []]
    rows += [[None, "42", 10**14, "4,5"], [None, "1234567890123456789", 1.5, 1.234]]
    upload = read(workbook(notes=[["Read me"]], ratings=rows), **RATED)
    assert pairs(upload) == pytest.approx(
        {("42", "007"): 1e-12, ("42", "100000000000000"): 4.5, ("1234567890123456789", "1.5"): 1.234}, abs=0, rel=1e-6
    )
    assert (upload.report.read_as.format, upload.report.read_as.sheet) == ("xlsx", "ratings")


def test_two_tables_need_the_parameter():
    body = workbook(old=TABLE, new=[TABLE[0], ["bob", 2, 3]])
    assert "'old', 'new' with the parameter `sheet`" in str(refusal(body, **RATED))
    assert pairs(read(body, sheet="new", **RATED)) == {("bob", "2"): 3}


@pytest.mark.parametrize(
    ("row", "column"), [(["bob", 2, "#DIV/0!"], "weight"), ([1234567890123456789, 2, 1], "source")]
)
def test_a_failed_formula_or_a_rounded_id_is_refused_with_its_row(row, column):
    assert place(refusal(workbook(data=[[], *TABLE, row]), **RATED)) == (4, column)


def test_a_workbook_that_asks_for_endless_memory_is_refused():
    refusal(workbook(data=[*TABLE, *[[]] * 100_000, {"XFD": 1}]), TooLarge, **RATED)
    refusal(edited(workbook(data=TABLE), b"ann", b"a" * 20_000_000), TooLarge, **RATED)


def test_a_damaged_workbook_is_refused():
    assert "damaged" in str(refusal(workbook(data=TABLE)[:-100], **RATED))
    assert "damaged" in str(refusal(edited(workbook(data=TABLE), b"</sheetData>", b"<"), **RATED))


def test_dates_and_truth_values_keep_their_kind():
    rows = [
        ["source", "target", "time", "gift"],
        ["ann", 1, datetime(2024, 2, 1, 8, 26), True],
        ["bob", 1, date(2024, 2, 2), False],
    ]
    body = workbook(data=rows)
    assert [event[2] for event in events(read(body, **RATED))] == [1706775960 * 10**6, 1706832000 * 10**6]
    report = read_nodes(body, type="user", id_column="source", attributes=["time", "gift"]).report
    assert report.attributes == {"time": "time", "gift": "boolean"}


def test_a_preview_names_the_sheets_and_finds_the_header_under_a_title():
    body = workbook(
        notes=[["Read me"]], old=[["Ratings of 2024"], [], ["user", "film", "stars"], ["ann", 1, 2]], new=TABLE
    )
    found = preview(body, PreviewOptions(), Schema(), Limits())
    assert (found.sheets, found.read_as.sheet, found.rows) == (["notes", "old", "new"], "old", [["ann", "1", "2"]])
    assert pairs(read(body, **found.uploads[0].parameters)) == {("ann", "1"): 2}


def test_a_system_that_refuses_a_memory_limit_still_reads(monkeypatch):
    asked = []

    def refuse(kind, _):
        asked.append(kind)
        raise ValueError("current limit exceeds maximum limit")

    monkeypatch.setattr(resource, "setrlimit", refuse)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(workbook(data=TABLE))))
    monkeypatch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO()))
    sheet_cells.main(10_000, "data")
    assert resource.RLIMIT_DATA in asked
    assert b"ann" in output.buffer.getvalue()
