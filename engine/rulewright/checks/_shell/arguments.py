"""Sorting a program's arguments into subcommands, flags, values of options and operands."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from rulewright.checks._shell.values import Value

TAKES_THE_REST = (
    "command",
    "command_on_each",
    "line",
    "remote_command",
    "container_command",
    "script_file",
    "code_file",
)


class Arguments(NamedTuple):
    flags: set[str]
    subcommands: list[str]
    option_values: list[tuple[str, Value]]
    operands: list[Value]
    rest: list[Value]


class Patterns:
    """Alternatives such as `-f|--force*`."""

    def __init__(self, alternatives: str) -> None:
        self.skips = alternatives == "..."
        patterns = alternatives.split("|") if alternatives else []
        self._wildcards = [pattern for pattern in patterns if "*" in pattern]
        self._exact = set(patterns).difference(self._wildcards)

    def is_among(self, words: set[str]) -> bool:
        return not self._exact.isdisjoint(words) or (bool(self._wildcards) and self.find(words) is not None)

    def find(self, words: Iterable[str]) -> str | None:
        for word in words:
            if word in self._exact:
                return word
            for pattern in self._wildcards:
                if fnmatchcase(word, pattern):
                    return word
        return None


def sort_arguments(
    arguments: Sequence[Value],
    subcommands: list[Patterns],
    options: dict[str, str],
    roles: list[str],
    *,
    strict: bool = False,
) -> Arguments | None:
    """None if the subcommands are not there.

    A word after an unknown option may be its value, so the subcommand is looked for beyond it, unless `strict`.
    """
    parsed = Arguments(set(), [], [], [], [])
    wanted = list(subcommands)
    after_flag = False
    index = 0
    while index < len(arguments):
        argument = arguments[index]
        text = argument.text
        index += 1
        is_option = text.startswith("-") and text != "-" and "--" not in parsed.flags
        if is_option or ("=" in text and text.partition("=")[0] + "=" in options):
            name, attached = _option(text, options, parsed.flags)
            after_flag = name not in options and attached is None
            if name not in options:
                continue
            if options[name] in TAKES_THE_REST and attached is None and index < len(arguments):
                parsed.option_values.append((options[name], arguments[index]))
                parsed.rest.extend(arguments[index:])
                break
            if attached is not None:
                value = Value(attached, argument.origins)
            elif index < len(arguments):
                value = arguments[index]
                index += 1
            else:
                continue
            parsed.flags.add(f"{name}={value.text}")
            parsed.option_values.append((options[name], value))
        elif wanted:
            skips = wanted[0].skips
            position = 1 if skips else 0
            if wanted[position].find([text]):
                del wanted[: position + 1]
                parsed.subcommands.append(text)
            elif not skips and (strict or not after_flag):
                return None
            after_flag = False
        else:
            position = len(parsed.operands)
            if text or "pattern" not in roles:  # The empty word in `sed -i ''` is no script.
                parsed.operands.append(argument)
            if position < len(roles) and roles[position] in TAKES_THE_REST:
                parsed.rest.extend(arguments[index - 1 :])
                break
    if wanted:
        return None
    return parsed


def _option(text: str, options: dict[str, str], flags: set[str]) -> tuple[str, str | None]:
    """Add an argument's flags to `flags`. Returns the option in it that may take a value, and any attached value."""
    name, equals, attached = text.partition("=")
    flags.update((text, name))
    if not text.startswith("-"):
        return name + "=", attached
    if name in options or text.startswith("--"):
        return name, attached if equals else None
    for end, letter in enumerate(text[1:], 2):
        flags.add("-" + letter)
        if "-" + letter in options:
            return "-" + letter, text[end:] or None
    return name, None


def assign_roles(parsed: Arguments, roles: list[str]) -> list[tuple[str, Value]]:
    # As in `grep -e PATTERN file` and `cp -t FOLDER file`, an option can take the place of an operand.
    given = {role for role, _ in parsed.option_values}.intersection(("pattern", "destination"))
    roles = [role for role in roles if role not in given]
    spare = len(parsed.operands) - len(roles)
    expanded: list[str] = []
    for role in roles:
        if role.endswith("..."):
            fewest = 0 if expanded else 1  # A lone operand of `cp` is its source.
            expanded.extend([role[:-3]] * max(spare + 1, fewest))
        else:
            expanded.append(role)
    return [*parsed.option_values, *zip(expanded, parsed.operands, strict=False)]
