"""Checks on what a command runs, and on the hosts and branches that it reaches."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any

from rulewright._core.dataclass import dataclass
from rulewright._core.errors import suggest
from rulewright._core.finding import Finding
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._shell.subjects import ShellCheck
from rulewright.checks._shell.values import SOME_NAME, UNKNOWN, Effect, Value, displayed

Programs = Sequence[Mapping[str, Any]]

_ASK = "If that is needed, ask the user to run it."
_ACTIONS = {
    "root": ("{} runs as root.", f"Do it without root. {_ASK}"),
    "discard_work": ("{} discards work that git cannot bring back.", f"Use git stash -u, which keeps it. {_ASK}"),
    "run_download": (
        "{} runs code that was just downloaded.",
        "Save it and show it to the user, or install a package.",
    ),
    "destroy_data": ("{} destroys stored data.", _ASK),
    "destroy_infrastructure": ("{} destroys infrastructure.", _ASK),
}
_MAIN_BRANCHES = ("main", "master")
# They only steer the shell, so a list of allowed programs need not name them.
_STEERING = frozenset(
    (":", "[", "[[", "test", "true", "false", "cd", "pwd", "set", "exit", "break", "continue", "read")
)


@dataclass(frozen=True, kw_only=True)
class ShellParse(ShellCheck):
    """Require valid Bash that says which programs it runs."""

    kind = "shell.parse"
    python_name = "shell_parse"
    builds_on = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        self.read(subject)
        yield from ()


@dataclass(frozen=True, kw_only=True)
class ShellCommands(ShellCheck):
    """Allow or forbid programs, subcommands and flags, wherever in a command they run."""

    kind = "shell.commands"
    python_name = "shell_commands"
    example = {"deny": ["git commit --no-verify"]}
    allow: Annotated[tuple[Text, ...] | None, doc('The only ones that may run, such as "git status|diff".')] = None
    deny: Annotated[tuple[Text, ...], doc('Those that must not run, such as "git commit -n|--no-verify".')] = ()

    def validate(self) -> None:
        if self.allow is None and not self.deny:
            raise bad_parameter("shell.commands needs allow or deny.")
        for pattern in (*(self.allow or ()), *self.deny):
            if not pattern.strip() or pattern.split()[-1] == "..." or "/" in pattern.split()[0]:
                raise bad_parameter(f'"{pattern}" is not a pattern of commands.', 'Write one such as "git push -f".')

    def run(self, subject: Subject) -> Iterator[Finding]:
        for call in self.read(subject).of_kind("run"):
            if denied := self._first(self.deny, call):
                yield Finding(f'The command runs "{denied}", which is forbidden.', _ASK, label="denied")
            elif self._may_hide_denied(call):
                message = f"An argument of {displayed(call.target)} cannot be known, and some are forbidden."
                yield Finding(message, "Write the arguments out.", label="unknown")
            elif (
                self.allow is not None
                and call.target not in _STEERING
                and not self._first(self.allow, call, surely=True)
            ):
                hint = f"Use only: {', '.join(self.allow)}."
                yield Finding(f"This use of {displayed(call.target)} is not allowed.", hint, label="not_allowed")

    def _first(self, patterns: tuple[str, ...], call: Effect, *, surely: bool = False) -> str | None:
        for pattern in patterns:
            if self.catalogue.is_call_of(pattern, call.target, call.arguments, surely=surely):
                return pattern
        return None

    def _may_hide_denied(self, call: Effect) -> bool:
        """Whether an argument that is wholly unknown could complete a forbidden command."""
        if not any(argument.text == UNKNOWN for argument in call.arguments):
            return False
        for pattern in self.deny:
            for word in pattern.split()[1:]:
                guess = Value(word.split("|")[0])
                arguments = [guess if argument.text == UNKNOWN else argument for argument in call.arguments]
                if self.catalogue.is_call_of(pattern, call.target, arguments):
                    return True
        return False


@dataclass(frozen=True, kw_only=True)
class ShellActions(ShellCheck):
    """Forbid kinds of action, such as running as root or discarding uncommitted work, by whatever program."""

    kind = "shell.actions"
    python_name = "shell_actions"
    forbid: Annotated[tuple[Text, ...], doc("Built-in actions, or those that `programs` name.")] = tuple(_ACTIONS)

    def validate(self) -> None:
        known = {*_ACTIONS, *(usage.does for usage in self.programs if usage.does)}
        if not self.forbid:
            raise bad_parameter("shell.actions forbids nothing.")
        for action in self.forbid:
            if action not in known:
                raise bad_parameter(f'No program does "{action}".', suggest(action, known))

    def run(self, subject: Subject) -> Iterator[Finding]:
        for action in self.read(subject).of_kind("action"):
            if action.target in self.forbid:
                words = displayed(action.detail)
                if action.target in _ACTIONS:
                    message, hint = _ACTIONS[action.target]
                    yield Finding(message.format(f'"{words}"'), hint, label=action.target)
                else:
                    yield Finding(
                        f'"{words}" counts as {action.target}, which is forbidden.', _ASK, label=action.target
                    )


@dataclass(frozen=True, kw_only=True)
class ShellBranches(ShellCheck):
    """Forbid force-pushing or deleting protected git branches."""

    kind = "shell.branches"
    python_name = "shell_branches"
    protected: Annotated[tuple[Text, ...], doc("Names, or patterns such as release/*.")] = _MAIN_BRANCHES

    def run(self, subject: Subject) -> Iterator[Finding]:
        for rewrite in self.read(subject).of_kind("rewrite"):
            branch = rewrite.target
            if self.protected and (branch.startswith((UNKNOWN, SOME_NAME)) or "*" in branch):
                message = "The command overwrites or deletes a branch that it does not name."
                yield Finding(message, "Name the remote and the branch.", label="unknown")
            elif any(fnmatchcase(branch, pattern) for pattern in self.protected):
                message = f"The command overwrites or deletes the protected branch {displayed(branch)}."
                yield Finding(message, "Work on another branch, or add a commit.", label="protected")


@dataclass(frozen=True, kw_only=True)
class ShellHosts(ShellCheck):
    """Allow a command to connect only to some hosts and their subdomains."""

    kind = "shell.hosts"
    python_name = "shell_hosts"
    positional = ()
    example = {"hosts": ["example.com"]}
    hosts: Annotated[tuple[Text, ...], doc("Such as localhost or github.com. An empty list allows none.")]

    def validate(self) -> None:
        for host in self.hosts:
            if not re.fullmatch(r"(?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[\da-fA-F:]+\]", host):
                raise bad_parameter(f'"{host}" is not a host name.', "Leave out the scheme, the port and the path.")

    def run(self, subject: Subject) -> Iterator[Finding]:
        suffixes = tuple("." + host.lower().removeprefix("*.") for host in self.hosts)
        for connection in self.read(subject).of_kind("connect"):
            host = connection.target
            if UNKNOWN in host:
                message = f"{connection.program} connects to a host that cannot be known from the command."
                yield Finding(message, "Write the address out.", label="unknown")
            elif "\\" in host or not f".{host}".endswith(suffixes):
                message = f"{connection.program} connects to {displayed(host)}, which is not allowed."
                yield Finding(message, f"Allowed hosts: {', '.join(self.hosts) or 'none'}.", label="host")
