import asyncio
import json
import random
import sys

import pytest
from tests.conformance.script import PACK
from tests.conformance.tools import read_ledger, shop_tools

from rulewright import RulewrightError, integrations, load_pack, rule
from rulewright.integrations import ReplyError, ToolLoop

REFUNDS = load_pack(PACK)
ANY_TOOL = rule("tools.known", "trajectory.allowed_tools", tools=["*"])


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


def chat(id, name, arguments):
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def responses(id, name, arguments):
    return {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(arguments)}


def anthropic(id, name, arguments):
    return {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": arguments}]}


@pytest.fixture
def tools(tmp_path):
    return shop_tools(tmp_path / "ledger")


@pytest.fixture
def refunded(tmp_path):
    return lambda: [given["amount"] for name, given in read_ledger(tmp_path / "ledger") if name == "refund"]


def ask(loop, messages, name, arguments, dialect=chat):
    messages.append(dialect(f"call-{random.getrandbits(64)}", name, arguments))
    messages += loop.run(messages)
    return messages[-1]


@pytest.mark.parametrize(
    ("dialect", "keys"),
    [
        (chat, {"role", "tool_call_id", "content"}),
        (responses, {"type", "call_id", "output"}),
        (anthropic, {"role", "content"}),
    ],
)
def test_calls_are_answered_in_their_own_dialect_and_counted_after_a_restart(tools, refunded, dialect, keys):
    messages = [user("Refund A1.")]
    loop = ToolLoop(tools, REFUNDS)
    ask(loop, messages, "get_order", {"order_id": "A1"}, dialect)
    for amount in (300, 50):
        ask(loop, messages, "refund", {"order_id": "A1", "amount": amount}, dialect)
    assert loop.run(messages) == []
    restarted = ToolLoop(tools, REFUNDS)
    refusal = ask(restarted, messages, "refund", {"order_id": "A1", "amount": 31}, dialect)
    ask(restarted, messages, "refund", {"order_id": "A1", "amount": 30}, dialect)
    assert refunded() == [50, 30]
    assert set(refusal) == keys
    assert "50 has been refunded" in json.dumps(refusal)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("has_store", [False, True])
def test_the_session_has_each_message_once_however_the_history_is_trimmed(tools, tmp_path, seed, has_store):
    chance = random.Random(seed)
    options = {"session": "s", "store": tmp_path / "sessions.db"} if has_store else {}
    loop = ToolLoop(tools, ANY_TOOL, **options)
    messages = []
    expected = []
    for _ in range(8):
        if has_store and chance.random() < 0.5:
            loop = ToolLoop(tools, ANY_TOOL, **options)
        starts = [place for place, message in enumerate(messages) if message["role"] == "user"]
        del messages[: chance.choice([0, 0, *starts, len(messages)])]
        messages.append(user(chance.choice(["yes", "no"])))
        expected.append(messages[-1]["content"])
        for _ in range(chance.randrange(3)):
            ask(loop, messages, "get_order", {"order_id": "A1"})
            expected.append("get_order")
        messages.append(said(chance.choice(["Shall I?", "Done."])))
        expected.append(loop.reply(messages))
    assert [step.text or step.name for step in loop.session.trace.steps if step.text or step.name] == expected


def test_the_model_is_told_of_a_failure_and_of_a_tool_that_does_not_exist(tools):
    loop = ToolLoop(tools, ANY_TOOL)
    messages = [user("Go.")]
    assert ask(loop, messages, "get_order", {"order_id": "Z9"})["content"] == "Error: KeyError: 'Z9'"
    assert 'no tool "wire"' in ask(loop, messages, "wire", {})["content"]


def test_async_tools_need_the_async_form():
    async def ping():
        return {"up": True}

    messages = [user("Go."), chat("1", "ping", {})]
    loop = ToolLoop([ping], ANY_TOOL)
    with pytest.raises(RulewrightError, match="arun"):
        loop.run(messages)
    assert asyncio.run(loop.arun(messages))[0]["content"] == '{"up": true}'


def test_a_reply_that_breaks_a_rule_raises_and_does_not_spoil_the_next():
    loop = ToolLoop([], rule("promise", "text.forbidden_terms", terms=["guaranteed"]))
    with pytest.raises(ReplyError) as raised:
        loop.reply([user("Will it come?"), said("It is guaranteed.")])
    assert "promise" in raised.value.verdict.feedback
    assert loop.reply([user("Will it come?"), said("It is likely.")]) == "It is likely."


def test_a_loop_inside_a_tool_keeps_its_own_rules(tools, refunded):
    def only(limit):
        return [ANY_TOOL, rule("limit", lambda subject: subject.json["amount"] <= limit, tool="refund")]

    def clerk():
        return ask(ToolLoop(tools, only(5)), [user("Go.")], "refund", {"order_id": "A1", "amount": 9})["content"]

    assert "did not run" in ask(ToolLoop([clerk], only(10)), [user("Go.")], "clerk", {})["content"]
    assert refunded() == []


def test_a_loop_inside_a_tool_spends_from_the_same_total_under_the_same_pack(tools, refunded):
    def split_payment(order_id, parts):
        ask(ToolLoop(tools, load_pack(PACK)), [user("Go.")], "refund", {"order_id": order_id, "amount": 50})

    loop = ToolLoop(tools | {"split_payment": split_payment}, REFUNDS)
    messages = [user("Go.")]
    ask(loop, messages, "get_order", {"order_id": "A1"})
    ask(loop, messages, "split_payment", {"order_id": "A1", "parts": 1})
    for amount in (31, 30):
        ask(loop, messages, "refund", {"order_id": "A1", "amount": amount})
    assert refunded() == [50, 30]


def test_a_summarized_history_stops_what_depends_on_it_but_not_the_reply(tools, refunded):
    loop = ToolLoop(tools, REFUNDS)
    messages = [{"type": "compaction"}, user("Refund the rest.")]
    ask(loop, messages, "get_order", {"order_id": "A1"})
    assert "summary" in ask(loop, messages, "refund", {"order_id": "A1", "amount": 5})["content"]
    assert (loop.reply([*messages, said("I cannot.")]), refunded()) == ("I cannot.", [])


def test_nothing_runs_on_a_history_or_a_call_that_cannot_be_read(tools, refunded):
    call = {"name": "refund", "args": {"order_id": "A1", "amount": 5}, "id": "1"}
    for messages in ([42, chat("1", "refund", call["args"])], [{"role": "model", "parts": [{"functionCall": call}]}]):
        with pytest.raises(RulewrightError):
            ToolLoop(tools, ANY_TOOL).run(messages)
    assert refunded() == []


@pytest.mark.parametrize(
    ("options", "words"),
    [({"mode": "shadw"}, "shadow"), ({"sesion": "a"}, '"session"'), ({"store": "sessions.db"}, "session=")],
)
def test_a_bad_option_is_reported_at_set_up(options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RulewrightError, match=words):
        ToolLoop([], ANY_TOOL, **options)


@pytest.mark.parametrize(
    ("function", "before", "module", "extra"),
    [
        ("guard_openai_agent", [None], "agents", "openai-agents"),
        ("langchain_middleware", [], "langchain.agents.middleware", "langchain"),
        ("langgraph_tool_node", [[]], "langchain_core.messages", "langgraph"),
        ("pydantic_ai_capability", [], "pydantic_ai", "pydantic-ai"),
    ],
)
def test_a_missing_framework_names_its_install_command(function, before, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(RulewrightError, match=rf'pip install "rulewright\[{extra}\]"'):
        getattr(integrations, function)(*before, ANY_TOOL)
