"""The JSONPath of a rule's `at`."""

import functools
from typing import Any

import jsonpath

from rulewright.core.errors import RulewrightError
from rulewright.core.jsonspans import pointer

# Strict mode is RFC 9535, which has no `=~`. Its two regex functions go too: they backtrack, and packs are strangers'.
_ENVIRONMENT = jsonpath.JSONPathEnvironment(strict=True)
_ENVIRONMENT.max_recursion_depth = 500
for _name in ("match", "search"):
    del _ENVIRONMENT.function_extensions[_name]


@functools.lru_cache(maxsize=1024)
def compile_path(path: str) -> Any:
    try:
        if path.count("..") > 2:
            raise ValueError('more than two ".." could take too long')
        return _ENVIRONMENT.compile(path)
    except (jsonpath.JSONPathError, ValueError, OverflowError, RecursionError) as error:
        cause = error.args[0]  # The library's str() raises for an empty path.
        hint = "Write it like $.reply or $.items[*].name. Regex filters are not allowed."
        raise RulewrightError(f"{path!r} is not a usable JSONPath: {cause}.", code="rule.at", hint=hint) from None


def select(path: str, document: Any) -> list[tuple[str, Any]]:
    """Each match of `path`, as its JSON Pointer and its value."""
    if isinstance(document, str):  # The library would parse a string as JSON once more.
        return [("", document)] if path == "$" else []
    return [(pointer(match.parts), match.obj) for match in compile_path(path).finditer(document)]
