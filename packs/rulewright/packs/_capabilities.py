"""What a pack asks for beyond reading the output. It is worked out from the content, never from the pack's word."""

import shlex
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from rulewright._core.errors import RulewrightError
from rulewright._core.references import origin_of
from rulewright.security._credentials import require_reference

if TYPE_CHECKING:
    from rulewright.packs._pack import Pack

CODE = "code"

_IN_WORDS = {
    CODE: "run its own Python code, with all of your rights",
    "model": "download and run the model {}",
    "feed": "fetch a feed from {}",
    "credential": "send your secret {reference!r} to {origin}",
    "file": "read the file {} as a feed",
}


def capabilities(pack: "Pack") -> list[str]:
    asked = {CODE for each in pack.family() if each.source.plugins}
    return sorted(asked | {f"model:{name}" for name in _models(pack)} | set(_feed_reach(pack)))


def in_words(capability: str) -> str:
    kind, _, target = capability.partition(":")
    if kind == "credential":
        origin, _, reference = target.partition(" ")
        return _IN_WORDS[kind].format(origin=origin, reference=reference)
    return _IN_WORDS[kind].format(target) if kind in _IN_WORDS else capability


def reach_in_words(asked: Collection[str]) -> str:
    return "; ".join(map(in_words, asked)) or "read the output, and nothing else"


def grant_command(pack: str, asked: Collection[str]) -> str:
    return shlex.join(["rulewright", "trust", "grant", pack, *(["--allow-code"] if CODE in asked else [])])


def pull_flags(fingerprints: Iterable[str], asked: Collection[str]) -> list[str]:
    """What lets `pull` take a pack from these keys without a question."""
    flags = [word for each in dict.fromkeys(fingerprints) for word in ("--trust", each)]
    if CODE in asked:
        flags.append("--allow-code")
    if set(asked) - {CODE}:
        flags.append("--grant")
    return flags


def require_grants(pack: "Pack", granted: Collection[str], *, allow_code: bool, offline: bool = False) -> None:
    """A folder's author has chosen its reach. Native code always needs a yes, and from an archive a signature too.

    `offline` is for running the pack's cases, which read no feed from outside the pack and so need no grant for one.
    """
    asked = capabilities(pack)
    if CODE in asked and any(each.source.plugins and each.standing == "unverified" for each in pack.family()):
        message = "It has native Python plugins, which run only from an archive with a trusted signature."
        raise RulewrightError(message, code="grant.unsigned-code", where=pack.origin)
    if CODE in asked and not allow_code and (pack.standing == "own" or CODE not in granted):
        hint = "If you have read that code and trust it, pass --allow-code (allow_code=True)."
        raise RulewrightError(f"It asks to {in_words(CODE)}.", code="grant.code", where=pack.origin, hint=hint)
    _require_reach(pack, granted, offline)


def _require_reach(pack: "Pack", granted: Collection[str], offline: bool) -> None:
    if pack.standing == "own":
        from rulewright.packs._trust import read_trust

        # Extending a stranger's pack is no grant to it.
        for parent in pack.parents:
            _require_reach(
                parent, () if parent.standing == "own" else read_trust().grants.get(parent.digest, ()), offline
            )
        return
    unneeded = {CODE, *granted, *(_feed_reach(pack) if offline else ())}
    if missing := [each for each in capabilities(pack) if each not in unneeded]:
        typed = pack.name if pack.standing == "locked" else pack.origin
        hint = f"To allow that: {grant_command(typed, capabilities(pack))}"
        if pack.standing == "unverified":
            trust = f"rulewright trust add {pack.name.partition('/')[0]} KEY.pub"
            hint = f"Only an archive signed by a trusted key takes a grant. Start with: {trust}"
        message = f"It asks to {'; '.join(map(in_words, missing))}."
        raise RulewrightError(message, code="grant.missing", where=pack.origin, hint=hint)


def _feed_reach(pack: "Pack") -> Iterator[str]:
    """A credential is granted together with the origin that it goes to, so a new host is a new question."""
    for each in pack.family():
        for index, spec in enumerate(each.source.references):
            if spec.path is not None:
                yield f"file:{spec.path}"
            if spec.url is None:
                continue
            try:
                origin = origin_of(spec.url)
                if spec.token is not None:
                    require_reference(spec.token)  # A key pasted here must not reach a prompt or a lockfile.
                    yield f"credential:{origin} {spec.token}"
            except RulewrightError as error:
                error.where = each.locate(("references", index))
                raise
            yield f"feed:{origin}"


def _models(pack: "Pack") -> set[str]:
    """Each model that a rule could be given by the pack itself: directly, by a default, by `extends` or by a case."""
    family = list(pack.family())
    given = [spec.params.get("model") for each in family for spec in each.source.rules]
    links = [link for each in family for link in each.source.parents]
    given += [override.params.get("model") for link in links for override in link.override.values()]
    followed: set[str] = set()
    for value in given:
        if isinstance(value, dict) and isinstance(name := value.get("param"), str) and name not in followed:
            followed.add(name)
            for source in (each.source for each in family):
                given.append(source.params.get(name, {}).get("default"))
                given += [link.params.get(name) for link in source.parents]
                given += [case.params.get(name) for case in source.tests]
    return {value for value in given if isinstance(value, str)}
