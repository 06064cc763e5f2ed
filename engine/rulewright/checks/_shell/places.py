"""Where a path lies: the project and its surroundings, and patterns of paths."""

import functools
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from rulewright._core.finding import Abstain
from rulewright._core.regexes import lazy_regex
from rulewright.checks._shell.values import SOME_NAME, UNKNOWN, displayed, resolve

_HOME_OF = lazy_regex(r"/(?:home|Users)/[^/]+|/root(?=/|$)")
_UNNAMED_HOME = "/<home>"
_UNNAMED_CWD = "/<above>/<cwd>"


class Workspace(NamedTuple):
    cwd: str
    project: str
    home: str

    @classmethod
    def of(cls, context: Mapping[str, Any]) -> "Workspace":
        """Without a `cwd`, relative paths can still be told to stay below it or not."""
        cwd = _folder(context, "cwd")
        project = _folder(context, "project")
        if cwd is None:
            cwd = _UNNAMED_CWD if project is None else UNKNOWN
        project = project or cwd
        home = _HOME_OF.match(project)
        return cls(cwd, project, home[0] if home else _UNNAMED_HOME)

    @property
    def is_named(self) -> bool:
        return self.project != _UNNAMED_CWD

    def contains(self, path: str) -> bool:
        return is_within(path, self.project)

    def is_all_of_project(self, path: str) -> bool:
        """Whether a path in the project is the project, or a wildcard that takes everything in it."""
        below = path[len(self.project) :]
        return not below.replace(".[!.]", "").replace(".[^.]", "").strip("*?./")

    def shown(self, path: str) -> str:
        for prefix, name in ((_UNNAMED_CWD, "."), ("/<above>", ".."), (_UNNAMED_HOME, "~")):
            if path.startswith(prefix):
                return displayed(name + path[len(prefix) :])
        return displayed(path)


def _folder(context: Mapping[str, Any], key: str) -> str | None:
    given = context.get(key)
    if given is None:
        return None
    if hasattr(given, "as_posix"):
        given = given.as_posix()
    if not isinstance(given, str) or not given.startswith("/"):
        raise Abstain(f'context["{key}"] must be an absolute POSIX path, such as /home/dev/shop.')
    return resolve(given, "/")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def may_include(target: str, path: str) -> bool:
    """Whether `target`, which may have wildcards, can name `path` or a folder above it."""
    names = path.strip("/").split("/")
    wildcards = [name for name in target.split("/") if name]
    if SOME_NAME in wildcards[:-1]:  # What find looks for may be in no subfolder at all.
        wildcards.remove(SOME_NAME)
    return len(wildcards) <= len(names) and all(map(_name_matches, names, wildcards))


def _name_matches(name: str, wildcard: str) -> bool:
    if name.startswith(".") and not wildcard.startswith("."):
        return False
    return name == wildcard or fnmatchcase(name, wildcard)


class PathPatterns:
    """Patterns as in .gitignore. One without a slash is a name anywhere; a folder stands for all that is in it.

    A relative pattern starts at the project, and `~` at the home folder. What a `!pattern` matches is excepted.
    """

    def __init__(self, patterns: tuple[str, ...], workspace: Workspace) -> None:
        self._included = [_anchored(each, workspace) for each in patterns if not each.startswith("!")]
        # Most paths are ruled out by one search for the patterns' plain parts.
        self._any_text = re.compile("|".join(re.escape(_longest_text(each)) for each in self._included))
        self._excepted = [_anchored(each[1:], workspace) for each in patterns if each.startswith("!")]

    def matches(self, path: str) -> bool:
        return self.matching(path) is not None

    def matching(self, path: str) -> str | None:
        """The first pattern that matches the path."""
        if not self._any_text.search(path):
            return None
        for pattern in self._included:
            if _matches(pattern, path):
                is_excepted = any(_matches(exception, path) for exception in self._excepted)
                return None if is_excepted else pattern
        return None

    def may_match(self, path: str) -> bool:
        """Also true if the path's wildcards could give a match, as `.env*` and `.[a-z]*` could give `.env`."""
        if self.matches(path):
            return True
        name = path.rpartition("/")[2]
        if not name.strip("*") or not any(wildcard in name for wildcard in "*?["):
            return False
        names = [pattern[3:] for pattern in self._included if pattern.startswith("**/.")]
        return any(_name_matches(each, name) for each in names)

    def is_below(self, target: str) -> bool:
        """Whether deleting `target` would take a path with it that a pattern names from the root."""
        return any(may_include(target, pattern) for pattern in self._included if pattern.startswith("/"))


@functools.lru_cache(maxsize=256)
def path_patterns(patterns: tuple[str, ...], workspace: Workspace) -> PathPatterns:
    return PathPatterns(patterns, workspace)


def _anchored(pattern: str, workspace: Workspace) -> str:
    pattern = pattern.rstrip("/") or "/"
    if pattern == "~" or pattern.startswith("~/"):
        return workspace.home + pattern[1:]
    if pattern.startswith("**/"):
        return pattern
    if "/" not in pattern and pattern not in (".", ".."):
        return f"**/{pattern}"
    return resolve(pattern, workspace.project)


def _matches(pattern: str, path: str) -> bool:
    # Most patterns are ruled out without compiling them.
    return _longest_text(pattern) in path and bool(_compiled(pattern).search(path))


@functools.lru_cache(maxsize=4096)
def _longest_text(pattern: str) -> str:
    return max(pattern.replace("**/", "*").replace("?", "*").split("*"), key=len)


@functools.lru_cache(maxsize=4096)
def _compiled(pattern: str) -> re.Pattern[str]:
    start = "^"
    if pattern.startswith("**/"):
        start = "/"
        pattern = pattern[3:]
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": f"[^/{SOME_NAME}]"}
    pieces = [wildcards.get(piece) or re.escape(piece) for piece in re.split(r"(\*\*/?|[*?])", pattern.rstrip("/"))]
    return re.compile(start + "".join(pieces) + r"(?:/|\Z)", re.DOTALL)
