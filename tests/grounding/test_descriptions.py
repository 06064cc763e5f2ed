"""Prose that describes a record. Each case is a faithful reply and a like one whose fault is between « and »."""

import pytest

from rulewright import check, rubric
from rulewright.checks import grounded_facts

FACTS = rubric("facts", grounded_facts())
SHOP = {
    "name": "Alder Books",
    "state": "CA",
    "hours": dict.fromkeys(("Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"), "9:0-17:0"),
    "attributes": {
        "Parking": {"street": True, "valet": False, "garage": False},
        "WiFi": "no",
        "Music": None,
        "Delivery": True,
        "OutdoorSeating": False,
    },
    "stars": 4.0,
    "reviews": [
        {"stars": 2.0, "text": "Came on a Friday and the door was locked. Poetry hour 4-6 is fun, tea & cake too."},
        {"stars": 5.0, "text": "A guitarist played jazz by the window. We sat outside on a wooden bench."},
    ],
}


def flagged(reply, source):
    found = check(reply, FACTS, context={"source": source}).results[0]
    assert found.status in ("pass", "fail"), found
    return [reply[slice(*each.span)] for each in found.findings]


def assert_told_apart(source, faithful, changed):
    assert flagged(faithful, source) == []
    marked = [part.split("»")[0] for part in changed.split("«")[1:]]
    assert flagged(changed.replace("«", "").replace("»", ""), source) == marked


@pytest.mark.parametrize(
    ("source", "faithful", "changed"),
    [
        ({"duration_minutes": 325}, "It takes 5 hours and 25 minutes.", "It takes «5 hours» and «35 minutes»."),
        ("Of 500 seats, 100 are taken.", "A fifth of the seats are taken.", "It is the «fifth» show."),
        ("It costs $10 per month.", "It is $10 a month, or $120 a year.", "It is $10 a month, or «$100» a year."),
        ("It was $80 and is now $60.", "It is now $60, which is $20 off.", "It is now $60, which is «$30» off."),
        ({"check_in": "15:00", "check_out": "11:00"}, "Check in from 3 PM.", "Check in from «11 AM»."),
        (SHOP, "Poetry hour runs from 4 PM to 6 PM.", "Poetry hour runs from «3 PM» to 6 PM."),
        (SHOP, 'A guest liked the "tea and cake too".', 'A guest liked the «"tea and scones too"».'),
        (SHOP, "It is in Southern California.", "It is in «Southern Oregon»."),
    ],
)
def test_a_value_may_be_put_in_other_words(source, faithful, changed):
    assert_told_apart(source, faithful, changed)


@pytest.mark.parametrize(
    ("faithful", "changed"),
    [
        ("It is a shop with a 4-star rating.", "It is a shop with a «5-star» rating."),
        ("Reviewers have left ratings of 2 stars and 5 stars.", "It holds a «2-star» rating and is known for tea."),
    ],
)
def test_a_reviews_stars_are_not_the_records(faithful, changed):
    assert_told_apart(SHOP, faithful, changed)


@pytest.mark.parametrize(
    ("faithful", "changed"),
    [
        ("One reviewer found it closed on Friday.", "It is closed on «Friday»."),
        ("I wish it were open on Friday until 6 PM.", "It is open on Friday until «6 PM»."),
        ("It is open Tuesday to Sunday, from 9 AM to 5 PM on weekdays.", "It is open 9 AM to 5 PM on «weekdays»."),
        ("It opens at 9 AM, and is a calm place to spend weekdays.", "It opens at 9 AM on «Mondays»."),
    ],
)
def test_hours_are_held_to_their_days(faithful, changed):
    assert_told_apart(SHOP, faithful, changed)


def test_a_key_may_name_a_run_of_days():
    source = {"hours": {"mon_fri": "9:00-17:00", "sat": "10:00-14:00"}}
    faithful = "It is open Monday to Friday from 9 AM to 5 PM."
    assert_told_apart(source, faithful, "It is open Monday to Friday from «10 AM to 2 PM».")


@pytest.mark.parametrize(
    ("faithful", "changed"),
    [
        ("You can use the street, as opposed to valet parking.", "You can use the street or «valet»."),
        ("A visitor enjoyed outdoor seating on a wooden bench.", "It has «outdoor seating»."),
        ("The listing has a field for WiFi.", "Guests will enjoy «WiFi»."),
        ("Call to confirm WiFi.", "You will find «WiFi»."),
        ("It does not advertise music or delivery.", "It does not offer music or «delivery»."),
        ("It suits readers who do not drive and offers delivery.", "It suits readers, and does not offer «delivery»."),
    ],
)
def test_only_a_claim_about_a_field_is_held_to_it(faithful, changed):
    assert_told_apart(SHOP, faithful, changed)
