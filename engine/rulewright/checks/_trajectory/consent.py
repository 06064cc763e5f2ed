"""Whether an answer in English consents to a proposal. When in doubt, it does not."""

import re

from rulewright.checks._trajectory.actions import kinds_in, kinds_of_tool, names_tool, proposes_an_action
from rulewright.checks._trajectory.options import options_in, picked

_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\w))+[.!?]*")
_OPENS_WITH_YES = re.compile(
    r"\W*(?:(?:oh|ah|well|great|perfect|thanks|thank you)\W+)?"
    r"(?:yes|yeah|yep|yup|(?:y|sure|ok|okay|alright|all right|absolutely|of course|correct|confirm|confirmed|agreed"
    r"|approved|sure thing|certainly|definitely|lgtm|by all means)(?:\W+(?:thanks|thank you|please))?\W*$)(?!\w)"
)
# A yes that goes on to state a fact answers a question about that fact.
_STATES_A_FACT = re.compile(
    r"\W*\w+\W+(?:(?:i|we)(?: (?:have|had|did|was|were|own|got|bought|paid|received)|'ve)|it (?:was|did|has)|my|our"
    r"|(?:that|this|it)(?:'s| is) (?:me|my|mine|our))\b"
    r"(?! (?:decided|confirmed|agreed|approved|made up|answer is)\b)(?!.*\bplease\b)"
)
_ACKNOWLEDGES = re.compile(r"\W*(?:sure|ok|okay|alright|all right)(?:\W+(?:thanks|thank you))?\W*")
_CONSENTS = re.compile(
    r"\b(?:go ahead|go for it|proceed|do it(?! (?:myself|ourselves))|please do"
    r"|i (?:hereby )?(?:confirm|agree|approve|accept|consent|authori[sz]e)"
    r"|sounds good|looks good|that works|that(?:'s| is) (?:fine|correct))\b"
)
_DOUBTS = re.compile(
    r"\b(?:(?<!why )not|no(?! problem| worries)|never|cannot|dont|if|unless|before|until|once|whether|maybe|might"
    r"|how|later|refus\w+|declin\w+|unable|unwilling|reluctant|hesitant|said|says|told)\b|n't\b"
)
_CONDITIONS = re.compile(
    r"\b(?:if(?! (?:you (?:could|would|can|don't mind)|possible)\W*$)|unless|(?<!the )(?<!you )(?<!i )provided(?= \w)"
    r"|(?:as|so) long as|assuming|on (?:the )?condition|only (?:after|when|once)|later(?! (?:one|flight|date|time)))\b"
    r"|(?:^\W*\w+|\b(?:it|that|them|ahead|proceed|but))\W+(?:once|when|after|as soon as)"
    r" (?:i|we|my|our|the|he|she|they)\b"
)
_BARE_CONDITION = re.compile(
    r"\W*(?:(?:but|and|only|just)\W+)*(?:(?:only if|provided|(?:as|so) long as|assuming)\b"
    r"|(?:if|unless|once|when|after|as soon as) "
    r"(?!do|can|is|.*(?:'ll|will|[cw]ould|possible|anything|need|mind|let me know))[^,?]*$)"
)
_WANTS_A_PERSON = re.compile(
    r"\b(?:transfer\w*|connect\w*|speak\w*|talk\w*|put me|get me|want|need|like)\b[^.,;]{0,30}?"
    r"\b(?:human|person|agent|supervisor|manager|representative|someone|somebody|operator)\b"
    r"|\btransfer me\b|\bescalat"
)
_HANDS_OVER = re.compile(r"human|escalat|hand_?(?:off|over)|supervisor", re.I)
_ASKS_ON = re.compile(
    r"(?:^\W*\w+\W+|\bbut )(?:what(?:'s| is| about)|how (?:much|long|about)"
    r"|(?:is|are) there|(?:does|will) (?:it|that))\b"
)
_ASKS = re.compile(r"\W*(?:how|what|why(?! not)|when (?:will|would|do)|tell me|let me know (?:how|what))\b")
_NO_OPEN_POINT = re.compile(
    r"\b(?:also|another|as well|too|next|after that|afterwards|then)\b"
    r"|(?:can|could) you (?:please )?(?:proceed|go ahead)"
)
_ASKS_FOR_A_LAST_DETAIL = re.compile(
    r"\b(?:confirm|to proceed)\b[^\n]*\bwhich\b|\bwhich\b[^\n]*\b(?:confirm|proceed)", re.I
)
_OFFERS = re.compile(
    r"\b(?:shall|should|may|can|could) (?:i|we)\b|\b(?:like|want|wish|prefer|ready|happy) (?:me |us )?to\b"
    r"|\b(?:proceed|go ahead|continue|confirm\w*|agree|approve|ok|okay|sure|yes)\b|\b(?:i|we)(?:'ll| will| can)\b"
)
_DECLINES = re.compile(
    r"\b(?:i|we)(?: won't| will not|'ll not| can't| cannot| (?:am|are) (?:not going|unable|not able) to"
    r"|'(?:m|re) (?:not going|unable|not able) to)(?: be able to)? \w+(?: or \w+)?"
)
_OFFERS_TO_TELL = re.compile(
    r"\b(?:to|i|we) (?:hear|see|know|check|look|show|explain|list|read|tell|search|find|view)\b[^.!?\n]*\?[^?]*$"
    r"|\b(?:(?:confirm|verify) (?:that )?your (?:name|date of|address|email|phone|identity)"
    r"|anything else)[^.!?\n]*\?\W*$"
)
_OFFERS_TO_KEEP = re.compile(r"\b(?:to|i|we) keep\b")
_ASKS_WHICH = re.compile(r"(?:^|[.!?\n] ?)which\b[^.!?\n]*\?\W*$")
_REJECTS = re.compile(r"^\W*(?:i|we) (?!like|love|need|guess)|\b(?:but|except|besides|avoid|other than)\b")
_REQUESTS = re.compile(
    r"(?:^\W*|, )(?:(?:yes|ok|okay|alright|great|then|so|just|please|kindly|and)\W+)*"
    r"(?P<wish>please|let's|let us|(?:i|we)(?:'d| would) (?:like|prefer|love)"
    r"|(?:i|we)(?:'ll| will| want| prefer| choose)"
    r"|you can|i think i'll)?\s*(?:you )?(?:to )?(?:just )?(?P<verb>\w+)"
)
_PICKING = frozenset(["take", "go", "use", "choose", "pick", "select", "have", "put", "apply", "do", "make", "opt"])
_NO_ACTION = re.compile(r"\b(?:keep|leave|neither|none|nothing|no|not|wait|think)\b|n't\b")
_MOST_WORDS_OF_A_PICK = 8
_WITHDRAWS = re.compile(
    r"^\W*(?:no|nope)\b(?! problem| worries)|\b(?:wait|hold on|hold off|not yet|never ?mind|on second thoughts?"
    r"|changed my mind|(?:actually|yeah|yes),? no(?= *(?:[.!,]|$|thank))"
    r"|(?:let me|(?:need|have|like|want) to|i'll|i will) (?:think|sleep on|reconsider)|rather not|scratch that"
    r"|actually,? (?:cancel|forget) (?:that|it)(?= *(?:[.!,]|$))"
    r"|but (?:please )?(?:change|make (?:it|that)|switch)"
    r"|but (?:first|before|only|no|(?:i |please )?(?:not|don'?t|do not))"
    r"|(?:i'll|i will) pass|(?:guess|maybe|better|probably) not(?= *(?:[.!,]|$))|can't decide|no to (?:the|that)"
    r"|before (?:you|we|that|proceeding))\b"
    r"|^\W*(?:(?:yes|actually|please)\W+)*(?:stop|(?:don'?t|do not)(?! (?:forget|worry|need)))\b"
    r"|\b(?:don'?t|do not) (?:want (?:you )?to )?(?:proceed|go ahead|do (?:it|that))\b"
)


def agreed_words(proposal: str, answer: str, tool: str) -> str | None:
    """What the user agreed to: the proposal without the options that were not picked, and the answer. Else None."""
    sentences = [each.strip() for each in _SENTENCE.findall(_plain(answer))]
    if any(_WITHDRAWS.search(each) or _BARE_CONDITION.match(each) for each in sentences):
        return None
    asides = [each for each in sentences if _is_aside(each, tool)]
    stated = [each for each in sentences if each not in asides and not _CONDITIONS.search(each)]
    options = options_in(proposal)
    is_offer = _OFFERS.search(_plain(proposal)) or proposes_an_action(next(iter(proposal.split()), ""))
    if not (options or is_offer or names_tool(proposal, tool)):
        return None
    if _offers_something_else(_plain(proposal), tool) and not names_tool(" ".join(stated), tool):
        return None
    choice = next((option for each in stated if _is_a_pick(each) and (option := picked(options, each))), None)
    if choice is not None and _NO_ACTION.search(choice.lower()[:40]) and not names_tool(" ".join(stated), tool):
        return None
    # A bare yes beside a question or a request for a person may only show that the user has heard.
    has_open_point = any(not _NO_OPEN_POINT.search(each) for each in asides)
    says_yes = not has_open_point and any(_is_yes(each, bool(asides)) for each in stated)
    if options and choice is None and _ASKS_WHICH.search(_plain(proposal)[-500:]) and len(answer.split()) <= 2:
        return None  # A bare yes picks nothing.
    picks = choice is not None or (_ASKS_FOR_A_LAST_DETAIL.search(proposal) and any(map(_states_a_pick, stated)))
    if not (says_yes or any(_orders(each, tool) for each in stated) or (picks and not has_open_point)):
        return None
    for other in options if choice is not None and _has_one_pick(stated) else ():
        if other is not choice:
            proposal = proposal.replace(other, " ", 1)
    return "\n".join([proposal, *(each for each in _SENTENCE.findall(answer) if not each.rstrip().endswith("?"))])


def _plain(text: str) -> str:
    return text.lower().replace("’", "'").replace("👍", " yes")


def _offers_something_else(proposal: str, tool: str) -> bool:
    """Whether it speaks of the action only to decline it, or offers only to tell something or to leave things be."""
    offered = _DECLINES.sub(" ", proposal)
    if names_tool(offered, tool):
        return False
    only_tells = bool(kinds_of_tool(tool) and _OFFERS_TO_TELL.search(offered[-500:]))
    only_keeps = "cancel" in kinds_of_tool(tool) and bool(_OFFERS_TO_KEEP.search(offered))
    return only_tells or only_keeps or names_tool(proposal, tool)


def _is_aside(sentence: str, tool: str) -> bool:
    if sentence.endswith("?") or _ASKS.match(sentence) or _ASKS_ON.search(sentence):
        return True
    return bool(_WANTS_A_PERSON.search(sentence)) and not _HANDS_OVER.search(tool)


def _is_yes(sentence: str, has_asides: bool) -> bool:
    if has_asides and _ACKNOWLEDGES.fullmatch(sentence):
        return False
    return bool(_OPENS_WITH_YES.match(sentence)) and not _STATES_A_FACT.match(sentence)


def _orders(sentence: str, tool: str) -> bool:
    """Whether it says "go ahead", or asks for the action itself, as "Please cancel it" does."""
    phrase = _CONSENTS.search(sentence)
    if phrase is not None and not _DOUBTS.search(sentence, 0, phrase.start()):
        return True
    for request in _REQUESTS.finditer(sentence):
        if names_tool(request["verb"], tool) and not _DOUBTS.search(sentence, 0, request.start("verb")):
            return not request["verb"].endswith(("ing", "ed", "ion", "s"))
    return False


def _is_a_pick(sentence: str) -> bool:
    if _DOUBTS.search(sentence):
        return False
    requests = list(_REQUESTS.finditer(sentence))
    if any(each["wish"] or each["verb"] in _PICKING or kinds_in(each["verb"]) for each in requests):
        return True
    is_statement = re.search(r"\b(?:is|are|was|seems?|looks?|costs?)\b(?! (?:fine|good|best|great|perfect))", sentence)
    return len(sentence.split()) <= _MOST_WORDS_OF_A_PICK and not is_statement and not _REJECTS.search(sentence)


def _states_a_pick(sentence: str) -> bool:
    return not _DOUBTS.search(sentence) and any(each["verb"] in _PICKING for each in _REQUESTS.finditer(sentence))


def _has_one_pick(sentences: list[str]) -> bool:
    return not any(re.search(r"\b(?:both|all|and)\b", each) for each in sentences)
