"""Which tools a pack's rules name. A call is denied unless a blocking rule that names its tool applied."""

from collections.abc import Iterable, Sequence

from rulewright._core.errors import RulewrightError
from rulewright._core.history import tool_matcher
from rulewright._core.values import as_tuple
from rulewright._runtime.build import build_check
from rulewright.packs._planned import Planned, installed_check

ALLOWED_TOOLS = "trajectory.allowed_tools"


def is_about_calls(planned: Planned) -> bool:
    spec = planned.spec
    if spec.tool is not None or spec.scope == "results":
        return True
    return bool(getattr(installed_check(spec.check), "about_calls", False))


def guarded_by(planned: Planned) -> tuple[str, ...]:
    """The names and patterns of the tools whose calls this rule can block."""
    spec = planned.spec
    if spec.severity != "error" or spec.scope == "results":
        return ()
    check = installed_check(spec.check)
    if check is not None and not check.about_calls:
        return as_tuple(spec.tool)
    if check is not None:
        try:
            return build_check(check, spec.params, {"tool": spec.tool}).named_tools
        except RulewrightError:
            pass  # One of its parameters has no value yet.
    named = spec.tool or spec.params.get("tool") or spec.params.get("tools")
    return tuple(map(str, as_tuple(named)))


def always_guarded(planned: Iterable[Planned]) -> tuple[str, ...]:
    return tuple(tool for each in planned if each.spec.when is None for tool in guarded_by(each))


def is_among(tool: str, patterns: Sequence[str]) -> bool:
    return bool(patterns and tool_matcher(tuple(patterns))(tool))


def is_refused(tool: str, planned: Iterable[Planned]) -> bool:
    """Whether a rule denies every call of this tool, whatever the other rules say."""
    for each in planned:
        spec = each.spec
        if spec.when is not None or spec.severity != "error" or spec.on_fail != "deny":
            continue
        has_list = spec.check == ALLOWED_TOOLS and not isinstance(spec.params.get("tools"), dict)
        if has_list and "*" not in tool and not is_among(tool, guarded_by(each)):
            return True
        is_ban = spec.check == "trajectory.tool_not_called" and spec.params.get("arguments") is None
        if is_ban and is_among(tool, guarded_by(each)):
            return True
    return False
