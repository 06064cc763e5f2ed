"""Whether the summary rows of one section follow from the rows that they sum up."""

import functools
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal

from rulewright.checks._media.figures import written
from rulewright.checks._media.grid import Figures, Grid, is_percent, words_of
from rulewright.checks._media.labels import Kind, plain_form, subject_of
from rulewright.checks._media.ledger import Judged, Ledger
from rulewright.checks._media.outcome import TableOutcome
from rulewright.checks._media.periods import months_in
from rulewright.checks._media.readings import ZERO, SumTerms, TableReading, is_inexact, is_margin, objection
from rulewright.checks._media.summaries import Summary
from rulewright.checks._numbers import step_shown

_RATIOS: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "{0} / {1}": lambda one, other: one / other,
    "({0} - {1}) / {1}": lambda one, other: (one - other) / other,
    "({1} - {0}) / {1}": lambda one, other: (other - one) / other,
}
_GROWTH = re.compile(r"growth|change|\b(?:yoy|mom|qoq|cagr)\b")
_PEOPLE = re.compile(r"(?:\w+ )?(?<!new )(?:customer|user|visitor|buyer|client|account|patient|member|supplier)s")
_MOST_OTHERS = 10
_PASSES = 100
_TOO_MANY = "The table has too many summaries that are not sums to try the other readings of them all."
_TELLING_DIGITS = 4


class Downward:
    def __init__(self, grid: Grid, summaries: dict[int, Summary], outcome: TableOutcome) -> None:
        self._grid = grid
        self._summaries = summaries
        self._outcome = outcome
        self._breaks = list(summaries)
        self._summed: set[int] = set()
        self._room = _PASSES * len(grid.section.rows) * max(len(grid.numeric), 1) + 10_000
        self._groups: dict[str, list[int]] | None = None

    def check(self, columns: Sequence[int], *, required: bool = False) -> None:
        ledgers = self._walk(columns, required)
        if shown := self._shown_by_their_figures(ledgers):
            self._summaries = self._summaries | {line: _confirmed(self._summaries[line]) for line in shown}
            ledgers = self._walk(columns, required)
        for column, ledger in ledgers.items():
            self._outcome.unknown += [(self._grid.place(line, column), reason) for line, reason in ledger.unknown]
            for judged in ledger.judged:
                if self._summaries[judged.line].is_sure:
                    reading = (
                        self._objection(judged, column) if judged.objection else self._summed_ratio(judged, column)
                    )
                    self._note(judged.line, column, judged.stated, reading)
            self._statistics(column)

    def _walk(self, columns: Sequence[int], required: bool) -> dict[int, Ledger]:
        ledgers = {column: Ledger(self._grid, column, self._summaries, self._breaks) for column in columns}
        for ledger in ledgers.values():
            ledger.walk(required=required)
            self._summed.update(each.line for each in ledger.judged if not each.objection and each.terms > 1)
        return ledgers

    def _shown_by_their_figures(self, ledgers: dict[int, Ledger]) -> list[int]:
        """The doubtful rows that are a sum in enough columns, or whose label is a sum's elsewhere in the table."""
        sums: dict[int, list[Judged]] = {}
        for ledger in ledgers.values():
            for judged in ledger.judged:
                if judged.stated and not judged.objection and not self._summaries[judged.line].is_sure:
                    sums.setdefault(judged.line, []).append(judged)
        amounts = {column for column in ledgers if self._grid.sort(column) in ("amount", "unknown")}
        shown = []
        for line, found in sums.items():
            summary = self._summaries[line]
            digits = sum(len(each.stated.normalize().as_tuple().digits) for each in found)
            is_telling = digits >= _TELLING_DIGITS and (found[0].terms > 2 or len(found) > 1)
            is_chance = summary.role == "unlabelled" and not is_telling and not self._lacks_its_label(line)
            if len(found) * 2 >= len(amounts & self._grid.row(line).figures.keys()) and not is_chance:
                shown.append(line)
        labels = Counter(self._summaries[line].label for line in shown)
        return [line for line, each in self._summaries.items() if not each.is_sure and each.label in labels]

    def _lacks_its_label(self, line: int) -> bool:
        return not self._summaries[line].label and bool(self._grid.row(line - 1).label)

    def _note(self, line: int, column: int, stated: Decimal, reading: TableReading | None) -> None:
        self._outcome.note(self._grid.place(line, column), stated, reading, is_percent(self._grid.cell(line, column)))

    def _objection(self, judged: Judged, column: int) -> TableReading | None:
        """The total is no sum of the rows above. Look for another reading, of which there are more in some columns."""
        summary = self._summaries[judged.line]
        sort = self._grid.sort(column)
        if summary.role == "result":
            return judged.objection if sort in ("amount", "unknown") else None
        if self._is_total_of_a_group(judged, column):
            return None
        if self._room < 0 and sort != "amount":
            self._outcome.unknown.append((self._grid.place(judged.line, column), _TOO_MANY))
            return None
        if sort in ("amount", "unknown") and self._is_margin(judged, column):
            return None
        if sort == "amount" and summary.says_sum:
            return judged.objection
        spans = self._spans(judged.line, judged.start)
        if not summary.says_sum and self._may_be_distinct(judged, column, spans[0]):
            return None
        if sort in ("rate", "unknown") and (ratios := self._ratios(judged.line, column)):
            is_mean = any(self._is_mean(judged.stated, column, span, slack=False) for span in spans)
            is_ratio = any(self._grid.precision.shows(judged.stated, each.value or ZERO) for each in ratios)
            return None if is_mean or is_ratio else ratios[0]
        if _GROWTH.search(plain_form(self._grid.section.header.get(column, ""))) and sort == "rate":
            return None  # Over periods it compounds, and a new row has none of its own.
        if sort in ("amount", "unknown"):
            return None if any(self._may_be_mean(judged, column, span) for span in spans) else judged.objection
        candidates = [terms for span in spans if (terms := self._figures(column, span).terms).count]
        reasons = [objection(sort, judged.stated, terms, self._grid.precision) for terms in candidates]
        if sort == "rate" and reasons and all(reasons) and column in self._grid.percent:
            return TableReading("its percentages add up to", candidates[0].total) if judged.stated == 1 else reasons[0]
        return reasons[0] if reasons and all(reasons) else None

    def _summed_ratio(self, judged: Judged, column: int) -> TableReading | None:
        """The sum of a column of ratios, such as conversion rates, means nothing."""
        is_price = "price" in plain_form(self._grid.section.header.get(column, ""))
        if self._grid.sort(column) != "rate" or is_price or judged.terms < 2:
            return None
        ratios = self._ratios(judged.line, column)
        if not ratios or any(self._grid.precision.shows(judged.stated, each.value or ZERO) for each in ratios):
            return None
        return ratios[0]

    def _is_margin(self, judged: Judged, column: int) -> bool:
        """In a pivot table of means, extremes or distinct counts, no column of the last row is a sum."""
        figures = [at for at in self._grid.row(judged.line).figures if self._grid.sort(at) != "serial"]
        if judged.line in self._summed or self._room < 0:
            return False
        is_all = plain_form(self._summaries[judged.line].label) == "all"
        # Of one column it takes more to believe: that it is no amount, or has the digits of a computed statistic.
        if len(figures) < 2 and not (is_all and (self._grid.sort(column) == "unknown" or is_inexact(judged.stated))):
            return False
        values = self._figures(column, self._spans(judged.line, judged.start)[0])
        return is_margin(judged.stated, values, is_all=is_all)

    def _may_be_distinct(self, judged: Judged, column: int, span: range) -> bool:
        """One customer can be in several rows, and counts once overall."""
        if not _PEOPLE.fullmatch(plain_form(self._grid.section.header.get(column, ""))):
            return False
        figures = self._figures(column, span)
        terms = figures.terms
        return terms.most <= judged.stated < terms.total and terms.total - judged.stated not in figures

    def _may_be_mean(self, judged: Judged, column: int, span: range) -> bool:
        """Nothing says that the column holds rates, so it takes more to believe that its total is a mean."""
        summary = self._summaries[judged.line]
        figures = self._figures(column, span)
        terms = figures.terms
        if not terms.surround(judged.stated):
            return False
        if terms.total - judged.stated in figures:  # A sum that has lost one of its rows.
            return self._is_mean(judged.stated, column, span)
        header = self._grid.section.header.get(column, "")
        is_amount = self._grid.sort(column) == "amount"
        if not is_amount and len(header) > 2 and months_in(header) is None:
            return True
        if summary.says_sum or judged.line in self._summed:
            return False
        # A pivot table's "All" is the mean of the records behind it, whose weights it does not show.
        return not is_amount or plain_form(summary.label) == "all" or self._is_mean(judged.stated, column, span)

    def _is_mean(self, stated: Decimal, column: int, span: range, *, slack: bool = True) -> bool:
        """Plain, or weighted by another column. With `slack`, the figures may have been rounded after it was taken."""
        figures = self._figures(column, span)
        terms = figures.terms
        if not terms.count:
            return False
        shows = self._grid.precision.shows
        if shows(stated, terms.mean):
            return True
        for other in self._others(column):
            weights = self._figures(other, span)
            if whole := sum(weights.at(line) or ZERO for line, _ in figures.items()):
                mean = sum(figure * (weights.at(line) or ZERO) for line, figure in figures.items()) / whole
                was_rounded = slack and terms.step < 1 and step_shown(stated) >= terms.step
                if shows(stated, mean) or (was_rounded and abs(stated - mean) <= terms.step):
                    return True
        return False

    def _ratios(self, line: int, column: int) -> list[TableReading]:
        """If the column is a ratio of two others in every row, that ratio in this row."""
        grid = self._grid
        rows = [row.figures for row in grid.sample if row.role == "data" and column in row.figures][:8]
        own = grid.row(line).figures
        rows = [figures for figures in rows if figures != own]
        found = []
        for one, other in itertools.permutations(self._others(column), 2):
            usable = [figures for figures in rows if one in figures and figures.get(other)]
            if one not in own or not own.get(other) or len({figures[column] for figures in usable}) < 2:
                continue
            for (name, ratio), scale in itertools.product(_RATIOS.items(), (1, 100, 1000)):
                if all(grid.precision.shows(each[column], ratio(each[one], each[other]) * scale) for each in usable):
                    basis = name.format(*(grid.section.header.get(at, f"column {at}") for at in (one, other)))
                    found.append(TableReading(f"{basis} is", ratio(own[one], own[other]) * scale))
        return found

    def _others(self, column: int) -> list[int]:
        others = [at for at in self._grid.numeric if at != column and self._grid.sort(at) not in ("serial", "rate")]
        return sorted(others, key=lambda at: abs(at - column))[:_MOST_OTHERS]

    def _is_total_of_a_group(self, judged: Judged, column: int) -> bool:
        """Wherever they stand, "North total" may sum the rows that say "North"."""
        summary = self._summaries[judged.line]
        if self._groups is None:
            subjects = (subject_of(each.label) for each in self._summaries.values() if each.role != "title")
            self._groups = {subject.removesuffix("s"): [] for subject in subjects if subject}
            for line, row in enumerate(self._grid.section.rows if self._groups else ()):
                for word in {plain_form(word).removesuffix("s") for word in words_of(row)} & self._groups.keys():
                    self._groups[word].append(line)
        lines = self._groups.get(subject_of(summary.label).removesuffix("s"), [])
        terms = SumTerms.of(self._figures(column, lines) if self._room > 0 else ())
        return terms.count > 0 and self._grid.precision.adds_up(judged.stated, terms.total, terms.count, terms.step)

    def _spans(self, line: int, start: int) -> list[range]:
        """The rows that a summary may be about: those of the nearest sum, those straight above it, or all above."""
        if start > line:
            return [range(start, len(self._grid.section.rows))]
        end = line
        while end - 1 in self._summaries and line - end < 10:
            end -= 1
        first = end
        while first and first - 1 not in self._summaries:
            first -= 1
        self._room -= end - first
        return [range(at, end) for at in dict.fromkeys((start, first, 0))]

    def _figures(self, column: int, lines: Sequence[int]) -> Figures:
        """The figures of the data rows among these lines."""
        self._room -= len(lines)
        return Figures(lines, functools.partial(self._datum, column))

    def _datum(self, column: int, line: int) -> Decimal | None:
        summary = self._summaries.get(line)
        if summary and (summary.is_sure or summary.role == "statistic"):
            return None
        return self._grid.amount(self._grid.cell(line, column), column)

    def _statistics(self, column: int) -> None:
        """Rows such as "Average" and "Maximum"."""
        for line in self._grid.lines(column, 0, len(self._grid.section.rows)):
            summary = self._summaries.get(line)
            if not summary or not summary.is_sure or summary.statistic in (None, "other"):
                continue
            if self._room < 0:
                self._outcome.unknown.append((self._grid.place(line, column), _TOO_MANY))
                return
            stated = self._grid.amount(self._grid.cell(line, column), column)
            spans = [span for span in self._spans(line, 0) if self._figures(column, span).terms.count > 1]
            if stated is not None and spans and self._grid.sort(column) != "opaque":
                reasons = [self._statistic_objection(summary, stated, column, span) for span in spans]
                self._note(line, column, stated, reasons[0] if all(reasons) else None)

    def _statistic_objection(self, summary: Summary, stated: Decimal, column: int, span: range) -> TableReading | None:
        figures = self._figures(column, span)
        terms = figures.terms
        shows = self._grid.precision.shows
        if any(self._grid.kinds[line] == Kind.MEMO for line, _ in figures.items()):
            return None
        if summary.statistic in ("largest", "smallest", "median"):
            value = {"largest": terms.most, "smallest": terms.least}.get(summary.statistic)
            value = statistics.median(figures) if value is None else value
            return None if shows(stated, value) else TableReading(f"the {summary.statistic} of its figures is", value)
        if self._is_mean(stated, column, span) or shows(stated, terms.total / len(span)):
            return None
        is_weighted = summary.statistic == "weighted mean"
        if is_weighted or self._grid.sort(column) == "rate":
            has_weights = any(self._grid.sort(other) != "serial" for other in self._others(column))
            # With nothing else in the table, a plain "Average" has no weights to go by.
            if (is_weighted or has_weights) and terms.least <= stated <= terms.most:
                return None
            if is_weighted:
                return None if stated == terms.total else TableReading(_between(terms), None)
        return TableReading(f"the mean of its {terms.count:,} figures is", terms.mean)


def _between(terms: SumTerms) -> str:
    return f"a mean of its figures would be from {written(terms.least)} to {written(terms.most)}"


def _confirmed(summary: Summary) -> Summary:
    return summary._replace(is_sure=True, role="total" if summary.role == "unlabelled" else summary.role)
