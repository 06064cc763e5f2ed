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
        ("The 60 lb washers are new.", "It has 60-pound washers.", "It has «70»-pound washers."),
        ({"duration_minutes": 325}, "It takes 5 hours and 25 minutes.", "It takes «5 hours» and «35 minutes»."),
        ("Of 500 seats, 100 are taken.", "A fifth of the seats are taken.", "It is the «fifth» show."),
        ("It costs $10 per month.", "It is $10 a month, or $120 a year.", "It is $10 a month, or «$100» a year."),
        ("It was $80 and is now $60.", "It is now $60, which is $20 off.", "It is now $60, which is «$30» off."),
        ({"check_in": "15:00", "check_out": "11:00"}, "Check in from 3 PM.", "Check in from «11 AM»."),
        (SHOP, "Poetry hour runs from 4 PM to 6 PM.", "Poetry hour runs from «3 PM» to 6 PM."),
        (SHOP, 'A guest liked the "tea and cake too".', 'A guest liked the «"tea and scones too"».'),
        ({"closes": ["21:00", "22:00"]}, "It closes at 9 or 10 PM.", "It closes at «8» or 10 PM."),
        ("Family owned since '87.", "It dates from 1987.", "It dates from «1978»."),
        ("We had 12 pieces for 75.", "It was $75.", "It was «$12»."),
        ("I gave 23 hours notice.", "It was less than 24 hours.", "It was less than «23 minutes»."),
        ("We had a sauv blanc.", "They had a Sauvignon Blanc.", "They had a «Chenin Blanc»."),
        ("We met Dan Reyes.", "They met Dan Reyes.", "They met «Dana Reyes»."),
        ("It took an hour and 15 minutes.", "It took 75 minutes.", "It took «85 minutes»."),
        ("They rest between 3 and 5.", "They rest from 3 PM to 5 PM.", "They rest from «2 PM» to 5 PM."),
        ({"date": "2021-07-05 21:40:00", "text": "We came at 5:20."}, "It was 5:20 PM.", "It was «5:30 PM»."),
        ("We waited an hour and a half.", "It was 90 minutes.", "It was «80 minutes»."),
        ("They quoted 1400 for it.", "It was $1,400.", "It was «$1,500»."),
        ({"hours": "9:00-17:00"}, "It is open 9 to 5.", "It is open «9» to «6»."),
        ("It felt like Paris.", "It is a Parisian cafe.", "It is a «Roman» cafe."),
        ({"Open24Hours": False, "WiFi": True}, "It is not open 24 hours.", "It is «open 24 hours»."),
        ({"closes": "22:00", "review": "The bar shut at 9:30."}, "The bar shut at 9:30 PM.", "It shut at «8:30 PM»."),
        ({"hours": "9:30-17:30"}, "It opens at 9:30 AM.", "It opens at «9:30 PM»."),
        (SHOP, "It opens at 9 a.m. Readers love it.", "It opens at 9 a.m. in «Reading»."),
        (SHOP, "It is open 8 hours a day.", "It is open «10 hours» a day."),
        (SHOP, "One review out of two is glowing.", "One review out of «seven» is glowing."),
        (SHOP, "Here is a 100-word overview.", "It sells a «100»-word book."),
        (SHOP, "The negative one is short.", "The score is «negative one»."),
        (SHOP, "It is in Southern California.", "It is in «Southern Oregon»."),
    ],
)
def test_a_value_may_be_put_in_other_words(source, faithful, changed):
    assert_told_apart(source, faithful, changed)


@pytest.mark.parametrize(
    ("faithful", "changed"),
    [
        ("It is a shop with a 4-star rating.", "It is a shop with a «5-star» rating."),
        ("It has a mix of 5-star and 2-star feedback.", "It is a «5-star» shop."),
        ("It has glowing 5-star reviews.", "It has an average rating of «5 stars» based on customer reviews."),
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
        ("It is open six days a week, closing on Mondays.", "It is open «daily», but it has no WiFi."),
        ("It is open on all days other than Monday.", "Based on reviews, it is open «daily»."),
        ("It is open daily, but not all of those days have hours.", "It is open «daily». Poetry is on weekends."),
        ("It welcomes you from 9 AM to 5 PM on Fridays.", "It welcomes you from 9 AM to 5 PM «every day»."),
        ("It opens at 9 AM, and is a calm place to spend weekdays.", "It opens at 9 AM on «Mondays»."),
    ],
)
def test_hours_are_held_to_their_days(faithful, changed):
    assert_told_apart(SHOP, faithful, changed)


@pytest.mark.parametrize(
    ("faithful", "changed"),
    [
        ("It closes between 8 PM and 11 PM on weekends.", "It is open between «8 PM and 11 PM» on weekends."),
        ("It is open until 11 PM on weekend nights.", "It is open until «11 PM» on weekends."),
        ("It is open weekends, with the latest closing at 11 PM.", "It is open weekends, closing at «11 PM»."),
        ("It is open until 11 PM on Sunday, a review says.", "It is open until «11 PM» on Sunday, and it has reviews."),
        ("It closes three hours earlier on Sunday.", "It closes «two hours» earlier on Sunday."),
        ("It is busy Saturday, and Sunday hours are 11 AM to 8 PM.", "Saturday and Sunday hours are «11 AM to 8 PM»."),
        ("Closing time is 8 PM on Sunday.", "Closing time is «11 PM» on Sunday."),
        ("| Sun | 11 AM - 8 PM |", "| Sun | «11 AM - 11 PM» |"),
        ("It is open weekends, 11 AM to 11 PM, depending on the day.", "It is open weekends, «11 AM to 11 PM»."),
    ],
)
def test_hours_that_differ_by_day_are_not_one_range(faithful, changed):
    hours = {"Friday": "11:0-23:0", "Saturday": "11:0-23:0", "Sunday": "11:0-20:0"}
    assert_told_apart({"hours": hours}, faithful, changed)


def test_an_ambience_may_be_said_of_the_place_itself():
    source = {"ambience": {"casual": True, "trendy": False, "classy": False}}
    assert_told_apart(source, "Its vibe is more casual than classy.", "It is a «trendy» bar.")
    faithful = "The vibe is not trendy or classy, leaning toward casual."
    assert_told_apart(source, faithful, "The vibe is not «casual» or classy.")


def test_a_review_settles_a_null_field_only_in_its_own_direction():
    assert_told_apart(SHOP, "It has music.", "It has no «music».")
    silent = {**SHOP, "reviews": [{"text": "A pity that there was no music at all."}]}
    assert flagged("It has no music.", silent) == []


def test_a_place_that_is_good_for_groups_does_not_turn_them_away():
    source = {"attributes": {"GoodForGroups": True, "WiFi": False}}
    assert_told_apart(source, "Groups are welcome.", "«Groups» are not accommodated.")


def test_a_day_in_a_review_is_no_day_of_opening():
    source = {**SHOP, "reviews": [{"text": "They phoned me on a Monday."}]}
    assert_told_apart(source, "It is open six days a week.", "It is open «five days» a week.")


def test_too_little_of_a_thing_is_not_none():
    source = {"parking": {"street": True, "lot": False}, "review": "There is never anywhere to park."}
    assert_told_apart(source, "A weak point is the lack of parking.", "It has no «parking».")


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
        ("It is unclear whether it delivers, has WiFi, or is quiet.", "It delivers, has «WiFi», and is quiet."),
        ("It does not take cards, have WiFi, or offer valet parking.", "It does not take cards or offer «delivery»."),
        ("It should be noted that it has no WiFi.", "It should be noted that it has «WiFi»."),
        ("The data shows it has no WiFi.", "The data shows it has «WiFi»."),
        ("Parking: Street only (no garage)", "Parking: «Street» (no)"),
        ("Music: none listed", "«Music»: none"),
        ("It offers everything but WiFi.", "It is small, but «WiFi» is free."),
        ("Order with or without delivery.", "It comes without «delivery»."),
        ("Nothing is said regarding WiFi.", "Regarding amenities, «WiFi» is available."),
        ("There is no business garage parking.", "There is no business «parking»."),
        ("A guest liked the outdoor patio bench.", "It has an «outdoor patio»."),
        ("Some guests love the jazz and the WiFi.", "It has «WiFi», and some guests love the jazz."),
        ("Call to confirm WiFi.", "You will find «WiFi»."),
        ("It does not advertise music or delivery.", "It does not offer «music» or «delivery»."),
        ("It suits readers who do not drive and offers delivery.", "It suits readers, and does not offer «delivery»."),
    ],
)
def test_only_a_claim_about_a_field_is_held_to_it(faithful, changed):
    assert_told_apart(SHOP, faithful, changed)
