"""Checking a pack's source, and making and signing its archive."""

import re
from pathlib import Path

from rulewright._core.errors import RulewrightError
from rulewright._core.files import write_atomically
from rulewright._host.host import default_host
from rulewright.packs._archive import Archive
from rulewright.packs._assembly import assemble, build_rule
from rulewright.packs._cases import check_cases
from rulewright.packs._container import write_zip
from rulewright.packs._lookup import PackName, find_pack
from rulewright.packs._pack import Pack
from rulewright.packs._params import resolve_params
from rulewright.packs._plan import plan
from rulewright.packs._requirements import require_packages
from rulewright.security._keys import KeySource, given_key, signing_key

_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\[nr])*[A-Za-z0-9+/]{60}")


def build_pack(folder: PackName = ".", *, key: KeySource = None, out: PackName = "dist") -> Path:
    """Write `out/NS-NAME.rlpack`, and return its path. The same source always gives the same bytes.

    Args:
        folder: The folder that holds `pack.yaml`.
        key: A private key's PEM file or text. By default, `RULEWRIGHT_SIGNING_KEY` signs if it is set.
        out: The folder to write to.

    Example:
        from rulewright.packs import build_pack

        archive = build_pack("returns", key="acme.pem")
    """
    pack = find_pack(Path(folder))
    check_pack(pack)
    for name, data in pack.members.items():
        if _PRIVATE_KEY.search(data):
            message = f"{name.removeprefix('payload/')} holds a private key, which must not be published."
            raise RulewrightError(message, code="pack.private-key", where=pack.origin)
    archive = Archive.from_bytes(write_zip(pack.members, pack.origin), pack.origin)
    if signer := given_key(key):
        archive = archive.signed(signer)
    path = Path(out) / f"{pack.name.replace('/', '-')}.rlpack"
    write_atomically(path, archive.to_bytes())
    return path


def sign_pack(file: PackName, *, key: KeySource = None) -> str:
    """Add a signature to an archive, and return the public key that made it."""
    archive = Archive.read(file)
    signer = signing_key(key)
    write_atomically(Path(file), archive.signed(signer).to_bytes())
    return signer.public


def check_pack(pack: Pack) -> None:
    """Raise unless every rule can be built. No code of the pack runs, so its native checks are taken on trust."""
    check_cases(pack)
    host = default_host()
    trials = [case.params for case in pack.source.tests if case.params]
    required = [name for name, schema in pack.params.items() if "default" not in schema]
    if required and not trials:
        message = f'The rules cannot be tried, because the parameter "{required[0]}" has no value.'
        raise RulewrightError(message, code="pack.parameter", where=pack.origin, hint='Give a test case its "params".')
    for given in trials if required else [{}, *trials]:
        if not any(each.source.plugins for each in pack.family()):
            assemble(pack, given, host)
            continue
        require_packages(pack)
        for planned in plan(pack, resolve_params(pack, given)):
            if planned.spec.check in {*host.providers["checks"], *planned.pack.source.checks}:
                build_rule(planned, host, set())
