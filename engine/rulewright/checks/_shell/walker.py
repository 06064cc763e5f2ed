"""Following a script's control flow, variables and redirections to every program that it could run."""

from rulewright._core.regexes import lazy_regex
from rulewright.checks._shell import builtins, scanner
from rulewright.checks._shell.expansion import Expander
from rulewright.checks._shell.invocation import Invocation
from rulewright.checks._shell.ledger import EffectLedger, ProgramCall
from rulewright.checks._shell.programs import ProgramCatalogue
from rulewright.checks._shell.syntax import (
    Array,
    Characters,
    Choice,
    Command,
    ForLoop,
    Function,
    Node,
    Parameter,
    Pipeline,
    Redirect,
    Redirected,
    Series,
    Subshell,
    Substitution,
    UnreadableScript,
    WhileLoop,
    Word,
    bare_text,
)
from rulewright.checks._shell.values import NEXT_ITEM, UNKNOWN, Effect, ShellState, Stream, Value, joined, resolve

_ASSIGNMENT = lazy_regex(r"([A-Za-z_]\w*)(\[[^\]]*\])?(\+?)=")
_DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")
_TERMINAL = ("/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2")
_MOST_STATES = 16
_STEP = 40
"""What following one node costs, in the characters that the budget is counted in."""


class Walker:
    """Finds the effects of one script. `budget` bounds the work, since loops and functions multiply it."""

    def __init__(self, catalogue: ProgramCatalogue, project: str, budget: int) -> None:
        self.ledger = EffectLedger(project, self.run_script, self.run_call)
        self._catalogue = catalogue
        self._budget = budget
        self._expander = Expander(self._substitute, self._spend)
        self._terminal = Stream()
        self._functions: dict[str, Node] = {}
        self._called: set[str] = set()
        self._stdin: Value | None = None

    def effects(self, script: str, state: ShellState) -> list[Effect]:
        states = self._walk(scanner.parse(script), state, None, self._terminal)
        for name, body in list(self._functions.items()):
            if name not in self._called:  # An agent's shell outlives the command, so a later one may call it.
                self._walk(body, states[0], None, self._terminal)
        self.ledger.expose("show", self._terminal.origins)
        return list(self.ledger.effects)

    def run_script(self, script: Value, call: ProgramCall) -> list[ShellState]:
        """Follow a text that a program runs as shell commands."""
        if self.ledger.runs_download(script, call.program):
            return [call.state]
        self._spend(len(script.text))
        return self._walk(scanner.parse(script.text), call.state, call.stdin, call.stdout)

    def run_call(self, call: ProgramCall) -> list[ShellState]:
        name = call.words[0]
        self._spend(_STEP + len(call.words))
        if self.ledger.runs_download(name, "The shell"):
            return [call.state]
        if UNKNOWN in call.program or ("*" in call.program and "/" not in name.text):
            raise UnreadableScript(
                "The command does not say which program it runs.",
                "Write out the commands themselves, in place of a variable or another program's output.",
            )
        self.ledger.add(Effect("run", call.program, arguments=tuple(call.arguments)))
        if name.text in self._functions:
            return self._call_function(name.text, call)
        if "/" in name.text:
            self.ledger.run_file(name, call)
        written = call.stdout.size
        if builtin := builtins.BY_NAME.get(call.program):
            states = builtin(call, self.ledger) or [call.state]
        else:
            states = Invocation(call, self._catalogue.match(call.program, call.arguments), self.ledger).follow()
        self._spend(call.stdout.size - written)
        return states

    def _spend(self, amount: int) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise UnreadableScript("The command's loops and variables are too much to follow.", "Split it up.")

    def _call_function(self, name: str, call: ProgramCall) -> list[ShellState]:
        self._called.add(name)
        states = self._walk(self._functions[name], call.state.with_arguments(call.arguments), call.stdin, call.stdout)
        own = call.state.variables.get("@", Value(UNKNOWN))
        return [
            state.with_arguments([Value(text, own.origins) for text in own.text.split(NEXT_ITEM)]) for state in states
        ]

    def _walk(self, node: Node, state: ShellState, stdin: Value | None, stdout: Stream) -> list[ShellState]:
        """The states that the shell may be in after `node`."""
        self._spend(_STEP + len(state.variables) // 8)
        if isinstance(node, Command | Redirected):
            return self._redirected(node, state, stdin, stdout)
        if isinstance(node, Series):
            return self._series(node, state, stdin, stdout)
        if isinstance(node, Choice):
            return _merged([after for arm in node.arms for after in self._walk(arm, state, stdin, stdout)])
        if isinstance(node, ForLoop):
            return self._for_loop(node, state, stdin, stdout)
        if isinstance(node, WhileLoop):
            return self._while_loop(node, state, stdin, stdout)
        if isinstance(node, Pipeline):
            for stage in node.stages[:-1]:
                pipe = Stream()
                self._walk(stage, state, stdin, pipe)
                stdin = pipe.value()
            self._walk(node.stages[-1], state, stdin, stdout)
        elif isinstance(node, Subshell):
            self._walk(node.body, state, stdin, stdout)
        elif isinstance(node, Function):
            if node.name in self._functions and node.name not in self._called:
                self._walk(self._functions[node.name], state, None, stdout)
            self._functions[node.name] = node.body
        return [state]

    def _series(self, series: Series, state: ShellState, stdin: Value | None, stdout: Stream) -> list[ShellState]:
        states = [state]
        for step in series.steps:
            handles_failure = series.joiner != ";" or (isinstance(step, Series) and step.joiner == "||")
            following = []
            for before in states:
                for after in self._walk(step, before, stdin, stdout):
                    if after.cwd != before.cwd and not handles_failure and not after.stops_on_error:
                        after = after._replace(cwd_if_cd_failed=before.cwd)
                    following.append(after)
            states = _merged(following)
        return states

    def _for_loop(self, loop: ForLoop, state: ShellState, stdin: Value | None, stdout: Stream) -> list[ShellState]:
        states = [state]
        for item in self._expander.fields(loop.items, state) or [Value(UNKNOWN)]:
            entered = [before.assign(loop.variable, item) for before in states]
            states = _merged([after for before in entered for after in self._walk(loop.body, before, stdin, stdout)])
        return states

    def _while_loop(self, loop: WhileLoop, state: ShellState, stdin: Value | None, stdout: Stream) -> list[ShellState]:
        """Goes round until nothing changes. What keeps changing after two rounds is unknown."""
        seen = [state]
        entering = [state]
        rounds = 0
        while entering:
            left = [after for before in entering for after in self._walk(loop.body, before, stdin, stdout)]
            entering = [after for after in _merged(left) if after not in seen]
            rounds += 1
            if rounds > 2 and entering:
                widest = _common([*seen, *entering])
                entering = [] if widest in seen else [widest]
            seen.extend(entering)
        return _merged(seen)

    def _redirected(
        self, node: Command | Redirected, state: ShellState, stdin: Value | None, stdout: Stream
    ) -> list[ShellState]:
        self._stdin = stdin
        files: list[tuple[str, bool]] = []
        for redirect in node.redirects:
            if redirect.operator.startswith("<") and redirect.operator != "<>":
                stdin = self._input(redirect, state) or stdin
                continue
            target = self._output(redirect, state)
            if redirect.descriptor not in ("", "1") or target in ("/dev/stdout", "/dev/fd/1"):
                continue
            if target in _TERMINAL:
                stdout = self._terminal
                continue
            files.append((target, redirect.operator.endswith(">>")))
            stdout = Stream()
        if isinstance(node, Command):
            states = self._command(node, state, stdin, stdout)
        else:
            states = self._walk(node.body, state, stdin, stdout)
        for path, appends in files:
            self.ledger.store(path, stdout.value(), appends=appends)
        return states

    def _input(self, redirect: Redirect, state: ShellState) -> Value | None:
        value = self._expander.value(redirect.target, state)
        if redirect.operator == "<":
            return self.ledger.read(resolve(value.text, state.cwd), "A redirection")
        if redirect.operator == "<&":
            return None
        return value

    def _output(self, redirect: Redirect, state: ShellState) -> str:
        target = self._expander.value(redirect.target, state).text
        if redirect.operator == ">&" and (target.rstrip("-").isdecimal() or target == "-"):
            return "/dev/stdout" if target == "1" else "/dev/stderr"
        path = resolve(target, state.cwd)
        self.ledger.touch("write", path, "A redirection")
        return path

    def _command(self, command: Command, state: ShellState, stdin: Value | None, stdout: Stream) -> list[ShellState]:
        words = command.words
        if words and bare_text(words[0]) in _DECLARATIONS and any(map(_is_assignment, words)):
            for word in words[1:]:
                state = self._assigned(word, state)
            return [state]
        assigned = state
        start = 0
        while start < len(words) and _is_assignment(words[start]):
            assigned = self._assigned(words[start], assigned)
            start += 1
        fields = self._expander.fields(_with_default_program(words[start:], state), state)
        if not fields:
            if stdin and not words:  # $(<file)
                stdout.write(stdin)
            return [assigned]
        states = self.run_call(ProgramCall.of(fields, assigned, stdin, stdout))
        if start:  # Assignments in front of a program last only as long as it does.
            lasting = [(name, state.variables.get(name, Value(UNKNOWN))) for name in _changed(state, assigned)]
            states = [after._replace(variables=after.variables | dict(lasting)) for after in states]
        return states

    def _assigned(self, word: Word, state: ShellState) -> ShellState:
        first = word[0]
        match = _ASSIGNMENT.match(first.text) if isinstance(first, Characters) else None
        if not match:
            self._expander.value(word, state)
            return state
        name, index, appends = match.groups()
        self._spend(len(state.variables) // 8)
        value = self._expander.value((Characters(match.string[match.end() :], False), *word[1:]), state)
        if appends or index:
            is_item = index or (len(word) > 1 and isinstance(word[1], Array))
            value = joined([state.variables.get(name, Value(UNKNOWN)), value], NEXT_ITEM if is_item else "")
        return state.assign(name, value)

    def _substitute(self, substitution: Substitution, state: ShellState) -> Value:
        stdin = self._stdin
        output = self._terminal if substitution.opener == ">" else Stream()
        self._walk(substitution.body, state, Value(UNKNOWN) if substitution.opener == ">" else stdin, output)
        self._stdin = stdin
        if substitution.opener == ">":
            return Value("/dev/stderr")
        value = output.value()
        if substitution.opener == "<":
            return Value(self.ledger.pipe_holding(value))
        if not output.pieces:
            return Value(UNKNOWN)
        return Value(value.text.rstrip("\n"), value.origins)


def _is_assignment(word: Word) -> bool:
    first = word[0]
    return type(first) is Characters and "=" in first.text and not first.quoted and bool(_ASSIGNMENT.match(first.text))


def _with_default_program(words: list[Word], state: ShellState) -> list[Word]:
    """In `${PYTHON:-python3} x.py`, the default says what kind of program runs."""
    if words and len(words[0]) == 1:
        first = words[0][0]
        if (
            isinstance(first, Parameter)
            and first.operator == ":-"
            and first.operand
            and first.name not in state.variables
        ):
            return [first.operand, *words[1:]]
    return words


def _changed(before: ShellState, after: ShellState) -> list[str]:
    return [name for name, value in after.variables.items() if before.variables.get(name) != value]


def _merged(states: list[ShellState]) -> list[ShellState]:
    if len(states) == 1:
        return states
    distinct: list[ShellState] = []
    for state in states:
        if state not in distinct:
            distinct.append(state)
        if len(distinct) > _MOST_STATES:
            return [_common(states)]
    return distinct


def _common(states: list[ShellState]) -> ShellState:
    """One state that allows for all of them: what they disagree on is unknown."""
    variables = {}
    for name in {name for state in states for name in state.variables}:
        values = [state.variables.get(name, Value(UNKNOWN)) for state in states]
        variables[name] = values[0] if len(set(values)) == 1 else Value(UNKNOWN, joined(values, "").origins)
    folders = {state.cwd for state in states}
    return ShellState(folders.pop() if len(folders) == 1 else UNKNOWN, variables)
