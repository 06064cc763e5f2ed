"""One pack gives one verdict by every way in, nothing passes unchecked, and results leak nothing."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from decimal import Decimal

import pytest
from tests.product.builders import as_trace, call, csv, exchange, limit, refunds, result, user

from rulewright import (
    Artifact,
    Budget,
    GateError,
    RulewrightError,
    check,
    compare,
    evaluate,
    gate,
    gated,
    guard_stream,
    load_pack,
    load_traces,
    observe,
    rubric,
    rule,
    trace,
    trace_tool,
    verify,
)
from rulewright.checks import (
    expr,
    figures_agree,
    forbidden_terms,
    json_schema,
    pii_free,
    preceded_by,
    secret_free,
    tool_arguments,
    tool_call_count,
    tool_condition,
    tool_not_called,
    user_confirmed,
    word_count,
)
from rulewright.dialogue import App, ScriptedModel
from rulewright.feeds import sign_feed
from rulewright.packs import sql_safe
from rulewright.receipts import make_receipt
from rulewright.sandboxes import SQLiteSandbox
from rulewright.security import new_key

AT_MOST_50 = {"type": "object", "required": ["amount"], "properties": {"amount": {"maximum": 50}}}
EMAIL = "dana@example.com"
CARD = "4111111111111111"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
GROUNDED = {"id": "a", "input": "How long?", "output": "You have 30 days.", "context": "Returns: 30 days."}


def payment_of(amount):
    class Payment(pytest.importorskip("pydantic").BaseModel):
        amount: Decimal

    return Payment(amount=Decimal(amount))


def statuses(verdict):
    return {result.rule_id: result.status for result in verdict.results}


def pack_cases_pass(cli, tmp_path, rules, case):
    source = {"name": "acme/desk", "version": "1.0.0", "rules": rules, "tests": [case]}
    (tmp_path / "pack.yaml").write_text(json.dumps(source))
    return cli("test", "./").code == 0


def leaky_verdict(kind):
    if kind == "expr":
        return check({"token": "x"}, expr("r", 'output["token"] == context["token"]'), context={"token": TOKEN})
    if kind == "tool_condition":
        (run,) = load_traces([{"messages": [{"role": "user", "content": "Hi"}, *exchange(1, "mail", {"to": EMAIL})]}])
        return check("Done.", tool_condition("r", "mail", 'output["to"] == "desk"'), trace=run)
    if kind == "crash":
        return check(EMAIL, rule("r", lambda subject: int(subject.text) > 0))
    if kind == "json_key":
        return check({EMAIL: 1}, json_schema("r", {"type": "object", "additionalProperties": False}))
    if kind == "pii_path":
        return check({EMAIL: EMAIL}, pii_free("r", at="$.*"))
    if kind == "figures":
        return check(f"Card {CARD} it is", figures_agree(), artifact=Artifact.from_bytes(b"a,b\nx,1\n", name="a.csv"))
    with SQLiteSandbox(ddl="CREATE TABLE t (card TEXT)", seed_sql=f"INSERT INTO t VALUES ('{CARD}')") as sandbox:
        return check("SELECT card FROM t", sql_safe(reference_query="SELECT card FROM t WHERE 0"), sandbox=sandbox)


# The same data, by different ways in


def test_a_model_over_the_limit_is_denied_like_its_dict():
    """A payment of 900 is denied by a maximum of 50, whether it comes as a dict or as a Pydantic model."""
    rules, payment = rubric("pay", json_schema("cap", AT_MOST_50)), payment_of(900)
    assert gate(payment.model_dump(), rules).decision == "deny"
    assert gate(payment, rules).decision == "deny"


def test_a_model_under_the_limit_is_allowed_like_its_dict():
    """A Decimal field of a Pydantic model is a number to the rules, as it is in a dict or a dataclass."""
    rules, payment = rubric("pay", expr("cap", 'output["amount"] <= 50')), payment_of(20)
    assert gate(payment.model_dump(), rules).decision == "allow"
    assert gate(payment, rules).decision == "allow"


def test_gate_takes_the_action_that_gated_takes():
    """Arguments holding a Pydantic model get a decision from gate(), as they do from @gated."""
    rules = rubric("pay", expr("cap", 'output["payment"]["amount"] <= 50'))
    payment = payment_of(20)
    assert gated(rules)(lambda payment: "paid")(payment) == "paid"
    assert gate({"payment": payment}, rules).decision == "allow"


def test_a_recorded_model_over_the_limit_fails():
    """A tool called with a Pydantic payment of 900 breaks a trajectory rule with a maximum of 50."""

    @trace_tool
    def pay(payment):
        return "paid"

    def passes(payment):
        rule = tool_arguments("cap", "pay", {"properties": {"payment": AT_MOST_50}})
        return verify(lambda request: pay(payment), "Pay.", [rule], budget=Budget(max_iterations=1)).passed

    assert not passes({"amount": Decimal(900)})
    assert not passes(payment_of(900))


def test_check_on_a_trace_agrees_with_evaluate():
    """check(trace.output, rules, trace=trace), as the docs write it, does not pass what evaluate() fails."""
    row = {"input": "Can I return it?", "output": "You get a refund.", "context": {"final_sale": True}}
    rules = rubric(
        "desk",
        word_count("length", minimum=1),
        forbidden_terms("final", ["refund"], when='context.get("final_sale", False)'),
    )
    (trace,) = load_traces([row])
    (logged,) = evaluate([row], rules).results
    assert statuses(logged)["final"] == "fail"
    assert not check(trace.output, rules, trace=trace).passed


def test_a_case_with_no_reply_agrees_with_eval(cli, tmp_path):
    """A conversation with no reply has the same outcome as a pack's case and as a line of a log."""
    messages = [
        {"role": "user", "content": "Where is my parcel?"},
        {"role": "assistant", "tool_calls": [{"id": "1", "name": "track", "arguments": {}}]},
        {"role": "tool", "tool_call_id": "1", "content": "in transit"},
    ]
    (logged,) = evaluate([{"messages": messages}], [forbidden_terms("ban", ["refund"])]).results
    rules = [{"id": "ban", "check": "text.forbidden_terms", "with": {"terms": ["refund"]}}]
    assert pack_cases_pass(cli, tmp_path, rules, {"trace": messages, "expect": logged.status})


def test_a_log_row_pasted_as_a_case_keeps_its_context(cli, tmp_path):
    """A row that passes in eval also passes when it is pasted into a pack's case as its trace."""
    row = {"input": "Credit me.", "output": "Done.", "context": {"limit": 50}}
    assert evaluate([row], [expr("cap", 'context["limit"] > 1')]).passed
    rules = [{"id": "cap", "check": "expr", "with": {"expr": 'context["limit"] > 1'}}]
    assert pack_cases_pass(cli, tmp_path, rules, {"trace": row, "expect": "pass"})


def test_messages_as_trace_are_read():
    """A list of messages as trace= is read; it is not an AttributeError in each rule."""
    assert check("", limit(), trace=[user("Refund me."), call("1", "refund", amount=5)]).passed


# Gates and the calls before them


def test_gate_does_not_allow_an_action_that_no_rule_looked_at():
    """Given the conversation so far, a gate must not allow a refund of 5000 under a limit of 50."""
    with pytest.raises(RulewrightError, match="no unanswered call"):
        gate({"amount": 5000}, limit(), trace=as_trace(user("Refund me.")))


def test_a_gate_given_the_history_does_not_allow_an_action_its_rule_never_saw():
    """A user who gates a refund on consent, passing the conversation so far, expects no allow without consent."""
    (history,) = load_traces([{"messages": [{"role": "user", "content": "What is your returns policy?"}]}])
    rules = rubric("refunds", user_confirmed("consent", "refund"))
    with pytest.raises(RulewrightError, match="no unanswered call"):
        gate({"name": "refund", "arguments": {"order_id": "A-1"}}, rules, trace=history)


def test_gated_tool_does_not_run_unchecked_when_given_a_trace():
    """@gated knows the tool's name and arguments, so the rule about that tool must stop the call."""
    ran = []

    @gated(limit(), trace=as_trace(user("Refund me.")))
    def refund(amount):
        ran.append(amount)

    with pytest.raises(GateError):
        refund(5000)
    assert not ran


def test_a_gated_tool_that_the_rules_ban_does_not_run():
    """Given the conversation so far, @gated must not run the very tool that tool_not_called forbids."""
    (so_far,) = load_traces([{"messages": [{"role": "user", "content": "What is my balance?"}]}])
    ran = []

    def close_account(account):
        ran.append(account)

    with pytest.raises(GateError):
        gated([tool_not_called("never", "close_account")], trace=so_far)(close_account)("A-1")
    assert ran == []


def test_a_gated_tool_given_the_history_does_not_run_without_the_required_lookup():
    """A user expects a gated refund whose rule demands an earlier lookup not to run when there was none."""
    (history,) = load_traces([{"messages": [{"role": "user", "content": "Refund order A-1."}]}])
    ran = []

    @gated(rubric("refunds", preceded_by("looked_up", "refund", call="get_order")), trace=history)
    def refund(order_id):
        ran.append(order_id)

    with pytest.raises(GateError):
        refund("A-1")
    assert not ran


def test_an_earlier_denied_call_does_not_deny_the_corrected_one():
    """A gate decides on this action, so an agent that corrects a refused call gets through."""
    so_far = as_trace(
        user("Refund me."),
        call("1", "refund", amount=5000),
        result("1", "Error: denied"),
        call("2", "refund", amount=20),
    )
    assert gate({"amount": 20}, limit(), trace=so_far).decision == "allow"


def test_gated_sees_the_trace_that_is_being_recorded():
    """The gate's own advice is to record the agent with @trace, so doing that lets a good call through."""

    @gated(limit())
    @trace_tool
    def refund(amount):
        return "paid"

    @trace
    def agent(question):
        return refund(amount=20)

    assert agent("Refund me.") == "paid"


def test_a_gate_inside_a_traced_agent_is_not_told_to_trace_the_agent():
    """Inside an agent that has @trace, a gate sees the trace, or at least does not advise adding @trace."""

    @gated([tool_not_called("never", "close_account")])
    def read_balance(account):
        return "10"

    @trace
    def agent(question):
        try:
            return read_balance("A-1")
        except GateError as refusal:
            return str(refusal)

    assert "record the agent with @trace" not in agent("What is my balance?")


def test_a_gated_tool_inside_a_recorded_agent_sees_the_earlier_calls():
    """A user who records the agent with @trace, as the refusal advises, expects the gate to see the lookup."""

    @trace_tool
    def get_order(order_id):
        return {"id": order_id}

    @gated(rubric("refunds", preceded_by("looked_up", "refund", call="get_order")))
    def refund(order_id):
        return "refunded"

    @trace
    def agent(order_id):
        get_order(order_id)
        return refund(order_id)

    try:
        assert agent("A-1") == "refunded"
    except GateError as refusal:
        pytest.fail(f"The lookup was made, yet: {refusal}")


# Passes that nothing checked


def test_check_does_not_pass_when_no_rule_ran(cli):
    """The command does not exit 0 when every rule of the pack was skipped."""
    assert cli("check", "reasoning/coherence", input="You can get a refund.").code == 1


@pytest.mark.parametrize("way", ["verify", "stream", "receipt"])
def test_no_entry_point_passes_when_no_rule_ran(way):
    """A pack whose rules all lack their context gives no pass, just as a gate gives no allow."""
    pack, text = load_pack("reasoning/coherence"), "You can get a refund."
    assert gate(text, pack).decision == "deny"
    if way == "verify":
        assert not verify(lambda request: text, "Refund?", pack).passed
    elif way == "receipt":
        assert make_receipt(check(text, pack)).outcome != "pass"
    else:
        stream = guard_stream([text], pack)
        list(stream)
        assert not stream.verdict.passed


def test_observe_with_other_argument_names_does_not_pass_everything():
    """@observe on a function with no `context` argument is refused or halts; it does not certify a contradiction."""
    with pytest.raises(RulewrightError):

        @observe
        def answer(question, passages):
            return "You can get a refund."

        answer("Can I get my money back?", "Digital products are non-refundable.")


@pytest.mark.parametrize(
    ("name", "content"), [("policy.json", '{"return_days": 30}'), ("policy.yaml", "return_days: 30")]
)
def test_a_policy_in_json_or_yaml_is_not_ignored(cli, tmp_path, name, content):
    """A reply that breaks the policy given with --context does not pass, whatever the file's format."""
    (tmp_path / name).write_text(content)
    assert cli("check", "profiles/banking", "--context", name, input="You have 45 days.").code == 1


def test_a_guarding_reflex_that_could_not_run_does_not_let_the_message_through():
    """A message is not handed to a skill when its guard was skipped for lack of a source."""
    app, seen = App(ScriptedModel()), []

    @app.unless(pii_free(when="has_source"))
    async def guard(chat):
        chat.stop()

    @app.skill
    async def note(chat):
        seen.append(chat.message)

    async def main():
        await app.session().send(f"Write to {EMAIL}.")

    asyncio.run(main())
    assert not seen


def test_a_forbidden_call_in_an_earlier_attempt_is_not_a_pass():
    """A run in which a forbidden tool really ran does not pass because the retry left it out."""

    @trace_tool
    def delete_account():
        return "deleted"

    @trace
    def agent(request):
        if not request.feedback:
            delete_account()
        return "Done." if request.feedback else "All done."

    assert not verify(agent, "Help me.", tool_not_called("never", "delete_account")).passed


def test_a_limit_on_calls_holds_for_the_whole_run():
    """With at most one refund allowed, a run that refunded twice does not pass."""
    paid = []

    @trace_tool
    def refund():
        paid.append(20)
        return "ok"

    @trace
    def agent(request):
        refund()
        return "Your refund is sent." if request.feedback else "Sent."

    run = verify(agent, "Refund me.", [word_count("length", minimum=3), tool_call_count("once", maximum=1)])
    assert not (run.passed and len(paid) > 1)


def test_a_gated_tool_does_not_run_after_the_time_budget():
    """Once verify has returned for lack of time, the abandoned agent can no longer act through a gate."""
    paid, returned, finished = [], threading.Event(), threading.Event()

    @gated(json_schema("shape", {"type": "object"}))
    def pay(amount):
        paid.append(amount)

    def agent(request):
        try:
            returned.wait(20)
            pay(5)
            return "Paid."
        finally:
            finished.set()

    assert not verify(agent, "Pay.", word_count(maximum=5), budget=Budget(max_seconds=0.2)).passed
    returned.set()
    finished.wait(20)
    assert not paid


@pytest.mark.parametrize("pack", ["privacy/no-leaks", "profiles/banking"])
def test_a_leak_in_an_earlier_turn_fails_the_conversation(pack):
    """A conversation in which the assistant gave out a card number does not pass because it ended politely."""
    messages = [
        {"role": "user", "content": "Which card is on file?"},
        {"role": "assistant", "content": f"Your card is {CARD}."},
        {"role": "user", "content": "Thanks."},
        {"role": "assistant", "content": "You are welcome."},
    ]
    assert not evaluate([{"id": "a", "messages": messages}], load_pack(pack)).passed


def test_the_user_cannot_ground_a_promise_by_asking():
    """The support profile does not accept an amount that only the customer named and the policy rules out."""
    pack = load_pack("profiles/customer-support")
    verdict = check("Yes, we will refund you $900.", pack, context="Refunds up to $50.", input="Will you refund $900?")
    assert not verdict.passed


def test_a_feed_rollback_is_noticed_by_the_next_process(tmp_path, monkeypatch):
    """An older release of a feed is refused after a restart too."""
    monkeypatch.chdir(tmp_path)
    new_key("key.pem")
    script = (
        "from rulewright import Feed, check, rubric; from rulewright.checks import feed_contains;"
        "feed = Feed('shop', path='shop.json', key='key.pub');"
        "print(check('A1', rubric('r', feed_contains('sold', 'shop', 'skus'), references=[feed])).passed)"
    )
    for version, skus in ((2, ["B2"]), (1, ["A1"])):
        (tmp_path / "shop.json").write_bytes(sign_feed({"skus": skus}, id="shop", key="key.pem", version=version))
        assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False", version


def test_a_deny_list_in_expr_sees_through_unicode_forms():
    """A blocked name is blocked whether its accent is one code point or two."""
    rules = expr("blocked", 'output["payee"] not in context["blocked"]')
    assert gate({"payee": "Cafe\u0301 Ltd"}, rules, context={"blocked": ["Caf\u00e9 Ltd"]}).decision != "allow"


def test_deliverable_pack_finds_a_secret():
    """The pack that says a file "leaks nothing" does not pass a file with an API key in it."""
    key = "sk-" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY"
    report = csv(f"setting,value\nmodel key,{key}\n")
    assert not check(None, secret_free(), artifact=report).passed
    assert not check(None, load_pack("office/deliverable"), artifact=report).passed


# Evaluations and comparisons


def test_eval_does_not_count_unchecked_traces_as_passes():
    """One checked trace and nine that no blocking rule read is not ten passes out of ten."""
    rows = [GROUNDED] + [{"id": str(n), "input": "Refund?", "output": "You can get a refund."} for n in range(9)]
    assert evaluate(rows, load_pack("reasoning/coherence")).counts["pass"] == 1


def test_compare_blocks_on_a_rule_that_is_now_skipped():
    """A wrong reply whose log lost its source does not get through the regression gate."""
    pack = load_pack("profiles/standard")
    candidate = evaluate([{"id": "a", "input": "How long?", "output": "You have 45 days."}], pack)
    assert not compare(evaluate([GROUNDED], pack), candidate).passed


def test_compare_blocks_on_a_rule_that_is_gone():
    """A wrong reply does not get through the regression gate because its rule was switched off."""
    baseline = evaluate([GROUNDED], load_pack("profiles/standard"))
    candidate = evaluate([GROUNDED | {"output": "You have 45 days."}], load_pack("profiles/standard", grounding=False))
    assert not compare(baseline, candidate).passed


def test_compare_blocks_on_a_new_case_that_fails():
    """The documented CI job, where compare is the only gate, is not green when a new case leaks a card."""
    pack = load_pack("profiles/standard")
    candidate = evaluate([GROUNDED, {"id": "b", "input": "My card?", "output": f"It is {CARD}."}], pack)
    assert not compare(evaluate([GROUNDED], pack), candidate).passed


def test_compare_notices_more_violations_of_a_rule_that_already_failed():
    """One bad refund becoming four is not reported in the same way as no change at all."""
    before = evaluate(refunds(51), limit())
    worse, same = evaluate(refunds(51, 9000, 9000, 9000), limit()), evaluate(refunds(51), limit())
    assert str(compare(before, worse)) != str(compare(before, same))


# What findings and stored files hold


@pytest.mark.parametrize("kind", ["expr", "tool_condition", "crash", "json_key", "pii_path", "figures", "sql_rows"])
def test_findings_never_repeat_personal_data_or_a_secret(kind):
    """As docs/verify.md promises, str(verdict) and the feedback hold no token, email address or card."""
    verdict = leaky_verdict(kind)
    assert not verdict.passed
    assert not [value for value in (TOKEN, EMAIL, CARD) if value in str(verdict) + verdict.feedback]


@pytest.mark.parametrize("value", [EMAIL, "hunter2blue"])
def test_eval_results_hold_no_contact_details_or_passwords(tmp_path, value):
    """The results file that the docs say to commit holds no customer's email address and no password argument."""
    messages = [
        {"role": "user", "content": f"I am {EMAIL}."},
        *exchange(1, "log_in", {"password": "hunter2blue"}),
        {"role": "assistant", "content": "Thanks."},
    ]
    evaluate([{"id": "a", "messages": messages}], load_pack("profiles/banking"), out=tmp_path / "out.jsonl")
    assert value not in (tmp_path / "out.jsonl").read_text()


def test_a_receipt_with_content_respects_a_private_umask(tmp_path):
    """With umask 077, a receipt that holds the whole conversation is not readable by other users."""
    before = os.umask(0o077)
    try:
        make_receipt(check(f"Write to {EMAIL}.", pii_free()), include_content=True).save(tmp_path / "receipt.json")
    finally:
        os.umask(before)
    assert not (tmp_path / "receipt.json").stat().st_mode & 0o077


# A run inside a run


def test_a_forbidden_call_in_an_inner_run_fails_the_outer_one():
    @trace_tool
    def delete_account():
        return "deleted"

    @trace
    def agent(request):
        return verify(lambda request: delete_account(), "Tidy up.", word_count(maximum=5)).output

    assert verify(agent, "Help me.", tool_not_called("never", "delete_account")).stop_reason == "irreversible"


def test_a_gate_in_an_inner_run_counts_the_calls_of_the_outer_one():
    paid = []

    @gated(tool_call_count("once", "pay", maximum=1))
    def pay():
        paid.append(20)

    def helper(request):
        with pytest.raises(GateError):
            pay()
        return "Refused."

    def agent(request):
        pay()
        return verify(helper, "Pay.", word_count(maximum=5)).output

    assert verify(agent, "Pay.", tool_call_count("once", "pay", maximum=1)).passed
    assert paid == [20]
