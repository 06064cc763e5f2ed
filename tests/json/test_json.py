import http.server
import json
import random
import threading

import pytest

from rulewright import RulewrightError, check, rule
from rulewright.checks import json_field_enum, json_schema, valid_json

WEIGHT = {"type": "object", "properties": {"kg": {"type": "number", "minimum": 1, "maximum": 30}}}


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ('{"kg":NaN}', "number"),
        ('{"kg":-Infinity}', "number"),
        ('{"kg":1e999}', "number"),
        ('{"kg":' + "9" * 5000 + "}", "number"),
        ('{"kg":999,"kg":1}', "duplicate_key"),
        ('[{"a":{"k\\u0067":999,"kg":1}}]', "duplicate_key"),
        ('{"a":1,"a":"\\u003a"}', "duplicate_key"),
        ('{"stops":["mill","quay"', "truncated"),
        ('{"stops":["mi', "truncated"),
        ('{"open":tr', "truncated"),
        ('{"kg":1,}', "syntax"),
        ("{'kg':1}", "syntax"),
        ('{"kg":1} x', "syntax"),
        ('"a\nb"', "syntax"),
        ("", "syntax"),
    ],
    ids=lambda value: value[:24],
)
def test_json_that_readers_could_disagree_on_fails_with_its_cause(text, label):
    for each in (valid_json(), json_schema("r", WEIGHT), json_field_enum("r", "kg", [1])):
        (result,) = check(text, each).results
        assert (result.status, result.findings[0].label) == ("fail", label)


@pytest.mark.parametrize("text", ["null", "0", '""', " [] ", '{"a:b": "c:d"}', '"\\ud83d\\ude00"', "1E2"])
def test_any_json_value_is_valid(text):
    assert check(text, valid_json()).passed


def test_documents_parse_to_what_the_standard_library_reads():
    rng = random.Random(5)

    def value(depth):
        scalars = [
            None,
            True,
            rng.random() * 10 ** rng.randint(-20, 20),
            round(rng.random(), 2),
            rng.getrandbits(70),
            "a:é",
        ]
        return rng.choice([[value(depth - 1)], {f"k:{n}": value(depth - 1) for n in range(2)}] if depth else scalars)

    same = rule("same", lambda subject: subject.json == json.loads(subject.text))
    for _ in range(300):
        assert check(json.dumps(value(rng.randrange(3)), ensure_ascii=rng.random() < 0.5), same).passed


def test_every_error_is_given_by_path_with_a_span_and_no_string_is_repeated():
    fields = {"day": {"format": "date"}, "size": {"enum": list("abcde")}, "n": {"maximum": 3}}
    schema = {"required": ["id"], "properties": {"rows": {"items": {"properties": fields}}}}
    text = '{"rows": [{}, {"day": "078-05-1120", "size": "huge", "n": 7}]}'
    verdict = check(text, json_schema("r", schema))
    findings = {each.path: each for each in verdict.failures[0].findings}
    assert set(findings) == {"", "/rows/1/day", "/rows/1/size", "/rows/1/n"}
    assert text[slice(*findings["/rows/1/size"].span)] == '"huge"'
    assert '"a", "b", "c", "d", "e"' in verdict.feedback and "The value 7 " in verdict.feedback
    assert "078" not in verdict.feedback


def test_a_union_says_why_each_choice_fails():
    feedback = check('{"a": 1}', json_schema("r", {"anyOf": [{"required": ["b"]}, {"type": "null"}]})).feedback
    assert '"b" is a required property' in feedback and '"null"' in feedback


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (WEIGHT, '{"kg": 12.5}', '{"kg": 30.000000000000000001}'),
        ({"multipleOf": 0.01}, "19.99", "19.991"),
        ({"maximum": 2**64}, str(2**64), str(2**64 + 1)),
        ({"type": "integer"}, "1.0", "true"),
        ({"pattern": "^([a-z]+ ?)*$"}, '"a b"', '"' + "a" * 60 + '!"'),
        ({"properties": {"requird": {"const": {"typ": 1}}}, "x-note": 1}, '{"requird": {"typ": 1}}', '{"requird": 1}'),
    ],
)
def test_values_are_judged_exactly(schema, good, bad):
    each = json_schema("r", schema)
    assert (check(good, each).results[0].status, check(bad, each).results[0].status) == ("pass", "fail")


@pytest.mark.parametrize(
    ("schema", "says"),
    [
        ({"type": "integr"}, "/type"),
        ({"items": {"anyOf": [{"requird": ["a"]}]}}, 'Did you mean "required"'),
        ({"$defs": {"unused": {"maxLenght": 1}}}, "maxLength"),
        ({"format": "e-mail"}, "e-mail"),
        ({"type": "strng"}, "'strng' is not one of"),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "items": {"minimum": "3"}}, "/items/minimum"),
        ({"pattern": "(?=a"}, "cannot be used"),
        ({"pattern": "(?=a)((a{999}){999}){999}"}, "too large"),
        ({"allOf": [{"pattern": "(?=a)"}, {"pattern": "("}]}, "not valid"),
        ({"$ref": "#/$defs/absent"}, "absent"),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "prefixItems": [False]}, "ignores"),
        ({"prefixItems": [{}], "additionalItems": False}, "ignores"),
        ({"then": False}, "ignores"),
        ({"$schema": "http://json-schema.org/draft-04/schema#", "const": 1}, "ignores"),
        ('{"type": "object"}', "expected"),
    ],
)
def test_a_bad_schema_is_refused_when_the_rule_is_built(schema, says):
    with pytest.raises(RulewrightError, match=says):
        json_schema("r", schema)


def test_strictness_and_formats_can_be_switched_off():
    assert check('"x"', json_schema("r", {"requird": ["a"], "format": "e-mail"}, strict=False)).passed
    assert check('"x"', json_schema("r", {"format": "date"}, formats=False)).passed


def test_a_ref_reaches_only_supplied_schemas(tmp_path):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    (tmp_path / "s.json").write_text("true")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/s.json"
        for schema in ({"$ref": url}, {"$schema": url}, {"$ref": (tmp_path / "s.json").as_uri()}):
            with pytest.raises(RulewrightError):
                json_schema("r", schema)
        assert not check("1", json_schema("r", {"$ref": url}, schemas={url: {"type": "string"}})).passed
        server.shutdown()
    assert asked == []


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        ('{"order": {"state": "open"}}', True),
        ('{"order": {"state": 1.0}}', True),
        ('{"order": {"state": true}}', False),
        ('{"order": {"state": "OPEN"}}', False),
        ('{"order": {"state": ["open"]}}', False),
        ('{"order": "state"}', False),
        ("[]", False),
    ],
)
def test_a_field_enum_compares_exactly(text, passed):
    assert check(text, json_field_enum("r", "order.state", ["open", 1])).results[0].status == (
        "pass" if passed else "fail"
    )


def test_a_deep_failure_of_a_recursive_union_is_reported_without_trying_every_explanation():
    branches = [{"properties": {"op": {"const": op}, "arg": {"$ref": "#"}}, "type": "object"} for op in "abc"]
    value = "leaf"
    for _ in range(12):
        value = {"op": "a", "arg": value}
    assert "does not match" in check(value, json_schema("r", {"oneOf": [*branches, {"type": "null"}]})).feedback


@pytest.mark.parametrize(
    ("items", "unique"),
    [
        ("1, 1.0", False),
        ("0, -0.0", False),
        ("1e23, 100000000000000000000000", False),
        ('{"a": 1, "b": [2]}, {"b": [2.0], "a": 1}', False),
        ('1, true, "1", [1], [], {}, null, 0, false', True),
        (", ".join(f"1.0000000000000000000{n}1" for n in range(1, 20_000)), True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_unique_items_are_compared_exactly_and_not_pair_by_pair(items, unique):
    assert check(f"[{items}]", json_schema("r", {"uniqueItems": True})).passed is unique
