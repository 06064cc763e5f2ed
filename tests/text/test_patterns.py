"""A pattern means what it means in Python, or is refused, and all its matches are found in linear time."""

import random
import re

import pytest

from rulewright import RulewrightError, check, guard_stream
from rulewright.checks import regex, regex_count
from rulewright.checks._text import linear


def spans(pattern, text):
    return [finding.span for finding in check(text, regex("r", pattern, present=False)).results[0].findings]


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("refund.{,20}guaranteed", "The refund is guaranteed."),
        ("ab{,}c", "ac abbbc"),
        ("ab{,2}?", "abb"),
        ("a{02}b{01,002}", "aabb"),
        ("a{}[{,2}]", "a{}2"),
        (r"a\{,2}", "a{,2} aa"),
        (r"done\Z", "done, done"),
        (r"\u20ac[\u0030-\U00000039]\N{EM DASH}\é", "€5—é"),
        (r"a[\b]", "a\b a "),
        (r"a(?#why)b", "ab"),
        (r"a\sb", "a\x1fb"),
        (r"\101\07", "A\a"),
        (r"(?m)end$", "end\nend\n"),
    ],
)
def test_pythons_syntax_matches_as_in_python(pattern, text):
    assert spans(pattern, text) == [match.span() for match in re.finditer(pattern, text)] != []


@pytest.mark.parametrize(
    "pattern", ["(a)" * 10 + r"\10", r"(a)\1", "a++", "(?x)a b", r"\C", r"\N{NO SUCH}", "a)", "[a"]
)
def test_what_re2_would_misread_is_refused(pattern):
    with pytest.raises(RulewrightError, match="not valid"):
        regex("r", pattern)


def test_a_hyphen_after_a_class_makes_no_range():
    assert spans(r"[\w-~]+", "a-~{b") == [(0, 3), (4, 5)]


def test_a_last_line_end_helps_no_text_to_pass():
    forbidden = regex("r", r"\?$", present=False)
    assert not check("Why?\n", forbidden).passed
    assert "".join(guard_stream(["Why?", "\n"], forbidden)) == "Why"
    assert check("Why?\nBecause.", forbidden).passed
    assert not check("abc\n", regex("r", "^[a-z]+$")).passed


def test_an_empty_match_counts_once():
    assert check("one two", regex_count("r", r"\b", minimum=4, maximum=4)).passed


def test_a_pattern_that_reads_far_ahead_has_all_its_matches_found():
    text = "<" * 30_000 + "\n<a> <b> <"
    assert check(text, regex_count("r", "<.*>|<", minimum=30_002, maximum=30_002)).passed


def random_pattern(rng, depth=3):
    if not depth:
        return rng.choice(["a", "b", "A", ".", r"\w", r"\s", "[^a]", "é", "^", "$", r"\b", r"\B", r"\A", r"\z"])
    one, other = (random_pattern(rng, rng.randrange(depth)) for _ in "ab")
    repeat = rng.choice(["*", "+", "?", "{2}", "{,2}", "{2,}", "{1,3}"]) + rng.choice(["", "?"])
    flags = rng.choice(["i", "m", "s", "U", "-i"])
    return rng.choice([one + other, f"{one}|{other}", f"({one}){repeat}{other}", f"(?{flags}:{one}){other}"])


def test_the_automaton_finds_what_re2_finds(monkeypatch):
    rng = random.Random(5)
    for _ in range(300):
        pattern = linear.Pattern(source := random_pattern(rng))
        text = "".join(rng.choices("aabAé \n", k=20))
        monkeypatch.setattr(linear, "_SECONDS_TO_BEGIN", 100)
        expected = list(pattern.spans(text))
        monkeypatch.setattr(linear, "_SECONDS_TO_BEGIN", -1)
        assert list(pattern.spans(text)) == expected, (source, text)
