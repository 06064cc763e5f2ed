"""Files for the tests, written by the libraries that agents use."""

import functools
import io
import zipfile
from pathlib import Path

from rulewright import Artifact, ExtractSpec, check, rubric
from rulewright.checks import forbidden_terms

SALES = [["Region", "Q1", "Q2", "Total"], ["North", 1200.5, 300, 1500.5], ["South", 800, 450.25, 1250.25]]
SALES_TOTAL = ["Total", 2000.5, 750.25, 2750.75]
NO_OCR = [ExtractSpec(name, options={"picture_text": "ignore"}) for name in ("image", "word", "pdf", "html")]
LIBREOFFICE = Path(__file__).parent / "written_by_libreoffice"


def saved(document, name):
    document.save(buffer := io.BytesIO())
    return Artifact.from_bytes(buffer.getvalue(), name=name)


def text_file(text, name="report.csv"):
    return Artifact.from_bytes(text.encode(), name=name)


def outcome(rule, artifact, reply=None, **options):
    """The rule's status, and its findings as text."""
    (result,) = check(reply, rubric("test", rule), artifact=artifact, **options).results
    return result.status, " ".join(map(str, result.findings))


def places(term, artifact):
    (result,) = check(None, rubric("test", forbidden_terms("terms", [term])), artifact=artifact).results
    return [finding.where.removeprefix(f"{artifact.name}, ") for finding in result.findings if finding.where]


def repacked(artifact, changes):
    """The Office file with parts added, dropped (None) or rewritten by a function."""
    with zipfile.ZipFile(io.BytesIO(artifact.data)) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    parts |= {name: change(parts[name]) if callable(change) else change for name, change in changes.items()}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target:
        for name, data in parts.items():
            if data is not None:
                target.writestr(name, data)
    return Artifact.from_bytes(buffer.getvalue(), name=artifact.name)


def book_of(rows):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.title = "Sales"
    for row in rows:
        book.active.append(row)
    return book


def workbook(rows):
    return saved(book_of(rows), "report.xlsx")


def uncalculated():
    return workbook([*SALES, ["Total", "=NOSUCH(B2:B3)", "=NOSUCH(C2:C3)", "=B4+C4"]])


@functools.cache
def rich_workbook():
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont
    from openpyxl.chart import BarChart, Reference
    from openpyxl.comments import Comment
    from openpyxl.worksheet.datavalidation import DataValidation

    book = book_of([*SALES, ["Total", "=SUM(B2:B3)", "=SUM(C2:C3)", "=B4+C4"]])
    sheet, hidden = book.active, book.create_sheet("Sheet2")
    hidden.sheet_state = "hidden"
    hidden["C40"], hidden["A1"], hidden["A2"] = "alpha", '="bra"&"vo"', "=1/0"
    hidden["AB3"] = CellRichText("char", TextBlock(InlineFont(b=True), "lie"))
    sheet["B2"].comment = Comment("delta", "echo")
    sheet.oddFooter.center.text = "foxtrot"
    sheet.add_data_validation(
        DataValidation(type="whole", formula1="0", operator="greaterThan", sqref="B2", prompt="golf")
    )
    sheet["A2"].hyperlink = "https://example.com/hotel"
    chart = BarChart()
    chart.title = "Sales by region"
    chart.add_data(Reference(sheet, min_col=2, max_col=3, min_row=1, max_row=3), titles_from_data=True)
    chart.set_categories(Reference(sheet, min_col=1, min_row=2, max_row=3))
    sheet.add_chart(chart, "F2")
    return saved(book, "report.xlsx")


@functools.cache
def deck():
    import pptx
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    show, box = pptx.Presentation(), (0, 2_000_000, 6_000_000, 3_000_000)
    show.core_properties.last_modified_by = ""
    slides = [show.slides.add_slide(show.slide_layouts[5]) for _ in range(3)]
    for slide, title in zip(slides, ("Summary", "Figures", "Next steps"), strict=True):
        slide.shapes.title.text = title
    paragraph = slides[0].shapes.add_group_shape().shapes.add_textbox(*box).text_frame.paragraphs[0]
    paragraph.add_run().text = "al"
    bold = paragraph.add_run()
    bold.text, bold.font.bold = "pha", True
    fill(slides[1].shapes.add_table(4, 4, *box).table, [*SALES, [*SALES_TOTAL[:3], 2750.57]])
    data = CategoryChartData()
    data.categories = ["North", "South"]
    data.add_series("Q1", (1200.5, 800))
    data.add_series("Q2", (300, 450.25))
    chart = slides[2].shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *box, data).chart
    chart.chart_title.text_frame.text = "Sales by region"
    slides[2].notes_slide.notes_text_frame.text = "bravo"
    slides[0].shapes.title.click_action.target_slide = slides[2]
    return saved(show, "deck.pptx")


@functools.cache
def letter(picture=None):
    import docx

    document = docx.Document()
    document.add_heading("1. Summary")
    paragraph = document.add_paragraph("al")
    paragraph.add_run("pha").bold = True
    fill(document.add_table(4, 4), [*SALES, [*SALES_TOTAL[:3], 2750.57]])
    document.sections[0].header.paragraphs[0].text = "bravo"
    document.sections[0].footer.paragraphs[0].text = "charlie"
    document.core_properties.author = "delta"
    if picture:
        document.add_picture(io.BytesIO(picture.data))
    return saved(document, "letter.docx")


def fill(table, rows):
    for y, row in enumerate(rows):
        for x, value in enumerate(row):
            table.cell(y, x).text = value if isinstance(value, str) else f"{value:,.2f}"


def drawn(text=""):
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (640, 120), "white")
    ImageDraw.Draw(image).text((20, 30), text, fill="black", font_size=40)
    return image


def picture(image, name="photo.jpg", form="JPEG", **options):
    image.save(buffer := io.BytesIO(), form, **options)
    return Artifact.from_bytes(buffer.getvalue(), name=name)


def gps():
    from PIL import Image

    exif = Image.Exif()
    exif[0x8825] = {1: "N", 2: (48.0, 51.0, 30.0), 3: "E", 4: (2.0, 17.0, 40.0)}
    return exif
