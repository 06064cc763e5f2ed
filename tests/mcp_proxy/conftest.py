import pytest

POLICY = """
name: acme/payments
version: 1.0.0
params:
  most: {type: integer, default: 1000}
rules:
  - {id: known, check: trajectory.allowed_tools, with: {tools: [pay, read, wait, once, mail]}}
  - id: total
    check: expr
    tool: pay
    with:
      expr: 'output["n"] + sum(c["arguments"]["n"] for c in calls if c["name"] == "pay" and not c["error"]) <= most'
      values: {most: {param: most}}
  - {id: once, check: trajectory.tool_call_count, with: {tool: once, maximum: 1}}
  - {id: recipient, check: trajectory.argument_from, with: {tool: mail, argument: $.to, user: true, context: true}}
  - {id: keys, check: text.secret_free, scope: results}
  - {id: short, check: text.word_count, with: {maximum: 5}}
"""


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "policy").mkdir()
    (tmp_path / "policy" / "pack.yaml").write_text(POLICY)
    return str(tmp_path / "policy")
