"""`NS/NAME@REF`, where REF is a version, a tag, a range or a digest."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from rulewright._core.errors import RulewrightError, suggest
from rulewright.packs._scaffold import require_name
from rulewright.registry._index import Index

_SHORTHAND = re.compile(r"([\^~]?)(\d{1,9}(?:\.\d{1,9}){0,2})(\.[x*])?")


def split_reference(reference: str) -> tuple[str, str | None]:
    name, _, selector = reference.partition("@")
    require_name(name)
    return name, selector.strip() or None


def choose_version(index: Index, selector: str | None) -> str:
    """Without a selector, the tag `latest` or else the highest version. Only a version or digest finds a yanked one."""
    if selector in index.versions:
        return str(selector)
    for version, release in index.versions.items():
        if selector in (release.digest, release.bundle):
            return version
    available = [version for version in newest_first(index) if index.versions[version].yanked is None]
    tagged = index.tags.get(selector or "latest")
    if tagged in available:
        return str(tagged)
    if tagged and selector:
        message = f'The tag "{selector}" points at {tagged}, which is yanked.'
        raise RulewrightError(message, code="registry.yanked", where=index.name, hint="Name a version.")
    wanted = _range(selector) if selector not in (None, "latest", "*") else SpecifierSet()
    if wanted is not None:
        matching = list(wanted.filter(version for version in available if _ordered(version)))
        if choices := matching or (available if not wanted else []):
            return choices[0]
        if selector and any(wanted.filter(version for version in index.versions if _ordered(version))):
            message = f'Every version that matches "{selector}" is yanked.'
            hint = f"Name another, as in {index.name}@{available[0]}." if available else None
            raise RulewrightError(message, code="registry.no-version", where=index.name, hint=hint)
    message = f'No version matches "{selector}".' if selector else "Every version is yanked."
    hint = suggest(selector, [*available, *index.tags])
    raise RulewrightError(message, code="registry.no-version", where=index.name, hint=hint)


def newest_first(index: Index) -> list[str]:
    return sorted(index.versions, key=lambda version: (_ordered(version) or Version("0.dev0"), version), reverse=True)


def is_newer(version: str, than: str) -> bool:
    first = _ordered(version)
    second = _ordered(than)
    return first is not None and second is not None and first > second


def _ordered(version: str) -> Version | None:
    try:
        return Version(version)
    except InvalidVersion:
        return None


def _range(selector: str | None) -> SpecifierSet | None:
    """`>=1.2,<2` and `~=1.2` as in Python; `^1.2`, `~1.2` and `1.x` as in npm."""
    text = selector or ""
    if (short := _SHORTHAND.fullmatch(text)) and (short[1] or short[3] or short[2].count(".") < 2):
        parts = short[2].split(".")
        first_nonzero = next((at for at, part in enumerate(parts, 1) if int(part)), len(parts))
        fixed = {"^": first_nonzero, "~": 2, "": len(parts)}[short[1]]
        text = f">={short[2]},=={'.'.join(parts[:fixed])}.*"
    try:
        return SpecifierSet(re.sub(r"(?<=\w) +(?=[<>=!])", ",", text))
    except InvalidSpecifier:
        return None


def current_version(index: Index) -> str:
    """The version to show for a repository, even if all are yanked."""
    try:
        return choose_version(index, None)
    except RulewrightError:
        return newest_first(index)[0]
