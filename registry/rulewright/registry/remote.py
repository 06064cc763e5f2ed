"""Vetting a pack wherever it is. One from a registry is held in memory: nothing is trusted, stored or locked."""

import os
import re

from rulewright.core.errors import RulewrightError
from rulewright.packs.finding import PackName, is_built_in
from rulewright.packs.inspecting import Examined, examine
from rulewright.packs.lockfile import read_lockfile
from rulewright.packs.signers import Signer
from rulewright.packs.source import NAME
from rulewright.packs.trust import namespace_of, read_trust
from rulewright.packs.vetting import Vetting, vet
from rulewright.registry import decisions
from rulewright.registry.fetching import fetch_family
from rulewright.registry.references import split_reference
from rulewright.registry.transport import Location, connect
from rulewright.security.keys import fingerprint


def vet_pack(
    pack: PackName, *, against: PackName | None = None, allow_code: bool = False, registry: Location = None
) -> Vetting:
    """Vet a name, folder, archive or `NS/NAME@REF`, and compare it with `against` or else with its locked version."""
    examined, warnings = _open(pack, registry)
    earlier = _open(against, registry)[0].pack if against else None
    for entry in read_lockfile() if earlier is None else ():
        if entry.direct and entry.name == examined.pack.name and entry.digest != examined.pack.digest:
            try:
                earlier = examine(entry.name).pack
            except RulewrightError as error:
                warnings.append(f"It was not compared with the locked version. {error}")
    report = vet(examined, earlier=earlier, allow_code=allow_code is True)
    report.warnings += warnings
    return report


def _open(pack: PackName, registry: Location) -> tuple[Examined, list[str]]:
    is_reference = isinstance(pack, str) and re.fullmatch(rf"{NAME}(@.*)?", pack) and not os.path.exists(pack)  # noqa: PTH110
    if not is_reference or is_built_in(pack) or any(entry.direct and entry.name == pack for entry in read_lockfile()):
        return examine(pack), []
    with connect(registry) as source:
        found, (fetched, *_) = fetch_family(source, *split_reference(str(pack)))
    namespace, warnings = namespace_of(found.name), []
    standing = decisions.key_standing(fetched.index, read_trust().keys_for(found.name))
    if standing != "trusted":
        others = " You trust another key for it." if standing == "changed" else ""
        warnings.append(f'You have not trusted the key {fingerprint(fetched.index.key)} for "{namespace}".{others}')
    if (reason := fetched.index.versions[fetched.version].yanked) is not None:
        warnings.append(f"This version is yanked. {reason}".strip())
    return Examined(found, Signer("good", fingerprint(fetched.key))), warnings
