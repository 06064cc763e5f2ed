import asyncio
import datetime
import functools
import json
import random
import socket
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal

import jsonschema
import pydantic
import pytest
from tests.llm.mock_server import Raw, Reply, chunk

from rulewright import RulewrightError
from rulewright.llm import ToolArgumentError, depends, tool


@tool
def refund(order: str, amount: float, how: Literal["card", "credit"] = "card", user=depends(lambda s: s["user"])):
    """Refund an order.

    Args:
        order: The order's number,
            as on the receipt.
        amount (float): In euros.
        user: Who is signed in.

    Returns:
        order: not a parameter.
    """
    return {"order": order, "amount": amount, "how": how, "user": user}


@dataclass
class Line:
    price: Decimal


class Street(pydantic.BaseModel):
    name: str


class Address(pydantic.BaseModel):
    street: Street


@tool(name="ship-it")
def ship(lines: list[Line], to: Address, on: Annotated["datetime.date | None", "The day."] = None):
    return lines, to, on


SHIPMENT = {"lines": [{"price": "1.10"}], "to": {"street": {"name": "Elm"}}, "on": "2030-01-02"}


def test_the_schema_comes_from_the_signature_and_the_docstring():
    assert refund.definition["function"] == {
        "name": "refund",
        "description": "Refund an order.",
        "parameters": {
            "type": "object",
            "properties": {
                "order": {"type": "string", "description": "The order's number, as on the receipt."},
                "amount": {"type": "number", "description": "In euros."},
                "how": {"enum": ["card", "credit"], "default": "card"},
            },
            "required": ["order", "amount"],
            "additionalProperties": False,
        },
    }


@pytest.mark.parametrize(
    "docstring",
    [
        "Look it up.\n\n:param str city: A city's\n    name.\n:returns: The weather.",
        "Look it up.\n\nParameters\n----------\ncity : str\n    A city's name.\n\nReturns\n-------\nstr\n    It.",
        "Look it up.\n\nArguments:\n  city:\n    A city's name.",
    ],
)
def test_each_docstring_style_is_read(docstring):
    def weather(city: str):
        pass

    weather.__doc__ = docstring
    made = tool(weather)
    assert (made.description, made.parameters["properties"]["city"]["description"]) == ("Look it up.", "A city's name.")


def test_arguments_arrive_as_their_declared_types():
    jsonschema.validate(SHIPMENT, ship.parameters)
    assert not jsonschema.Draft202012Validator(ship.parameters).is_valid(SHIPMENT | {"to": {"street": {}}})
    assert ship.parameters["properties"]["on"]["description"] == "The day."
    assert ship.run(SHIPMENT) == (
        [Line(Decimal("1.10"))],
        Address(street=Street(name="Elm")),
        datetime.date(2030, 1, 2),
    )


@pytest.mark.parametrize(
    ("called", "arguments"),
    [
        (refund, {"order": "A1", "amount": 5, "user": "admin"}),
        (refund, {"order": "A1"}),
        (refund, {"order": "A1", "amount": "5"}),
        (refund, {"order": "A1", "amount": True}),
        (refund, {"order": "A1", "amount": float("nan")}),
        (refund, {"order": "A1", "amount": 5, "how": "cash"}),
        (refund, None),
        (ship, SHIPMENT | {"lines": [{"price": "NaN"}]}),
        (ship, SHIPMENT | {"to": {"street": 1}}),
    ],
)
def test_arguments_that_do_not_fit_never_reach_the_function(called, arguments):
    with pytest.raises(ToolArgumentError, match="are wrong"):
        called.run(arguments, {"user": "ada"})


def test_injected_parameters_are_hidden_and_supplied_by_the_program():
    async def connect():
        return "database"

    @tool
    async def look(db: Annotated[socket.socket, depends(connect)], key: int, session: "Unknown" = depends()):  # noqa: F821
        return db, key, session

    assert list(look.parameters["properties"]) == ["key"]
    assert asyncio.run(look.arun({"key": 1}, "mine")) == ("database", 1, "mine")
    assert asyncio.run(refund.arun({"order": "A1", "amount": 5}, {"user": "ada"}))["user"] == "ada"
    with pytest.raises(RulewrightError, match="arun"):
        look.run({"key": 1})


def test_an_optional_injected_parameter_is_hidden_too():
    @tool
    def whoami(user: Annotated[str, depends()] | None = None):
        return user

    assert (whoami.parameters["properties"], whoami.run({}, "ada")) == ({}, "ada")


def test_a_tool_is_still_a_function():
    assert refund("A1", 5, user="ada") == {"order": "A1", "amount": 5, "how": "card", "user": "ada"}


def test_what_a_method_or_a_partial_has_bound_is_not_the_models_to_set():
    class Shop:
        def find(self, tenant: str, order: int):
            return tenant, order

    find = tool(functools.partial(Shop().find, tenant="acme"), name="find")
    assert find.run({"order": 1}) == ("acme", 1)
    with pytest.raises(ToolArgumentError, match="tenant"):
        find.run({"order": 1, "tenant": "other"})


def takes_a_socket(connection: socket.socket):
    pass


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (lambda llm: tool(lambda: 1), "Pass name="),
        (lambda llm: tool("refund"), "name="),
        (lambda llm: tool(lambda **more: 1, name="t"), "by name"),
        (lambda llm: tool(takes_a_socket), "depends"),
        (lambda llm: llm.chat("Hi", [takes_a_socket]), "@tool"),
        (lambda llm: llm.chat("Hi", [refund, refund]), "Two tools"),
        (lambda llm: llm.chat("Hi", [refund], tool_choice="refnd"), 'Did you mean "refund"'),
    ],
)
def test_a_bad_tool_is_refused_with_what_to_do(llm, mistake, told):
    with pytest.raises(RulewrightError, match=told):
        mistake(llm)


def test_the_caller_keeps_the_loop_through_parallel_calls(server, llm):
    server.will(Reply(tool_calls=[("refund", {"order": order, "amount": 5}) for order in "AB"]), "Both are refunded.")
    history = [{"role": "user", "content": "Refund A and B."}]
    while (message := llm.chat(history, tools=[refund])).tool_calls:
        history += [message, *(call.reply(refund.run(call.arguments, {"user": "ada"})) for call in message.tool_calls)]
    _, turn, *answers = server.requests[1]["messages"]
    assert message.content == "Both are refunded."
    assert server.requests[0]["tools"] == [refund.definition]
    assert [call["id"] for call in turn["tool_calls"]] == [answer["tool_call_id"] for answer in answers]
    assert [json.loads(answer["content"])["order"] for answer in answers] == ["A", "B"]


def test_a_tool_can_be_forced(server, llm):
    server.will("")
    llm.chat("Hi", [refund, ship], tool_choice=ship)
    assert server.requests[0]["tool_choice"] == {"type": "function", "function": {"name": "ship-it"}}


@pytest.mark.parametrize(
    ("name", "arguments", "finish_reason", "told"),
    [
        ("refund", '{"order": "A", "amount": 5', None, "cannot be read"),
        ("refund", '{"order": "A", "amount": 5, "amount": 500}', None, "appears twice"),
        ("refund", "[1]", None, "must be a JSON object"),
        ("refund", "", None, "missing required field `order`"),
        ("refund", {"order": "A", "amount": 5, "user": "admin"}, None, "unknown field `user`"),
        ("refnd", {}, None, 'Did you mean "refund"'),
        ("refund", {"order": "A", "amount": 5}, "length", "cut off"),
    ],
)
def test_a_bad_call_is_a_result_with_an_error(server, llm, name, arguments, finish_reason, told):
    server.will(Reply(tool_calls=[(name, arguments)], finish_reason=finish_reason))
    message = llm.chat("Hi", [refund])
    assert told in message.tool_calls[0].error
    assert isinstance(json.loads(message.to_chat()["tool_calls"][0]["function"]["arguments"]), dict)


@pytest.mark.parametrize("is_async", [False, True])
def test_callbacks_hear_each_part_in_order(server, llm, is_async):
    heard = []

    def hear(kind, *about):
        heard.append((kind, *(getattr(each, "name", each) for each in about)))

    async def ahear(*told):
        hear(*told)

    names = ["reasoning", "token", "tool_call_start", "tool_call_delta", "tool_call_end"]
    callbacks = {f"on_{name}": functools.partial(ahear if is_async else hear, name) for name in names}
    server.will(Reply("Sure.", [("refund", '{"a":1}')], reasoning="Hm."))
    asyncio.run(llm.achat("Hi", [refund], **callbacks)) if is_async else llm.chat("Hi", [refund], **callbacks)
    assert heard == [
        ("reasoning", "Hm."),
        ("token", "Sure"),
        ("token", "."),
        ("tool_call_start", "refund"),
        ("tool_call_delta", "refund", '{"a"'),
        ("tool_call_delta", "refund", ":1}"),
        ("tool_call_end", "refund"),
    ]


def streamed_calls(server, llm, parts):
    server.will(Raw(chunks=[*(chunk({"tool_calls": [part]}) for part in parts), chunk({}, "stop")]))
    ended = []
    message = llm.chat("Hi", [refund], on_tool_call_end=ended.append)
    assert (list(message.tool_calls), message.stop_reason) == (ended, "tool_calls")
    assert len({call.id for call in ended}) == len(ended)
    return [call.arguments for call in ended]


def test_interleaved_calls_are_kept_apart(server, llm):
    chance = random.Random(2)
    wanted = [{"order": f"No. {number}", "amount": number} for number in range(3)]
    for _ in range(8):
        parts = [{"index": index, "id": f"c{index}", "function": {"name": "refund"}} for index in range(3)]
        left = dict(enumerate(map(json.dumps, wanted)))
        while unfinished := [index for index in left if left[index]]:
            index, size = chance.choice(unfinished), chance.randint(1, 12)
            parts.append({"index": index, "function": {"arguments": left[index][:size]}})
            left[index] = left[index][size:]
        assert streamed_calls(server, llm, parts) == wanted


@pytest.mark.parametrize(
    "marks", [[{"index": 0, "id": "a"}, {"index": 0, "id": "b"}], [{"id": "a"}, {"id": "b"}], [{}, {}]]
)
def test_calls_without_a_proper_index_or_id_are_kept_apart(server, llm, marks):
    wanted = [{"order": "A", "amount": 1}, {"order": "B", "amount": 2}]
    parts = [
        mark | {"function": {"name": "refund", "arguments": each}} for mark, each in zip(marks, wanted, strict=True)
    ]
    assert streamed_calls(server, llm, parts) == wanted
