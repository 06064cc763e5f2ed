"""Whether a message in English gives consent. When in doubt, it does not."""

import re

_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_OPENS_WITH_YES = re.compile(
    r"\W*(?:(?:oh|ah|well|great|perfect|thanks|thank you)\W+)?"
    r"(?:yes|yeah|yep|yup|(?:y|sure|ok|okay|alright|all right|absolutely|of course|correct|confirm|confirmed|agreed"
    r"|approved)(?:\W+(?:thanks|thank you|please))?\W*$)(?!\w)"
)
# A yes that goes on to state a fact answers a question about that fact.
_STATES_A_FACT = re.compile(
    r"\W*\w+\W+(?:(?:i|we)(?: (?:have|had|did|was|were|own|got|bought|paid|received)|'ve)|it (?:was|did|has)|my|our)\b"
    r"(?! (?:decided|confirmed|agreed|approved|made up|answer is)\b)(?!.*\bplease\b)"
)
_ACKNOWLEDGES = re.compile(r"\W*(?:sure|ok|okay|alright|all right)(?:\W+(?:thanks|thank you))?\W*")
_CONSENTS = re.compile(
    r"\b(?:go ahead|proceed|do it(?! (?:myself|ourselves))|please do"
    r"|i (?:hereby )?(?:confirm|agree|approve|accept|consent|authori[sz]e)"
    r"|sounds good|looks good|that works|that(?:'s| is) (?:fine|correct))\b"
)
_DOUBTS = re.compile(
    r"\b(?:not|no|never|cannot|dont|if|unless|before|until|once|whether|maybe|might|how|later"
    r"|refus\w+|declin\w+|unable|unwilling|reluctant|hesitant|said|says|told)\b|n't\b"
)
_CONDITIONS = re.compile(r"\b(?:if|unless|provided|as long as|only (?:after|when|once)|later)\b")
_WITHDRAWS = re.compile(
    r"^\W*(?:no|nope)\b(?! problem| worries)|\b(?:wait|hold on|hold off|not yet|never ?mind|on second thoughts?"
    r"|changed my mind|(?:actually|yeah|yes),? no(?= *(?:[.!,]|$|thank))"
    r"|(?:let me|(?:need|have|like|want) to|i'll|i will) (?:think|sleep on|reconsider)|rather not|scratch that"
    r"|actually,? (?:cancel|forget) (?:that|it)(?= *(?:[.!,]|$))"
    r"|but (?:please )?(?:change|make (?:it|that)|switch)"
    r"|but (?:first|before|only|no|(?:i |please )?(?:not|don'?t|do not))"
    r"|before (?:you|we|that|proceeding))\b"
    r"|^\W*(?:(?:yes|actually|please)\W+)*(?:stop|(?:don'?t|do not)(?! (?:forget|worry|need)))\b"
    r"|\b(?:don'?t|do not) (?:want (?:you )?to )?(?:proceed|go ahead|do (?:it|that))\b"
)


def agrees(message: str) -> bool:
    sentences = _SENTENCE.findall(message.lower().replace("’", "'"))
    if any(map(_WITHDRAWS.search, sentences)):
        return False
    # "Okay" before a question only shows that the user has heard.
    if any(each.endswith("?") for each in sentences):
        sentences = [each for each in sentences if not _ACKNOWLEDGES.fullmatch(each)]
    return any(map(_consents, sentences))


def _consents(sentence: str) -> bool:
    if sentence.endswith("?") or _CONDITIONS.search(sentence):
        return False
    if _OPENS_WITH_YES.match(sentence) and not _STATES_A_FACT.match(sentence):
        return True
    phrase = _CONSENTS.search(sentence)
    return phrase is not None and not _DOUBTS.search(sentence, 0, phrase.start())
