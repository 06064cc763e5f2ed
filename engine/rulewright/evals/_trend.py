"""Several runs in a row, each reduced to its counts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rulewright._core.files import FilePath
from rulewright.evals._pairs import Side
from rulewright.evals._store import holds_results, open_results
from rulewright.evals._wording import percent


@dataclass(frozen=True, slots=True)
class TrendPoint:
    name: str
    counts: dict[str, int]
    """The number of traces with each status."""
    pass_rate: str
    unmet: dict[str, int]
    """For each rule that the run had, the number of traces that did not meet it."""
    fingerprints: list[str]
    is_whole: bool

    @classmethod
    def of(cls, run: Side) -> "TrendPoint":
        unmet = Counter(dict.fromkeys(run.rule_ids, 0))
        unmet.update(id for case in run.cases for id in case.rules.unmet)
        return cls(
            name=Path(run.name).name.encode(errors="replace").decode(),
            counts={status: run.counts[status] for status in ("pass", "fail", "undecided", "unchecked")},
            pass_rate=percent(run.counts["pass"] / len(run.cases)),
            unmet=dict(unmet),
            fingerprints=sorted(pack.fingerprint for pack in run.packs),
            is_whole=run.is_whole,
        )


def result_files(paths: Iterable[FilePath]) -> Iterator[Path]:
    """Each file, and for a folder its results files by name, with `run-2` before `run-10`."""
    for path in map(Path, paths):
        if not path.is_dir():
            yield path
            continue
        found = [each for each in path.iterdir() if not each.name.startswith(".") and holds_results(each)]
        yield from sorted(found, key=lambda each: re.sub(r"\d+", lambda number: number[0].zfill(20), each.name))


def read_trend(paths: Iterable[FilePath]) -> list[TrendPoint]:
    return [TrendPoint.of(Side(open_results(path), str(path))) for path in result_files(paths)]
