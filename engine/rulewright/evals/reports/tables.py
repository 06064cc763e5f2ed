"""The tables by rule that the terminal and Markdown share. The first row is the header."""

from rulewright.evals.comparing import Comparison
from rulewright.evals.summary import Evaluation


def rule_counts(evaluation: Evaluation) -> list[list[str]]:
    rows = [["Rule", "Severity", "Passed", "Failed", "Undecided", "Skipped"]]
    for rule in sorted(evaluation.rules.values(), key=lambda rule: -rule.counts["fail"] - rule.undecided):
        counts = (rule.counts["pass"], rule.counts["fail"], rule.undecided, rule.counts["skip"])
        rows.append([rule.rule_id, rule.severity, *(f"{count:,}" for count in counts)])
    return rows


def rule_changes(comparison: Comparison) -> list[list[str]]:
    rows = [["Rule", "Unmet before", "Unmet after", "Change", "Regressed", "Fixed", "p"]]
    for rule in sorted(comparison.rules, key=lambda rule: (-rule.regressed, -rule.fixed)):
        change = f"{rule.candidate - rule.baseline:+,}".replace("+0", "0")
        counts = (f"{rule.baseline:,}", f"{rule.candidate:,}", change, f"{rule.regressed:,}", f"{rule.fixed:,}")
        rows.append([rule.rule_id, *counts, "<0.001" if rule.p_value < 0.001 else f"{rule.p_value:.3f}"])
    return rows
