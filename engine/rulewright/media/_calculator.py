"""A program that calculates a workbook with IronCalc: rows come in as lines of JSON, and the values go out.

It runs in a process of its own, since a formula can take any amount of time, memory or stack. It imports nothing of
this package, so that it starts quickly.
"""

import contextlib
import functools
import json
import sys
import threading
from typing import Any

Position = tuple[int, int, int]

# The engine's words for a formula that it cannot parse or does not implement.
_NOT_CALCULATED = ("#NAME?", "#ERROR!", "#N/IMPL!", "#CIRC!", "#SPILL!", "#CALC!")
_ERRORS = ("#DIV/0!", "#REF!", "#VALUE!", "#NUM!", "#NULL!", "#N/A")
_STACK_BYTES = 128 << 20


def _model(sheets: list[str]) -> Any:
    import ironcalc

    model = ironcalc.create("workbook", "en", "UTC", "en")
    model.rename_sheet(0, sheets[0])
    for name in sheets[1:]:
        model.add_sheet(name)
    return model


@functools.cache
def _is_known(function: str) -> bool:
    model = _model(["probe"])
    model.update_cell_with_formula(0, 1, 1, f"={function}()")
    model.evaluate()
    return bool(model.get_cell_value(0, 1, 1) != "#NAME?")


def _enter(model: Any, position: Position, value: float | str) -> None:
    if not isinstance(value, str):
        model.update_cell_with_number(*position, value)
    elif value in ("TRUE", "FALSE", *_ERRORS):
        model.set_user_input(*position, value)
    else:
        model.update_cell_with_text(*position, value)


def _dependants(sheets: list[str], references: dict[Position, str], unknown: set[Position]) -> set[Position]:
    """IFERROR can hide that an input is unknown, so the engine traces it in a copy where each formula is a SUM."""
    model = _model(sheets)
    for position, named in references.items():
        model.update_cell_with_formula(*position, "=NA()" if position in unknown else f"=SUM(0,{named or 0})*0")
    model.evaluate()
    return {position for position in references if model.get_cell_value(*position) != 0}


def _calculate() -> None:
    sheets = json.loads(sys.stdin.buffer.readline())
    model = _model(sheets)
    references: dict[Position, str] = {}
    unknown: set[Position] = set()
    for line in sys.stdin.buffer:
        sheet, row, is_hidden, cells = json.loads(line)
        if is_hidden:
            model.set_row_hidden(sheet, row, True)
        for column, value in cells:
            position = (sheet, row, column)
            if isinstance(value, list):
                text, functions, named = value
                references[position] = ",".join(named)
                model.update_cell_with_formula(*position, f"={text}")
                if not all(map(_is_known, functions)):
                    unknown.add(position)
            elif value is None:
                references[position] = ""
                unknown.add(position)
            else:
                _enter(model, position, value)
    empty = [each for each in _neighbours(references) if model.is_empty_cell(*each)]
    model.evaluate()
    for sheet, row, column in empty:
        if not model.is_empty_cell(sheet, row, column):  # A formula spilled into a cell that the file does not have.
            unknown.update({(sheet, row - 1, column), (sheet, row, column - 1)} & references.keys())
    values = {position: model.get_cell_value(*position) for position in references}
    del model
    unknown.update(position for position, value in values.items() if value in _NOT_CALCULATED)
    if unknown:
        unknown |= _dependants(sheets, references, unknown)
    json.dump([[*position, value] for position, value in values.items() if position not in unknown], sys.stdout)


def _neighbours(positions: dict[Position, str]) -> list[Position]:
    below = [(sheet, row + 1, column) for sheet, row, column in positions if row < 1 << 20]
    beside = [(sheet, row, column + 1) for sheet, row, column in positions if column < 1 << 14]
    return below + beside


def main() -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system can limit memory.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]), int(sys.argv[1])))
    threading.stack_size(_STACK_BYTES)  # The engine recurses along a chain of formulas.
    threading.Thread(target=_calculate).start()


if __name__ == "__main__":
    main()
