"""`inspect`: every rule that a pack applies, with its settings, and any code."""

from collections.abc import Iterator
from typing import Any

import click

from rulewright._core import strictjson
from rulewright._core.values import counted
from rulewright.cli import options
from rulewright.cli.output import note, printable, show_json, show_table, styled
from rulewright.cli.pack_commands import identity

_OPTIONS = ("tool", "at", "scope", "when", "after", "on_fail", "message", "hint")


@click.command()
@click.argument("pack", metavar="[PACK_OR_REF]", default=".")
@options.param_option
@options.registry_option
@options.format_option
def inspect(pack: str, params: tuple[str, ...], registry: str | None, form: str) -> None:
    """Show a pack's rules, parameters, signer and code, without running it.

    The rules are shown as they apply in this project: inherited ones too, adapted, and with the parameters filled in.
    A reference such as acme/returns@1.2.0 is fetched, but nothing is trusted or installed.
    """
    from rulewright.packs._capabilities import reach_in_words
    from rulewright.packs._loader import project_params
    from rulewright.packs._params import check_given, read_typed
    from rulewright.registry._remote import open_anywhere

    found, warnings = open_anywhere(pack, registry)
    for warning in warnings:
        note(f"warning: {warning}")
    given = project_params(found.pack) | read_typed(found.pack, options.typed_params(params))
    described = found.in_full(check_given(found.pack, given))
    if form == "json":
        show_json(described)
        return
    click.echo(f"{styled(found.pack.title, bold=True)}\n{printable(described['description']).strip()}\n")
    facts = [
        *identity(found),
        ("Licence", described["license"]),
        ("Extends", ", ".join(dict.fromkeys(f"{each['name']} {each['version']}" for each in described["extends"]))),
        ("Requires", ", ".join(described["requires"])),
        ("Asks to", reach_in_words(described["capabilities"])),
        ("Tests", counted(described["tests"], "case")),
        *(("Feed", _shown(feed)) for feed in described["feeds"]),
        *(("Sandbox", _shown(sandbox)) for sandbox in described["sandboxes"]),
    ]
    show_table([fact for fact in facts if fact[1]])
    for rule in described["rules"]:
        click.echo(f"\n{styled(rule['id'], bold=True)}  {printable(_summary(rule, described['name']))}")
        show_table(_settings(rule), indent=2)
    if described["params"]:
        click.echo()
        show_table(_parameters(described), header=("Parameter", "Value", ""))
    for code in described["code"]:
        click.echo("\n" + styled(f"{code['file']} of {code['pack']}, which runs {code['runs']}", bold=True))
        # Python ends a line at a carriage return too, so one must not hide code behind a comment.
        for line in code["text"].replace("\r\n", "\n").replace("\r", "\n").rstrip("\n").split("\n"):
            click.echo(f"  | {printable(line)}".rstrip())


def _summary(rule: dict[str, Any], pack: str) -> str:
    parts = [rule["check"], rule["severity"]]
    if rule["pack"] != pack:
        parts.append(f"from {rule['pack']}")
    if not rule["on"]:
        switches = [f"{key}: {rule[key]}" for key in ("if_param", "unless_param") if key in rule]
        parts.append(f"OFF ({', '.join(switches)})")
    return ", ".join(parts)


def _settings(rule: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key in ("description", *_OPTIONS):
        if key in rule:
            yield key, _shown(rule[key])
    yield from ((f"with {name}", _shown(value)) for name, value in rule.get("with", {}).items())
    yield from ((f"fact {name}", _shown(fact)) for name, fact in rule["facts"].items())


def _parameters(described: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    for name, schema in described["params"].items():
        value = "required"
        if name in described["values"] or "default" in schema:
            value = strictjson.dump(described["values"].get(name, schema.get("default")))
        yield name, value, schema.get("description", "")


def _shown(value: Any) -> str:
    """On one line. A text with line breaks is quoted, so that it cannot pass for further settings."""
    if isinstance(value, str) and "\n" not in value.strip():
        return value.strip()
    return strictjson.dump(value)
