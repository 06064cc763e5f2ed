"""Walking down one column, and finding the rows that each of its totals is the sum of."""

from bisect import bisect_left
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from rulewright.checks._media.grid import Grid, fault_of, is_percent
from rulewright.checks._media.labels import Kind, kind_of, plain_form
from rulewright.checks._media.readings import ZERO, TableReading
from rulewright.checks._media.statements import StatementEntry, is_statement, results
from rulewright.checks._media.summaries import Summary
from rulewright.checks._numbers import step_shown

_MOST_STARTS = 40
_MOST_ENTRIES = 60
_CLOSING = ("total", "grand total")
_NO_STEP = Decimal("Infinity")


class Judged(NamedTuple):
    line: int
    stated: Decimal
    start: int
    """The first line of the rows that it sums, or most nearly does."""
    objection: TableReading | None
    terms: int


class _Start(NamedTuple):
    """A place where a sum can begin, with the running sums there."""

    line: int
    plain: Decimal = ZERO
    adjusted: Decimal = ZERO
    """With refunds and deposits taken off, and without rows such as "of which"."""
    repeated: Decimal = ZERO
    """The sum of the rows that are subtotals only by their figures, such as "Europe" under its countries."""
    repeats: int = 0
    terms: int = 0
    faults: int = 0
    after: str = ""
    """The role of the row before."""


class Ledger:
    def __init__(self, grid: Grid, column: int, summaries: dict[int, Summary], breaks: list[int]) -> None:
        self.judged: list[Judged] = []
        self.unknown: list[tuple[int, str]] = []
        """Each line that a sum needs and that holds no number, with the reason."""
        self._grid = grid
        self._column = column
        self._summaries = summaries
        self._breaks = breaks
        self._plain = self._adjusted = self._repeated = self._run = ZERO
        self._count = self._repeats = self._run_count = 0
        self._step = _NO_STEP
        self._faults: list[tuple[int, str]] = []
        self._starts = [_Start(0)]
        self._entries: list[StatementEntry] = []
        self._closing: Summary | None = None

    def walk(self, *, required: bool) -> None:
        """`required` if an empty cell in a total row is a total of nothing."""
        grid = self._grid
        lines = grid.lines(self._column, 0, len(grid.section.rows))
        if required:
            totals = (line for line, each in self._summaries.items() if each.is_sure and each.role.endswith("total"))
            lines = type(lines)("I", sorted({*lines, *totals}))
        passed = 0
        for line in lines:
            reached = bisect_left(self._breaks, line)
            if reached > passed:  # Rows with no cell here still part the rest.
                for at in self._breaks[max(passed, reached - 3) : reached]:
                    self._pass(at)
            passed = reached + (line in self._summaries)
            cell = grid.cell(line, self._column)
            value = ZERO if cell == "" else grid.amount(cell, self._column)
            summary = self._summaries.get(line)
            if is_percent(cell) and value is not None and self._column not in grid.percent:
                continue  # A line such as "Tax rate" among the amounts.
            if summary is None:
                self._add(line, value, fault_of(cell) if value is None else "")
            elif value is not None and summary.role not in ("title", "statistic"):
                self._summary(line, summary, value)
            else:
                if summary.is_sure and summary.role.endswith("total") and cell != summary.label and fault_of(cell):
                    self.unknown.append((line, fault_of(cell)))
                self._pass(line)

    def _add(self, line: int, value: Decimal | None, fault: str = "") -> None:
        if value is None:
            if fault:
                self._faults.append((line, fault))
            return
        kind = self._grid.kinds[line]
        last_kind = self._entries[-1].kind if self._entries else kind
        if last_kind != kind and last_kind in (Kind.INCOME, Kind.OPENING):
            self._begin(line, "income" if last_kind == Kind.INCOME else "result")
        is_taken_off = kind == Kind.DEDUCTION and self._closing is not None
        self._plain += -abs(value) if is_taken_off else value
        if kind != Kind.MEMO:
            self._adjusted += -abs(value) if kind in (Kind.DEDUCTION, Kind.MAYBE_DEDUCTION) else value
        if value and value == self._run and self._run_count > 1:
            self._repeated += value
            self._repeats += 1
            self._run = ZERO
            self._run_count = 0
        else:
            self._run += value
            self._run_count += 1
        self._count += 1
        if not value.same_quantum(self._step):
            self._step = min(self._step, step_shown(value))
        self._entries.append(StatementEntry(line, value, kind))
        del self._entries[:-_MOST_ENTRIES]

    def _pass(self, line: int) -> None:
        summary = self._summaries[line]
        if summary.is_sure and summary.role != "statistic":
            is_fresh = summary.role == "title" and self._starts[-1].terms == self._count
            self._begin(line + 1, "result" if is_fresh and self._starts[-1].after == "named total" else summary.role)

    def _begin(self, line: int, after: str) -> None:
        sums = (self._plain, self._adjusted, self._repeated)
        self._starts.append(_Start(line, *sums, self._repeats, self._count, len(self._faults), after))
        if len(self._starts) > 20 * _MOST_STARTS:
            del self._starts[_MOST_STARTS:-_MOST_STARTS]
        self._run = ZERO
        self._run_count = 0

    def _summary(self, line: int, summary: Summary, stated: Decimal) -> None:
        if summary.role == "result":
            self._result(line, summary, stated)
            return
        starts = [start for start in self._starts_for(summary) if start.terms < self._count]
        match = next((start for start in starts if self._gives(start, stated)), None)
        own = starts[0] if starts else self._starts[-1]
        faults = self._faults[(match or own).faults :][:3] if len(self._faults) > (match or own).faults else []
        if faults and summary.is_sure:
            self.unknown += faults
            self._close(line, summary, own, stated)
        elif match and (summary.is_sure or self._count - match.terms > 1):
            self.judged.append(Judged(line, stated, match.line, None, self._count - match.terms))
            self._close(line, summary, match, stated)
        elif self._heads_its_rows(line, summary, stated):
            self._begin(line + 1, "title")
        elif summary.is_sure and starts and not (summary.role == "named total" and self._count < 2):
            nearest = min(starts, key=lambda start: abs(self._plain - start.plain - stated))
            self._object(line, summary, stated, nearest)
        else:
            self._add(line, stated)
            self._begin(line + 1, "subtotal")

    def _object(self, line: int, summary: Summary, stated: Decimal, start: _Start) -> None:
        count = self._count - start.terms
        expected = self._plain - start.plain
        objection: TableReading | None = _added(count, expected)
        is_net = summary.role in _CLOSING and is_statement(self._entries) and stated in results(self._entries)[:1]
        if is_net or (not start.terms and _has_parents(self._entries, stated, count)):
            objection = None
        self.judged.append(Judged(line, stated, start.line, objection, count))
        self._close(line, summary, start, expected if objection else stated)

    def _starts_for(self, summary: Summary) -> Iterator[_Start]:
        """Where the rows of such a total can begin, the likeliest first."""
        recent = self._starts[: -_MOST_STARTS - 1 : -1]
        if summary.role in ("subtotal", "named total"):
            is_cost = kind_of(summary.label) == Kind.COST
            recent = [start for start in recent if is_cost or start.after != "income"]
            own = next((at for at, start in enumerate(recent) if start.after not in ("title", "income")), len(recent))
            has_rows = own < len(recent) and recent[own].terms < self._count
            if summary.role == "subtotal" and has_rows:
                yield from recent[: own + 1]
                # After "Subtotal" and "Discount", another subtotal carries the first forward.
                if self._count - recent[own].terms > 2 or self._entries[-1].kind == Kind.PLAIN:
                    return
            yield from recent
        elif summary.role == "total":
            group = next((start for start in recent if start.after in (*_CLOSING, "result")), None)
            # After "Total (net)" and one line of tax, "Total due" cannot be that line alone.
            is_another = self._closing is not None and self._closing.label != summary.label
            if group and self._count - group.terms > is_another:
                yield group
            yield from (start for start in recent[1:] if is_another and start.after in _CLOSING and start is not group)
        yield self._starts[0]

    def _gives(self, start: _Start, stated: Decimal) -> bool:
        count = self._count - start.terms
        sums = [self._plain - start.plain, self._adjusted - start.adjusted]
        if self._repeats - start.repeats > 1 and not self._run_count:
            sums.append(sums[0] - (self._repeated - start.repeated))
        return any(self._grid.precision.adds_up(stated, each, count, self._step) for each in sums)

    def _close(self, line: int, summary: Summary, start: _Start, value: Decimal) -> None:
        """From here on, the total stands for its rows."""
        while self._starts[-1].line > start.line:
            self._starts.pop()
        self._plain = start.plain + value
        self._adjusted = start.adjusted + value
        self._repeated = start.repeated
        self._repeats = start.repeats
        covered = [entry for entry in self._entries if entry.line >= start.line]
        kind: int = kind_of(summary.label)
        if kind in (Kind.PLAIN, Kind.MEMO) and start.line:
            kind = self._grid.kinds[start.line - 1] if start.after == "title" else Kind.PLAIN
        self._entries[len(self._entries) - len(covered) :] = [StatementEntry(line, value, kind)]
        self._closing = summary
        self._begin(line + 1, summary.role)

    def _heads_its_rows(self, line: int, summary: Summary, stated: Decimal) -> bool:
        """Judge a total that stands above its rows, if this is one."""
        following = bisect_left(self._breaks, line + 1)
        is_first = not self._count and self._closing is None and summary.role in _CLOSING
        end = len(self._grid.section.rows)
        if following < len(self._breaks) and (not is_first or self.judged):
            end = self._breaks[following]
        if summary.role == "unlabelled" or (self._count and summary.role == "grand total"):
            return False
        total = ZERO
        count = 0
        step = _NO_STEP
        for at in self._grid.lines(self._column, line + 1, end):
            cell = self._grid.cell(at, self._column)
            if at not in self._summaries and (value := self._grid.amount(cell, self._column)) is not None:
                total += value
                count += 1
                step = min(step, step_shown(value))
            elif at not in self._summaries and is_first and summary.is_sure and fault_of(cell):
                self.unknown.append((at, fault_of(cell)))
                return True
        is_right = self._grid.precision.adds_up(stated, total, count, step)
        heads_a_group = not self._count and summary.role == "subtotal"
        must_be_right = summary.is_sure and count > 0 and (is_first or heads_a_group)
        if not must_be_right and not (is_right and count > 1):
            return False
        self.judged.append(Judged(line, stated, line + 1, None if is_right else _added(count, total), count))
        return True

    def _result(self, line: int, summary: Summary, stated: Decimal) -> None:
        """A profit or a balance follows from the entries above it, or from those since some heading or total."""
        beginnings = {start.line for start in self._starts[-_MOST_STARTS:]}
        beginnings.update(entry.line for entry in self._entries[:10] if self._opens_a_statement(entry))
        for first in sorted(beginnings | {0}, reverse=True):
            entries = [entry for entry in self._entries if entry.line >= first]
            count = len(entries)
            adds_up = self._grid.precision.adds_up
            if count > 1 and any(adds_up(stated, each, count, self._step) for each in results(entries)):
                self.judged.append(Judged(line, stated, first, None, count))
                start = next(each for each in reversed(self._starts) if each.line <= first)
                self._close(line, summary, start, stated)
                return
        latest = max((at for at, each in enumerate(self._entries) if each.kind == Kind.RESULT), default=0)
        entries = self._entries[latest:]
        is_whole = len(self._entries) < _MOST_ENTRIES and not self._faults
        if summary.is_sure and is_whole and is_statement(entries) and _follows_from(summary, entries):
            expected = results(entries)[0]
            self.judged.append(
                Judged(line, stated, 0, TableReading("the rows above it come to", expected), len(entries))
            )
            self._close(line, summary, self._starts[0], stated)
        else:
            self._begin(line, "title")
            self._add(line, stated)
            self._begin(line + 1, "result")

    def _opens_a_statement(self, entry: StatementEntry) -> bool:
        """The first income, after rows such as "Orders" that are no part of a profit."""
        earlier = self._entries[: self._entries.index(entry)]
        return entry.kind == Kind.INCOME and all(each.kind in (Kind.PLAIN, Kind.MEMO) for each in earlier)


def _added(count: int, total: Decimal) -> TableReading:
    return TableReading(f"its {count:,} rows add up to" if count > 1 else "its one row is", total)


def _follows_from(summary: Summary, entries: list[StatementEntry]) -> bool:
    """A balance needs its opening figure, and a profit does not have one. A cash flow does not follow from a profit."""
    form = plain_form(summary.label)
    has_opening = any(entry.kind == Kind.OPENING for entry in entries)
    if form.startswith(("closing", "ending", "balance", "cash available")):
        return has_opening
    return not has_opening and not ("cash" in form and entries[0].kind == Kind.RESULT)


def _has_parents(entries: list[StatementEntry], stated: Decimal, count: int) -> bool:
    """True if, as in a pivot table, each group stands under a row that holds its sum, and those make the total."""
    total = remainder = ZERO
    groups = 0
    for entry in entries:
        if remainder:
            remainder -= entry.value
        else:
            remainder = entry.value
            total += entry.value
            groups += 1
    return not remainder and total == stated and count == len(entries) > 2 * groups
