"""Arguments and flags that several commands share, so that they are spelt and read in one way."""

import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.files import decode, read_bytes
from rulewright._core.limits import limit
from rulewright._core.rule import Rubric
from rulewright.cli.output import note

if TYPE_CHECKING:
    from rulewright.llm._judge_session import JudgeConfig

_OPENS_AN_OBJECT = re.compile(r"\s*\{(?![{%#])")  # Not a template's {{ or {%.

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)

format_option = click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="How to print the result."
)
param_option = click.option("--param", "params", multiple=True, metavar="K=V", help="Set a parameter of the pack.")
context_option = click.option(
    "--context", type=FILE, help="Facts for the rules: a JSON or YAML object, or a text or document as the source."
)
now_option = click.option(
    "--now",
    type=click.DateTime(["%Y-%m-%dT%H:%M:%S%z"]),
    metavar="TIME",
    help="The time that the rules see, such as 2026-03-10T12:00:00Z. Default: when the command starts.",
)
unwrap_option = click.option("--unwrap", is_flag=True, help="Take JSON or SQL out of a code fence or a lead-in first.")
db_option = click.option(
    "--db", metavar="FILE|URL", help="For SQL rules: a SQLite or DuckDB file, or a PostgreSQL URL. It is never changed."
)
key_option = click.option(
    "--key", type=FILE, metavar="PEM", help="A private key file, in place of RULEWRIGHT_SIGNING_KEY or the keychain."
)
registry_option = click.option(
    "--registry",
    metavar="DIR|URL",
    help="Default: RULEWRIGHT_REGISTRY, then registry in [tool.rulewright], then a folder in RULEWRIGHT_HOME.",
)
logs_option = click.option(
    "--logs",
    multiple=True,
    metavar="LOG",
    type=click.Path(exists=True, path_type=Path),
    help="A log, or a folder of them.",
)
tools_option = click.option(
    "--tools", type=FILE, help="The agent's tool definitions, as OpenAI, Anthropic or MCP has them."
)
allow_code_option = click.option("--allow-code", is_flag=True, help="Let this pack run its native Python plugins.")
allow_unsigned_option = click.option(
    "--allow-unsigned", is_flag=True, help="Accept an archive that is unsigned, or whose namespace has no trusted key."
)


def _built(context: click.Context, parameter: click.Parameter, path: Path) -> Path:
    if path.is_dir():
        hint = f"Make one with: rulewright build {shlex.quote(str(path))}"
        raise RulewrightError("This is a folder, not an archive.", code="usage", where=str(path), hint=hint)
    return path


archive_argument = click.argument("file", type=click.Path(exists=True, path_type=Path), callback=_built)


def judge_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets `judge_model`, `judge_base_url` and `judge_api_key_ref`, for `open_judge`."""
    for flag, metavar, text in (
        ("--judge-api-key-ref", "REF", "Its key, as env:NAME or keyring:SERVICE/NAME."),
        ("--judge-base-url", "URL", "Its OpenAI-compatible server."),
        ("--judge-model", "NAME", "The model that decides the pack's judge rules."),
    ):
        command = click.option(flag, metavar=metavar, help=text)(command)
    return command


def open_judge(model: str | None, base_url: str | None, api_key_ref: str | None, **more: Any) -> "JudgeConfig | None":
    if model is None:
        if base_url or api_key_ref or more:
            hint = "Name one with --judge-model."
            raise RulewrightError("The other --judge options need a judge.", code="usage", hint=hint)
        return None
    from rulewright.llm._judge_session import JudgeConfig

    return JudgeConfig(model, base_url=base_url, api_key_ref=api_key_ref, **more)


def open_pack(
    pack: str, params: Sequence[str] = (), *, allow_code: bool = False, allow_unsigned: bool = False
) -> Rubric:
    from rulewright.packs._loader import load_with_typed_params

    return load_with_typed_params(pack, typed_params(params), allow_code=allow_code, allow_unsigned=allow_unsigned)


def typed_params(params: Sequence[str]) -> dict[str, str]:
    for param in params:
        if "=" not in param:
            raise RulewrightError(f'"{param}" has no value.', code="usage", where="--param", hint="Write it as K=V.")
    return {name.strip(): value for name, _, value in (param.partition("=") for param in params)}


def pack_files(pack: str) -> list[Path]:
    """What no output may overwrite, whether PACK is an archive or a folder."""
    return [Path(pack), Path(pack, "pack.yaml")]


def read_context(path: Path | None) -> Mapping[str, Any] | str | None:
    if path is None:
        return None
    from rulewright._core.artifacts import DOCX, PPTX, XLSX, media_type_of

    data = read_bytes(path)
    suffix = path.suffix.lower()
    if media_type_of(path.name, data) in (DOCX, PPTX, XLSX, "application/pdf"):
        return _document_text(data, path)
    text = decode(data, str(path))
    if suffix in (".yaml", ".yml"):
        from rulewright.packs._safeyaml import load_yaml

        value = load_yaml(text, str(path))
    elif suffix == ".json" or (suffix not in (".jsonl", ".ndjson") and _OPENS_AN_OBJECT.match(text)):
        value = strictjson.load(text, str(path))
    else:
        return text
    return value if isinstance(value, Mapping) else {"source": value}


def _document_text(data: bytes, path: Path) -> str:
    from rulewright._core.artifacts import Artifact
    from rulewright.media._extract import extract_all

    (read,) = extract_all([Artifact.from_bytes(data, name=path.name)])
    if read.gaps:  # What was not read could contradict the reply.
        raise RulewrightError(
            " ".join(read.gaps), code="file.unreadable", where="--context", hint="A text file works too."
        )
    return read.body


def open_database(place: str | None) -> Any:
    if place is None:
        return None
    from rulewright.sandboxes import _databases as databases

    return databases.open_database(place)


def read_output(file: Path, name: str) -> str:
    most = limit("output_bytes")
    if str(file) != "-":
        data = read_bytes(file, most)
    else:
        if sys.stdin.isatty():
            note("Type or paste the reply, then press Ctrl-D.")
        data = sys.stdin.buffer.read(most + 1)
    if len(data) > most:
        return data.decode("latin-1")  # Unread, and still too long: every rule fails on its size.
    return decode(data, name)
