"""What a program prints, as far as its description tells."""

import re

from rulewright.checks._shell.ledger import ProgramCall
from rulewright.checks._shell.programs import UsageMatch
from rulewright.checks._shell.values import SOME_NAME, UNKNOWN, WHOLE_ENVIRONMENT, Origin, Value, joined


def output_of(call: ProgramCall, match: UsageMatch, shown: list[Value], project: str) -> Value:
    """`shown` holds the files that the program prints from. Without any, it prints from its input."""
    source = joined(shown, "") if shown else call.stdin or Value(UNKNOWN)
    operands = [value.text for value in match.having("text")]
    match match.prints:
        case "input":
            return _filtered(source, match)
        case "nothing":
            return _lines([UNKNOWN])
        case "setup":
            return _lines([""])
        case "name":
            return _lines([SOME_NAME])
        case "branch":
            return _lines([call.state.branch])
        case "project":
            return _lines([project])
        case "operands":
            return _lines(operands or ["*"])
        case "listing":
            return _lines([_listed(path, match.flags) for path in operands or ["."]])
        case "paths":
            return _lines(found_paths(match))
        case "temporary":
            return _lines([_temporary_path(operands, match.flags)])
        case "download":
            return download(call)
        case "credential":
            return Value(UNKNOWN, frozenset([Origin("credential", call.program)]))
        case "environment":
            variables = [Origin("variable", value.text) for value in match.having("variable")]
            return Value(UNKNOWN, frozenset(variables or [WHOLE_ENVIRONMENT]))
    return Value(UNKNOWN + "\n", source.origins)


def found_paths(match: UsageMatch) -> list[str]:
    """Stands for the files that a search finds below its folders."""
    return [f"{root.text}/{SOME_NAME}" for root in match.having("read") or [Value(".")]]


def download(call: ProgramCall) -> Value:
    return Value(UNKNOWN, frozenset([Origin("download", call.program)]))


def _lines(lines: list[str]) -> Value:
    return Value("".join(f"{line}\n" for line in lines))


def _filtered(source: Value, match: UsageMatch) -> Value:
    """`ls | grep log` gives only some names, and `env | grep NODE` only some variables."""
    patterns = match.having("pattern")
    if not patterns or "-v" in match.flags:
        return source
    if source.text == "*\n":
        return _lines([SOME_NAME])
    origins = source.origins
    if WHOLE_ENVIRONMENT in origins:
        words = re.findall(r"\w{2,}", joined(patterns, " ").text) or [""]
        origins = origins - {WHOLE_ENVIRONMENT} | {Origin("search", word) for word in words}
    if "-o" in match.flags:
        return Value(UNKNOWN + "\n", origins)
    return Value(source.text, origins)


def _listed(path: str, flags: set[str]) -> str:
    """What `ls` prints for an operand. Of a folder it prints the bare names, which then mean paths below the cwd."""
    if "-d" in flags or "*" in path:
        return path
    if path.strip("./") or ".." in path:
        return f"{path}\n{SOME_NAME}"
    return "*"


def _temporary_path(templates: list[str], flags: set[str]) -> str:
    name = re.sub("X{3,}", SOME_NAME, templates[0]) if templates else f"tmp.{SOME_NAME}"
    for flag in flags:
        if flag.startswith(("-p=", "--tmpdir=")):
            return f"{flag.partition('=')[2]}/{name}"
    if templates and not flags & {"-t", "--tmpdir"}:
        return name
    return f"/tmp/{name}"
