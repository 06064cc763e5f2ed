import pytest

from rulewright import check
from rulewright.checks import expr


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ('output["a"] <= context["limit"]', "1000"),
        ('all(item["price"] <= 5 for item in output["a"])', ""),
        ('float(output["a"]) <= 5', "-inf"),
    ],
)
def test_a_string_cannot_slip_past_a_test_of_numbers_or_lists(source, value):
    assert not check({"a": value}, expr("r", source), context={"limit": "50"}).passed


def test_dates_as_text_can_still_be_ordered():
    assert check({"a": "2026-01-31"}, expr("r", 'output["a"] < "2026-02-01"')).passed
