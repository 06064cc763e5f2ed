import asyncio
import re
from dataclasses import dataclass

import pytest
from tests.streams.sources import AsyncSource, Source, read_async, read_sync
from tests.streams.texts import KEY

from rulewright import AgentResponse, Check, Finding, Reach, RulewrightError, check, guard_stream, rule
from rulewright.checks import (
    forbidden_terms,
    pii_free,
    regex,
    required_terms,
    secret_free,
    term_count,
    url_hosts,
    valid_json,
    word_count,
)
from rulewright.examples import streaming_example

SCAM = forbidden_terms("words", ["scam", "guaranteed refund"])
POLITE = rule("polite", lambda subject: "idiot" not in subject.text)


@pytest.fixture(params=[read_sync, read_async])
def read(request):
    return request.param


def shown_before_the_end(chunks, rules, **options):
    """What a reader has seen when the source breaks after these chunks."""
    pieces = []
    with pytest.raises(ConnectionError):
        pieces.extend(guard_stream(Source([*chunks, ConnectionError()]), rules, **options))
    return "".join(pieces)


def test_the_verdict_does_not_depend_on_where_the_stream_is_cut(read):
    text = "Write to desk@example.org today."
    for at in range(len(text) + 1):
        pieces, stream, _ = read([text[:at], text[at:]], pii_free(types=["email"]))
        assert "".join(pieces) == "Write to "
        assert [(each.label, each.span) for each in stream.verdict.failures[0].findings] == [("email", (9, 25))]


def test_no_part_of_a_match_is_released_before_it_is_decided(read):
    pieces, stream, _ = read(["Reach zq.front", "desk@example.org for keys."], pii_free(), mode="redact", mask="[X]")
    assert "".join(pieces) == stream.recheck.output == "Reach [X] for keys."
    assert (stream.verdict.passed, stream.recheck.passed, stream.cut) == (False, True, False)


def test_a_prefix_that_the_full_text_clears_never_cuts(read):
    pieces, stream, _ = read(["A ", "scam", "per", " up the  hill.\n"], SCAM)
    assert "".join(pieces) == stream.verdict.output == "A scamper up the  hill.\n"
    assert stream.verdict.passed and not stream.cut


def test_a_later_json_block_does_not_change_how_earlier_text_is_read():
    text = r"Type \u0073cam to get ```json " + r'"\u0073cam"```'
    assert [each.span for each in check(text, SCAM).failures[0].findings] == [(31, 40)]
    assert "".join(guard_stream(iter(text), SCAM)) == text[:31]


def test_redaction_covers_every_occurrence(read):
    text = "Kestrel ships soon; ask the KESTREL team about kestrel."
    pieces, stream, _ = read(text, forbidden_terms("names", ["kestrel"]), mode="redact", mask="[X]")
    assert "".join(pieces) == "[X] ships soon; ask the [X] team about [X]."
    assert len(stream.verdict.failures[0].findings) == 3


def test_a_cut_closes_the_source_and_claims_no_other_rule(read):
    pieces, stream, source = read(["It is a sc", "am, and ", "more ", "more"], [SCAM, required_terms("end", ["bye"])])
    assert (pieces, source.read, source.closed, stream.cut) == (["It is a "], 2, True, True)
    assert [result.status for result in stream.verdict.results] == ["fail", "skip"]


def test_observing_withholds_nothing(read):
    chunks = ["a sc", "am, ", "idiot"]
    pieces, stream, _ = read(chunks, [SCAM, POLITE], mode="observe")
    assert pieces == chunks and stream.verdict == check("".join(chunks), [SCAM, POLITE])


@pytest.mark.parametrize("mode", ["cut", "redact"])
def test_a_warning_neither_cuts_nor_masks(mode):
    pieces, stream, _ = read_sync(["a scam ", "here"], forbidden_terms("w", ["scam"], severity="warning"), mode=mode)
    assert pieces == ["a scam ", "here"] and stream.verdict.passed and stream.verdict.failures


@pytest.mark.parametrize(
    ("guarding", "text", "shown"),
    [
        (SCAM, "Hello wor", "Hello wor"),
        (SCAM, "It is guaranteed \n re", "It is "),
        (SCAM, "It is guaranteed to", "It is guaranteed to"),
        (SCAM, "It is &#11", "It is "),
        (forbidden_terms("words", ["秘密"]), "这是一个秘", "这是一个"),
        (pii_free(), "Write to bo", "Write to "),
        (pii_free(), "Call 415 555 ", "Call "),
        (pii_free(), "这是一个很长的句子" * 4, ("这是一个很长的句子" * 4)[:-16]),
        (secret_free(), "Here: " + KEY[:-20], "Here: "),
        (secret_free(), "Here: " + KEY[:31] + "很长的句子" * 3, "Here: "),
        (regex("code", r"ACME-\d+", present=False), "ACE of ACME-12", "ACE of "),
        (word_count(maximum=3), "one two three, ", "one two three, "),
    ],
)
def test_only_what_could_still_become_a_finding_is_held(guarding, text, shown):
    assert shown_before_the_end(text, guarding) == shown


def test_the_plan_says_when_each_rule_decides():
    early = [SCAM, pii_free(), secret_free(), url_hosts("links", []), word_count(minimum=1, maximum=9)]
    end = [required_terms("term", ["a"]), word_count("least", minimum=3), regex("has", r"\d")]
    held = [POLITE, valid_json(), regex("is", r"^\d+$"), term_count("few", ["a"], maximum=1)]
    narrowed = {"at": "$.a", "when": lambda subject: True, "after": ["term"], "scope": "turns"}
    held += [forbidden_terms(name, ["x"], **{name: value}) for name, value in narrowed.items()]
    for late, name in (("hold", "hold"), ("report", "end")):
        plan = guard_stream([], early + end + held, late=late).plan
        assert list(plan.values()) == ["early"] * len(early) + ["end"] * len(end) + [name] * len(held)


@pytest.mark.parametrize("mode", ["cut", "redact"])
def test_a_rule_that_cannot_decide_early_holds_everything(read, mode):
    assert shown_before_the_end(["Good ", "day "], [SCAM, POLITE], mode=mode) == ""
    assert "".join(read(["Good ", "day"], [SCAM, POLITE], mode=mode)[0]) == "Good day"
    pieces, stream, _ = read(["You ", "idiot"], [SCAM, POLITE], mode=mode)
    assert not pieces and stream.cut and not stream.verdict.passed


def test_late_rules_and_required_content_are_only_reported():
    pieces, stream, _ = read_sync(["You ", "idiot"], [POLITE, required_terms("end", ["bye"])], late="report")
    assert pieces == ["You ", "idiot"] and len(stream.verdict.failures) == 2 and not stream.cut


def test_a_held_stream_is_redacted_at_its_end():
    rules = [valid_json(), pii_free(at="$.to")]
    pieces, stream, _ = read_sync(['{"to": "bob@ex', 'ample.com"}'], rules, mode="redact")
    assert "".join(pieces) == '{"to": "[redacted]"}' and stream.recheck.passed


@pytest.mark.parametrize(("mask", "shown"), [("", "A "), ("scam", "A guaranteed ")])
def test_a_finding_that_a_mask_makes_is_cut(mask, shown):
    pieces, stream, _ = read_sync("A guaranteed scam refund for you", SCAM, mode="redact", mask=mask)
    assert "".join(pieces) == shown and stream.cut and not stream.recheck.passed


def test_a_long_key_is_masked_to_its_end_line():
    text = f"Key: {KEY.replace('AQEA7', 'AQEA7 x' * 900)} and so on."
    assert "".join(guard_stream(iter(text), secret_free(), mode="redact")) == "Key: [redacted] and so on."


@dataclass(frozen=True, kw_only=True)
class Ticket(Check):
    looked_at: object = None

    def run(self, subject):
        if self.looked_at is not None:
            self.looked_at(len(subject.text))
        if "crash" in subject.text:
            raise ValueError
        for match in re.finditer(r"\b" + subject.context["prefix"] + r"-\d{4}\b", subject.text):
            yield Finding("An internal ticket is named.", span=match.span())

    def watch(self):
        return Reach(9)


def test_anyones_check_decides_early_by_declaring_its_reach():
    text, sizes = "See OPS-1234, not OPS-12345. " * 100, []
    tickets = rule("tickets", Ticket(looked_at=sizes.append))
    pieces, _, _ = read_sync(text, tickets, mode="redact", mask="#", context={"prefix": "OPS"})
    assert "".join(pieces) == "See #, not OPS-12345. " * 100
    assert sorted(sizes)[-3] < 400  # Only the two final verdicts saw the whole text.


@pytest.mark.parametrize("mode", ["cut", "redact"])
def test_a_check_that_crashes_lets_nothing_more_through(mode):
    pieces, stream, _ = read_sync(
        "So far so good; crash OPS-1234", rule("t", Ticket()), mode=mode, context={"prefix": "OPS"}
    )
    assert "So far so good".startswith("".join(pieces)) and stream.verdict.errors and stream.cut


def test_a_stream_that_is_left_closes_its_source_and_does_not_pass():
    for reads in (0, 1):
        source = Source(["Good ", "day ", "to you"])
        with guard_stream(source, SCAM) as stream:
            assert [next(stream) for _ in range(reads)] == ["Good "][:reads]
            with pytest.raises(RulewrightError, match="has not ended"):
                bool(stream.verdict)
        assert source.closed and not stream.verdict.passed


@pytest.mark.parametrize("reads", [0, 1])
def test_an_async_stream_that_is_left_closes_its_source(reads):
    source = AsyncSource(["Good ", "day ", "to you"])

    async def leave():
        async with guard_stream(source, SCAM) as stream:
            assert [await anext(stream) for _ in range(reads)] == ["Good "][:reads]
        assert source.closed and not stream.verdict.passed

    asyncio.run(leave())


def test_a_truncated_reply_does_not_pass(read):
    _, stream, _ = read([AgentResponse("Good "), AgentResponse("da", truncated=True)], SCAM)
    assert [result.rule_id for result in stream.verdict.failures] == ["output.truncated"]


def test_an_endless_stream_stops_at_the_size_limit(read, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_MAX_OUTPUT_BYTES", "100")
    pieces, stream, source = read(iter(lambda: "more ", None), SCAM)
    assert "".join(pieces) == "more " * 20 and source.closed and stream.cut
    assert stream.verdict.failures[0].findings[0].label == "too_large"
    assert len(read(["more "] * 50, SCAM, mode="observe")[0]) == 50


@pytest.mark.parametrize(
    ("chunks", "options", "message"),
    [
        (["a"], {"mode": "redacted"}, 'Did you mean "redact"'),
        (["a"], {"late": "drop"}, "hold, report"),
        (["a"], {"contxt": {}}, 'Did you mean "context"'),
        (["a"], {"mask": None}, "mask is a string"),
        (lambda: ["a"], {}, "not a stream of chunks"),
        ([b"a"], {}, "strings, not bytes"),
    ],
)
def test_bad_set_up_says_what_is_wrong(chunks, options, message):
    with pytest.raises(RulewrightError, match=message):
        list(guard_stream(chunks, SCAM, **options))


def test_the_example_shows_no_finding(capsys):
    streaming_example.main()
    out = capsys.readouterr().out
    assert "Write to [cut]" in out and "Write to [redacted] for a [redacted]," in out and "after 2 attempts" in out
    assert "dana" not in out
