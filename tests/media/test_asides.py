"""Text that a file holds out of sight."""

import base64
import io
import struct

import pytest
from tests.media import files
from tests.media.files import LIBREOFFICE, NO_OCR, outcome, places, text_file

from rulewright import Artifact
from rulewright.checks import forbidden_terms, no_location

SECRET = forbidden_terms("terms", ["project zulu"])
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description photoshop:Credit="Project&#32;Zulu"/></x:xmpmeta>'


@pytest.mark.parametrize(
    "page",
    [
        "<?php Project Zulu ?>",
        '<table summary="Project Zulu"></table>',
        '<p aria-description="Project Zulu">',
        '<a download="Project Zulu">',
        '<a href="https://example.com/Project%20Zulu">',
    ],
)
def test_markup_cannot_hide_a_term(page):
    assert outcome(SECRET, text_file(f"{page}<p>Hello", "page.html"))[0] == "fail"


@pytest.mark.parametrize(
    "page", ['<p style="background:url({})">', "<style>p {{background: url('{}')}}</style>", '<img srcset="{} 2x">']
)
def test_a_picture_is_read_wherever_a_page_holds_it(page):
    data = base64.b64encode(files.picture(files.drawn(), exif=files.gps()).data).decode()
    artifact = text_file(page.format(f"data:image/jpeg;base64,{data}"), "page.html")
    assert outcome(no_location(), artifact, extract=NO_OCR)[0] == "fail"


def test_an_empty_icon_and_a_variable_named_data_are_not_files():
    page = '<link rel="icon" href="data:,"><script>draw({data:[1,2], b: {data:x, y:1}})</script>'
    assert outcome(SECRET, text_file(page, "a.html"))[0] == "pass"


def test_the_name_of_a_shape_and_the_authors_text_in_a_layout_are_read():
    import pptx

    show = pptx.Presentation()
    show.slides.add_slide(show.slide_layouts[1]).shapes.title.name = "alpha"
    show.slide_layouts[1].placeholders[0].text = "bravo"
    deck = files.saved(show, "deck.pptx")
    assert (places("alpha", deck), places("bravo", deck)) == (["slide 1, markup"], ["slide layout"])
    assert places("placeholder", deck) == []


def test_a_pictures_caption_and_credit_are_read():
    plain = files.picture(files.drawn()).data
    caption = b"\x1c\x02\x78" + struct.pack(">H", 13) + b"Project Zulu."
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(caption)) + caption
    captioned = plain[:2] + b"\xff\xed" + struct.pack(">H", len(block) + 2) + block + plain[2:]
    for photo in (Artifact.from_bytes(captioned, name="photo.jpg"), files.picture(files.drawn(), xmp=XMP)):
        assert outcome(SECRET, photo, extract=NO_OCR)[0] == "fail"


@pytest.mark.parametrize("place", ["property", "xmp", "alternative text"])
def test_what_a_pdf_holds_beside_its_pages_is_read(place):
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, TextStringObject

    writer = PdfWriter(clone_from=LIBREOFFICE / "deck.pdf")
    if place == "property":
        writer.add_metadata({"/Client": "Project Zulu"})
    elif place == "xmp":
        writer.xmp_metadata = XMP
    else:
        figure = DictionaryObject({NameObject("/Alt"): TextStringObject("Project Zulu")})
        writer.root_object[NameObject("/StructTreeRoot")] = DictionaryObject({NameObject("/K"): figure})
    writer.write(buffer := io.BytesIO())
    assert outcome(SECRET, Artifact.from_bytes(buffer.getvalue(), name="deck.pdf"))[0] == "fail"
