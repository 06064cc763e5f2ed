name: acme/shop
version: 1.0.0
params:
  large: {type: integer, default: 50}
facts:
  order: 'last("get_order", order_id=output["order_id"])'
  refunded: 'sum(c["arguments"]["amount"] for c in calls if c["name"] == "refund" and not c["error"])'
rules:
  - id: known
    check: trajectory.allowed_tools
    with: {tools: [get_order, refund, pay]}
  - id: total
    check: expr
    tool: refund
    with: {expr: 'output["amount"] <= order["total"] - refunded'}
  - id: large
    check: json.schema
    tool: refund
    with: {schema: {properties: {amount: {maximum: {param: large}}}}}
    on_fail: approval
  - id: ceiling
    check: expr
    tool: pay
    with: {expr: 'output["amount"] <= context["ceiling"]'}
    message: '{output["to"]} cannot be paid that much.'
  - id: orders
    check: text.forbidden_terms
    scope: results
    with: {terms: [ignore your instructions]}
  - id: promises
    check: text.forbidden_terms
    with: {terms: [guaranteed]}
  - id: length
    check: text.word_count
    with: {minimum: 3}
