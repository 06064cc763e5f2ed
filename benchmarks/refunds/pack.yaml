name: acme/refunds
version: 1.0.0
description: The policy that the front ends are timed on.
extends:
  - {pack: engineering/sql-safe, tool: run_sql, at: $.query, with: {max_limit: 1000}}
  - pack: privacy/no-leaks
    without: [privacy.pii]
    override: {privacy.secrets: {severity: warning}}
facts:
  order: 'last("get_order", order_id=output["order_id"])'
  refunded: >-
    sum(c["arguments"]["amount"] for c in calls
        if c["name"] == "refund" and not c["error"] and c["arguments"]["order_id"] == output["order_id"])
rules:
  - id: tools.known
    check: trajectory.allowed_tools
    with: {tools: [get_order, refund, run_sql, send_email]}
  - id: refund.within_total
    check: expr
    tool: refund
    with: {expr: '0 < output["amount"] <= order["total"] - refunded'}
    message: 'The order came to {order["total"]}, and {refunded} has been refunded.'
  - id: mail.recipient
    check: trajectory.argument_from
    with: {tool: send_email, argument: $.to, user: true, results: {get_order: $.email}}
    on_fail: approval
