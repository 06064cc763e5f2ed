import pytest
from tests.compatibility.promises import breaks, present, promise, promised


def test_all_that_was_public_still_is_and_all_that_is_public_is_recorded():
    now = present()
    assert list(breaks(promised(), now)) == []
    assert now == promised(), "If the additions are meant to be public, run: python -m tests.compatibility.promises"


@pytest.mark.parametrize(
    ("later", "found"),
    [
        ({}, "f is gone."),
        ({"f": promise(["b", "a"], ["a", "b", "c"], ["a"])}, "f no longer begins with a, b."),
        ({"f": promise(["a", "b"], ["a", "b"], ["a"])}, "f no longer takes c."),
        ({"f": promise(["a", "b"], ["a", "b", "c", "d"], ["a", "d"])}, "f now requires d."),
        ({"f": promise(["a", "b", "c"], ["a", "b", "c", "d"]), "g": {}}, None),
    ],
)
def test_a_removal_is_a_break_and_an_addition_is_not(later, found):
    earlier = {"f": promise(["a", "b"], ["a", "b", "c"], ["a"])}
    assert list(breaks(earlier, later)) == ([found] if found else [])
