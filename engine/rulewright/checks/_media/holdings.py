"""The figures of some files that bear on a reply, each tied to the names of its row and the header of its column."""

import functools
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from rulewright._core.artifacts import Extraction
from rulewright.checks._grounding.terms import terms
from rulewright.checks._grounding.ties import Terms, Tied, Ties
from rulewright.checks._media.figures import decimal_marks, written
from rulewright.checks._media.grid import is_percent, words_of
from rulewright.checks._media.labels import means_the_whole, plain_form, sort_of, total_role
from rulewright.checks._media.layout import Row, Section, sections
from rulewright.checks._media.readings import ZERO
from rulewright.checks._media.stated import Stated, reading_of, stated_figures
from rulewright.checks._numbers.moments import MONTHS
from rulewright.media._content import cell_text

TOTAL = terms("total")
MEAN = terms("average")

# What a header or a title says that the bare numbers under it stand for, by power of ten.
_SCALES = {
    3: re.compile(r"thousand|(?<![\d,.])000s?\b|\bk\b|\bk(?:eur|usd)"),
    6: re.compile(r"million|\bm(?:[mn]|io|eur|usd)?\b"),
    9: re.compile(r"billion|\bbn\b"),
}
_SAYS_PERCENT = re.compile(r"%|percent|pct")
_MAY_BE_PERCENT = re.compile(r"growth|margin|rate|share|change|churn|retention|conversion|\b(?:yoy|mom|qoq|ctr|roi)\b")
_UNIT = re.compile(r"\(.*?\)|\[.*?\]|\b(?:usd|eur|gbp|pct|[km]|mn|bn)\b")
_SHORT_FORMS = {month[:3]: month for month in MONTHS} | {"avg": "average", "mean": "average", "qty": "quantity"}
_SHORT_FORM = re.compile(rf"\b(?:{'|'.join(_SHORT_FORMS)})\b", re.I)
_DIGIT = re.compile(r"\d")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_YEAR_AND_QUARTER = re.compile(r"(?<=\d{4})-?(?=[qh]\d\b)", re.I)
_YEAR_AND_MONTH = re.compile(r"\b(20\d\d)-(0[1-9]|1[0-2])\b(?:-01\b)?(?!-)")
_LONGEST_NAME = 6
_MOST_ALIKE = 201  # One more than are ever compared, so that a figure which is everywhere is tied to nothing.
_MOST_ROWS = 20_000
_SAMPLE = 200


class Held(NamedTuple):
    """A figure of a table, as the `value` of a `Tied`."""

    figure: Decimal
    amounts: tuple[Decimal, ...]
    """What it stands for as an amount: itself, and in the thousands or millions that its header names."""
    ratios: tuple[Decimal, ...]
    """What it stands for as a percentage."""
    column: "TableColumn"

    def read_as(self, stated: Stated) -> tuple[Decimal, ...]:
        return self.ratios if stated.is_percent else self.amounts

    def is_shown_by(self, stated: Stated) -> bool:
        return any(map(stated.shows, self.read_as(stated)))


class TableColumn:
    def __init__(self, file: Extraction, section: Section, number: int, sample: Sequence[Row]) -> None:
        self.file = file
        self.header = section.header.get(number, "")
        form = plain_form(self.header)
        self.key = TOTAL if _is_whole(form) else _without_year(terms_of(_UNIT.sub("", form)))
        self.key = self.key or frozenset([f"column {number}"])  # No word names it, but its cells are still alike.
        self.sort = sort_of(self.header)
        upper = section.upper.get(max((at for at in section.upper if at <= number), default=0), "")
        self.around = terms_of(f"{form} {plain_form(upper)}") | self.key
        titles = (name for name in section.names[:_SAMPLE] if name not in section.header.values())
        notes = " | ".join([form, *map(plain_form, titles)])
        self._powers = [power for power, scale in _SCALES.items() if scale.search(notes)]
        is_fraction = all(abs(row.figures.get(number, ZERO)) <= 1 for row in sample)
        self._percent_powers = [] if self.sort in ("amount", "serial") and not is_fraction else [0]
        if _SAYS_PERCENT.search(form):
            self._percent_powers = [0, -2] if is_fraction else [-2]
        elif _MAY_BE_PERCENT.search(form) and not is_fraction:
            self._percent_powers = [0, -2]
        self.powers = tuple(sorted({0, *self._powers, *self._percent_powers}))
        self.sums: dict[Terms, tuple[Decimal, int]] = {}
        """The sum and the count of the rows with each name that the reply uses, and of all rows under `TOTAL`."""

    def held(self, figure: Decimal, shows_percent: bool = False) -> Held:
        if shows_percent:
            return Held(figure, (figure,), (figure,), self)
        amounts = (figure, *map(figure.scaleb, self._powers))
        return Held(figure, amounts, tuple(map(figure.scaleb, self._percent_powers)), self)

    def add(self, name: Terms, figure: Decimal) -> None:
        total, count = self.sums.get(name, (0, 0))
        self.sums[name] = (total + figure, count + 1)


class Holdings:
    """Only the rows that hold one of the reply's figures, or that it names, are kept. A file can have millions."""

    def __init__(self, files: Sequence[Extraction], figures: Sequence[Stated], words: Terms) -> None:
        self.files = files
        self.named: dict[Terms, list[Tied]] = {}
        """The cells of the rows with each name that the reply uses."""
        self.keys: set[Terms] = set()
        self.counts = {len(names) for file in files for names in (file.tables, file.charts, *file.outline.values())}
        self._words = words
        self._worked_out: list[Tied] = []
        self._tied: list[Tied] = []
        self._sizes = functools.cache(functools.partial(_Sizes, figures))
        self._seen: Counter[object] = Counter()
        self._rows = 0
        self._in_prose: set[tuple[Decimal, bool]] = set()
        self._untied: set[Held] = set()
        for file in files:
            for table in file.tables:
                for mark in decimal_marks(table):
                    for section in sections(table, mark):
                        self._read_section(file, section)
            self._read_prose(" | ".join([file.artifact.name, *file.outline.get("sheets", ())]))
            for _, start, end in file.regions.outside_tables():
                if start < file.body_length:
                    self._read_prose(file.text[start:end])
        self.ties = Ties(self._tied)
        self._names: dict[str, list[Terms]] = defaultdict(list)
        for name in self.named:
            self._names[min(name)].append(name)
        self._by_size = _BySize([*self._tied, *(Tied(each, "", (), TOTAL, TOTAL, None) for each in self._untied)])
        self._sums_by_size = _BySize(self._worked_out)
        self._prose = sorted(self._in_prose, key=lambda entry: abs(entry[0]))

    def names_in(self, words: Terms) -> list[Terms]:
        return [name for word in sorted(words) for name in self._names.get(word, ()) if name <= words]

    def in_prose(self, stated: Stated) -> bool:
        for least, most in stated.ranges:
            first = bisect_left(self._prose, least, key=lambda entry: abs(entry[0]))
            last = bisect_right(self._prose, most, key=lambda entry: abs(entry[0]))
            for value, says_percent in self._prose[first : min(last, first + _MOST_ALIKE)]:
                if stated.shows(value) and says_percent >= stated.is_percent:
                    return True
        return False

    def holders(self, stated: Stated) -> list[Tied]:
        return self._by_size.showing(stated)

    def sums(self, stated: Stated) -> list[Tied]:
        """The sums and means that the figure can be: of a column, or of the rows that share a name."""
        return self._sums_by_size.showing(stated)

    def _read_prose(self, text: str) -> None:
        if not _DIGIT.search(text):
            return
        found = [(Decimal(year), False) for year in _YEAR.findall(text)]
        for each in stated_figures(reading_of(text).text):
            found.append((each.value, each.is_percent))
            found += [((least + most) / 2, False) for least, most in each.ranges[1:]]
        self._in_prose.update(entry for entry in found if entry[0] in self._sizes((0,)))

    def _read_section(self, file: Extraction, section: Section) -> None:
        self._read_prose(" | ".join(section.names))
        sample = [section.rows[line] for line in range(len(section.rows))[:_SAMPLE]]
        columns: dict[int, TableColumn] = {}
        read_words = functools.lru_cache(maxsize=4096)(self._read_prose)
        named: Counter[Terms] = Counter()
        # Beside a column of totals, "the total" can mean a figure of any row.
        has_total_column = any(total_role(name) != "data" for name in section.header.values())
        items = 0
        for row in section.rows:
            for number in row.figures.keys() - columns.keys():
                columns[number] = TableColumn(file, section, number, sample)
            for words in words_of(row):
                read_words(words)
            names = _names(row, columns)
            is_item = row.role == "data" and not _is_whole(row.label)
            if is_item:
                items += 1
                used = [name for name in names if name <= self._words]
                named.update(used)
                for number, figure in row.figures.items():
                    for name in {TOTAL, *used}:
                        columns[number].add(name, figure)
            elif row.role != "named total":
                names = [] if has_total_column or row.role == "subtotal" else [TOTAL]
            self._keep(row, names, columns, is_item)
        self.counts |= {len(section.header), items, *named.values()}
        self.keys.update(column.key for column in columns.values())
        if not any(gap.hides == "value" for gap in file.unread):
            self._worked_out += (each for column in columns.values() for each in _worked_out(column))

    def _keep(self, row: Row, names: list[Terms], columns: dict[int, TableColumn], is_item: bool) -> None:
        wanted = [
            columns[at].held(figure, is_percent(row.cells[at]))
            for at, figure in row.figures.items()
            if figure in self._sizes(columns[at].powers)
        ]
        reasons = [*wanted, *(name for name in names if name <= self._words)]
        if not any(self._seen[reason] < _MOST_ALIKE for reason in reasons):
            return
        self._seen.update(reasons)
        self._rows += 1
        if self._rows > _MOST_ROWS:
            self._untied.update(wanted)
            return
        around = terms_of(" ".join(words_of(row))[:1000]).union(*names, () if is_item else TOTAL)
        for number, figure in row.figures.items():
            held = columns[number].held(figure, is_percent(row.cells[number]))
            shown = cell_text(row.cells[number])
            tied = Tied(held, shown, names, held.column.key, around | held.column.around, row)
            self._tied.append(tied)
            for name in names:
                if name <= self._words or name == TOTAL:
                    self.named.setdefault(name, []).append(tied)


class _Sizes:
    """The numbers that some stated figure can stand for, if they are first multiplied by one of some powers of ten."""

    def __init__(self, figures: Sequence[Stated], powers: Sequence[int]) -> None:
        ranges = (each for figure in figures for each in figure.ranges)
        scaled = ((least.scaleb(-power), most.scaleb(-power)) for least, most in ranges for power in powers)
        self._edges: list[Decimal] = []
        for least, most in sorted(scaled):
            if self._edges and least <= self._edges[-1]:
                self._edges[-1] = max(self._edges[-1], most)
            else:
                self._edges += [least, most]

    def __contains__(self, number: Decimal) -> bool:
        size = abs(number)
        at = bisect_left(self._edges, size)
        return at % 2 == 1 or self._edges[at : at + 1] == [size]


class _BySize:
    def __init__(self, values: Sequence[Tied]) -> None:
        sized: dict[Decimal, list[Tied]] = defaultdict(list)
        for each in values:
            for size in {*map(abs, each.value.amounts), *map(abs, each.value.ratios)}:
                sized[size].append(each)
        self._sized = sized
        self._sizes = sorted(sized)

    def showing(self, stated: Stated) -> list[Tied]:
        found: dict[Tied, None] = {}
        for least, most in stated.ranges:
            for at in range(bisect_left(self._sizes, least), bisect_right(self._sizes, most)):
                found.update((each, None) for each in self._sized[self._sizes[at]] if each.value.is_shown_by(stated))
                if len(found) >= _MOST_ALIKE:
                    break
        return list(found)


def spelt_out(text: str) -> str:
    return _SHORT_FORM.sub(lambda short: _SHORT_FORMS.get(short[0].lower(), short[0]), text)


@functools.lru_cache(maxsize=4096)
def terms_of(label: str) -> Terms:
    text = _YEAR_AND_QUARTER.sub(" ", label[:1000].replace("_", " "))
    text = _YEAR_AND_MONTH.sub(lambda period: f"{MONTHS[int(period[2]) - 1]} {period[1]}", text)
    return terms(spelt_out(reading_of(text).text))


@functools.lru_cache(maxsize=4096)
def _without_year(name: Terms) -> Terms:
    """A reply says "March" for "March 2025"."""
    return frozenset(word for word in name if not _YEAR.fullmatch(word)) or name


_is_whole = functools.lru_cache(maxsize=4096)(means_the_whole)


def _names(row: Row, columns: dict[int, TableColumn]) -> list[Terms]:
    """The row's short texts, and a year or an id."""
    serials = (cell_text(row.cells[at]) for at in row.figures if columns[at].sort == "serial")
    names = [terms_of(text) for text in (*words_of(row), *serials) if text.count(" ") < _LONGEST_NAME]
    return list(dict.fromkeys(filter(None, [*names, *map(_without_year, names)])))


def _worked_out(column: TableColumn) -> Iterator[Tied]:
    for name, (total, count) in column.sums.items():
        if count > 1 and column.sort != "serial":
            if column.sort in ("amount", "unknown", "level"):
                yield Tied(column.held(total), written(total), [name], column.key, name | column.around, column)
            mean = total / count
            yield Tied(column.held(mean), written(mean), [name], column.key, name | MEAN | column.around, column)
