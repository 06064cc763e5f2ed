"""Checks of what tables hold: their arithmetic, and error values."""

import decimal
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from rulewright._core.artifacts import Table
from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._media.base import ArtifactCheck, abstain_if, abstain_if_unread, finding_in, listed, name_form
from rulewright.checks._media.drawn import drawn_tables, stated_totals, total_labels
from rulewright.checks._media.figures import Mark, decimal_marks
from rulewright.checks._media.headers import Formula
from rulewright.checks._media.layout import Section, sections
from rulewright.checks._media.outcome import TableOutcome
from rulewright.checks._media.sums import Auditor

_ERROR = re.compile(
    r"#(?:(?:DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR|PYTHON|WERT|BEZUG|ZAHL|VALEUR"
    r"|NOMBRE|VALORE?|RIF)!|N/A\b|N/D\b|NV\b|GETTING_DATA|(?:NAME|NOME?)\?|¡(?:DIV/0|REF|VALOR|NUM)!|¿NOMBRE\?)|Err:5\d\d"
)
_UNCLEAR = "A total does not follow from the rows that were read, but the page does not show clearly which are its own."


class Equation(Struct, frozen=True, forbid_unknown_fields=True):
    """By their headers: in each row, `result` is the product of `multiply`, plus `add`, minus `subtract`."""

    result: Text
    add: tuple[Text, ...] = ()
    subtract: tuple[Text, ...] = ()
    multiply: tuple[Text, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TableTotals(ArtifactCheck):
    """Require the totals in tables to follow from their other figures.

    A row or a column that is labelled as a summary fails if no standard reading explains it: a sum of rows, of
    subtotals or of a section, a quantity times a price, or a mean, ratio, extreme or balance in a column of that sort.
    """

    kind = "media.table_totals"
    positional = ("columns",)
    columns: Annotated[tuple[Text, ...], doc("Headers of the columns that must have a total; by default, any.")] = ()
    equations: Annotated[tuple[Equation, ...], doc("What holds in each row, in place of what headers suggest.")] = ()
    labels: Annotated[tuple[Text, ...], doc('Further labels of total rows, such as "EMEA".')] = ()
    decimal_mark: Annotated[Mark | None, doc("How to read text such as 1,234. By default, as the table shows.")] = None
    tolerance: Annotated[float, Meta(ge=0), doc("The largest difference allowed, for rounded figures.")] = 0
    required: Annotated[bool, doc("Abstain if there is no total to check.")] = True

    @property
    def _named(self) -> list[str | Equation]:
        return [*self.columns, *self.equations]

    def validate(self) -> None:
        for equation in self.equations:
            if not equation.add and not equation.multiply:
                raise bad_parameter(f'The equation for "{equation.result}" needs "add" or "multiply".')

    def run(self, subject: Subject) -> Iterator[Finding]:
        files = self.files(subject)
        checked = 0
        doubts: list[str] = []
        unmet: dict[str | Equation, None] = dict.fromkeys(self._named)
        for file in files:
            unread = stated_totals(file)
            for table, is_sure in [*((table, True) for table in file.tables), *drawn_tables(file.layouts)]:
                marks = [self.decimal_mark] if self.decimal_mark else decimal_marks(table)
                # Where 1,234 can be read in two ways, the sums themselves show which one was meant.
                outcome = min((self._audit(table, mark, unmet) for mark in marks), key=TableOutcome.distance)
                if outcome.wrong and not is_sure:
                    doubts.append(f"{file.place(table.name)}: {_UNCLEAR}")
                    continue
                if outcome.checked and unread:
                    unread -= total_labels(table)
                checked += outcome.checked
                doubts += [f"{file.place(where)}: {reason}" for where, reason in outcome.unknown[:10]]
                for where, message, hint in outcome.wrong:
                    yield finding_in(file, where, message, hint, "total")
            if unread:
                doubts.append(f"{file.artifact.name}: It states a total, and no table that has it could be read.")
        abstain_if_unread(files, "object")
        abstain_if(doubts)
        for missing in unmet:
            if isinstance(missing, str):
                raise Abstain(f'No table has a total under the header "{missing}".')
            names = listed([missing.result, *missing.multiply, *missing.add, *missing.subtract])
            raise Abstain(f"No table has figures under all of the headers {names}.")
        if self.required and not checked:
            raise Abstain('There is no total to check: no table has a row or a column labelled "Total".')

    def _audit(self, table: Table, mark: Mark, unmet: dict[str | Equation, None]) -> TableOutcome:
        outcome = TableOutcome()
        with decimal.localcontext(decimal.Context(prec=400)):  # Whatever the caller's precision is, nothing rounds.
            for section in sections(table, mark, frozenset(map(name_form, self.labels))):
                auditor = Auditor(section, outcome, decimal.Decimal(str(self.tolerance)))
                for wanted in self._named:
                    before = outcome.checked
                    if not isinstance(wanted, str):
                        _check_equation(wanted, section, auditor)
                    elif column := section.column(wanted):
                        auditor.column(column)
                    if outcome.checked > before:
                        unmet.pop(wanted, None)
                if not self.columns:
                    auditor.summary_rows()
                if not self.equations:
                    auditor.summary_columns()
        return outcome


def _check_equation(equation: Equation, section: Section, auditor: Auditor) -> None:
    groups = ([equation.result], equation.add, equation.subtract, equation.multiply)
    found = [[section.column(name) or 0 for name in names] for names in groups]
    if all(map(all, found)):
        (result,), add, subtract, multiply = found
        auditor.equation(result, Formula(add, subtract, multiply))


@dataclass(frozen=True, kw_only=True)
class NoErrorValues(ArtifactCheck):
    """Forbid spreadsheet error values such as #DIV/0! and #REF!, in cells or pasted into a document."""

    kind = "media.no_error_values"
    allow: Annotated[tuple[Text, ...], doc('Error values that may stay, such as "#N/A".')] = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        files = self.files(subject)
        for file in files:
            for match in _ERROR.finditer(file.body):
                if match[0] not in self.allow:
                    where = file.regions.at(match.start()).where
                    hint = "Repair the formula, or the cells that it reads."
                    yield finding_in(file, where, f"It shows the error value {match[0]}.", hint, "error_value")
        abstain_if_unread(files, "value", "object")
