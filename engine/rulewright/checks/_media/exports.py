"""Checks of a table that is handed to other people: formulas that would run for them, and columns they must not get."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from rulewright._core.artifacts import Cell, Extraction, Table
from rulewright._core.finding import Finding
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._media.base import ArtifactCheck, abstain_if, abstain_if_unread, finding_in
from rulewright.checks._media.figures import figure, means_nothing
from rulewright.checks._media.labels import plain_form
from rulewright.media._content import cell_text

_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")
_PHONE_NUMBER_OR_FLOAT = re.compile(r"\+[\d ().-]+|[-+](?:\d+(?:\.\d+)?e[-+]?\d+|inf(?:inity)?)", re.I)
_WITHHELD = re.compile(r"[*•#x_. /-]{3,}+\w{0,4}|\W*(?:redacted|masked|hidden|removed|withheld)\W*", re.I)
_FLAGS = ("true", "false", "yes", "no", "y", "n", "0", "1")
_HEADER_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class NoFormulas(ArtifactCheck):
    """Forbid formulas in a table: those of a workbook, and text that a spreadsheet would run when it opens a CSV file.

    That is text that begins with =, +, - or @, other than a number, a phone number or a dash.
    """

    kind = "media.no_formulas"

    def run(self, subject: Subject) -> Iterator[Finding]:
        files = self.files(subject)
        for file in files:
            for table in file.tables:
                yield from _formulas(file, table)
        _abstain_without_tables(files)


def _formulas(file: Extraction, table: Table) -> Iterator[Finding]:
    for index in range(len(table.formulas.cells)):
        where = table.place(*table.formulas.position(index))
        yield finding_in(file, where, "The cell holds a formula.", "Write its value, or store it as text.", "formula")
    if table.is_sheet:  # A workbook says which cells are text, so those never run.
        return
    for index, cell in enumerate(table.rows.cells):
        if isinstance(cell, str) and cell.startswith(_STARTS_A_FORMULA) and not _is_inert(cell):
            message = f'The cell begins with "{cell[0]}", so a spreadsheet would run it as a formula.'
            hint = "Put an apostrophe before it, or write the value that it stands for."
            yield finding_in(file, table.place(*table.rows.position(index)), message, hint, "formula")


def _is_inert(text: str) -> bool:
    is_a_number = figure(text) is not None or _PHONE_NUMBER_OR_FLOAT.fullmatch(text) is not None
    return is_a_number or len(text) == 1 or means_nothing(text)


@dataclass(frozen=True, kw_only=True)
class ForbiddenColumns(ArtifactCheck):
    """Forbid columns by their headers, for values that do not show what they are, such as passwords or birth dates.

    A header matches if it ends with the words of a name, in any letter case or style: "password" matches
    user_password and UserPassword, and not password_changed_at. A column passes if its cells are empty, masked, or
    only say yes or no.
    """

    kind = "media.forbidden_columns"
    example = {"columns": ["salary"]}
    columns: Annotated[tuple[Text, ...], doc("The names.")]

    def validate(self) -> None:
        if not all(map(_words, self.columns)) or not self.columns:
            raise bad_parameter(f"{self.kind} needs at least one column, and each needs a name.")

    def run(self, subject: Subject) -> Iterator[Finding]:
        files = self.files(subject)
        names = tuple(map(_words, self.columns))
        for file in files:
            for table in file.tables:
                for row, column in _filled_columns(table, names):
                    message = f'The column "{cell_text(table.rows.cell(row, column))}" must not be handed over.'
                    yield finding_in(file, table.place(row, column), message, "Leave it out, or mask it.", "column")
        _abstain_without_tables(files)


def _filled_columns(table: Table, names: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    """A header stands near the start of a table or after an empty row, in a row that is wider than those above."""
    headers: dict[int, int] = {}
    depth = previous = 0
    above: dict[int, Cell] = {}
    for row, cells in table.rows.items():
        if row > previous + 1:
            depth = 0
            above = {}
        for column, cell in cells.items():
            if column in headers:
                if _discloses(cell):
                    yield headers.pop(column), column
            elif depth < _HEADER_ROWS and len(cells) > len(above) and _words(cell_text(cell)).endswith(names):
                headers[column] = row
        depth += 1
        previous = row
        above = max(above, cells, key=len)


def _words(name: str) -> str:
    """With a space before each, so that a match begins at a word. A remark in brackets is left out."""
    return "".join(f" {word}" for word in re.findall(r"\w+", plain_form(name).partition("(")[0]))


def _discloses(cell: Cell) -> bool:
    text = cell_text(cell)
    return not (text.lower() in _FLAGS or means_nothing(text) or _WITHHELD.fullmatch(text))


def _abstain_without_tables(files: list[Extraction]) -> None:
    abstain_if_unread(files, "object")
    hint = "Hand it over as .csv or .xlsx."
    abstain_if(f"{file.artifact.name}: No table was read from it. {hint}" for file in files if not file.tables)
