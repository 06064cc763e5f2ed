import random
from datetime import date
from decimal import Decimal

import pytest

from rulewright.checks._numbers import READERS, figure_readings, read_date, read_figure, rounds_to, step_shown, take


@pytest.mark.parametrize(
    ("text", "value", "step", "unit"),
    [
        ("1,200.50", "1200.5", "0.01", ""),
        ("(1.234,50 €)", "-1234.5", "0.01", "money EUR"),
        ("−$3", "-3", "1", "money USD"),
        ("12-", "-12", "1", ""),
        ("1'234.5 CHF", "1234.5", "0.1", "money CHF"),
        ("12,34,567", "1234567", "1", ""),
        ("43.7 %", "0.437", "0.001", "percent"),
        ("50%", "0.5", "0.01", "percent"),
        ("$1.2M", "1200000", "100000", "money USD"),
        ("3 billion", "3e9", "1e9", ""),
        ("1.5e3", "1500", "100", ""),
        ("4.50 kg", "4.5", "0.01", "kg"),
        ("5 m", "5", "1", "m"),
        ("120 kr", "120", "1", "money"),
    ],
)
def test_a_figure_keeps_its_sign_scale_unit_and_precision(text, value, step, unit):
    figure = read_figure(text)
    assert (figure.value, step_shown(figure.value), figure.unit) == (Decimal(value), Decimal(step), unit)


@pytest.mark.parametrize("text", ["", "n/a", "12B", "3 North", "1,23,4", "2025-03-04", "1.2.3", "٣"])
def test_a_label_is_no_figure(text):
    assert read_figure(text) is None


def test_the_mark_settles_only_what_has_two_readings():
    assert [each.value for each in figure_readings("1,234").values()] == [1234, Decimal("1.234")]
    assert read_figure("1,234", ",").value == Decimal("1.234")
    assert read_figure("1,5", ".").value == Decimal("1.5")


def test_rounding_is_to_the_precision_shown():
    exact = Decimal("0.4372")
    shown = ("44%", "43.7%", "43.70%", "43%", "0.44", "0.44%")
    assert [each for each in shown if rounds_to(exact, read_figure(each).value)] == ["44%", "43.7%", "0.44"]


def test_a_date_has_each_of_its_readings():
    assert read_date("4th of March, 2025") == read_date("2025-03-04") == [date(2025, 3, 4)]
    assert read_date("03/04/2025") == [date(2025, 3, 4), date(2025, 4, 3)]
    assert read_date("31/02/2025") == read_date("March 4") == read_date("by 2025-03-04") == []


@pytest.mark.parametrize("text", ["It is -5 degrees.", "It is minus five.", "It is 5 degrees below zero.", "a=-5"])
def test_a_sign_may_be_put_in_words(text):
    assert take(text, READERS)[0][0].value.number == -5


def test_a_cell_and_a_sentence_give_one_value():
    rng = random.Random(3)
    for _ in range(300):
        digits = f"{rng.uniform(0, 10 ** rng.randint(1, 8)):,.2f}"
        digits = digits.translate(rng.choice([{}, str.maketrans(",.", ".,"), str.maketrans(",", "'")]))
        text = rng.choice(["", "-"]) + rng.choice(["{}", "${}", "{} EUR", "£{}k"]).format(digits)
        (mention,) = take(f"It was {text} then.", READERS)[0]
        assert mention.value.number == pytest.approx(float(read_figure(text).value)), text
