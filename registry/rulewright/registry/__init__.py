"""Sharing packs through a folder, a file server or the hosted index. The public names are in `__init__.pyi`."""

from rulewright._core.exports import lazy_exports

__getattr__, __dir__ = lazy_exports(__name__, __file__)
