"""Whether a sentence affirms or denies the thing that it names at some place."""

import re
from typing import Literal

from rulewright.checks._reading import Span

Stance = Literal["affirms", "denies", "unclear"]

_VERB = (
    r"(?:is|are|was|were|has|have|does|do|offers?|provides?|accepts?|takes|allows|features|includes?|serves|lacks?"
    r"|comes|supports|boasts|caters|can|cannot|doesn't|don't|isn't|aren't)"
)
_CLAUSE_BREAK = re.compile(
    rf"(?i)[;|]| -+ |\b(?:but|however|although|though|while|whereas|yet(?= it| they)|despite|so|because|making|which"
    rf"|who|where|except|apart from|aside from|other than)\b|(?:,|\band|\bnor(?= ))(?= (?:also |instead )?{_VERB}\b)"
    r"|(?:,|\band) (?=(?:it|they|there|we|you|i|he|she)\b)|, (?=(?:with|just|only)\b)"
    r"|, and (?=(?:(?:some|many|most|one) )?(?:reviewer|customer|guest|patron|visitor)s? )"
    rf"|, (?:and )?(?=(?:the|its|their|this|customers|guests) (?:[\w'-]+ ){{0,3}}{_VERB}\b)"
)
# In `no delivery fee`, the thing named only describes another.
_MODIFIES = re.compile(
    r"(?i)[ -](?:fees?|charges?|costs?|polic\w+|problems?|issues?|limits?|dates?|times?|codes?|owners?|lovers?|fans?)\b"
)
_ASIDE = re.compile(r"(?i), (?:however|though|unfortunately|sadly|on the other hand|meanwhile),")
# Naming the source of a claim does not put it in doubt, as `the data does not say` does.
_CITES = re.compile(
    r"(?i)\b(?:according to|based on|as per) the (?:\w+ ){0,2}(?:data|information|details|record|listing)"
    r"(?: provided| given)?\b"
    r"|\bthe (?:\w+ ){0,2}?(?:data|information|record|listing)(?: provided)?(?: also)?"
    r" (?:indicates|shows|states|says|notes|mentions|specifies|confirms)(?: that\b|(?= (?:the|it|they|there) ))"
    r"|\b(?:should|must) (?:also )?(?:be noted|be aware|note|know|keep in mind) that\b"
)
# An open question runs on through a list of verbs: `whether it has a bar, offers WiFi, or is quiet`.
_IN_A_QUESTION = re.compile(
    r"(?i)\b(?:whether|(?<=\w )if)\b"
    r"(?:(?!\b(?:but|however|though|although|while)\b|, (?:and )?(?:it|they|the)\b)[^;])*\Z"
)
# After `does not`, a verb without an ending shares the negation: `does not take cards, have a bar, or offer WiFi`.
_DOES_NOT = re.compile(r"(?i)\bdo(?:es)?(?: not|n't)\b")
_BARE_VERB = re.compile(r"(?i) ?(?:have|offer|provide|accept|take|allow|feature|include|serve|support)\b")
_LIST_HAS_ENDED = re.compile(r"(?i)\bn?or\b[^,]*,(?! n?or\b)")
_SPACES = re.compile(" {2,}")
_ABSENT = r"unavailable|missing|absent|omit\w*|exclu\w+|prohibit\w*|forbid\w*|ban(?:s|ned)|discontinu\w+"
_IS_ABSENT = re.compile(rf"(?i)\b(?:{_ABSENT}|lacking|elsewhere|non-?existent|off the table)\b")
_HINTS_AT_ABSENCE = re.compile(
    rf"(?i)\b(?:{_ABSENT}|cons|downsides?|drawbacks?|limitations?|minus|forgo\w*|skips?|short on|far from|fails? to"
    r"|exception|(?:about|regarding)(?![^,]*, \Z)|unsuitable|unable|less|than|hardly|looking for|seeking"
    r"|expect\w*|prefer\w*)\b"
)
_DENYING_MARK = re.compile(r"-free\b|[ :|-]*[❌✗✘☒🚫]")
_NEW_SUBJECT = re.compile(r"(?i), and (?=(?:[\w'-]+ ){1,4}(?:is|are|was|were|can)\b)")
_NO_SUBJECT = re.compile(rf"(?i)\b(?:neither|none of)(?: (?!nor )[\w-]+){{1,3}} (?={_VERB}\b)")
_OWN_CLAUSE = re.compile(r"(?i)(?:[\w-]+ ){0,3}?(?:is|are|isn't|aren't)\b")
_JOIN = re.compile(r"(?i),? and |, ")
_HAS_VERB = re.compile(rf"(?i)\b{_VERB}\b")
_NEGATION = re.compile(
    r"(?i)\b(?:not(?! only| just)|no|never|neither|nor|(?<!with or )without|lack(?:s|ing)?(?: of)?|absence of"
    r"|cannot|non|rather than|instead of|as opposed to|out of)\b|n't\b"
)
_GOVERNS = re.compile(
    r"(?i)(?:[ -]+(?:offer|provid|hav|has|accept|tak|allow|featur|includ|support|com|serv|permit|consider|seem|appear"
    r"|play|host|carr|describ|classif|equip|current|availab)\w*"
    r"|[ -]+(?:an?|any|the|its|their|be|been|yet|to|with|as|for|in|on|does|do"
    r"|is|it|they|such|like|options?|amenities|services?|facilities|own|free|live|dedicated|designated|business"
    r"|private|public|site|good|suitable|suited|ideal|recommended|larger?|access|of|either|very"
    r"|particularly)\b)*+[ -]*\Z"
)
_LIST_JOIN = re.compile(r"(?i),? (?:or|and|nor) |, |/")
_DENIED_AFTER = re.compile(
    r"(?i)(?:(?:[\w ,/-]*? )?(?:is|are|was|were|has|have|had)(?: also| currently| still)?"
    r"(?:(?: not|n't)(?: currently| yet| been)* (?:available|offered|provided|accepted|allowed|included|supported"
    r"|permitted|accommodated|welcome|possible|taken|enabled|present|an option|applied)| (?:unavailable|absent"
    r"|lacking|disabled|prohibited))"
    r"|(?: \w+){0,2}(?:\??:| -+| \|| \() ?(?:no|none|false|not|unavailable)| (?:not available|unavailable))\b"
)
_LOOSELY_DENIES = re.compile(r"(?i)\b(?:only|nowhere|none|zero|(?:do|does|did|ca|is|wo)nt)\b")
# `Street only (no garage)` and `Music: none listed` deny something else.
_DENIES_ANOTHER = re.compile(r"(?i)\bno(?:ne)? \w\Z")
_SETS_APART = re.compile(
    r"(?i)\b(?:but|except(?: for)?|apart from|aside from|other than) (?:[\w-]+,? (?:and |or )?)?\Z"
)
_WISHES = re.compile(r"(?i)\b(?:wish\w*|want\w*|hop(?:e[ds]?|ing)|would|should|if|whether)\b")
# The clause speaks of the data and not of the thing, says that it does not know, or
# speaks of what may be, must be or is to come.
_NOT_ASSERTED = re.compile(
    r"(?i)\b(?:unknown|unclear|unspecified|uncertain|unconfirmed|unlisted|undisclosed|n/a|null|whether|if|unless|once"
    r"|being|when|until|will(?! (?:find|enjoy|appreciate))|would|could|should|might|may|must|need\w*"
    r"|requir\w+|necessary|wish\w*|want\w*|hope\w*|ask\w*"
    r"|check|to (?:be|get|make|add|enable|request|confirm))\b|'ll\b"
    r"|(?:\bno|\bnot|n't|\blacks?|\bwithout)\b.{0,40}?\b(?:mention\w*|specif\w+|indicat\w+"
    r"|known|list\w*|stated?|say|record\w*|clear|sure|confirm\w*|disclos\w+)\b"
    r"|\b(?:information|data|details?|listing|fields?)\b"
    r"|\b(?:status|availability)\b.{0,100}?(?:\bnot|n't|\bunavailable|\bmissing)\b"
)


def stance(sentence: str, span: Span) -> Stance:
    """What `sentence` says of the thing that it names at `span`. It is `unclear` unless the grammar is plain."""
    for aside in (_ASIDE, _CITES):
        sentence = aside.sub(lambda words: " " * len(words[0]), sentence)
    start, end = clause_around(sentence, span)
    before = sentence[start : span[0]]
    # A word of the thing's own name, as in `signature required`, is no hedge.
    if sentence.rstrip().endswith("?") or _NOT_ASSERTED.search(f"{before}it{sentence[span[1] : end]}"):
        return "unclear"
    if _IN_A_QUESTION.search(sentence, 0, span[0]):
        return "unclear"
    if _NEGATION.search(sentence, *span):
        return "unclear" if _NEGATION.search(before) else "denies"
    after = _SPACES.sub(" ", sentence[span[1] : end])
    if _MODIFIES.match(after):
        return "unclear"
    if _DENYING_MARK.match(after):
        return "unclear" if _NEGATION.search(before) else "denies"
    before = _NO_SUBJECT.sub("not ", before)
    if _HAS_VERB.search(before) and _OWN_CLAUSE.match(after.lstrip()):  # `It has a bar, and music is not offered.`
        before = _JOIN.split(before)[-1]
    if negations := list(_NEGATION.finditer(before)):
        return _under_negation(negations[-1][0].lower(), before[negations[-1].end() :], after)
    denial = _DENIED_AFTER.match(after)
    if _HINTS_AT_ABSENCE.search(before) or (not denial and _IS_ABSENT.search(after)):
        return "unclear"
    if not _HAS_VERB.search(before):
        if denial:
            return "unclear" if _DENIES_ANOTHER.search(after, 0, denial.end() + 2) else "denies"
        if not _HAS_VERB.search(after) and _SETS_APART.search(sentence, 0, span[0]):
            return "unclear"
        if not _HAS_VERB.search(after) and _NEGATION.search(sentence, end):  # What is said of it may come later.
            return "unclear"
        return "unclear" if _NEGATION.search(after) and not after.lstrip().startswith(":") else "affirms"
    return "unclear" if denial and ", and " not in denial[0] else "affirms"


def is_wished(words: str) -> bool:
    """True if the words lead to something that is not so, as `I wish it were open on` does."""
    return bool(_WISHES.search(words))


def may_deny(words: str) -> bool:
    """True if the words negate, miss or wish for something, however loosely."""
    return any(pattern.search(words) for pattern in (_NEGATION, _IS_ABSENT, _WISHES, _LOOSELY_DENIES))


def doubts_its_items(heading: str) -> bool:
    """True for `Not offered:`, under which a list names what is not there."""
    return any(pattern.search(heading) for pattern in (_NEGATION, _HINTS_AT_ABSENCE, _NOT_ASSERTED))


def clause_around(sentence: str, span: Span) -> Span:
    start = 0
    cuts = [*_CLAUSE_BREAK.finditer(sentence), *_NEW_SUBJECT.finditer(sentence)]
    for cut in sorted(cuts, key=re.Match.start):
        if cut.re is _NEW_SUBJECT and not _HAS_VERB.search(sentence, start, cut.start()):
            continue  # It ends a list of subjects, as in `Parking, music, and WiFi are free.`
        if (
            cut[0] in (",", "and")
            and _BARE_VERB.match(sentence, cut.end())
            and _DOES_NOT.search(sentence, start, cut.start())
        ):
            continue
        if cut.end() <= span[0]:
            start = max(start, cut.start() if cut[0].lower() == "nor" else cut.end())
        elif cut.start() >= span[1] and not (cut[0] in ("|", " - ") and cut.start() <= span[1] + 1):
            return start, cut.start()
    return start, len(sentence)


def _under_negation(negation: str, between: str, after: str) -> Stance:
    """`does not offer A, B or C` denies each. `no charge for C` and `no A, and C` do not clearly deny C."""
    first, *others = _LIST_JOIN.split(between)
    if not others:
        return "denies" if _GOVERNS.match(first) else "unclear"
    is_alternative = re.search(r"\bn?or\b", between + after)
    if is_alternative and negation in ("not", "n't"):
        others = [_BARE_VERB.sub("", item, count=1) if _BARE_VERB.match(item) else item for item in others]
    if any(len(item.split()) > 4 for item in others) or _HAS_VERB.search(" ".join(others)):
        return "unclear"
    if _LIST_HAS_ENDED.search(between):
        return "unclear"
    if negation in ("not", "n't") and not _GOVERNS.match(" ".join(["", *first.split()[:1]])):
        return "unclear"  # `does not advertise A or B`
    names_a_verb = negation in ("not", "n't", "lacks") and (_HAS_VERB.search(first) or negation == "lacks")
    return "denies" if is_alternative or names_a_verb else "unclear"
