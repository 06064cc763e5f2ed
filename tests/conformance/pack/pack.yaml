name: acme/refunds
version: 1.0.0
description: Refunds stay within the order's total, and a person sees the large ones.
facts:
  order: 'last("get_order", order_id=output["order_id"])'
  refunded: >-
    sum(c["arguments"]["amount"] for c in calls
        if c["name"] == "refund" and not c["error"] and c["arguments"]["order_id"] == output["order_id"])
rules:
  - id: tools.known
    check: trajectory.allowed_tools
    with: {tools: [get_order, refund, split_payment]}
  - id: refund.within_total
    check: expr
    tool: refund
    with: {expr: '0 < output["amount"] <= order["total"] - refunded'}
    message: 'The order came to {order["total"]}, and {refunded} has been refunded.'
  - id: refund.large
    check: expr
    tool: refund
    with: {expr: 'output["amount"] <= 50'}
    message: A refund over 50 needs a supervisor.
    on_fail: approval
  # It crashes on zero parts, on purpose: the expression then gives a number.
  - id: split.smallest_part
    check: expr
    tool: split_payment
    with: {expr: 'output["parts"] and order["total"] / output["parts"] >= 5'}
    message: Each part is at least 5.
