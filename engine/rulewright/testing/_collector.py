"""The cases of a pack.yaml as pytest tests."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from rulewright._core.errors import RulewrightError
from rulewright._core.files import decode, read_bytes
from rulewright._core.limits import limit

if TYPE_CHECKING:
    from rulewright.packs._cases import CaseResult
    from rulewright.packs._pack import Pack


def is_tested_pack(path: Path) -> bool:
    """Other tools have files of this name. It is judged by its keys, unparsed, so a broken pack is still reported."""
    try:
        text = decode(read_bytes(path, limit("archive_member_bytes")), str(path))
    except RulewrightError:
        return False

    def has(key: str, value: str = "") -> bool:
        return re.search(rf"""\b{key}["']?[ \t]*:[ \t]*["']?{value}""", text) is not None

    return has("name", r"[\w.-]+/\w") and has("tests") and (has("extends") or (has("rules") and has("check")))


class PackFile(pytest.File):
    pack: "Pack"

    def collect(self) -> Iterator[pytest.Item]:
        from rulewright.packs._lookup import find_pack

        try:
            self.pack = find_pack(self.path)
        except RulewrightError as error:
            raise self.CollectError(str(error)) from None
        seen: Counter[str] = Counter()
        for index, case in enumerate(self.pack.source.tests):
            name = " ".join((case.name or f"case {index + 1}").split())
            seen[name] += 1
            yield PackCase.from_parent(self, name=name if seen[name] == 1 else f"{name} #{seen[name]}", index=index)

    @cached_property
    def results(self) -> "list[CaseResult] | str":
        """The result of each case, or why the pack cannot run. Collecting alone runs nothing."""
        from rulewright.packs._cases import run_cases
        from rulewright.packs._loader import permitted_host

        try:
            host = permitted_host(self.pack, allow_code=self.config.getoption("rulewright_allow_code"), offline=True)
            return list(run_cases(self.pack, host))
        except RulewrightError as error:
            if error.code == "grant.code":
                error.hint = "If you have read that code and trust it, pass --rulewright-allow-code."
            return str(error)


class PackCase(pytest.Item):
    parent: PackFile

    def __init__(self, *, index: int, **node: Any) -> None:
        super().__init__(**node)
        self._index = index

    def runtest(self) -> None:
        results = self.parent.results
        if isinstance(results, str):
            pytest.fail(results, pytrace=False)
        result = results[self._index]
        lines = [
            " ".join([f"{each.about}: expected {each.expected}, got {each.actual}.", *each.details])
            for each in result.mismatches
        ]
        if lines:
            pytest.fail("\n".join([*lines, result.where]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.parent.pack.lines.get(("tests", self._index), 1) - 1, self.name
