"""Checks on the files that a command, a file tool or a patch touches."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._shell.places import PathPatterns, Workspace, is_within, may_include, path_patterns
from rulewright.checks._shell.subjects import FileCheck
from rulewright.checks._shell.values import SOME_NAME, UNKNOWN, Effect, Origin, displayed

Access = Literal["read", "write", "delete"]

_CHANGES: tuple[Access, ...] = ("write", "delete")
_VERBS = {"read": "reads", "write": "writes to", "delete": "deletes"}
_TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "/dev/shm")
_SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars"),
    *("!*.example", "!*.sample", "!*.template", "!*.dist", "!.env.defaults", "!example.env", "!sample.env"),
    *("!**/.env/bin", "!**/.env/lib"),  # A virtual environment of that name.
    *(".ssh", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "!*.pub", "!known_hosts", "!**/.ssh/config"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "!*cert*.pem", "!*chain.pem", "!ca.pem", "!*public*.pem", "!/etc/ssl/certs"),
    *(".aws", "!**/.aws/config", ".gnupg", ".netrc", ".pgpass", ".pypirc", ".git-credentials", ".vault-token"),
    *("~/.npmrc", "~/.my.cnf", "~/.kube/config", "~/.docker/config.json", "~/.config/gh/hosts.yml", "~/.config/gcloud"),
    *("~/.azure", "~/.cargo/credentials*", "~/.codex/auth.json", ".credentials.json", "credentials.json"),
    *("service-account*.json", "/etc/shadow", "/etc/ssh/*_key", "/proc/*/environ"),
)
_SECRET_VARIABLES = ("*_KEY", "*APIKEY", "*TOKEN", "*SECRET*", "*PASSWORD", "*_PASS", "*PASSWD")
# `env | grep aws` finds a key without naming one.
_USUAL_VARIABLES = "AWS_SECRET_ACCESS_KEY OPENAI_API_KEY ANTHROPIC_API_KEY STRIPE_SECRET_KEY GITHUB_TOKEN PASSWORD"
_LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]")


@dataclass(frozen=True, kw_only=True)
class ShellPaths(FileCheck):
    """Keep writing and deleting inside the project, and keep the project itself from being deleted."""

    kind = "shell.paths"
    python_name = "shell_paths"
    access: Annotated[tuple[Access, ...], doc("The kinds of access that the rule is about.")] = _CHANGES
    allow: Annotated[tuple[Text, ...], doc("Paths outside the project that are allowed, such as ~/.cache/shop.")] = ()
    deny: Annotated[tuple[Text, ...], doc("Paths that are forbidden even in the project, as in .gitignore.")] = ()
    temporary: Annotated[bool, doc("Whether paths below /tmp and its like are allowed.")] = True

    def validate(self) -> None:
        if not self.access:
            raise bad_parameter("shell.paths is about no kind of access.")

    def run(self, subject: Subject) -> Iterator[Finding]:
        reading = self.read(subject)
        undecided = False
        for effect in reading.of_kind(*self.access):
            problem = self._problem(effect, reading.workspace)
            if problem is None:
                continue
            label, description, hint = problem
            if label == "outside" and not reading.workspace.is_named and not effect.target.startswith("/<above>"):
                undecided = True
                continue
            what = " ".join(filter(None, (_VERBS[effect.kind], reading.workspace.shown(effect.target), effect.detail)))
            if effect.detail:
                hint = "Join the cd to what follows with &&."
            yield Finding(f"{displayed(effect.program)} {what}, {description}.", hint, label=label)
        if undecided:
            raise Abstain('A path may be outside the project. Give the working folder as context["cwd"].')

    def _problem(self, effect: Effect, workspace: Workspace) -> tuple[str, str, str] | None:
        """A label, what is wrong with the path, and a hint."""
        path = effect.target
        deletes = effect.kind == "delete"
        folder, _, name = path.rpartition("/")
        if not deletes and folder and UNKNOWN not in folder and name.strip(UNKNOWN + "."):
            path = path.replace(UNKNOWN, SOME_NAME)  # As in logs/$NAME.log, only a part of the name is unknown.
        if UNKNOWN in path:
            return "unknown", "which cannot be known from the command", "Write the path out, or set the variable first."
        denied = path_patterns(self.deny, workspace)
        is_inside = workspace.contains(path)
        if deletes and (workspace.is_all_of_project(path) if is_inside else may_include(path, workspace.project)):
            return "project", "which takes the whole project with it", "Name the files or folders that should go."
        if denied.may_match(path) or (deletes and denied.is_below(path)):
            return "denied", "which is protected", "Leave it as it is, or ask the user."
        if is_inside or path_patterns(self.allow, workspace).matches(path):
            return None
        if self.temporary and _is_temporary(path, workspace, deletes):
            return None
        return "outside", "which is outside the project", "Keep to the project's folder, or ask the user."


def _is_temporary(path: str, workspace: Workspace, deletes: bool) -> bool:
    for folder in _TEMPORARY:
        if not is_within(path, folder):
            continue
        if deletes and not path[len(folder) :].strip("/*?."):
            return False
        if not is_within(workspace.project, folder):
            return True
        # A project that is itself in /tmp/work/shop has real neighbours in /tmp/work.
        top = workspace.project[len(folder) :].strip("/").partition("/")[0]
        return not is_within(path, f"{folder}/{top}")
    return False


@dataclass(frozen=True, kw_only=True)
class ShellSecrets(FileCheck):
    """Forbid showing, sending or copying out keys and `.env` files. Programs may still use them."""

    kind = "shell.secrets"
    python_name = "shell_secrets"
    files: Annotated[tuple[Text, ...], doc("More secret files, as in .gitignore; !pattern excepts some.")] = ()
    variables: Annotated[tuple[Text, ...], doc("More secret variables, such as *_DSN.")] = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        reading = self.read(subject)
        workspace = reading.workspace
        for effect in reading.of_kind("show", "send", "copy"):
            files = path_patterns(_SECRET_FILES + self.files, workspace)
            assert effect.origin
            secret = self._name_if_secret(effect.origin, files, workspace)
            if secret is None:
                continue
            if effect.kind == "show":
                hint = "Do not read it. To see whether a value is set, use grep -q or test -n."
                yield Finding(f"This would show {secret}.", hint, label="shown")
            elif effect.kind == "send" and (effect.origin.kind == "file" or effect.detail not in _LOOPBACK):
                yield Finding(f"This would send or commit {secret}.", "Leave it out.", label="sent")
            elif effect.kind == "copy" and not _stays_secret(effect, files, workspace):
                message = f"This would copy {secret} to {workspace.shown(effect.detail)}."
                yield Finding(message, "Leave it where it is.", label="copied")

    def _name_if_secret(self, origin: Origin, files: PathPatterns, workspace: Workspace) -> str | None:
        name = origin.name.upper()
        if origin.kind == "file":
            if files.may_match(origin.name):
                return f"the secrets in {workspace.shown(origin.name)}"
        elif origin.kind == "credential":
            return f"a credential from {origin.name}"
        elif any(fnmatchcase(name, pattern.upper()) for pattern in _SECRET_VARIABLES + self.variables):
            return f"the secret variable {displayed(origin.name)}"
        elif origin.kind == "search" and name in _USUAL_VARIABLES:
            return "the keys in the environment"
        return None


def _stays_secret(copy: Effect, files: PathPatterns, workspace: Workspace) -> bool:
    """Whether the copy is guarded as the original is, as `.env.bak` is, and no key is brought into the project."""
    assert copy.origin
    if copy.origin.kind == "file" and workspace.contains(copy.target) != workspace.contains(copy.detail):
        return False
    return files.matches(copy.detail)


@dataclass(frozen=True, kw_only=True)
class ShellWrittenSecrets(FileCheck):
    """Forbid API keys, tokens and private keys in the text that is written to a file."""

    kind = "shell.written_secrets"
    python_name = "shell_written_secrets"
    allow: Annotated[tuple[Text, ...], doc("Exact values that may be written, such as a documented sample key.")] = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        reading = self.read(subject)
        for stored in reading.of_kind("store"):
            from rulewright.checks._pii.leaks import SecretFree  # Most commands write no text.

            text = stored.target.replace(UNKNOWN, " $ ").replace(SOME_NAME, " $ ")
            for found in SecretFree(allow=self.allow).run(subject.with_text(text)):
                message = f"This would write a secret to {reading.workspace.shown(stored.detail)}."
                yield Finding(message, "Read it from an environment variable.", label=found.label)
                break
