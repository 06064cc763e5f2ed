"""The OS keychain, through keyring. A keychain that is missing, locked or silent is an error and never a hang."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from rulewright._core.errors import RulewrightError

T = TypeVar("T")

SERVICE = "rulewright"


def get_secret(service: str, name: str, *, instead: str) -> str | None:
    """`instead` tells a user without a keychain what to do."""
    import keyring

    return _ask(lambda: keyring.get_password(service, name), instead)


def set_secret(service: str, name: str, secret: str, *, instead: str) -> None:
    import keyring

    _ask(lambda: keyring.set_password(service, name, secret), instead)


def delete_secret(service: str, name: str, *, instead: str) -> bool:
    """False if there was nothing to delete."""
    import keyring

    if get_secret(service, name, instead=instead) is None:
        return False
    _ask(lambda: keyring.delete_password(service, name), instead)
    return True


def _ask(call: Callable[[], T], instead: str) -> T:
    answer: Future[T] = Future()

    def work() -> None:
        try:
            answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=work, name="rulewright-keychain", daemon=True).start()
    try:
        # A person at a terminal may be typing a password into the keychain's own prompt.
        return answer.result(60 if sys.stdin and sys.stdin.isatty() else 5)
    except Exception as error:
        cause = "it did not answer" if isinstance(error, TimeoutError) else type(error).__name__
        raise RulewrightError(f"No OS keychain is usable ({cause}).", code="keychain", hint=instead) from error
