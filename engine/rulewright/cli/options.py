"""Arguments and flags that several commands share, so that they are spelt and read in one way."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from rulewright.core import strictjson
from rulewright.core.errors import RulewrightError
from rulewright.core.files import read_text
from rulewright.core.rule import Rubric

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)

format_option = click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="How to print the result."
)
param_option = click.option("--param", "params", multiple=True, metavar="K=V", help="Set a parameter of the pack.")
context_option = click.option(
    "--context", type=FILE, help="Facts for the rules: a JSON or YAML object, or any other file as source text."
)
db_option = click.option("--db", type=FILE, help="A SQLite or DuckDB file for SQL rules. It is never changed.")
key_option = click.option(
    "--key", type=FILE, metavar="PEM", help="A private key file, in place of RULEWRIGHT_SIGNING_KEY or the keychain."
)
registry_option = click.option(
    "--registry", metavar="DIR|URL", help="A folder or a URL. Default: RULEWRIGHT_REGISTRY, or a folder in your home."
)
allow_code_option = click.option("--allow-code", is_flag=True, help="Let this pack run its native Python plugins.")
allow_unsigned_option = click.option("--allow-unsigned", is_flag=True, help="Accept an archive with no signature.")


def open_pack(
    pack: str, params: Sequence[str] = (), *, allow_code: bool = False, allow_unsigned: bool = False
) -> Rubric:
    from rulewright.packs.loading import load_with_typed_params

    for param in params:
        if "=" not in param:
            raise RulewrightError(f'"{param}" has no value.', code="usage", where="--param", hint="Write it as K=V.")
    typed = {name.strip(): value for name, _, value in (param.partition("=") for param in params)}
    return load_with_typed_params(pack, typed, allow_code=allow_code, allow_unsigned=allow_unsigned)


def read_context(path: Path | None) -> Mapping[str, Any] | str | None:
    if path is None:
        return None
    text, suffix = read_text(path), path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        from rulewright.packs.safeyaml import load_yaml

        value = load_yaml(text, str(path))
    elif suffix == ".json" or text.lstrip().startswith("{"):
        value = strictjson.load(text, str(path))
    else:
        return text
    return value if isinstance(value, Mapping) else {"source": value}


def open_database(path: Path | None) -> Any:
    if path is None:
        return None
    from rulewright.sandboxes.files import open_file

    return open_file(path)
