"""The data of a chart in an Office file."""

import re
from decimal import Decimal, InvalidOperation
from xml.etree.ElementTree import Element

from rulewright._core.artifacts import Cell, Chart, Table
from rulewright.media._cells import cell_position, number, shown_as
from rulewright.media._content import Content, cell_text
from rulewright.media._paragraphs import Flow, shown_text

_RANGE = re.compile(r"(?:'((?:[^']|'')+)'|([^'!\[(]+))!\$?([A-Z]{1,3})\$?(\d{1,7})(?::\$?([A-Z]{1,3})\$?(\d{1,7}))?")
_CELL_BYTES = 16


def read_chart(root: Element, where: str, content: Content, sheets: dict[str, Table]) -> None:
    heading = root.find("chart/title/tx")
    title = "" if heading is None else shown_text(heading) or _name(heading, sheets, content)
    Flow(content, where).read(root)
    series: list[tuple[str, list[tuple[str, Cell]]]] = []
    for index, element in enumerate(root.iter("ser"), 1):
        name = _name(element.find("tx"), sheets, content) or f"Series {index}"
        labels, values = (
            _points(next((child for child in element if child.tag in tags), None), sheets, content)
            for tags in (("cat", "xVal"), ("val", "yVal"))
        )
        places = sorted(labels.keys() | values.keys())
        points = [(cell_text(labels.get(at)) or str(at + 1), values.get(at, "")) for at in places]
        series.append((name, points if values else [("", None)]))
        if not sheets:  # In a workbook, the cells that it draws have been read already.
            content.add(where, "".join(f"| {name} | {label} | {cell_text(value)} |\n" for label, value in points))
    content.charts.append(Chart(where, title, series))


def _name(element: Element | None, sheets: dict[str, Table], content: Content) -> str:
    if element is None:
        return ""
    return " ".join(map(cell_text, _points(element, sheets, content).values())) or element.findtext("v") or ""


def _points(element: Element | None, sheets: dict[str, Table], content: Content) -> dict[int, Cell]:
    """A workbook redraws its charts from their cells. Anywhere else, the copy in the chart is what is shown."""
    if element is None:
        return {}
    named = _RANGE.fullmatch(element.findtext(".//f") or "")
    if named and (sheet := sheets.get((named[2] or named[1].replace("''", "'")).lower())):
        top, left = cell_position(named[3] + named[4])
        bottom, right = cell_position(named[5] + named[6]) if named[5] else (top, left)
        content.spend((bottom - top + 1) * (right - left + 1) * _CELL_BYTES)
        cells = (sheet.rows.cell(y, x) for y in range(top, bottom + 1) for x in range(left, right + 1))
        return {index: cell for index, cell in enumerate(cells) if cell != ""}
    is_numeric = any(child.tag.startswith("num") for child in element)
    show = shown_as(0, element.findtext(".//formatCode"), False) if element.tag == "cat" else None
    points: dict[int, Cell] = {}
    for point in element.iter("pt"):
        if (value := point.find("v")) is not None and (index := int(point.get("idx", 0))) not in points:
            cell = _numeric(value.text or "") if is_numeric else value.text or ""
            points[index] = show(cell) if show and isinstance(cell, Decimal) else cell
            value.text = value.text if sheets else None
    return points


def _numeric(text: str) -> Decimal | str:
    try:
        return number(text)
    except (InvalidOperation, ValueError):
        return text
