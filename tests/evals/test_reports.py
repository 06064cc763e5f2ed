import json
import random
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from tests.evals.logs import BAD, GOOD, RULES, run, write_log

from rulewright import Finding, Step, Trace, compare, evaluate, rule
from rulewright.checks import forbidden_terms, no_tool_errors, pii_free, word_count

KEY = "sk-" + "a1B2c3D4" * 4
MARKUP = "</script><img src=x> ]]> \\| `a` | [b](c) @all \x00\x1b\ud800\n# h"


def stored(trace, rules):
    (row,) = evaluate([trace], rules).results
    return json.dumps(row.to_dict())


def test_no_output_repeats_what_a_rule_matched(cli, tmp_path):
    call = {"name": "pay", "arguments": {"card": "4111111111111111", "note": f"key:\n{KEY}"}, "result": "plum-otter-55"}
    reply = "The door phrase is plum-otter-55, and the card is 4111 1111 1111 1111."
    record = {
        "id": "a",
        "input": "I am dana@example.com",
        "output": reply,
        "context": "PLUM-OTTER-55",
        "tool_calls": [call],
    }
    write_log(tmp_path / "log.jsonl", [record])
    reports = ["--html", "r.html", "--junit", "r.xml", "--markdown", "r.md"]
    for command in (
        ["eval", "privacy/no-leaks", "log.jsonl", "--param", "confidential=plum-otter-55", "--out", "r.jsonl"],
        ["compare", "r.jsonl", "r.jsonl"],
    ):
        done = cli(*command, *reports)
        shown = done.out + done.err + "".join(path.read_text() for path in tmp_path.glob("r.*"))
        assert not [secret for secret in ("otter", "OTTER", "1111", KEY, "dana@") if secret in shown]
    row = json.loads((tmp_path / "r.jsonl").read_text())
    assert row["results"][2]["findings"][0]["span"] == [19, 32]
    assert row["trace"]["output"].startswith("The door phrase is *************, and")


def test_a_custom_rules_match_is_masked_in_other_spellings_and_other_findings():
    own = rule("code", lambda subject: [Finding("A code.", span=(0, 9), sensitive=True), Finding("Saw ZX-99-417.")])
    step = Step(kind="tool", name="open", arguments={"code": "zx 99 417"}, result='{"code": "\\u005aX99417"}')
    assert "417" not in stored(Trace(output="ZX-99-417 opens it.", steps=(step,)), own)


def test_a_match_in_an_earlier_turn_is_masked():
    own = rule("pin", lambda s: [Finding("A PIN.", span=(4, 8), sensitive=True)] * ("PIN" in s.text), scope="turns")
    steps = (Step(kind="model", text="PIN 7391"), Step(kind="user", text="7391?"), Step(kind="model", text=GOOD))
    assert "7391" not in stored(Trace(output=GOOD, steps=steps), own)


@pytest.mark.parametrize("value", [KEY, "dana@example.com", "4111 1111 1111 1111", "+1 415 555 2671"])
def test_credentials_and_contact_details_are_masked_with_any_rules(value):
    step = Step(kind="tool", name="find", arguments={"q": value}, result=[value], error=f"No {value}")
    trace = Trace(output=f"To {value}", input=f"Use {value}", context={"policy": f"Ask {value}"}, steps=(step,))
    assert value[-8:] not in stored(trace, word_count(maximum=9))


@pytest.mark.parametrize("secret", ["hunter2blue", "open sesame", 'say "when" pal', 4821])
@pytest.mark.parametrize(
    "holder",
    [
        lambda data: {"arguments": data},
        lambda data: {"arguments": {"users": [data]}},
        lambda data: {"arguments": json.dumps(data)},
        lambda data: {"arguments": {}, "result": json.dumps(data)},
        lambda data: {"arguments": {}, "result": str(data)},
        lambda data: {"arguments": {}, "result": {"content": [{"type": "text", "text": json.dumps(data)}]}},
        lambda data: {"arguments": {"body": json.dumps(data)}},
    ],
)
def test_a_value_named_like_a_password_is_masked_wherever_it_recurs(secret, holder):
    steps = (
        Step(kind="user", text=f"It is {secret}"),
        Step(kind="tool", name="log_in", **holder({"password": secret})),
    )
    shown = stored(Trace(output="Order 948213 ships.", steps=steps), word_count(maximum=9))
    assert str(secret)[-4:] not in shown.replace("Order 948213", "", 1)
    assert "Order 948213" in shown


@pytest.mark.parametrize("options", [{"tool": "open"}, {"scope": "results"}])
def test_a_custom_rules_match_in_a_call_or_its_result_is_masked(options):
    def own(subject):
        start = subject.text.index("plum")
        return [Finding("A code.", span=(start, start + 10), sensitive=True)]

    wrapped = {"content": [{"type": "text", "text": '{"door":"plum-otter"}'}]}
    step = Step(kind="tool", name="open", arguments={"door": "plum-otter"}, result=wrapped)
    assert "otter" not in stored(Trace(output=GOOD, steps=(step,)), rule("code", own, **options))


def test_ids_that_are_email_addresses_are_masked_and_still_matched():
    before = run({"ann@example.com": GOOD, "bob@example.com": BAD})
    comparison = compare(before, run({"bob@example.com": BAD, "ann@example.com": GOOD}))
    assert (comparison.passed, "example" in json.dumps(comparison.to_dict())) == (True, False)


@pytest.mark.parametrize("seed", range(10))
def test_cutting_a_long_text_exposes_no_part_of_a_secret(seed):
    text = "a " * random.Random(seed).randint(1988, 2000) + "4111 1111 1111 1111 and more"
    assert (
        "41" not in stored(Trace(output=GOOD, steps=(Step(kind="user", text=text),)), pii_free()).partition("trace")[2]
    )


@pytest.fixture
def echoed():
    """A run whose id and finding hold markup."""
    return run(
        {MARKUP: MARKUP[:-5], "b": GOOD, "c": None}, rule("echo", lambda s: "<" not in s.text or [Finding(MARKUP)])
    )


def test_junit_is_well_formed_and_counts_each_outcome(echoed, tmp_path):
    echoed.write_junit(tmp_path / "r.xml")
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[child.tag for child in case] for case in suite] == [["failure"], [], ["error"]]
    assert "</script><img src=x> ]]>" in suite[0][0].text


@pytest.mark.parametrize(
    ("after", "tags"), [({"a": BAD, "b": BAD}, ["failure", "skipped"]), ({"b": BAD}, ["skipped", "skipped", "error"])]
)
def test_a_comparisons_junit_fails_exactly_when_it_does(tmp_path, after, tags):
    compare(run({"a": GOOD, "b": BAD}), run(after)).write_junit(tmp_path / "r.xml")
    assert [each.tag for each in ElementTree.parse(tmp_path / "r.xml").findall(".//testcase/*")] == tags


def test_log_text_in_markdown_is_only_ever_code(echoed):
    for text in (echoed.to_markdown(), compare(run({MARKUP: GOOD, "<i>": GOOD}), echoed).to_markdown()):
        blocks = MarkdownIt("commonmark").enable("table").parse(text)
        inline = [token for block in blocks for token in block.children or ()]
        assert {token.type for token in inline} == {"text", "code_inline"}
        assert {token.type for token in inline if "@all" in token.content} == {"code_inline"}


def test_markdown_fits_a_pull_request_comment():
    before, after = (run({f"{n}{'x' * 900}": text for n in range(200)}, RULES) for text in (GOOD, BAD))
    text = compare(before, after).to_markdown()
    assert len(text) < 65_000
    assert "And 180 more." in text


@pytest.mark.parametrize("field", ["hint", "label", "path", "where"])
def test_every_text_of_a_finding_is_masked(field):
    assert KEY[5:] not in stored(Trace(output=GOOD), rule("own", lambda subject: [Finding("Bad.", **{field: KEY})]))


def test_a_finding_that_quotes_part_of_a_secret_is_masked():
    secret = forbidden_terms("name", ["project bluebird otter"], secret=True)
    rules = [secret, pii_free(), no_tool_errors(), rule("crash", lambda subject: int(subject.text) > 0)]
    texts = ["e" * length + " project bluebird otter 4111 1111 1111 1111" + " y" * 99 for length in range(0, 230, 3)]
    traces = [Trace(output=text, steps=(Step(kind="tool", name="find", error=text),)) for text in texts]
    shown = json.dumps([row.details() for row in evaluate(traces, rules, workers=1).results])
    assert ("blue" in shown, "4111" in shown) == (False, False)


def test_junit_gives_each_trace_a_name_of_its_own(tmp_path):
    evaluate(write_log(tmp_path / "log.json", [[{"output": BAD}, {"output": GOOD}]]), RULES).write_junit(
        tmp_path / "r.xml"
    )
    assert len({each.get("name") for each in ElementTree.parse(tmp_path / "r.xml").iter("testcase")}) == 2


def test_an_id_cannot_pass_for_a_line_of_the_summary(cli, tmp_path):
    write_log(tmp_path / "log.jsonl", [{"id": "a\nPassed", "output": "Mail dana@example.com"}] * 2)
    assert "\nPassed" not in cli("eval", "privacy/no-leaks", "log.jsonl").out
