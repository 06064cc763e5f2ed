"""The shell's own commands, and the few programs whose arguments are a language that programs.toml cannot describe."""

import posixpath
import re
from collections.abc import Callable

from rulewright._core.regexes import lazy_regex
from rulewright.checks._shell import patches
from rulewright.checks._shell.find import follow_find
from rulewright.checks._shell.ledger import EffectLedger, ProgramCall
from rulewright.checks._shell.values import (
    NEXT_ITEM,
    SOME_NAME,
    UNKNOWN,
    WHOLE_ENVIRONMENT,
    ShellState,
    Value,
    joined,
    resolve,
)
from rulewright.checks._shell.words import unescape

_FOLDER_STACK = "folder stack"
_CONVERSION = lazy_regex(r"%[-+ #\d.]*[a-zA-Z]")
_XARGS_VALUES = ("-n", "-P", "-L", "-s", "-E", "-d", "-a", "-I", "-J", "--max-args", "--max-procs", "--arg-file")


def _operands(call: ProgramCall) -> list[Value]:
    return [word for word in call.arguments if not word.text.startswith("-") or word.text == "-"]


def _cd(call: ProgramCall, ledger: EffectLedger) -> list[ShellState]:
    state = call.state
    operands = _operands(call)
    target = operands[0].text if operands else state.variables["HOME"].text
    stack = state.variables.get(_FOLDER_STACK, Value(UNKNOWN)).text
    if call.program == "pushd":
        state = state.assign(_FOLDER_STACK, Value(stack + NEXT_ITEM + state.cwd))
    elif call.program == "popd":
        stack, _, target = stack.rpartition(NEXT_ITEM)
        state = state.assign(_FOLDER_STACK, Value(stack or UNKNOWN))
    if target == "-":
        target = state.variables.get("OLDPWD", Value(UNKNOWN)).text
    state = state.assign("OLDPWD", Value(state.cwd))
    return [state._replace(cwd=resolve(target, state.cwd), cwd_if_cd_failed=None)]


def _pwd(call: ProgramCall, ledger: EffectLedger) -> None:
    call.stdout.write(Value(call.state.cwd + "\n"))


def _echo(call: ProgramCall, ledger: EffectLedger) -> None:
    words = call.arguments
    flags = ""
    while words and words[0].text in ("-n", "-e", "-E", "-ne", "-en"):
        flags += words.pop(0).text
    line = joined(words, " ")
    text = unescape(line.text) if "e" in flags else line.text
    call.stdout.write(Value(text if "n" in flags else text + "\n", line.origins))


def _printf(call: ProgramCall, ledger: EffectLedger) -> list[ShellState] | None:
    words = [word for word in call.arguments if word.text != "--"]
    if len(words) > 1 and words[0].text == "-v":
        return [call.state.assign(words[1].text, Value(UNKNOWN, joined(words, "").origins))]
    if not words:
        return None
    pending = [word.text for word in reversed(words[1:])]
    template = unescape(words[0].text)
    if len(template) * len(pending) > 100_000:
        call.stdout.write(Value(UNKNOWN, joined(words, "").origins))
        return None
    while True:
        text, conversions = _CONVERSION.subn(lambda _: pending.pop() if pending else "", template)
        call.stdout.write(Value(text))
        if not pending or not conversions:
            break
    call.stdout.write(Value("", joined(words, "").origins))
    return None


def _path_part(call: ProgramCall, ledger: EffectLedger) -> None:
    operands = _operands(call) or [Value(UNKNOWN)]
    path = operands[0].text
    if UNKNOWN in path:
        part = UNKNOWN
    elif call.program == "dirname":
        part = posixpath.dirname(path.rstrip("/") or "/") or "."
    elif call.program == "basename":
        part = posixpath.basename(path.rstrip("/"))
        if len(operands) > 1 and part.endswith(operands[1].text):
            part = part.removesuffix(operands[1].text).replace("*", SOME_NAME)
    else:
        part = resolve(path, call.state.cwd)
    call.stdout.write(Value(part + "\n"))


def _read(call: ProgramCall, ledger: EffectLedger) -> list[ShellState]:
    """One state for each line that may be read."""
    names = [word.text for word in call.arguments if word.text.isidentifier()] or ["REPLY"]
    source = call.stdin or Value(UNKNOWN)
    lines = list(dict.fromkeys(source.text.splitlines()))
    if call.program != "read":
        lines = [NEXT_ITEM.join(lines)]
    if len(names) > 1 or not 0 < len(lines) < 16:
        lines = [UNKNOWN]
    variables = [dict.fromkeys(names, Value(line, source.origins)) for line in lines]
    return [call.state._replace(variables=call.state.variables | each) for each in variables]


def _unset(call: ProgramCall, ledger: EffectLedger) -> list[ShellState]:
    state = call.state
    for name in _operands(call):
        state = state.assign(name.text, Value(UNKNOWN))
    return [state]


def _shift(call: ProgramCall, ledger: EffectLedger) -> list[ShellState]:
    every = call.state.variables.get("@", Value(UNKNOWN))
    remaining = [Value(text, every.origins) for text in every.text.split(NEXT_ITEM)[1:]]
    if call.arguments or not remaining:
        remaining = [Value(UNKNOWN)]
    return [call.state.with_arguments(remaining)]


def _set(call: ProgramCall, ledger: EffectLedger) -> list[ShellState] | None:
    texts = [word.text for word in call.arguments]
    if not texts:
        _print_environment(call)
    elif "--" in texts:
        return [call.state.with_arguments(call.arguments[texts.index("--") + 1 :])]
    elif texts[0][:1] in ("-", "+") and ("e" in texts[0] or "errexit" in texts):
        return [call.state._replace(stops_on_error=texts[0].startswith("-"))]
    return None


def _export(call: ProgramCall, ledger: EffectLedger) -> list[ShellState]:
    state = call.state
    if not _operands(call) and not any("f" in word.text.lower() for word in call.arguments):
        _print_environment(call)
    for word in _operands(call):
        name, equals, text = word.text.partition("=")
        if equals:
            state = state.assign(name, Value(text, word.origins))
    return [state]


def _print_environment(call: ProgramCall) -> None:
    call.stdout.write(Value(UNKNOWN, frozenset([WHOLE_ENVIRONMENT])))


def _env(call: ProgramCall, ledger: EffectLedger) -> None:
    words = call.arguments
    state = call.state
    # `env $(cat .env) program` only sets variables.
    while words and (words[0].text.startswith("-") or "=" in words[0].text or _is_from_a_file(words[0])):
        word = words.pop(0)
        name, equals, text = word.text.partition("=")
        if name in ("-u", "--unset", "-C", "--chdir", "-S", "--split-string") and not equals and words:
            text = words.pop(0).text
        if name in ("-C", "--chdir"):
            state = state._replace(cwd=resolve(text, state.cwd))
        elif name in ("-S", "--split-string"):
            ledger.run_script(joined([Value(text), *words], " "), call._replace(state=state))
            return
        elif equals:
            state = state.assign(name, Value(text, word.origins))
    if not words:
        _print_environment(call)
    ledger.run_words(words, call._replace(state=state))


def _is_from_a_file(word: Value) -> bool:
    return word.text == UNKNOWN and {origin.kind for origin in word.origins} == {"file"}


def _eval(call: ProgramCall, ledger: EffectLedger) -> list[ShellState]:
    return ledger.run_script(joined(call.arguments, " "), call)


def _source(call: ProgramCall, ledger: EffectLedger) -> list[ShellState] | None:
    if not call.arguments:
        return None
    name = call.arguments[0]
    if name.text == "/dev/stdin" and call.stdin:
        return ledger.run_script(call.stdin, call._replace(stdin=None))
    ledger.touch("read", resolve(name.text, call.state.cwd), call.program)
    return ledger.run_file(name, call._replace(words=call.arguments))


def _later(call: ProgramCall, ledger: EffectLedger) -> None:
    """`trap` and `alias` hold commands that run later."""
    scripts = _operands(call)[:1]
    if call.program == "alias":
        scripts = [Value(word.text.partition("=")[2], word.origins) for word in _operands(call)]
    for script in scripts:
        ledger.run_script(script, call)


def _xargs(call: ProgramCall, ledger: EffectLedger) -> None:
    words = call.arguments
    source = call.stdin or Value(UNKNOWN)
    placeholder = None
    by_line = False
    while words and words[0].text.startswith("-"):
        option = words.pop(0).text
        if option in _XARGS_VALUES and words:
            value = words.pop(0).text
        elif option.startswith("--"):
            option, _, value = option.partition("=")
        elif clustered := re.fullmatch(r"-[0rtp]*([Iida])(.*)", option):
            option = "-" + clustered[1]
            value = clustered[2] or (words.pop(0).text if words and option != "-i" else "")
        else:
            value = ""
        if option in ("-I", "-J", "-i", "--replace"):
            placeholder = value or "{}"
        elif option in ("-a", "--arg-file"):
            source = ledger.read(resolve(value, call.state.cwd), call.program)
        by_line = by_line or placeholder is not None or option in ("-0", "-0r", "-r0", "--null", "-d")
    texts = source.text.splitlines() if by_line else source.text.split()
    items = [Value(text, source.origins) for text in texts or [UNKNOWN]]
    words = words or [Value("echo")]
    inner = call._replace(stdin=None)
    if placeholder is None:
        ledger.run_words(words + items, inner)
        return
    for item in items:
        ledger.run_words([_replaced(word, placeholder, item) for word in words], inner)


def _parallel(call: ProgramCall, ledger: EffectLedger) -> None:
    words = call.arguments
    while words and words[0].text.startswith("-"):
        del words[: 2 if words[0].text in ("-j", "--jobs", "-n") else 1]
    texts = [word.text for word in words]
    items = (call.stdin or Value(UNKNOWN)).text.splitlines()
    if ":::" in texts:
        items = texts[texts.index(":::") + 1 :]
        texts = texts[: texts.index(":::")]
    template = " ".join(texts)
    if "{}" not in template:
        template += " {}"
    for item in items:
        ledger.run_script(Value(template.replace("{}", item)), call._replace(stdin=None))


def _replaced(word: Value, placeholder: str, item: Value) -> Value:
    if placeholder not in word.text:
        return word
    return Value(word.text.replace(placeholder, item.text), word.origins | item.origins)


def _apply_patch(call: ProgramCall, ledger: EffectLedger) -> None:
    patch = call.arguments[0] if call.arguments else call.stdin or Value(UNKNOWN)
    for effect in patches.effects_of(patch.text, call.state.cwd):
        ledger.add(effect)


BY_NAME: dict[str, Callable[[ProgramCall, EffectLedger], list[ShellState] | None]] = {
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("dirname", "basename", "realpath"), _path_part),
    **dict.fromkeys(("read", "mapfile", "readarray"), _read),
    **dict.fromkeys(("export", "declare"), _export),
    **dict.fromkeys(("source", "."), _source),
    **dict.fromkeys(("trap", "alias"), _later),
    "apply_patch": _apply_patch,
    "echo": _echo,
    "env": _env,
    "eval": _eval,
    "find": follow_find,
    "parallel": _parallel,
    "printf": _printf,
    "pwd": _pwd,
    "set": _set,
    "shift": _shift,
    "unset": _unset,
    "xargs": _xargs,
}
