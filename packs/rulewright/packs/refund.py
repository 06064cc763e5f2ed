"""The typed face of the `support/refund-policy` pack."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from rulewright.core.errors import RulewrightError
from rulewright.core.parameters import Count, Text, convert
from rulewright.core.rule import Rubric
from rulewright.packs.loading import load_pack
from rulewright.runtime.decision import Decision
from rulewright.runtime.gate import gate

Money = int | float | Decimal


@dataclass(frozen=True)
class RefundPolicy:
    """When a refund is allowed. Above `max_auto_approve` it needs approval, and above `deny_above` it is denied."""

    refund_window_days: int
    max_auto_approve: Money
    deny_above: Money
    allowed_reasons: Sequence[str]
    non_refundable_skus: Sequence[str] = ()

    def __post_init__(self) -> None:
        _convert(self, Count, "refund_window_days")
        _convert(self, tuple[Text, ...], "allowed_reasons", "non_refundable_skus")
        _require_money(self, "max_auto_approve", "deny_above")


@dataclass(frozen=True)
class RefundOrder:
    """The order as your own records have it. `purchased_at` needs a time zone."""

    id: str
    sku: str
    paid_amount: Money
    refunded_amount: Money
    purchased_at: datetime

    def __post_init__(self) -> None:
        _convert(self, Text, "id", "sku")
        _require_money(self, "paid_amount", "refunded_amount")
        if not isinstance(self.purchased_at, datetime) or self.purchased_at.utcoffset() is None:
            hint = "If it is in UTC, say so: purchased_at.replace(tzinfo=UTC)."
            raise RulewrightError("purchased_at must be a datetime with a time zone.", code="clock.naive", hint=hint)


def check_refund(
    request: Mapping[str, Any] | str, *, policy: RefundPolicy, order: RefundOrder, now: datetime | None = None
) -> Decision:
    """Decide on a request, a dict or JSON text with exactly `action`, `order_id`, `amount` and `reason`."""
    if not isinstance(policy, RefundPolicy) or not isinstance(order, RefundOrder):
        raise RulewrightError("policy must be a RefundPolicy, and order a RefundOrder.", code="refund.setup")
    decide = functools.partial(gate, rules=_rules(policy), context={"order": order}, now=now)
    try:
        return decide(request)
    except RulewrightError as error:
        if error.code != "output.type":
            raise
    # What cannot even be written as JSON is one more malformed request.
    return Decision(request, decide("null").verdict)


@functools.lru_cache(maxsize=128)
def _rules(policy: RefundPolicy) -> Rubric:
    return load_pack("support/refund-policy", **vars(policy))


def _convert(record: object, annotation: Any, *names: str) -> None:
    for name in names:
        object.__setattr__(record, name, convert(getattr(record, name), annotation, f"{type(record).__name__}.{name}"))


def _require_money(record: object, *names: str) -> None:
    for name in names:
        amount = getattr(record, name)
        if isinstance(amount, bool) or not isinstance(amount, Money) or not Decimal(amount).is_finite() or amount < 0:
            message = f"{type(record).__name__}.{name} must be a finite number that is not negative, not {amount!r}."
            raise RulewrightError(message, code="refund.setup")
