"""Working out what a word stands for."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from rulewright._core.regexes import lazy_regex
from rulewright.checks._shell.syntax import Array, Characters, Parameter, Part, Substitution, UnreadableScript, Word
from rulewright.checks._shell.values import NEXT_ITEM, SOME_NAME, UNKNOWN, Origin, ShellState, Value, joined

_BREAK = "\x03"
_BLANKS = str.maketrans(dict.fromkeys(" \t\n", _BREAK))
_BARE_BRACES = str.maketrans("{,}", "\x04\x05\x06")
_PLAIN_BRACES = str.maketrans("\x04\x05\x06", "{,}")
_ALTERNATIVES = lazy_regex("\x04([^\x04-\x06]*\x05[^\x04\x06]*)\x06")
_RANGE = lazy_regex(r"\{\w+\.\.\w+(?:\.\.\d+)?\}")
_TILDE = lazy_regex(r"(\w+=)?~([\w.+-]*)(?=/|$)")
_NAMES_AND_NUMBERS = frozenset(("$", "!", "?", "#", "RANDOM", "BASHPID", "PPID", "UID", "SECONDS", "USER", "HOSTNAME"))
_MOST_ALTERNATIVES = 1024


class Expander:
    """Expands words. `substitute` gives the text of a `$(...)`, and `spend` is told the size of each result."""

    def __init__(self, substitute: Callable[[Substitution, ShellState], Value], spend: Callable[[int], None]) -> None:
        self._substitute = substitute
        self._spend = spend

    def fields(self, words: list[Word], state: ShellState) -> list[Value]:
        """The arguments that the words become."""
        fields = []
        for word in words:
            first = word[0]
            if len(word) == 1 and type(first) is Characters and "~" not in first.text and "{" not in first.text:
                fields.append(Value(first.text))
            else:
                fields.extend(self._split(word, state))
        return fields

    def value(self, word: Word, state: ShellState) -> Value:
        """The word as one text, as on the right of an assignment."""
        value = joined([self._part(part, state, index == 0) for index, part in enumerate(word)], "")
        self._spend(len(value.text))
        return value

    def _split(self, word: Word, state: ShellState) -> list[Value]:
        pieces = []
        quoted = False
        for index, part in enumerate(word):
            piece = self._part(part, state, index == 0)
            if getattr(part, "quoted", True):
                quoted = True
            elif isinstance(part, Characters):
                piece = Value(_RANGE.sub(SOME_NAME, piece.text).translate(_BARE_BRACES))
            else:
                piece = Value(piece.text.translate(_BLANKS), piece.origins)
            pieces.append(piece)
        whole = joined(pieces, "")
        fields = []
        for text in self._alternatives(whole.text):
            if text.startswith("~") and "\x05" in whole.text:
                text = _with_home(text, state)
            fields.extend(text.replace(NEXT_ITEM, _BREAK).split(_BREAK))
        return [Value(text, whole.origins) for text in fields if text or (quoted and len(fields) == 1)]

    def _alternatives(self, text: str) -> list[str]:
        done: list[str] = []
        pending = [text]
        while pending:
            text = pending.pop()
            self._spend(len(text))
            if match := _ALTERNATIVES.search(text):
                options = reversed(match[1].split("\x05"))
                self._spend(len(text) * match[1].count("\x05"))
                pending.extend(text[: match.start()] + option + text[match.end() :] for option in options)
            else:
                done.append(text.translate(_PLAIN_BRACES))
            if len(done) > _MOST_ALTERNATIVES:
                raise UnreadableScript("The braces give too many words to follow.", "Use fewer.")
        return done

    def _part(self, part: Part, state: ShellState, first: bool) -> Value:
        if isinstance(part, Characters):
            if first and not part.quoted and "~" in part.text:
                return Value(_with_home(part.text, state))
            return Value(part.text)
        if isinstance(part, Parameter):
            return self._parameter(part, state)
        if isinstance(part, Substitution):
            return self._substitute(part, state)
        if isinstance(part, Array):
            return joined(self.fields(list(part.items), state), NEXT_ITEM)
        self.value(part.expression, state)
        return Value(SOME_NAME)

    def _parameter(self, parameter: Parameter, state: ShellState) -> Value:
        value = _variable(parameter.name, state)
        if not parameter.operator:
            return value
        operator = parameter.operator.lstrip(":")
        operand = self.value(parameter.operand, state)
        if operator == "length":
            return Value(SOME_NAME)
        if operator == "+":
            return operand
        if operator in ("-", "="):
            if not value.text:
                return operand
            if value.text == UNKNOWN:
                return Value(UNKNOWN, value.origins | operand.origins)
        if operator in ("-", "=", "?"):
            return value
        if operator == "other":
            return Value(UNKNOWN)
        return Value(_edited(value.text, operator, operand.text), value.origins)


def _variable(name: str, state: ShellState) -> Value:
    if name in state.variables:
        return state.variables[name]
    if name == "PWD":
        return Value(state.cwd)
    if name in _NAMES_AND_NUMBERS:
        return Value(SOME_NAME)
    return Value(UNKNOWN, frozenset([Origin("variable", name)]))


def _with_home(text: str, state: ShellState) -> str:
    match = _TILDE.match(text)
    if not match:
        return text
    variable = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(match[2])
    home = _variable(variable, state).text if variable else f"/home/{match[2]}"
    return (match[1] or "") + home + text[match.end() :]


def _edited(text: str, operator: str, pattern: str) -> str:
    """`${text%pattern}`, `${text#pattern}` or `${text/old/new}`."""
    if UNKNOWN in text or UNKNOWN in pattern or NEXT_ITEM in text or len(text) > 1024:
        return UNKNOWN
    if operator.startswith("/"):
        old, _, new = pattern.partition("/")
        if not old or old[0] in "#%" or any(wildcard in old for wildcard in "*?["):
            return UNKNOWN
        edited = text.replace(old, new, 1 if operator == "/" else -1)
    else:
        edited = _trimmed(text, operator, pattern)
    if edited != text and edited.endswith("*"):
        return edited[:-1] + SOME_NAME  # What is left of `*.txt` is some files' names, not every name.
    return edited


def _trimmed(text: str, operator: str, pattern: str) -> str:
    cuts = list(range(len(text) + 1))
    if operator in ("%", "##"):
        cuts.reverse()
    for cut in cuts:
        if operator.startswith("%") and fnmatchcase(text[cut:], pattern):
            return text[:cut]
        if operator.startswith("#") and fnmatchcase(text[:cut], pattern):
            return text[cut:]
    return text
