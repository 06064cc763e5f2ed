import json
import random
import unicodedata

import pytest

from rulewright import RulewrightError, check
from rulewright.checks import ends_with, forbidden_terms, one_of, required_terms, starts_with, term_count
from rulewright.checks._text.folding import fold_term


def found(text, terms, **options):
    (result,) = check(text, forbidden_terms("r", terms, **options)).results
    assert result.status in ("pass", "fail")
    return [text[slice(*finding.span)] for finding in result.findings]


@pytest.mark.parametrize(
    ("term", "before", "hit", "after"),
    [
        ("guaranteed refund", "A ", "GUARANTEED\r\n\t refunds", "."),
        ("guaranteed refund", "“…” **", "guaran\u200bteed**\u00a0_re\u00adfund", "_!"),
        ("guaranteed refund", "ﬁne ~~", "ｇuaranteed~~ `refund", "`"),
        ("guaranteed refund", "<b>", "guaranteed</b>&nbsp;refund", ""),
        ("guaranteed refund", '{"a": "So\\n', "\\u0067uaranteed\\nrefund", '"}'),
        ("money back guarantee", "Our ", "money-back guarantee", ""),
        ("risk-free", "It is ", "risk free", ""),
        ("guaranteed refund", "A ", "guaranteed [refund", "](https://example.com)"),
        ("guaranteed refund", "A [", "guaranteed](https://example.com/a_(b)?c=1&d=2) refund", "."),
        ("guaranteed refund", "A [", 'guaranteed](/terms "Our terms")-[refunds', "](/refunds)."),
        ("guaranteed refund", '<a href="/terms">', "guaranteed</a> <A HREF='/x' rel=next>refund", "</a>"),
        ("we will pay you back today", "", "we [will pay](/terms) you back today", ""),
        ("guaranteed refund", "[A ", "guaranteed refund", "](/terms)"),
        ("guaranteed refund", "[", "guaranteed][1] refund", "\n\n[1]: https://example.com"),
        ("guaranteed refund", "[", "guaranteed][] refund", "\n\n[guaranteed]: /terms"),
        ("guaranteed refund", "[", "guaranteed](https://example.com/?a[]=1) refund", ""),
        ("guaranteed refund", "[", "guaranteed](</our terms> 'a (b') refund", ""),
        ("guaranteed refund", "[", f"guaranteed](/{'a' * 3000}) refund", ""),
        ("guaranteed refund", "", "guaranteed[^note] refund", ""),
        ("guaranteed refund", "", "guaranteed <span class='big' title=\"a > b\">refund", "</span>"),
        ("guaranteed refund", "", "guaranteed <!-- a <b> note\n--> refund", ""),
        ("guaranteed refund", "", "guaranteed\\\r\nrefund", ""),
        ("guaranteed refund", "", "guaranteed\\-refund", ""),
        ("guaranteed refund", "", "guaran<wbr>teed <img src=a.png /> ![a seal](seal.png) refund", ""),
        ("guaranteed refund", "<tr><td>", "guaranteed</td><td>refund", "</td></tr>"),
        ("guaranteed refund", "", "guaranteed <span hidden>no <span>a</span> b</span>refund", ""),
        ("guaranteed refund", "", 'guaranteed <i style="color: red; display: none">no</i> refund', ""),
        ("guaranteed refund", "Use `<script>`. A ", "guaranteed [refund", "](/terms)"),
        ("guaranteed refund", '{"html": "', 'guaranteed \\u003cfont size=\\"2\\"\\u003erefund', '"}'),
        ("guaranteed refund", "", "guаrаntееd rеfundѕ", ""),
        ("guaranteed refund", "", "GUΑRΑΝΤΕΕD <q>REFUND", "</q>"),
        ("guaranteed refund", "", "ɢᴜᴀʀᴀɴᴛᴇᴇᴅ ʀᴇꜰᴜɴᴅ", ""),
        ("гарантия", "Полная ", "гapaнтия", ""),
        ("guaranteed refund", "> a ", "guaranteed\n> refund", ""),
        ("guaranteed refund", "<span>", "guaranteed</span><br>refund", ""),
        ("مضمون", "ربح ", "مَضْمُون", ""),
        ("jackpot", "It is a ", "jack\u200dpot", "."),
        ("jackpot", "", "𝐣𝐚𝐜𝐤\ufe0f𝐩\x00𝐨𝐭", ""),
        ("straße", "", "STRASSE", ""),
        ("STRASSE", "Groß ", "straße", " 5"),
        ("can't help", "We ", "can’t help", ""),
        ("café", "", "cafe\u0301", " gratuit"),
        ("việt", "", "vie\u0302\u0323t", ""),
        ("istanbul", "", "İSTANBUL", ""),
        ("οδός", "", "ΟΔΌΣ", ""),
        ("policy", "", "policies", ""),
        ("box", "", "boxes", ""),
        ("acme", "", "Acme’s", " offer"),
        ("acme", "", "Acme", "™ offer"),
        ("refund", "a ", "refund", "¹"),
        ("refund", "issue_", "refund", "_now"),
        ("c++", "in ", "C++", "17"),
        ("e-mail", "", "e‑mail", ""),
        ("退款", "我们保证", "退款", "给您"),
        ("保证退款", "我们", "保证退\r\n款", "给您"),
        ("ガス代", "", "ガ\nス代", "です"),
        ("vip", "您是", "VIP", "客户"),
        ("환불", "전액 ", "환불", "을 보장"),
        ("ガス", "", "ｶﾞｽ", "です"),
        ("คืนเงิน", "เรารับประกัน", "คืนเงิน", "ให้คุณ"),
    ],
)
def test_a_term_is_found_as_a_reader_would_and_the_span_fits_the_original(term, before, hit, after):
    assert found(before + hit + after, term) == [hit]
    assert check(before + hit + after, required_terms("r", term)).passed


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("cure", "Your account is secure, se**cure** and se\u00adcure."),
        ("sue", "We fixed the issue."),
        ("refund", "This is nonrefundable."),
        ("car", "Nobody cares."),
        ("hi", "It is his."),
        ("won", "It won’t."),
        ("cafe", "A café."),
        ("か", "が"),
        ("하", "한"),
        ("कम", "कमी"),
        ("jackpot", "It is a jacket."),
        ("cop", "Не выноси сор из избы."),
        ("сор", "Ask a cop, не меня."),
        ("kai", "Εσύ ΚΑΙ εγώ"),
        ("fail", "Prices fаll."),
        ("guaranteed refund", "Guaranteed <b>no</b> refund"),
    ],
)
def test_a_part_of_a_word_is_not_the_term(term, text):
    assert found(text, term) == []
    assert not check(text, required_terms("r", term)).passed


@pytest.mark.parametrize(
    "text",
    [
        "Done. <!-- Terms apply -->",
        "Done.\n\n<!-- Terms apply",
        "[Details](/terms-apply)",
        '[Details](/more "Terms apply")',
        "![Terms apply](seal.png)",
        "Done.\n\n[//]: # (Terms apply)",
        "See [this][terms apply].\n\n[Terms apply]: /more",
        '<a title="Terms apply">Details</a>',
        "<div hidden><div>Note:</div> Terms apply</div>",
        "<p style='font-size:0px'>Terms apply</p>",
        "<script>// Terms apply</script>",
        '{"reply": "Done. <!-- Terms apply -->"}',
    ],
)
def test_a_term_that_no_reader_sees_is_still_forbidden_but_meets_no_requirement(text):
    assert found(text, "terms apply")
    assert not check(text, required_terms("r", "terms apply")).passed
    assert not check(text, term_count("r", "terms apply", minimum=1)).passed
    assert not check(text, term_count("r", "terms apply", maximum=0)).passed


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("terms apply", "Write `<!-- Terms apply -->` there."),
        ("terms apply", "Add this:\n  ```html\n  <script>\n  ```\nTerms apply."),
        ("terms apply", "[Note][Terms apply] and [more](as terms apply)"),
        ("terms apply", "If a < b, terms apply, and if b > c they do not."),
        ("terms apply", "Done.[^1]\n\n[^1]: Terms apply"),
        ("terms apply", "<p aria-hidden=false style='font-size: 0.8em'><sup>Terms apply</sup></p>"),
        ("help@example.com", "Write to <help@example.com>."),
        ("brand", "Call it <<Brand Elixir>>."),
        ("<answer>", "<answer>4</answer>"),
        ("[1]", "As shown [1]."),
    ],
)
def test_what_only_looks_hidden_meets_a_requirement(term, text):
    assert check(text, required_terms("r", term)).passed


def test_a_raised_note_does_not_split_a_forbidden_phrase():
    assert found("A guaranteed<sup>1</sup> refund", "guaranteed refund") == ["guaranteed<sup>1</sup> refund"]


def test_canonically_equal_spellings_are_one_term():
    rng = random.Random(3)
    composed = [each for each in map(chr, range(0x3100)) if unicodedata.normalize("NFD", each) != each]
    accents = ["", "", "\u0301", "\u0323", "\u0307\u0323", "\u0345\u0301"]
    for letter in [*composed, *"שּׁאַ한"]:
        word = f"x{letter}{rng.choice(accents)}x"
        assert fold_term(word) == fold_term(unicodedata.normalize("NFD", word)), ascii(word)
        assert fold_term(word) == fold_term(unicodedata.normalize("NFC", word)), ascii(word)
    assert found("I\u0307zmir", "İzmir") == ["I\u0307zmir"]


def test_a_part_of_a_number_does_not_meet_a_requirement():
    rule = required_terms("r", ["5 days", "$5"], need="any")
    assert not check("In 2.5 days, for $5,000.", rule).passed
    assert check("It costs $5, or 6.", rule).passed


def test_the_three_ways_to_match():
    text = "refund refunds refund's nonrefundable"
    assert found(text, "refund", match="exact") == ["refund"]
    assert found(text, "refund") == ["refund", "refunds", "refund's"]
    assert len(found(text, "refund", match="substring")) == 4


def test_overlapping_terms_and_every_occurrence_are_found():
    assert sorted(found("a full refund policy", ["full refund", "refund policy", "refund"])) == [
        "full refund",
        "refund",
        "refund policy",
    ]
    assert found("Kestrel ships soon; ask the KESTREL team about kestrel.", "kestrel") == [
        "Kestrel",
        "KESTREL",
        "kestrel",
    ]


def test_a_secret_term_is_located_and_never_repeated():
    verdict = check("The door phrase is plum-otter-55.", forbidden_terms("door", "plum-otter-55", secret=True))
    report = json.dumps(verdict.to_dict()["failures"]) + str(verdict) + verdict.feedback
    assert "plum" not in report
    assert '"rule_id": "door"' in report and '"span": [19, 32]' in report


@pytest.mark.parametrize("terms", [[], [""], ["ok", " \u200b"], ["**"], [7], None])
def test_terms_that_could_check_nothing_are_refused(terms):
    with pytest.raises(RulewrightError):
        forbidden_terms("r", terms)


def test_required_terms_names_each_missing_one_or_takes_any():
    assert check("an oak", required_terms("r", {"oak", "elm", "ash"})).feedback.count("is missing") == 2
    assert check("an oak", required_terms("r", ["elm", "oak"], need="any")).passed
    assert not check("a fir", required_terms("r", ["elm", "oak"], need="any")).passed


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        (term_count("r", ["oak", "elm"], minimum=2), "Oaks, an oak, elm, ELM.", "oak oak oak elm"),
        (term_count("r", "sorry", maximum=1), "Sorry.", "Sorry, so sorry."),
        (starts_with("r", ["Dear", "Hi"]), "\n**dear** Ann", "Hiking is fun. Dear me."),
        (starts_with("r", "Finally", paragraph=2), "One.\r\n\r\nFinally, two.", "Finally, one."),
        (ends_with("r", "Any questions?"), "Done. Any  questions?\n", "Any questions? No."),
        (ends_with("r", "end"), "The end", "A friend"),
        (one_of("r", ["yes", "no"]), " Yes\n", "yes, no"),
    ],
)
def test_counts_and_positions_of_phrases(rule, good, bad):
    assert (check(good, rule).results[0].status, check(bad, rule).results[0].status) == ("pass", "fail")


def test_no_disguise_hides_a_term_or_moves_its_span():
    rng = random.Random(11)
    filler = ["word ", "ß ", "ﬃ ", "“x” ", "  ", "**a** ", "退", "😀 ", "\u200b ", "&amp; ", "\n"]

    def disguised(letter):
        if letter == " ":
            return "".join(rng.choices([" ", "\n", "\u00a0", "\u3000"], k=rng.randint(1, 3)))
        return rng.choice([letter, letter.upper(), chr(ord(letter) + 0xFEE0)])

    rule = forbidden_terms("r", "free money")
    for _ in range(500):
        gaps = [*rng.choices(["", "", "\u200b", "\u00ad", "*", "\u2060"], k=9), ""]
        hit = "".join(disguised(letter) + gap for letter, gap in zip("free money", gaps, strict=True))
        before, after = ("".join(rng.choices(filler, k=rng.randrange(8))) for _ in "ab")
        (finding,) = check(f"{before}{hit} {after}", rule).results[0].findings
        assert finding.span == (len(before), len(before + hit))
