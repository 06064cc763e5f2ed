"""`load_pack`: a Rubric from a pack. It never uses the network."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.rule import Rubric
from rulewright._host.host import Host
from rulewright.packs._assembly import assemble
from rulewright.packs._capabilities import capabilities, require_grants
from rulewright.packs._lookup import PackName, find_pack
from rulewright.packs._native import host_for
from rulewright.packs._pack import Pack
from rulewright.packs._params import read_typed
from rulewright.packs._settings import read_settings
from rulewright.packs._trust import read_trust


def load_pack(
    name_or_path: PackName, /, *, allow_code: bool = False, allow_unsigned: bool = False, **params: Any
) -> Rubric:
    """Load a pack's rules, with values for its parameters.

    Args:
        name_or_path: A built-in name, a locked name, a source folder or an `.rlpack` archive.
        allow_code: Load a pack with native plugins, even though that has not been granted to its digest.
        allow_unsigned: Accept an archive that lacks a signature from a key trusted for its namespace.
        params: The pack's parameters.

    Example:
        from rulewright import load_pack

        rules = load_pack("support/reply", min_words=5)
    """
    return _load(find_pack(name_or_path, allow_unsigned=allow_unsigned is True), params, allow_code is True)


def load_with_typed_params(
    name: PackName, typed: Mapping[str, str], *, allow_code: bool, allow_unsigned: bool
) -> Rubric:
    """`load_pack` for a command line, where every value is text."""
    pack = find_pack(name, allow_unsigned=allow_unsigned)
    return _load(pack, read_typed(pack, typed), allow_code)


def load_sharing_params(
    names: Sequence[PackName], typed: Mapping[str, str], *, allow_code: bool, allow_unsigned: bool
) -> list[Rubric]:
    """`load_with_typed_params` for several packs. Each takes the parameters that it has."""
    packs = [find_pack(name, allow_unsigned=allow_unsigned) for name in names]
    known = {name for pack in packs for name in pack.params}
    for name in typed:
        if name not in known:
            message = f'None of the packs has a parameter "{name}".'
            raise RulewrightError(message, code="pack.parameter", hint=suggest(name, known))
    rubrics = []
    for pack in packs:
        own = {name: text for name, text in typed.items() if name in pack.params}
        rubrics.append(_load(pack, read_typed(pack, own), allow_code))
    return rubrics


def permitted_host(pack: Pack, *, allow_code: bool, offline: bool = False) -> Host:
    """The plugins that the pack may use, after making sure that it has been granted all that it asks for.

    `offline` is for running its cases, which fetch no feed and so need no grant for one.
    """
    if capabilities(pack):
        require_grants(pack, read_trust().grants.get(pack.digest, ()), allow_code=allow_code, offline=offline)
    return host_for(pack)


def project_params(pack: Pack) -> dict[str, Any]:
    """The values that the nearest pyproject.toml gives to the pack's parameters."""
    settings = read_settings()
    settings.refuse_near_misses(pack.name, pack.params)
    shared = {name: value for name, value in settings.params.items() if name in pack.params}
    return {**shared, **settings.packs.get(pack.name, {})}


def _load(pack: Pack, params: Mapping[str, Any], allow_code: bool) -> Rubric:
    given = {**project_params(pack), **params}
    return assemble(pack, given, permitted_host(pack, allow_code=allow_code))
