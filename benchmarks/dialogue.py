"""Our own time for a turn of a conversation, with a model that answers at once."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

from rulewright.checks import forbidden_terms, json_schema, regex, word_count
from rulewright.dialogue import App, Chat, Session
from rulewright.llm import Message, ToolCall, depends, tool

SESSIONS = 1000
TURNS = 5
EARLIER = 5000
REPLY = Message("Thank you for waiting. Your order left our warehouse today and should arrive on Monday.")
CALL = Message(tool_calls=(ToolCall("add", {"amount": 1}),), stop_reason="tool_calls")


@dataclass
class Count:
    total: int = 0


class InstantModel:
    async def achat(self, messages: list[dict[str, Any]], tools: object = (), **options: Any) -> Message:
        return CALL if tools and messages[-1]["role"] == "user" else REPLY


@tool
async def add(amount: int, session: Session[Count] = depends()) -> int:
    session.data.total += amount
    return session.data.total


def build(*, reflex: bool, acts: bool) -> App[Count]:
    rules = [word_count("short", maximum=60), forbidden_terms("no_promises", ["guaranteed"])]
    app = App(InstantModel(), data=Count, rules=rules, tools=[add])
    app.gate(add, json_schema("small", {"properties": {"amount": {"maximum": 5}}}))

    async def cancel(chat: Chat[Count]) -> None:
        chat.stop()

    if reflex:
        app.when(regex("cancel", "^cancel"))(cancel)

    @app.skill
    async def serve(chat: Chat[Count]) -> None:
        if acts:
            await chat.act()
        await chat.reply()

    return app


async def measure(
    sessions: int, turns: int, *, reflex: bool, acts: bool, at_once: bool, earlier: int = 1
) -> tuple[float, float]:
    """Milliseconds for a turn: of the processor, in all threads, and of the clock."""
    app = build(reflex=reflex, acts=acts)

    async def talk(id: int, count: int) -> None:
        session = app.session(str(id))
        before = session.data.total
        for _ in range(count):
            turn = await session.send("Where is my order?")
            assert turn.text == REPLY.content
        assert session.data.total == before + count * acts

    await talk(0, earlier)
    cpu = time.process_time()
    clock = time.perf_counter()
    if at_once:
        await asyncio.gather(*(talk(id, turns) for id in range(sessions)))
    else:
        for id in range(sessions):
            await talk(id, turns)
    scale = 1000 / (sessions * turns)
    spent = (time.process_time() - cpu) * scale, (time.perf_counter() - clock) * scale
    await app.close()
    return spent


def main() -> None:
    print("Milliseconds a turn, as processor time (and by the clock).")
    for name, reflex, acts in [
        ("reply", False, False),
        ("reflex, reply", True, False),
        ("reflex, tool, reply", True, True),
    ]:
        alone = asyncio.run(measure(25, 20, reflex=reflex, acts=acts, at_once=False))
        crowd = asyncio.run(measure(SESSIONS, TURNS, reflex=reflex, acts=acts, at_once=True))
        late = asyncio.run(measure(1, 500, reflex=reflex, acts=acts, at_once=False, earlier=EARLIER))
        cases = {"one session": alone, f"{SESSIONS:,} at once": crowd, f"after {EARLIER:,} turns": late}
        print(f"{name:20}", "   ".join(f"{case} {cpu:.2f} ({clock:.2f})" for case, (cpu, clock) in cases.items()))


if __name__ == "__main__":
    main()
