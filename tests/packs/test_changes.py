"""Which differences between two versions count as looser. In doubt, one does."""

import json

import pytest
from tests.packs.sources import write_pack

from rulewright.registry import vet_pack


def one(check, more=(), **params):
    return {"rules": [{"id": "r", "check": check, "with": params, **dict(more)}]}


def schema(**keywords):
    return one("json.schema", schema=keywords)


def on(tool, **more):
    return {"id": f"on.{tool}", "check": "expr", "tool": tool, "with": {"expr": "output['n'] < 5"}, **more}


def with_fact(inner, most=5):
    facts = {"inner": inner, "outer": {"expr": "inner + most", "values": {"most": most}}, "unused": f"{most}"}
    return {"facts": facts, **one("expr", expr="outer < 9")}


def switched(maximum, **more):
    optional = {"id": "opt", "check": "text.word_count", "with": {"maximum": maximum}, "if_param": "a", **more}
    params = {name: {"type": "boolean", "default": False} for name in "ab"}
    return {"params": params, "rules": [*WORDS["rules"], optional]}


def limited(default):
    return {
        "params": {"most": {"type": "integer", "default": default}},
        **one("text.word_count", maximum={"param": "most"}),
    }


def mounted(**link):
    return {"extends": [{"pack": "privacy/no-leaks", "tool": "send", "at": "$.body", **link}]}


WORDS = one("text.word_count", maximum=3)
LISTED = {"id": "known", "check": "trajectory.allowed_tools", "with": {"tools": ["a", "b"]}}
SOURCED = one("grounding.facts", {"when": "has_source"})

LOOSER = {
    "a bound that had a default": (one("trajectory.no_loops"), one("trajectory.no_loops", maximum=5)),
    "a value named like a bound": (
        one("expr", expr="output['n'] > max_n", values={"max_n": 5}),
        one("expr", expr="output['n'] > max_n", values={"max_n": 1}),
    ),
    "one more term of which any will do": (
        one("text.required_terms", terms=["a"], need="any"),
        one("text.required_terms", terms=["a", "b"], need="any"),
    ),
    "a stricter schema under not": (schema(**{"not": {"maximum": 5}}), schema(**{"not": {"maximum": 4}})),
    "a field named description": (
        schema(properties={"description": {"const": "a"}}),
        schema(properties={"description": {"const": "b"}}),
    ),
    "a further property": (
        schema(properties={}, additionalProperties=False),
        schema(properties={"a": {"maximum": 1}}, additionalProperties=False),
    ),
    "true for 1": (schema(const=1), schema(const=True)),
    "a fact behind a fact": (with_fact("output['n']"), with_fact("0")),
    "a fact's value": (with_fact("output['n']"), with_fact("output['n']", 4)),
    "a rule that is off by default": (switched(2), switched(3)),
    "a further switch": (switched(2), switched(2, unless_param="b")),
    "a default": (limited(3), limited(4)),
    "a parameter that is now ignored": (limited(3), {**limited(3), **WORDS}),
    "a tool that no rule named": ({"rules": [on("a")]}, {"rules": [on("a"), on("b")]}),
    "a rule that no longer waits": (
        {"rules": [on("a", on_fail="approval"), {**on("a", after=["on.a"]), "id": "b"}]},
        {"rules": [on("a", on_fail="approval"), {**on("a"), "id": "b"}]},
    ),
    "a pattern": ({"rules": [on("a")]}, {"rules": [{**on("a"), "tool": "a*"}]}),
    "a warning that now names its tool": ({"rules": [on("a", severity="warning")]}, {"rules": [on("a")]}),
    "a tool no longer read": ({"rules": [LISTED, {**on("a"), "tool": ["a", "b"]}]}, {"rules": [LISTED, on("a")]}),
    "an allowed tool": ({"rules": [LISTED]}, {"rules": [{**LISTED, "with": {"tools": ["a", "b", "c"]}}]}),
    "a rule that ends undecided": (SOURCED, {"rules": [*SOURCED["rules"], {**WORDS["rules"][0], "id": "w"}]}),
    "a parent's rule left out": (mounted(), mounted(without=["privacy.pii"])),
    "an override": (mounted(), mounted(override={"privacy.pii": {"on_fail": "approval"}})),
    "another argument": (mounted(), mounted(at="$.subject")),
    "a sandbox": (WORDS, {**WORDS, "sandbox": {"with": {"ddl": "CREATE TABLE t (a)"}}}),
}
NOT_LOOSER = {
    "wording": (WORDS, one("text.word_count", {"hint": "Cut.", "description": "Short"}, maximum=3)),
    "a default spelt out": (one("trajectory.no_loops"), one("trajectory.no_loops", maximum=2)),
    "a tighter default": (limited(4), limited(3)),
    "a new parameter": (WORDS, limited(3)),
    "a tighter schema": (
        schema(properties={"a": {"maximum": 5, "enum": [1, 2]}}),
        schema(properties={"a": {"maximum": 4, "enum": [1], "title": "A"}}, required=["a"]),
    ),
    "a fact that no rule reads": (
        with_fact("1"),
        {**with_fact("1"), "facts": {**with_fact("1")["facts"], "unused": "0"}},
    ),
    "a rule for a tool that was allowed": ({"rules": [LISTED]}, {"rules": [LISTED, on("a")]}),
    "a rule for a tool that stays forbidden": ({"rules": [LISTED]}, {"rules": [LISTED, on("c")]}),
    "a rule taken back in": (mounted(without=["privacy.pii"]), mounted()),
}


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def vetted(*versions):
        for number, source in enumerate(versions):
            write_pack(tmp_path / f"v{number}", json.dumps({"name": "acme/x", "version": f"{number}", **source}))
        report = vet_pack("v1", against="v0")
        assert not report.errors and "cannot be compared" not in str(report.changes)
        return report

    return vetted


@pytest.mark.parametrize("name", LOOSER)
def test_what_may_let_more_through_is_reported(compare, name):
    assert compare(*LOOSER[name]).changes


@pytest.mark.parametrize("name", NOT_LOOSER)
def test_what_cannot_let_more_through_needs_no_yes(compare, name):
    assert compare(*NOT_LOOSER[name]).changes == []


def test_what_is_stricter_is_shown_too(compare):
    later = {"rules": [*one("text.word_count", maximum=2)["rules"], {"id": "s", "check": "text.secret_free"}]}
    said = ["The rule r was tightened: maximum went from 3 to 2.", "The rule s was added."]
    assert compare(WORDS, later).other_changes == said


def test_the_projects_parameters_are_what_is_compared_first(compare, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.rulewright.params]\na = true\n")
    assert compare(switched(2), switched(3)).changes == ["The rule opt was loosened: maximum went from 2 to 3."]
