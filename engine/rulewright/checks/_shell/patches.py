"""The files that a patch changes: in the `*** Begin Patch` form of `apply_patch`, or as a unified diff."""

from rulewright._core.regexes import lazy_regex
from rulewright.checks._shell.syntax import UnreadableScript
from rulewright.checks._shell.values import Effect, resolve

_PROGRAM = "The patch"
_HEADER = lazy_regex(r"\s*\*\*\* (Add File|Update File|Delete File|Move to):\s*(.*\S)")
_GIT_HEADER = lazy_regex(r"(?:rename|copy) (from|to) (.+)")


def effects_of(patch: str, cwd: str) -> list[Effect]:
    effects = []
    added: dict[str, list[str]] = {}
    path = ""
    lines = patch.replace("\r\n", "\n").split("\n")
    is_unified = "*** Begin Patch" not in patch
    for previous, line in zip(["", *lines], lines, strict=False):
        if header := _HEADER.match(line):
            if header[1] == "Move to":
                effects.append(Effect("delete", path, _PROGRAM))
            path = resolve(header[2], cwd)
            effects.append(Effect("delete" if header[1] == "Delete File" else "write", path, _PROGRAM))
        elif is_unified and line.startswith("+++ ") and previous.startswith("--- "):
            path = _diff_path(line, cwd)
            if path == "/dev/null":
                effects.append(Effect("delete", _diff_path(previous, cwd), _PROGRAM))
            else:
                effects.append(Effect("write", path, _PROGRAM))
        elif is_unified and (header := _GIT_HEADER.match(line)):
            access = "write" if header[1] == "to" else "delete"
            effects.append(Effect(access, resolve(header[2].strip('"'), cwd), _PROGRAM))
        elif line.startswith("+"):
            added.setdefault(path, []).append(line[1:])
    if not effects:
        raise UnreadableScript(
            "The patch names no file.", 'Give a unified diff, or lines such as "*** Update File: path".'
        )
    return effects + [Effect("store", "\n".join(text), _PROGRAM, path) for path, text in added.items()]


def _diff_path(line: str, cwd: str) -> str:
    name = line[4:].partition("\t")[0].strip().strip('"')
    if name.startswith(("a/", "b/")):
        name = name[2:]
    return resolve(name, cwd)
