"""Tables as people and their programs really save them."""

import pytest

from hinsight.formats.limits import Limits
from hinsight.formats.names import read_names
from hinsight.formats.options import NameOptions
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.schema import Schema
from tests.formats.uploads import RATED, pairs, place, read, read_nodes, refusal

CLEAN = "source,target,weight\nZoë,42,4.5\n007,Crème,3\n"
EXPECTED = {("Zoë", "42"): 4.5, ("007", "Crème"): 3}

SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "double colons": CLEAN.replace(",", "::"),
    "runs of spaces": "# " + CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", ").replace("42", '"42"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "cp1252": CLEAN.encode("cp1252"),
    "title and comments": "Ratings, by user\n\n# exported today\n" + CLEAN + "# end\n",
    "blank rows": CLEAN.replace("\n", "\n  \n,,\n"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "other header": " Weight ,note,TARGET,Source\n4.5,,42,Zoë\n3,x,Crème,007\n",
    "joined files": CLEAN.replace("\n007", "\nsource,target,weight\n007"),
}


@pytest.mark.parametrize("body", SAVED.values(), ids=SAVED)
def test_a_messy_file_reads_like_a_clean_one(body):
    assert pairs(read(body, **RATED)) == EXPECTED


def test_cp1252_is_recognised_after_megabytes_of_ascii():
    upload = read(("source,target\n" + "ann,1\n" * 400_000 + "Zoë,1\n").encode("cp1252"), **RATED)
    assert (set(pairs(upload)), upload.report.read_as.encoding) == ({("ann", "1"), ("Zoë", "1")}, "cp1252")


def test_utf8_is_recognised_where_a_block_ends_inside_its_first_accent(monkeypatch):
    monkeypatch.setattr("hinsight.formats.unpacking.BLOCK_BYTES", 21)
    assert set(pairs(read("source,target\na,1\nZoë,2\n", **RATED))) == {("a", "1"), ("Zoë", "2")}


def test_other_character_sets_need_the_parameter():
    body = "source,target\nЛюдмила Иванова,Война и мир\n".encode("cp1251")  # noqa: RUF001
    assert "encoding" in str(refusal(body, **RATED))
    assert set(pairs(read(body, encoding="windows-1251", **RATED))) == {("Людмила Иванова", "Война и мир")}


def test_damaged_utf8_is_not_taken_for_another_character_set():
    assert refusal(CLEAN.encode() + b"caf\xe9,1,1\n", **RATED).facts == {"line": 4, "parameter": "encoding"}


def test_line_numbers_count_titles_blank_lines_and_breaks_in_cells():
    error = refusal('Title\r\n\r\nsource,target\r\n"a\r\nb",1\r\n\r\nc,\r\n', **RATED)
    assert place(error) == (7, "target")


def test_the_authors_edge_list_needs_no_options():
    header = "#source_node\tsource_class\tdest_node\tdest_class\tedge_class\n"
    (report,) = read(header + "1\tU\t2\tU\tU-U\n2\tU\t1\tU\tU-U\n").report.edge_types
    assert (report.edge_type, report.edges, report.repeats, report.directed) == ("U-U", 1, 1, False)


def test_a_table_of_the_users_own_is_read_by_its_column_names():
    body = 'filmId,title,genres\n1,"Up, Up",Drama| Comedy|\n2,Down,(none)\n'
    upload = read(body, source_column="film id", target_column="genres", split="|", missing=["(none)"], **RATED)
    assert set(pairs(upload)) == {("1", "Drama"), ("1", "Comedy")}
    report = upload.report
    assert (report.rows, report.skipped, report.read_as.ignored_columns) == (2, 1, ["title"])
    assert report.read_as.columns == {"source": "filmId", "target": "genres"}
    assert "'filmId', 'title', 'genres'" in str(refusal(body, **RATED))


@pytest.mark.parametrize("options", [{}, {"header": False}, {"source_column": "1", "target_column": "2"}])
def test_without_a_header_the_first_row_is_kept(options):
    assert set(pairs(read("# from\tto\n1\t2\n3\t4\n", **RATED, **options))) == {("1", "2"), ("3", "4")}


def test_a_first_row_that_may_be_a_header_needs_the_parameter():
    body, options = "who,what\nann,up\n", {"source_column": "1", "target_column": "2", **RATED}
    assert "header=true" in str(refusal(body, **options))
    assert [read(body, header=header, **options).report.edges for header in (True, False)] == [1, 2]


def test_two_possible_delimiters_need_the_parameter():
    assert "delimiter=semicolon" in str(refusal("1,5;2\n3,5;4\n", header=False, **RATED))


@pytest.mark.parametrize(
    ("written", "decimal", "weights"),
    [
        (["1.234", "2.5"], None, [1.234, 2.5]),
        (["1.234", "2,5"], None, [1234, 2.5]),
        (["1,234", "1,234.5"], None, [1234, 1234.5]),
        (["1\u00a0234,5", "1e3"], None, [1234.5, 1000]),
        (["\uff14\uff0e\uff15", "$1,200.50", "3-"], None, [4.5, 1200.5, -3]),
        (["1,234"], "comma", [1.234]),
        (["1,234"], "point", [1234]),
        (["1,234"], None, "two readings"),
        (["1.234"], None, "two readings"),
        (["1,5", "2.5"], None, "does not fit"),
    ],
)
def test_the_decimal_mark_is_never_guessed(written, decimal, weights):
    body = "source;target;weight\n" + "".join(f"a;{at};{each}\n" for at, each in enumerate(written))
    if isinstance(weights, str):
        assert weights in str(refusal(body, **RATED))
    else:
        assert list(pairs(read(body, decimal=decimal, **RATED)).values()) == pytest.approx(weights)


@pytest.mark.parametrize("names", [['"Crocodile" Dundee', '"Heroes"'], ['"Open', "plain", '12"']])
def test_quotes_in_a_tsv_that_does_not_quote_are_kept(names):
    body = "id\ttype\tname\n" + "".join(f"{at}\tfilm\t{name}\n" for at, name in enumerate(names))
    assert read_names(body.encode(), NameOptions(), Schema(), Limits()).changes["target"].to_pylist() == names


def test_a_columns_number_is_never_matched_against_cells():
    upload = read("1::50::5::100\n1::60::3::101\n1::1::5::102\n", source_column="1", target_column="2", **RATED)
    assert set(pairs(upload)) == {("1", "50"), ("1", "60"), ("1", "1")}
    films = "1|Toy Story, The (1995)|0|1|1|2|2\n2|GoldenEye (1995)|1|1|0|2|2\n"
    assert read_nodes(films, type="film", id_column="1", name_column="2").report.names == {"film": 2}


def test_a_count_above_the_table_is_no_edge_and_hides_none():
    body, options = "3\n5 1 7\n6 4 7\n8 9 7\n", {"source_column": "1", "target_column": "2", **RATED}
    assert refusal(body, **options).facts["line"] == 1
    for remedy in ("header", "skip_bad_rows"):
        assert set(pairs(read(body, **options, **{remedy: True}))) == {("5", "1"), ("6", "4"), ("8", "9")}


def test_the_size_line_of_a_matrix_market_file_is_no_edge():
    body = "%%MatrixMarket matrix coordinate integer general\n%\n40 50 3\n1 7 2\n2 4 1\n6 9 5\n"
    options = {"source_column": "1", "target_column": "2", "weight_column": "3", **RATED}
    assert pairs(read(body, **options)) == {("1", "7"): 2, ("2", "4"): 1, ("6", "9"): 5}
    assert "Matrix Market" in str(refusal(body.replace("coordinate", "array"), **options))


def test_utf8_that_holds_a_replacement_mark_is_utf8():
    body = "".join(f"{at}::Summer ({at})\n" for at in range(50)) + "a::Caf\ufffd Noir\nb::Zoë Returns (1991)\n"
    upload = read_nodes(body, type="film", id_column="1", name_column="2")
    assert upload.changes["target"].to_pylist()[-2:] == ["Caf\ufffd Noir", "Zoë Returns (1991)"]


def test_backslashes_before_quotes_need_the_parameter():
    body = '"id";"name"\n"01";"The \\"Red\\" Door"\n"02";"a\\\\b \\N"\n'
    with pytest.raises(InvalidInput) as caught:
        read_nodes(body, type="film")
    assert caught.value.facts == {"line": 2, "parameter": "escape", "choices": ["backslash"]}
    names = read_nodes(body, type="film", escape="backslash").changes["target"].to_pylist()
    assert names == ['The "Red" Door', "a\\b \\N"]


def test_a_stray_quote_in_a_csv_is_kept_beside_quoted_cells():
    body = 'id,name\n"a,1" ,"Crocodile" Dundee\nb,12" nail\n'
    assert pairs(read_nodes(body, type="film")).keys() == {("a,1", '"Crocodile" Dundee'), ("b", '12" nail')}


def test_ids_that_all_end_in_a_decimal_zero_need_the_parameter():
    body, options = "source,target\n17850.0,a\n,b\n13047.0,c\n", {"missing": [""], **RATED}
    assert refusal(body, **options).facts["parameter"] == "whole_ids"
    assert set(pairs(read(body, whole_ids=True, **options))) == {("17850", "a"), ("13047", "c")}
    assert ("17850.0", "a") in pairs(read(body, whole_ids=False, **options))
    assert ("17850.0", "a") in pairs(read(body + "1.5,d\n", **options))


def test_uneven_rows_in_a_large_file_are_shown_or_skipped_and_counted():
    rows = [f"u{at},i{at},1" for at in range(90_000)]
    rows[80_000:80_003] = ["short,one", "long,one,1,2", "bad,weight,five"]
    body = "source,target,weight\n" + "\n".join(rows)
    error = refusal(body, **RATED)
    assert "'short,one'" in str(error)
    assert (error.facts["line"], error.facts["row"], error.facts["parameter"]) == (
        80_002,
        ["short", "one"],
        "skip_bad_rows",
    )
    report = read(body, skip_bad_rows=True, **RATED).report
    assert (report.rows, report.edges, report.skipped_by) == (90_000, 89_997, {"bad row": 3})
