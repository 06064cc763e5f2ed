"""Credentials by reference, so that no configuration, result or error holds a key."""

import os
import re

from rulewright._core.errors import RulewrightError
from rulewright._core.regexes import lazy_regex

_REFERENCE = lazy_regex(r"env:[A-Za-z_]\w*|keyring:[^/\n]+/[^\n]+", re.A)


def require_reference(reference: object) -> None:
    """Refuse anything but `env:NAME` and `keyring:SERVICE/NAME`. It may be a key, so it is never repeated."""
    if not isinstance(reference, str) or not _REFERENCE.fullmatch(reference):
        raise RulewrightError(
            "A credential is given as a reference, never as the key itself.",
            code="credential.reference",
            hint="Put the key in an environment variable and pass env:NAME, or pass keyring:SERVICE/NAME.",
        )


def resolve(reference: str) -> str:
    """The secret that `reference` names, without white space around it."""
    require_reference(reference)
    scheme, _, name = reference.partition(":")
    if scheme == "env":
        secret = os.environ.get(name)
        # A shell turns env:$NAME into env: and the key, so only what reads as a variable's name is repeated.
        shown = f" {name}" if re.fullmatch(r"[A-Z_]+\d{0,2}(_[A-Z]*\d{0,2})*|[a-z_]{1,24}", name[:80]) else ""
        problem = f"The environment variable{shown} is not set, or is empty."
        hint = "Set it to the key."
    else:
        from rulewright.security import _keychain as keychain

        service, _, entry = name.partition("/")
        secret = keychain.get_secret(service, entry, instead="Use an env:NAME reference.")
        problem = f"The keychain has no entry {name}."
        hint = f"Add it with: keyring set {service} {entry}"
    if not secret or not secret.strip():
        raise RulewrightError(problem, code="credential.missing", hint=hint)
    if not secret.strip().isascii() or not secret.strip().isprintable():
        # An HTTP library would refuse it with a message that quotes it.
        message = "The key holds a line break or another character that no HTTP header can carry."
        raise RulewrightError(message, code="credential.invalid", where=reference, hint="Copy it again.")
    return secret.strip()
