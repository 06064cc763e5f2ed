"""Finds the provider of a name among the built-in, installed and pack plugins."""

import functools
import importlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, get_args

import pluggy

from rulewright._core.dataclass import dataclass
from rulewright._core.errors import RulewrightError, suggest
from rulewright._host import hooks
from rulewright._host.entry_points import installed_entry_points
from rulewright._host.hooks import Group

BUILT_IN = "rulewright"
GROUPS: tuple[Group, ...] = get_args(Group)

_BUILT_IN_PLUGINS = ("checks", "llm", "media", "sandboxes", "traces")
_NOUNS = dict(zip(GROUPS, ("check", "sandbox", "extractor", "judge", "log reader"), strict=True))

Importer = Callable[[str], object]


@dataclass(frozen=True, slots=True)
class Provider:
    """Who offers a name. `target` is `module:attribute`, or the object itself."""

    plugin: str
    target: Any
    importer: Importer = importlib.import_module

    def load(self) -> Any:
        if not isinstance(self.target, str):
            return self.target
        module, _, attribute = self.target.partition(":")
        return functools.reduce(getattr, attribute.split("."), self.importer(module))


class Host:
    """A set of plugins. One that is broken is remembered in `broken`, and fails only the look-ups that need it."""

    def __init__(self) -> None:
        self.providers: dict[Group, dict[str, tuple[Provider, ...]]] = {group: {} for group in GROUPS}
        self.broken: dict[str, str] = {}

    def extended(self, plugins: Mapping[str, object], importer: Importer = importlib.import_module) -> "Host":
        """A new host with a pack's own plugins too. `importer` resolves the modules that their hooks name."""
        host = Host()
        host.providers = {group: dict(named) for group, named in self.providers.items()}
        host.broken = dict(self.broken)
        for name, plugin in plugins.items():
            host.add(name, lambda plugin=plugin: plugin, importer)  # type: ignore[misc]
        return host

    def add(self, name: str, load: Callable[[], object], importer: Importer = importlib.import_module) -> None:
        try:
            offers = list(_offers(load()))
        except (Exception, SystemExit) as error:
            self.broken[name] = f"{type(error).__name__}: {error}"
            return
        for group, key, target in offers:
            self.providers[group][key] = (*self.providers[group].get(key, ()), Provider(name, target, importer))

    def names(self, group: Group) -> list[str]:
        return sorted(self.providers[group])

    def provider(self, group: Group, name: str) -> Provider:
        noun = _NOUNS[group]
        found = self.providers[group].get(name, ())
        if len(found) > 1:
            both = " and ".join(f'"{provider.plugin}"' for provider in found)
            message = f'The {noun} "{name}" is provided by both {both}.'
            raise RulewrightError(message, code="plugin.duplicate", hint="Remove one of them, or rename its entry.")
        if not found:
            notes = [f'The plugin "{plugin}" did not load ({why}).' for plugin, why in self.broken.items()]
            hint = " ".join([*notes, suggest(name, self.providers[group])])
            raise RulewrightError(f'No {noun} is named "{name}".', code=f"plugin.unknown-{noun.split()[0]}", hint=hint)
        return found[0]

    def load(self, group: Group, name: str) -> Any:
        provider = self.provider(group, name)
        try:
            return provider.load()
        except RulewrightError:
            raise
        except (Exception, SystemExit) as error:
            raise RulewrightError(
                f'The {_NOUNS[group]} "{name}" did not load ({type(error).__name__}: {error}).',
                code="plugin.broken",
                where=f'plugin "{provider.plugin}"',
                hint="Repair or reinstall that plugin.",
            ) from error


@functools.cache
def default_host() -> Host:
    """The built-in plugins and those of the `rulewright` entry-point group, discovered on first use."""
    host = Host()
    for package in _BUILT_IN_PLUGINS:
        host.add(BUILT_IN, functools.partial(importlib.import_module, f"rulewright.{package}._provides"))
    for entry in installed_entry_points():
        package_name = entry.dist.name if entry.dist else entry.name
        host.add(entry.name if entry.name == package_name else f"{entry.name} ({package_name})", entry.load)
    return host


def _offers(plugin: object) -> Iterator[tuple[Group, str, Any]]:
    # A manager for each plugin: its faults stay its own, and every name has a known provider.
    manager = pluggy.PluginManager("rulewright")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    manager.check_pending()
    for group in GROUPS:
        for table in getattr(manager.hook, f"rulewright_{group}")():
            if not isinstance(table, Mapping) or not all(isinstance(key, str) for key in table):
                raise TypeError(f'rulewright_{group} must return {{name: "module:attribute"}}')
            for key, target in table.items():
                yield group, key, target
