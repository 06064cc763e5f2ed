"""Reading names and quotations in a reply, and finding them in a source."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from rulewright.checks._grounding.vocabulary import GREETINGS, NOT_NAMES, SMALL_WORDS, SPELLINGS, TITLES
from rulewright.checks._grounding.wording import Wording, squeezed, tokens
from rulewright.checks._numbers.mentions import Mention

_CAPITAL = r"[A-ZΑ-ΩА-ЯØÆŁĐ]"
_WORD = re.compile(rf"(?:(?:[A-Z]\.){{2,}}|(?:{_CAPITAL}|[a-z](?=[A-Z]))[^\W\d_]*+(?:['-](?:{_CAPITAL}[^\W\d_]*+))*+)")
_RUN = re.compile(rf"(?<![\w'-]){_WORD.pattern}(?:(?: |(?<=\b[MD][rs])\. |(?<=Mrs)\. ){_WORD.pattern})*+")
_ANY_WORD = re.compile(r"[^\W\d_][\w']*")
_LINE = re.compile(r"[^\n]+")
_LABEL = re.compile(r"[^:.!?\n]{1,60}:(?!\S)")
_IN_MID_SENTENCE = re.compile(r"(?:[^\W_]|[,;&%\x00]|[^\s\x00]\)) +\(?\Z|\w/\Z")
_NAMING_LABEL = re.compile(
    r"(?i)(?:name|contact|city|by|author|owner|manager|passenger|carrier|agent|doctor)\x00?: \x00?\Z"
)
_SPEAKS = re.compile(r" (?:said|says|told|wrote)\b|, (?:who|the \w+(?: \w+)? (?:of|at))\b")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Miss)(?=\.? \Z)")
_COMMON_ENDING = re.compile(r"\w{3}(?:ed|ing|tions?|sions?|able|ible|ly|ments?|ness|ful|ive|ous|ity|ities|ual)$")
_CAPITALISED_SMALL_WORD = re.compile(r"\w (?:With|And|For|Of|To|From|In|On|At) [A-Z]")
_TITLED = re.compile(r": An? |^(?:Title|Headline|Heading): ")
_PART_OF_A_PLACE = re.compile(r"(?:North|South|East|West)\w*ern|Central|Downtown|Greater")
_COINED = re.compile(r"[a-z][A-Z]")
_ENDINGS = re.compile(r"(?:ies|es|s|ian|ean|an|ese|ing|ed|i|a|o|e|y)$")
_QUOTATION = re.compile(
    r"(?<![\w\"])\"([^\s\"][^\"\n]{0,1000})\"|(?<![^\s(])'(\w(?:[^'\n]|(?<=\w)'(?=\w)){8,300})'(?!\w)"
)
_TO_BE_TYPED = re.compile(r"(?i)\b(?:reply|respond|answer|type|say|enter|confirm|or)(?: \w+ing| with)?:? \(?\Z")
_OMISSION = re.compile(r"\.\.\.|\[[^\]]*\]")


def quotations(text: str) -> Iterator[Mention]:
    """A mention's value is the words of each part between omissions."""
    for match in _QUOTATION.finditer(text):
        inside = match[1] or match[2]
        if inside.count(" ") > 1 or not _TO_BE_TYPED.search(text, max(match.start() - 25, 0), match.start()):
            yield Mention("quotation", match.start(), match.end(), [tokens(part) for part in _OMISSION.split(inside)])


def names(text: str) -> Iterator[Mention]:
    """Runs of capitalised words. A mention's value is those of its words that grammar or style does not explain."""
    for line in _LINE.finditer(text):
        styled_until = _styled_until(line[0], alone=len(line[0]) >= len(text) - 2)
        for run in _RUN.finditer(line[0]):
            words = list(_WORD.finditer(line[0], run.start(), run.end()))
            opens = not _is_placed_as_a_name(line[0], words[0])
            if run.start() < styled_until or (opens and line[0].startswith((":", "]("), run.end())):
                words = [word for word in words if _COINED.search(word[0])]
            elif opens and not _COINED.search(words[0][0]):
                words = words[1:]
            if styled_until:  # After a label, `Street Parking` is as likely as `Samir Haddad`.
                words = [word for word in words if not _COMMON_ENDING.search(word[0])]
            if words := [word for word in words if not _is_ordinary(word[0])]:
                if title := _TITLE.search(line[0], max(words[0].start() - 6, 0), words[0].start()):
                    words.insert(0, title)
                start = line.start() + words[0].start()
                end = line.start() + words[-1].end()
                yield Mention("name", start, end, [word[0] for word in words])


def _styled_until(line: str, alone: bool) -> int:
    """The end of a heading, of a line in title case, or of a label before a colon."""
    if line.lstrip().startswith("#"):
        return len(line)
    if _CAPITALISED_SMALL_WORD.search(line) and _in_title_case(line):
        return len(line)
    label = _LABEL.match(line, 3 if line[1:3] == ". " else 0)
    if label and _in_title_case(label[0]):
        subtitled = _TITLED.search(line) and _in_title_case(line)
        return len(line) if subtitled else label.end()
    words = _ANY_WORD.findall(line[:200])
    if not words or words[0].lower() in GREETINGS | TITLES or not _in_title_case(line):
        return 0
    return len(line) if len(words) > 4 or not (alone or line.rstrip().endswith(".")) else 0


def _in_title_case(text: str) -> bool:
    return all(not word[0][0].islower() or word[0] in SMALL_WORDS for word in _ANY_WORD.finditer(text))


def _is_placed_as_a_name(line: str, word: re.Match[str]) -> bool:
    before = line[max(word.start() - 20, 0) : word.start()]
    if _SPEAKS.match(line, word.end()) and not word[0].endswith(("s", "ly")):
        return True
    return bool(before.strip("\x00 ") and (_IN_MID_SENTENCE.search(before) or _NAMING_LABEL.search(before)))


def _is_ordinary(word: str) -> bool:
    lower = squeezed(word)
    return len(lower) < 2 or lower in NOT_NAMES or lower.removesuffix("s") in NOT_NAMES


def _stem(word: str) -> str:
    return _ENDINGS.sub("", word) if len(word) > 4 else word


class Names:
    """The names that a source supports."""

    def __init__(self, text: str, wording: Wording) -> None:
        self._text = text
        self._wording = wording

    def has(self, words: list[str]) -> bool:
        if words[0].lower() in TITLES:
            title, *words = words
            given = {each for each in self._first_names.get(words[0], ()) if each.lower() in TITLES - {"dr", "prof"}}
            if given and (title == "Mr") != ("Mr" in given):
                return False
        if len(words) > 1 and _PART_OF_A_PLACE.fullmatch(words[0]) and self.has(words[1:]):
            return True
        initials = "".join(filter(str.isupper, "".join(words))).lower()
        spelt_out = initials in self._wording.words if len(initials) > 2 else initials.upper() in self._first_names
        if len(words) > 1 and spelt_out and initials not in NOT_NAMES:
            return True
        if all(map(self._has_word, words)):
            return not self._is_recombined(words)
        return len(words) > 1 and self._wording.has_clipped(tokens(" ".join(words)))

    @cached_property
    def written(self) -> list[str]:
        return list(dict.fromkeys(self._text[each.start : each.end] for each in names(self._text)))

    def _has_word(self, word: str) -> bool:
        lower = squeezed(word)
        wording = self._wording
        if lower in wording.words or lower.removesuffix("s") in wording.words or wording.has(tokens(word)):
            return True
        if word.removesuffix("s").isupper() and lower.removesuffix("s") in wording.initials:
            return True
        if "-" in word:
            return all(_is_ordinary(part) or self._has_word(part) for part in word.split("-"))
        if lower in self._respelt or f"{lower}s" in wording.words or lower in wording.compounds:
            return True
        # Mexican may come from Mexico, but Mario does not come from Maria.
        return lower[-1] not in "aeo" and _stem(lower) != lower and _stem(lower) in self._stems

    @cached_property
    def _stems(self) -> set[str]:
        words = self._wording.words | self._respelt
        return {*map(_stem, words), *(word for word in words if word.endswith("s"))}  # Parisian comes from Paris.

    @cached_property
    def _respelt(self) -> set[str]:
        written = set(_WORD.findall(self._text))
        written |= {word.replace(".", "") for word in written}
        found: set[str] = set()
        for short, long in SPELLINGS:
            if short in written:
                found.update(long.lower().split())
            if written.issuperset(long.split()):
                found.add(short.lower())
        return found

    @cached_property
    def _first_names(self) -> dict[str, set[str]]:
        """For each capitalised word, those that it directly follows. An empty string stands for none."""
        before = defaultdict(set)
        for run in _RUN.findall(self._text):
            words = _WORD.findall(run)
            for previous, word in zip(["", *words], words, strict=False):
                before[word].add(previous)
        return before

    def _is_recombined(self, words: list[str]) -> bool:
        """`John Stevens`, where the source has `John Miller` and `Sam Stevens`."""
        if len(words) != 2 or self._wording.has(tokens(" ".join(words))):
            return False
        first, last = words
        others = {word for word in self._first_names.get(last, ()) if word and not _is_ordinary(word)}
        return bool(others) and first in self._first_names and not any(first in self._first_names[x] for x in others)
