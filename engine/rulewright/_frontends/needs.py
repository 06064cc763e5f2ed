"""What a pack's rules need of a conversation, for the front ends that see only a part of one."""

from rulewright._core.rule import Rubric, Rule

# A check that is not listed is taken to read the history, so a new or a plugin's check is never given an empty one.
_PACKAGES_WITHOUT_HISTORY = tuple(f"rulewright.checks._{name}." for name in ("json", "pii", "shell", "sql", "text"))
_KINDS_WITHOUT_HISTORY = {
    *("trajectory.allowed_tools", "trajectory.tool_arguments", "trajectory.tool_not_called"),
    *("expr", "trajectory.tool_condition"),  # What these read shows in their expressions.
}
_KINDS_ABOUT_WORDS = {"trajectory.user_confirmed", "trajectory.one_action_per_turn"}
_PARAMETERS_ABOUT_WORDS = {
    "trajectory.argument_from": ("user",),
    "trajectory.preceded_by": ("user_said", "assistant_said"),
}
_NAMES_FOR_HISTORY = {"calls", "results", "trace", "has_source", "has_tool_timings"}
_NAMES_FOR_WORDS = {"input", "has_input"}


def reads_history(rubric: Rubric) -> bool:
    """Whether deciding a call or a result may depend on the calls before it."""
    for rule in rubric.on_calls:
        check = rule.check
        is_alone = check.kind in _KINDS_WITHOUT_HISTORY or type(check).__module__.startswith(_PACKAGES_WITHOUT_HISTORY)
        if not is_alone or rule.scope == "results" or callable(rule.when) or _names_read(rule) & _NAMES_FOR_HISTORY:
            return True
    return False


def unmet_needs(rubric: Rubric, carrier: str) -> list[str]:
    """A sentence for each kind of rule that cannot work as written where only calls and results are seen."""
    notes = []
    if about_words := [rule.id for rule in rubric.on_calls if _reads_words(rule)]:
        notes.append(
            f"{carrier} does not carry the conversation, so these rules decide as if the user had said nothing: "
            f"{', '.join(about_words)}."
        )
    if unused := [rule.id for rule in rubric.rules if rule.watched_tools is None]:
        notes.append(f"These rules are about a reply or a whole conversation, and do not apply: {', '.join(unused)}.")
    if all(rule.scope == "results" for rule in rubric.on_calls):
        notes.append("No rule names a tool, so every call is denied. Add trajectory.allowed_tools.")
    return notes


def _reads_words(rule: Rule) -> bool:
    check = rule.check
    if check.kind in _KINDS_ABOUT_WORDS or _names_read(rule) & _NAMES_FOR_WORDS:
        return True
    return any(getattr(check, name) for name in _PARAMETERS_ABOUT_WORDS.get(check.kind, ()))


def _names_read(rule: Rule) -> set[str]:
    if not hasattr(rule.check, "with_facts") and rule.when is None and rule.message is None:
        return set()
    from rulewright.checks._expressions.scopes import names_read

    return names_read(rule)
