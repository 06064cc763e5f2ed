"""An expression runs in this process where that is safe, and in Monty otherwise. Nobody can tell which."""

import decimal
import os
import random
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from rulewright import RulewrightError, Step, Trace, check
from rulewright.checks import expr
from rulewright.checks._expressions import evaluation
from rulewright.sandboxes._isolated import interpreter

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
OUTPUT = {
    "n": 7,
    "d": -2.5,
    "s": " Cafe\u0301,b ",
    "digits": "20",
    "yes": True,
    "none": None,
    "day": "2026-03-20",
    "time": "2026-03-01T10:00:00+02:00",
    "numbers": [3, 1.5, 2],
    "words": ["b", "a", "b"],
    "rows": [{"n": 1, "s": "a"}, {"n": 2}],
    "empty": [],
}
CONTEXT = {"n": 2, "s": "a", "table": {"a": 1, "b": 2.5}, "none": None}
TRACE = Trace(
    steps=(
        Step(kind="tool", name="get", arguments={"id": "a"}, result='{"n": 9.5}'),
        Step(kind="tool", name="pay", arguments={"id": "a", "n": 1.1}, result="ok"),
        Step(kind="tool", name="pay", arguments={"id": 7, "n": 3}, error="declined"),
    )
)
# Each shape takes numbers (N), strings (S), lists (L), dicts (D), times (T) and tests (B), and now and then anything.
LEAVES = {
    "N": ["0", "2", "0.5", 'output["n"]', 'output["d"]', 'context["n"]', 'output["rows"][1]["n"]'],
    "S": ['"a"', '""', '","', '"\u00e9"', 'output["s"]', 'output["digits"]', 'context["s"]'],
    "L": ['output["numbers"]', 'output["words"]', 'output["empty"]', 'output["rows"]', 'results["get"]'],
    "D": ["output", 'context["table"]', 'output["rows"][0]', 'last("get")'],
    "T": ["now", 'to_datetime(output["time"])', 'to_date(output["day"])', "date(2026, 3, 1)"],
    "B": ['output["yes"]', "False"],
    "X": ['output["none"]', 'output["absent"]', 'context["none"]', 'context["absent"]', "None", "(1, 2)"],
}
SHAPES = {
    "N": "<N> + <N>; <N> - <N>; <N> * <N>; <N> / <N>; <N> // <N>; <N> % <N>; <N> ** 2; -<N>; abs(<N>); len(<L>); "
    "sum(<L>); sum(x for x in <L> if <B>); max(<N>, <N>); min(<L>); max(<L>, default=<N>); round(<N>); round(<N>, 1); "
    "cents(<N>); int(<N>); float(<S>); int(<S>); <S>.count(<S>); <S>.find(<S>); <L>[<N>]; <D>[<S>]; <T>.year; "
    "<D>.get(<S>, <N>); days_between(<T>, <T>); (<T> - <T>).days; (<T> - <T>).total_seconds(); <T>.weekday(); "
    "next((x for x in <L> if <B>), <N>); <N> if <B> else <N>; <N> or <N>; len(set(<L>) - set(<L>)); sum(range(<N>)); "
    'sum(c["arguments"]["n"] for c in calls if c["name"] == "pay" and c["arguments"]["id"] == <S>); '
    'last("get", id=<S>)["n"]; len([c for c in calls if c["name"] in ("get", "pay") and <B>]); sum(<D>.values())',
    "S": "<S> + <S>; <S>.lower(); <S>.upper(); <S>.casefold(); <S>.strip(); <S>.lstrip(<S>); <S>[1:]; <S>[::-1]; "
    "str(<N>); str(<B>); <S>.replace(<S>, <S>); <S>.join(<L>); <S>.removeprefix(<S>); <S>.partition(<S>)[2]; <S>[<N>]",
    "L": "[<N>, <S>]; <L> + <L>; <L>[<N>:]; sorted(<L>); sorted(<L>, key=lambda x: -x, reverse=<B>); list(<D>); "
    "[x for x in <L> if <B>]; <S>.split(); <S>.split(<S>); [k for k, v in <D>.items() if v]; list(zip(<L>, <L>)); "
    "[i for i, x in enumerate(<L>)]; list(reversed(<L>)); sorted({<S>, <S>} | set(<L>)); tuple(<L>)",
    "D": '{"a": <N>, <S>: <S>}; {x: <N> for x in <L>}; max(<L>, key=lambda x: x["n"])',
    "T": "<T> + timedelta(days=<N>); <T> - timedelta(hours=<N>); to_date(<T>); <T>.date(); to_datetime(<S>)",
    "B": "<N> < <N>; <N> <= <N> < <N>; <N> == <N>; <S> != <S>; <S> > <S>; <L> == <L>; <D> == <D>; <T> >= <T>; "
    "<T> == <T>; <S> in <S>; <S> in <D>; <N> not in <L>; <S> in <L>; <D> in <L>; <S> in <D>.keys(); <N> is None; "
    "<B> and <B>; <B> or not <B>; all(x != <N> for x in <L>); any(x == y or <B> for x in <L> for y in <L> if x); "
    "<S>.startswith(<S>); <S>.endswith((<S>, <S>)); <S>.isdigit(); isinstance(<N>, (int, str)); is_number(<N>); "
    "bool(<L>); any(<L>); set(<L>) <= set(<L>); <N> in {<N>, <N>}; (v := <N>) > 0 and v < <N>; set(<L>) == {<S>}",
}


def generate(rng, kind, depth):
    if rng.random() < 0.06:
        kind = rng.choice(list(LEAVES))
    if depth == 0 or kind == "X":
        return f"({rng.choice(LEAVES[kind])})"
    pieces = rng.choice(SHAPES[kind].split("; "))
    for inner in SHAPES:
        while f"<{inner}>" in pieces:
            pieces = pieces.replace(f"<{inner}>", generate(rng, inner, rng.randrange(depth)), 1)
    return f"({pieces})"


@pytest.fixture
def trips(monkeypatch):
    """The programs that were sent to Monty."""
    sent = []
    run = interpreter.run_isolated
    monkeypatch.setattr(interpreter, "run_isolated", lambda code, *rest: sent.append(code) or run(code, *rest))
    return sent


def outcome(source):
    result = check(OUTPUT, expr("r", source), context=CONTEXT, trace=TRACE, now=NOW).results[0]
    # An error quotes the interpreter, and only the local back end can tell exactly which earlier calls it read.
    findings = [replace(finding, rests_on=()) for finding in result.findings]
    return result.status, findings if result.status != "error" else None


def test_both_back_ends_give_one_status_and_one_message(monkeypatch, trips):
    rng = random.Random(int(os.environ.get("SEED", "1")))
    local = {}
    count = int(os.environ.get("EXPRESSIONS", "350"))
    for _ in range(count):
        source = generate(rng, "B", 3)
        if source.count(":=") > 1:
            continue
        trips.clear()
        try:
            found = outcome(source)
        except RulewrightError as error:
            assert "not valid Python" in str(error), source
            continue
        if not trips:
            local[source] = found
    assert len(local) > count / 2
    monkeypatch.setattr(evaluation, "_LONGEST_LOCAL_TEXT", -1)
    assert [(source, found, other) for source, found in local.items() if (other := outcome(source)) != found] == []
    assert len(trips) >= len(local)


@pytest.mark.parametrize(
    "source",
    [
        'len("x" * 10 ** 10) > 0',
        "9 ** 9 ** 9 > 0",
        "1e999999 + 1 > 0",
        "int(1e99999) > 0",
        "round(0.5, 10 ** 9) > 0",
        "sum(range(10 ** 9)) > 0",
        "all(a + b + c >= 0 for a in range(999) for b in range(999) for c in range(999))",
        "len(timedelta(weeks=[0])) > 0",
        "len(sum([[1]], [])) > 0",
        'len("%999999999d" % 1) > 0',
        'len(f"{1:999999999}") > 0',
        '"{0.real}".format(1) == "1"',
        'bool(re.fullmatch("(a+)+b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"))',
        "len({n * 2305843009213693951 for n in range(9999)}) > 0",
        "[(a0 := [1]), " + ", ".join(f"(a{n + 1} := [a{n}, a{n}])" for n in range(60)) + "] == [a60]",
        'len([(a0 := "ab"), ' + ", ".join(f"(a{n + 1} := a{n} + a{n})" for n in range(60)) + "]) > 0",
        "len([(a0 := 99), " + ", ".join(f"(a{n + 1} := a{n} * a{n})" for n in range(60)) + "]) > 0",
        'len([(a0 := "aa"), ' + ", ".join(f'(a{n + 1} := a{n}.replace("a", a{n}))' for n in range(9)) + "]) > 0",
        'output["numbers"].pop() == 2',
    ],
    ids=lambda source: source[:30],
)
def test_what_is_costly_or_unusual_is_left_to_the_isolated_interpreter(source, monkeypatch):
    def refuse(*request):
        raise interpreter.IsolationError("handed over")

    monkeypatch.setattr(interpreter, "run_isolated", refuse)
    assert "handed over" in check(OUTPUT, expr("r", source)).results[0].findings[0].message


@pytest.mark.parametrize(
    "source",
    [
        'any(r["of"]["id"] == context["id"] and r["n"] > 12 for r in output)',
        'any(r["kind"] == "a" and context["id"] == r["of"].get("id") and r["n"] > 9 for r in output)',
        'not any(r["kind"] == "c" and r["n"] == context["absent"] for r in output)',
        'all(r["of"]["id"] == context["id"] for r in output if r["n"] == 11)',
        'all(r["kind"] == "a" for r in output)',
        '[r["n"] for r in output if r["of"]["id"] == context["id"]] == [1]',
    ],
)
def test_a_search_of_a_long_list_passes_over_nothing_that_matters(source, monkeypatch, trips):
    rows = [{"kind": "ab"[n > 6 and n % 2], "n": n, "of": {"id": f"A{n % 10}"}} for n in range(16)]
    odd_rows = [rows[7], 5, {"n": 7}, rows[7] | {"n": 11.0}, rows[7] | {"of": {"id": "B", "$opaque": "Id"}}]
    cases = [([*rows[:7], odd, *rows[8:]], {"id": id}) for odd in odd_rows for id in ("A8", "A4", 7)]
    rule = expr("r", source)
    here = [check(output, rule, context=context).results for output, context in cases]
    assert not trips
    monkeypatch.setattr(evaluation, "_LONGEST_LOCAL_TEXT", -1)
    assert [check(output, rule, context=context).results for output, context in cases] == here


def test_deeply_nested_searches_are_built_and_decided():
    source = "1"
    for n in range(16):
        source = f'len([1 for c{n} in calls if c{n}["name"] == "x" and c{n}["arguments"]["n"] == {source}])'
    assert check("", expr("r", f"{source} == 0"), trace=TRACE).passed


def test_a_long_loop_is_handed_over_and_still_decided(trips):
    rule = expr("r", "sum(x * 2 for x in output) == 2 * len(output)")
    assert check([1] * 100, rule).passed and not trips
    assert check([1] * 45_000, rule).passed and trips


def test_an_everyday_rule_starts_no_process_whether_it_passes_or_fails():
    program = """
import sys
from rulewright import check
from rulewright.checks import expr
rule = expr("r", 'output["amount"] <= 50')
print([check(output, rule).results[0].status for output in ({"amount": 5}, {"amount": 90}, {"amount": "5"}, {})])
print("rulewright.sandboxes._isolated.interpreter" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed == "['pass', 'fail', 'fail', 'fail']\nFalse\n"


def test_the_callers_decimal_context_neither_matters_nor_changes():
    with decimal.localcontext(prec=3):
        assert check([1234.5], expr("r", "output[0] + 0.01 == 1234.51")).passed
        assert decimal.getcontext().prec == 3


@pytest.mark.parametrize("back_end", ["", " and bool(re.match('', ''))"])
@pytest.mark.parametrize(("one", "other"), [("Jos\u00e9", "Jose\u0301"), ("Jose\u0301", "Jos\u00e9")])
@pytest.mark.parametrize(
    "source",
    [
        'output["name"] == "{}"',
        'output["name"] in banned',
        'output["name"] in context["table"]',
        'context["{}"] == output["{}"]',
        'output["name"].startswith("{}")',
        '"{}" in text',
        'output["name"] == "Jose" + "\\u0301"',
        'bool(re.fullmatch("{}", output["name"]))',
    ],
)
def test_canonically_equal_strings_are_equal(source, one, other, back_end):
    rule = expr("r", source.replace("{}", other) + back_end, values={"banned": [other]})
    assert check({"name": one, one: 1}, rule, context={"table": {other: 1}, one: 1}).passed


def test_a_long_run_of_accents_in_any_order_is_composed():
    above = "\u0301" * 60_000
    below = "\u0316" * 60_000
    rule = expr("r", 'output[0] == output[1] and output[0][0] == "\u00e1"')
    assert check([f"a{above}{below}", f"a{below}{above}"], rule).passed


def test_a_key_given_in_two_forms_is_given_twice():
    result = check('{"\u00e9": 900, "e\u0301": 1}', expr("r", 'output["\u00e9"] < 5')).results[0]
    assert (result.status, result.findings[0].label) == ("fail", "duplicate_key")


def test_a_range_in_a_pattern_keeps_its_code_points():
    assert check('["\u9000"]', expr("r", 'not re.search("[\\uf900-\\ufaff]", output[0])')).passed
