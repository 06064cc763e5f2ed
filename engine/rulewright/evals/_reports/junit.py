"""JUnit XML: one test case for each trace."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from xml.sax.saxutils import escape, quoteattr

from rulewright._core.files import FilePath, replacing
from rulewright.evals._pairs import BLOCKING, KIND_WORDS, Pair

if TYPE_CHECKING:
    from rulewright.evals._comparison import Comparison
    from rulewright.evals._summary import Evaluation

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ELEMENTS = {"pass": None, "fail": "failure", "undecided": "error", "unchecked": "error"}
_KINDS = dict.fromkeys(BLOCKING, "failure") | {"still_failing": "skipped", "missing": "skipped"}


class _Test(NamedTuple):
    name: str
    element: str | None
    message: str
    details: str = ""


def write_evaluation(evaluation: "Evaluation", path: FilePath) -> None:
    def tests() -> Iterator[_Test]:
        for row in evaluation.results:
            waived = [f"Waived until {each.expires}: {each.rule_id}: {each.finding}" for each in row.waived]
            yield _Test(row.label, _ELEMENTS[row.status], row.reason(), "\n".join([*row.details(), *waived]))
        yield from whole

    counts = evaluation.counts
    is_idle = evaluation.untested and not counts["unchecked"]
    whole = [_Test("some trace is decided", "error", " ".join(evaluation.notes))] if is_idle else []
    errors = counts["undecided"] + counts["unchecked"] + len(whole)
    totals = {"tests": evaluation.total + len(whole), "failures": counts["fail"], "errors": errors, "skipped": 0}
    _write(path, evaluation.pack.name, totals, tests())


def write_comparison(comparison: "Comparison", path: FilePath) -> None:
    tests = [_compared(pair) for pair in comparison.pairs]
    if comparison.doubts:
        tests.append(_Test("every case is compared", "error", " ".join(comparison.doubts)))
    elements = [test.element for test in tests]
    names = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    totals = {total: elements.count(element) for total, element in names.items()}
    _write(path, "regressions", {"tests": len(tests), **totals}, tests)


def _compared(pair: Pair) -> _Test:
    kind = pair.kind
    return _Test(pair.title, _KINDS.get(kind), f"{KIND_WORDS[kind].capitalize()}. {pair.why}".strip())


def _write(path: FilePath, suite: str, totals: dict[str, int], tests: Iterable[_Test]) -> None:
    counts = " ".join(f'{name}="{count}"' for name, count in totals.items())
    with replacing(Path(path), private=True) as file:

        def line(xml: str) -> None:
            file.write(_NOT_XML.sub("\ufffd", xml).encode() + b"\n")

        line('<?xml version="1.0" encoding="UTF-8"?>')
        line(f"<testsuites><testsuite name={quoteattr(suite)} {counts}>")
        times: Counter[str] = Counter()  # CI servers keep only one of the tests that share a name.
        for label, element, message, details in tests:
            times[label] += 1
            name = label if times[label] == 1 else f"{label} #{times[label]}"
            body = f"<system-out>{escape(details)}</system-out>" if details else ""
            if element:
                body = f"<{element} message={quoteattr(message)}>{escape(details or message)}</{element}>"
            line(f"<testcase classname={quoteattr(suite)} name={quoteattr(name)}>{body}</testcase>")
        line("</testsuite></testsuites>")
