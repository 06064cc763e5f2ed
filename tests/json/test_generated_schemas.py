"""Schemas as Zod and Pydantic write them."""

import json
from decimal import Decimal
from pathlib import Path

import pydantic
import pytest

from rulewright import RulewrightError, check
from rulewright.checks import json_schema

EMAIL = r"^(?!\.)(?!.*\.\.)([\w'+\-\.]*)[\w+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"


def result(schema, value):
    return check(json.dumps(value), json_schema("r", schema)).results[0]


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (EMAIL, "dana@example.com", "da..na@example.com"),
        (r"^(?!-)[a-z]+$", "abc", "abc\n"),
        (r"^(?!0)\d+$", "12", "١٢"),
        (r"^(?=.*[^\W_])[\w&&[]+$", "a&[", "é"),
        (r"(?<![a-z])\p{Lu}\u{e9}\b", "Zéa", "aZéa"),
        (r"^(?<quote>['\"]).*\k<quote>$", "'a'", "'a\r'"),
        (r"^(?=a)a{,2}$", "a{,2}", "aa"),
    ],
)
def test_a_pattern_that_backtracks_means_what_it_means_in_javascript(pattern, good, bad):
    assert result({"pattern": pattern}, good).status == "pass"
    (finding,) = result({"items": {"pattern": pattern}}, [bad, 5]).findings
    assert (finding.label, finding.path) == ("pattern", "/0")


def test_look_around_selects_keys():
    keys = {"^(?!_)": {"type": "integer"}, "^(?!_)(?=.)": {"minimum": 0}}
    schema = {"items": {"patternProperties": keys, "additionalProperties": False}}
    assert result(schema, [{"a.(": 1, "é": 2}, {}]).status == "pass"
    assert sorted(finding.path for finding in result(schema, [{"a": "1", "b": -1}, {"_c": 1}]).findings) == [
        "/0/a",
        "/0/b",
        "/1",
    ]


def test_a_search_that_takes_too_long_decides_nothing():
    outcome = result({"items": {"not": {"pattern": "^(?=a)(a|aa)+$"}}}, ["a" * 80 + "!"] * 50)
    assert outcome.status == "abstain"
    assert "RULEWRIGHT_MAX_PATTERN_SECONDS" in str(outcome)


def test_a_pydantic_model_checks_its_own_output():
    class Order(pydantic.BaseModel):
        id: pydantic.UUID4
        total: Decimal = pydantic.Field(max_digits=5, decimal_places=2)
        host: pydantic.IPvAnyAddress
        file: Path

    schema = Order.model_json_schema()
    order = {"id": "3f2b8c1e-5d4a-4b6f-9a7e-1c2d3e4f5a6b", "total": "12.50", "host": "::1", "file": "a.txt"}
    assert result(schema, order).status == "pass"
    for wrong in ({"id": order["id"].replace("-4b", "-1b")}, {"total": [1]}, {"host": "here"}):
        assert result(schema, order | wrong).status == "fail"


def test_an_unknown_format_may_only_name_the_pattern_beside_it():
    named = {"format": "starts_with", "pattern": "^ord_"}
    assert (result(named, "ord_1").status, result(named, "1").status) == ("pass", "fail")
    assert result({"format": "date", "pattern": "^2"}, "2026-13-01").status == "fail"
    with pytest.raises(RulewrightError, match="starts_with"):
        json_schema("r", {"anyOf": [named, {"format": "starts_with"}]})
