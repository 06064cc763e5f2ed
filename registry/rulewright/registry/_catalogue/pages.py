"""Rendering the pages. The hosted index and a folder use the same templates."""

import functools
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import msgspec
from markupsafe import Markup

from rulewright.packs._capabilities import capabilities, in_words, pull_flags
from rulewright.packs._lookup import find_pack, is_shipped
from rulewright.packs._pack import Pack
from rulewright.packs._plan import defaults_of, every_rule
from rulewright.registry._catalogue.editions import EditionProblem, PackEdition, Signed
from rulewright.registry._catalogue.readme import readme_html
from rulewright.registry._discovery import built_in_words
from rulewright.registry._listing import Listed
from rulewright.registry._references import current_version
from rulewright.security._keys import fingerprint

ASSETS = {"style.css": "text/css", "search.js": "text/javascript", "pack.js": "text/javascript"}

_TEMPLATES = Path(__file__).with_name("templates")
_FROM_A_PACK = "../../../"
_LONGEST_TEXT = 100_000
_LONGEST_LINE = 72
# These would make code or a setting read otherwise than it runs.
_DECEPTIVE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Card(NamedTuple):
    listed: Listed
    problems: Sequence[EditionProblem] = ()

    @property
    def words(self) -> str:
        """What a search finds it by."""
        listed = self.listed
        return f"{listed.name} {built_in_words(find_pack(listed.name)) if listed.built_in else listed.description}"


class Address(NamedTuple):
    """Where people reach the registry. If that is only a guess, the browser corrects it."""

    url: str
    is_known: bool


def list_page(cards: Sequence[Card], *, query: str = "", more: bool = False, static: bool = False) -> str:
    groups = {
        "In this registry": [card for card in cards if not card.listed.built_in],
        "Built in, with nothing to pull": [card for card in cards if card.listed.built_in],
    }
    return _render("list.html", root="", groups=groups, is_empty=not cards, query=query, more=more, static=static)


def pack_page(
    edition: PackEdition, versions: Sequence[Signed], vetting: dict[str, Any] | None, address: Address, *, private: bool
) -> str:
    own, *parents = edition.releases
    problems = own.problems
    for parent in parents:
        about = f"It extends {parent.index.name} {parent.version}."
        problems += [EditionProblem(each.label, f"{about} {each.text}") for each in parent.problems]
    asked = capabilities(edition.pack)
    if vetting is not None:
        vetting = _shown_vetting(vetting, asked, edition)
    keys = [fingerprint(release.index.key) for release in edition.releases]
    return _render(
        "pack.html",
        **_contents(edition.pack, edition.private),
        own=own,
        current=current_version(own.index),
        versions=versions,
        parents={parent.index.versions[parent.version].digest: parent for parent in parents},
        problems=problems,
        can_pull=all(problem.label == "yanked" for problem in problems),
        reference=shlex.quote(f"{own.index.name}@{own.version}"),
        address=address,
        registry=shlex.quote(address.url),
        flags=shlex.join(pull_flags(keys, asked)),
        vetting=vetting,
        is_private=private,
    )


@functools.cache
def built_in_page(name: str) -> str:
    return _render("pack.html", **_contents(find_pack(name), set()), own=None, parents={}, problems=[])


def missing_page(root: str, *, is_damaged: bool = False) -> str:
    return _render("missing.html", root=root, is_damaged=is_damaged)


def version_file(version: str) -> str:
    """The name of a version's page, beside its pack's index.html."""
    return f"version-{version}.html"


def asset(name: str) -> bytes:
    return (_TEMPLATES / name).read_bytes()


def _shown_vetting(vetting: dict[str, Any], asked: list[str], edition: PackEdition) -> dict[str, Any]:
    said_elsewhere = {f"It asks to {in_words(each)}." for each in asked}
    warnings = [line for line in vetting["warnings"] if line not in said_elsewhere]
    if edition.private and warnings:  # They can quote a parent's rules and feeds.
        warnings = ["There are warnings, which `rulewright vet` shows to those who may read its parents."]
    return vetting | {"warnings": warnings}


def _contents(pack: Pack, private: set[str]) -> dict[str, Any]:
    family = {each.digest: each for each in pack.family() if each.digest not in private}.values()
    declared = [schema for each in family for schema in each.source.params.values()]
    rules = every_rule(pack, defaults_of(pack), validate=False)
    files = list(_files(pack, list(family)))
    anchors = {file["name"]: file["id"] for file in files if file["pack"] is pack}
    readme = pack.files.get("README.md", b"").decode("utf-8-sig", errors="replace")
    return {
        "root": _FROM_A_PACK,
        "pack": pack,
        "hidden": list({each.digest: each for each in pack.family() if each.digest in private}.values()),
        "built_in": {each.digest for each in family if is_shipped(each)},
        "readme": readme_html(_plain(readme), anchors | {"README.md": "readme", "pack.yaml": "rules"}),
        "rules": [each for each in rules if each.pack.digest not in private],
        "params": {name: schema for name, schema in pack.params.items() if any(schema is each for each in declared)},
        "cases": [msgspec.to_builtins(case) for case in pack.source.tests],
        "files": files,
        "asks": [in_words(each) for each in capabilities(pack)],
        "requires": sorted({package for each in family for package in each.source.requires}),
    }


def _files(pack: Pack, family: list[Pack]) -> Iterator[dict[str, Any]]:
    """Its own files, and the code of what it extends."""
    for number, member in enumerate(reversed(family)):
        runs = dict.fromkeys(member.source.checks.values(), "isolated") | dict.fromkeys(
            member.source.plugins, "natively"
        )
        for position, (name, data) in enumerate(sorted(member.files.items())):
            if name in runs or (member is pack and name in ("LICENSE", *pack.source.file_names)):
                is_text = name in runs or b"\0" not in data
                text = data.decode("utf-8-sig", errors="replace") if is_text else None
                yield {
                    "id": f"file-{number}-{position}",
                    "pack": member,
                    "name": name,
                    "runs": runs.get(name),
                    "text": text,
                }


def _spelt(value: Any) -> str:
    """A text as it is, and other data as JSON."""
    text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False, default=str)
    is_nested = isinstance(value, dict) or (isinstance(value, list) and any(isinstance(each, dict) for each in value))
    if is_nested and _LONGEST_LINE < len(text) < _LONGEST_TEXT:
        text = json.dumps(value, ensure_ascii=False, indent=2, default=str)
    if len(text) > _LONGEST_TEXT:
        return f"{text[:_LONGEST_TEXT]}\n[{len(text) - _LONGEST_TEXT:,} more characters are not shown.]"
    return text


def _plain(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _DECEPTIVE.sub("\ufffd", value)
    return value


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_plain,
    )
    environment.filters.update(
        spelt=_spelt, version_file=version_file, fingerprint=fingerprint, data=msgspec.to_builtins
    )
    return environment


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
