"""A worksheet cell's address, and its number as the cell's format shows it."""

import functools
import math
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal

Show = Callable[[Decimal], str | Decimal]

_BUILT_IN = {
    **dict.fromkeys((9, 10), "0%"),
    **dict.fromkeys((*range(14, 18), 22, *range(27, 37), *range(50, 59)), "yyyy-mm-dd"),
    **dict.fromkeys((*range(18, 22), 45, 47), "h:mm"),
    46: "[h]:mm:ss",
}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general', re.I)
_SECOND_FRACTION = re.compile(r"(?<=s)\]?[.,]0+")
_WRITTEN_PERCENT = re.compile(r'[0#] ?(?:" ?%"|\\%)')
_DIGIT_MASK = re.compile(r"[0#() +-]*0[0#() +-]*")


@functools.cache
def _column(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError("a cell has no valid address")
    return functools.reduce(lambda total, letter: total * 26 + ord(letter) - 64, letters.upper(), 0)


def cell_column(address: str) -> int:
    return _column(address.rstrip("0123456789"))


def column_letters(column: int) -> str:
    letters = ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return letters


def cell_position(address: str) -> tuple[int, int]:
    letters = address.rstrip("0123456789")
    return int(address[len(letters) :]), _column(letters)


def cell_range(reference: str) -> tuple[int, int, int, int]:
    """The top, left, bottom and right of a range such as A1:C9, or of one cell."""
    first, _, last = reference.partition(":")
    return (*cell_position(first), *cell_position(last or first))


@functools.lru_cache(maxsize=4096)  # Cells that are alike then share one object.
def number(stored: str) -> Decimal:
    """To the 15 digits that a spreadsheet shows: 0.30000000000000004 is 0.3."""
    if len(stored) < 16 and "E" not in stored and "e" not in stored and stored[-1:].isdigit():
        return Decimal(stored)
    value = float(stored)
    if not math.isfinite(value):
        raise ValueError("a cell's number is not finite")
    return Decimal(int(value)) if value.is_integer() else Decimal(f"{value:.15g}")


def shown_as(format_id: int, code: str | None, from_1904: bool) -> Show | None:
    """How to show numbers in a format that changes what they say: dates, percentages, and masks such as 000-00-0000."""
    code = code or _BUILT_IN.get(format_id, "")
    bare = _LITERAL.sub("", code).partition(";")[0].lower()
    # Digit placeholders make it a number's format, whatever letters follow them: #,##0.00 USD.
    if re.search("[ymdhs]", bare) and not re.search("[0#?]", _SECOND_FRACTION.sub("", bare)):
        if "[" in bare:
            return _duration
        epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
        return functools.partial(_moment, epoch, bool(re.search("[yd]", bare)) or not re.search("[hs]", bare))
    if "%" in bare:
        return lambda value: f"{(value * 100).normalize():f}%"
    if _WRITTEN_PERCENT.search(code):
        return lambda value: f"{value:f}%"
    mask = re.sub(r'[\\"]|\[[^\]]*\]', "", code).rpartition(";")[2].strip()
    is_mask = _DIGIT_MASK.fullmatch(mask) and (re.search("[0#]-[0#]", mask) or mask.count("0") > 6)
    return functools.partial(_masked, mask) if is_mask else None


@functools.lru_cache(maxsize=4096)
def _moment(epoch: datetime, has_date: bool, days: Decimal) -> str | Decimal:
    try:
        moment = epoch + timedelta(seconds=round(days * 86_400))
    except OverflowError:
        return days
    return moment.isoformat(" ").removesuffix(" 00:00:00") if has_date else moment.time().isoformat()


def _duration(days: Decimal) -> str:
    minutes, seconds = divmod(round(abs(days) * 86_400), 60)
    return f"{'-' if days < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def _masked(mask: str, value: Decimal) -> str | Decimal:
    digits = f"{value:f}".zfill(mask.count("0"))
    if not digits.isdecimal() or len(digits) != mask.count("0") + mask.count("#"):
        return value
    remaining = iter(digits)
    return "".join(next(remaining) if character in "0#" else character for character in mask)
