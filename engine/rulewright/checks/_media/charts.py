"""The check that a chart shows given data."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta

from rulewright._core.artifacts import Cell, Chart
from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._media.base import ArtifactCheck, abstain_if, abstain_if_unread, finding_in, listed, name_form
from rulewright.checks._media.figures import figure, written

_SHAPE = "{category: number} or {series: {category: number}}"

Data = dict[str | None, dict[str, Decimal]]


@dataclass(frozen=True, kw_only=True)
class ChartMatches(ArtifactCheck):
    """Require a chart in a workbook, presentation or Word document to show exactly the given data.

    With a title, every chart of that title must agree. Without one, the chart that is nearest to the data must.
    """

    kind = "media.chart_matches"
    positional = ("data",)
    example = {"context_key": "sales"}
    data: Annotated[dict[Any, Any] | None, doc(f"The figures, as {_SHAPE}.")] = None
    context_key: Annotated[Text | None, doc("Take the data from this key of the context instead.")] = None
    title: Annotated[Text | None, doc("The title of the chart.")] = None
    tolerance: Annotated[float, Meta(ge=0), doc("The largest difference allowed.")] = 0

    def validate(self) -> None:
        if (self.data is None) == (self.context_key is None):
            raise bad_parameter(f"{self.kind} needs either data or context_key.")
        if self.data is not None and not _as_data(self.data):
            raise bad_parameter(f"The data must be {_SHAPE}.")

    def run(self, subject: Subject) -> Iterator[Finding]:
        files = self.files(subject)
        data = _as_data(self.data or subject.context.get(self.context_key or ""))
        if not data:
            raise Abstain(f'The context needs "{self.context_key}", as {_SHAPE}.')
        charts = [(file, chart) for file in files for chart in file.charts]
        chosen = [each for each in charts if not self.title or name_form(each[1].title) == name_form(self.title)]
        abstain_if_unread(files)
        if not chosen:
            titles = f' titled "{self.title}"; the titles are: {listed(chart.title for _, chart in charts)}'
            hint = "Add it as a chart object: the data in a picture of a chart cannot be read."
            yield Finding(f"There is no chart{titles if self.title else ''}.", hint, label="missing")
            return
        compared = [(file, chart, list(self._differences(chart, data))) for file, chart in chosen]
        if not self.title:
            compared = [min(compared, key=lambda each: (len(each[2]), _is_unknown(each[1])))]
        for file, chart, differences in compared:
            if not _is_unknown(chart):
                yield from (finding_in(file, chart.where, *difference, "chart") for difference in differences)
        unknown = (file.place(chart.where) for file, chart, _ in compared if _is_unknown(chart))
        abstain_if(f"{place}: The chart has no stored values, or draws a formula that has none." for place in unknown)

    def _differences(self, chart: Chart, data: Data) -> Iterator[tuple[str, str]]:
        names = {name_form(name): name for name in data if name is not None}
        for index, (name, points) in enumerate(chart.series):
            key = None if None in data and not index else names.pop(name_form(name), "")
            if key in data:
                yield from self._points(name, points, data[key])
            else:
                yield f'The series "{name}" is not in the data.', "Remove it."
        for name in names.values() if chart.series else map(str, data):
            yield f'The chart has no series "{name}".', "Add it."

    def _points(self, name: str, points: list[tuple[str, Cell]], data: dict[str, Decimal]) -> Iterator[tuple[str, str]]:
        wanted = {name_form(category): value for category, value in data.items()}
        drawn: Counter[str] = Counter()
        for category, cell in points:
            drawn[form := name_form(category)] += 1
            # A spreadsheet draws a number that is stored as text as 0. A percentage is kept here as it is shown.
            value = None if isinstance(cell, str) and not cell.endswith("%") else figure(cell)
            if form not in wanted or drawn[form] > 1:
                yield f'"{name}" has a point "{category}" that is not in the data.', "Remove it."
            elif value is None or abs(value - wanted[form]) > Decimal(str(self.tolerance)):
                shown = "no number" if value is None else written(value)
                right = written(wanted[form])
                yield f'"{name}" shows {shown} for "{category}", and the data has {right}.', f"Make it {right}."
        for category in data:
            if name_form(category) not in drawn:
                yield f'"{name}" has no point "{category}".', "Add it."


def _is_unknown(chart: Chart) -> bool:
    return any(cell is None for _, points in chart.series for _, cell in points)


def _as_data(given: object) -> Data | None:
    if not isinstance(given, Mapping) or not given:
        return None
    nested = all(isinstance(each, Mapping) and each for each in given.values())
    data: Data = {}
    for name, points in given.items() if nested else [(None, given)]:
        if not all(type(value) is not bool and isinstance(value, int | float | Decimal) for value in points.values()):
            return None
        values = {str(at): Decimal(f"{each:.15g}" if isinstance(each, float) else each) for at, each in points.items()}
        if not all(value.is_finite() for value in values.values()):
            return None
        data[str(name) if nested else None] = values
    return data
