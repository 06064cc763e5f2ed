"""The one reader of numbers and dates, for grounding, totals, figures in files and feeds.

A text that is one value, such as a cell:

    read_figure("(1.234,50 €)")   Figure(value=Decimal("-1234.50"), unit="money EUR")
    read_figure("43.7%")          Figure(value=Decimal("0.437"), unit="percent")
    read_figure("$1.2M")          Figure(value=Decimal("1.2E+6"), unit="money USD")
    figure_readings("1,234")      a Figure for each decimal mark that can explain it
    read_date("4 March 2025")     each day that it can mean

A Decimal's exponent is the precision shown, which `step_shown` gives and `rounds_to` applies.

Running text: `take(plain_reading(text).text, READERS)` gives each date, time and `Quantity` with its place.
"""

from rulewright.checks._numbers.figures import Figure, figure_readings, read_figure, rounds_to, step_shown
from rulewright.checks._numbers.mentions import Mention, Reader, plain_reading, take
from rulewright.checks._numbers.moments import named_dates, numeric_dates, read_date, times
from rulewright.checks._numbers.numerals import Mark
from rulewright.checks._numbers.quantities import Quantity, quantities

READERS: tuple[Reader, ...] = (numeric_dates, named_dates, times, quantities)

__all__ = [
    "READERS",
    "Figure",
    "Mark",
    "Mention",
    "Quantity",
    "figure_readings",
    "plain_reading",
    "read_date",
    "read_figure",
    "rounds_to",
    "step_shown",
    "take",
]
