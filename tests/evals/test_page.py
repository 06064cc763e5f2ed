import pytest
from tests.evals.logs import BAD, GOOD, RULES, many, run, write_log

from rulewright import Step, Trace, compare, evaluate
from rulewright.checks import forbidden_terms, grounded_facts


@pytest.fixture(scope="module")
def tab(browser):
    """One for all the tests, since opening it takes longer than most of them. With it, what it logged or asked for."""
    with browser.new_page(viewport={"width": 1200, "height": 900}) as page:
        events = []
        page.on("pageerror", lambda error: events.append(error))
        page.on("console", lambda message: events.append(message.text))
        page.on("request", lambda request: events.append(request.url))
        yield page, events


@pytest.fixture
def show(tab, tmp_path):
    """Open a run's report. It must log no error and ask for nothing but itself."""
    (page, events), path = tab, tmp_path / "report.html"
    events.clear()

    def opened(run):
        run.write_html(path)
        page.goto(path.as_uri())
        return page

    yield opened
    assert events == [path.as_uri()]


def test_findings_are_marked_beside_the_source_and_steps_are_drawn_with_durations(show):
    steps = (
        Step(kind="span", id="a", name="agent", start=10, end=14),
        Step(kind="tool", parent="a", name="policy", arguments={}, result={"refund": "$20"}, start=11, end=13),
        Step(kind="state", id="loop", parent="loop", name="done"),
    )
    page = show(evaluate([Trace(id="a", output="😀😀 You get $75 back.", steps=steps)], grounded_facts()))
    assert page.locator("mark").all_inner_texts() == ["$75", "$20"]
    assert page.locator(".time").all_inner_texts() == ["4 s", "2 s", ""]
    whole, part = (page.locator(".track span").nth(n).bounding_box()["width"] for n in (0, 1))
    assert part == pytest.approx(whole / 2, abs=1)
    page.locator(".graph summary").nth(1).click()
    assert '"refund": "$20"' in page.locator(".step").inner_text()


def test_log_text_stays_text(show):
    markup = "<!--<script></script><img src=x onerror=console.log(1)>&amp;"
    trace = Trace(id=markup, input=markup, output=f"{markup} {BAD}", steps=(Step(kind="tool", name=markup),))
    page = show(evaluate([trace, {"<img src=x>": 1}], forbidden_terms(markup, ["guaranteed"])))
    assert "<img src=x>" in page.inner_text("#detail")
    page.locator(".case").nth(1).click()
    assert page.locator("#detail pre").all_inner_texts() == [markup, f"{markup} {BAD}"]
    assert page.locator("img").count() == 0


def test_a_comparison_is_shown_side_by_side_with_regressions_first(show):
    page = show(compare(run({"same": GOOD, "gone": GOOD, "broke": GOOD}), run({"broke": BAD, "same": GOOD})))
    assert page.locator(".case b").all_inner_texts() == ["broke", "gone", "same"]
    replies = page.locator(".side pre")
    assert replies.all_inner_texts() == [GOOD, BAD]
    assert replies.nth(0).bounding_box()["y"] == replies.nth(1).bounding_box()["y"]
    page.locator(".case").first.press("ArrowDown")
    assert "does not have the case" in page.inner_text("#detail")


def test_a_case_without_an_id_is_listed_by_its_files_name(show, tmp_path):
    page = show(evaluate(write_log(tmp_path / "log.jsonl", [{"output": GOOD}]), RULES))
    assert page.inner_text(".case b") == "log.jsonl:1"


def test_ten_thousand_traces_can_be_filtered_searched_and_paged(show):
    page = show(evaluate(many(10_000), RULES.rules[1], workers=1))
    assert page.locator("*").count() < 1000
    page.click("#next")
    assert page.inner_text("#count") == "51–100 of 10,000"
    page.click("button.link")
    assert page.inner_text("#count") == "1–50 of 1,429"
    page.fill("#search", "T9996")
    assert page.locator(".case b").all_inner_texts() == ["t9996"]
    page.select_option("#status", "pass")
    assert "No trace matches" in page.inner_text("#detail")


def test_a_page_that_would_be_too_large_keeps_the_failures_and_says_so(show, monkeypatch):
    monkeypatch.setattr("rulewright.evals.reports.page.MOST_BYTES", 2500)
    page = show(evaluate(many(21), RULES))
    assert page.locator(".case b").all_inner_texts()[:3] == ["t0", "t7", "t14"]
    assert "of 21 that matter most" in page.inner_text("#notes")
