"""Importing a pack's native plugins, for that pack alone. Call this only after `require_grants`."""

import functools
import importlib
import sys
from pathlib import PurePosixPath
from types import ModuleType

from rulewright._core.errors import RulewrightError
from rulewright._host.host import Host, default_host
from rulewright.packs._pack import Pack


def host_for(pack: Pack) -> Host:
    host = default_host()
    for each in {each.digest: each for each in pack.family() if each.source.plugins}.values():
        plugins = {f"{each.name}: {path}": _module(each, path) for path in each.source.plugins}
        host = host.extended(plugins, functools.partial(_import, each))
        for name in plugins.keys() & host.broken.keys():
            raise _broken(name, host.broken[name])
    return host


def _import(pack: Pack, name: str) -> ModuleType:
    """A hook may name one of the pack's files as `rules`, or with its folder as `plugins.rules`."""
    for path in pack.source.plugins:
        file = PurePosixPath(path).with_suffix("")
        if name in (file.name, ".".join(file.parts)):
            return _module(pack, path)
    return importlib.import_module(name)


def _module(pack: Pack, path: str) -> ModuleType:
    # Run from the verified bytes, never from a file that could have changed, under a name no other pack can have.
    name = f"_rulewright_pack_{pack.digest.removeprefix('sha256:')}_{pack.source.plugins.index(path)}"
    if name not in sys.modules:
        sys.modules[name] = module = ModuleType(name)
        try:
            exec(compile(pack.files[path], f"{pack.name}/{path}", "exec"), module.__dict__)
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise _broken(f"{pack.name}: {path}", f"{type(error).__name__}: {error}") from error
    return sys.modules[name]


def _broken(plugin: str, why: str) -> RulewrightError:
    return RulewrightError(f"It did not load ({why}).", code="plugin.broken", where=f'plugin "{plugin}"')
