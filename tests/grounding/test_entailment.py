import sys

import pytest
from tests.grounding.models import NLI_MODEL, needs_model

from rulewright import RulewrightError, check, rubric
from rulewright.checks import entailment
from rulewright.checks._grounding.passages import Passages

FILLER = "\n".join(f"Branch {number} sells garden tools and paint." for number in range(400))
SOURCE = f"{FILLER}\nThe museum is closed on Mondays.\n{FILLER.replace('Branch', 'Depot')}"


def result(reply, source, **parameters):
    return check(reply, rubric("nli", entailment(**parameters)), context={"source": source}).results[0]


def test_no_source_abstains():
    assert result("The museum is open.", None).status == "abstain"


def test_a_missing_extra_never_passes_and_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    found = result("Thanks!", SOURCE, model="never/loaded")
    assert found.status == "error"
    assert "rulewright[nli]" in found.findings[0].message


@pytest.mark.parametrize("threshold", [0, 1, float("nan")])
def test_a_threshold_that_decides_nothing_is_refused(threshold):
    with pytest.raises(RulewrightError, match="threshold"):
        entailment(threshold=threshold)


def test_the_passage_for_a_sentence_is_short_and_holds_what_it_is_about():
    passage = Passages([SOURCE]).nearest("Museums close every Monday.")
    assert "The museum is closed on Mondays." in passage
    assert len(passage.split()) <= 170


@needs_model
def test_each_sentence_is_held_to_a_long_source():
    reply = "Hello! The museum is closed on Mondays. The museum is open on Mondays. Anything else?"
    (finding,) = result(reply, SOURCE, model=NLI_MODEL).findings
    assert reply[slice(*finding.span)] == "The museum is open on Mondays."
    assert (finding.label, finding.opinion) == ("contradicted", True)
    assert "The museum is closed on Mondays." in finding.message


@needs_model
def test_a_json_source_is_read_as_text():
    order = {"order": {"status": "shipped", "carrier": "UPS"}}
    assert result("The order was shipped.", order, model=NLI_MODEL).status == "pass"
    assert result("The order was cancelled.", order, model=NLI_MODEL).status == "fail"


def test_a_folder_without_a_model_never_passes(tmp_path):
    pytest.importorskip("transformers")
    found = result("The museum is closed.", SOURCE, model=str(tmp_path))
    assert found.status == "error"
    assert "cannot be loaded" in found.findings[0].message


@needs_model
def test_a_long_sentence_that_is_not_confirmed_fails_on_new_words_or_when_strict():
    source = (
        "The museum shows paintings, maps, coins and old ships. Its garden has roses. The shop sells posters and books."
    )
    known = "The museum shows paintings, maps, coins and old ships, and its shop sells posters and books."
    invented = (
        "The museum shows paintings, maps, coins and old ships, and every visitor receives complimentary champagne."
    )
    assert result(invented, source, model=NLI_MODEL).status == "fail"
    assert result("The museum has a cinema.", source, model=NLI_MODEL).status == "fail"
    assert result(known, source, model=NLI_MODEL, threshold=0.9999).status == "pass"
    assert result(known, source, model=NLI_MODEL, threshold=0.9999, strict=True).status == "fail"
