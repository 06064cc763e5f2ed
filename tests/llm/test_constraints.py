import random

import jsonschema
import pytest
from tests.llm.mock_server import Failure

from rulewright import AgentError, Budget, check, verify
from rulewright.checks import json_field_enum, json_schema, valid_json, word_count

ORDER = {
    "type": "object",
    "properties": {"size": {"type": "string"}, "count": {"type": "integer", "minimum": 1, "maximum": 9}},
    "required": ["size", "count"],
    "additionalProperties": False,
}
RULES = [valid_json(), json_field_enum("size", "size", ["small", "large"]), json_schema("shape", ORDER)]
GOOD, BAD = {"size": "small", "count": 2}, {"size": "huge", "count": 2}


def constraints(*rules):
    seen = []
    verify(lambda request: seen.append(request.constraints) or "{}", "Hi", rules, constrain=True, budget=Budget(1))
    return seen[0]


def schema_of(*rules):
    return constraints(*rules)["response_format"]["json_schema"]["schema"]


def formats(server):
    return [request.get("response_format", {}).get("type") for request in server.requests]


def test_schema_enums_and_bounds_are_sent_as_one_flat_schema_and_the_rules_still_run(server, llm):
    server.will(BAD, GOOD)
    run = verify(llm, "Order.", RULES, constrain=True)
    assert [attempt.passed for attempt in run.iterations] == [False, True]
    sized = {**ORDER["properties"], "size": {"type": "string", "enum": ["small", "large"]}}
    sent = {"name": "reply", "schema": ORDER | {"properties": sized}, "strict": True}
    assert server.requests[0]["response_format"] == {"type": "json_schema", "json_schema": sent}
    report = run.to_dict()["constraints"]
    assert (report["applied"], report["refused"], report["rules"]) == (
        "json_schema",
        [],
        ["json.valid", "size", "shape"],
    )


def test_nothing_is_sent_unless_asked_for(server, llm):
    server.will(GOOD)
    assert "constraints" not in verify(llm, "Order.", RULES).to_dict()
    assert formats(server) == [None]


def test_refused_formats_are_reported_and_not_offered_again(server, llm):
    server.will(Failure(500, "JSON schema conversion failed"), Failure(422, "Extra inputs"), BAD, GOOD)
    run = verify(llm, "Order.", RULES, constrain=True)
    assert formats(server) == ["json_schema", "json_object", None, None]
    assert (run.passed, run.constraints["applied"]) == (True, None)
    assert [each["format"] for each in run.constraints["refused"]] == ["json_schema", "json_object"]
    assert "conversion failed" in run.constraints["refused"][0]["reason"]


def test_an_error_with_another_cause_is_not_remembered_as_a_refusal(server, llm):
    server.will(*[Failure(400, "The prompt is too long")] * 3, GOOD)
    with pytest.raises(AgentError, match="too long"):
        verify(llm, "Order.", RULES, constrain=True)
    assert verify(llm, "Order.", RULES, constrain=True).constraints["applied"] == "json_schema"


def test_an_array_is_never_forced_to_be_an_object(server, llm):
    server.will(Failure(400), "[1]")
    assert verify(llm, "List.", json_schema("list", {"type": "array"}), constrain=True).passed
    assert formats(server) == ["json_schema", None]
    assert constraints(valid_json(), word_count(minimum=1, at="$[0]")) is None
    assert constraints(valid_json())["response_format"] == {"type": "json_object"}


@pytest.mark.parametrize(
    "loose",
    [
        word_count(maximum=5),
        json_schema("warns", ORDER, severity="warning"),
        json_schema("sometimes", ORDER, when=lambda subject: False),
        json_schema("files", ORDER, scope="artifacts"),
        json_schema("many", ORDER, at="$.orders[*]"),
        json_schema("remote", {"$ref": "urn:order"}, schemas={"urn:order": ORDER}),
        valid_json(at="$.inner"),
    ],
)
def test_what_does_not_bind_the_whole_reply_is_left_out(loose):
    assert constraints(loose) is None


def test_an_open_schema_is_not_sent_as_strict():
    assert (
        constraints(json_schema("open", ORDER | {"required": ["size"]}))["response_format"]["json_schema"]["strict"]
        is False
    )


def test_nested_fields_and_paths_become_nested_properties():
    validator = jsonschema.Draft202012Validator(schema_of(json_field_enum("e", "b.c", [1], at="$.a")))
    assert [validator.is_valid({"a": {"b": {"c": value}, "more": 0}}) for value in (1, 2)] == [True, False]


def test_a_recursive_schema_is_not_narrowed_by_a_rule_on_its_root():
    tree = {"type": "object", "properties": {"child": {"$ref": "#"}}}
    assert schema_of(json_field_enum("kind", "kind", ["root"]), json_schema("tree", tree)) == tree


def test_constraints_allow_whatever_the_rules_allow():
    chance = random.Random(4)
    values = [0, 1, 5, True, "a", "abc", None, [], [1], {"x": 1}]
    leaves = [
        *({"type": kind} for kind in ("integer", "number", ["string", "integer"])),
        *({"minimum": 1}, {"minimum": 0, "maximum": 4}, {"maxLength": 2}, {"not": {"const": 0}}, {"pattern": "b"}),
        *({"enum": values[:5]}, {"enum": values[1:]}, {"items": False}, {"prefixItems": [True]}, True),
    ]
    extras = [{}, {}, {"required": ["x"]}, {"additionalProperties": False}, {"patternProperties": {"y": True}}]

    def some_rule(id):
        key = chance.choice("xy")
        schema = {"properties": {key: chance.choice(leaves)}, **chance.choice(extras), **chance.choice(extras)}
        kinds = [(json_schema, (schema,)), (json_field_enum, (key, chance.sample(values, 6)))]
        make, given = chance.choice(kinds)
        return make(id, *given) if chance.random() < 0.8 else json_schema(id, chance.choice(leaves[:-1]), at=f"$.{key}")

    passed = refused = 0
    for _ in range(80):
        rules = [some_rule(id) for id in "abc"]
        validator = jsonschema.Draft202012Validator(schema_of(*rules))
        for _ in range(20):
            output = {key: chance.choice(values) for key in "xy" if chance.random() < 0.85}
            allowed, passes = validator.is_valid(output), check(output, rules).passed
            assert allowed or not passes, (output, rules)
            passed, refused = passed + passes, refused + (not allowed)
    assert passed > 100 and refused > 500
