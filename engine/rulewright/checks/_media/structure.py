"""Checks that a file can be read, and has the parts that it should."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from rulewright._core.artifacts import Extraction
from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import Count, Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright._core.values import counted
from rulewright.checks._media.base import ArtifactCheck, abstain_if_unread, finding_in, listed, name_form, outside
from rulewright.checks._media.layout import sections

_NUMBERING = re.compile(r"^(?:\d{1,2}(?:\.\d{1,2})*[.)]?|[ivx]{1,4}[.)]|[a-z][.)]) ")


@dataclass(frozen=True, kw_only=True)
class Readable(ArtifactCheck):
    """Require artifacts that can be read in full.

    Other rules abstain on what they cannot read, which ends a loop. This one fails, so the agent is told to repair it.
    """

    kind = "media.readable"

    def run(self, subject: Subject) -> Iterator[Finding]:
        if not any(each.artifact.matches(self.artifact) for each in subject.extractions):
            named = f' named "{self.artifact}"' if self.artifact else ""
            yield Finding(f"There is no file{named}.", "Hand the file over with the reply.", label="missing")
            return
        for file in self.files(subject):
            for gap in file.unread:
                where, _, reason = gap.reason.removeprefix(file.artifact.name).partition(": ")
                yield Finding(reason, label="unreadable", where=file.artifact.name + where)


@dataclass(frozen=True, kw_only=True)
class RequiredParts(ArtifactCheck):
    """Require sheets, columns, slides or headings by name, or a number of slides or pages.

    Names are compared without letter case, spacing or a heading's numbering. One artifact having a part is enough.
    """

    kind = "media.required_parts"
    example = {"sheets": ["Summary"]}
    sheets: Annotated[tuple[Text, ...], doc("Names of sheets.")] = ()
    columns: Annotated[tuple[Text, ...], doc("Headers of columns, in any table.")] = ()
    slides: Annotated[tuple[Text, ...], doc("Titles of slides.")] = ()
    headings: Annotated[tuple[Text, ...], doc("Headings; in a PDF, bookmarks or lines of their own.")] = ()
    min_pages: Annotated[Count | None, doc("The fewest slides, or pages of a PDF.")] = None
    max_pages: Annotated[Count | None, doc("The most slides, or pages of a PDF.")] = None

    def validate(self) -> None:
        if not (self.sheets or self.columns or self.slides or self.headings or self._counts_pages):
            raise bad_parameter(f"{self.kind} needs sheets, columns, slides, headings, min_pages or max_pages.")
        if self.max_pages is not None and (self.min_pages or 0) > self.max_pages:
            raise bad_parameter(f"min_pages ({self.min_pages}) is above max_pages ({self.max_pages}).")

    @property
    def _counts_pages(self) -> bool:
        return self.min_pages is not None or self.max_pages is not None

    def run(self, subject: Subject) -> Iterator[Finding]:
        files = self.files(subject)
        abstain_if_unread(files)
        where = " and ".join(file.artifact.name for file in files)
        for part in ("sheets", "columns", "slides", "headings"):
            if not (wanted := getattr(self, part)):
                continue
            present = [name for file in files for name in _names(file, part)]
            forms = set(map(name_form, present))
            if part == "headings":
                forms |= {
                    name_form(line) for file in files if "pages" in file.outline for line in file.body.split("\n")
                }
            forms |= {_NUMBERING.sub("", form) for form in forms} if part in ("slides", "headings") else set()
            for name in (name for name in wanted if name_form(name) not in forms):
                message = f'There is no {part[:-1]} "{name}". The {part} are: {listed(present)}.'
                yield Finding(message, f'Add a {part[:-1]} named "{name}".', label="missing", where=where)
        if self._counts_pages:
            yield from self._pages(files)

    def _pages(self, files: list[Extraction]) -> Iterator[Finding]:
        paged = [(file, part) for file in files for part in ("slides", "pages") if part in file.outline]
        if not paged:
            raise Abstain("Only a presentation or a PDF has pages to count.")
        for file, part in paged:
            count = len(file.outline[part])
            for bound in outside(count, self.min_pages, self.max_pages):
                yield finding_in(file, "", f"It has {counted(count, part[:-1])}.", f"Give it {bound}.", "pages")


def _names(file: Extraction, part: str) -> list[str]:
    if part != "columns":
        return file.outline.get(part, [])
    found = (section for table in file.tables for section in sections(table))
    return [name for section in found for name in section.headers()]
