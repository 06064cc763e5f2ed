"""Letters that look like Latin ones, from Unicode's confusables (UTS #39, version 13.0), and the small capitals.

They are listed in folded form, so a letter also stands for what its capital looks like: "н" for "h", as "Н" is for "H".
Scripts that run from right to left are left out, since their letters break up a Latin word for all to see.
"""

import functools
import unicodedata

from rulewright._core.regexes import lazy_regex

LIKE_LATIN = {
    "a": "ɑαаᎪᗅᴀ⍺ꓮ𐊠𖽀",
    "b": "ƅʙβвьᏏᏴᑲᖯᗷꓐꞵ𐊂𐊡𐌁",
    "c": "σсᏟᴄⲥꓚ𐊢𐌂𐐽𐔜",
    "d": "ԁᎠᏧᑯᗞᗪᴅꓒꓓ",
    "e": "εеҽᎬᴇ℮⋿ⴹꓰꬲ𐊆𑣆𑣎",
    "f": "ϝքᖴẝꓝꜰꞙꬵ𐊇𐊥𐔥𑣂",
    "g": "ƍɡɢԍցᏀᏳᶃꓖ",
    "h": "ʜηнһհᎻᏂᕼⲏꓧ𐋏",
    "i": "ıɩɪιіӏᎥ⍳ⲓꙇ",
    "j": "ʝϳјᎫᒍᴊꓙ",
    "k": "ĸκкᏦᛕᴋⲕꓗ𐔘",
    "l": "ǀɩʟιіӏᏞᒪᛁ⏽ⲓⳑⵏꓡꓲ￨𐊊𐌉𐑃𐔦𑣒𖼖𖼨",
    "m": "μϻмᎷᗰᛖᴍⲙꓟ𐊰𐌑",
    "n": "ɴνոռⲛꓠ𐔓",
    "o": "οσоօଠഠဝჿዐᴏᴑⲟⵔꓳꬽ𐊒𐊫𐐬𐓪𐔖𑣈𑣕𑣗",
    "p": "ρрᏢᑭᴘᴩ⍴ⲣꓑ𐊕",
    "q": "ԛգզⵕ",
    "r": "ʀгᎡᎱᏒᖇᴦⲅꓣꭇꭈ𐓜𖼵",
    "s": "ƽѕտᏕᏚꓢꜱ𐊖𐑈𑣁𖼺",
    "t": "τтᎢᴛ⟙ⲧꓔ𐊗𐊱𐌕𖼊",
    "u": "ʋυսሀᑌᴜ⋃ꓴꞟꭎꭒ𐓶𑣘𖽂",
    "v": "νѵᏙᐯᴠ⋁ⴸꓦꛟ𐔝𑜆𑣀𖼈",
    "w": "ɯѡԝաᎳᏔᴡꓪ𑜊𑜎𑜏",
    "x": "χхᕁᕽ᙭ᚷ╳⤫⤬⨯ⲭⵝꓫꭓ𐊐𐊴𐌗𐔧",
    "y": "ɣʏγυуүყᎩᎽᶌỿⲩꓬꭚ𐊲𖽃",
    "z": "ζᏃᴢꓜ𑣉",
}

_NO_ALPHABET = frozenset("ԁԛԝѵѡϳϝϻꙇ")
"""Cyrillic and Greek letters that no widely written language has."""

# Some letters look like two Latin ones, as "ν" does like "v" and its capital like "N". A sketch merges such pairs.
_MERGED = {"l": "i", "v": "n", "y": "u", "o": "c"}
_LOOK_ALIKE = lazy_regex(f"[{''.join(LIKE_LATIN.values())}]")


@functools.cache
def _latin_for() -> dict[str, set[str]]:
    latin_for = {latin: {latin} for latin in LIKE_LATIN}
    for latin, others in LIKE_LATIN.items():
        for other in others:
            latin_for.setdefault(other, set()).add(latin)
    return latin_for


@functools.cache
def _sketches() -> dict[int, str]:
    return {ord(letter): _MERGED.get(min(latin), min(latin)) for letter, latin in _latin_for().items()}


def has_look_alike(text: str) -> bool:
    return not text.isascii() and _LOOK_ALIKE.search(text) is not None


def sketch(text: str) -> str:
    """A text of the same length. Two texts that look the same have the same sketch, and so do a few that do not."""
    return text.translate(_sketches())


def looks_like(text: str, form: str) -> bool:
    latin_for = _latin_for()
    return len(text) == len(form) and all(
        one == other or not latin_for.get(one, set()).isdisjoint(latin_for.get(other, ()))
        for one, other in zip(text, form, strict=True)
    )


def is_one_script(text: str) -> bool:
    """It could be an honest word, as the Russian "сор" is, which looks like "cop"."""
    for letter in text:
        # A Latin look-alike is a phonetic sign or a small capital.
        if has_look_alike(letter) and (letter in _NO_ALPHABET or not letter.isalpha() or _script(letter) == "LATIN"):
            return False
    return len({_script(letter) for letter in text if letter.isalpha()}) <= 1


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]
