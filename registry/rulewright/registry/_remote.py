"""Looking at a pack wherever it is. One from a registry is held in memory: nothing is trusted, stored or locked."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rulewright._core.context import Context
from rulewright._core.errors import RulewrightError
from rulewright.packs._inspection import Examined, examine
from rulewright.packs._lookup import PackName, is_built_in
from rulewright.packs._pack import Pack
from rulewright.packs._rehearsal import Rehearsal
from rulewright.packs._signers import Signer
from rulewright.packs._source import NAME
from rulewright.packs._trust import namespace_of, read_trust
from rulewright.packs._vet import Vetting, vet
from rulewright.registry import _decisions as decisions
from rulewright.registry._downloads import Fetched, fetch_family
from rulewright.registry._transport import Location
from rulewright.registry._upgrade import find_target, locked_content
from rulewright.security._keys import fingerprint

if TYPE_CHECKING:
    from rulewright.traces._shares import Logs


def vet_pack(
    pack: PackName,
    *,
    against: PackName | None = None,
    allow_code: bool = False,
    registry: Location = None,
    logs: "Logs | None" = None,
    context: Context = None,
    sandbox: Any = None,
    tools: Sequence[str] = (),
) -> Vetting:
    """Report whether a pack is fit to depend on.

    Args:
        pack: A name, a folder, an archive or `NS/NAME@REF`.
        against: The version to compare it with. By default, the locked one.
        allow_code: Run its native plugins, which its cases may need.
        registry: Where to fetch from. With it, a locked name means what `pull` would fetch.
        logs: Conversations, as `load_traces` takes them, to check with both versions.
        context: Facts for the rules on those logs.
        sandbox: The database for SQL rules on those logs.
        tools: The names of the agent's tools, so that those which no rule guards are reported.

    Example:
        from rulewright.registry import vet_pack

        vetting = vet_pack("./returns")
    """
    examined, warnings = open_anywhere(pack, registry)
    try:
        earlier = _earlier(examined.pack, against, registry)
    except RulewrightError as error:
        if against or logs is not None:
            raise
        earlier = None
        warnings.append(f"It was not compared with the locked version. {error}")
    rehearsal = None if logs is None else Rehearsal(logs, context, sandbox)
    report = vet(examined, earlier=earlier, allow_code=allow_code is True, rehearsal=rehearsal, tools=tools)
    report.warnings += warnings
    return report


def open_anywhere(pack: PackName, registry: Location) -> tuple[Examined, list[str]]:
    """The pack, and what `pull` would warn of."""
    is_reference = isinstance(pack, str) and re.fullmatch(rf"{NAME}(@.*)?", pack)
    if not is_reference or is_built_in(pack):
        return examine(pack), []
    if os.path.exists(pack):  # noqa: PTH110
        local = examine(Path(pack) if registry else pack)
        # A folder that is named like its pack must not stand in for what a named registry has.
        if not registry or local.pack.name != pack:
            return local, []
    target = find_target(str(pack))
    if target.entry and pack == target.name and not registry:
        return examine(pack), []
    with target.connect(registry) as source:
        found, fetched = fetch_family(source, target.name, target.range)
    warnings = [line for each in fetched for line in _doubts(each, is_parent=each is not fetched[0])]
    return Examined(found, Signer("good", fingerprint(fetched[0].key))), list(dict.fromkeys(warnings))


def _earlier(pack: Pack, against: PackName | None, registry: Location) -> Pack | None:
    if against:
        is_fetched = isinstance(against, str) and "@" in against
        is_here = not is_fetched and (Path(against).exists() or _is_locked(against))
        return open_anywhere(against, None if is_here else registry)[0].pack
    if not _is_locked(pack.name):
        return None
    target = find_target(pack.name)
    assert target.entry is not None
    try:
        return examine(pack.name).pack
    except RulewrightError:  # It has not been synced yet, or its key is revoked.
        with target.connect(registry) as source:
            return locked_content(target.entry, target.lockfile, source)


def _is_locked(name: PackName) -> bool:
    is_name = isinstance(name, str) and re.fullmatch(NAME, name) and not is_built_in(name)
    return bool(is_name and find_target(str(name)).entry)


def _doubts(fetched: Fetched, *, is_parent: bool) -> Iterator[str]:
    index = fetched.index
    standing = decisions.key_standing(index, read_trust().keys_for(index.name))
    if standing != "trusted":
        others = " You trust another key for it." if standing == "changed" else ""
        yield f'You have not trusted the key {fingerprint(index.key)} for "{namespace_of(index.name)}".{others}'
    if (reason := index.versions[fetched.version].yanked) is not None:
        what = f"It extends {index.name} {fetched.version}, which" if is_parent else "This version"
        yield f"{what} is yanked. {reason}".strip()
