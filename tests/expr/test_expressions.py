import operator
import pickle
import random
import sqlite3
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from rulewright import Abstain, RulewrightError, Step, Subject, Trace, check, rule, verify
from rulewright.checks import expr, valid_json, word_count

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
OUTPUT = {
    "amount": 90,
    "rate": 0.1,
    "code": "20",
    "flag": True,
    "nothing": None,
    "due": "2026-03-20",
    "lines": [{"price": 1.1, "count": 3, "total": 3.3}, {"price": 2, "count": 2, "total": 5}, {"price": 1}],
}
CONTEXT = {"limit": 50, "quoted": "50", "unset": None, "prices": {"A": 1}, "naive": datetime(2026, 1, 1)}


def result(source, output=OUTPUT, context=CONTEXT, values=None, **options):
    return check(output, expr("r", source, values=values), context=context, now=NOW, **options).results[0]


@pytest.mark.parametrize(
    "source",
    [
        "0.1 + 0.2 == 0.3",
        "1 / 10 + 2 / 10 == 0.3",
        "10 ** -1 * 3 == 0.3 and 1.1 ** 2 == 1.21",
        "1_000.000_000_000_000_000_000_000_000_000_1 > 1000",
        "1e40 + 0.01 != 1e40",
        'output["rate"] * 3 == 0.3',
        'float("0.1") * 3 == 0.3',
        "timedelta(milliseconds=100).total_seconds() * 3 == 0.3",
        "cents(1.005) == 1.01 and cents(-1.005) == -1.01 and round(2.665, 2) == 2.66",
        'isinstance(output["rate"], (int, float)) and not is_number(output["flag"])',
        'days_between(now, output["due"]) == 10 and to_date(output["due"]) == date(2026, 3, 20)',
        'to_datetime("2026-03-10T13:00:00+01:00") == now == datetime.now(timezone.utc)',
        "timedelta(days=1.5) == timedelta(hours=36)",
        '"é" != text and 0.5 * 2 == 1',
        'bool(re.fullmatch(r"\\d+", output["code"])) and math.floor(2.5) == 2',
        'any(line["total"] == 5 for line in output["lines"])',
        'max(output["lines"], key=lambda line: line["price"])["count"] == 2',
        'sum(line["price"] > 1 for line in output["lines"]) == 2',
        '(n := len(output["lines"])) > 1 and output["lines"][n - 1 :] == [{"price": 1}]',
        '{key: 1 for key in context["prices"]} == {**context["prices"]} and [*"ab"] == ["a", "b"]',
        "f\"{output['rate'] + 0.2:.2f} {output['code']!r}\" == \"0.30 '20'\"",
        '"limit" in context and "other" not in context and context.get("other", 1) == 1',
        'output["flag"] != 1 and output["flag"] not in [0, 1] and [True] != [1]',
        '  output["amount"] > 1  # indented, and on two lines\n  and output["flag"]',
    ],
)
def test_a_true_expression_passes_and_its_negation_fails(source):
    assert result(source).status == "pass"
    assert result(f"not ({source}\n)").status == "fail"


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ('output["amount"] <= context["limit"]', "fail", 'output["amount"] is 90; context["limit"] is 50'),
        ('0 < output["amount"] < 50 < 100', "fail", 'output["amount"] is 90'),
        ('output["code"].startswith("R")', "fail", 'output["code"] is "20"'),
        ('all(x["price"] * x["count"] == x["total"] for x in output["lines"])', "fail", "index of x is 1"),
        ('all(x["count"] > 0 for x in output["lines"])', "fail", 'x["count"] is missing. Here the index of x is 2'),
        ('output["absent"] > 1', "fail", 'output["absent"] is missing'),
        ('output["limit"] > context["limit"]', "fail", "missing"),
        ('output["lines"][7] == 1', "fail", "missing"),
        ('output["code"] <= context["limit"]', "fail", "wrong type"),
        ('output["flag"] <= 50', "fail", "wrong type"),
        ('output["flag"] * 5 == 5', "fail", "wrong type"),
        ('abs(output["flag"]) <= 50', "fail", "wrong type"),
        ('output["nothing"]["x"] == 1', "fail", "wrong type"),
        ('output["amount"].lower() == "a"', "fail", "wrong type"),
        ('all(x for x in output["amount"])', "fail", "wrong type"),
        ('to_datetime(output["due"]) > now', "fail", "time zone"),
        ('1 / (output["amount"] - 90) > 0', "fail", "cannot be worked out"),
        ('output["amount"] > context["amount"]', "abstain", 'context["amount"]'),
        ('context["prices"]["B"] > 0', "abstain", 'context["prices"]["B"]'),
        ('output["amount"] < context["unset"]', "abstain", "None"),
        ('input["id"] == 1', "abstain", "input="),
        ('trace["steps"] == []', "abstain", "trace="),
        ('references["rates"] == 1', "abstain", 'references["rates"]'),
        ('output["amount"] < context["quoted"]', "error", "TypeError"),
        ('now > context["naive"]', "error", "TypeError"),
        ('output["amount"]', "error", "True or False"),
        ('re.search("9", text)', "error", "True or False"),
        ("1 / 0 == 1", "error", "1 / 0"),
        ("len([0] * 10 ** 10) > 0", "error", "RULEWRIGHT_MAX_ISOLATED_BYTES"),
    ],
)
def test_what_does_not_pass_says_why_and_whose_fault_it_is(source, status, words):
    got = result(source)
    assert (got.status, words in got.findings[0].message) == (status, True), got


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("1 +", "not valid Python"),
        ("x = 1", "not valid Python"),
        ("1) or (2", "not valid Python"),
        ("  ", "empty"),
        ("outptu == 1", 'Did you mean "output"'),
        ('output["a"] == true', "Write True"),
        ("output.amount > 1", '["amount"]'),
        ("().__class__ == 1", "attribute"),
        ('open("x") == 1', "unknown name"),
        ('__import__("os") == 1', "unknown name"),
        ("all(x for x in [1]) and x", "unknown name"),
        ("all(_step for _step in [1])", "variable"),
        ("-" * 5000 + "1", "deep"),
        ("1 + " * 5000 + "1", "10,000"),
    ],
)
def test_a_bad_expression_is_refused_when_the_rule_is_built(source, words):
    for build in (lambda: expr("r", source), lambda: rule("r", "json.valid", when=source)):
        with pytest.raises(RulewrightError) as refusal:
            build()
        assert words in str(refusal.value)


@pytest.mark.parametrize("values", [{"output": 1}, {"max": 1}, {"a b": 1}, {"a": float("nan")}, {"a": object()}])
def test_bad_values_are_refused_when_the_rule_is_built(values):
    with pytest.raises(RulewrightError):
        expr("r", "True", values=values)


def test_arithmetic_agrees_with_fractions():
    rng = random.Random(4)
    operations = {"+": operator.add, "-": operator.sub, "*": operator.mul}
    for _ in range(150):
        a, b, c = (f"{rng.randrange(-(10**13), 10**13)}e-{rng.randrange(20)}" for _ in range(3))
        first, second = rng.choices(list(operations), k=2)
        exact = operations[second](operations[first](Fraction(a), Fraction(b)), Fraction(c))
        source = f'(output[0] {first} context["b"]) {second} {c} == wanted'
        for error, status in ((0, "pass"), (1, "fail")):
            wanted = Decimal(f"{exact * 10**60 + error}e-60")
            assert result(source, f"[{a}]", {"b": float(b)}, {"wanted": wanted}).status == status


def test_logic_agrees_with_python():
    rng = random.Random(5)

    def number(depth):
        if not depth:
            return rng.choice(["1", "2", "output[0]", "output[-1]", "len(output)"])
        shape = rng.choice(["({} + {})", "max({}, {})", "sum(x * {} for x in output if x > {})", "(-{} // 2 - {})"])
        return shape.format(number(depth - 1), number(depth - 1))

    def claim(depth):
        if not depth:
            return rng.choice(["{} < {} <= {}", "{} == {} != {}", "{} in [{}, {}]"]).format(*map(number, (0, 1, 2)))
        shapes = ["({} and {})", "({} or not {})", "all({} or x > 1 for x in output if {})", "({} if {} else False)"]
        shape = rng.choice([*shapes, "any(x < y and {} for x in output for y in output if {})"])
        return shape.format(claim(depth - 1), claim(depth - 1))

    for _ in range(80):
        source, output = claim(2), [rng.randrange(4) for _ in range(3)]
        assert result(source, output).status == ("pass" if eval(source, {"output": output}) else "fail"), source


def test_a_digit_that_a_float_would_lose_still_counts():
    assert result('output["amount"] <= 50', '{"amount": 50.000000000000000000000000000000001}').status == "fail"


def test_a_context_may_hold_what_real_programs_hold():
    class Tier(Enum):
        GOLD = "gold"

    @dataclass
    class Customer:
        tier: Tier
        since: date
        limits: tuple

    context = {
        "customer": Customer(Tier.GOLD, date(2020, 1, 1), (0.1, Decimal("0.2"))),
        "seen": datetime(2026, 3, 10, 12, tzinfo=ZoneInfo("Europe/Paris")),
        "grace": timedelta(hours=1),
        "db": sqlite3.connect(":memory:"),
        "nan": float("nan"),
    }
    for source, status in [
        ('context["customer"]["tier"] == "gold" and context["customer"]["since"].year == 2020', "pass"),
        ('sum(context["customer"]["limits"]) == 0.3', "pass"),
        ('now - context["seen"] == context["grace"]', "pass"),
        ('context.get("db") is None', "abstain"),
        ('context["nan"] != 1', "abstain"),
    ]:
        assert result(source, context=context).status == status
    context["db"].close()


def test_the_input_and_the_trace_can_be_read():
    trace = Trace(steps=(Step(kind="tool", name="pay", arguments={"amount": 0.3}),))
    source = 'trace["tool_calls"][0]["arguments"]["amount"] == input["each"] * 3'
    assert result(source, "Paid.", trace=trace, input={"each": 0.1}).status == "pass"


def test_only_the_feeds_that_are_named_have_to_be_usable():
    class Stale:
        @property
        def data(self):
            raise Abstain("The feed is stale.")

    subject = Subject("", references={"rates": SimpleNamespace(data={"EUR": 1.1}), "old": Stale()})
    assert list(expr("r", 'references["rates"]["EUR"] * 3 == 3.3').check.run(subject)) == []
    with pytest.raises(Abstain, match="stale"):
        list(expr("r", 'references["old"] != 1').check.run(subject))


def test_long_values_are_shortened_and_the_text_is_not_repeated():
    assert len(result('output["a"] == 1', {"a": "x" * 100_000}).findings[0].message) < 200
    for source in ('"sorry" in text', '"sorry" in text.lower()'):
        assert "hunter2" not in result(source, "The password is hunter2.").findings[0].message


def test_only_an_expression_that_reads_the_output_needs_json():
    assert result("len(text) > 3", "Hello").status == "pass"
    assert result('output["a"] == 1', "Hello").status == "fail"
    assert check("Hello", [valid_json(), expr("r", 'output["a"] == 1')]).results[1].status == "skip"
    fenced = '```json\n{"a": 1}\n```'
    assert verify(lambda request: fenced, "task", expr("r", 'output["a"] == 1')).output == '{"a": 1}'
    assert verify(lambda request: fenced, "task", expr("r", "len(text) > 3")).output == fenced


def test_under_at_the_output_is_each_match():
    verdict = check({"a": ["12", 12, 0.1]}, expr("r", 'output in ["12", 0.1]', at="$.a[*]"))
    assert [finding.path for finding in verdict.results[0].findings] == ["/a/1"]


@pytest.mark.parametrize(
    ("when", "status"),
    [
        ('context["limit"] == 50', "fail"),
        ('context["limit"] == 51', "skip"),
        ('context["absent"] == 1', "abstain"),
        ('output["absent"] == 1', "abstain"),
        ('output["code"] > 1', "abstain"),
        ('context["limit"]', "error"),
    ],
)
def test_a_condition_that_cannot_be_decided_is_never_taken_as_false(when, status):
    assert check(OUTPUT, word_count("r", maximum=1, when=when), context=CONTEXT).results[0].status == status


def test_an_expression_pickles():
    copied = pickle.loads(pickle.dumps(expr("r", "output[0] < most", values={"most": 0.5})))
    assert check([0.4], copied) and not check([0.5], copied)
