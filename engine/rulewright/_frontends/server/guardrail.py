"""LiteLLM's generic guardrail, which is asked before a model's call with the messages, and after it with the answer.

The second question comes without the messages, so they are remembered from the first. LiteLLM can replace a text, but
not a tool call: a result is withheld by itself, and one call that may not run blocks the model's whole answer.
"""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cachetools import TTLCache

from rulewright._core.errors import RulewrightError
from rulewright._core.files import digest
from rulewright._core.history import Call
from rulewright._core.limits import limit
from rulewright._core.trace import Focus, Step, Trace
from rulewright._core.verdict import Verdict
from rulewright._frontends.server.bodies import GuardrailAnswer, GuardrailRequest, write_body
from rulewright._frontends.server.metrics import Metrics
from rulewright._frontends.server.policies import Policy
from rulewright._runtime.decision import Decision
from rulewright._runtime.live_calls import last_turn
from rulewright._runtime.sessions.decision_log import log_decision, log_verdict
from rulewright.traces._history import Conversation
from rulewright.traces._lost_answers import HistoryOfCalls

Message = dict[str, Any]

_REMEMBERED_SECONDS = 1800
_LEAST_BYTES = 4000
_UNSEEN = (
    "The server did not see the request that this answers. "
    "Give the guardrail `mode: [pre_call, post_call]`, and send both to the same server."
)


class _Asked(NamedTuple):
    messages: list[Message]
    size: int


class Guardrail:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        room = 8 * max(limit("request_bytes"), _LEAST_BYTES)
        self._asked: TTLCache[str, _Asked] = TTLCache(room, _REMEMBERED_SECONDS, getsizeof=lambda asked: asked.size)
        self._lock = threading.Lock()

    def answer(self, policy: Policy, body: GuardrailRequest) -> GuardrailAnswer:
        try:
            answer = self._before(policy, body) if body.input_type == "request" else self._after(policy, body)
        except RulewrightError as error:
            if error.code != "history.unreadable":
                raise
            self._metrics.errors.labels(error.code).inc()
            log_verdict(_session_id(body), policy.mode, "an exchange", policy.checker.review().nothing(error.message))
            answer = GuardrailAnswer("BLOCKED", error.message)
        return GuardrailAnswer("NONE") if policy.mode == "shadow" else answer

    def _before(self, policy: Policy, body: GuardrailRequest) -> GuardrailAnswer:
        """Remember the messages, and keep from the model each result that the rules do not clear."""
        texts = body.texts or []
        messages = body.structured_messages or [{"role": "user", "content": text} for text in texts]
        if body.litellm_call_id:
            # Parsed data takes several times its text.
            asked = _Asked(messages, max(_LEAST_BYTES, 4 * len(write_body(messages))))
            with self._lock:
                self._asked[_key(body, body.litellm_call_id)] = asked
        if not any(rule.scope == "results" for rule in policy.checker.rubric.rules):
            return GuardrailAnswer("NONE")
        withheld: dict[str, str] = {}
        for message, verdict in self._refused_results(policy, body, messages):
            held = _texts_in(message)
            if not held or not set(held).issubset(texts):
                return GuardrailAnswer("BLOCKED", verdict.feedback)
            withheld |= dict.fromkeys(held, verdict.feedback)
        if not withheld:
            return GuardrailAnswer("NONE")
        return GuardrailAnswer("GUARDRAIL_INTERVENED", texts=[withheld.get(text, text) for text in texts])

    def _refused_results(
        self, policy: Policy, body: GuardrailRequest, messages: Sequence[Message]
    ) -> Iterator[tuple[Message, Verdict]]:
        """All of them, not only the new ones: the client keeps the originals, and sends them with every request."""
        conversation = Conversation()
        answered = [(message, step) for message in messages for step in conversation.add(message)]
        trace = conversation.trace()
        history = HistoryOfCalls(trace.steps, trace.gaps)
        places = {step.id: place for place, step in enumerate(trace.steps)}
        review = policy.checker.review(trace=trace)
        for message, step in answered:
            verdict = review.result(Call(history, places[step.id], step))
            self._record(policy, body, "result", verdict)
            if not verdict.passed:
                yield message, verdict

    def _after(self, policy: Policy, body: GuardrailRequest) -> GuardrailAnswer:
        with self._lock:
            asked = self._asked.get(_key(body, body.litellm_call_id))
        if asked is None:
            raise RulewrightError(_UNSEEN, code="history.unreadable")
        texts = body.texts or []
        reasons = []
        for verdict in _verdicts_on(policy, asked.messages, texts, is_final=not body.tool_calls):
            self._record(policy, body, "output", verdict)
            if not verdict.passed:
                reasons.append(verdict.feedback or f"The rules could not clear the reply. {verdict.summary()}")
        if body.tool_calls:
            turn = {"role": "assistant", "content": "".join(texts) or None, "tool_calls": body.tool_calls}
            for decision in _decisions_on(policy, _session_id(body), [*asked.messages, turn], is_lost=bool(reasons)):
                self._metrics.count("call", decision.decision, decision.verdict)
                if not decision:
                    reasons.append(f"[{decision.call_id}] {decision.feedback}")
        if reasons:
            return GuardrailAnswer("BLOCKED", "\n\n".join(dict.fromkeys(reasons)))
        return GuardrailAnswer("NONE")

    def _record(self, policy: Policy, body: GuardrailRequest, about: str, verdict: Verdict) -> None:
        self._metrics.count(about, verdict.outcome, verdict)
        log_verdict(_session_id(body), policy.mode, f"the {about}", verdict)


def _verdicts_on(policy: Policy, messages: list[Message], texts: list[str], *, is_final: bool) -> Iterator[Verdict]:
    """Several texts are several choices or the parts of one, and LiteLLM does not say which. Both readings count."""
    trace = policy.trace(messages) or Trace()
    # What the model said and called earlier was judged then.
    trace = replace(trace, focus=Focus(calls=len(trace.steps), turns=len(trace.steps)), output=None)
    said = next((step.text for step in reversed(trace.steps) if step.kind == "user"), None)
    review = policy.checker.review(input=said, trace=trace)
    if is_final:
        yield from map(review.reply, texts or [""])
    whole = "".join(texts)
    if whole and (len(texts) > 1 or not is_final):
        # As in a log, a turn that is not the last reply is read only by the rules that read every turn.
        rules = policy.checker.rubric.rules
        banning = {rule.id for rule in rules if rule.reads_every_turn and rule.at is None}
        if banning:
            yield review.settled(whole, [result for result in review.reply(whole).results if result.rule_id in banning])


def _decisions_on(policy: Policy, session_id: str, messages: list[Message], *, is_lost: bool) -> list[Decision]:
    """The decisions on the calls of the last message. `is_lost` says that the answer is blocked whatever they are."""
    trace = policy.trace(messages) or Trace()
    calls = [trace.steps[place] for place in last_turn(trace.steps) if trace.steps[place].kind == "tool"]
    if len(calls) != len(messages[-1]["tool_calls"]):
        raise RulewrightError("The model's tool calls cannot be read.", code="history.unreadable")
    decisions = [policy.checker.call(call.name, call.arguments, trace, call.call_id) for call in calls]
    rulings = {decision.decision for decision in decisions}
    # An approval is asked for or spent only if nothing else stands in the way of the answer.
    if policy.mode == "enforce" and "approval" in rulings and "deny" not in rulings and not is_lost:
        return _with_approvals(policy, session_id, messages, calls)
    decisions = [replace(each, session=session_id, shadow=policy.mode == "shadow") for each in decisions]
    for decision in decisions:
        log_decision(decision)
    return decisions


def _with_approvals(policy: Policy, session_id: str, messages: list[Message], calls: list[Step]) -> list[Decision]:
    session = policy.checker.session(session_id, approvals=policy.store, approval_seconds=policy.approval_seconds)
    session.add(*messages)
    return [session.call(call.name, call.arguments, call.call_id) for call in calls]


def _texts_in(message: Message) -> list[str]:
    """The texts that LiteLLM can replace. There are none if the message holds anything else too."""
    content = message.get("content")
    if isinstance(content, str):
        return [content]
    if isinstance(content, list) and all(isinstance(part, dict) and part.get("type") == "text" for part in content):
        return [str(part.get("text")) for part in content]
    return []


def _session_id(body: GuardrailRequest) -> str:
    return f"litellm-{_key(body, body.litellm_trace_id or body.litellm_call_id)[-24:]}"


def _key(body: GuardrailRequest, id: str | None) -> str:
    """LiteLLM's clients can choose its ids, so one client's key keeps them apart from another's."""
    return digest(write_body([(body.request_data or {}).get("user_api_key_hash"), id]))
