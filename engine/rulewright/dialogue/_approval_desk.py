"""One session's dealings with the store of approvals, which it shares with policy sessions and the command line."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.fingerprint import short_digest
from rulewright._core.logs import get_logger
from rulewright._core.verdict import Verdict
from rulewright._runtime.sessions.approvals import ApprovalRequest, HeldCall, claim, expire
from rulewright.dialogue._settings import AppSettings

logger = get_logger("rulewright.dialogue")


@dataclass(frozen=True, slots=True)
class Approval:
    """A call that waits for a person. `id` stands for exactly these arguments, and can be answered once."""

    id: str
    tool: str
    arguments: dict[str, Any]
    reasons: tuple[str, ...]
    expires: datetime


class ApprovalDesk:
    """The store is used in a thread, and only once a call has been held."""

    def __init__(self, session: str, settings: AppSettings) -> None:
        self._session = session
        self._settings = settings
        self._asked: set[str] = set()
        """The requests that this session has waited for, and that may still be open."""

    def request(self, tool: str, action: dict[str, Any], verdicts: Sequence[Verdict]) -> ApprovalRequest:
        """One request for the verdicts of all the tool's gates, which together are its policy."""
        parts = [ApprovalRequest.of(self._session, tool, action, _without_steps(each)) for each in verdicts]
        holding = [part for part in parts if part.rules]
        arguments_read = [gate.argument for gate in self._settings.gates[tool]]
        return replace(
            holding[0],
            policy=", ".join(dict.fromkeys(part.policy for part in holding)),
            fingerprint=short_digest([[part.fingerprint for part in parts], arguments_read]),
            rules=tuple(rule for part in holding for rule in part.rules),
            reasons=tuple(reason for part in holding for reason in part.reasons),
            # Two gates may use one id, so ids alone cannot say what a person was shown.
            needs_same_reasons=True,
        )

    async def claim(self, request: ApprovalRequest) -> HeldCall:
        """Use up this call's approval, or else give its denial or the request that is now waiting."""

        def in_store() -> HeldCall:
            with self._settings.approvals.store.transaction(self._session) as transaction:
                return claim(transaction, request, self._settings.approval_seconds)

        held = await asyncio.to_thread(in_store)
        if held.status == "pending":
            self._asked.add(held.id)
        else:
            self._asked.discard(held.id)
        return held

    async def look_up(self, id: str) -> HeldCall:
        return await asyncio.to_thread(self._settings.approvals.get, id)

    async def settle(self, id: str, *, approved: bool, by: str | None, note: str | None) -> None:
        """Record a person's answer. If the same answer was already given elsewhere, that one stands."""
        approvals = self._settings.approvals
        answer = approvals.approve if approved else approvals.deny
        try:
            if (await self.look_up(id)).session != self._session:
                raise _not_waiting("It belongs to another session.")
            await asyncio.to_thread(answer, id, by=by, note=note)
        except RulewrightError as error:
            if error.code == "approval.unknown":
                raise _not_waiting("Pass the id of a turn's approval.") from None
            if error.code != "approval.settled":
                raise
            if (await self.look_up(id)).status != ("approved" if approved else "denied"):
                raise _not_waiting(f"{error.message} resume() lets a skill that waits for it go on.") from None

    async def withdraw_all_but(self, waiting: Collection[str]) -> None:
        """A call that was given up must not stay open to approval, or leave one behind for a later call."""

        def in_store(ids: set[str]) -> None:
            with self._settings.approvals.store.transaction(self._session) as transaction:
                for id in ids:
                    expire(transaction, id)

        if unwanted := self._asked.difference(waiting):
            try:
                await asyncio.to_thread(in_store, unwanted)
            except RulewrightError as error:
                logger.warning("An approval could not be withdrawn, so the next turn tries again: %s", error)
            else:
                self._asked -= unwanted


def _without_steps(verdict: Verdict) -> Verdict:
    """The number of a call's step grows while it waits, which must not look like a new reason."""
    results = []
    for result in verdict.results:
        findings = tuple(each if each.step is None else replace(each, where=None) for each in result.findings)
        results.append(replace(result, findings=findings))
    return replace(verdict, results=tuple(results))


def _not_waiting(hint: str) -> RulewrightError:
    return RulewrightError("No approval with this id is waiting.", code="session.approval", hint=hint)
