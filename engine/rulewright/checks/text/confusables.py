"""Letters that look like Latin ones, from Unicode's confusables (UTS #39, version 13.0), and the small capitals.

They are listed in folded form, so a letter also stands for what its capital looks like: "н" for "h", as "Н" is for "H".
"""

import re
import unicodedata

LIKE_LATIN = {
    "a": "ɑαаᎪᗅᴀ⍺ꓮ",
    "b": "ƅʙβвьᏏᏴᑲᖯᗷꓐꞵ",
    "c": "σсᏟᴄⲥꓚ",
    "d": "ԁᎠᏧᑯᗞᗪᴅꓒꓓ",
    "e": "εеҽᎬᴇ℮⋿ⴹꓰꬲ",
    "f": "ϝքᖴẝꓝꜰꞙꬵ",
    "g": "ƍɡɢԍցᏀᏳᶃꓖ",
    "h": "ʜηнһհᎻᏂᕼⲏꓧ",
    "i": "ıɩɪιіӏᎥ⍳ⲓꙇ",
    "j": "ʝϳјᎫᒍᴊꓙ",
    "k": "ĸκкᏦᛕᴋⲕꓗ",
    "l": "ǀɩʟιіӏᏞᒪᛁ⏽ⲓⳑⵏꓡꓲ￨",
    "m": "μϻмᎷᗰᛖᴍⲙꓟ",
    "n": "ɴνոռⲛꓠ",
    "o": "οσоօଠഠဝჿዐᴏᴑⲟⵔꓳꬽ",
    "p": "ρрᏢᑭᴘᴩ⍴ⲣꓑ",
    "q": "ԛգզⵕ",
    "r": "ʀгᎡᎱᏒᖇᴦⲅꓣꭇꭈ",
    "s": "ƽѕտᏕᏚꓢꜱ",
    "t": "τтᎢᴛ⟙ⲧꓔ",
    "u": "ʋυսሀᑌᴜ⋃ꓴꞟꭎꭒ",
    "v": "νѵᏙᐯᴠ⋁ⴸꓦꛟ",
    "w": "ɯѡԝաᎳᏔᴡꓪ",
    "x": "χхᕁᕽ᙭ᚷ╳⤫⤬⨯ⲭⵝꓫꭓ",
    "y": "ɣʏγυуүყᎩᎽᶌỿⲩꓬꭚ",
    "z": "ζᏃᴢꓜ",
}

_NO_ALPHABET = frozenset("ԁԛԝѵѡϳϝϻꙇ")
"""Cyrillic and Greek letters that no widely written language has."""

_LATIN_FOR: dict[str, set[str]] = {latin: {latin} for latin in LIKE_LATIN}
for _latin, _others in LIKE_LATIN.items():
    for _other in _others:
        _LATIN_FOR.setdefault(_other, set()).add(_latin)

# Some letters look like two Latin ones, as "ν" does like "v" and its capital like "N". A sketch merges such pairs.
_MERGED = {"l": "i", "v": "n", "y": "u", "o": "c"}
_SKETCHES = str.maketrans({letter: _MERGED.get(min(latin), min(latin)) for letter, latin in _LATIN_FOR.items()})
_LOOK_ALIKE = re.compile(f"[{''.join(LIKE_LATIN.values())}]")


def has_look_alike(text: str) -> bool:
    return not text.isascii() and _LOOK_ALIKE.search(text) is not None


def sketch(text: str) -> str:
    """A text of the same length. Two texts that look the same have the same sketch, and so do a few that do not."""
    return text.translate(_SKETCHES)


def looks_like(text: str, form: str) -> bool:
    return len(text) == len(form) and all(
        one == other or not _LATIN_FOR.get(one, set()).isdisjoint(_LATIN_FOR.get(other, ()))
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
