"""Random texts cut at random places get the batch verdict, and nothing leaks."""

import os
import random

import pytest
from tests.streams.texts import CASES, TERMS, random_chunks, random_text

from rulewright import check, guard_stream
from rulewright.checks import character_count, paragraph_count, sentence_count, word_count

SEEDS = range(int(os.environ.get("RULEWRIGHT_TEST_STREAM_SEEDS", "50")))


def findings(verdict):
    return {(result.rule_id, finding) for result in verdict.failures for finding in result.findings}


def with_masks(text, spans):
    pieces, at = [], 0
    for start, end in spans:
        if start >= at:
            pieces += [text[at:start], "█"]
        at = max(at, end)
    return "".join(pieces) + text[at:]


def before_first_finding(verdict):
    return verdict.output[: min((finding.span[0] for _, finding in findings(verdict)), default=None)]


@pytest.mark.parametrize("name", CASES)
def test_any_chunking_shows_exactly_what_the_batch_verdict_allows(name):
    parts, rules = CASES[name]
    passed = 0
    for seed in SEEDS:
        rng = random.Random(seed)
        text = random_text(rng, parts)
        chunks, batch = random_chunks(rng, text), check(text, rules)
        passed += batch.passed

        cut, whole = guard_stream(chunks, rules), guard_stream([text], rules)
        assert "".join(cut) == "".join(whole) == before_first_finding(batch), seed
        assert cut.verdict == whole.verdict, seed
        assert cut.verdict.passed == batch.passed != cut.cut, seed
        assert findings(cut.verdict) <= findings(batch), seed

        redacted = guard_stream(chunks, rules, mode="redact", mask="█")
        again = check(with_masks(text, sorted(finding.span for _, finding in findings(batch))), rules)
        assert "".join(redacted) == before_first_finding(again), seed
        assert redacted.recheck.passed == again.passed, seed
        assert redacted.verdict == batch or redacted.cut, seed
    assert 0.1 < passed / len(SEEDS) < 0.9


@pytest.mark.parametrize(
    ("limit", "most", "options"),
    [
        (word_count, 150, {}),
        (sentence_count, 8, {}),
        (paragraph_count, 3, {}),
        (paragraph_count, 3, {"separator": "**"}),
        (character_count, 900, {}),
        (character_count, 40, {"only": "e!"}),
    ],
)
def test_a_maximum_shows_the_longest_beginning_that_fits(limit, most, options):
    for seed in SEEDS:
        rng = random.Random(seed)
        text, rule = random_text(rng, TERMS), limit(maximum=rng.randint(0, most), **options)
        stream = guard_stream(random_chunks(rng, text), rule)
        shown = "".join(stream)
        assert stream.verdict.passed == check(text, rule).passed == (shown == text), seed
        assert text.startswith(shown) and check(shown, rule).passed, seed
        assert shown == text or not check(text[: len(shown) + 1], rule).passed, seed
