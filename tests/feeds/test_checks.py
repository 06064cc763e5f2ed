import random

import pytest

from rulewright import Feed, RulewrightError, check, rubric
from rulewright.checks import feed_citations, feed_contains, feed_equals
from rulewright.feeds import sign_feed
from rulewright.security._keys import SigningKey

KEY = SigningKey()
SHOP = {
    "articles": [{"id": "KB-12"}, {"id": "KB-31"}, {"id": 4}, {"id": "Müller, 2020"}, {"id": None}],
    "products": [
        {"sku": "A1", "price": 19.9, "stock": {"count": 1}},
        {"sku": "B2", "price": 5},
        {"sku": "B2", "price": 6},
        {"sku": "77"},
    ],
    "rates": {"EUR": 1.1},
    "sizes": [1, 2.5],
    "policy": {"days": 30, "carrier": "DHL"},
}


def judge(output, rule, data=SHOP):
    feed = Feed("shop", document=sign_feed(data, id="shop", key=KEY), key=KEY.public)
    return check(output, rubric("r", rule, references=[feed])).results[0]


@pytest.mark.parametrize(
    ("expected", "same", "others"),
    [
        (1299, "1,299.00", ["1,299", "1,299.01", "€1,299.00", "-1,299.00"]),
        ("2025-03-04", "4 March 2025", ["03/04/2025", "5 March 2025"]),
    ],
)
def test_a_plain_reply_may_spell_a_number_or_date_in_any_way_that_has_one_meaning(expected, same, others):
    rule = feed_equals("e", "shop", "value")
    assert judge(same, rule, {"value": expected}).status == "pass"
    assert {judge(other, rule, {"value": expected}).status for other in others} == {"fail"}


def cites(text, **options):
    return judge(text, feed_citations("c", "shop", "articles", key="id", **options))


@pytest.mark.parametrize(
    "text",
    [
        "Yes [KB-12].",
        "Yes [KB-12, KB-31; 4][^4].",
        "Yes [**KB‑12**] and 【KB-31】.",
        "- [x] See [KB-12](/kb/12) and [our 30-day policy](/policy) [here](/).\n- [ ] Done",
        "As shown [Müller, 2020].",
        '["KB-12", "KB-31"]',
    ],
)
def test_citations_that_are_in_the_feed_pass(text):
    assert cites(text).status == "pass"


@pytest.mark.parametrize(
    "invented",
    [
        *("[KB-99]", "[KB-12, KB-99]", "[KB-99](/kb/99)", "[^KB-99]", r"\[KB-99\]", "［KB-99］", "【KB-99】"),
        *("[[KB-99]]", "&#91;KB-99&#93;", "[KB-12,\nKB-99]", "[KB-12\u200b3]", "[KB-1]", "[kb-12]", "[None]"),
        *("[KB-12 and KB-99](/kb)", "[Smith, 2020]", "[KB-99 [KB-12]]"),
    ],
)
def test_an_invented_citation_fails_beside_a_real_one(invented):
    assert cites(f"Yes [KB-31], and {invented}.").findings[0].label == "unknown"


def test_a_reply_has_to_cite_enough_different_sources():
    assert cites("Trust me.").findings[0].label == cites("[KB-12] [KB-12]", minimum=2).findings[0].label == "too_few"
    assert cites("Trust me.", minimum=0).status == "pass"


@pytest.mark.parametrize(
    ("text", "status"),
    [("See KB-12 [sic].", "pass"), ("KB-12/KB-31", "pass")]
    + [
        (each, "fail") for each in ("See KB-99.", "See KB-123.", "See KB-12b.", "See KB-12.4", "KB-12\u200b3", "XKB-12")
    ],
)
def test_a_pattern_finds_whole_ids(text, status):
    assert cites(text, pattern=r"KB-\d\d").status == status


def test_exactly_the_invented_citations_are_found_with_their_spans():
    chance = random.Random(3)
    for _ in range(40):
        known, cited = ([f"D-{number}" for number in chance.sample(range(30), size)] for size in (20, 5))
        text = "".join(chance.choice(["é [{}]", " 🙂 [ {} ]", " *so* [^{}]"]).format(each) for each in cited)
        findings = judge(text, feed_citations("c", "shop"), known).findings
        assert [text[slice(*each.span)] for each in findings] == [each for each in cited if each not in known]


@pytest.mark.parametrize(
    ("value", "path", "key", "status"),
    [
        *[(each, "products", "sku", "pass") for each in ("A1", ["A1", "B2"], "77")],
        *[(each, "products", "sku", "fail") for each in ("a1", "A1 ", "A", ["A1", "Z9"], [], 77, {"sku": "A1"})],
        *[("EUR", "rates", None, "pass"), (1.1, "rates", None, "fail"), (None, "articles", "id", "fail")],
        *[(1.0, "sizes", None, "pass"), (True, "sizes", None, "fail"), ("1", "sizes", None, "fail")],
        *[("A1", "products", None, "abstain"), ("A1", "products", "code", "abstain")],
        *[("A1", "goods", None, "abstain"), ("D", "policy.carrier", None, "abstain")],
    ],
)
def test_a_value_is_in_the_feed_only_exactly(value, path, key, status):
    assert judge({"v": value}, feed_contains("c", "shop", path, key=key, at="$.v")).status == status


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ('{"sku": "A1", "price": 19.90}', "pass"),
        ('{"sku": "A1", "price": 19.900000000000000001}', "fail"),
        ('{"sku": "A1", "price": "19.9"}', "fail"),
        ('{"sku": "A1"}', "fail"),
        ('{"price": 19.9}', "fail"),
        ('{"sku": "Z9", "price": 19.9}', "fail"),
        ("A1 costs 19.9", "fail"),
        ('{"sku": "B2", "price": 5}', "abstain"),
        ('{"sku": "77", "price": null}', "abstain"),
    ],
)
def test_a_field_has_to_equal_that_of_the_entry_it_names(line, status):
    assert judge(line, feed_equals("e", "shop", "products", field="price", by="sku")).status == status


def test_equality_reaches_plain_values_maps_and_fields_of_other_names():
    stock = feed_equals("e", "shop", "products", field="left", by="item", key="sku", feed_field="stock.count")
    for rule, right, wrong in [
        (feed_equals("e", "shop", "policy.carrier"), "DHL\n", "UPS"),
        (feed_equals("e", "shop", "policy"), {"carrier": "DHL", "days": 30.0}, {"days": 30}),
        (feed_equals("e", "shop", "rates", field="r", by="to"), {"to": "EUR", "r": 1.1}, {"to": "EUR", "r": 1}),
        (stock, {"item": "A1", "left": 1}, {"item": "A1", "left": True}),
    ]:
        assert (judge(right, rule).status, judge(wrong, rule).status) == ("pass", "fail")


def test_feedback_gives_the_place_and_the_right_value():
    rule = feed_equals("e", "shop", "products", field="price", by="sku", at="$.lines[*]")
    (finding,) = judge({"lines": [{"sku": "A1", "price": 19.9}, {"sku": "A1", "price": 9}]}, rule).findings
    assert (finding.path, finding.hint) == ("/lines/1/price", "Use 19.9.")


def test_a_rule_that_names_no_declared_feed_abstains():
    result = judge("Nothing is cited.", feed_citations("c", "shops", minimum=0))
    assert result.status == "abstain" and 'Did you mean "shop"' in result.findings[0].message


@pytest.mark.parametrize("options", [{"by": "sku"}, {"key": "sku"}, {"feed_field": "price"}])
def test_parameters_that_would_be_ignored_are_refused(options):
    with pytest.raises(RulewrightError, match='"by"'):
        feed_equals("e", "shop", **options)
