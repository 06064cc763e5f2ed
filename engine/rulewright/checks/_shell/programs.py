"""Descriptions of what programs do, and matching a command's arguments against them."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from rulewright._core.errors import suggest
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright.checks._shell.arguments import TAKES_THE_REST, Arguments, Patterns, assign_roles, sort_arguments
from rulewright.checks._shell.values import Value

ROLES = (
    *("text", "ignored", "pattern", "variable", "folder"),
    *("read", "show", "write", "delete", "copy", "move", "destination", "empty", "archive"),
    *("url", "host", "save", "save_folder", "send", "data", "header"),
    *("remote", "branch", "rewrite", "refspec"),
    *("script", "code", "query", "query_file", *TAKES_THE_REST),
)
Input = Literal["text", "script", "code", "query", "send", "write"]
Prints = Literal[
    "input", "nothing", "name", "operands", "listing", "paths", "temporary", "project", "branch", "setup",
    "download", "credential", "environment",
]  # fmt: skip


class Usage(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One way of calling a program. Where several match a command, the later ones add to the earlier."""

    command: Annotated[Text, doc('The program and its subcommands, such as "docker|podman volume rm".')]
    when: Annotated[tuple[Text, ...], doc('Arguments that must all be there, each such as "-f|--force".')] = ()
    unless: Annotated[str, doc('Arguments of which none may be there, such as "-n|--dry-run".')] = ""
    options: Annotated[dict[Text, str], doc('The role of each option\'s value, such as {"-o|--output": write}.')] = {}
    operands: Annotated[str, doc('The role of each operand, such as "copy... destination".')] = ""
    defaults: Annotated[dict[str, str], doc('What a role is if no argument has it, such as {write: "."}.')] = {}
    input: Annotated[Input | None, doc("What standard input is.")] = None
    prints: Annotated[Prints | None, doc("What standard output holds.")] = None
    does: Annotated[Text | None, doc("An action that shell.actions can forbid, such as destroy_data.")] = None


class UsageMatch(NamedTuple):
    """A command's arguments, read by the usages that match it."""

    roles: list[tuple[str, Value]]
    rest: list[Value]
    """The arguments from the one on which has a role in `TAKES_THE_REST`."""
    flags: set[str]
    input: str | None
    prints: str | None
    actions: list[tuple[str, str]]
    """Each action, with the words that do it."""

    def having(self, role: str) -> list[Value]:
        return [value for given, value in self.roles if given == role]


class _Form:
    """A usage, split up for matching."""

    def __init__(self, usage: Usage) -> None:
        self.usage = usage
        programs, *subcommands = usage.command.split()
        self.programs = programs.split("|")
        self.path = subcommands
        self.subcommands = [Patterns(word) for word in subcommands]
        self.when = [Patterns(condition) for condition in usage.when]
        self.unless = Patterns(usage.unless)
        self.options = {name: role for names, role in usage.options.items() for name in names.split("|")}
        self.operands = usage.operands.split()

    def may_match(self, words: set[str]) -> bool:
        for subcommand in self.subcommands:  # noqa: SIM110 (this runs for every form of a program, and all() is slower)
            if not (subcommand.skips or subcommand.is_among(words)):
                return False
        return True


class ProgramCatalogue:
    """The built-in usages, followed by a pack's own."""

    def __init__(self, usages: Sequence[Usage] = ()) -> None:
        self._own: dict[str, list[_Form]] = {}
        for usage in usages:
            validate(usage)
            form = _Form(usage)
            for program in form.programs:
                self._own.setdefault(program, []).append(form)
        # Rules with equal catalogues share one reading of a command.
        self._identity = msgspec.json.encode(usages)

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProgramCatalogue) and self._identity == other._identity

    def match(self, program: str, arguments: Sequence[Value]) -> UsageMatch | None:
        """What the arguments mean to the program, or None if no usage of it matches."""
        forms = self._forms(program) or self._forms(program.partition("@")[0].rstrip("0123456789."))
        texts = {argument.text for argument in arguments}
        options: dict[str, str] = {}
        operands: list[str] = []
        found: Arguments | None = None
        reads: str | None = None
        prints: str | None = None
        defaults: dict[str, str] = {}
        actions = []
        last: tuple[object, Arguments | None] | None = None
        for form in forms:
            if not form.may_match(texts):
                continue
            known = options | form.options
            roles_now = form.operands or operands
            # Forms that differ only in their conditions read the arguments alike.
            if last is None or last[0] != (form.path, known, roles_now):
                last = (form.path, known, roles_now), sort_arguments(arguments, form.subcommands, known, roles_now)
            parsed = last[1]
            evidence = _evidence(form, parsed)
            if parsed is None or evidence is None:
                continue
            options = known
            if form.operands or form.options or found is None:
                operands = form.operands or operands
                defaults = form.usage.defaults
                found = parsed
            reads = form.usage.input or reads
            prints = form.usage.prints or prints
            if form.usage.does and "--help" not in parsed.flags:
                actions.append((form.usage.does, " ".join([program, *parsed.subcommands, *evidence])))
        if found is None:
            return None
        roles = assign_roles(found, operands)
        given = {role for role, _ in roles}
        roles.extend((role, Value(text)) for role, text in defaults.items() if role not in given)
        return UsageMatch(roles, found.rest, found.flags, reads, prints, actions)

    def is_call_of(self, pattern: str, program: str, arguments: Sequence[Value], *, surely: bool = False) -> bool:
        """Whether a command is one of those that a pattern such as `git push -f|--force` describes.

        Where the arguments can be read both ways, it is so unless `surely` is set.
        """
        name, *words = pattern.split()
        if not Patterns(name).find([program]):
            return False
        subcommands = [Patterns(word) for word in words if not word.startswith("-")]
        options: dict[str, str] = {}
        for form in self._forms(program):
            if form.may_match(set(words)):
                options |= form.options
        parsed = sort_arguments(arguments, subcommands, options, [], strict=surely)
        if parsed is None:
            return False
        return all(Patterns(word).find(parsed.flags) for word in words if word.startswith("-"))

    def _forms(self, program: str) -> list[_Form]:
        built_in = _built_in_forms(program) if program in built_in_lines() else []
        return built_in + self._own.get(program, [])


def validate(usage: Usage) -> None:
    if not usage.command.strip():
        raise bad_parameter("A program's command is blank.")
    for role in [*usage.options.values(), *usage.defaults, *usage.operands.replace("...", "").split()]:
        if role not in ROLES:
            raise bad_parameter(f'"{usage.command}" has the unknown role "{role}".', suggest(role, ROLES))
    if usage.command.split()[-1] == "...":
        raise bad_parameter(f'A subcommand must follow the "..." in "{usage.command}".')
    if usage.operands.count("...") > 1:
        raise bad_parameter(f'Only one operand of "{usage.command}" can repeat.')


@functools.cache
def built_in_lines() -> dict[str, list[str]]:
    """The lines of programs.toml by program. A hook is a new process for each command, so few are ever parsed."""
    lines: dict[str, list[str]] = {}
    for line in Path(__file__).with_name("programs.toml").read_text(encoding="utf-8").splitlines():
        if line.startswith("{"):
            for program in line.split('"', 2)[1].split()[0].split("|"):
                lines.setdefault(program, []).append(line.rstrip(","))
    return lines


@functools.cache
def _built_in_forms(program: str) -> list[_Form]:
    import tomllib

    tables = [tomllib.loads(f"usage = {line}")["usage"] for line in built_in_lines()[program]]
    return [_Form(msgspec.convert(table, Usage)) for table in tables]


def _evidence(form: _Form, parsed: Arguments | None) -> list[str] | None:
    """The flags that meet the form's conditions, or None if those are not met."""
    if parsed is None:
        return None
    if not form.when and not form.usage.unless:
        return []
    words = [*parsed.flags, *[operand.text for operand in parsed.operands]]
    if form.unless.is_among(set(words)):
        return None
    evidence = []
    for condition in form.when:
        word = condition.find(sorted(words))
        if word is None:
            return None
        if word in parsed.flags:
            evidence.append(word)
    return evidence
