"""The JSONPath of a rule's `at`."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.jsonspans import pointer

# Most paths only name members. They are followed here, because the library takes longer to load than all the rules.
_ONLY_MEMBERS = re.compile(r"\$(?:\.[A-Za-z_][A-Za-z0-9_]*){0,20}")


@functools.lru_cache(maxsize=1024)
def compile_path(path: str) -> Any:
    if _ONLY_MEMBERS.fullmatch(path):
        return tuple(path.split(".")[1:])
    import jsonpath

    try:
        if path.count("..") > 2:
            raise ValueError('more than two ".." could take too long')
        return _environment().compile(path)
    except (jsonpath.JSONPathError, ValueError, OverflowError, RecursionError) as error:
        cause = error.args[0]  # The library's str() raises for an empty path.
        hint = "Write it like $.reply or $.items[*].name. Regex filters are not allowed."
        raise RulewrightError(f"{path!r} is not a usable JSONPath: {cause}.", code="rule.at", hint=hint) from None


def select(path: str, document: Any) -> list[tuple[str, Any]]:
    """Each match of `path`, as its JSON Pointer and its value."""
    compiled = compile_path(path)
    if isinstance(compiled, tuple):
        for name in compiled:
            if not isinstance(document, Mapping) or name not in document:
                return []
            document = document[name]
        return [(pointer(compiled), document)]
    if isinstance(document, str):  # The library would parse a string as JSON once more.
        return []
    return [(pointer(match.parts), match.obj) for match in compiled.finditer(document)]


@functools.cache
def _environment() -> Any:
    import jsonpath

    # Strict mode is RFC 9535, which has no `=~`. Its regex functions go too: they backtrack, and packs are strangers'.
    environment = jsonpath.JSONPathEnvironment(strict=True)
    environment.max_recursion_depth = 500
    for name in ("match", "search"):
        del environment.function_extensions[name]
    return environment
