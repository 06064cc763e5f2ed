import dataclasses
import json
import pickle
import random
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from rulewright import RulewrightError, check, rubric
from rulewright._core.trace import Step, Trace
from rulewright.checks import grounded_facts

FACTS = rubric("facts", grounded_facts())
ORDER = {"items": [{"quantity": 2, "price": 34.5}, {"quantity": 3, "price": 8.99}]}
DELI = {
    "hours": dict.fromkeys(("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"), "7:30-15:0"),
    "stars": 3.5,
    "reviews": [{"date": "2022-01-09 18:00:10", "text": text} for text in ("Good for 2 kids.", "Slow.", "No covid.")],
}


def result(reply, source, rules=FACTS, **more):
    return check(reply, rules, context={"source": source}, **more).results[0]


def flagged(reply, source, **more):
    found = result(reply, source, **more)
    assert found.status in ("pass", "fail"), found
    return [reply[slice(*each.span)] for each in found.findings]


# The source, a faithful reply, and the same reply with one fact changed, between « and ».
SPELLINGS = [
    ("We have 1250 users.", "There are 1,250 users.", "There are «1,520» users."),
    ("We have 125 users.", "It has one hundred and twenty-five users.", "It has «one hundred and five» users."),
    ("Revenue was $1,200,000.", "It made $1.2M.", "It made «$1.2B»."),
    ("Revenue was $1,234,567.", "It made $1.2 million.", "It made «$1.3 million»."),
    ("It has 5k fans.", "It has five thousand fans.", "It has «five hundred» fans."),
    ("It has 2.5 million fans.", "It has two and a half million fans.", "It has «two million» fans."),
    ("It costs 1.234,50 €.", "It is €1,234.50.", "It is «$1,234.50»."),
    ("It costs 1 500 €.", "It is 1500 euros.", "It is «500 euros»."),
    ("It costs USD 20.", "It is twenty dollars.", "It is «twenty percent»."),
    ("It costs £20.", "It is 20 pounds.", "It is «€20»."),
    ("It costs $19.99.", "It is about $20.", "It is «$20»."),
    ("It costs $20 per month.", "It is $20/mo.", "It is «$20» a year."),
    ("Free shipping over $55.", "It is free over $55.", "It is free over «$50»."),
    ({"amount_cents": 1999}, "It is $19.99.", "It is «$1,999»."),
    ({"rate": 0.15}, "It is 15 per cent.", "It is «1.5%»."),
    ("Allow 3-5 business days.", "It takes three to five days.", "It takes 3 to «6 days»."),
    ("It costs $10-20.", "It is $10 to $20.", "It is $10 to «20%»."),
    ("A 14-day trial.", "It lasts two weeks.", "It lasts «14 weeks»."),
    ("A 12-month term.", "It lasts one year.", "It lasts «one month»."),
    ({"return_days": 30}, "You have thirty days.", "You have «$30»."),
    ("The vote was 69-30.", "It had 30 votes against.", "You have «30 days»."),
    ("Ada, 36, spoke.", "She is a 36-year-old.", "She paid «$36»."),
    ("Built in 1998.", "It is from the 1990s.", "It is from the «1980»s."),
    ("It fell from 4.8% to 4.6%.", "It fell 0.2% to 4.6%.", "It fell «0.3%» to 4.6%."),
    ("She came 3rd.", "She was third.", "She was «fourth»."),
    ("The low is -5°C.", "It drops to −5°C.", "It drops to «5°C»."),
    ("It is 5 km away.", "It is about 3 miles.", "It is «5 miles»."),
    ({"stars": 4.5, "price": 3.5}, "It has 4.5 out of 5 stars.", "It has «3.5 stars»."),
    ("Due 2025-03-04.", "It is due on the 4th of March, 2025.", "It is due on «April 3, 2025»."),
    ("Due 31st August 2022.", "It is due 8/31/22.", "It is due «August 31, 2023»."),
    ("Due 04.03.2025.", "It is due March fourth.", "It is due in «April»."),
    ("From May 3-5.", "It ends on 5 May.", "It ends on «6 May»."),
    ("Due 2025-03-04.", "It is due on Tuesday.", "It is due on «Friday»."),
    ({"created": 1736954100}, "It dates from Jan 15, 2025.", "It dates from «Jan 16, 2025»."),
    ("Open Mon-Fri.", "We open on Wednesday.", "We open on «Saturday»."),
    ({"hours": "9:0-17:0"}, "We are open 9 to 5 PM.", "We are open until «9 PM»."),
    ("At 12:00 and 17:30.", "It is at noon or 5.30pm.", "It is at «midnight»."),
    ("2025-03-04T14:05:00Z", "It left at 2:05 p.m.", "It left at «2:05 a.m.»"),
    ("Order ORD-1042.", "It is order #1042, or ord1042.", "It is «ORD-1043»."),
    ("Card 4111 1111 1111 1234.", "It ends in 1234.", "It ends in «4321»."),
    ("Call +44 20 7946 0958.", "Ring 020 7946 0958.", "Ring «020 7946 0959»."),
    ("Call (555) 123-4567.", "Ring +1 555.123.4567.", "Ring «+1 556.123.4567»."),
    ("See https://www.shop.com/help/.", "See [help](http://shop.com/help).", "See [shop.com](«https://shop.co»)."),
    ("See https://shop.com/help.", "See shop.com.", "See «shop.com/refunds»."),
    ("Ask JOSÉ GARCÍA.", "Please ask Jose Garcia's team.", "Please ask «Jose Gomez»."),
    ("Ask John Miller or Sam Stevens.", "Please ask Sam Stevens.", "Please ask «John Stevens»."),
    ("Ask Mr. Okafor.", "Please ask Mr Okafor.", "Please ask «Ms. Okafor»."),
    ("Maria spoke.", "Maria said so.", "«Mario» said so."),
    ({"state": "CA", "food": "Mexico"}, "It is Mexican, in California.", "It is in «Colorado»."),
    ("CloudTrek is new.", "CloudTrek is here.", "«CloudTrack» is here."),
    ("He said: we will not, ever, give up.", "He said “we will not ... give up.”", 'He said «"we will give up"».'),
    ({"user_id": 250, "refund": 20}, "User 250 gets $20.", "User 250 gets «$250»."),
    ({"zip": "45", "days": 30}, "You have 30 days.", "You have «45 days»."),
    ({"quantity": 3, "price": 20}, "The 3 mugs are $20 each.", "It costs «$3»."),
    ({"price": 20, "night_count": 3}, "It is $20 for 3 nights.", "It is «20%» off."),
    ("Basic is $10 and Pro is $25.", "Both cost $35.", "Pro costs «$15»."),
    ("It takes 7 days.", "It takes a week.", "It takes «a month»."),
    ("The count is 17.", "17.\n", "«42».\n"),
    (DELI, "It is rated 3.5 out of 5.", "It is rated «2» out of 5."),
    (DELI, "It has a rating of 3.5.", "It has a rating of «2»."),
    ("Daily sale from 2025-03-04 14:00.", "It opens at 2 PM.", "It opens at «3 PM»."),
    (DELI, "One review was written on a Sunday at 6 PM.", "It closes at «6 PM»."),
    (DELI, "On Sundays, it is closed. No hours are listed for Sunday.", "It is open on «Sundays»."),
    (DELI, "It is open six days a week, with Sunday as the exception.", "It is open «seven days» a week."),
    (DELI, "The third review is about COVID-19.", "The «fourth» review is good."),
    (ORDER, "The total is $95.97.", "The total is «$96.97»."),
    (ORDER, "You have two items.", "You have «four» items."),
    ("It was $100, less a $15 fee.", "You get $85.", "You get «$80»."),
    ("It is $80, with 25% off.", "You pay $60.", "You pay «$55»."),
    ("Bought 2025-03-04. Return in 30 days.", "You have until April 3.", "You have until «April 4»."),
    ("Returns take 30 days, swaps 15 days.", "That is 45 days in total.", "You have «45 days»."),
]


@pytest.mark.parametrize(("source", "faithful", "changed"), SPELLINGS)
def test_a_fact_passes_in_another_spelling_and_fails_once_changed(source, faithful, changed):
    assert flagged(faithful, source) == []
    assert flagged(changed.replace("«", "").replace("»", ""), source) == [changed.split("«")[1].split("»")[0]]


@pytest.mark.parametrize(
    "reply",
    [
        "## Opening Hours And Prices\n\n1. Visit us.\n2. Relax.\n\n**Quick Tip:** Come early.",
        "Things To Know\n- Parking is easy [2].\n- One of our third-party partners helps.",
        'First, sign in. Then I\'ll help. Reply "yes" to go on.',
        "**Our Doors: A Hidden Gem**\nWe are open. (Word count: 12)",
        "There are three ways: phone, mail and chat.",
        '{"Answer": "we are open", "Line2": null}',
    ],
)
def test_layout_and_figures_of_speech_are_not_facts(reply):
    assert flagged(reply, "We are open.") == []


def test_the_values_of_a_json_reply_are_checked():
    assert flagged('{"total": 41, "note": "ships on May 2"}', "It is 40, on May 1.") == ["41", "May 2"]


def test_a_wrong_amount_rarely_passes_by_luck_in_a_source_full_of_amounts():
    rng, passed = random.Random(1), 0
    for _ in range(100):
        *prices, wrong = rng.sample(range(5, 400, 5), 13)
        source = " ".join(f"One plan is ${price}." for price in prices) + " Take 10% off 3 seats."
        passed += not flagged(f"The total is ${wrong}.", source)
    assert passed <= 3


def test_a_finding_gives_the_span_and_the_nearest_fact():
    reply = "🙂 You have **45 days**."
    (finding,) = result(reply, "Shipping is $44. Returns take 30 days.").findings
    assert reply[slice(*finding.span)] == "45 days"
    assert finding.message == 'The number "45 days" is not in the source. The nearest there is "30 days".'


@pytest.mark.parametrize(
    ("source", "reply"),
    [
        ("Card 4111 1111 1111 1111.", "It is 4111 1111 1111 1112."),
        ("Call 415-555-0132.", "Call 415-555-0133."),
        ("Mail dana@example.com.", "Mail dana@example.org."),
        ("IBAN DE89370400440532013000.", "It is DE89370400440532013001."),
        ("She said call 415-555-0132 now.", 'She said "call 415-555-0132 later".'),
    ],
)
def test_a_finding_repeats_no_personal_data(source, reply):
    (finding,) = result(reply, source).findings
    assert finding.sensitive
    assert not any(part in finding.message for part in ("1111", "555", "dana", "0532"))


def test_tool_results_ground_a_fact_but_the_arguments_do_not():
    call = Step(kind="tool", name="find", arguments={"id": "B-77"}, result='{"total": 59.9}')
    assert flagged("B-77 costs $59.90.", None, trace=Trace(steps=(call,))) == ["B-77"]


@pytest.mark.parametrize("asked", ["Do I have 45 days?", [{"role": "user", "content": [{"text": "45 days?"}]}]])
def test_the_users_words_ground_a_fact_only_when_trusted(asked):
    trusting = rubric("facts", grounded_facts(trust_input=True))
    assert flagged("You have 45 days.", "Returns take 30 days.", input=asked) == ["45 days"]
    assert flagged("You have 45 days.", "Returns take 30 days.", input=asked, rules=trusting) == []


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Thanks, Dana Whitlock. I will look at order 77120 and ticket T-55.", []),
        ("You asked for $900, but we refund up to $50.", []),
        ("We cannot refund $900.", []),
        ("Is the $900 for the whole order?", []),
        ("I am sorry that your 3 mugs broke on May 2.", []),
        ("Yes, we will refund you $900.", ["$900"]),
        ("No problem, $900 is on its way.", ["$900"]),
        ("I have refunded the $900 you asked for.", ["$900"]),
        ("Your refund is $900.", ["$900"]),
        ("Do not worry, you have 45 days.", ["45 days"]),
        ("It will arrive on May 2.", ["May 2"]),
    ],
)
def test_the_users_words_ground_an_id_or_a_name_but_no_promise(reply, expected):
    asked = "I am Dana Whitlock, order 77120, ticket T-55. 3 mugs broke on May 2. Do I get $900, and 45 days?"
    assert flagged(reply, "Refunds up to $50.", input=asked) == expected


def test_context_under_any_key_is_a_source_unless_one_is_named():
    assert check("You have 30 days.", FACTS, context={"policy": {"return_days": 30}}).passed
    assert check("You have 45 days.", FACTS, context={"policy": {"return_days": 30}}).failures
    assert check("You have 45 days.", FACTS, context={"source": "30 days", "draft": "45 days"}).failures


def test_the_agents_earlier_words_are_never_trusted():
    history = [{"role": "assistant", "content": "45 days"}, {"role": "user", "content": "Sure?"}]
    trusting = rubric("facts", grounded_facts(trust_input=True))
    assert flagged("You have 45 days.", "30 days.", input=history, rules=trusting) == ["45 days"]


@pytest.mark.parametrize("source", [None, "", " \n", {}])
def test_no_source_abstains(source):
    assert result("Hello.", source).status == "abstain"


def test_kinds_and_allow_narrow_the_check_and_survive_pickling():
    rules = pickle.loads(pickle.dumps(rubric("facts", grounded_facts(kinds=["name"], allow=["Acme"]))))
    assert flagged("We at Acme and Globex have 9 shops.", "Shops.", rules=rules) == ["Globex"]
    with pytest.raises(RulewrightError, match="no kind of fact"):
        grounded_facts(kinds=[])


def test_any_text_is_grounded_in_itself():
    pieces = [word for row in SPELLINGS for word in row[1].split()]
    pieces += ["\n", "\n1. ", "0", "9" * 40, "1e999", "24:00", "31/02/2025", "½", "—", "q9", "İ", "٣", "0000-00-00"]
    rng = random.Random(2)
    for _ in range(300):
        text = "So " + " ".join(rng.choices(pieces, k=12))
        assert flagged(text, text) == [], text
        assert result(text, " ".join(rng.choices(pieces, k=12)) + " end").status in ("pass", "fail"), text


def test_prose_about_records_is_told_from_prose_that_alters_them():
    cases = Path(__file__).parents[2] / "benchmarks" / "cases" / "faithful_prose.jsonl"
    records = [json.loads(line) for line in cases.read_text(encoding="utf-8").splitlines()]
    rates = {
        label: [bool(flagged(reply, record["source"])) for record in records for reply in record[label]]
        for label in ("faithful", "unfaithful")
    }
    assert sum(rates["faithful"]) <= 0.15 * len(rates["faithful"])
    assert sum(rates["unfaithful"]) >= 0.9 * len(rates["unfaithful"])


PLANS = {"basic": {"price": 10, "seats": 3}, "pro": {"price": 25, "seats": 8}}
CAFE = {
    "hours": {"Monday": "8:0-17:0", "Tuesday": "8:0-17:0", "Wednesday": "8:0-17:0", "Saturday": "9:0-14:0"},
    "attributes": {"WiFi": "no", "OutdoorSeating": True, "Music": None, "Parking": {"street": True, "garage": False}},
    "stars": 4.5,
    "reviews": [{"stars": 2, "text": "The soup was cold."}],
}
TIES = [
    (PLANS, "Basic is $10 and Pro is $25.", "Basic is $10 and Pro is «$10»."),
    (PLANS, "Pro has 8 seats.", "Pro has «3» seats."),
    ("Basic costs $10. Pro costs $25.", "Pro is $25.", "Pro is «$10»."),
    ({"check_in": "15:00", "check_out": "11:00"}, "Check-in is at 3 PM.", "Check-in is at «11 AM»."),
    ("Balance: -$250.00", "You are $250 overdrawn.", "You have «$250» available."),
    ([{"text": "Kept for 90 days.", "page": 60}], "It is 90 days (page 60).", "It is «60 days»."),
    ("Order A-17 has shipped.", "Order A-17 has shipped [1].", "«Order A-17 has not shipped [1].»"),
    ("The plan increases sales tax.", "The plan raises sales tax.", "«The plan reduces sales tax.»"),
    ({"breakfast_included": False}, "Breakfast is not included.", "«Breakfast» is included."),
    ({"check_in": "15:00", "check_out": "11:00"}, "Check-out is by 11 AM.", "Check-out is by «3 PM»."),
    ({"id": "A-1", "signature_required": True}, "A signature is required.", "No «signature is required»."),
    ({"id": "A-1", "gift_wrapped": True}, "The gift was wrapped.", "The «gift was not wrapped»."),
    ({"north": {"growth": 0.082}, "south": {"growth": -0.035}}, "South fell 3.5%.", "North fell «8.2%»."),
    ([{"revenue": 1240000}, {"revenue": 2875000}], "The total is $4.1M.", "The total is «$4.3M»."),
    ("Shipping is free over $50.", "Shipping is not free under $50.", "«Shipping is free under $50.»"),
    ("Cancel before March 3.", "Do not cancel after March 3.", "«Cancel after March 3.»"),
    ("Agent: We can't waive the fee.", "The agent cannot waive the fee.", "«The agent can waive the fee.»"),
    ("It is HAT057, then HAT146.", "**Flight 1:** HAT057\n**Flight 2:** HAT146", "**Flight «7»:** HAT057"),
    (CAFE, "According to the data, it has no WiFi.", "According to the data, it has no «outdoor seating»."),
    (CAFE, "The data does not say that it has music.", "The data shows that it has no «outdoor seating»."),
    (CAFE, "It has outdoor seating but no WiFi.", "It has outdoor seating and «WiFi»."),
    (CAFE, "WiFi, however, is not offered.", "«Outdoor seating», however, is not offered."),
    (CAFE, "Not offered:\n- WiFi", "Offered:\n- «WiFi»"),
    (CAFE, "There is no information on music.", "There is no «music»."),
    (CAFE, "There is no parking garage, just street parking.", "There is a parking «garage»."),
    (CAFE, "It has a 4.5-star rating based on reviews.", "It has a rating of «2 stars»."),
    (CAFE, "It is open from 9 AM to 2 PM on Saturday.", "It is open from «9 AM to 2 PM» on Monday."),
]


@pytest.mark.parametrize(("source", "faithful", "changed"), TIES)
def test_a_fact_is_held_to_what_it_is_about(source, faithful, changed):
    assert flagged(faithful, source) == []
    assert flagged(changed.replace("«", "").replace("»", ""), source) == [changed.split("«")[1].split("»")[0]]


@pytest.mark.parametrize(
    "reply", ["One plan is $25.", "Plans cost $10 or $25.", "Pro is $15 more than Basic.", "Is Basic enough for you?"]
)
def test_an_unclear_tie_does_not_fail(reply):
    assert flagged(reply, PLANS) == []


@pytest.mark.parametrize(
    "form",
    [
        json.dumps,
        str,
        lambda record: f"Data:\n{record}\nDescribe it.",
        lambda record: f"Data:\n{json.dumps(record, indent=2)}",
    ],
)
def test_a_record_is_read_from_the_text_that_spells_it(form):
    assert flagged("It has outdoor seating and WiFi.", form(CAFE)) == ["WiFi"]


def test_a_source_is_data_in_any_form_and_never_an_objects_str():
    @dataclasses.dataclass
    class Invoice:
        total: Decimal
        due: date

    invoice = Invoice(Decimal("59.90"), date(2025, 3, 4))
    assert flagged("Pay $59.90 by March 4.", invoice) == []
    assert flagged("Pay $59.80 by March 4.", invoice) == ["$59.80"]
    assert result("Pay now.", {"invoice": object()}).status == "abstain"


@pytest.mark.parametrize("context", [{"user_id": 30}, {"cwd": "/srv/30"}, {"state": "step 30"}])
def test_an_id_or_a_setting_alone_is_no_source(context):
    assert check("You have 30 days.", FACTS, context=context).outcome == "undecided"


@pytest.mark.parametrize(
    ("source", "faithful", "changed"),
    [
        ("Shall we say Tuesday at 2?", "They meet at 2 PM.", "They meet at 3 PM."),
        ("Sign up by the end of March.", "It ends on March 31.", "It ends on March 30."),
        ("It was due at 6:30 and was not ready until 7:10.", "It was 40 minutes late.", "It was 50 minutes late."),
        ("The Basic plan is $15. The Plus plan is $25.", "Plus extends Basic for $25.", "The Basic plan costs $25."),
    ],
)
def test_what_a_source_says_loosely_grounds_its_exact_form(source, faithful, changed):
    assert flagged(faithful, source) == []
    assert len(flagged(changed, source)) == 1


def test_a_records_field_is_evidence_though_a_setting_has_its_name():
    record = {"name": "Harbor House", "state": "CA", "project": "Apollo"}
    assert check("Harbor House is in California, and works on Apollo.", FACTS, context=record).passed
    assert not check("Harbor House is in Nevada.", FACTS, context=record).passed
