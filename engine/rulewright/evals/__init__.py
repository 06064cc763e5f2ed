"""Running rules over logs, comparing two runs, and reporting on both."""

from rulewright._core.exports import lazy_exports

__getattr__, __dir__ = lazy_exports(__name__, __file__)
