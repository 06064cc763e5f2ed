"""A file is read as a person sees it, and what no reader knows is read too, or is a gap."""

import io
import logging
import random
import re
import zipfile
import zlib
from decimal import Decimal

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE
from tests.media import files
from tests.media.files import outcome, places, repacked, saved, text_file

from rulewright import Artifact
from rulewright.checks import forbidden_terms, pii_free, required_terms, table_totals
from rulewright.media._extract import extract_all

NO_PROMISE = forbidden_terms("terms", ["guaranteed refund"])
FONT = b"/Resources<</Font<</F1 4 0 R>>>>"


def stream(drawing, entries=b""):
    return b"<<%s/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (entries, len(drawing), drawing)


def shown(text, x=72, y=700):
    return b"BT /F1 12 Tf %d %d Td (%s) Tj ET\n" % (x, y, text.encode())


def pdf(drawing, *others, page=b"/Contents 5 0 R"):
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]%s%s>>" % (FONT, page),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        stream(zlib.compress(drawing)),
        *others,
    ]
    data = b"%PDF-1.4\n"
    table = b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    trailer = b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(data))
    return Artifact.from_bytes(data + table + trailer, name="a.pdf")


def test_damage_to_a_pdf_is_a_gap_though_nothing_is_logged():
    broken = b"\xff" * 6 + zlib.compress(shown("a guaranteed refund"))[6:]
    logging.disable()
    try:
        status, message = outcome(
            NO_PROMISE, pdf(shown("Dear customer"), stream(broken), page=b"/Contents[5 0 R 6 0 R]")
        )
    finally:
        logging.disable(logging.NOTSET)
    assert (status, "damaged" in message) == ("abstain", True)


def test_pypdf_still_logs_for_the_program(caplog):
    import pypdf

    data = pdf(shown("Hello")).data
    extract_all([Artifact.from_bytes(data)])
    pypdf.PdfReader(io.BytesIO(b" " + data))
    assert caplog.records


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ("Region|Sales / North|1,200 / South|800 / Total|2,000", "pass"),
        ("Region|Sales / North|1,200 / South|800 / Total|2,100", "fail"),
        ("Region|Q1|Q2|Total / North|1|2|3 / South|4|5|8", "fail"),
        ("Item|Qty|Amount / Desk|2|400 / Lamp|1|50 / Subtotal||450 / Tax||45 / Total||495", "pass"),
        ("Item|Qty|Amount / Desk|2|400 / Lamp|1|50 / Subtotal||460 / Tax||45 / Total||505", "abstain"),
        ("Item|Amount / Desk|400 / Notes / Subtotal|460 / Tax|45 / Total|505", "abstain"),
        ("Region|Sales / North and|1,200 / the islands / South|800 / East|5 / Total|2,005", "abstain"),
        ("Region|Sales / North|1,200 / South|800 / Total|2,000 / Notes / Total: 90", "abstain"),
        ("Total revenue was 4.2 million.", "pass"),
    ],
)
def test_a_total_in_a_pdf_fails_only_in_a_table_that_was_read_whole(lines, status):
    drawing = b""
    for y, line in enumerate(lines.split(" / ")):
        for x, cell in enumerate(line.split("|")):
            drawing += shown(cell, x=50 + 120 * x, y=700 - 20 * y)
    assert outcome(table_totals(required=False), pdf(drawing))[0] == status


def test_the_cells_of_a_pdf_stay_apart_and_its_words_together():
    def row(*cells):
        return pdf(b"".join(shown(cell, x=50 + 120 * at) for at, cell in enumerate(cells)))

    assert outcome(pii_free(), row("North", "415", "555", "1320"))[0] == "pass"
    assert outcome(pii_free(), row("North", "Call 415 555 1320"))[0] == "fail"
    assert outcome(NO_PROMISE, row("guaranteed", "refund"))[0] == "pass"
    assert outcome(NO_PROMISE, pdf(shown("guaranteed") + shown("refund", x=140)))[0] == "fail"
    wrapped = shown("Terms") + shown("guaranteed", x=300) + shown("refund", x=300, y=686)
    assert outcome(NO_PROMISE, pdf(wrapped))[0] == "fail"


@pytest.mark.parametrize(
    ("entries", "status"),
    [
        (b"/Annots[<</Subtype/Stamp/AP<</N 6 0 R>>>>]", "fail"),
        (b"/PieceInfo<</Draft(a guaranteed refund)>>", "fail"),
        (b"/Annots[<</Subtype/Hologram>>]", "abstain"),
        (b"/AF[<</EF<</F 6 0 R>>>>]", "abstain"),
        (b"/Annots[<</Subtype/Link>>]", "pass"),
    ],
)
def test_what_else_a_pdf_page_holds_is_read_or_a_gap(entries, status):
    form = stream(zlib.compress(shown("a guaranteed refund")), b"/Subtype/Form/BBox[0 0 600 800]" + FONT)
    assert outcome(NO_PROMISE, pdf(shown("Hello"), form, page=b"/Contents 5 0 R" + entries))[0] == status


@pytest.mark.parametrize(
    ("code", "value", "expected"),
    [
        ("#,##0.00 USD", 560, "560"),
        ("0.0 \\h", 7.5, "7.5"),
        ('0"%"', 12, "12%"),
        ("[h]:mm", 1.5, "36:00:00"),
        ("mm:ss.00", 0.001, "00:01:26"),
        ("[$-409]d mmm yyyy", 46024, "2026-01-02"),
    ],
)
def test_a_number_format_is_read_as_it_shows(code, value, expected):
    book = files.book_of([[value]])
    book.active["A1"].number_format = code
    conditional = b'<dxfs><dxf><numFmt numFmtId="164" formatCode="0.0%"/></dxf></dxfs><tableStyles'
    changes = {"xl/styles.xml": lambda xml: xml.replace(b"<tableStyles", conditional)}
    assert extract_all([repacked(saved(book, "a.xlsx"), changes)])[0].body == f"| {expected} |"


NOTED = [("Region", "Units"), ("North", "120"), ("South", "80"), ("Total", "200")]


def noted_document():
    document = docx.Document()
    document.styles.add_style("Mark", WD_STYLE_TYPE.CHARACTER).font.superscript = True
    table = document.add_table(4, 2)
    files.fill(table, NOTED)
    table.cell(1, 1).paragraphs[0].add_run("1").font.superscript = True
    table.cell(3, 1).paragraphs[0].add_run("2", style="Mark")
    return saved(document, "a.docx")


def noted_deck():
    import pptx

    show = pptx.Presentation()
    table = show.slides.add_slide(show.slide_layouts[6]).shapes.add_table(4, 2, 0, 0, 9000, 9000).table
    files.fill(table, NOTED)
    mark = table.cell(1, 1).text_frame.paragraphs[0].add_run()
    mark.text = "1"
    mark.font._element.set("baseline", "30000")
    return saved(show, "a.pptx")


def noted_workbook():
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont

    book = files.book_of(NOTED)
    book.active["B2"] = CellRichText("120", TextBlock(InlineFont(vertAlign="superscript"), "a"))
    return saved(book, "a.xlsx")


def noted_page():
    rows = "".join(f"<tr><td>{label}<td>{figure}<sup>1</sup>" for label, figure in NOTED)
    return text_file(f"<table>{rows}</table>", "a.html")


@pytest.mark.parametrize("make", [noted_document, noted_deck, noted_workbook, noted_page])
def test_the_mark_of_a_note_is_not_a_digit(make):
    assert outcome(table_totals(), make()) == ("pass", "")


def test_text_that_a_style_hides_is_an_aside():
    document = docx.Document()
    unseen = document.styles.add_style("Unseen", WD_STYLE_TYPE.PARAGRAPH)
    unseen.font.hidden = True
    document.styles.add_style("Heir", WD_STYLE_TYPE.PARAGRAPH).base_style = unseen
    document.styles.add_style("Quiet", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    document.add_paragraph("alpha ", style="Heir").add_run("bravo").font.hidden = False
    document.add_paragraph("charlie").add_run("delta", style="Quiet")
    artifact = saved(document, "a.docx")
    assert extract_all([artifact])[0].body.split() == ["bravo", "charlie"]
    assert places("alpha", artifact) + places("delta", artifact) == [f"paragraph {n}, hidden text" for n in (1, 2)]


@pytest.mark.parametrize(
    ("style", "status"),
    [
        (".a {display: none}", "fail"),
        ("/* note */ h1, main P#b {color: red; font-size: 0px}", "fail"),
        ("p {opacity: 0 !important} .a {opacity: 1}", "fail"),
        (".a.on {display: block} .a {display: none}", "pass"),
        ("@media print {.a {display: none}}", "pass"),
        (".a.off, .a:hover, nav p {display: none} .a {opacity: 0.5}", "pass"),
    ],
)
def test_text_that_a_style_sheet_hides_meets_no_requirement(style, status):
    page = text_file(f'<style>{style}</style><main>Dear you<p class="a on" id="b">timeline</p></main>', "a.html")
    assert outcome(required_terms("terms", ["timeline"]), page)[0] == status
    assert places("timeline", page)


def test_a_table_in_a_hidden_tab_is_added_up():
    page = "<div hidden><table><tr><td>a<td>1<tr><td>b<td>2<tr><td>Total<td>4</table></div>"
    assert outcome(table_totals(), text_file(page, "a.html"))[0] == "fail"


def test_an_unknown_attribute_of_a_page_is_read():
    assert outcome(NO_PROMISE, text_file('<x-note offer="a guaranteed refund">Hello</x-note>', "a.html"))[0] == "fail"


@pytest.mark.parametrize("make", [files.letter, files.deck, lambda: files.workbook(files.SALES)])
def test_an_unknown_element_anywhere_in_an_office_file_never_passes(make):
    artifact = make()
    chance = random.Random(3)
    with zipfile.ZipFile(io.BytesIO(artifact.data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if name.endswith(".xml") and name[0] != "["}
    strangers = [b'<n:note xmlns:n="urn:new">zulu</n:note>', b'<n:note xmlns:n="urn:new" says="zulu"/>']
    for name in chance.sample(sorted(parts), 6) + [name for name in parts if re.search(r"(t1|e1|ment)\.xml", name)] * 3:
        at = chance.choice([match.start() for match in re.finditer(b"</", parts[name])] or [None])
        if at is not None:
            changed = repacked(artifact, {name: parts[name][:at] + chance.choice(strangers) + parts[name][at:]})
            assert outcome(forbidden_terms("terms", ["zulu"]), changed)[0] != "pass", (name, parts[name][at:][:40])


@pytest.mark.parametrize(
    ("name", "xml"),
    [
        ("customXml/style1.xml", b"<mail><to>Project Zulu</to></mail>"),
        ("word/_rels/gone.xml.rels", b'<Relationships><Relationship Target="file:///Project Zulu"/></Relationships>'),
        ("word/new.xml", b'<n xmlns="http://schemas.microsoft.com/office/2031" about="Project Zulu"/>'),
        ("word/new.xml", b"<n><!-- Project Zulu --></n>"),
    ],
)
def test_a_part_is_not_harmless_by_its_name(name, xml):
    assert places("project zulu", repacked(files.letter(), {name: xml}))


def test_cells_are_read_as_openpyxl_reads_them():
    chance = random.Random(5)
    kinds = [lambda: None, lambda: chance.randint(-999, 999), lambda: round(chance.uniform(-9e6, 9e6), 4)]
    kinds.append(lambda: "".join(chance.choices("aé😀<&\"' \n_", k=9)).strip() + "z")
    artifact = files.workbook([[chance.choice(kinds)() for _ in range(30)] for _ in range(40)])
    theirs = {
        (cell.row, cell.column): cell.value if isinstance(cell.value, str) else Decimal(str(cell.value))
        for row in openpyxl.load_workbook(io.BytesIO(artifact.data)).active
        for cell in row
        if cell.value is not None
    }
    rows = extract_all([artifact])[0].tables[0].rows
    assert {(y, x): cell for y, cells in rows.items() for x, cell in cells.items()} == theirs


def test_paragraphs_are_read_as_python_docx_reads_them():
    chance = random.Random(6)
    document = docx.Document()
    for _ in range(30):
        paragraph = document.add_paragraph("a")
        for _ in range(chance.randrange(30)):
            run = paragraph.add_run("".join(chance.choices("ab é😀<&\t\n", [9] * 7 + [1, 1], k=chance.randrange(5))))
            run.bold, run.font.strike = chance.choices([None, None, True], k=2)
    artifact = saved(document, "a.docx")
    theirs = [paragraph.text for paragraph in docx.Document(io.BytesIO(artifact.data)).paragraphs]
    assert extract_all([artifact])[0].body == "\n\n".join(theirs)
