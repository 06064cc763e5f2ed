"""What a pack asks for beyond reading the output. It is worked out from the content, never from the pack's word."""

from collections.abc import Collection

from rulewright.core.errors import RulewrightError
from rulewright.packs.pack import Pack

CODE = "code"

_IN_WORDS = {
    CODE: "run its own Python code, with all of your rights",
    "model": "download and run the model {}",
}


def capabilities(pack: Pack) -> list[str]:
    asked = {CODE for each in pack.family() if each.source.plugins}
    return sorted(asked | {f"model:{name}" for name in _models(pack)})


def in_words(capability: str) -> str:
    kind, _, target = capability.partition(":")
    return _IN_WORDS.get(kind, capability).format(target) if kind in _IN_WORDS else capability


def require_grants(pack: Pack, granted: Collection[str], *, allow_code: bool) -> None:
    """A folder's author has chosen its reach. Native code always needs a yes, and from an archive a signature too."""
    asked = capabilities(pack)
    if CODE in asked and any(each.source.plugins and each.standing == "unverified" for each in pack.family()):
        message = "It has native Python plugins, which run only from an archive with a trusted signature."
        raise RulewrightError(message, code="grant.unsigned-code", where=pack.origin)
    if CODE in asked and not allow_code and (pack.standing == "own" or CODE not in granted):
        hint = "If you have read that code and trust it, pass --allow-code (allow_code=True)."
        raise RulewrightError(f"It asks to {in_words(CODE)}.", code="grant.code", where=pack.origin, hint=hint)
    if pack.standing != "own" and (missing := [each for each in asked if each != CODE and each not in granted]):
        hint = f"To allow that: rulewright trust grant {pack.name if pack.standing == 'locked' else pack.origin}"
        message = f"It asks to {'; '.join(map(in_words, missing))}."
        raise RulewrightError(message, code="grant.missing", where=pack.origin, hint=hint)


def _models(pack: Pack) -> set[str]:
    """Each model that a rule could be given by the pack itself: directly, by a default, by `extends` or by a case."""
    family = list(pack.family())
    given = [spec.params.get("model") for each in family for spec in each.source.rules]
    followed: set[str] = set()
    for value in given:
        if isinstance(value, dict) and isinstance(name := value.get("param"), str) and name not in followed:
            followed.add(name)
            for source in (each.source for each in family):
                given.append(source.params.get(name, {}).get("default"))
                given += [other.params.get(name) for other in (*source.parents, *source.tests)]
    return {value for value in given if isinstance(value, str)}
