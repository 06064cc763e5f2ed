"""Which rows of a section sum up others, and how sure that is."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rulewright.checks._media.grid import LONGEST_STATEMENT, Grid, words_of
from rulewright.checks._media.labels import (
    Kind,
    Statistic,
    kind_of,
    may_mean_the_whole,
    means_the_whole,
    plain_form,
    sort_of,
    statistic_named,
    subject_of,
    total_role,
)
from rulewright.checks._media.layout import Row
from rulewright.checks._media.periods import summing_periods
from rulewright.checks._media.readings import SumTerms

_METRICS = re.compile(r"(?:key )?(?:metric|kpi|measure|stat(?:istic)?|indicator|kennzahl)s?(?: name)?")
_COUNTED = re.compile(r"\b(?:number of|no\. of|count|orders|customers|users|transactions|rows|records|units sold)\b|#")
_SOME_ONLY = re.compile(r"\b(?:excl\w*|ex|except|without|target|budget(?:ed)?|last|prior|previous)\b")
_SELECTION = re.compile(r"\b(?:top|bottom|first)[ _-]?\d+\b", re.I)
_GRADE = re.compile(r"good|poor|excellent|fair|(?:above|below) average|high|low", re.I)


class Summary(NamedTuple):
    role: Literal["title", "subtotal", "named total", "total", "grand total", "result", "statistic", "unlabelled"]
    label: str
    is_sure: bool = True
    """If not, the row is data unless its figures show that it is a summary."""
    says_sum: bool = True
    """False for "Overall", which can be a mean."""
    statistic: Statistic | None = None


def summaries(grid: Grid) -> dict[int, Summary]:
    """By line, in order."""
    rows = grid.section.rows
    lists_metrics = _lists_metrics(grid)
    found: dict[int, Summary] = {}
    for line, role in rows.other_than_data():
        row = grid.row(line)
        if role == "title":
            found[line] = Summary("title", row.label)
        elif role != "data":
            found[line] = Summary(role, row.label, _is_sure(grid, line, lists_metrics))
    # Without the word "total", a row of a long list is a summary only at one of its ends.
    lines = range(len(rows))
    for line in lines if len(rows) <= LONGEST_STATEMENT else [*lines[:2], *lines[-10:]]:
        if line not in found and (summary := _by_other_words(grid, line, lists_metrics)):
            found[line] = summary
    if len(rows) <= LONGEST_STATEMENT:
        for line, _ in summing_periods(list(rows.labels())):
            found[line] = Summary("named total", grid.row(line).label)
    _settle_by_position(grid, found, lists_metrics)
    return dict(sorted(found.items()))


def _lists_metrics(grid: Grid) -> bool:
    """True for a list of unrelated figures, in which "Total revenue" is not the sum of the rows above it."""
    if any(_METRICS.fullmatch(plain_form(text)) for text in grid.section.header.values()):
        return True
    if grid.section.header and not any(plain_form(text) == "value" for text in grid.section.header.values()):
        return False
    labels = [row.label for row in grid.sample if row.role != "title"]
    return any(_COUNTED.search(plain_form(label)) or sort_of(label) in ("rate", "distinct") for label in labels)


def _is_sure(grid: Grid, line: int, lists_metrics: bool) -> bool:
    row = grid.row(line)
    if row.role == "named total" and grid.section.header and any(_headed(grid, row)):
        return True
    if _SOME_ONLY.search(plain_form(row.label)) and not re.search(r"vat|tax|gst", row.label, re.I):
        return False
    if _SELECTION.search(grid.notes) and not _SELECTION.search(row.label):
        return False
    if row.role != "named total":
        return True
    if sort_of(row.label) in ("rate", "opaque", "distinct"):
        return False
    if not lists_metrics and grid.section.header:
        return not _COUNTED.search(plain_form(row.label)) or _is_near_the_sum(grid, line)
    above = [grid.row(at) for at in range(max(line - 2, 0), line)]
    if len(above) < 2 or any(each.role != "data" for each in above):
        return False
    return not lists_metrics or all(subject_of(row.label) in plain_form(each.label) for each in above)


def _headed(grid: Grid, row: Row) -> Iterator[bool]:
    """Whether the total is named after a column in which it has a figure, as "Total cost" is under "Cost"."""
    subject = subject_of(row.label)
    return (subject == plain_form(grid.section.header.get(column, "")) for column in row.figures)


def _is_near_the_sum(grid: Grid, line: int) -> bool:
    """True for a last row that no other comes close to, in each of its columns of amounts."""
    if line < 2 or line != len(grid.section.rows) - 1 or line > LONGEST_STATEMENT:
        return False
    above = [row for row in map(grid.row, range(line)) if row.role == "data"]
    if any(kind_of(row.label) != Kind.PLAIN for row in above):
        return False
    answers = []
    for column, stated in grid.row(line).figures.items():
        terms = SumTerms.of(row.figures[column] for row in above if column in row.figures)
        if grid.sort(column) in ("amount", "unknown"):
            answers.append(terms.count > 1 and stated > terms.most and abs(stated - terms.total) * 4 < terms.total)
    return bool(answers) and all(answers)


def _by_other_words(grid: Grid, line: int, lists_metrics: bool) -> Summary | None:
    row = grid.row(line)
    for column, cell in row.cells.items():
        if column in row.figures or not isinstance(cell, str):
            continue
        if any(at < column and grid.sort(at) != "serial" for at in row.figures) and cell != row.label:
            break
        header = grid.section.header
        if means_the_whole(cell, header.get(column, ""), (header.get(at, "") for at in row.figures)):
            return Summary("total", cell, is_sure=False, says_sum=False)
        if total_role(cell) == "named total":  # Further along a row, it can be a name, such as "Total Energies".
            return Summary("named total", cell, is_sure=False)
    if (statistic := statistic_named(row.label)) and len(list(words_of(row))) == 1:
        return Summary("statistic", row.label, statistic=statistic)
    if not lists_metrics and may_mean_the_whole(row.label) and _is_near_the_sum(grid, line):
        return Summary("total", row.label)
    if kind_of(row.label) == Kind.RESULT:
        form = plain_form(row.label)
        return Summary("result", row.label, is_sure=(not lists_metrics or "gross" in form) and "margin" not in form)
    return None


def _settle_by_position(grid: Grid, found: dict[int, Summary], lists_metrics: bool) -> None:
    lines = range(len(grid.section.rows))
    first = next((line for line in lines if line not in found), 0)
    last = next((line for line in reversed(lines) if line not in found), 0)
    is_graded = any(_GRADE.fullmatch(row.label) for row in grid.sample)
    has_total = any(each.role in ("total", "grand total") and each.says_sum for each in found.values())
    wholes = sum(not each.says_sum for each in found.values())
    for line, summary in list(found.items()):
        if summary.role == "statistic":
            beside = [found[at].role for at in (line - 1, line + 1) if at in found]
            is_name = plain_form(summary.label) in ("max", "min", "mode", "range") and "statistic" not in beside
            if is_graded or (is_name and line - 1 not in found):
                del found[line]
            elif lists_metrics or line < last:
                found[line] = summary._replace(is_sure=False)
        elif not summary.says_sum and not lists_metrics and not _SELECTION.search(grid.notes):
            # Beside a "Total", "All regions" can be a cost that no one region bears.
            is_at_an_end = line > last or (line < first and wholes == 1)
            is_alone = len(set(words_of(grid.row(line)))) == 1 or line - 1 in found
            found[line] = summary._replace(is_sure=is_at_an_end and is_alone and not has_total)
    if last >= 2 and all(each.role == "title" for each in found.values()) and _may_be_a_sum(grid, last):
        found[last] = Summary("unlabelled", grid.row(last).label, is_sure=False)


def _may_be_a_sum(grid: Grid, line: int) -> bool:
    """A long list is not added up for the sake of a last row that its first rows alone exceed."""
    if line <= LONGEST_STATEMENT:
        return True
    first_rows = [grid.row(at).figures for at in range(100)]
    for column, stated in grid.row(line).figures.items():
        terms = SumTerms.of(figures[column] for figures in first_rows if column in figures)
        if terms.least < 0 or stated >= terms.total > 0:
            return True
    return False
