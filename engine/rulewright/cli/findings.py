"""A verdict as a linter would show it: each finding under the line that it is about."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import click

from rulewright._core.finding import Finding, Note
from rulewright._core.masking import masked
from rulewright._core.result import Result
from rulewright._core.values import counted
from rulewright._core.verdict import Verdict
from rulewright.cli.output import STATUS_COLOURS, printable, styled

_FINDINGS_SHOWN = 20
_CONTEXT = 40
_MARKED = 60


def show_verdict(verdict: Verdict, name: str, *, err: bool = False) -> None:
    """Print the findings and a summary. `name` stands for the output in `name:line:column`."""
    in_output = [finding for result in verdict.results for finding in result.findings if not finding.where]
    text = masked(verdict.output, in_output)
    for result in _merging_abstentions(verdict.results):
        for finding in result.findings[:_FINDINGS_SHOWN]:
            click.echo("\n".join(_describe(result, finding, text, name)) + "\n", err=err)
        if (more := len(result.findings) - _FINDINGS_SHOWN) > 0:
            rest = f"{result.rule_id} has {counted(more, 'more finding')}; --format json lists them all.\n"
            click.echo(styled(rest, dim=True), err=err)
    click.echo(styled(verdict.summary(), "green" if verdict.passed else "red", bold=True), err=err)


def _merging_abstentions(results: Iterable[Result]) -> list[Result]:
    """One cause, such as a file that cannot be read, is told once, with every rule that it left undecided."""
    shown: list[Result] = []
    for result in (each for each in results if each.status != "skip"):
        if shown and result.status == shown[-1].status == "abstain" and result.findings == shown[-1].findings:
            shown[-1] = replace(result, rule_id=f"{shown[-1].rule_id}, {result.rule_id}")
        elif result.findings:
            shown.append(result)
    return shown


def _describe(result: Result, finding: Finding, text: str, name: str) -> list[str]:
    if isinstance(finding, Note):
        return [styled(f"note[{result.rule_id}]: {finding.message}", dim=True)]
    word = result.status if result.status != "fail" or result.blocks else "warning"
    colour = STATUS_COLOURS[word]
    opinion = " (a model's opinion)" if finding.opinion else ""
    lines = [f"{styled(f'{word}[{result.rule_id}]', colour, bold=True)}: {printable(finding.message)}{opinion}"]
    path = f" at {finding.path}" if finding.path else ""
    if finding.span and not finding.where:
        lines += _excerpt(text, finding.span, name, path, colour)
    elif finding.where or path:
        lines.append(printable(f"  --> {finding.where or name}{path}"))
    if finding.hint:
        lines.append(f"  {styled('hint:', 'cyan')} {printable(finding.hint)}")
    return lines


def _excerpt(text: str, span: tuple[int, int], name: str, path: str, colour: str) -> list[str]:
    start, end = span
    line_start = text.rfind("\n", 0, start) + 1
    number = text.count("\n", 0, start) + 1
    before = text[max(line_start, start - _CONTEXT) : start]
    marked, more_lines, _ = text[start : min(end, start + _MARKED)].partition("\n")
    rest = "" if more_lines else text[start + len(marked) : start + len(marked) + _CONTEXT + 1].partition("\n")[0]
    before = _one_line(("..." if start - line_start > _CONTEXT else "") + before)
    marked = _one_line(marked)
    after = _one_line(rest[:_CONTEXT] + ("..." if len(rest) > _CONTEXT else ""))
    gutter = " " * len(str(number))
    return [
        printable(f"  --> {name}:{number}:{start - line_start + 1}{path}"),
        f"  {number} | {before}{styled(marked, colour, bold=True)}{after}",
        f"  {gutter} | {' ' * _columns(before)}{styled('^' * max(_columns(marked), 1), colour, bold=True)}",
    ]


def _one_line(text: str) -> str:
    return printable(text.replace("\t", " ").replace("\r", ""))


def _columns(text: str) -> int:
    """How wide a terminal draws it: an accent takes no column, and a Chinese character or an emoji two."""
    spacing = [each for each in text if unicodedata.category(each) not in ("Mn", "Me", "Cf")]
    return len(spacing) + sum(unicodedata.east_asian_width(each) in "WF" for each in spacing)
