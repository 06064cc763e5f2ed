import io
import sys

import xlsxwriter
from tests.media import files
from tests.media.files import outcome, places, repacked, workbook

from rulewright import Artifact
from rulewright.checks import no_error_values, readable, table_totals
from rulewright.media._extract import extract_all

SHEET = "xl/worksheets/sheet1.xml"


def written(fill):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        fill(book, book.add_worksheet("It's"))
    return Artifact.from_bytes(buffer.getvalue(), name="a.xlsx")


def column(artifact, at):
    (read,) = extract_all([artifact])
    return [None if cells[at] is None else str(cells[at]) for cells in read.tables[0].rows.values() if at in cells]


def test_formulas_are_calculated_and_what_the_engine_lacks_stays_unknown():
    expected = {
        "=SUM(A:A)": "6",
        '=SUMIFS(A1:A3,B1:B3,"a")': "4",
        '=_xlfn.XLOOKUP("b",B1:B3,A1:A3)': "2",
        "=SUBTOTAL(109,A1:A3)": "4",
        "=Rate*2": "4",
        "=SUM(Costs[Net amount])": "30",
        "='It''s'!A1/3": "0.333333333333333",
        '="A1 "&B1&" RAND("': "A1 a RAND(",
        "=A1>0": "TRUE",
        "=1/0": "#DIV/0!",
        "=NOSUCH(1)": None,
        "=IFERROR(NOSUCH(1),0)": None,
        "=IFERROR(C11,5)": None,
        "=C13+1": None,
        "=[1]Other!A1": None,
        "=RAND()": None,
        "=C17": None,
        "=Nameless": None,
        "=SUM(A1:A3": None,
        "=A1:B1": None,
    }

    def fill(book, sheet):
        sheet.write_column("A1", [1, 2, 3])
        sheet.write_column("B1", ["a", "b", "a"])
        sheet.write_column("C1", list(expected))
        sheet.set_row(1, options={"hidden": True})
        book.define_name("Rate", "='It''s'!$A$2")
        net = {"header": "Net amount", "formula": "=[@Qty]*10", "total_function": "sum"}
        options = {"name": "Costs", "columns": [{"header": "Qty"}, net], "data": [[1], [2]], "total_row": True}
        book.add_worksheet().add_table("A1:B4", options)

    artifact = written(fill)
    assert dict(zip(expected, column(artifact, 3), strict=True)) == expected
    assert "| 2 | 20 |\n| 30 |" in extract_all([artifact])[0].body


def test_a_stored_value_that_opening_would_replace_is_not_believed():
    def fill(book, sheet):
        for at, row in enumerate([["Item", "Cost"], ["a", 1], ["b", 2], ["c", 4], ["Total"]]):
            sheet.write_row(at, 0, row)
        sheet.write_formula("B5", "=SUM(B2:B3)", None, 7)

    assert "The total is 3, but its 3 rows add up to 7" in outcome(table_totals(), written(fill))[1]
    assert places("7", written(fill)) == ["'It''s'!B5, stored value"]


def test_placeholder_zeros_that_a_converter_kept_are_not_believed():
    artifact = written(lambda book, sheet: sheet.write_formula("A1", "=1/0"))
    converted = repacked(artifact, {"xl/workbook.xml": lambda xml: xml.replace(b'fullCalcOnLoad="1"', b"")})
    assert outcome(no_error_values(), converted)[0] == "fail"


def test_a_shared_formula_moves_with_its_cell():
    def share(xml):
        xml = xml.replace(b"<f>A1*$A$1</f>", b'<f t="shared" si="0" ref="B1:B2">A1*$A$1</f>')
        return xml.replace(b"<f>NEXT</f>", b'<f t="shared" si="0"/>')

    assert column(repacked(workbook([[2, "=A1*$A$1"], [5, "=NEXT"]]), {SHEET: share}), 2) == ["4", "10"]


def test_the_zeros_under_an_array_formula_are_not_values():
    artifact = written(lambda book, sheet: sheet.write_array_formula("A1:A2", "{=B1:B2/0}"))
    assert column(artifact, 1) == [None, None]


def test_a_result_is_shown_in_its_cells_format():
    book = files.book_of([["=DATE(2026,1,2)+1", "=1/8", '=""']])
    book.active["A1"].number_format = "yyyy-mm-dd"
    book.active["B1"].number_format = "0.0%"
    assert extract_all([files.saved(book, "a.xlsx")])[0].body == "| 2026-01-03 | 12.5% |"


def test_a_formula_that_needs_too_much_memory_is_a_gap(monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_MAX_FORMULA_MEMORY_BYTES", str(160 << 20))
    status, message = outcome(readable(), workbook([["=SUM(SEQUENCE(1000,1000)*SEQUENCE(1000,1000))"]]))
    assert status == "fail"
    assert "RULEWRIGHT_MAX_FORMULA_MEMORY_BYTES" in message


def test_without_the_engine_the_gap_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ironcalc", None)
    status, message = outcome(no_error_values(), workbook([["Item", "Cost"], ["a", 1], ["Total", "=B2+0"]]))
    assert status == "abstain"
    assert "rulewright[media]" in message
