"""What every check of artifacts shares."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

from rulewright._core.artifacts import Extraction, Hidden
from rulewright._core.check import Check
from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import Text, doc
from rulewright._core.subject import Subject
from rulewright.checks._text.folding import fold_term


@dataclass(frozen=True, kw_only=True)
class ArtifactCheck(Check):
    reads_text: ClassVar[bool] = False
    artifact: Annotated[Text | None, doc("Check only the artifacts with this name or pattern, such as *.xlsx.")] = None

    def files(self, subject: Subject) -> list[Extraction]:
        chosen = [each for each in subject.extractions if each.artifact.matches(self.artifact)]
        if not subject.extractions:
            raise Abstain("There is no artifact to read. Pass one with artifact=, or return one from the agent.")
        if not chosen:
            given = listed(each.artifact.name for each in subject.extractions)
            raise Abstain(f'No artifact is named "{self.artifact}"; there is {given}.')
        return chosen


def abstain_if_unread(files: Iterable[Extraction], *hidden: Hidden) -> None:
    """Stop if a file was not read to its end, or has a gap of one of these kinds."""
    abstain_if(gap.reason for each in files for gap in each.unread if gap.hides == "file" or gap.hides in hidden)


def abstain_if(reasons: Iterable[str]) -> None:
    if distinct := list(dict.fromkeys(reasons)):
        raise Abstain(" ".join(distinct[:3]) + (f" And {len(distinct) - 3:,} more." if distinct[3:] else ""))


def listed(names: Iterable[str]) -> str:
    shown = [f'"{name[:60]}"' for name in dict.fromkeys(names) if name]
    return ", ".join(shown[:12]) + (", ..." if shown[12:] else "") or "none"


def name_form(name: str) -> str:
    """A sheet's, column's or heading's name without its letter case, spacing or closing colon."""
    return fold_term(name.replace("_", " ")).rstrip(": ")


def outside(value: float, least: float | None, most: float | None) -> Iterator[str]:
    if least is not None and value < least:
        yield f"at least {least:,}"
    if most is not None and value > most:
        yield f"at most {most:,}"


def finding_in(file: Extraction, where: str, message: str, hint: str, label: str) -> Finding:
    return Finding(message, hint, label=label, where=file.place(where))
