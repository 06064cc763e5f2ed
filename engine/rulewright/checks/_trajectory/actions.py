"""What an English text and a tool's name say about the kind of an action."""

import functools
import re

_VERBS = {
    "cancel": "cancel cancellation delete deletion remove removal close terminate erase drop void unsubscribe",
    "buy": "book rebook reserve order buy purchase create schedule place charge",
    "change": "change update modify modification edit upgrade downgrade switch move add set swap exchange replace "
    "reschedule adjust correct rename overwrite",
    "send": "send transfer pay wire refund issue charge reimburse return email mail forward post share credit",
}
# In these forms they are things that the user already has, and no proposal to do anything.
_NOUNS = re.compile(
    r"\b(?:(?<!with )(?<!with the )(?<!with this )(?<!with your )(?<!confirm the )bookings?|(?:credit|gift) cards?"
    r"|(?:(?:your|my|the|this|that) |(?<=cancel )|(?<=refund ))(?:order|email|schedule)s?"
    r"|order(?= #| [a-z-]*\d{3})|an issue|return flights?"
    r"|(?:is|are|that's|looks?) correct|(?:email|mail) address|transfer (?:you|me))\b"
)
# Any action may come with a payment, so these do not show what was proposed.
_INCIDENTAL = re.compile(r"\b(?:charge|pay|credit|issue|refund|return)\w*")
_WORD = re.compile(r"[a-z]+")
_NAME_PART = re.compile(r"[A-Z]?[a-z]+")
_ENDINGS = ("s", "es", "ed", "ing")


def words_of(tool: str) -> list[str]:
    """The words of a tool's own name, without the prefix of its server."""
    return [word.lower() for word in _NAME_PART.findall(tool.rpartition("__")[2])]


def kinds_of_tool(tool: str) -> frozenset[str]:
    """The kinds that the first known verb of its name stands for. Empty if it has none."""
    forms = _forms()
    return next((forms[word] for word in words_of(tool) if word in forms), frozenset())


def kinds_in(text: str) -> set[str]:
    forms = _forms()
    return {kind for word in _WORD.findall(_NOUNS.sub(" ", text.lower())) for kind in forms.get(word, ())}


def proposes_an_action(text: str) -> bool:
    return bool(kinds_in(_INCIDENTAL.sub(" ", text.lower())))


def names_tool(text: str, tool: str) -> bool:
    """Whether the text has the tool's verb, or another of its kind."""
    if kinds := kinds_of_tool(tool):
        return not kinds.isdisjoint(kinds_in(text))
    verb = next(iter(words_of(tool)), "")
    return len(verb) > 2 and has_stem(text, verb)


def has_stem(text: str, word: str) -> bool:
    """Whether a word of the text begins as this one does, or is its short form, as "bags" is for "baggages"."""
    stem = word.removesuffix("s")
    for each in _WORD.findall(text.lower()):
        each = each.removesuffix("s")
        if each.startswith(stem[:5]) or (len(each) > 2 and len(stem) > 6 and stem.startswith(each)):
            return True
    return False


@functools.cache
def _forms() -> dict[str, frozenset[str]]:
    forms: dict[str, frozenset[str]] = {}
    for kind, verbs in _VERBS.items():
        for verb in verbs.split():
            stems = (verb, verb.removesuffix("e"), verb + verb[-1])
            for form in {verb, *(stem + ending for stem in stems for ending in _ENDINGS)}:
                forms[form] = forms.get(form, frozenset()) | {kind}
    return forms
