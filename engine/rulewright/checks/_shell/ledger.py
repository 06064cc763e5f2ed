"""The record of a script's effects, and of the files that it fills on the way."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from rulewright._core.regexes import lazy_regex
from rulewright.checks._shell.syntax import UnreadableScript
from rulewright.checks._shell.values import UNKNOWN, Effect, Origin, ShellState, Stream, Value, joined, resolve

_DEVICES = lazy_regex(r"/dev/(?:null|zero|u?random|tty|std(?:in|out|err)|fd/\d+)")
_SOCKETS = ("/dev/tcp/", "/dev/udp/")
_OTHER_LANGUAGE = lazy_regex(r"#!(?![^\n]*\b(?:ba|z|da|k)?sh\b)")


class ProgramCall(NamedTuple):
    """A program about to run, with its words expanded."""

    program: str
    words: list[Value]
    state: ShellState
    stdin: Value | None
    stdout: Stream

    @classmethod
    def of(cls, words: list[Value], state: ShellState, stdin: Value | None, stdout: Stream) -> "ProgramCall":
        return cls(words[0].text.rpartition("/")[2], words, state, stdin, stdout)

    @property
    def arguments(self) -> list[Value]:
        return self.words[1:]


class EffectLedger:
    """`run_script` and `run_call` follow what a program runs in turn."""

    def __init__(
        self,
        project: str,
        run_script: Callable[[Value, ProgramCall], list[ShellState]],
        run_call: Callable[[ProgramCall], list[ShellState]],
    ) -> None:
        self.project = project
        self.run_script = run_script
        self.run_call = run_call
        self.effects: dict[Effect, None] = {}
        self._files: dict[str, Value] = {}

    def add(self, effect: Effect) -> None:
        self.effects[effect] = None

    def run_words(self, words: list[Value], call: ProgramCall) -> list[ShellState]:
        """Follow a command that `call` runs."""
        if not words:
            return [call.state]
        return self.run_call(ProgramCall.of(words, call.state, call.stdin, call.stdout))

    def touch(self, access: str, path: str, program: str) -> None:
        if path.startswith(_SOCKETS):
            self.add(Effect("connect", path.split("/")[3], program))
        elif access == "delete" or not _DEVICES.fullmatch(path):
            self.add(Effect(access, path, program))

    def delete(self, target: str, call: ProgramCall) -> None:
        state = call.state
        self.touch("delete", resolve(target, state.cwd), call.program)
        if state.cwd_if_cd_failed and not target.strip("./*") and ".." not in target:
            reason = "if the cd before it fails"
            self.add(Effect("delete", resolve(target, state.cwd_if_cd_failed), call.program, reason))

    def read(self, path: str, program: str) -> Value:
        """What a file holds, which is known only if this script filled it."""
        self.touch("read", path, program)
        content = self._files.get(path, Value(UNKNOWN))
        return Value(content.text, content.origins | {Origin("file", path)})

    def store(self, path: str, content: Value, *, appends: bool = False) -> None:
        if path.startswith(_SOCKETS):
            self.expose("send", content.origins, path.split("/")[3])
        elif path != "/dev/null":
            self.expose("copy", content.origins, path)
            if content.text.strip(UNKNOWN + "\n"):
                self.add(Effect("store", content.text, detail=path))
            if appends and path in self._files:
                content = joined([self._files[path], content], "")
            self._files[path] = content

    def pipe_holding(self, content: Value) -> str:
        path = f"/dev/fd/{100 + len(self._files)}"
        self._files[path] = content
        return path

    def expose(self, how: str, origins: Iterable[Origin], destination: str = "") -> None:
        for origin in sorted(origins):
            if origin.kind != "download":
                self.add(Effect(how, origin.name, detail=destination, origin=origin))

    def runs_download(self, code: Value, program: str) -> bool:
        """Record it if the code to be run was downloaded."""
        for origin in code.origins:
            if origin.kind == "download":
                self.add(Effect("action", "run_download", program, program))
                return True
        return False

    def run_file(self, name: Value, call: ProgramCall, *, is_shell: bool = True) -> list[ShellState]:
        """Follow a script that this command wrote or fetched. Any other is the project's own, and is not opened."""
        if name.text.startswith(("http://", "https://")):  # deno, uv and npx fetch what they are to run.
            self.add(Effect("action", "run_download", call.program, name.text))
            return [call.state]
        path = resolve(name.text, call.state.cwd)
        content = self._files.get(path)
        if content is None or self.runs_download(content, call.program):
            return [call.state]
        if not is_shell or _OTHER_LANGUAGE.match(content.text):
            return [call.state]
        if not content.text.strip(UNKNOWN + "\n"):
            if path.startswith("/dev/fd/") and UNKNOWN in content.text:
                raise UnreadableScript(
                    "The command runs another program's output.", "Write out the commands themselves."
                )
            return [call.state]
        state = call.state.with_arguments(call.arguments).assign("0", name)
        return self.run_script(content, call._replace(state=state))
