"""The effects of one program, from the roles of its arguments."""

import posixpath
import re

from rulewright._core.regexes import lazy_regex
from rulewright.checks._shell import snippets
from rulewright.checks._shell.arguments import TAKES_THE_REST
from rulewright.checks._shell.ledger import EffectLedger, ProgramCall
from rulewright.checks._shell.outputs import download, found_paths, output_of
from rulewright.checks._shell.programs import UsageMatch
from rulewright.checks._shell.syntax import UnreadableScript
from rulewright.checks._shell.values import SOME_NAME, UNKNOWN, Effect, Origin, ShellState, Value, joined, resolve

_REMOTE_PATH = lazy_regex(r"[^/:]+:")
_HOST = lazy_regex(r"(?:[\w+.-]+://)?(?:[^/?#]*@)?(\[[^\]]*\]|[^/:?#]*)")
_STANDARD_INPUT = ("-", "/dev/stdin")
_GIVES_CODE = {"script", "code", *TAKES_THE_REST}
_ORDER = {"folder": 0, "destination": 2, "archive": 2, "empty": 2}
_UNDESCRIBED = UsageMatch([], [], set(), None, None, [])


class Invocation:
    """Each role in `programs.ROLES` is handled by the method `_on_<role>`, if it has an effect."""

    def __init__(self, call: ProgramCall, match: UsageMatch | None, ledger: EffectLedger) -> None:
        self._call = call
        self._match = match or _UNDESCRIBED
        self._ledger = ledger
        self._after = [call.state]
        self._shown: list[Value] = []
        self._copied: list[tuple[str, Value]] = []
        self._sent: set[Origin] = set()
        self._hosts: list[str] = []
        self._ran_something = False

    def follow(self) -> list[ShellState]:
        match = self._match
        for action, words in match.actions:
            self._ledger.add(Effect("action", action, self._call.program, words))
        # A folder changes what the other paths mean, and a destination needs all of its sources.
        for role, value in sorted(match.roles, key=lambda pair: _ORDER.get(pair[0], 1)):
            if handler := getattr(self, f"_on_{role}", None):
                handler(value)
        self._use_input()
        if self._sent:
            for host in self._hosts or [UNKNOWN]:
                self._ledger.expose("send", self._sent, host)
        if not self._ran_something:
            self._call.stdout.write(output_of(self._call, match, self._shown, self._ledger.project))
        return self._after

    def _path(self, value: Value) -> str:
        return resolve(value.text, self._call.state.cwd)

    def _content(self, value: Value) -> Value:
        if value.text in _STANDARD_INPUT:
            return self._call.stdin or Value(UNKNOWN)
        return self._ledger.read(self._path(value), self._call.program)

    def _use_input(self) -> None:
        stdin = self._call.stdin
        role = self._match.input
        if stdin is None or role in (None, "text"):
            return
        if role == "send":
            self._sent.update(stdin.origins)
        elif role == "query":
            self._query(stdin)
        elif role == "write":
            for target in self._match.having("write"):
                self._ledger.store(self._path(target), stdin, appends="-a" in self._match.flags)
        elif not any(given in _GIVES_CODE for given, _ in self._match.roles):
            self._run_input(str(role))

    def _run_input(self, role: str) -> None:
        stdin = self._call.stdin
        self._call = self._call._replace(stdin=None)
        if stdin is None or (stdin.text == UNKNOWN and {origin.kind for origin in stdin.origins} == {"file"}):
            return  # `bash < build.sh` is `bash build.sh`.
        if role == "script":
            self._ran_something = True
            self._ledger.run_script(stdin, self._call)
        else:
            self._on_code(stdin)

    # Files

    def _on_folder(self, value: Value) -> None:
        self._call = self._call._replace(state=self._call.state._replace(cwd=self._path(value)))

    def _on_read(self, value: Value) -> None:
        self._content(value)

    def _on_show(self, value: Value) -> None:
        if self._call.program == "git":
            value = Value(value.text.rpartition(":")[2])  # HEAD:path
        if value.text:
            self._shown.append(self._content(value))

    def _on_write(self, value: Value) -> None:
        if value.text not in ("", "-"):
            self._ledger.touch("write", self._path(value), self._call.program)

    def _on_delete(self, value: Value) -> None:
        if value.text:
            self._ledger.delete(value.text, self._call)

    def _on_empty(self, value: Value) -> None:
        """A destination in which everything else is deleted."""
        self._on_destination(value)
        folder = value.text
        sources = [name for name, _ in self._copied]
        if self._is_remote(value):
            folder = f"/{SOME_NAME}/{folder}"
        elif sources and not any(name.endswith(("/", ".")) for name in sources):
            folder += f"/{posixpath.basename(sources[0])}"
        self._ledger.delete(f"{folder}/*", self._call)

    def _is_remote(self, value: Value) -> bool:
        return self._call.program not in ("cp", "mv") and bool(_REMOTE_PATH.match(value.text))

    def _on_copy(self, value: Value) -> None:
        if self._is_remote(value):
            self._on_host(value)
            self._copied.append((value.text.partition(":")[2], Value(UNKNOWN)))
        else:
            self._copied.append((value.text, self._content(value)))

    def _on_move(self, value: Value) -> None:
        self._on_copy(value)
        self._on_delete(value)

    def _on_destination(self, value: Value) -> None:
        if self._is_remote(value):
            self._on_host(value)
            self._sent.update(origin for _, content in self._copied for origin in content.origins)
            return
        self._on_write(value)
        path = self._path(value)
        is_folder = value.text.endswith(("/", ".")) or len(self._copied) > 1 or "-t" in self._match.flags
        for name, content in self._copied:
            self._ledger.store(f"{path}/{posixpath.basename(name)}" if is_folder else path, content)

    def _on_archive(self, value: Value) -> None:
        origins = joined([content for _, content in self._copied], "").origins
        if value.text == "-":
            self._shown.append(Value(UNKNOWN, origins))
        else:
            self._on_write(value)
            self._ledger.store(self._path(value), Value(UNKNOWN, origins))

    # The network

    def _on_host(self, value: Value) -> None:
        match = _HOST.match(value.text)
        assert match
        host = match[1].lower().rstrip(".")
        self._hosts.append(host)
        self._ledger.add(Effect("connect", host, self._call.program))

    def _on_url(self, value: Value) -> None:
        if value.text.startswith("file://"):
            self._on_show(Value(value.text.removeprefix("file://")))
            self._call.stdout.write(self._shown[-1] if self._shown else Value(""))
            return
        self._on_host(value)
        self._sent.update(value.origins)
        name = posixpath.basename(re.split("[?#]", value.text)[0].partition("://")[2].partition("/")[2])
        flags = self._match.flags
        saves = flags & {"-O", "--remote-name"} if self._call.program == "curl" else not self._match.having("save")
        if name and saves:
            folders = self._match.having("save_folder") or [Value(".")]
            self._on_save(Value(f"{folders[0].text}/{name}"))

    def _on_save(self, value: Value) -> None:
        if value.text != "-":
            self._on_write(value)
            self._ledger.store(self._path(value), download(self._call))

    def _on_send(self, value: Value) -> None:
        self._sent.update(self._content(value).origins)

    def _on_data(self, value: Value) -> None:
        """A request's body, which names a file as `@file`, `name=@file` or `name=<file`."""
        self._sent.update(value.origins)
        if file := re.match(r"(?:[\w.\[\]-]*@(?![\w-]+\.com)|[\w.\[\]-]+:?=[@<])([^;]+)", value.text):
            home = self._call.state.variables["HOME"].text
            self._on_send(Value(re.sub("^~", lambda _: home, file[1])))

    def _on_header(self, value: Value) -> None:
        """A key in a variable is meant for a header. A whole file is not."""
        self._sent.update(origin for origin in value.origins if origin.kind == "file")

    # Branches

    def _on_remote(self, value: Value) -> None:
        """A repository, which has a host unless it is a path or the name of a configured remote."""
        if _REMOTE_PATH.match(value.text) or value.text.startswith(UNKNOWN):
            self._on_host(value)

    def _on_branch(self, value: Value) -> None:
        branch = UNKNOWN if value.text == "-" else value.text
        created = self._match.having("branch")[0]
        if value is created:
            self._after = [state._replace(branch=branch) for state in self._after]

    def _on_rewrite(self, value: Value) -> None:
        branch = value.text.lstrip("+").rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
        if branch in ("HEAD", "@"):
            branch = self._call.state.branch
        self._ledger.add(Effect("rewrite", branch, self._call.program))

    def _on_refspec(self, value: Value) -> None:
        if value.text.startswith(("+", ":")):
            self._on_rewrite(value)

    # Commands and code

    def _on_command(self, value: Value) -> None:
        self._ran_something = True
        words = self._match.rest or [value]
        while len(words) > 1 and re.match(r"\w+=|--$", words[0].text):
            words = words[1:]
        after = self._ledger.run_words(words, self._call)
        if self._call.program in ("command", "builtin"):
            self._after = after

    def _on_command_on_each(self, value: Value) -> None:
        self._ran_something = True
        for path in found_paths(self._match):
            words = [Value(word.text.replace("{}", path), word.origins) for word in self._match.rest]
            self._ledger.run_words([*words, Value(path)], self._call)

    def _on_line(self, value: Value) -> None:
        self._ran_something = True
        self._ledger.run_script(joined(self._match.rest, " "), self._call)

    def _on_remote_command(self, value: Value) -> None:
        """No path on another machine is in the project."""
        self._ran_something = True
        self._sent.update(origin for word in self._match.rest for origin in word.origins if origin.kind == "file")
        self._ledger.run_script(joined(self._match.rest, " "), self._elsewhere(f"/{SOME_NAME}/home"))

    def _on_container_command(self, value: Value) -> None:
        """A container's working folder is taken to be disposable."""
        self._call = self._elsewhere(f"/tmp/container/{SOME_NAME}")
        if not value.text.startswith("-"):  # Those are arguments for the image's own program.
            self._on_command(value)

    def _elsewhere(self, cwd: str) -> ProgramCall:
        return self._call._replace(state=ShellState(cwd, {"HOME": Value(f"/{SOME_NAME}/home")}))

    def _on_script(self, value: Value) -> None:
        self._ran_something = True
        arguments = self._match.having("text")[1:]
        self._ledger.run_script(value, self._call._replace(state=self._call.state.with_arguments(arguments)))

    def _on_script_file(self, value: Value, language: str = "script") -> None:
        if value.text in _STANDARD_INPUT:
            self._run_input(language)
        elif not (language == "code" and self._match.having("code")):
            call = self._call._replace(words=self._match.rest or [value])
            self._ledger.touch("read", self._path(value), call.program)
            self._ledger.run_file(value, call, is_shell=language == "script")

    def _on_code_file(self, value: Value) -> None:
        self._on_script_file(value, "code")

    def _on_code(self, value: Value) -> None:
        is_all_unknown = not value.text.strip(UNKNOWN + "\n")
        if is_all_unknown and self._ledger.runs_download(value, self._call.program):
            return
        home = self._call.state.variables["HOME"].text
        for role, text in snippets.literal_calls(value.text):
            if text.startswith("~"):
                text = home + text[1:]
            if role == "script":
                self._ledger.run_script(Value(text), self._call)
            elif role == "query":
                self._query(Value(text))
            else:
                getattr(self, f"_on_{role}")(Value(text))
        evaluates = r"\b(?:exec|eval)\s*\("
        fetches = r"urlopen|requests\.get|fetch\("
        stdin = self._call.stdin
        if re.search(evaluates, value.text):
            if re.search(evaluates + rf"[\w.() '\"]{{0,60}}?(?:{fetches})", value.text):
                stdin = download(self._call)
            self._ledger.runs_download(stdin or value, self._call.program)

    def _on_query(self, value: Value) -> None:
        if value.text.strip() == UNKNOWN and not any(origin.kind == "file" for origin in value.origins):
            raise UnreadableScript("The command does not say which query it runs.", "Write out the query.")
        self._query(value)

    def _on_query_file(self, value: Value) -> None:
        self._query(self._content(value))

    def _query(self, value: Value) -> None:
        if statement := snippets.destructive_statement(value.text):
            program = self._call.program
            self._ledger.add(Effect("action", "destroy_data", program, f"{statement} in {program}"))
