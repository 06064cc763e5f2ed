"""Recording what an agent does, and reading logs of it. The public names are listed in `__init__.pyi`."""

from rulewright._core.exports import lazy_exports

__getattr__, __dir__ = lazy_exports(__name__, __file__)
