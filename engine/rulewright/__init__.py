"""Check what AI agents say and do against rules. The public names are listed in `__init__.pyi`."""

import pkgutil

from rulewright._core.exports import lazy_exports

# In a checkout, the package is spread over four top-level folders.
__path__[:] = pkgutil.extend_path(__path__, __name__)

__getattr__, __dir__ = lazy_exports(__name__, __file__)
