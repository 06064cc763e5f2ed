"""A chat with an app in a terminal."""

import asyncio
import contextlib
import re
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright.dialogue._app import App
from rulewright.dialogue._session import Session, Turn

D = TypeVar("D")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def run_in_terminal(app: App[D], lines: Iterable[str] | None = None) -> Session[D]:
    """Chat until the input or the session ends, and return the closed session.

    Whoever is at the terminal also answers approvals, and only "y" or "yes" approves.

    Args:
        app: The app to talk to, in a new session.
        lines: What is typed, in place of the keyboard.

    Example:
        from rulewright.dialogue import App, ScriptedModel, run_in_terminal

        app = App(ScriptedModel("It ships today."))

        @app.skill
        async def answer(chat):
            await chat.reply("Answer the question.")

        run_in_terminal(app, lines=["Where is my order?"])
    """
    session = app.session()
    typed = None if lines is None else iter(lines)
    with asyncio.Runner() as runner:
        try:
            with contextlib.suppress(EOFError, KeyboardInterrupt):
                while not session.closed:
                    if (message := _read("you> ", typed)).strip():
                        _take_turn(runner, session, message, typed)
        finally:
            runner.run(session.close())
    return session


def _take_turn(runner: asyncio.Runner, session: Session[D], message: str, typed: Iterator[str] | None) -> None:
    turn = _show(runner.run(session.send(message)))
    while (approval := turn.approval) and not session.closed:
        call = f"{approval.tool} {strictjson.dump(approval.arguments)}"
        print("\n  ".join(map(_spelt_out, [f"Needs approval: {call}", *approval.reasons])))
        agreed = _read("Approve? [y/N] ", typed).strip().lower() in ("y", "yes")
        turn = _show(runner.run(_answer(session, approval.id, agreed)))


async def _answer(session: Session[D], id: str, agreed: bool) -> Turn:
    try:
        return await (session.approve(id) if agreed else session.reject(id))
    except RulewrightError as error:
        if error.code != "session.approval":
            raise
    return await session.resume()  # It expired or was refused elsewhere while the prompt was open.


def _read(prompt: str, typed: Iterator[str] | None) -> str:
    if typed is None:
        return input(prompt)
    if (line := next(typed, None)) is None:
        raise EOFError
    print(prompt + line)
    return line


def _show(turn: Turn) -> Turn:
    for message in turn.messages:
        print(f"bot> {_printable(message)}")
    if turn.error:
        print(f"note: {_printable(str(turn.error))}", file=sys.stderr)
    return turn


def _printable(text: str) -> str:
    """Without control codes, but with the joiners and spaces that Persian, French and emoji need."""
    return _CONTROL.sub(lambda found: _spelt_out(found[0]), text.replace("\r\n", "\n"))


def _spelt_out(text: str) -> str:
    """With nothing invisible, which could disguise or redraw the call that a person is about to approve."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
