import base64
import datetime
import io
import random
import shutil
import sys

import pytest
from tests.media import files
from tests.media.files import LIBREOFFICE, outcome, places, repacked, text_file, workbook

from rulewright import Artifact, ExtractSpec
from rulewright.checks import forbidden_terms, pii_free, required_terms, word_count
from rulewright.media._extract import extract_all

NOTHING = forbidden_terms("terms", ["zulu"])
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs tesseract")
DECK = {"alpha": "slide 1", "bravo": "slide 3, notes", "2,750.57": "slide 2, table 1, row 4, column 4"}
LETTER = {"alpha": "paragraph 2", "bravo": "header 1", "charlie": "footer 1", "delta": "properties"}
BOOK = {
    "alpha": "Sheet2!C40",
    "charlie": "Sheet2!AB3",
    "delta": "Sales!B2, comment",
    "foxtrot": "Sales, settings",
    "golf": "Sales, settings",
    "hotel": "Sales, link",
    "sum": "Sales!B4, formula",
}
REVISED = {
    "moneyback": "paragraph 1",
    "alpha": "paragraph 1, deleted text",
    "bravo": "footnote 1",
    "charlie": "endnote 1",
    "delta": "comment 1",
    "echo": "paragraph 4, text box",
    "foxtrot": "link",
    "golf": "markup",
}


def libreoffice(name):
    return Artifact.from_path(LIBREOFFICE / name)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (files.rich_workbook, BOOK | {"echo": "Sales, comment"}),
        ("report.xlsx", BOOK | {"bravo": "Sheet2!A1", "2750.75": "Sales!D4"}),
        (files.deck, DECK | {"1200.5": "slide 3, chart 1"}),
        ("deck.pptx", DECK | {"1200.5": "slide 3, chart 1"}),
        ("deck.pdf", {"alpha": "page 1", "2,750.57": "page 2"}),
        (files.letter, LETTER | {"south": "table 1, row 3, column 1"}),
        ("letter.docx", LETTER | {"south": "table 1, row 3, column 1"}),
        ("letter.html", {"south": "table 1, row 3, column 1"}),
        ("revised.docx", REVISED),
    ],
)
def test_a_finding_says_where_in_the_file(source, expected):
    artifact = source() if callable(source) else libreoffice(source)
    (held,) = extract_all([artifact])
    assert {term: places(term, artifact)[0] for term in expected} == expected
    assert not held.gaps


def test_deleted_text_and_properties_do_not_satisfy_a_rule():
    revised = libreoffice("revised.docx")
    assert outcome(required_terms("terms", ["moneyback", "echo"]), revised)[0] == "pass"
    assert outcome(required_terms("terms", ["alpha"]), revised)[0] == "fail"
    assert outcome(word_count("length", minimum=11, maximum=11), revised)[0] == "pass"


def test_the_stock_prompts_of_a_slide_master_are_not_the_authors_text():
    assert outcome(forbidden_terms("terms", ["master", "microsoft"]), files.deck())[0] == "pass"


@pytest.mark.parametrize(
    "make",
    [
        workbook,
        lambda rows: text_file("\n".join(",".join(map(str, row)) for row in rows)),
        lambda rows: text_file("<table>" + "".join("<tr><td>" + "<td>".join(map(str, row)) for row in rows), "a.html"),
    ],
)
def test_neighbouring_cells_do_not_join(make):
    artifact = make([["guaranteed", "refund", "guaranteed"], ["refund", 4111, 1111], [1111, 1111, "x"]])
    assert outcome(forbidden_terms("terms", ["guaranteed refund"]), artifact)[0] == "pass"
    assert outcome(pii_free(), artifact)[0] == "pass"
    assert outcome(pii_free(), make([["a", "b"], ["x", 4111111111111111]]))[0] == "fail"


def test_a_number_is_read_as_its_format_shows_it():
    book = files.book_of([[datetime.date(2026, 3, 1), 0.125, 123456789, 0.1 + 0.2, datetime.time(9, 30), True, 1e-7]])
    book.active.title = "Q1 '26"
    book.active["B1"].number_format, book.active["C1"].number_format = "0.0%", r"000\-00\-0000"
    artifact = files.saved(book, "a.xlsx")
    assert extract_all([artifact])[0].body == "| 2026-03-01 | 12.5% | 123-45-6789 | 0.3 | 09:30:00 | TRUE | 0.0000001 |"
    assert "a.xlsx, 'Q1 ''26'!C1" in outcome(pii_free(), artifact)[1]


def test_every_cell_is_located_whatever_is_empty_or_outside_ascii():
    from openpyxl.utils import get_column_letter

    chance = random.Random(7)
    rows = [[f"é😀{y}x{x}" if chance.random() < 0.4 else None for x in range(1, 31)] for y in range(1, 30)]
    (read,) = extract_all([workbook(rows)])
    for y, x, cell in ((y, x, cell) for y, row in enumerate(rows, 1) for x, cell in enumerate(row, 1) if cell):
        start = read.text.index(f"{cell} ")
        assert read.locate((start, start + 1)) == f"report.xlsx, Sales!{get_column_letter(x)}{y}"


def test_html_joins_inline_elements_and_keeps_what_is_hidden_apart():
    page = text_file(
        "<h1>Terms</h1>\n<p>al<b>ph</b>&#97;</p><!-- bravo -->\n"
        "<img alt='charlie'><div hidden><div></div>del<b>ta</b></div>"
        "<script>x = 'echo'</script><table><tr><td rowspan=2>a<td>b<tr><td>foxtrot</table><!-- golf",
        "page.html",
    )
    found = [places(term, page)[0] for term in ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot")]
    assert found == ["line 2", "line 2, comment", "line 3, alt", *["line 3, hidden"] * 2, "table 1, row 2, column 2"]
    assert places("golf", page)
    assert outcome(required_terms("terms", ["delta"]), page)[0] == "fail"


def pdf_with(change):
    import pypdf

    writer = pypdf.PdfWriter(clone_from=LIBREOFFICE / "deck.pdf")
    change(writer)
    writer.write(buffer := io.BytesIO())
    return Artifact.from_bytes(buffer.getvalue(), name="deck.pdf")


def test_a_comment_on_a_pdf_is_read():
    from pypdf.annotations import Text

    commented = pdf_with(lambda writer: writer.add_annotation(1, Text(rect=(0, 0, 9, 9), text="india")))
    assert places("india", commented) == ["page 2, comment"]


def damaged_page():
    data = bytearray(libreoffice("deck.pdf").data)
    start = data.index(b"stream\n") + 30
    data[start : start + 40] = bytes(40)
    return Artifact.from_bytes(data, name="deck.pdf")


def plain():
    return workbook([["a", "b"]])


SHEET = "xl/worksheets/sheet1.xml"
UNREADABLE = {
    "empty": lambda: Artifact.from_bytes(b"", name="a.docx"),
    "not a whole one": lambda: Artifact.from_bytes(plain().data[:2000], name="a.xlsx"),
    "encrypted, or": lambda: Artifact.from_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(512), name="a.xlsx"),
    "is encrypted.": lambda: pdf_with(lambda writer: writer.encrypt("secret")),
    "attached file": lambda: pdf_with(lambda writer: writer.add_attachment("a.txt", b"zulu")),
    "It is damaged (": damaged_page,
    "scanned": lambda: files.picture(files.drawn("Invoice"), "scan.pdf", "PDF"),
    "is missing": lambda: repacked(plain(), {SHEET: None}),
    "header1.xml is missing": lambda: repacked(files.letter(), {"word/header1.xml": None}),
    "notesslide1.xml is missing": lambda: repacked(files.deck(), {"ppt/notesSlides/notesSlide1.xml": None}),
    "not valid XML": lambda: repacked(plain(), {SHEET: lambda xml: xml[:-30]}),
    "document type": lambda: repacked(plain(), {SHEET: lambda xml: b'<!DOCTYPE a [<!ENTITY b "c">]>' + xml}),
    "macros": lambda: repacked(plain(), {"xl/vbaProject.bin": b"x"}),
    "embedded object": lambda: repacked(files.letter(), {"word/embeddings/oleObject1.bin": b"zulu"}),
    "picture 1": lambda: repacked(files.letter(), {"word/media/image1.emf": b"zulu"}),
    "misnamed": lambda: Artifact.from_bytes(files.letter().data, name="a.xlsx"),
    "no stored value": lambda: workbook([["=NOSUCH()"]]),
    "truncated": lambda: Artifact.from_bytes(files.picture(files.drawn("a")).data[:1000], name="a.jpg"),
    "UTF-8": lambda: Artifact.from_bytes("zulu,b".encode("utf-16-le"), name="a.csv"),
    "not valid CSV": lambda: text_file('a,b\n"c,d\ne,f\n'),
    "<iframe>": lambda: text_file("<iframe src='other.html'>", "a.html"),
    "No extractor": lambda: Artifact.from_bytes(b"zulu", name="a.mp3"),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_what_cannot_be_read_abstains_and_names_the_cause(cause):
    status, message = outcome(NOTHING, UNREADABLE[cause](), extract=files.NO_OCR)
    assert status == "abstain"
    assert cause in message


def test_a_required_term_in_an_unreadable_file_names_the_cause():
    assert "encrypted" in outcome(required_terms("terms", ["a"]), UNREADABLE["encrypted, or"]())[1]


def test_a_part_that_no_reader_knows_is_still_read():
    artifact = repacked(plain(), {"xl/pivotCache/records1.xml": b'<records><s v="india"/><x>juliett</x></records>'})
    assert places("india", artifact) == places("juliett", artifact) == ["xl/pivotcache/records1.xml"]


def test_a_number_in_the_properties_is_read():
    book = files.book_of([["a"]])
    book.properties.description = "4111-1111-1111-1111"
    assert "a.xlsx, properties" in outcome(pii_free(), files.saved(book, "a.xlsx"))[1]


def test_the_zero_that_a_library_stores_for_a_formula_is_not_its_value():
    import xlsxwriter

    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        book.add_worksheet().write_formula("A1", "=NOSUCH()")
    assert "A1: The formula has no stored value" in outcome(NOTHING, Artifact.from_bytes(buffer.getvalue()))[1]


@pytest.mark.parametrize("make", [plain, lambda: files.picture(files.drawn())])
@pytest.mark.parametrize("variable", ["RULEWRIGHT_MAX_ARTIFACT_BYTES", "RULEWRIGHT_MAX_ARTIFACT_UNPACKED_BYTES"])
def test_an_oversized_file_abstains_and_names_the_limit(make, variable, monkeypatch, tmp_path):
    (path := tmp_path / make().name).write_bytes(make().data)
    monkeypatch.setenv(variable, "1000")
    status, message = outcome(NOTHING, Artifact.from_path(path))
    assert status == "abstain"
    assert variable in message


def test_a_missing_extra_abstains_and_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    status, message = outcome(NOTHING, Artifact.from_path(LIBREOFFICE / "deck.pdf", name="other.pdf"))
    assert status == "abstain"
    assert "rulewright[media]" in message


def test_damage_anywhere_never_hides_a_term():
    chance, whole = random.Random(3), workbook([["a", "zulu"]]).data
    for _ in range(150):
        data = bytearray(whole)
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        assert outcome(NOTHING, Artifact.from_bytes(data, name="a.xlsx"))[0] in ("fail", "abstain")


@needs_tesseract
def test_text_in_a_picture_is_read_wherever_the_picture_is():
    shot = files.picture(files.drawn("A guaranteed refund"), "shot.png", "PNG")
    inline = text_file(f"<img src='data:image/png;base64,{base64.b64encode(shot.data).decode()}'>", "a.html")
    assert places("guaranteed refund", shot) == ["line 1"]
    assert places("guaranteed refund", files.letter(shot)) == ["picture 1, line 1"]
    assert places("guaranteed refund", inline) == ["line 1, picture, line 1"]


def test_without_tesseract_a_picture_is_a_gap_unless_its_text_is_waived(monkeypatch):
    monkeypatch.setenv("PATH", "")
    photo = files.picture(files.drawn("zulu"))
    assert "needs Tesseract" in outcome(NOTHING, photo)[1]
    assert outcome(NOTHING, photo, extract=ExtractSpec("image", options={"picture_text": "ignore"}))[0] == "pass"
