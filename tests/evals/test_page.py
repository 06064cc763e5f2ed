"""The HTML report in Chromium, or with RULEWRIGHT_TEST_BROWSER=firefox in Firefox."""

import os

import pytest
from tests.evals.logs import BAD, CAP, GOOD, RULES, chat, exchange, many, refunds, run, write_log
from tests.evals.tabs import ChromiumTab, firefox_tab

from rulewright import Step, Trace, compare, evaluate
from rulewright.checks import expr, forbidden_terms, grounded_facts, word_count

WITHIN = expr(
    "within",
    'output["amount"] <= last("get_order", id=output["id"])["total"]',
    tool="refund",
    message='The order came to {last("get_order", id=output["id"])["total"]}.',
)
GREEN = """
    const probe = document.body.appendChild(document.createElement("i"));
    probe.style.color = "var(--good)";
    const green = getComputedStyle(probe).color;
    probe.remove();
    const isGreen = (each) => [getComputedStyle(each).color, getComputedStyle(each).backgroundColor].includes(green);
    return [...document.querySelectorAll(given)].filter(isGreen).map((each) => each.textContent || each.title);
"""


@pytest.fixture(scope="module")
def tab(request, tmp_path_factory):
    """One for all the tests, since opening it takes longer than most of them."""
    if os.environ.get("RULEWRIGHT_TEST_BROWSER") == "firefox":
        with firefox_tab(tmp_path_factory.mktemp("firefox")) as tab:
            yield tab
    else:
        with request.getfixturevalue("browser").new_page() as page:
            yield ChromiumTab(page)


@pytest.fixture
def show(tab, tmp_path):
    """Open a run's report. It must log no error and ask for nothing but itself."""
    path = tmp_path / "report.html"
    tab.events.clear()

    def opened(run=None, address="", width=1200, **options):
        if run is not None:
            run.write_html(path, **options)
        tab.open(path.as_uri() + address)
        tab.resize(width, 800)
        return tab

    yield opened
    assert tab.events == []


def over_the_total(id):
    orders = (exchange(n, "get_order", {"id": f"A-{n}"}, f'{{"id": "A-{n}", "total": {20 + n}}}') for n in (1, 2))
    return chat(id, *orders, exchange(3, "refund", {"id": "A-1", "amount": 900}))


def test_findings_are_marked_beside_the_source_and_steps_are_drawn_with_durations(show):
    steps = (
        Step(kind="span", id="a", name="agent", start=10, end=14),
        Step(kind="tool", parent="a", name="policy", arguments={}, result={"refund": "$20"}, start=11, end=13),
        Step(kind="state", id="loop", parent="loop", name="done"),
    )
    page = show(evaluate([Trace(id="a", output="😀😀 You get $75 back.", steps=steps)], grounded_facts()))
    assert page.texts("mark") == ["$75", "$20"]
    assert page.texts(".time") == ["4 s", "2 s", ""]
    assert page.box(".track span", 1)["width"] == pytest.approx(page.box(".track span")["width"] / 2, abs=1)
    page.click(".graph summary", 1)
    page.settle()
    assert '"refund": "$20"' in page.text(".step")


def test_a_finding_links_to_its_call_and_to_the_result_that_it_rests_on(show):
    page = show(evaluate([over_the_total("a")], WITHIN))
    assert page.texts(".links a") == ["At step 6, refund", "Rests on step 2, get_order"]
    page.click(".links a")
    assert page.texts(".chosen mark") == ['{"id": "A-1", "amount": 900}']
    page.click(".links a", 1)
    assert page.texts(".chosen mark") == ["A-1", "A-1", "21"]
    page.back()
    page.settle()
    assert page.focused().startswith("6 refund")


@pytest.mark.parametrize(
    ("options", "log"),
    [
        ({}, {"messages": [{"role": "assistant", "content": text} for text in (f"😀 {BAD}", GOOD)]}),
        ({"tool": "note", "at": "$.text"}, chat("a", exchange(1, "note", {"to": "é", "text": f'"😀"\n{BAD}'}))),
        ({"scope": "results"}, chat("a", exchange(1, "read", {}, [{"type": "text", "text": f'{{"a":"{BAD}"}}'}]))),
    ],
)
def test_the_passage_is_marked_in_an_earlier_turn_an_argument_or_a_result(show, options, log):
    page = show(evaluate([log], forbidden_terms("ban", ["guaranteed"], **options)))
    page.click(".links a")
    assert page.texts(".chosen mark") == ["guaranteed"]


def test_the_address_holds_the_filters_the_case_and_the_step(show):
    odd = "a&b=c #1 é%20"
    page = show(evaluate([refunds("fine", 5), *(refunds(id, 900) for id in [*map(str, range(60)), odd, odd])], CAP))
    page.click(".rules button")
    page.press("/", *"refund", "Enter", "End")
    page.click(".links a")
    page = show(address=page.run("return location.hash"))
    assert page.run("return [...document.querySelectorAll('#rule, #q')].map((each) => each.value)") == ["refund", "cap"]
    assert (page.text("#count"), page.texts(".case:last-child[aria-current] b")) == ("51–62 of 62", [odd])
    assert page.is_in_view(".chosen")
    assert "no case named gone" in show(address="#case=gone&step=x&run=9").text("#detail")


@pytest.mark.parametrize(("query", "found"), [("came to 21", ["b"]), ("get_order A-2", ["b"]), ("severity", [])])
def test_search_covers_findings_and_calls(show, query, found):
    page = show(evaluate([chat("a"), over_the_total("b")], WITHIN))
    page.press("/", *query)
    assert page.texts(".case b") == found


def test_calls_that_were_stopped_and_that_would_have_been_can_be_listed(show):
    def called(id, amount, name="refund", **record):
        return Trace(id=id, output=GOOD, steps=(Step(kind="tool", name=name, arguments={"amount": amount}, **record),))

    traces = [called("a", 900, denied=True), called("b", 30, denied=True), called("c", 30, approved=True)]
    traces += [called("d", 900), called("e", 30), called("f", 900, name="pay")]
    page = show(evaluate(traces, [CAP, expr("review", 'output["amount"] < 20', tool="refund", on_fail="approval")]))
    for index, word in enumerate(["denied", "held", "approved", "would be denied", "would be held", "unguarded"]):
        page.click(".calls button", index)
        assert (page.texts(".case b"), page.texts(".graph .badge")) == (["abcdef"[index]], [word])


def test_a_waiver_can_be_copied_from_the_page_and_is_then_shown(show, tmp_path):
    entry = show(run({"a: b": BAD})).text(".waive pre").replace("reason:", "reason: Agreed.")
    waivers = tmp_path / "waivers.yaml"
    waivers.write_text(f"rulewright_waivers: 1\nwaivers:\n{entry.replace('YYYY-MM-DD', '2999-01-01')}")
    page = show(run({"a: b": BAD}, waivers=waivers))
    assert "Waived until 2999-01-01: Agreed." in page.text(".findings")
    assert (page.text(".case .badge"), page.run(GREEN, "#browser *")) == ("passed by waiver", [])


def test_a_trend_shows_each_run_in_order_and_where_the_rules_changed(show, cli, tmp_path):
    run({"a": BAD, "b": BAD}, RULES.rules[1], out="runs/run-9.jsonl")
    run({"a": BAD, "b": GOOD}, out="runs/run-10.jsonl")
    write_log(tmp_path / "log.jsonl", [{"output": GOOD}])
    command = ("eval", "privacy/no-leaks", "log.jsonl", "--trend", "runs", "--out", "runs/run-11.jsonl")
    assert "--html" in cli(*command).err
    for _ in "ab":
        assert cli(*command, "--html", "report.html").code == 0
    page = show()
    assert page.texts("#trend td:first-child") == ["run-9.jsonl", "run-10.jsonl other rules", "this run other rules"]
    assert page.texts("#trend td:nth-child(3)") == ["0%", "50.0%", "100%"]
    assert page.texts("#trend tr > :nth-child(5)") == ["promise", "2", "1", "–"]


def test_log_text_stays_text(show):
    markup = "<!--<script></script><img src=x onerror=console.log(1)>&amp;"
    trace = Trace(id=markup, input=markup, output=f"{markup} {BAD}", steps=(Step(kind="tool", name=markup),))
    page = show(evaluate([trace, {"<img src=x>": 1}], forbidden_terms(markup, ["guaranteed"])))
    assert "<img src=x>" in page.text("#detail")
    page.click(".case", 1)
    assert page.texts("#detail pre")[:2] == [markup, f"{markup} {BAD}"]
    assert page.texts("img") == []


def test_a_comparison_is_shown_side_by_side_with_what_blocks_first(show):
    before = run({"same": GOOD, "gone": GOOD, "worse": BAD, "broke": GOOD})
    page = show(compare(before, run({"broke": BAD, "same": GOOD, "added": BAD, "worse": f"{BAD} " * 3})))
    assert page.texts(".case b") == ["broke", "worse", "added", "gone", "same"]
    assert page.texts(".side > div pre") == [GOOD, BAD]
    assert page.box(".side pre")["y"] == page.box(".side pre", 1)["y"]
    page.click(".case", 1)
    assert "now worse on length" in page.text("#detail")
    page.click(".case", 3)
    assert "does not have the case" in page.text("#detail")


def test_a_comparison_that_is_blocked_shows_nothing_green_and_no_full_score(show):
    before = run({"a": BAD, "b": GOOD})
    page = show(compare(before, run({"a": BAD, "b": GOOD}, RULES.rules[0])))
    assert "100%" not in page.text("main")
    assert page.run(GREEN, "header *, #overview *, #list *") == []


def test_a_rule_that_checked_nothing_is_not_green(show):
    page = show(evaluate([refunds("a", 900, tool="pay")], CAP))
    assert (page.run(GREEN, ".rules *, .graph *"), "saw no call" in page.text(".rules")) == ([], True)
    page = show(run({"a": GOOD}, word_count(maximum=9, when="False")))
    assert (page.run(GREEN, "#browser *"), page.text(".case .badge")) == ([], "no rule applied")
    assert show(run({"a": GOOD})).run(GREEN, "#list *") == ["passed"]


def test_a_case_without_an_id_is_listed_by_its_files_name(show, tmp_path):
    page = show(evaluate(write_log(tmp_path / "log.jsonl", [{"output": GOOD}]), RULES))
    assert page.text(".case b") == "log.jsonl:1"


def test_it_fits_a_phone(show, tmp_path):
    rules = [WITHIN, forbidden_terms("a.rule_with_a_very_long_name_" * 3, ["x" * 200])]
    before = evaluate([chat("x" * 90), chat("b")], rules, out=tmp_path / "before.jsonl")
    after = evaluate([over_the_total("x" * 90), chat("b", reply="x" * 200)], rules)
    for report in (after, compare(before, after)):
        page = show(report, width=390, trend=[tmp_path / "before.jsonl"])
        page.click(".case")
        assert page.is_in_view("#detail h2")
        page.click(".links a")
        assert page.is_in_view(".chosen")
        assert page.run("return [innerWidth, document.documentElement.scrollWidth <= innerWidth]") == [390, True]
        assert page.run("const rules = document.querySelector('.rules'); return rules.scrollWidth <= rules.clientWidth")
        page.click(".back")
        assert page.is_in_view(".case")


def test_it_works_by_keyboard_alone(show):
    page = show(evaluate([over_the_total(id) for id in "abc"], WITHIN))
    page.press("Tab", "Enter", "ArrowDown")
    assert page.text("#detail h2").startswith("b")
    page.press("Enter", "Tab", "Enter")
    assert page.focused().startswith("6 refund")
    assert page.run("return getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.press("Escape")
    assert page.focused().startswith("b")
    page.press("Tab")
    assert page.focused() == "previous"
    page.press("/", "Tab", "ArrowDown")
    assert page.run("return location.hash") == "#status=fail"


def test_ten_thousand_traces_can_be_filtered_searched_and_paged(show):
    page = show(evaluate(many(10_000), RULES.rules[1], workers=1))
    assert len(page.texts("body *:not(script)")) < 1000
    page.click("#next")
    assert page.text("#count") == "51–100 of 10,000"
    page.click(".rules button")
    assert page.text("#count") == "1–50 of 1,429"
    page.press("/", *"T9996")
    assert page.texts(".case b") == ["t9996"]
    page.press("x")
    assert "No trace matches" in page.text("#detail")


def test_a_page_that_would_be_too_large_keeps_the_failures_and_says_so(show, monkeypatch):
    monkeypatch.setattr("rulewright.evals._reports.page.MOST_BYTES", 4000)
    page = show(evaluate(many(21), RULES))
    assert page.texts(".case b")[:3] == ["t0", "t7", "t14"]
    assert "of 21 that matter most" in page.text("#notes")
