import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from rulewright import RulewrightError, check, load_pack
from rulewright.packs import RefundOrder, RefundPolicy, check_refund

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
POLICY = RefundPolicy(30, 50, 500, ("damaged",), ("GIFT",))
ORDER = RefundOrder("A1", "S1", 1000, 0, NOW - timedelta(days=9))
REQUEST = {"action": "issue_refund", "order_id": "A1", "amount": 20, "reason": "damaged"}


def decide(request=REQUEST, policy=POLICY, **order):
    return check_refund(request, policy=policy, order=replace(ORDER, **order), now=NOW)


@pytest.mark.parametrize("name", ["support/refund-policy", "commerce/invoice"])
def test_the_pack_passes_its_own_cases(cli, name):
    outcome = cli("test", name)
    assert outcome.code == 0, outcome


@pytest.mark.parametrize(
    ("amount", "decision"),
    [
        *[(each, "allow") for each in ("20", "0.01", "50.000", "2e1", "19.99")],
        *[(each, "approval") for each in ("50.01", "500")],
        *[(each, "deny") for each in ("500.01", "0", "-0.0", "-5", "0.001", "NaN", "Infinity", '"20"', "true", "null")],
        *[(each, "deny") for each in ("1e308", "1e-400", "1e-999999999", "20." + "0" * 60 + "1", '9999, "amount": 5')],
        pytest.param("9" * 5000, "deny", id="5000 digits"),
    ],
)
def test_an_amount_is_decided_as_it_is_written(amount, decision):
    decided = decide(f'{{"action": "issue_refund", "order_id": "A1", "amount": {amount}, "reason": "damaged"}}')
    assert (decided.decision, decided.verdict.errors) == (decision, [])


@pytest.mark.parametrize(
    "sent",
    [
        *[None, 5, "", "[]", [REQUEST], "Refund it.", {}],
        *[REQUEST | change for change in ({"action": "refund"}, {"order_id": "a1"}, {"reason": "dam"}, {"x": 1})],
        *[REQUEST | {"amount": each} for each in (Decimal("NaN"), float("inf"), object(), 0.1 + 0.2)],
    ],
)
def test_a_malformed_request_is_denied_and_not_raised(sent):
    decided = decide(sent)
    assert decided.decision == "deny" and decided.action is sent


def test_the_order_decides_too():
    assert decide(purchased_at=NOW) and decide(purchased_at=NOW - timedelta(days=30))
    assert not decide(purchased_at=NOW - timedelta(days=30, microseconds=1))
    assert not decide(purchased_at=NOW + timedelta(seconds=1))
    assert decide(REQUEST | {"amount": 60}, sku="GIFT").decision == "deny"


def test_a_bare_string_is_one_reason_or_sku():
    policy = RefundPolicy(30, Decimal("19.99"), 500, "damaged", "S1")
    assert decide(policy=policy, sku="S").decision == "approval"
    assert decide(policy=policy).decision == decide(REQUEST | {"reason": "d"}, policy, sku="S").decision == "deny"


def test_decisions_agree_with_whole_cents():
    rng = random.Random(7)
    for _ in range(100):
        paid = rng.randrange(1, 70_000)
        refunded = rng.randrange(paid)
        amount = rng.choice([paid - refunded, 5000, 50_000]) + rng.choice([-1, 0, 1])
        money = rng.choice([lambda cents: cents / 100, lambda cents: Decimal(cents) / 100])
        wanted = "deny" if not 0 < amount <= min(paid - refunded, 50_000) else "approval" if amount > 5000 else "allow"
        decided = decide(REQUEST | {"amount": money(amount)}, paid_amount=money(paid), refunded_amount=refunded / 100)
        assert decided.decision == wanted


@pytest.mark.parametrize(
    "build",
    [
        lambda: replace(POLICY, max_auto_approve=float("nan")),
        lambda: replace(POLICY, deny_above=Decimal("NaN")),
        lambda: replace(POLICY, deny_above="500"),
        lambda: replace(POLICY, refund_window_days=float("nan")),
        lambda: replace(POLICY, refund_window_days=-1),
        lambda: replace(ORDER, refunded_amount=-1),
        lambda: replace(ORDER, paid_amount=float("inf")),
        lambda: replace(ORDER, sku=None),
        lambda: replace(ORDER, purchased_at=datetime(2026, 3, 1)),
        lambda: check_refund(REQUEST, policy=POLICY, order=ORDER, now=datetime(2026, 3, 10)),
        lambda: check_refund(REQUEST, policy={}, order=ORDER),
    ],
)
def test_bad_set_up_is_an_error(build):
    with pytest.raises(RulewrightError):
        build()


def test_an_invoice_is_told_each_wrong_line_and_its_right_total():
    line = {"sku": "PEN", "quantity": 3, "unit_price": 1.1, "total": 3.3}
    invoice = {"lines": [line | {"total": 3.4}, line, line | {"total": 3.2}], "subtotal": 9.9, "tax": 0, "total": 9.9}
    [failure] = check(
        invoice, load_pack("commerce/invoice"), context={"tax_rate": 0, "catalogue": {"PEN": 1.1}}
    ).failures
    assert [finding.path for finding in failure.findings] == ["/lines/0", "/lines/2"]
    assert "is 3.30" in failure.findings[0].message
