import json
import random
from dataclasses import dataclass

import pytest

from rulewright import Budget, Check, check, rule, verify
from rulewright.checks import valid_json, word_count

PAYLOAD = '{"tip":"wrap it in ``` or `x`"}'
QUERY = "SELECT id\nFROM orders"


@dataclass(frozen=True)
class AnySql(Check):
    expects = "sql"

    def run(self, subject):
        return ()


def once(reply, rules):
    return verify(lambda request: reply, "task", rules, budget=Budget(max_iterations=1))


@pytest.mark.parametrize(
    "wrapping",
    [
        "@",
        "\ufeff@",
        "```json\n@\n```",
        "```JSON\r\n@\r\n```\r\n",
        "```\n@\n```",
        "~~~json\n@\n~~~",
        "````json\n@\n````",
        "```json @```",
        "```json\n@```",
        "```json\n@",
        "Per the `help` page:\n```json\n@\n```\nAnything else?",
        "Run this first:\n```bash\nls {a,b}\n```\nThen:\n```json\n@\n```",
        "Here it is: @ Done.",
        '```json\n@\n```\nUse it as data["tip"].',
        "As [1] and [the docs](https://example.com) say, fill in {name}: @",
        'Here is the "final" answer: @',
        '<think>Maybe {"tip": 1}?</think>\n@',
        'Maybe {"tip": 1}? No.\n</think>\n\n```json\n@\n```',
        "<Thinking>a</Thinking><reasoning>[{</reasoning>@",
        "@\nOnce more: @",
    ],
)
def test_json_is_taken_out_of_its_wrapping_and_that_is_what_ships(wrapping):
    reply = wrapping.replace("@", PAYLOAD)
    run = once(reply, valid_json())
    assert (run.passed, run.output, run.iterations[0].raw) == (True, PAYLOAD, reply)


@pytest.mark.parametrize(
    "reply",
    [
        '{"a": 1} or {"a": 2}',
        '{"a": 1}\n{"a": 2}',
        "[1, 2]\n[3, 4]",
        '```json\n{"a": 1}\n```\n```json\n{"a": 2}\n```',
        '```json\n{"a": 1}\n```\nOr rather {"a": 2}',
        'Not {"a": 1,} but {"a": 2}',
        '{"a": 1} and then {"a": ',
    ],
)
def test_two_competing_payloads_are_a_failure(reply):
    run = once(reply, valid_json())
    assert (run.passed, run.output) == (False, reply)
    assert "Send exactly one." in run.verdict.feedback


@pytest.mark.parametrize(
    "reply",
    [
        '{"items": [{"a": 1}, {"a": ',
        'Here: {"outer": {"a": 1}',
        "{'outer': {\"a\": 1}}",
        '{outer: {"a": 1}}',
        '"outer": {"a": 1}}',
        '{"a": 1}, "b": 2}',
        '[1, {"a": 1}',
        '<think>Perhaps {"a": 1}',
        '<think>Perhaps {"a": 1}</think>',
        '{"a": "</think> [1]"',
        'name: Ann\ntags: ["a"]\nage: 3',
        "Sorry, I cannot help.\n[1]",
        '{"a":1}, {',
        "[1,2]\n[3",
        'Let me see. <think>maybe {"a":1}',
        "I cannot help with that, see [1] for why.",
        "I cannot help with that.\n[1] The policy.",
    ],
)
def test_a_fragment_or_a_draft_is_never_shipped(reply):
    assert not once(reply, valid_json()).passed


@pytest.mark.parametrize(
    "wrapping",
    [
        "@",
        "```sql\n@\n```",
        "Here's the query:\n```\n@\n```\nIt lists the ids.",
        "With pleasure!\n```sqlite\n@\n```",
        "Here is the query: @",
        "Sure, this does it.\n\n@",
        "Try `@` on it.",
        "<think>SELECT 1; no.</think>\n@",
        "Let's try SELECT 1. No.</think>@",
    ],
)
def test_sql_is_taken_out_of_its_wrapping(wrapping):
    assert once(wrapping.replace("@", QUERY), rule("sql", AnySql())).output == QUERY


@pytest.mark.parametrize(
    "reply",
    [
        "INSERT INTO copy\nSELECT id FROM orders",
        "Here you go:\ndelete from orders where id in\nselect 1",
        "Do this: DROP TABLE orders;\nSELECT 1",
        "SELECT '</think>SELECT 1'",
    ],
)
def test_unwrapping_never_hides_another_statement(reply):
    assert once(reply, rule("sql", AnySql())).output == reply


def test_queries_in_backticks_are_found_however_the_backticks_run():
    assert once("So " + "`" * 100_000 + "SELECT 1`", rule("sql", AnySql())).output == "SELECT 1"
    assert once("So `SELECT 1``SELECT 2`", rule("sql", AnySql())).verdict.results[0].rule_id == "output.ambiguous"


def test_two_queries_are_a_failure():
    assert not once("```sql\nSELECT 1\n```\nor\n```sql\nSELECT 2\n```", rule("sql", AnySql())).passed
    assert not once("```sql\nSELECT 1\n```\nDROP TABLE orders", rule("sql", AnySql())).passed


def test_only_verify_unwraps_unasked_and_only_for_rules_that_expect_a_format():
    fenced = '```json\n{"a": 1}\n```'
    assert not check(fenced, valid_json()).passed
    assert check(fenced, valid_json(), unwrap=True).output == '{"a": 1}'
    assert not verify(lambda request: fenced, "task", valid_json(), unwrap=False).passed
    assert once(fenced, word_count("n", minimum=1)).output == fenced
    assert once(fenced, word_count("n", minimum=1, at="$.a")).output == '{"a": 1}'


def test_a_wrapped_document_ships_whole_and_no_cut_of_it_ships_at_all():
    rng = random.Random(7)
    awkward = ["```", "</think>", "<think>", "{", "}", "[1]", '"', "\\", "\n", "a", " "]

    def value(depth):
        if depth == 0:
            return "".join(rng.choices(awkward, k=rng.randrange(5)))
        items = [value(rng.randrange(depth)) for _ in range(rng.randint(1, 3))]
        return items if rng.random() < 0.5 else {f"k{index}": item for index, item in enumerate(items)}

    rules = valid_json()
    for _ in range(300):
        document = json.dumps(value(3), indent=rng.choice([None, 2]))
        before, after = rng.choice([("", ""), ("Here:\n```json\n", "\n```"), ("Sure: ", " Bye."), ("hm</think>", "")])
        assert check(before + document + after, rules, unwrap=True).output == document
        assert not check(before + document[: rng.randrange(len(document))], rules, unwrap=True).passed
