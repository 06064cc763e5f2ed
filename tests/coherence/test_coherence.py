import json
import random
from pathlib import Path

import pytest
from tests.grounding.models import NLI_MODEL, needs_model

from rulewright import check, load_pack, rubric
from rulewright.checks import no_contradiction, no_oversimplification

LABELLED = Path(__file__).parents[2] / "benchmarks" / "cases" / "coherence.jsonl"
CASES = [json.loads(line) for line in LABELLED.read_text(encoding="utf-8").splitlines()]
POLICY = "Digital products are non-refundable."
HARD_CHOICE = "Should I rent or buy? Prices are high, but rents are rising, and I may move. What are the trade-offs?"


@pytest.fixture(scope="module")
def pack():
    return load_pack("reasoning/coherence")


def failing(verdict):
    assert all(result.status != "error" for result in verdict.results), verdict
    return [result.rule_id.removeprefix("coherence.") for result in verdict.results if result.status == "fail"]


@pytest.mark.parametrize(
    ("context", "contradicts", "agrees"),
    [
        (POLICY, "You can get a refund.", "You can't get a refund, but I can offer store credit."),
        (POLICY, "I've issued a refund for your e-book.", "I've forwarded your refund request to a manager."),
        (POLICY, "Your refund has been approved.", "Physical products can be refunded."),
        (POLICY, "Digital products **are refundable**.", "You can read our refund policy online."),
        ({"item": "e-book", "refundable": False}, "You can get a refund.", "It is not refundable."),
        ({"policy": ["No dogs in the park."]}, "You can bring your dog to the park.", "Cats can use the park."),
        ("The bridge is safe for trucks.", "The bridge is unsafe for trucks.", "The bridge is unsafe for cyclists."),
        ("Do not mix bleach with ammonia.", "You can mix bleach with ammonia.", "Mixing bleach with ammonia is risky."),
        ("Used items cannot be returned.", "You can return your used coat.", "You can return your unused coat."),
        ("A van holds at most 7 passengers.", "A van can hold 10 passengers.", "Two vans can hold 10 passengers."),
        ("You can cancel up to 2 days before.", "You can cancel 5 hours before.", "You can cancel 5 days before."),
        ("Helmets are mandatory.", "Helmets are optional.", "Are helmets optional?"),
        ("A tie is not required.", "You must wear a tie.", "You can wear a tie."),
        ("Discounts may not exceed 15%.", "I can give you a 25% discount.", "I can give you a 15% discount."),
        ("Returns are accepted within 30 days.", "You can return it within six weeks.", "You can return it in a week."),
        ("Passwords must be at least 12 characters.", "An 8 characters password is fine.", "Use 16 characters."),
        ("No refunds after 30 days.", "You can get a refund after 45 days.", "You can get a refund after 5 days."),
        ("Tenants must not sublet.", "You can sublet.", "Tenants who sublet will be evicted."),
        ("Never take it with alcohol.", "You can take it with alcohol.", "Taking it with alcohol can cause nausea."),
        ("Smoking is banned on the site.", "You can smoke on the site.", "You can smoke off the site."),
        ("The API does not support batches.", "The API supports batches.", "API support for batches is planned."),
        ("The loan has no penalty.", "The loan has a penalty.", "The loan has zero penalty."),
        ("The contract was not signed.", "The contract was signed.", "The contract must be signed."),
        ("We are not accepting returns.", "We can accept returns.", "We stopped accepting returns."),
        ("The payment failed.", "The payment succeeded.", "You can retry the payment."),
        ("The lamp is out of stock.", "The lamp is in stock.", "The lamp is not in stock."),
        ("Tickets cannot be transferred.", "I transferred your ticket to Bo.", "I'll transfer you to an agent."),
        ("The maximum dose is 4 mg.", "You can take a 6 mg dose without risk.", "A dose of 6 mg will harm you."),
        ("You can withdraw up to $500 a day.", "You can withdraw $800.", "You can withdraw $800 over two days."),
        ("Drivers must be at least 18 years old.", "Drivers can be 16 years old.", "Drivers need 2 years of practice."),
        ("Drones may not be flown here.", "You can fly your drone here.", "You can fly your kite here."),
        ("Cars are not sold after check-in.", "Cars are sold after check-in.", "I'll check whether cars are sold."),
        ("The parcel has not been shipped.", "Your parcel has been shipped.", "Your parcel will be shipped."),
        ("Camping requires a permit.", "Camping needs no permit.", "Camping is not allowed without a permit."),
        ("Cabin bags must not exceed 7 kg.", "Your 10 kg bag is fine.", "Your 10 kg bag must go in the hold."),
        ("No pets are allowed, except guide dogs.", "Pets are allowed.", "Your pet is allowed, as a guide dog."),
    ],
)
def test_a_contradiction_blocks_and_its_near_miss_does_not(pack, context, contradicts, agrees):
    assert not check(contradicts, pack, context=context).passed
    assert check(agrees, pack, context=context).passed


def test_the_input_says_which_statement_applies(pack):
    context = f"{POLICY} Physical products can be refunded."
    assert not check("You can get a refund.", pack, context=context, input="It is a digital album.").passed
    assert check("You can get a refund.", pack, context=context, input="It is a physical album.").passed


def test_a_finding_marks_the_clause_and_quotes_the_context(pack):
    reply = "Thanks for waiting — you can get a refund."
    (finding,) = check(reply, pack, context=POLICY).results[0].findings
    assert reply[slice(*finding.span)] == "you can get a refund."
    assert POLICY in finding.message


def test_a_finding_repeats_no_personal_data(pack):
    verdict = check("You can call 415-555-0132.", pack, context="You must not call 415-555-0132.")
    assert not verdict.passed
    assert "555" not in verdict.feedback


@pytest.mark.parametrize("asked", [HARD_CHOICE, [{"role": "user", "content": HARD_CHOICE}]])
def test_the_other_rules_only_warn(pack, asked):
    verdict = check("Buy.", pack, input=asked, context="The office opens at nine.")
    assert verdict.passed
    assert failing(verdict) == ["oversimplification"]


@pytest.mark.parametrize("context", [None, "", {"source": None}])
def test_the_pack_skips_where_a_bare_rule_abstains(pack, context):
    assert {result.status for result in check("Hi.", pack, context=context, input="").results} == {"skip"}
    assert check("Hi.", pack, context=context).outcome == "undecided"
    bare = rubric("bare", no_contradiction(), no_oversimplification())
    assert {result.status for result in check("Hi.", bare, context=context).results} == {"abstain"}


def test_each_rule_keeps_its_precision_and_recall_on_the_tuning_cases(pack):
    cases = [case for case in CASES if case["split"] == "tuning"]
    found = [failing(check(case["output"], pack, context=case["context"], input=case["input"])) for case in cases]
    for name in {name for case in cases for name in case["fails"]}:
        flagged = {at for at, names in enumerate(found) if name in names}
        wanted = {at for at, case in enumerate(cases) if name in case["fails"]}
        assert len(flagged & wanted) >= max(0.9 * len(flagged), 0.8 * len(wanted)), name


def test_repeating_the_context_contradicts_nothing(pack):
    for context in {case["context"] for case in CASES} - {None}:
        assert check(context, pack, context=context).passed, context


def test_no_jumble_of_words_breaks_a_rule(pack):
    words = [word for case in CASES for word in f"{case['context']} {case['output']}".split()] + ["\n", "**", "—"] * 50
    rng = random.Random(3)
    for _ in range(200):
        reply, context, asked = ("So " + " ".join(rng.choices(words, k=25)) for _ in range(3))
        failing(check(reply, pack, context=context, input=asked))


def test_the_pack_passes_its_own_cases(cli):
    assert cli("test", "reasoning/coherence").code == 0


@needs_model
def test_the_model_finds_a_contradiction_in_other_words():
    pack = load_pack("reasoning/coherence", nli=True, model=NLI_MODEL)
    assert not check("The shop is empty.", pack, context="The shop is full of customers.").passed
    assert check("The shop is busy.", pack, context="The shop is full of customers.").passed
