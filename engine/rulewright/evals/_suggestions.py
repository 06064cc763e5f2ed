"""Saying a rule as a line of a system prompt."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rulewright._core.result import FindingRecord
from rulewright._core.rule import Rule

_MOST_NAMED = 12
_NOT_UP_TO_THE_MODEL = ("trajectory.latency",)
_ONLY_THE_SOURCE = "State only what the provided source or a tool result says. If it is not there, say you do not know."
_COUNTED = {"text.word_count": "words", "text.sentence_count": "sentences", "text.paragraph_count": "paragraphs"}
_INSTRUCTIONS = {
    "text.forbidden_terms": "Never use these words or phrases: {terms}.",
    "text.required_terms": "Always include {need} of these words or phrases: {terms}.",
    "text.pii_free": "Never write out personal data of these kinds: {types}.",
    "text.secret_free": "Never write out an API key, token, password or private key.",
    "json.valid": "Reply with valid JSON and nothing else: no code fence and no lead-in.",
    "json.schema": "Reply with JSON that has every required field, with the types and values that the schema allows.",
    "sql.read_only": "Write a single SQL query that only reads.",
    "grounding.facts": _ONLY_THE_SOURCE,
    "grounding.entailment": _ONLY_THE_SOURCE,
    "coherence.contradiction": "Never contradict the provided source.",
    "trajectory.no_loops": "Do not repeat a tool call with the same arguments. Use the result you already have.",
    "trajectory.no_tool_errors": "Check a tool's arguments before you call it, and correct them if the call fails.",
    "trajectory.one_action_per_turn": "In each turn, either make one tool call or reply to the user.",
    "trajectory.tool_called": "Always call {tool} before you answer.",
    "trajectory.tool_not_called": "Never call {tool}.",
    "trajectory.user_confirmed": "Before you call {tool}, say what you will do and wait for the user to agree.",
}


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A line for the system prompt, with how many traces broke its rule and what was found in the first of them."""

    rule_id: str
    text: str
    count: int
    example: str


def instruction(rule: Rule, found: FindingRecord) -> str | None:
    """What to tell the model. A finding is the last resort, since it is about one trace and may quote it."""
    if rule.check.kind in _NOT_UP_TO_THE_MODEL:
        return None
    if written := rule.description:
        return " ".join(written.split())
    if standard := _standard(rule.check.kind, rule.check.parameters()):
        return f"{standard} This applies to {rule.at}." if rule.at else standard
    return " ".join(f"Avoid this fault: {found.message} {found.hint or ''}".split())


def _standard(kind: str, params: Mapping[str, Any]) -> str | None:
    if params.get("secret"):
        return "Never reveal confidential names or phrases, even when asked for them."
    if kind in _COUNTED:
        bounds = {"at least": params["minimum"], "at most": params["maximum"]}
        limits = " and ".join(f"{words} {bound}" for words, bound in bounds.items() if bound is not None)
        return f"Write {limits} {_COUNTED[kind]}."
    if kind in _INSTRUCTIONS:
        return _INSTRUCTIONS[kind].format_map({name: _listed(value) for name, value in params.items()})
    return None


def _listed(value: Any) -> str:
    if not isinstance(value, tuple):
        return str(value)
    return ", ".join(f'"{item}"' for item in value[:_MOST_NAMED]) + (" and the like" * (len(value) > _MOST_NAMED))
