"""What programs may rely on: names, parameters, commands, flags, routes, kinds of checks, packs and limits.

`python -m tests.compatibility.promises` adds what is new to promises.json. It refuses while a promise is broken.
"""

import inspect
import json
import sys
import tempfile
from pathlib import Path

import click
from docs import surface

from rulewright import SessionStore
from rulewright._core.limits import DEFAULTS
from rulewright._frontends.server import app as server
from rulewright._frontends.server.access import ServerAccess
from rulewright._frontends.server.policies import Policies
from rulewright._host.describe import describe_check
from rulewright._host.host import BUILT_IN, GROUPS, default_host
from rulewright.cli.main import main
from rulewright.packs._lookup import built_in_names, find_pack
from rulewright.registry._server.app import create_app

FILE = Path(__file__).with_name("promises.json")


def promise(positional=(), accepts=(), requires=()):
    parts = {"positional": list(positional), "accepts": sorted(accepts), "requires": sorted(requires)}
    return {name: part for name, part in parts.items() if part}


def breaks(promised, present):
    """A line for each way in which a program written against `promised` could fail with `present`."""
    for name, old in promised.items():
        if (new := present.get(name)) is None:
            yield f"{name} is gone."
            continue
        if old.get("positional", []) != new.get("positional", [])[: len(old.get("positional", []))]:
            yield f"{name} no longer begins with {', '.join(old['positional'])}."
        yield from (f"{name} no longer takes {each}." for each in _only_in(old, new, "accepts"))
        yield from (f"{name} now requires {each}." for each in _only_in(new, old, "requires"))


def present():
    return dict(sorted([*_python(), *_commands(main, "rulewright"), *_routes(), *_providers(), *_packs(), *_limits()]))


def promised():
    return json.loads(FILE.read_text(encoding="utf-8"))


def _only_in(one, other, part):
    return [each for each in one.get(part, []) if each not in other.get(part, [])]


def _python():
    named = {f"{module}.{name}": value for module, names in surface.exports().items() for name, value in names.items()}
    results = surface.results()
    for name, value in (named | results).items():
        yield name, _call(None if name in results else surface.signature(value))
        for member, method in (surface.members(value) if inspect.isclass(value) else {}).items():
            yield f"{name}.{member}", _call(surface.signature(method))


def _call(signature):
    parameters = signature.parameters.values() if signature else ()
    named = [each for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    starred = [each for each in parameters if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return promise(
        [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)],
        [*(each.name for each in named), *("*" if each.kind is each.VAR_POSITIONAL else "**" for each in starred)],
        [each.name for each in parameters if each.default is each.empty and each not in starred],
    )


def _commands(command, name):
    options = [each for each in command.params if isinstance(each, click.Option)]
    flags = [flag for each in options for flag in (*each.opts, *each.secondary_opts)]
    choices = [f"{each.opts[0]} {choice}" for each in options for choice in getattr(each.type, "choices", ())]
    arguments = [each.name for each in command.params if each not in options]
    yield f"$ {name}", promise(arguments, flags + choices, [each.opts[0] for each in command.params if each.required])
    context = click.Context(command)
    for part in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _commands(command.get_command(context, part), f"{name} {part}")


def _routes():
    with tempfile.TemporaryDirectory() as folder:
        yield from _operations("", create_app(Path(folder), per_minute=1).openapi())
    nothing = Policies(list, mode="enforce", store=SessionStore(), approval_seconds=1)
    yield from _operations("serve: ", server.create_app(nothing, ServerAccess()).openapi())


def _operations(prefix, api):
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            fields = {each["name"]: each["required"] for each in operation.get("parameters", ())}
            for content in operation.get("requestBody", {}).get("content", {}).values():
                body = _schema(api, content)
                fields |= {name: name in body.get("required", ()) for name in body["properties"]}
            name = f"{prefix}{method.upper()} {path}"
            yield name, promise((), fields, filter(fields.get, fields))
            if prefix and (answer := operation["responses"]["200"].get("content")):
                yield f"{name} answers", promise((), _schema(api, answer["application/json"])["properties"])


def _schema(api, content):
    return api["components"]["schemas"][content["schema"]["$ref"].rpartition("/")[2]]


def _providers():
    host = default_host()
    for group in GROUPS:
        for name in (name for name in host.names(group) if host.provider(group, name).plugin == BUILT_IN):
            schema = describe_check(host, name)["parameters"] if group == "checks" else {}
            yield f"{group}: {name}", promise((), schema.get("properties", ()), schema.get("required", ()))


def _packs():
    for pack in map(find_pack, built_in_names()):
        required = [name for name, schema in pack.params.items() if "default" not in schema]
        yield f"packs: {pack.name}", promise((), pack.params, required)


def _limits():
    return [(f"RULEWRIGHT_MAX_{name.upper()}", {}) for name in DEFAULTS]


if __name__ == "__main__":
    now = present()
    if broken := list(breaks(promised(), now)):
        sys.exit("\n".join(broken))
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in now.items())
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
