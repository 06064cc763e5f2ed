"""The HTML report: one file that holds its data, script and style, and loads nothing."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from rulewright._core.files import FilePath, replacing
from rulewright._core.limits import MIB
from rulewright._core.values import counted, plain
from rulewright.evals._pairs import BLOCKING, Kind, Side
from rulewright.evals._results import TraceResult, encode
from rulewright.evals._trend import TrendPoint
from rulewright.evals._wording import percent

if TYPE_CHECKING:
    from rulewright.evals._comparison import Comparison
    from rulewright.evals._summary import Evaluation

MOST_BYTES = 64 * MIB
"""Of traces in one page. Past it, the page keeps those that matter most, and says how many it left out."""

_SCRIPTS = ("elements.js", "address.js", "marks.js", "steps.js", "trace.js", "trend.js", "overview.js", "list.js")
_URGENCY = {kind: rank for rank, kind in enumerate(get_args(Kind))}


def write_evaluation(evaluation: "Evaluation", path: FilePath, earlier: Sequence[TrendPoint]) -> None:
    rows = evaluation.results
    head = {
        "title": str(evaluation.pack),
        "line": f"Of {counted(evaluation.total, 'trace')}, {evaluation.min_pass_rate * 100:g}% must pass.",
        "figure": percent(evaluation.pass_rate),
        "trend": [*earlier, TrendPoint.of(Side(rows, "this run"))] if earlier else [],
    }
    kept = _fitting((int(_is_plain_pass(row)), len(encode(row))) for row in rows)
    _write(path, evaluation.to_dict() | head, [(row for index, row in enumerate(rows) if index in kept)])


def write_comparison(comparison: "Comparison", path: FilePath, earlier: Sequence[TrendPoint]) -> None:
    sizes = [[len(encode(row)) for row in side.rows] for side in comparison.sides]
    places = [[case and case.position for case in (pair.before, pair.after)] for pair in comparison.pairs]
    kept = _fitting(
        (_URGENCY[pair.kind], sum(size[at] for size, at in zip(sizes, both, strict=True) if at is not None))
        for pair, both in zip(comparison.pairs, places, strict=True)
    )
    shown = [(pair, places[index]) for index, pair in enumerate(comparison.pairs) if index in kept]
    wanted = [{at for _, both in shown if (at := both[side]) is not None} for side in (0, 1)]
    baseline, candidate = comparison.sides
    head = {
        "title": f"{baseline.name} → {candidate.name}".encode(errors="replace").decode(),
        "line": comparison.significance(),
        "figure": _figure(comparison),
        "passed": comparison.passed,
        "total": len(comparison.pairs),
        "counts": {kind: len(comparison.having(kind)) for kind in _URGENCY},
        "rules": comparison.rules,
        "doubts": comparison.doubts,
        "notes": comparison.notes,
        "calls": plain(candidate.calls),
        "trend": [*earlier, *map(TrendPoint.of, comparison.sides)] if earlier else [],
        "pairs": [[pair.title, pair.kind, pair.why, *both] for pair, both in shown],
    }
    _write(path, head, [_in_place(side.rows, at) for side, at in zip(comparison.sides, wanted, strict=True)])


def _is_plain_pass(row: TraceResult) -> bool:
    return row.passed and not row.waived and not any(step.gate for step in row.trace.steps)


def _figure(comparison: "Comparison") -> str:
    """A pass rate is that of the matched cases, and can be 100% while the comparison is blocked."""
    if comparison.passed:
        return f"{percent(comparison.baseline_pass_rate)} → {percent(comparison.candidate_pass_rate)}"
    blocking = sum(len(comparison.having(kind)) for kind in BLOCKING)
    return f"Blocked by {counted(blocking, 'case')}" if blocking else "Blocked"


def _in_place(rows: Iterable[TraceResult], wanted: set[int]) -> Iterator[TraceResult | None]:
    return (row if index in wanted else None for index, row in enumerate(rows))


def _fitting(cases: Iterable[tuple[int, int]]) -> set[int]:
    """The indexes of the cases that fit in a page, given each one's rank and size."""
    kept = set()
    room = MOST_BYTES
    for index, (_, size) in sorted(enumerate(cases), key=lambda case: case[1][0]):
        if size <= room:
            kept.add(index)
            room -= size
    return kept


def _write(path: FilePath, head: dict[str, Any], runs: list[Iterable[TraceResult | None]]) -> None:
    folder = files(__package__)
    script = "\n".join(folder.joinpath(name).read_text("utf-8") for name in _SCRIPTS)
    style = folder.joinpath("style.css").read_text("utf-8")
    policy = f"default-src 'none'; script-src {_allowed(script)}; style-src {_allowed(style)}"
    opening = folder.joinpath("page.html").read_text("utf-8").format(policy=policy, style=style)
    with replacing(Path(path), private=True) as file:
        file.write(opening.encode() + b'<script type="application/json" id="head">' + _inert(head) + b"</script>\n")
        for rows in runs:
            file.write(b'<script type="application/json" class="run">[')
            file.writelines(b",\n" * (index > 0) + _inert(row) for index, row in enumerate(rows))
            file.write(b"]</script>\n")
        file.write(f"<script>{script}</script>\n".encode())


def _inert(value: Any) -> bytes:
    """JSON that cannot end its element."""
    return encode(value).replace(b"<", b"\\u003c")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
