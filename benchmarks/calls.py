"""The time to decide one tool call, beside Invariant, and how it grows with the rules and the history.

    python benchmarks/calls.py [PYTHON]

PYTHON is the interpreter of an environment that has `invariant-ai==0.3.5`. Without it that comparison is left out.
Both get the same messages and the same rule: a refund is at most the total of the order that was looked up. Times
are CPU time. Exits 1 if a ratio is worse than its bound.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

Message = dict[str, Any]

LEAST_SPEED_UP = {20: 20, 200: 300}
MOST_FOR_TEN_RULES = 3
MOST_GROWTH = 2
FACTS = {
    "order": 'last("get_order", order_id=output["order_id"])',
    "refunded": 'sum(c["arguments"]["amount"] for c in calls if c["name"] == "refund" and not c["error"] '
    'and c["arguments"]["order_id"] == output["order_id"])',
}
OVER_RESULTS = """any(order["id"] == output["order_id"] and output["amount"] <= order["total"]
                      for order in results.get("get_order", []))"""
INVARIANT_POLICY = """
raise "The refund is over the total." if:
    (lookup: ToolOutput) -> (call: ToolCall)
    call is tool:refund
    lookup is tool:get_order
    order := json_loads(lookup.content)
    order["id"] == call.function.arguments["order_id"]
    call.function.arguments["amount"] > order["total"]
"""
# Nothing may leave this machine, and its default budget of iterations ends before 200 calls.
INVARIANT_ENVIRONMENT = {
    "INVARIANT_API_ENDPOINT": "http://127.0.0.1:9",
    "INVARIANT_MAX_ITERATIONS": "100000000",
    "LOCAL_POLICY": "1",
    "HF_HUB_OFFLINE": "1",
    "OTEL_SDK_DISABLED": "true",
}


def request(id: str, name: str, **arguments: Any) -> Message:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "content": None, "tool_calls": [{"id": id, "type": "function", "function": function}]}


def exchange(id: str, name: str, result: Any, **arguments: Any) -> list[Message]:
    return [request(id, name, **arguments), {"role": "tool", "tool_call_id": id, "content": json.dumps(result)}]


def lookups(count: int) -> list[Message]:
    messages = [{"role": "user", "content": "Please refund my order."}]
    for n in range(count):
        messages += exchange(f"call_{n}", "get_order", {"id": f"A{n}", "total": 50}, order_id=f"A{n}")
    return messages


def cpu_seconds(work: Callable[[], object], *, rounds: int = 9, calls: int = 1) -> float:
    work()
    times = []
    for _ in range(rounds):
        start = time.process_time()
        for _ in range(calls):
            work()
        times.append((time.process_time() - start) / calls)
    return statistics.median(times)


def time_invariant(count: int) -> float:
    """Runs in Invariant's environment. `LocalPolicy` is the one that calls no service."""
    from invariant.analyzer import LocalPolicy

    policy = LocalPolicy.from_string(INVARIANT_POLICY)
    history = lookups(count)

    def errors(amount: int) -> int:
        pending = request("call_x", "refund", order_id=f"A{count // 2}", amount=amount)
        return len(policy.analyze_pending(history, [pending]).errors)

    assert (errors(40), errors(60)) == (0, 1)
    return cpu_seconds(partial(errors, 40), rounds=9 if count < 100 else 3)


def time_decision(rules: Any, count: int) -> float:
    from rulewright import Checker

    checker = Checker(rules)
    history = lookups(count)

    def is_allowed(amount: int) -> bool:
        return bool(checker.call("refund", {"order_id": f"A{count // 2}", "amount": amount}, history=history))

    assert is_allowed(40) and not is_allowed(60)
    return cpu_seconds(partial(is_allowed, 40), calls=4000 // count)


def time_log(rules: Any, count: int) -> float:
    """For each call of a log in which one order is refunded bit by bit, so that its total keeps growing."""
    from rulewright import Checker, load_traces

    messages = lookups(1)
    for n in range(count):
        messages += exchange(f"refund_{n}", "refund", "paid", order_id="A0", amount=0.01)
    (trace,) = load_traces([{"messages": messages}])
    checker = Checker(rules)
    assert checker.trace(trace).passed
    return cpu_seconds(partial(checker.trace, trace), rounds=5) / count


def time_session(rules: Any, count: int) -> float:
    """For a refund and its result, in a session that has `count` calls: half look-ups, half refunds of one order."""
    from rulewright import Checker

    session = Checker(rules).session("benchmark")
    session.add(*lookups(count // 2))

    def refund() -> None:
        decision = session.call("refund", {"order_id": "A5", "amount": 0.01})
        assert decision
        session.result(decision.call_id, "paid")

    for _ in range(count // 2):
        refund()
    return cpu_seconds(refund, calls=5)


def with_facts(count: int) -> Any:
    from rulewright import rubric
    from rulewright.checks import expr

    rules = [expr(f"r{n}", f'{n} < output["amount"] <= order["total"]', tool="refund") for n in range(count)]
    return rubric("refunds", *rules, facts=FACTS)


def over_results(count: int) -> Any:
    from rulewright.checks import tool_condition

    return [tool_condition(f"r{n}", "refund", f'{OVER_RESULTS} and output["amount"] != -{n}') for n in range(count)]


def main(invariant_python: str | None) -> int:
    from rulewright import rubric
    from rulewright.checks import expr

    ways = {"a fact": with_facts, "a search of results": over_results}
    misses = 0
    for count, least in LEAST_SPEED_UP.items():
        theirs = None
        if invariant_python:
            command = [invariant_python, __file__, "--invariant", str(count)]
            theirs = float(subprocess.check_output(command, env=os.environ | INVARIANT_ENVIRONMENT))
            print(f"After {count} calls, Invariant: {theirs * 1e6:,.0f} us")
        for name, rules in ways.items():
            ours = time_decision(rules(1), count)
            ten_against_one = time_decision(rules(10), count) / ours
            faster = f", {theirs / ours:,.0f} times faster" if theirs else ""
            print(f"After {count} calls, {name}: {ours * 1e6:,.0f} us{faster}; ten rules cost {ten_against_one:.1f}x")
            misses += theirs is not None and theirs / ours < least
            misses += ten_against_one > MOST_FOR_TEN_RULES
    within_total = expr("total", '0 < output["amount"] <= order["total"] - refunded', tool="refund")
    running_total = rubric("refunds", within_total, facts=FACTS)
    growths = {
        "A running total in a log": partial(time_log, running_total),
        "A running total in a session": partial(time_session, running_total),
        "A search of results in a session": partial(time_session, over_results(1)),
    }
    for name, seconds in growths.items():
        short, long = map(seconds, (200, 2000))
        print(f"{name}, each call: {short * 1e6:,.0f} us at 200 calls, {long * 1e6:,.0f} us at 2,000")
        misses += long / short > MOST_GROWTH
    return int(misses > 0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--invariant"]:
        print(time_invariant(int(sys.argv[2])))
    else:
        sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else None))
