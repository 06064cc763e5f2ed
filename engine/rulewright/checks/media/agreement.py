"""The check that the figures in a reply are those in its files."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, NamedTuple, Unpack

from rulewright.checks.media.base import ArtifactCheck, abstain_if_unread, name_form
from rulewright.checks.media.figures import decimal_marks, readings
from rulewright.checks.media.layout import Row, Section, sections, total_role
from rulewright.checks.text.folding import fold_term
from rulewright.core.artifacts import Extraction
from rulewright.core.finding import Finding
from rulewright.core.parameters import doc
from rulewright.core.rule import Rule, RuleOptions, make_rule
from rulewright.core.subject import Subject
from rulewright.media.content import cell_text

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_NO_UNIT = r"(?! ?(?:%|[$€£¥₹]|(?:usd|eur|gbp|chf|dollars|euros|pounds|units|thousand|million|billion)\b))"
_NOT_FIGURES = (
    r"https?://\S+|\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}(?![\d.,]*\d{3})|\d\d?:\d\d(?::\d\d)?|\d+(?:st|nd|rd|th)\b"
    rf"|\b{_MONTH} \d\d?\b(?![.,]?\d){_NO_UNIT}(?:, \d{{4}})?|\b\d\d? {_MONTH}(?: \d{{4}})?|^[ \t]*\d\d?[.)](?= )"
    rf"|\b(?:in|for|since|fy|year|q[1-4]|h[12]|{_MONTH}) (?:19|20)\d\d\b(?![.,]\d){_NO_UNIT}"
    r"|\b(?:(?:page|row|version|(?<!bottom )(?<!top )line)s? \d+"
    r"|(?:slide|column|sheet|table|figure|chart|section|step)s? "
    rf"\d{{1,3}})(?:(?:-|–| to | and )\d+)?\b(?![.,]\d){_NO_UNIT}"
)
_FIGURE = re.compile(
    rf"{_NOT_FIGURES}|(?P<sign>(?<![\w%)])[-−])?(?:[$€£¥₹]|\b(?:USD|EUR|GBP|CHF)|(?<![\w.,])(?<![A-Za-z]-))"
    r"(?P<digits>\d{1,3}(?:[ '’\u00a0\u202f]\d{3}(?!\d))+(?:[.,]\d+)?|\d++(?:[.,]\d++)*+|\.\d+)"
    r"(?: ?(?P<unit>%|(?:percent|per cent|thousand|million|billion|trillion|k|mn?|bn?)\b))?",
    re.I | re.M,
)
_SCALES = {"thousand": 3, "k": 3, "million": 6, "m": 6, "mn": 6, "billion": 9, "b": 9, "bn": 9, "trillion": 12}
# What a header says that the bare numbers under it stand for, by power of ten.
_UNITS = {
    -2: re.compile(r"%|percent|pct|growth|margin|rate|share|change", re.I),
    3: re.compile(r"thousand|\b000s?\b|\bk\b", re.I),
    6: re.compile(r"million|\bm[mn]?\b", re.I),
    9: re.compile(r"billion|\bbn\b", re.I),
}
_HEDGE = re.compile(r"(?:about|around|roughly|approx\w*\.?|nearly|almost|some|[~≈]) ?\W?\Z", re.I)
_ANY_TOTAL = re.compile(r"\b(?:a|in|its|their|s) total\b")  # Which may be the total of any row.
_COUNTED = re.compile(r" [^\W\d]+(?: [^\W\d]+)?")
_SENTENCE_END = re.compile(r"[.!?;]\s|\n")
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"\w+")
_REACH = 300
_LONGEST_LABEL = 4


class _Stated(NamedTuple):
    value: Decimal
    slack: Decimal
    signed: bool


class _Labelled(NamedTuple):
    file: Extraction
    row: Row
    values: list[Decimal]


class _Known:
    """The figures of some files, and the rows that each label heads."""

    def __init__(self, files: list[Extraction]) -> None:
        self.rows: dict[tuple[str, ...], list[_Labelled]] = {}
        self.counts = {len(names) for file in files for names in (file.tables, file.charts, *file.outline.values())}
        self.in_rows: list[Decimal] = []
        self.elsewhere: list[Decimal] = []
        for file in files:
            for table in file.tables:
                for mark in decimal_marks(table):
                    for section in sections(table, mark):
                        self._add_rows(file, section)
                        self.counts |= {len(section.header), sum(row.role == "data" for row in section.rows)}
                        self.elsewhere += _values(" | ".join(section.names))
            self.elsewhere += _values(" | ".join([file.artifact.name, *file.outline.get("sheets", ())]))
            for _, start, end in file.regions.outside_tables():
                self.elsewhere += _values(file.text[start:end]) if start < file.body_length else ()
        self.in_rows.sort()
        self.elsewhere.sort()

    def _add_rows(self, file: Extraction, section: Section) -> None:
        units = [
            (at, power) for at, name in section.header.items() for power, unit in _UNITS.items() if unit.search(name)
        ]
        words: set[str] = set()
        has_total_column = any(total_role(name) != "data" for name in section.header.values())
        for row in section.rows:
            values = [
                *row.figures.values(),
                *(row.figures[at].scaleb(power) for at, power in units if at in row.figures),
            ]
            words.update(cell for at, cell in row.cells.items() if at not in row.figures and isinstance(cell, str))
            is_item = row.role == "data" and len(row.label) > 1
            (self.in_rows if is_item else self.elsewhere).extend(values)
            # Beside a column of totals, "the total" can mean a figure of any row.
            if values and (is_item or (row.role in ("total", "grand total") and not has_total_column)):
                label = tuple(_WORD.findall(name_form(row.label)))
                self.rows.setdefault(label, []).append(_Labelled(file, row, values))
        self.elsewhere += (value for cell in filter(_DIGIT.search, words) for value in _values(cell))

    def named_in(self, sentence: str) -> list[tuple[str, ...]]:
        words = _WORD.findall(_ANY_TOTAL.sub("", fold_term(sentence)))
        spans = (tuple(words[at : at + size]) for at in range(len(words)) for size in range(1, _LONGEST_LABEL + 1))
        labels = [span for span in dict.fromkeys(spans) if span in self.rows]
        # A sentence that gives the total may go on to a row that it does not name.
        has_others = any(match["digits"] for match in _FIGURE.finditer(sentence))
        return [label for label in labels if not has_others or self.rows[label][0].row.role == "data"]


@dataclass(frozen=True, kw_only=True)
class FiguresAgree(ArtifactCheck):
    """Require every figure in the reply to be in the artifacts.

    A figure may be rounded, as in 4.5%, 1.2M or "about 1,200". In a sentence that names rows of a table, a figure from
    another row fails. Dates and references such as "slide 3" are not figures.
    """

    kind = "media.figures_agree"
    reads_text = True
    allow: Annotated[tuple[float, ...], doc("Figures that need not be in a file.")] = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        files, text = self.files(subject), subject.text
        abstain_if_unread(files)
        # With no reply, the rule is given each file's own text.
        if any(text == file.body for file in subject.extractions):
            return
        if not (matches := [match for match in _FIGURE.finditer(text) if match["digits"]]):
            return
        known = _Known(files)
        allowed = sorted(Decimal(str(each)) for each in self.allow)
        own_figures: dict[tuple[str, ...], list[Decimal]] = {}
        for match in matches:
            stated = list(_stated(match))
            if not stated or _has(allowed, stated) or _has(known.elsewhere, stated):
                continue
            if match[0].isdecimal() and stated[0].value in known.counts and _COUNTED.match(text, match.end()):
                continue
            labels = known.named_in(_sentence(text, match))
            for label in labels:
                if label not in own_figures:
                    own_figures[label] = sorted(value for each in known.rows[label] for value in each.values)
            if any(_has(own_figures[label], stated) for label in labels) or (
                not labels and _has(known.in_rows, stated)
            ):
                continue
            abstain_if_unread(files, "value", "object")
            yield _finding(match, files, known.rows[labels[0]][0] if len(labels) == 1 else None, bool(labels))


def _finding(match: re.Match[str], files: list[Extraction], named: _Labelled | None, by_row: bool) -> Finding:
    names = " or ".join(file.artifact.name for file in files)
    message = f"{match[0]} is not in {'the rows that this sentence names, in ' if by_row else ''}{names}."
    if named:
        file, row, _ = named
        shown = ", ".join(cell_text(row.cells[column]) for column in list(row.figures)[:8])
        message = f'{match[0]} is not a figure for "{row.label}" in {file.artifact.name}, which has {shown}.'
    return Finding(message, "State the figure that the file has.", label="figure", span=match.span())


def _sentence(text: str, match: re.Match[str]) -> str:
    before = _SENTENCE_END.split(text[max(match.start() - _REACH, 0) : match.start()])[-1]
    return f"{before} {_SENTENCE_END.split(text[match.end() : match.end() + _REACH])[0]}"


def _stated(match: re.Match[str]) -> Iterator[_Stated]:
    """Each way to read the figure, with how far rounding could have moved it."""
    unit, found = (match["unit"] or "").lower(), readings(match["digits"])
    hedged = _HEDGE.search(match.string, max(match.start() - 16, 0), match.start())
    # In a sentence, 1,200 is not 1.2.
    for value in {found["."]} if len(found) > 1 and "," in match["digits"] else set(found.values()):
        power = _SCALES.get(unit, -2 if unit else 0)
        step = Decimal(1).scaleb(int((value.normalize() if hedged else value).as_tuple().exponent))
        slack = min(step / 2, value / 10) if hedged or unit or step < 1 else min(step / 2, value / 200)
        value = -value if match["sign"] else value
        yield _Stated(value.scaleb(power), slack.scaleb(power), bool(match["sign"]))


def _has(ascending: list[Decimal], stated: list[_Stated]) -> bool:
    """A loss of 20 may stand in the file as -20, but -20 in the reply is never 20."""
    return any(
        bisect_left(ascending, value - slack) < bisect_right(ascending, value + slack)
        for each, slack, signed in stated
        for value in ((each,) if signed else (each, -each))
    )


def _values(text: str) -> Iterator[Decimal]:
    for match in _FIGURE.finditer(text):
        if match["digits"]:
            yield from (each.value for each in _stated(match))
        else:
            yield from map(Decimal, re.findall(r"\b(?:19|20)\d\d\b", match[0]))


def figures_agree(
    id: str = FiguresAgree.kind,
    *,
    allow: Sequence[float] = (),
    artifact: str | None = None,
    **options: Unpack[RuleOptions],
) -> Rule:
    """Require every figure in the reply to be in the artifacts."""
    return make_rule(id, FiguresAgree, options, allow=allow, artifact=artifact)
