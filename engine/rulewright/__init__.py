"""Check what AI agents say and do against rules. The public names are listed in `__init__.pyi`."""

import os

from rulewright._core.exports import lazy_exports

# In a checkout, the package is spread over four top-level folders.
_checkout, _folder = os.path.split(os.path.dirname(__path__[0]))  # noqa: PTH120
if _folder == "engine":
    __path__ += [os.sep.join([_checkout, name, __name__]) for name in ("packs", "registry", "sandboxes")]  # noqa: PTH118

__getattr__, __dir__ = lazy_exports(__name__, __file__)
