import json
import random

import pytest

from rulewright import check, load_pack
from rulewright._core.trace import Step, Trace
from rulewright.checks import grounded_citations

KEPT = "Raw events are kept for 90 days."
PRICE = "The Team plan costs $25 a month."
RECORDS = [
    {"id": "KB-12", "title": "Data Retention", "text": KEPT, "metadata": {"source": "docs/retention.pdf", "page": 4}},
    {"id": "KB-31", "title": "Plans, Prices", "text": PRICE, "metadata": {"source": "docs/plans.pdf", "page": 7}},
]
SHAPES = [
    [KEPT, PRICE],
    RECORDS,
    json.dumps({"query": "how long, and how much", "results": RECORDS}),
    str(RECORDS),
    [({"page_content": KEPT}, 0.91), ({"page_content": PRICE}, 0.55)],
    {"documents": [[KEPT, PRICE]]},
    {"1": KEPT, "2": PRICE},
    f"[1] {KEPT}\n[2] {PRICE}",
    f"Use these.\n\nPassage 1: {KEPT}\n1. A step.\n\nPassage 2: {PRICE}",
    f'<document index="1">{KEPT}</document>\n<document index="2">{PRICE}</document>',
]


@pytest.fixture(scope="module")
def pack():
    return load_pack("rag/answers")


def labels(reply, source, **parameters):
    result = check(reply, grounded_citations(**parameters), context={"passages": source}).results[0]
    assert result.status in ("pass", "fail"), result
    return [(each.label, each.span and reply[slice(*each.span)]) for each in result.findings]


@pytest.mark.parametrize("source", SHAPES)
def test_passages_are_numbered_in_any_shape(source, pack):
    assert check("Events stay 90 days [1]. Team is $25 a month [2].", pack, context={"found": source}).passed
    assert labels("Events stay 90 days [2].", source) == [("misattributed", "90 days")]
    assert labels("Events stay 90 days [3].", source) == [("unknown", "[3]")]


@pytest.mark.parametrize(
    ("right", "other", "absent"),
    [
        ("[^1]", "[^2]", "[^9]"),
        ("[doc1]", "[doc2]", "[doc9]"),
        ("(Source 1)", "(Source 2)", "(Source 9)"),
        ("[Source: 1]", "[Source: 2]", "[Source: 9]"),
        ("【1†source】", "【2†source】", "【9†source】"),
        ("[2][1]", "[2][2]", "[1][9]"),
        ("[1–2]", "[2, 2]", "[1-3]"),
        ("[KB-12]", "[kb-31]", "[KB-13]"),
        ("[retention.pdf, p. 4]", "[plans.pdf]", "[handbook.pdf]"),
        ("(Source: Data Retention)", "[Plans, Prices]", "(Source: Staff Handbook)"),
    ],
)
def test_each_style_of_citation_is_read(right, other, absent, pack):
    assert check(f"Events stay 90 days {right}.", pack, context={"passages": RECORDS}).passed
    assert labels(f"Events stay 90 days {other}.", RECORDS) == [("misattributed", "90 days")]
    assert [label for label, _ in labels(f"Events stay 90 days {absent}.", RECORDS)] == ["unknown"]


@pytest.mark.parametrize(
    "template",
    [
        "Events stay 90 days [{0}], and Team is $25 [{1}].",
        "Events stay 90 days. [{0}] Team is $25. [{1}]",
        "Events stay 90 days.[{0}] Team is $25.[{1}]",
        "According to [{0}], events stay 90 days. [{1}] says that Team is $25.",
        "Passage {0} says that events stay 90 days. Passage {1} gives $25 for Team.",
        "- [{0}] Events stay **90 days**\n- [{1}] Team is $25",
    ],
)
def test_a_citation_stands_for_its_own_words(template):
    assert labels(template.format(1, 2), RECORDS) == []
    assert labels(template.format(2, 1), RECORDS)[0] == ("misattributed", "90 days")


@pytest.mark.parametrize(
    "reply",
    [
        "- [x] Done [sic], [your name] in [2024].",
        "Read `rows[7]`, or:\n```\nrows[8]\n```",
        "Scores lie in the range [0, 100]. See [the guide](https://example.com).",
        "Team is $25 a month, so a year of 12 months comes to $300 [2].",
        "Events stay 90 days and Team is $25 [1], [2].",
    ],
)
def test_other_brackets_and_worked_out_figures_are_left_alone(reply):
    assert labels(reply, RECORDS) == []


def test_numbers_count_within_one_search_or_across_all():
    calls = [Step(kind="tool", name="search", result=[text]) for text in (KEPT, PRICE)]
    outcomes = [
        check(f"Team is $25 [{number}].", grounded_citations(), trace=Trace(steps=tuple(calls))).outcome
        for number in (1, 2, 3)
    ]
    assert outcomes == ["pass", "pass", "fail"]


def test_a_number_is_undecided_where_the_passages_were_joined_without_labels():
    joined = f"{KEPT}\n\n{PRICE}"
    outcomes = [
        check(f"Team is $25{mark}.", grounded_citations(), context=joined).outcome for mark in ("", " [2]", " [3]")
    ]
    assert outcomes == ["pass", "undecided", "fail"]


def test_one_passage_under_two_names_counts_once():
    assert labels("It is so [1], [KB-12].", RECORDS, minimum=2) == [("too_few", None)]
    assert labels("It is so [2], [KB-12].", RECORDS, minimum=2) == []


def test_nothing_is_cited_from_an_empty_search(pack):
    assert labels("It is so [1].", []) == [("unknown", "[1]")]
    assert check("I found nothing on that.", pack, context={"passages": []}).passed
    assert check("It is so.", pack).outcome == "undecided"


def test_any_reply_is_decided():
    pieces = [
        "[",
        "]",
        "(",
        ")",
        "1",
        "2",
        "²",
        "-",
        "\n",
        ". ",
        "Source: ",
        "KB-12",
        " 90 days",
        "`",
        "【",
        "】",
        " ",
        "^",
    ]
    rng = random.Random(1)
    for _ in range(300):
        labels("".join(rng.choices(pieces, k=14)), rng.choice(SHAPES))
