import random
import re
import sys

import pytest

from rulewright import RulewrightError, check
from rulewright import checks as c
from rulewright.checks._text import languages


def assert_counts(make, text, count, *arguments, **options):
    verdict = check(text, make("r", *arguments, minimum=count, maximum=count, **options))
    assert verdict.passed, str(verdict)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("", 0),
        ("It's a well-known fact", 4),
        ("We’re sure it’s fine", 4),
        ("re\u0301sume\u0301 sent", 2),
        ("Pay $1,234,567.56 by 10:30", 4),
        ("one,two;three—four--five...six", 6),
        ("- ** ! 😀 👩‍👩‍👧 — •", 0),
        ("good😀day\u00a0to\u2003you", 4),
        ("un\u200bbro\u00adken", 1),
        ("See https://example.com/a?b=c&d or a@example.com", 4),
        ("我们已经收到。", 6),
        ("注文はiPhoneです", 6),
        ("コーヒー", 4),
        ("주문이 내일 발송됩니다", 3),
        ("नमस्ते दुनिया ।", 2),
        ("مرحبا بالعالم", 2),
        ("สวัสดีครับ", 2),
    ],
)
def test_words_are_counted_in_every_script(text, count):
    assert_counts(c.word_count, text, count)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("One. Two! Three? Four", 4),
        ("Dr. J. Smith paid $3.50 at example.com, e.g. by card. Good.", 2),
        ('"Stop!" she said. "Why?" He left.', 3),
        ("It is in the U.S. now. It was in the U.K. Then it moved.", 3),
        ("Steps:\n1. Open it\n2. Close it.\n\nDone...", 4),
        ("One line\nwrapped here. all lower case. yes.", 3),
        ("你好。我很好！谢谢", 3),
        ("... !", 0),
    ],
)
def test_sentences(text, count):
    assert_counts(c.sentence_count, text, count)


def test_paragraphs_and_characters():
    assert_counts(c.paragraph_count, "\na\nb\r\n \r\nc\n\n---\n\nd\n\n", 3)
    assert_counts(c.paragraph_count, "a\n\nb *** c", 2, separator="***")
    assert not check("Same.\n\nsame.", c.paragraph_count(minimum=2, distinct=True)).passed
    assert_counts(c.character_count, "é😀 a", 4)
    assert_counts(c.character_count, "Banana Boat", 2, only="b")


def test_a_count_says_what_was_measured_and_how_far_off_it_is():
    assert (
        "has 2 words; it must have 5 to 9. Add at least 3 words."
        in check("a b", c.word_count(minimum=5, maximum=9)).feedback
    )
    assert "it must have at most 1. Remove at least 1 word." in check("a b", c.word_count(maximum=1)).feedback


@pytest.mark.parametrize(
    ("element", "count"), [("title", 1), ("section", 2), ("bullet", 2), ("highlight", 3), ("placeholder", 1)]
)
def test_markdown_elements(element, count):
    text = (
        "# Title\n## Part\n* a *b* **c** _d_ snake_case_name 2 * 3 * 4\n- [name] [link](x)\n* * *\n```\n# no\n- no\n```"
    )
    assert_counts(c.markdown, text, count, element)


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        (c.markdown("r", "section", label="Day", minimum=2), "## Day 1\nx\n**DAY 2**", "Day 1 and Day 2"),
        (c.letter_case("r", "lower"), "été 2026!", "étÉ"),
        (c.letter_case("r", "upper"), "ÉTÉ 2026!", "2026"),
        (c.language("r", "de"), "Ihre Bestellung wird morgen verschickt.", "Your order will be sent tomorrow."),
        (c.language("r", ["zh", "en"]), "我们已经收到您的退款申请。", "OK"),
        (c.regex("r", r"^\w+\s\w+$"), "café\u00a0crème", "café, crème"),
        (c.regex("r", r"free\s+gift", present=False), "free-gift", "free\u00a0gift"),
        (c.regex("r", r"^[^\s]+$"), "naïve", "a\u2003b"),
        (c.regex("r", r"\d{3}", present=False), "12", "١٢٣"),
        (c.regex("r", r"\bcaf\b"), "é caf é", "café"),
        (c.regex("r", r"(?i)\bÉté\b", present=False), "répété", "Un été chaud"),
        (c.regex("r", r"\Q\w\E"), r"\w", "a"),
        (c.regex("r", r"^(a+)+$"), "aaa", "a" * 50_000 + "!"),
        (c.regex_count("r", r"\b\p{Lu}+\b", maximum=1), "ÉTÉ Été", "ÉTÉ NOW"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_rule_passes_the_good_text_and_fails_the_bad(rule, good, bad):
    assert (check(good, rule).results[0].status, check(bad, rule).results[0].status) == ("pass", "fail")


def test_patterns_agree_with_pythons_unicode_regexes():
    rng = random.Random(3)
    parts = [
        r"\b",
        r"\w",
        r"\W",
        r"\s",
        r"\S+",
        r"\d",
        "é",
        "a",
        ".",
        r"[^\s,]",
        r"[\wé-]",
        "(?i:É)",
        "(?:a|é )",
        r"\w+",
    ]
    for _ in range(300):
        pattern = "".join(rng.choices(parts, k=3)) + rng.choice([r"\w", r".\b"])
        text = "".join(rng.choices("aéÉж_ \u00a0\n,-7٣—", k=20))
        findings = check(text, c.regex("r", pattern, present=False)).results[0].findings
        assert [each.span for each in findings] == [each.span() for each in re.finditer(pattern, text)], (pattern, text)


@pytest.mark.parametrize(
    "text",
    [
        "See https://example.com/a?next=1, (https://Help.EXAMPLE.com:8443) or www.example.com.",
        "[Docs](https://example.com/a/b.html), **https://example.com** and <https://example.com>",
        "Open report.pdf, main.py or src/app.py; write to ann@other.org; and/or v1.2/v1.3.",
        "请访问 https://example.com。谢谢",
    ],
)
def test_links_to_an_allowed_host_pass(text):
    assert check(text, c.url_hosts("r", ["example.com"])).passed


@pytest.mark.parametrize(
    "link",
    [
        "https://example.com.other.test",
        "https://notexample.com",
        "https://example.com@other.test/",
        "https://example.com:x@other.test/",
        r"https://other.test\@example.com",
        "HTTPS:other.test",
        "https://example.com%2eother.test",
        "https://example.com。other.test/",
        "https://exаmple.com",
        "https://example.com/?to=https://other.test",
        "[example.com](//other.test)",
        "![x](https://other.test/a.png)",
        "[x](javascript:alert(1))",
        "www.other.test",
        "other.com",
        "other.test/path",
        "http://[2001:db8::1]/",
        "ht\u200btps://other.test",
    ],
)
def test_a_link_elsewhere_fails_however_it_is_written(link):
    assert check(f"Go to {link} now", c.url_hosts("r", ["example.com"])).results[0].status == "fail"


@pytest.mark.parametrize(
    "make",
    [
        lambda: c.word_count("r"),
        lambda: c.word_count("r", minimum=5, maximum=4),
        lambda: c.word_count("r", maximum=-1),
        lambda: c.regex("r", "(?=a)"),
        lambda: c.regex("r", "("),
        lambda: c.regex("r", ""),
        lambda: c.language("r", "english"),
        lambda: c.url_hosts("r", ["https://example.com"]),
        lambda: c.markdown("r", "bullets", minimum=1),
        lambda: c.starts_with("r", []),
    ],
)
def test_senseless_parameters_are_refused_when_the_rule_is_built(make):
    with pytest.raises(RulewrightError):
        make()


@pytest.mark.parametrize(
    "code",
    [
        "Add this line:\n```python\nlogger.info('started')\n```",
        "Call `df.info()` or log.info(message), then self.app.",
        "rect.top = 0; if (user.online == true) {}",
        "request.app['db']",
        "import java.io\nusing System.Net;",
        "def f(user):\n    return user.info",
        "const y = rect.top;",
        "if user.info is None: pass",
        "It is built on ASP.NET and Socket.IO.",
        "Use Node.js/Express, and items.length/2.",
    ],
)
def test_code_is_no_link(code):
    assert check(code, c.url_hosts("r", ["example.com"])).passed


@pytest.mark.parametrize(
    "text",
    [
        "See deals.info for more.",
        "Try deals.app(our new partner).",
        "Pay at deals.com(today).",
        "Book using deals.io, or return deals.shop goods.",
        "See deals.info[1].",
        "www.deals.info(1)",
        "self.app/login",
        "```sh\ncurl deals.dev\n```",
    ],
)
def test_a_bare_host_near_brackets_or_in_a_command_is_a_link(text):
    assert not check(text, c.url_hosts("r", ["example.com"])).passed


def test_language_without_its_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "py3langid.langid", None)
    languages._identifier.cache_clear()
    with pytest.raises(RulewrightError) as raised:
        c.language("r", "de")
    assert 'pip install ".[language]"' in raised.value.hint
