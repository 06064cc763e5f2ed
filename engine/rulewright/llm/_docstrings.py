"""A function's description and its parameters', from a docstring in Google, NumPy or Sphinx style."""

import inspect
import re

_PARAMETERS = r"(?:Args|Arguments|Keyword Args|Keyword Arguments|Parameters|Params)"
_HEADING = re.compile(
    rf"^(?:({_PARAMETERS})|Returns?|Yields?|Raises|Examples?)(?::[ \t]*$|[ \t]*\n-{{3,}}[ \t]*$)", re.M
)
_SPHINX_FIELD = re.compile(r"^:\w[^:\n]*:", re.M)
_SPHINX_PARAMETER = re.compile(r"^:param (?:[^:\n]+ )?(\w+):(.*(?:\n[ \t]+.*)*)", re.M)
_ENTRY = re.compile(r"^(\w+)(?: ?\(.*?\))?[ \t]*(?::(.*))?$((?:\n[ \t]+.*)*)", re.M)


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    headings = list(_HEADING.finditer(text))
    described = dict(_SPHINX_PARAMETER.findall(text))
    for heading, end in zip(headings, [*(each.start() for each in headings[1:]), len(text)], strict=False):
        if heading[1]:
            is_numpy = "-" in heading[0]  # There, a type follows the colon.
            for name, same_line, below in _ENTRY.findall(inspect.cleandoc(text[heading.end() : end])):
                described[name] = below if is_numpy else same_line + below
    marks = [*headings, *_SPHINX_FIELD.finditer(text)]
    description = text[: min((mark.start() for mark in marks), default=None)].strip()
    return description, {name: " ".join(words.split()) for name, words in described.items() if words.strip()}
