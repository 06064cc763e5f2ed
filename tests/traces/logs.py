"""Small logs in each product's shape."""

import json

from rulewright import load_traces


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def asks(id, name, **arguments):
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def answers(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


ROOM = [user("Is room 4 free?"), asks("c1", "find_room", room=4), answers("c1", "free"), says("It is free.")]
ROOM_CALLS = [("find_room", {"room": 4}, "free")]


def exchanges(messages, **row):
    """A conversation as the requests and responses that made it."""
    usage = {"prompt_tokens": 10, "completion_tokens": 2}
    return [
        {"request": {"messages": messages[:at]}, "response": {"choices": [{"message": each}], "usage": usage}, **row}
        for at, each in enumerate(messages)
        if each["role"] == "assistant"
    ]


def write(path, records):
    path.write_text("".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in records))
    return path


def only(logs):
    (trace,) = load_traces(logs)
    return trace


def calls(trace):
    return [(call.name, call.arguments, call.result) for call in trace.tool_calls]


def load_all(logs):
    errors = []
    return list(load_traces(logs, on_error=errors.append)), errors
