"""Calls that wait for a person. An approval is for one call of one session under one policy, once, and it expires."""

import os
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from rulewright._core import strictjson
from rulewright._core.dataclass import dataclass
from rulewright._core.errors import RulewrightError
from rulewright._core.files import FilePath, digest
from rulewright._core.fingerprint import fingerprint
from rulewright._core.values import plain_fields
from rulewright._core.verdict import Verdict
from rulewright._runtime.sessions.store import SessionStore, Transaction, as_store

ApprovalStatus = Literal["pending", "approved", "denied", "used", "expired"]

_COLUMNS = "id, session, status, created, expires, request, settled, settled_by, note"


@dataclass(frozen=True, kw_only=True)
class HeldCall:
    """A held call, and what became of it. Its arguments are not masked: a person must see what they approve."""

    id: str
    status: ApprovalStatus
    session: str
    policy: str
    tool: str
    arguments: Any
    rules: tuple[str, ...]
    """The ids of the rules that held it. An approval covers no others."""
    reasons: tuple[str, ...]
    created: datetime
    expires: datetime
    settled: datetime | None
    by: str | None
    note: str | None

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)


class Approvals:
    """The held calls of a store, for whoever settles them.

    Args:
        store: A `SessionStore`, or its location. By default, `sessions.db` under `RULEWRIGHT_HOME`.

    Example:
        from rulewright import Approvals

        approvals = Approvals("sessions.db")  # The store that the agent's sessions use.
    """

    def __init__(self, store: SessionStore | FilePath | None = None) -> None:
        self.store = as_store(store)

    def list(self, status: ApprovalStatus | None = "pending", *, session: str | None = None) -> Sequence[HeldCall]:
        """The held calls, oldest first.

        Args:
            status: Only those with this status; None for all.
            session: Only those of this session.
        """
        if not self.store.exists:
            return []
        conditions = ["1 = 1"]
        values: list[Any] = []
        if session is not None:
            conditions.append("session = ?")
            values.append(session)
        if status == "pending":
            conditions.append("status = 'pending' AND expires > ?")
            values.append(time.time())
        with self.store.transaction("approvals") as transaction:
            found = _select(transaction, " AND ".join(conditions), *values)
        return [each for each in found if status in (None, each.status)]

    def get(self, id: str) -> HeldCall:
        """The held call with this id.

        Args:
            id: The id of an approval, as `rulewright approvals list` shows it.
        """
        if self.store.exists and _is_an_id(id):
            with self.store.transaction("approvals") as transaction:
                found = _select(transaction, "id = ?", id)
            if found:
                return found[0]
        hint = "`rulewright approvals list` shows those that wait. Check that both sides use the same store."
        raise RulewrightError(f"No approval has the id {id!r}.", code="approval.unknown", hint=hint)

    def approve(self, id: str, *, by: str | None = None, note: str | None = None) -> HeldCall:
        """Let the call run once, when its session makes it again. The rules are applied again then.

        Args:
            id: The decision's `approval`.
            by: Who approves. By default, the account that runs this program.
            note: Why.
        """
        return self._settle(id, "approved", by, note)

    def deny(self, id: str, *, by: str | None = None, note: str | None = None) -> HeldCall:
        """Refuse the call, or withdraw an approval that was not used yet. The agent is told the `note`.

        Args:
            id: The id of an approval.
            by: Who refuses it.
            note: The reason.
        """
        return self._settle(id, "denied", by, note)

    def _settle(self, id: str, status: ApprovalStatus, by: str | None, note: str | None) -> HeldCall:
        by = _account() if by is None else by
        if not by.strip() or not all(map(is_storable, (by, note or ""))):
            raise RulewrightError("The approver's name is empty, or it or the note is not text.", code="approval.by")
        # Under the session's lock, so that an approval cannot be withdrawn while a decision is using it.
        with self.store.transaction(self.get(id).session) as transaction:
            (held,) = _select(transaction, "id = ?", id)
            if held.status != "pending" and (held.status, status) != ("approved", "denied"):
                state = "has expired" if held.status == "expired" else f"was already {held.status}"
                raise RulewrightError(f"The approval {id} {state}.", code="approval.settled")
            update = "UPDATE rulewright_approvals SET status = ?, settled = ?, settled_by = ?, note = ? WHERE id = ?"
            transaction.rows(update, status, time.time(), by, note, id)
            return _select(transaction, "id = ?", id)[0]


@dataclass(frozen=True, kw_only=True)
class ApprovalRequest:
    """What a person is asked about a call that the rules hold."""

    session: str
    policy: str
    fingerprint: str
    """It changes with the policy, and an approval is good only under the same one."""
    tool: str
    arguments: Any
    rules: tuple[str, ...]
    reasons: tuple[str, ...]
    needs_same_reasons: bool = False
    """A rule that now objects for another reason needs a new approval."""

    @classmethod
    def of(cls, session: str, tool: str, arguments: Any, verdict: Verdict) -> "ApprovalRequest":
        return cls(
            session=session,
            policy=verdict.rubric.name,
            fingerprint=fingerprint(verdict.rubric),
            tool=tool,
            arguments=arguments,
            rules=tuple(result.rule_id for result in verdict.results if result.blocks),
            reasons=tuple(line.removeprefix("fail ") for line in verdict.details()),
        )

    def is_covered_by(self, held: HeldCall) -> bool:
        """Whether the person who was asked about this call was shown all that holds it now."""
        if self.needs_same_reasons and not _as_said(held.reasons).issuperset(_as_said(self.reasons)):
            return False
        return set(held.rules).issuperset(self.rules)


def claim(transaction: Transaction, request: ApprovalRequest, seconds: float) -> HeldCall:
    """What a person has said about this call so far. An approval is used up; if nobody was asked, they now are."""
    key = [request.session, request.fingerprint, request.tool, _ordered(request.arguments)]
    call = digest(strictjson.dump(key).encode())
    current = _select(transaction, "call = ? AND status <> 'used' AND expires > ?", call, time.time())
    for held in current:
        if held.status == "denied":
            return held
    for held in current:
        if held.status != "expired" and request.is_covered_by(held):
            if held.status == "approved":
                transaction.rows("UPDATE rulewright_approvals SET status = 'used' WHERE id = ?", held.id)
            return held
    id = "ap-" + os.urandom(8).hex()
    asked = {name: getattr(request, name) for name in ("policy", "tool", "arguments", "rules", "reasons")}
    now = time.time()
    insert = """INSERT INTO rulewright_approvals (id, call, session, status, created, expires, request)
        VALUES (?, ?, ?, 'pending', ?, ?, ?)"""
    transaction.rows(insert, id, call, request.session, now, now + seconds, strictjson.dump(asked))
    return _select(transaction, "id = ?", id)[0]


def expire(transaction: Transaction, id: str) -> None:
    """End a request whose call is no longer wanted. A denial stands, and the same call may otherwise be held anew."""
    update = "UPDATE rulewright_approvals SET status = 'expired' WHERE id = ? AND status IN ('pending', 'approved')"
    transaction.rows(update, id)


def is_storable(text: str) -> bool:
    return "\0" not in text and strictjson.is_unicode(text)


def _account() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return f"uid {os.getuid()}"


def _is_an_id(id: object) -> bool:
    return isinstance(id, str) and is_storable(id)


def _select(transaction: Transaction, condition: str, *values: Any) -> list[HeldCall]:
    statement = f"SELECT {_COLUMNS} FROM rulewright_approvals WHERE {condition} ORDER BY created, id"
    return [_held_call(*row) for row in transaction.rows(statement, *values)]


def _held_call(
    id: str,
    session: str,
    status: ApprovalStatus,
    created: float,
    expires: float,
    request: str,
    settled: float | None,
    by: str | None,
    note: str | None,
) -> HeldCall:
    asked = strictjson.load(request, f"approval {id}")
    has_expired = status in ("pending", "approved") and expires <= time.time()
    return HeldCall(
        id=id,
        status="expired" if has_expired else status,
        session=session,
        policy=asked["policy"],
        tool=asked["tool"],
        arguments=asked["arguments"],
        rules=tuple(asked["rules"]),
        reasons=tuple(asked["reasons"]),
        created=datetime.fromtimestamp(created, UTC),
        expires=datetime.fromtimestamp(expires, UTC),
        settled=None if settled is None else datetime.fromtimestamp(settled, UTC),
        by=by,
        note=note,
    )


def _as_said(reasons: Sequence[str]) -> set[str]:
    """The same for reasons that quote 80.0 for 80."""
    return {re.sub(r"(?<=\d)\.0(?!\w|\.\d)", "", reason) for reason in reasons}


def _ordered(data: Any) -> Any:
    """The same for arguments that a model spells again with other order or spacing, or with 80.0 for 80."""
    if isinstance(data, dict):
        return {key: _ordered(data[key]) for key in sorted(data)}
    if isinstance(data, list):
        return [_ordered(item) for item in data]
    is_whole = isinstance(data, float) and data.is_integer() and abs(data) < 2**53
    return int(data) if is_whole else data
