"""What `find` finds, and what it does with it."""

from collections import deque

from rulewright.checks._shell.ledger import EffectLedger, ProgramCall
from rulewright.checks._shell.values import SOME_NAME, UNKNOWN, Value, resolve

_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-wholename")
_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


def follow_find(call: ProgramCall, ledger: EffectLedger) -> None:
    words = deque(call.arguments)
    while words and words[0].text in ("-H", "-L", "-P", "-E", "-x"):
        words.popleft()
    roots = []
    while words and not words[0].text.startswith(("-", "(", "!")):
        roots.append(words.popleft().text)
    selection = _Selection(roots or ["."])
    has_action = False
    negated = False
    while words:
        word = words.popleft().text
        if word in (*_NAME_TESTS, "-regex", "-iregex") and words:
            pattern = words.popleft().text
            if not negated:
                selection.narrow(pattern if word in _NAME_TESTS else SOME_NAME)
        elif not negated and (word == "-empty" or (word in ("-type", "-xtype") and words and words[0].text == "l")):
            selection.narrow(SOME_NAME)
        elif word in ("-fprint", "-fprint0", "-fprintf", "-fls") and words:
            ledger.touch("write", resolve(words.popleft().text, call.state.cwd), call.program)
        elif word in ("-delete", "-print", "-print0", "-printf", *_RUNS):
            has_action = True
            _act(word, words, selection.paths(), call, ledger)
        else:
            selection.structure(word, negated)
        negated = word in ("!", "-not")
    if not has_action:
        _act("-print", words, selection.paths(), call, ledger)


class _Selection:
    """The names that the tests so far let through. None stands for every name."""

    def __init__(self, roots: list[str]) -> None:
        self._roots = roots
        self._names: list[str] | None = None
        self._groups: list[tuple[list[str] | None, list[list[str] | None], bool]] = []
        """For each open parenthesis: the names before it, those of its finished alternatives, and its negation."""

    def narrow(self, pattern: str) -> None:
        segments = [segment for segment in pattern.split("/") if segment.strip("*.")]
        if UNKNOWN in pattern:
            self._names = self._names or [UNKNOWN]
        elif segments:
            self._names = ["/".join(segments)]

    def structure(self, word: str, negated: bool) -> None:
        if word == "(":
            self._groups.append((self._names, [], negated))
        elif word in ("-o", "-or", ",") and self._groups:
            self._groups[-1][1].append(self._names)
            self._names = self._groups[-1][0]
        elif word in ("-o", "-or", ","):
            self._groups.append((None, [self._names], False))
            self._names = None
        elif word == ")" and self._groups:
            before, alternatives, group_negated = self._groups.pop()
            alternatives.append(self._names)
            if group_negated or None in alternatives:
                self._names = before
            else:
                self._names = [name for names in alternatives for name in names or ()]

    def paths(self) -> list[str]:
        if self._names is None:
            return [f"{root.rstrip('/')}/*" for root in self._roots]
        return [f"{root.rstrip('/')}/{SOME_NAME}/{name}" for root in self._roots for name in self._names]


def _act(action: str, words: deque[Value], paths: list[str], call: ProgramCall, ledger: EffectLedger) -> None:
    if action == "-delete":
        for path in paths:
            ledger.delete(path, call)
    elif action == "-printf":
        call.stdout.write(Value(UNKNOWN + "\n"))
    elif action not in _RUNS:
        call.stdout.write(Value("".join(f"{path}\n" for path in paths)))
    else:
        command: list[Value] = []
        while words and (word := words.popleft()).text != ";":
            if word.text == "+" and command and command[-1].text == "{}":
                break
            command.append(word)
        for path in paths:
            state = call.state
            if action.endswith("dir"):
                folder, _, name = path.rpartition("/")
                state = state._replace(cwd=resolve(folder or "/", state.cwd))
                path = f"./{name}"
            filled = [Value(word.text.replace("{}", path), word.origins) for word in command]
            ledger.run_words(filled, call._replace(state=state))
