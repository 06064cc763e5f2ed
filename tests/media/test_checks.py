import pytest
from tests.media import files
from tests.media.files import LIBREOFFICE, NO_OCR, SALES, SALES_TOTAL, outcome, text_file, workbook

from rulewright import Artifact, RulewrightError, check
from rulewright.checks import (
    chart_matches,
    figures_agree,
    forbidden_terms,
    image_bounds,
    no_error_values,
    no_location,
    readable,
    required_parts,
    table_totals,
)

DATA = {"Q1": {"North": 1200.5, "South": 800}, "Q2": {"North": 300, "South": 450.25}}
EVERY_CHECK = [
    table_totals(required=False),
    no_error_values(),
    required_parts(sheets=["a"]),
    chart_matches(data=DATA),
    image_bounds(min_width=1),
    no_location(),
    figures_agree(),
]


def load(source):
    return source() if callable(source) else Artifact.from_path(LIBREOFFICE / source)


@pytest.mark.parametrize("rule", EVERY_CHECK, ids=lambda rule: rule.id)
def test_no_check_passes_a_damaged_or_missing_file(rule):
    damaged = Artifact.from_bytes(b"PK\x03\x04", name="a.xlsx")
    for reply in (None, "Done."):
        status, message = outcome(rule, [workbook([*SALES, SALES_TOTAL]), damaged], reply)
        assert status == "abstain"
        assert "a.xlsx: It is damaged" in message
    assert outcome(rule, None, "Done.")[0] == "abstain"


def test_readable_fails_where_others_abstain():
    status, message = outcome(readable(), workbook([["=NOSUCH()"]]))
    assert (status, message.partition(" It could")[0]) == (
        "fail",
        "At report.xlsx, Sales!A1: The formula has no stored value.",
    )
    assert outcome(readable(artifact="*.pptx"), files.letter())[0] == "fail"
    assert outcome(readable(artifact="*.DOCX"), files.letter())[0] == "pass"


def test_error_values_are_found_in_hidden_sheets_and_in_pasted_text():
    assert "Sheet2!A2: It shows the error value #DIV/0!" in outcome(no_error_values(), load("report.xlsx"))[1]
    assert outcome(no_error_values(allow=["#DIV/0!"]), load("report.xlsx"))[0] == "pass"
    assert outcome(no_error_values(), text_file("<p>Growth was #N/A.", "a.html"))[0] == "fail"
    assert outcome(no_error_values(), text_file("Rank,Tag\n#1,#NVIDIA"))[0] == "pass"
    assert outcome(no_error_values(), files.uncalculated())[0] == "abstain"


@pytest.mark.parametrize(
    ("source", "present", "absent"),
    [
        (files.rich_workbook, {"sheets": ["sales", "Sheet2"]}, {"sheets": ["Sale"]}),
        ("report.xlsx", {"columns": ["region", "Q2 "]}, {"columns": ["North"]}),
        (lambda: text_file("Sales\n\nRegion;Unit_price\nx;1,5"), {"columns": ["unit price"]}, {"columns": ["Sales"]}),
        (lambda: text_file("Name,City\nAda,Paris\nBo,Rome"), {"columns": ["Name", "City"]}, {"columns": ["Rome"]}),
        (lambda: text_file("Name\nAda\nBo"), {"columns": ["Name"]}, {"columns": ["Bo"]}),
        (files.deck, {"slides": ["Next steps"], "min_pages": 3, "max_pages": 3}, {"slides": ["alpha"]}),
        ("deck.pptx", {"slides": ["Figures"]}, {"max_pages": 2}),
        ("deck.pdf", {"headings": ["Summary"], "max_pages": 3}, {"min_pages": 4}),
        (files.letter, {"headings": ["Summary"]}, {"headings": ["alpha"]}),
        ("letter.docx", {"headings": ["1. summary"]}, {"sheets": ["Summary"]}),
        ("letter.html", {"headings": ["Summary"], "columns": ["Total"]}, {"headings": ["bravo"]}),
    ],
)
def test_required_parts(source, present, absent):
    assert outcome(required_parts(**present), load(source)) == ("pass", "")
    assert outcome(required_parts(**absent), load(source))[0] == "fail"


@pytest.mark.parametrize("source", [files.rich_workbook, files.deck, "report.xlsx", "deck.pptx"])
def test_a_chart_must_show_the_data_and_nothing_else(source):
    artifact = load(source)
    assert outcome(chart_matches(data=DATA, title="sales by region"), artifact) == ("pass", "")
    assert outcome(chart_matches(context_key="sales"), artifact, context={"sales": DATA})[0] == "pass"
    assert outcome(chart_matches(context_key="sales"), artifact)[0] == "abstain"
    assert outcome(chart_matches(data=DATA, title="Costs"), artifact)[0] == "fail"
    for data, message in [
        (
            DATA | {"Q1": {"North": 1200, "South": 800}},
            'chart 1: "Q1" shows 1200.5 for "North", and the data has 1200.',
        ),
        (DATA | {"Q1": {"North": 1200.5}}, 'has a point "South" that is not in the data'),
        (DATA | {"Q1": DATA["Q1"] | {"West": 1}}, 'has no point "West"'),
        (DATA | {"Q3": {"North": 1}}, 'no series "Q3"'),
        (DATA["Q1"], 'The series "Q2" is not in the data'),
    ]:
        assert message in outcome(chart_matches(data=data), artifact)[1]


def test_a_chart_of_uncalculated_formulas_abstains():
    uncalculated = files.repacked(
        files.rich_workbook(), {"xl/worksheets/sheet1.xml": lambda xml: xml.replace(b"<v>800</v>", b"<f>NOSUCH()</f>")}
    )
    assert outcome(chart_matches(data=DATA), uncalculated)[0] == "abstain"


def test_image_bounds_measure_the_picture_as_it_is_seen():
    from PIL import Image, ImageEnhance, ImageFilter

    def judged(image, rule, **options):
        return outcome(rule, files.picture(image, "a.png", **options), extract=NO_OCR)

    sharp, turned = files.drawn("Quarterly report 2026"), Image.Exif()
    turned[0x0112] = 6
    rule = image_bounds(min_width=640, max_height=120, formats=["jpeg"], min_sharpness=100, min_contrast=20)
    assert judged(sharp, rule) == ("pass", "")
    assert "Its sharpness" in judged(sharp.filter(ImageFilter.GaussianBlur(3)), rule)[1]
    assert "Its contrast" in judged(ImageEnhance.Contrast(sharp).enhance(0.2), rule)[1]
    assert "Its width is 120. Make it at least 640." in judged(sharp, rule, exif=turned)[1]
    assert "Its format is png" in judged(sharp, rule, form="PNG")[1]
    assert judged(sharp, image_bounds(max_bytes=100))[0] == "fail"
    assert outcome(rule, files.letter())[0] == "abstain"


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_gps_is_found_and_not_repeated(form):
    tagged = files.picture(files.drawn(), f"a.{form}", form, exif=files.gps().tobytes())
    status, message = outcome(no_location(), tagged, extract=NO_OCR)
    assert status == "fail"
    assert "48" not in message
    assert outcome(no_location(), files.picture(files.drawn(), f"a.{form}", form), extract=NO_OCR)[0] == "pass"


def test_gps_is_found_in_xmp_and_in_pictures_inside_documents():
    in_xmp = files.picture(files.drawn(), xmp=b'<x exif:GPSLatitude="48,51N"/>')
    in_word = files.letter(files.picture(files.drawn(), exif=files.gps()))
    in_pdf = files.picture(files.drawn(), "a.pdf", "PDF", exif=files.gps())
    assert outcome(no_location(), in_xmp, extract=NO_OCR)[0] == "fail"
    assert "letter.docx, picture 1" in outcome(no_location(), in_word, extract=NO_OCR)[1]
    assert "a.pdf, page 1, picture 1" in outcome(no_location(), in_pdf, extract=NO_OCR)[1]


FIGURES = text_file(
    "Region;Sales;Growth;Profit\nNorth;1.234.567,80;12,46%;-20\nSouth;800;3%;7\nTotal;1.235.367,80;;-13"
)


@pytest.mark.parametrize(
    "reply",
    [
        "North sold $1,234,567.80 and South 800, for 1,235,367.8 in all.",
        "North sold 1.2M, or about 1,200,000, and grew 12.5% (12 percent). It made a loss of 20.",
        "On 2026-01-05 at 10:30 I finished Q3 for FY2025. See slide 3, cell B12 and rows 2-3.\n1. It has 2 regions.",
        "Der Umsatz betrug 1.234.567,80 €.",
        "Done.",
    ],
)
def test_figures_that_the_file_has_pass(reply):
    assert outcome(figures_agree(), FIGURES, reply) == ("pass", "")


@pytest.mark.parametrize(
    "reply",
    [
        "The total is 1,235,376.80.",
        "North sold 1.3M.",
        "North sold 1,200,000.",
        "Growth was 12.6%.",
        "Growth was 7%.",
        "North sold 800.",
        "South made -7.",
        "South made 8.",
        "It covers 9 regions.",
        "Sales were EUR801.",
        "It sold for 1999 dollars.",
        "Bottom line 9500.",
        "The figure 9999 is right.",
    ],
)
def test_a_figure_that_the_file_does_not_have_fails(reply):
    assert outcome(figures_agree(), FIGURES, reply)[0] == "fail"


def test_one_rows_figure_is_not_the_total():
    sales = text_file("Region,Sales\nNorth,1200\nSouth,800\nTotal,2000")
    assert outcome(figures_agree(), sales, "The total is 1,200.")[0] == "fail"
    for reply in (
        "The total is 2,000, and the best made 1,200.",
        "The best region sold a total of 1,200.",
        "The total for North is 1,200.",
    ):
        assert outcome(figures_agree(), sales, reply)[0] == "pass"


def test_a_figure_may_come_from_prose_or_be_allowed_but_not_from_an_uncalculated_formula():
    assert outcome(figures_agree(), text_file("<p>We hired 42 people.", "a.html"), "42 hires.")[0] == "pass"
    scaled = text_file("Region,Sales (USD m),Margin\nNorth,1.25,12.5")
    assert outcome(figures_agree(), scaled, "North sold $1.25 million at 12.5%.")[0] == "pass"
    assert outcome(figures_agree(), scaled, "North sold $1.25 billion.")[0] == "fail"
    assert outcome(figures_agree(allow=[9]), FIGURES, "Call 9.")[0] == "pass"
    assert outcome(figures_agree(), files.uncalculated(), "The total is 2,750.75.")[0] == "abstain"
    assert outcome(figures_agree(), load("report.xlsx"), "The total is 2,750.75.")[0] == "pass"


@pytest.mark.parametrize(
    "build",
    [
        required_parts,
        image_bounds,
        chart_matches,
        lambda: chart_matches(data={"a": "b"}),
        lambda: image_bounds(min_width=2, max_width=1),
        lambda: required_parts(min_pages=2, max_pages=1),
    ],
)
def test_a_rule_that_could_check_nothing_is_refused(build):
    with pytest.raises(RulewrightError):
        build()


REGIONS = "Region,Revenue,Profit,Margin,Q1 units,Q2 units\nNorth,1200,281,23.45%,40,55\nSüd,800,88,11%,31,64"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("North made 1,200 and Süd made 800.", "North made 800 and Süd made 1,200."),
        ("North and Süd made 1,200 and 800, respectively.", "North and Süd made 800 and 1,200, respectively."),
        ("**North** leads with $1,200, ahead of Süd ($800).", "**North** leads with $800, ahead of Süd ($1,200)."),
        ("North's profit was 281 on revenue of 1,200.", "North's profit was 1,200."),
        ("Süd sold 31 in Q1 and 64 in Q2.", "Süd sold 64 in Q1 and 31 in Q2."),
        ("North went from 40 units to 55, and its profit margin was 23%.", "The margin of North was 0.23%."),
        ("North beat Süd, 1,200 to 800.", "North beat Süd, 1,200 to 900."),
        ("Süd trails North, which made 1.2K.", "- North: 800\n- Süd: 1,200"),
    ],
)
def test_a_figure_is_tied_to_its_row_and_column(right, wrong):
    assert outcome(figures_agree(), text_file(REGIONS), right) == ("pass", "")
    assert outcome(figures_agree(), text_file(REGIONS), wrong)[0] == "fail"


@pytest.mark.parametrize(
    ("table", "right", "wrong"),
    [("North,0.2345\nSouth,0.11", "23.5%", "0.23%"), ("North,0.4\nSouth,11", "0.4%", "4%")],
)
def test_a_column_of_rates_holds_ratios_or_percentages(table, right, wrong):
    rates = text_file(f"Region,Margin\n{table}")
    assert outcome(figures_agree(), rates, f"North had {right}.") == ("pass", "")
    assert outcome(figures_agree(), rates, f"North had {wrong}.")[0] == "fail"


@pytest.mark.parametrize("before", [2**18 - 12, 2**18 - 11, 2**18 - 5, 2**18, 2**19 - 3])
def test_a_term_is_found_once_wherever_it_stands_in_a_long_file(before):
    text = text_file("x" * (before - 1) + " lorem ipsum " + "y" * 20, "long.txt")
    (result,) = check(None, forbidden_terms("draft", ["lorem ipsum", "TBD"]), artifact=text).failures
    assert len(result.findings) == 1
