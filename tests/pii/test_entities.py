"""Names and addresses, with a real model. These need the `ner` extra."""

import pytest

from rulewright import check, guard_stream
from rulewright.checks import pii_free

pytest.importorskip("transformers")

SMALL = "dslim/bert-base-NER"


def test_a_name_is_found_whole_wherever_it_stands_in_a_long_text():
    rule = pii_free(types=["name", "email"], model=SMALL, allow=["Maria Lopez"])
    text = "Maria Lopez wrote. " + "The parcel is on its way. " * 100 + "Please ask José Okonkwo about it."
    (finding,) = check(text, rule).results[0].findings
    assert (finding.label, text[slice(*finding.span)], finding.opinion) == ("name", "José Okonkwo", True)
    assert check("", rule).passed


def test_a_stream_shows_no_name():
    rule = pii_free(types=["name"], model=SMALL)
    assert "".join(guard_stream(["Please ask Da", "na Whitfield today."], rule, mode="redact", mask="X")) == (
        "Please ask X today."
    )


def test_a_model_that_knows_no_addresses_never_passes():
    (result,) = check("I live at 12 Mill Lane.", pii_free(types=["address"], model=SMALL)).results
    assert result.status == "error"
