"""The tables that the terminal and Markdown share. The first row of a table by rule is its header."""

from typing import TYPE_CHECKING

from rulewright.evals._pairs import BLOCKING, KIND_WORDS, Kind

if TYPE_CHECKING:
    from rulewright.evals._comparison import Comparison
    from rulewright.evals._summary import Evaluation


def rule_counts(evaluation: "Evaluation") -> list[list[str]]:
    rules = sorted(evaluation.rules.values(), key=lambda rule: -rule.counts["fail"] - rule.undecided)
    columns: dict[str, list[int | None]] = {
        "Passed": [rule.counts["pass"] for rule in rules],
        "Failed": [rule.counts["fail"] for rule in rules],
        "Undecided": [rule.undecided for rule in rules],
        "Skipped": [rule.counts["skip"] for rule in rules],
    }
    if any(rule.calls is not None for rule in rules):
        columns["Calls seen"] = [rule.calls for rule in rules]
    if any(rule.waived for rule in rules):
        columns["Waived"] = [rule.waived for rule in rules]
    rows = [["Rule", "Severity", *columns]]
    for rule, *counts in zip(rules, *columns.values(), strict=True):
        rows.append([rule.rule_id, rule.severity, *("" if count is None else f"{count:,}" for count in counts)])
    return rows


def named_cases(comparison: "Comparison") -> dict[str, list[tuple[str, str]]]:
    """Under a heading for each kind, the cases that block and those that were fixed, each with a line about it."""
    kinds: tuple[Kind, ...] = (*BLOCKING, "fixed")
    return {
        KIND_WORDS[kind].capitalize(): [(pair.title, pair.why) for pair in comparison.having(kind)] for kind in kinds
    }


def rule_changes(comparison: "Comparison") -> list[list[str]]:
    rows = [["Rule", "Unmet before", "Unmet after", "Change", "Regressed", "Fixed", "p"]]
    for rule in sorted(comparison.rules, key=lambda rule: (-rule.regressed, -rule.fixed)):
        change = f"{rule.candidate - rule.baseline:+,}".replace("+0", "0")
        counts = (f"{rule.baseline:,}", f"{rule.candidate:,}", change, f"{rule.regressed:,}", f"{rule.fixed:,}")
        rows.append([rule.rule_id, *counts, "<0.001" if rule.p_value < 0.001 else f"{rule.p_value:.3f}"])
    return rows
