"""Card, social security and phone numbers, within runs of digits and separators."""

import re
from collections.abc import Iterator

from rulewright.checks._pii import cues
from rulewright.checks._pii.runs import DATE
from rulewright.checks._reading import Span

_LEADING_DATE = re.compile(rf"{DATE} ")
_NOT_A_PHONE = re.compile(
    rf"{DATE}(?!\d).*|(?:19|20)\d\d ?- ?(?:19|20)\d\d|\d+\.\d+|\d\d?\.\d\d ?- ?\d\d?\.\d\d"
    r"|\d{1,3}(?:\.\d{1,3}){3}|\d{1,3}(?:[ .]000)+|\d{5}-\d{4}"
    r"|(?:[01]\d|2[0-3])[03]0-(?:[01]\d|2[0-4])[03]0|(?:97[89]-)?\d-\d+-\d+-\d"
)
_AMOUNT = re.compile(r"[1-9]\d*(?: ?- ?\d+)?|[1-9]\d{0,2}(?:[ .]\d{3})+")
_NOT_DIGITS = re.compile(r"\D")

_GROUPED_CARD = re.compile(r"(?<!\d)(?=(\d{12,19}(?!\d)|\d{4}(?:[\s.-]{1,3}\d{1,6}(?!\d)){2,4}))")
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:35|6\d)\d{14,17}|(?:2131|1800)\d{11}"
)
_SSN = re.compile(r"(?<!\d)(\d{3})([ .-]?)(\d\d)[ .-]?(\d{4})(?!\d)")
_NORTH_AMERICAN = re.compile(r"(?<!\d)(?:(?:00)?1[ .-]?)?(?:\(\d{3}\)[ -]?|\d{3}[ ./-])\d{3}[ .-]\d{4}(?!\d)")
_DIALLABLE = re.compile(r"(?:1 )?[2-9]\d\d [2-9]")
_PHONE = re.compile(r"[+(]{0,2}\d(?:(?:[ ./-]| - | ?\(|\)[ .-]?)?\d){6,16}+")
_EXTENSION = re.compile(r" ?(?:x|ext\.? ?)\d{1,6}")
# Where national numbers begin with 0 or a bracket, and so can be told from other figures without a cue.
_REGIONS = ("GB", "DE", "FR", "IT", "NL", "BE", "CH", "SE", "AU", "NZ", "IN", "JP", "KR", "CN", "BR", "ZA", "NG", "TR")


def cards(text: str, run: Span) -> Iterator[Span]:
    if run[1] - run[0] < 12:
        return
    if run[1] - run[0] < 40 and cues.is_cued(cues.CARD, text, run[0]) and _is_card(text, *run):
        yield run  # Beside its cue, in any grouping.
        return
    done = 0
    for match in _GROUPED_CARD.finditer(text, *run):
        start = match.start()
        ends = [start + group.end() for group in re.finditer(r"\d+", match[1])]
        # An expiry date may follow in the same run, so shorter readings are tried too.
        if start >= done and (end := next((end for end in ends[::-1] if _is_card(text, start, end)), None)):
            done = end
            yield start, end


def _is_card(text: str, start: int, end: int) -> bool:
    from stdnum import luhn

    groups = re.findall(r"\d+", text[start:end])
    digits = "".join(groups)
    if not 12 <= len(digits) <= 19 or len(set(digits)) == 1 or not luhn.is_valid(digits):
        return False
    issued = _ISSUED.fullmatch(digits) is not None
    if issued and [len(group) for group in groups] in ([4, 4, 4, 4], [4, 6, 5], [4, 6, 4]):
        return True
    if cues.is_part_of_more(text, start, end, cues.CARD):
        return False
    if cues.is_labelled_otherwise(text, start):
        return issued and (cues.is_cued(cues.CARD, text, start) or cues.is_cued(cues.ACCOUNT, text, start))
    return cues.is_cued(cues.CARD, text, start) or (issued and all(len(group) > 2 for group in groups[:-1]))


def social_security_numbers(text: str, run: Span) -> Iterator[Span]:
    for match in _SSN.finditer(text, *run):
        area, separator, group, serial = match.groups()
        if cues.is_part_of_more(text, *match.span(), cues.SSN):
            continue
        issuable = area not in ("000", "666") and area < "900" and group != "00" and serial != "0000"
        shaped = len(match[0]) == 11 and (separator == "-" or match.span() == run)
        if (
            cues.is_cued(cues.SSN, text, match.start())
            or cues.SSN_AFTER.match(text, match.end())
            or (issuable and shaped and not cues.is_labelled_otherwise(text, match.start()))
        ):
            yield match.span()


def phones(text: str, run: Span) -> Iterator[Span]:
    start = run[0] - len(lead := text[max(run[0] - 2, 0) : run[0]]) + len(lead.rstrip("+("))
    if date := _LEADING_DATE.match(text, run[0]):
        start = date.end()
    for match in _PHONE.finditer(text, start, run[1]):
        if cues.is_part_of_more(text, *match.span(), cues.PHONE) and " " in match[0]:
            # Its last group may belong to what follows, as in "020 7946 0958 9am".
            match = _PHONE.match(text, match.start(), match.start() + match[0].rindex(" ")) or match
        if not cues.is_part_of_more(text, *match.span(), cues.PHONE) and _is_phone(text, match):
            yield _with_extension(text, match.start() + (match[0][0] == "(" and ")" not in match[0]), match.end())
    for match in _NORTH_AMERICAN.finditer(text, start, run[1]):
        if cues.is_part_of_more(text, *match.span(), cues.PHONE):
            continue
        plausible = "-" in match[0] or _DIALLABLE.match(match[0].replace(".", " "))
        is_certain = "(" in match[0] or cues.is_cued(cues.NAMES_PHONE, text, match.start())
        if is_certain or (plausible and not cues.is_labelled_otherwise(text, match.start())):
            yield _with_extension(text, *match.span())


def _is_phone(text: str, match: re.Match[str]) -> bool:
    written = match[0] if ")" in match[0] else match[0].lstrip("(")
    digits = _NOT_DIGITS.sub("", written)
    if "+" in written and _holds_number(written.lstrip("("), (None,), valid=False):
        return True
    if len(digits) > 15 or _NOT_A_PHONE.fullmatch(written) or cues.is_labelled_otherwise(text, match.start()):
        return False
    if _is_called_a_phone(text, match, written, digits):
        return True
    return (
        written[0] in "0(" and len(digits) >= 9 and _holds_number(written, _REGIONS[: 1 if written == digits else None])
    )


def _is_called_a_phone(text: str, match: re.Match[str], written: str, digits: str) -> bool:
    start, end = match.span()
    could_be_amount = _AMOUNT.fullmatch(written) is not None
    if could_be_amount and cues.is_counted(text, end):
        return False
    if cues.PHONE_AFTER.match(text, end):
        return True
    if cues.is_topic(text, start):
        return False
    # A number that is grouped as no amount is needs only a cue nearby. Any other must be what the cue speaks of.
    has_cue = cues.introduces_phone if could_be_amount else cues.is_cued
    if has_cue(cues.PHONE, text, start):
        return True
    return (written != digits or len(digits) >= 10) and has_cue(cues.PHONE_IF_SO_SHAPED, text, start)


def _holds_number(written: str, regions: tuple[str | None, ...], *, valid: bool = True) -> bool:
    import phonenumbers

    leniency = phonenumbers.Leniency.VALID if valid else phonenumbers.Leniency.POSSIBLE
    return any(phonenumbers.PhoneNumberMatcher(written, region, leniency).has_next() for region in regions)


def _with_extension(text: str, start: int, end: int) -> Span:
    extension = _EXTENSION.match(text, end)
    return start, extension.end() if extension else end


DETECTORS = {"card": cards, "ssn": social_security_numbers, "phone": phones}
