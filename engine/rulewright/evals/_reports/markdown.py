"""Markdown that is short enough for a comment on a pull request."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rulewright._core.values import counted
from rulewright.evals._reports.tables import named_cases, rule_changes, rule_counts

if TYPE_CHECKING:
    from rulewright.evals._comparison import Comparison
    from rulewright.evals._summary import Evaluation

_MOST_CASES = 20
_MOST_RULES = 50
_LONGEST_CELL = 240
_BLANKS = re.compile("[\\s\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069]+")


def of_evaluation(evaluation: "Evaluation") -> str:
    blocks = [_heading(evaluation.passed), _code(evaluation.summary()), _notes([*evaluation.notes, *evaluation.errors])]
    blocks.append(_rules(rule_counts(evaluation)))
    blocks += _cases("Did not pass", evaluation.examples, evaluation.counts["fail"] + evaluation.counts["undecided"])
    if suggestions := evaluation.suggestions:
        rows = [[_code(each.text), f"{each.count:,}", _code(each.example)] for each in suggestions]
        blocks += ["### Suggested for the system prompt", _table([["Line", "Failures", "Example"], *rows])]
    return _joined(blocks)


def of_comparison(comparison: "Comparison") -> str:
    blocks = [_heading(comparison.passed), comparison.summary(), comparison.significance(), _notes(comparison.notes)]
    blocks.append(_rules(rule_changes(comparison)))
    for title, cases in named_cases(comparison).items():
        blocks += _cases(title, cases, len(cases))
    return _joined(blocks)


def _heading(passed: bool) -> str:
    return f"## Rulewright: {'passed' if passed else 'did not pass'}"


def _notes(notes: Sequence[str]) -> str:
    return "\n".join(f"- {_code(note)}" for note in notes)


def _rules(table: list[list[str]]) -> str:
    header, *rows = table
    shown = _table([header, *([_code(id), *rest] for id, *rest in rows[:_MOST_RULES])])
    return shown + (f"\n\nAnd {counted(len(rows) - _MOST_RULES, 'more rule')}." if len(rows) > _MOST_RULES else "")


def _cases(title: str, cases: Sequence[tuple[str, str]], total: int) -> list[str]:
    rows = [[_code(label), _code(reason)] for label, reason in cases[:_MOST_CASES]]
    more = f"And {total - len(rows):,} more." if total > len(rows) else ""
    return [f"### {title}", _table([["Case", "Finding"], *rows]), more] if rows else []


def _table(rows: list[list[str]]) -> str:
    header, *body = rows
    lines = ([cell.replace("|", "\\|") for cell in row] for row in (header, ["---"] * len(header), *body))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _code(text: str) -> str:
    """A code span: unlike escaping, it also keeps a forge from making links and mentions."""
    line = _BLANKS.sub(" ", text).strip().replace("`", "'").replace("\\|", "\\ |")
    return f"`{line[:_LONGEST_CELL]}{'…' * (len(line) > _LONGEST_CELL)}`" if line else ""


def _joined(blocks: list[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
