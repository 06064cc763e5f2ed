"""Conversations and rules for the tests of the product's promises."""

import json

from rulewright import Artifact, check, load_traces, rubric
from rulewright.checks import tool_condition


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def call(id, name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content if isinstance(content, str) else json.dumps(content)}


def as_trace(*messages):
    (found,) = load_traces([{"messages": list(messages)}])
    return found


def limit(**options):
    return rubric("desk", tool_condition("limit", "refund", 'output["amount"] <= 50', **options))


def refunds(*amounts, name="refund"):
    steps = [m for n, amount in enumerate(amounts) for m in (call(str(n), name, amount=amount), result(str(n), "ok"))]
    return [{"id": "a", "messages": [user("Refund me."), *steps, says("Done.")]}]


def csv(text):
    return Artifact.from_bytes(text.encode(), name="report.csv")


def fails(text, rule, **options):
    return bool(check(text, rule, **options).failures)


def chat(calls, *, reply="Done.", after=()):
    messages = [{"role": "user", "content": "Please see to it."}]
    for number, (name, arguments, result) in enumerate(calls):
        call = {"id": f"c{number}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": result})
    (trace,) = load_traces([{"messages": [*messages, {"role": "assistant", "content": reply}, *after]}])
    return trace


def exchange(number, name, arguments, result="ok"):
    return [
        {"role": "assistant", "tool_calls": [{"id": str(number), "name": name, "arguments": arguments}]},
        {"role": "tool", "tool_call_id": str(number), "content": result},
    ]
