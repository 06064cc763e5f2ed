"""Calculating the formulas whose stored values cannot be trusted."""

import importlib.util
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path

from rulewright._core.artifacts import Cell
from rulewright._core.limits import limit, over_limit
from rulewright.media._cells import number
from rulewright.media._content import Unreadable
from rulewright.media._formulas import DefinedNames, Unsupported
from rulewright.media._sheets import Sheet

Values = dict[tuple[int, int, int], Cell]
"""By the sheet's index, the row and the column."""


def calculate(sheets: list[Sheet], names: DefinedNames, is_doubtful: Callable[[Cell], bool]) -> Values:
    """The values that the engine can vouch for, of the formulas whose stored value `is_doubtful`."""
    if importlib.util.find_spec("ironcalc") is None:
        raise Unreadable('To calculate formulas, run: pip install "rulewright[media]".')
    request = bytearray()
    for line in _lines(sheets, names, is_doubtful):
        request += json.dumps(line).encode() + b"\n"
    program = Path(__file__).with_name("_calculator.py")
    command = [sys.executable, "-P", str(program), str(limit("formula_memory_bytes"))]
    try:
        done = subprocess.run(command, input=request, capture_output=True, timeout=limit("formula_seconds"))
        results = json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        raise Unreadable(over_limit("The time to calculate it, in seconds,", "formula_seconds")) from None
    except (OSError, ValueError):
        memory = over_limit("the memory that it needs", "formula_memory_bytes")
        raise Unreadable(f"The calculation broke off. Perhaps {memory}") from None
    return {(sheet, row, column): _cell(value) for sheet, row, column, value in results}


def _lines(sheets: list[Sheet], names: DefinedNames, is_doubtful: Callable[[Cell], bool]) -> Iterator[object]:
    yield [sheet.name for sheet in sheets]
    for index, sheet in enumerate(sheets):
        for row, cells in sheet.stored.items():
            formulas = sheet.formulas[row]
            entries: list[tuple[int, object]] = []
            for column, cell in cells.items():
                if column in formulas and is_doubtful(cell):
                    entries.append((column, _formula(str(formulas[column]), names, sheet, row, column)))
                else:
                    entries.append((column, float(cell) if isinstance(cell, Decimal) else cell))
            yield [index, row, row in sheet.hidden_rows, entries]


def _formula(text: str, names: DefinedNames, sheet: Sheet, row: int, column: int) -> object:
    if not text.startswith("="):  # It fills a range.
        return None
    try:
        return names.restate(text[1:], sheet.name, row, column)
    except Unsupported:
        return None


def _cell(value: bool | float | str | None) -> Cell:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return number(f"{value + 0.0:.15g}")  # Adding zero turns -0 into 0.
    return (value or "").strip()
