"""Tables of words, which are easier to read as text than as lists of strings."""


def word_list(words: str) -> list[str]:
    return words.split()


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
