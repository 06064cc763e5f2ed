"""The typed face of the `support/refund-policy` pack."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.parameters import Count, Text, convert
from rulewright._core.rule import Rubric
from rulewright._runtime.decision import Decision
from rulewright._runtime.gate import gate
from rulewright.packs._loader import load_pack

Money = int | float | Decimal


@dataclass(frozen=True)
class RefundPolicy:
    """When a refund is allowed.

    Attributes:
        refund_window_days: For how many days after the purchase.
        max_auto_approve: A larger amount needs approval.
        deny_above: A larger amount is denied.
        allowed_reasons: The reasons that a request may give.
        non_refundable_skus: Products that are never refunded.

    Example:
        from rulewright.packs import RefundPolicy

        policy = RefundPolicy(refund_window_days=30, max_auto_approve=50, deny_above=500, allowed_reasons=["broken"])
    """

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
    """The order as your own records have it.

    Attributes:
        id: The order's id, which the request has to name.
        sku: The product.
        paid_amount: What the customer paid.
        refunded_amount: What has been refunded already.
        purchased_at: When it was bought, with a time zone.

    Example:
        from datetime import UTC, datetime

        from rulewright.packs import RefundOrder

        order = RefundOrder(id="A-1", sku="kettle", paid_amount=80, refunded_amount=0, purchased_at=datetime.now(UTC))
    """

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
    """Decide on a request for a refund.

    Args:
        request: A dict or JSON text with exactly `action`, `order_id`, `amount` and `reason`.
        policy: When a refund is allowed.
        order: The order as your own records have it.
        now: The time that the rules see. By default, the present.

    Example:
        from datetime import UTC, datetime

        from rulewright.packs import RefundOrder, RefundPolicy, check_refund

        policy = RefundPolicy(refund_window_days=30, max_auto_approve=50, deny_above=500, allowed_reasons=["broken"])
        order = RefundOrder(id="A-1", sku="kettle", paid_amount=80, refunded_amount=0, purchased_at=datetime.now(UTC))
        request = {"action": "issue_refund", "order_id": "A-1", "amount": 80, "reason": "broken"}
        assert check_refund(request, policy=policy, order=order).decision == "approval"
    """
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
