"""What the words around a number say that it is."""

import re

_REACH = 48

PHONE = re.compile(
    r"\b(?:(?:tele|cell|smart)?phon\w*|t[eé]\u0301?l(?:[eé]\u0301?[fp]\w*)?|ph|mob|mobil\w*|cell|celular|m[oó]\u0301?vil"
    r"|call\w*|ring|dial\w*|sms|whatsapp|fax|contact\w*|voicemail|landline"
    r"|(?:hot|help)line|handy|anruf\w*|rufen|appel\w*|llam\w+|chiam\w+|тел\w*|звон\w+"
    r"|(?:my|his|her|their|our|your|this|home|work|direct|new|registered) (?:number|line))\b"
    r"|电话|電話|手机|手機|携帯|致电|联系",
    re.I,
)
# Words that stand before other figures too, as in "the answer is" and "we reached".
PHONE_IF_SO_SHAPED = re.compile(r"\b(?:text(?:ed)?|messag\w+|reach\w*|answer\w*|desk|office)\b", re.I)
NAMES_PHONE = re.compile(r"\b(?:\w*phone|tel|mobile|cell|fax)\b", re.I)
PHONE_AFTER = re.compile(
    r"[ (,-]{1,3}(?:office|fax|mobile|cell|home|work|phone|tel)\b(?! ?:)|[ ]is (?:\w+ ){1,2}(?:phone|mobile|cell)", re.I
)
CARD = re.compile(r"\b(?:\w*cards?|cc|visa|amex|maestro|credit|debit|pan|\w*karte|carte|tarjeta)\b|卡", re.I)
SSN = re.compile(r"\b(?:ssn|ss ?#|social[ _-]?security|social|itin|tin\b|tax(?:payer| id))", re.I)
SSN_AFTER = re.compile(r" is (?:\w+ ){1,2}(?:ssn|social)| \(ssn", re.I)
ACCOUNT = re.compile(r"\b(?:account|payment)", re.I)

_LABEL = re.compile(
    r"\b(?:order|invoice|tracking|ticket|case|ref|reference|confirmation|booking|reservation|serial|part|item|model|sku"
    r"|isbn(?:-1[03])?|issn|ean|upc|imei|id|build|version|release|transaction|receipt|shipment|parcel|policy|claim|po"
    r"|account|timestamp|epoch|code|error|licen[sc]e|zip|postcode)s?\b"
    r"(?:[ \"':#=.]|\b(?:number|no|nr|id|code|is|was)\b){1,9}\Z",
    re.I,
)
_JOINED_BEFORE = re.compile(r"(?:[A-Za-z0-9][-_]|[0-9][.:]|[A-Za-z0-9$€£¥])\Z")
_JOINED_AFTER = re.compile(r"(?!(?:x|ext)\.? ?\d)[A-Za-z0-9]|[-_][A-Za-z]*\d|:\d\d(?!\d)|\.\d| ?[%€]")
_COMMA_BEFORE, _COMMA_AFTER = re.compile(r"(?<=\d,)"), re.compile(r",\d{1,2}(?!\d)")


def is_cued(cue: re.Pattern[str], text: str, start: int) -> bool:
    # Underscores are word characters to a regex, but `phone_number` is a cue.
    return cue.search(text[max(start - _REACH, 0) : start].replace("_", " ")) is not None


def is_labelled_otherwise(text: str, start: int) -> bool:
    """The number follows a label such as "order" or "ISBN"."""
    return _LABEL.search(text[max(start - _REACH, 0) : start].replace("_", " ")) is not None


def is_part_of_more(text: str, start: int, end: int, cue: re.Pattern[str]) -> bool:
    """The number is a piece of a longer code or amount, as in ORD-123-456-7890, and not joined to its own cue."""
    if _JOINED_AFTER.match(text, end):
        return True
    # A comma beside a short run of digits is a decimal mark. Beside anything else, it divides the cells of a row.
    if end - start < 10 and (_COMMA_BEFORE.match(text, start) or _COMMA_AFTER.match(text, end)):
        return True
    if not _JOINED_BEFORE.search(text, max(start - 2, 0), start) or text[start] in "+(":
        return False
    before = text[max(start - 12, 0) : start].rstrip("-_")
    return not any(found.end() == len(before) for found in cue.finditer(before))
