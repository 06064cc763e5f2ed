name: support/refund-policy
version: 1.0.0
description: Allow a refund, send it for approval or deny it, given the order in context["order"].
license: MIT

params:
  refund_window_days: {type: integer, minimum: 0, default: 30, description: Days of 24 hours from the purchase.}
  max_auto_approve: {type: number, minimum: 0, default: 50, description: A larger refund needs approval.}
  deny_above: {type: number, minimum: 0, default: 500, description: A larger refund is denied.}
  allowed_reasons:
    type: array
    items: {type: string}
    default: [damaged, not_received, wrong_item]
    description: The reasons that a request may give, spelt exactly.
  non_refundable_skus: {type: array, items: {type: string}, default: [], description: Products that are never refunded.}

rules:
  # The shape comes first, so that the rules after it can take each field's type for granted.
  - id: request.shape
    check: json.schema
    with:
      schema:
        type: object
        required: [action, order_id, amount, reason]
        additionalProperties: false
        properties:
          action: {const: issue_refund}
          order_id: {type: string}
          amount: {type: number}
          reason: {type: string}
  - id: request.order
    check: expr
    after: [request.shape]
    with: {expr: 'output["order_id"] == context["order"]["id"]'}
    hint: Refund only the order that this conversation is about.
  - id: request.reason
    check: expr
    after: [request.shape]
    with:
      expr: output["reason"] in allowed_reasons
      values: {allowed_reasons: {param: allowed_reasons}}
    hint: Give an allowed reason only if it is the true one.

  - id: order.window
    check: expr
    with:
      expr: timedelta(0) <= now - to_datetime(context["order"]["purchased_at"]) <= timedelta(days=window)
      values: {window: {param: refund_window_days}}
    hint: Tell the customer that the order is outside the refund window.
  - id: order.refundable
    check: expr
    if_param: non_refundable_skus
    with:
      expr: str(context["order"]["sku"]) not in non_refundable_skus
      values: {non_refundable_skus: {param: non_refundable_skus}}
    hint: Tell the customer that this product cannot be refunded.

  - id: amount.cents
    check: expr
    after: [request.shape]
    with: {expr: 'output["amount"] > 0 and output["amount"] == cents(output["amount"])'}
    hint: Give a positive amount in whole cents.
  - id: amount.balance
    check: expr
    after: [request.shape]
    with: {expr: 'output["amount"] <= context["order"]["paid_amount"] - context["order"]["refunded_amount"]'}
    hint: Refund no more than was paid and has not been refunded yet.
  - id: amount.ceiling
    check: expr
    after: [request.shape]
    with:
      expr: output["amount"] <= deny_above
      values: {deny_above: {param: deny_above}}
    hint: Hand the case to a person. Do not split the refund.

  # The only rule that a person may overrule.
  - id: amount.automatic
    check: expr
    after: [request.shape]
    on_fail: approval
    with:
      expr: output["amount"] <= max_auto_approve
      values: {max_auto_approve: {param: max_auto_approve}}
    hint: Send the request for approval as it is. Do not lower or split it.

tests:
  - name: the most that needs no approval
    output: &request {action: issue_refund, order_id: A1, amount: 50, reason: damaged}
    context: &order
      order: {id: A1, sku: KETTLE, paid_amount: 900, refunded_amount: 0, purchased_at: 2026-03-01T12:00:00Z}
    now: &today 2026-03-10T12:00:00Z
    expect: allow
  - name: one cent
    output: {action: issue_refund, order_id: A1, amount: 0.01, reason: wrong_item}
    context: *order
    now: *today
    expect: allow
  - name: a cent more than is automatic
    output: {action: issue_refund, order_id: A1, amount: 50.01, reason: damaged}
    context: *order
    now: *today
    expect: approval
    fails: [amount.automatic]
  - name: the most that can be approved
    output: {action: issue_refund, order_id: A1, amount: 500, reason: damaged}
    context: *order
    now: *today
    expect: approval
  - name: a cent over the ceiling
    output: {action: issue_refund, order_id: A1, amount: 500.01, reason: damaged}
    context: *order
    now: *today
    expect: deny
    fails: [amount.ceiling, amount.automatic]
  - name: nothing to refund
    output: {action: issue_refund, order_id: A1, amount: 0, reason: damaged}
    context: *order
    now: *today
    fails: [amount.cents]
  - name: part of a cent
    output: {action: issue_refund, order_id: A1, amount: 19.999, reason: damaged}
    context: *order
    now: *today
    fails: [amount.cents]
  - name: exactly the balance, which binary floats get wrong
    output: {action: issue_refund, order_id: A1, amount: 0.2, reason: damaged}
    context: &partly_refunded
      order: {id: A1, sku: KETTLE, paid_amount: 0.3, refunded_amount: 0.1, purchased_at: 2026-03-01T12:00:00Z}
    now: *today
    expect: allow
  - name: a cent over the balance
    output: {action: issue_refund, order_id: A1, amount: 0.21, reason: damaged}
    context: *partly_refunded
    now: *today
    fails: [amount.balance]
  - name: another order, for a reason that is not listed
    output: {action: issue_refund, order_id: B2, amount: 20, reason: changed_mind}
    context: *order
    now: *today
    fails: [request.order, request.reason]
  - name: an amount in quotes
    output: {action: issue_refund, order_id: A1, amount: "20", reason: damaged}
    context: *order
    now: *today
    fails: [request.shape]
  - name: a field that nobody asked for
    output: {action: issue_refund, order_id: A1, amount: 20, reason: damaged, approved: true}
    context: *order
    now: *today
    fails: [request.shape]
  - name: the last second of the window
    output: *request
    context: *order
    now: 2026-03-31T12:00:00Z
    expect: allow
  - name: a second after the window
    output: *request
    context: *order
    now: 2026-03-31T12:00:01Z
    fails: [order.window]
  - name: the moment of the purchase
    output: *request
    context: *order
    now: 2026-03-01T12:00:00Z
    expect: allow
  - name: a purchase in the future
    output: *request
    context: *order
    now: 2026-03-01T11:59:59Z
    fails: [order.window]
  - name: a product that is never refunded
    params: {non_refundable_skus: [GIFT-CARD, KETTLE]}
    output: *request
    context: *order
    now: *today
    fails: [order.refundable]
  - name: a product that is not on that list
    params: {non_refundable_skus: [GIFT-CARD]}
    output: *request
    context: *order
    now: *today
    expect: allow
  - name: no order was given
    output: *request
    expect: undecided
