"""What the words around a number say that it is."""

import re

_REACH = 48

_IN_OTHER_LANGUAGES = (
    r"\b(?:t[eé]\u0301?l[eé]\u0301?f\w*|te\u0301l\w*|celular|m[oó]\u0301?vil|handy(?:nummer)?|mobil(?:nummer|telefon)?"
    r"|anruf\w*|rufen|appel\w*|llam(?!as?\b)\w+|chiam\w+|тел\w*|звон\w+)\b|电话|電話|手机|手機|携帯|致电|联系"
)
_DEVICE = (
    r"(?:tele|cell|smart)?phones?|tel|ph|mob|mobile|cell|sms|whatsapp|fax|voicemail|landline|(?:hot|help)line"
    r"|(?:my|his|her|their|our|your|this|home|work|direct|new|registered|contact|callback) (?:number|line)"
)
_ACT = r"call(?:s|ed|ing|er|back)?|phon(?:ed|ing)|ring|dial\w*|contact\w*"
# Words that stand before other figures too, as in "the answer is" and "we reached".
_VAGUE = r"text(?:ed|s)?|messag\w+|reach\w*|answer\w*|desk|office"
PHONE = re.compile(rf"\b(?:{_DEVICE}|{_ACT})\b|{_IN_OTHER_LANGUAGES}", re.I)
PHONE_IF_SO_SHAPED = re.compile(rf"\b(?:{_VAGUE})\b", re.I)
_FOREIGN = re.compile(_IN_OTHER_LANGUAGES, re.I)
_IS_DEVICE = re.compile(_DEVICE, re.I)
# What can stand between a cue and its own number: small words, names and punctuation.
_ONLY_LINKS = re.compile(
    r"(?:[^\w.!?]|\.(?! [A-Z])|\d|\b(?:(?i:me|us|him|her|them|you|my|our|your|his|their|this|the|it|s|back|now"
    r"|today|please|directly|instead|again"
    r"|is|was|are|will|be|has|been|changed|updated|on|at|to|from|via|or|and|number|numbers|num|no|nr"
    r"|registered|new|home|work|main|primary|support|value|e)|[A-Z][a-z]+(?= ))\b)*+"
)
_ENDS_IN_PLACE = re.compile(r"[^.!?]*\b(?:at|on|via|under)[ :]+", re.I)
_ENDS_IN_VALUE = re.compile(r" (?:number|(?:for|of|on|we|you|I|that)\b)[^.!?]*(?:\bis|\bwas|\bto|\bas|:) *", re.I)
_MAKES_A_NOUN = re.compile(
    r"\b(?:api|tool|function|method|system|rpc|model|llm|http|the|this|that|each|per|last) \Z", re.I
)
_DIRECTION = re.compile(r" (?:\w+ )?(?:to|from|on|at)\b", re.I)
_TOPIC = re.compile(r"\b(?:about|regarding|concerning|quot(?:e|ing)|mention(?:ing)?) (?:\w+ ){1,3}#?\Z", re.I)
_UNIT = re.compile(
    r" (?:(?:more|new|total|unique|active|input|output) )?"
    r"(?:(?!(?:was|has|his|its|yes|this|plus|thus|thanks|unless|always|perhaps|works|rings|goes|belongs|does|as|is|us"
    r"|\w+days|evenings|mornings|afternoons|nights|weekends)\b)[a-z]+s|people|children|[KMGTk]i?[Bb]|USD|EUR|GBP|k[mg]|per)\b"
)
NAMES_PHONE = re.compile(r"\b(?:\w*phone|tel|mobile|cell|fax)\b", re.I)
PHONE_AFTER = re.compile(
    r"[ (,-]{1,3}(?:office|fax|mobile|cell|home|work|phone|tel)\b(?! ?:| [a-z]{3,}s\b)"
    r"|[ ]is (?:\w+ ){1,2}(?:phone|mobile|cell)",
    re.I,
)
CARD = re.compile(r"\b(?:\w*cards?|cc|visa|amex|maestro|credit|debit|pan|\w*karte|carte|tarjeta)\b|卡", re.I)
SSN = re.compile(r"\b(?:ssn|ss ?#|social[ _-]?security|social|itin|tin\b|tax(?:payer| id))", re.I)
SSN_AFTER = re.compile(r" is (?:\w+ ){1,2}(?:ssn|social)| \(ssn", re.I)
ACCOUNT = re.compile(r"\b(?:account|payment)", re.I)

_LABEL = re.compile(
    r"\b(?:order|invoice|tracking|ticket|case|ref|reference|confirmation|booking|reservation|serial|part|item|model|sku"
    r"|isbn(?:-1[03])?|issn|ean|upc|imei|id|build|version|release|transaction|receipt|shipment|parcel|policy|claim|po"
    r"|uid|pid|account|timestamp|epoch|code|error|licen[sc]e|zip|postcode)s?\b"
    r"(?:[ \"':#=.]|\b(?:number|no|nr|id|code|is|was)\b){1,9}\Z",
    re.I,
)
_JOINED_BEFORE = re.compile(r"(?:[A-Za-z0-9][-_]|[0-9][.:]|[A-Za-z0-9$€£¥])\Z")
_JOINED_AFTER = re.compile(r"(?!(?:x|ext)\.? ?\d)[A-Za-z0-9]|[-_][A-Za-z]*\d|:\d\d(?!\d)|\.\d| ?[%€]")
_COMMA_BEFORE = re.compile(r"(?<=\d,)")
_COMMA_AFTER = re.compile(r",\d{1,2}(?!\d)")


def is_cued(cue: re.Pattern[str], text: str, start: int) -> bool:
    # Underscores are word characters to a regex, but `phone_number` is a cue.
    return cue.search(text[max(start - _REACH, 0) : start].replace("_", " ")) is not None


def introduces_phone(cue: re.Pattern[str], text: str, start: int) -> bool:
    """The number is what a cue speaks of, as in "call the desk on", and not just near one, as in "the call used"."""
    before = text[max(start - _REACH, 0) : start].replace("_", " ")
    if _FOREIGN.search(before):
        return True
    for word in cue.finditer(before):
        between = before[word.end() :]
        if _IS_DEVICE.fullmatch(word[0]):
            if _ONLY_LINKS.fullmatch(between) or _ENDS_IN_VALUE.fullmatch(between) or _ENDS_IN_PLACE.fullmatch(between):
                return True
        elif word[0].endswith("s") or _MAKES_A_NOUN.search(before, 0, word.start()):
            if _DIRECTION.match(between) and _ONLY_LINKS.fullmatch(between):
                return True
        elif _ONLY_LINKS.fullmatch(between) or _ENDS_IN_PLACE.fullmatch(between):
            return True
    return False


def is_counted(text: str, end: int) -> bool:
    """A unit or a plural follows the number, as in "1284500 tokens"."""
    return _UNIT.match(text, end) is not None


def is_topic(text: str, start: int) -> bool:
    """The number is what a call is about, as in "call us about transfer 2024-551-889"."""
    before = text[max(start - _REACH, 0) : start]
    return bool(_TOPIC.search(before)) and not _ENDS_IN_PLACE.fullmatch(before[-8:]) and not PHONE.search(before[-16:])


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
