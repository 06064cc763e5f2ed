"""Counting each token once, whether a log includes cached and reasoning tokens in its counts or lists them apart."""

import re
from collections.abc import Iterable
from typing import Any

from rulewright._core.regexes import lazy_regex
from rulewright.traces._fields import first, mapping

Tokens = tuple[int | None, int | None]
"""Prompt and completion tokens."""

NO_TOKENS: Tokens = (None, None)

# Names are compared in lower case and without underscores.
_INCLUSIVE_PROMPT = ("prompttokens", "prompttokencount")
_PROMPT = (*_INCLUSIVE_PROMPT, "inputtokens", "inputtokencount", "input", "promptevalcount")
_COMPLETION = ("completiontokens", "outputtokens", "outputtokencount", "output", "candidatestokencount", "evalcount")
_TOTAL = ("totaltokens", "totaltokencount", "total")
_CACHE_READ = ("cachereadinputtokens", "cachereadinputtokencount")
_CACHE_WRITE = ("cachecreationinputtokens", "cachewriteinputtokens", "cachewriteinputtokencount")
_CACHED = lazy_regex(r"cache(?!.*(?:cost|price|ttl|time))|ephemeral", re.I)
_REASONING = lazy_regex(r"(?:reasoning|thinking)(?:_?tokens)?$", re.I)
_HOLDS_USAGE = {"usage", "usage_metadata", "usageMetadata", "llm_output", "response_metadata", "eval_count"}


def tokens(usage: Any) -> Tokens:
    """The tokens in any provider's or tracer's `usage` object."""
    usage = mapping(usage)
    if not usage:
        return NO_TOKENS
    # Cohere keeps its counts under "tokens", and the AI SDK's providers give each side a "total".
    given: dict[str, Any]
    given = {key: value.get("total") if isinstance(value, dict) else value for key, value in usage.items()}
    given |= mapping(usage.get("tokens"))
    counts = {key.lower().replace("_", ""): int(value) for key, value in given.items() if _is_count(value)}
    prompt = first(counts, *_PROMPT)
    completion = first(counts, *_COMPLETION)
    total = first(counts, *_TOTAL)

    # Gemini's thoughts and tool prompts, and Langfuse's buckets, are never part of another count.
    prompt = _plus(prompt, counts.get("tooluseprompttokencount", 0) + _buckets(usage, "input"))
    completion = _plus(completion, counts.get("thoughtstokencount", 0) + _buckets(usage, "output"))

    # Anthropic and Bedrock list cached tokens apart. Proxies copy those fields beside a count that includes them.
    cached = (first(counts, *_CACHE_READ) or 0) + (first(counts, *_CACHE_WRITE) or 0)
    if total:
        included = total < (prompt or 0) + (completion or 0) + cached
    else:
        included = first(counts, *_INCLUSIVE_PROMPT) is not None
    if cached > (prompt or 0) or not included:
        prompt = _plus(prompt, cached)

    # However it is named, a part that is larger than its whole was counted apart.
    if (cached := _largest_part(usage, _CACHED)) > (prompt or 0):
        prompt = _plus(prompt, cached)
    if (reasoning := _largest_part(usage, _REASONING)) > (completion or 0):
        completion = _plus(completion, reasoning)

    # What a total has beyond its parts is reasoning, in every log known to have such a total.
    completion = _plus(completion, max(0, (total or 0) - (prompt or 0) - (completion or 0)))
    return largest((prompt, completion), _iterations(usage))


def largest(*reports: Tokens) -> Tokens:
    """The fullest of several reports of the same call."""
    return max((each for each in reports if each != NO_TOKENS), key=total_of, default=NO_TOKENS)


def summed(reports: Iterable[Tokens]) -> Tokens:
    known = [each for each in reports if each != NO_TOKENS]
    if not known:
        return NO_TOKENS
    return sum(prompt or 0 for prompt, _ in known), sum(completion or 0 for _, completion in known)


def total_of(report: Tokens) -> int:
    return (report[0] or 0) + (report[1] or 0)


def tokens_in(body: dict[str, Any]) -> Tokens:
    """The tokens that a response or a message reports of itself."""
    if _HOLDS_USAGE.isdisjoint(body):
        return NO_TOKENS
    usage = first(body, "usage", "usage_metadata", "usageMetadata")
    for key in ("llm_output", "response_metadata"):
        usage = usage or first(mapping(body.get(key)), "token_usage", "usage")
    return tokens(usage or (body if "eval_count" in body else None))


def _iterations(usage: dict[str, Any]) -> Tokens:
    """Anthropic's own counts leave out the passes that compacted the history or asked an advisor."""
    passes = usage.get("iterations")
    return summed(map(tokens, passes)) if isinstance(passes, list) else NO_TOKENS


def _largest_part(usage: dict[str, Any], name: re.Pattern[str]) -> int:
    """The largest count of this name, in the usage itself or in its details."""
    details = (value for key, value in usage.items() if isinstance(value, dict) and "cost" not in key.lower())
    named = (value for each in (usage, *details) for key, value in each.items() if name.search(key))
    return max((int(value) for value in named if _is_count(value)), default=0)


def _buckets(usage: dict[str, Any], side: str) -> int:
    if side not in usage:
        return 0
    named = (value for key, value in usage.items() if key.startswith(f"{side}_") and "cost" not in key)
    return sum(int(value) for value in named if _is_count(value))


def _is_count(value: Any) -> bool:
    return type(value) in (int, float) or (isinstance(value, str) and value.isdecimal())


def _plus(count: int | None, more: int) -> int | None:
    return (count or 0) + more if more else count
