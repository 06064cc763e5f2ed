"""The English that the coherence checks know: words without a topic, negations and modal verbs."""

from rulewright.checks._word_lists import word_list

NEGATIONS = frozenset(word_list("not no never cannot none neither nor nothing nobody false"))
PERMITS = frozenset(
    word_list(
        """can may allowed allow allows permitted permit permits able eligible entitled qualify qualifies welcome okay
        ok fine acceptable possible approved"""
    )
)
REQUIRES = frozenset(
    word_list("must need needs needed require requires required mandatory compulsory necessary obliged")
)
# Each of these is a negation and another word in one.
OPPOSITES = {
    **dict.fromkeys(
        word_list("prohibited prohibits forbidden forbids banned bans barred disallowed illegal"), "allowed"
    ),
    **dict.fromkeys(word_list("excluded excludes exclude excluding lacks lack lacking"), "include"),
    **dict.fromkeys(word_list("denied declined refused rejected"), "approved"),
    **dict.fromkeys(word_list("optional voluntary unnecessary"), "required"),
    **dict.fromkeys(word_list("unable ineligible impossible avoid cannot"), "can"),
    **{"closed": "open", "invalid": "valid", "inactive": "active", "unsafe": "safe", "incompatible": "compatible"},
    **{"irreversible": "reversible", "disabled": "enabled", "fails": "does", "failed": "did"},
}
PREPOSITIONS = frozenset(
    word_list("to within by via in into with from at through during before after until under over per")
)
NO_TOPIC = frozenset(
    word_list(
        """a an the this that these those it its they them their there here i me my we us our you your he him his she
        her is are was were be been being am do does did done have has had having will would shall should could might
        ll ve re of for on and or as so than then also too just only still already again any all each every some such
        own very yes sure absolutely certainly definitely course please sorry unfortunately sadly good great news
        happy glad gladly worry problem go ahead feel now today right away immediately currently always ever strictly
        anywhere get got give given gave make made take taken took use used using bring receive received offer offered
        provide provided issue issued process processed start started request requested grant granted go going want
        like help product products item items purchase purchases purchased goods order orders customer customers thing
        one ones full fully complete entire policy policies rule rules according reason reasons circumstances what
        which who when where how up out about s t true"""
    )
).union(PERMITS, REQUIRES, NEGATIONS, PREPOSITIONS) - {"before", "after"}
