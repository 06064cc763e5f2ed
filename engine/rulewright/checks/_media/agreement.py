"""The check that the figures in a reply are those in its files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from rulewright._core.finding import Finding
from rulewright._core.parameters import doc
from rulewright._core.subject import Subject
from rulewright.checks._grounding.signs import drops_the_sign
from rulewright.checks._grounding.terms import terms
from rulewright.checks._grounding.ties import SourcePlace, Terms, Tied, places
from rulewright.checks._media.base import ArtifactCheck, abstain_if_unread
from rulewright.checks._media.comparisons import is_worked_out
from rulewright.checks._media.holdings import MEAN, TOTAL, Holdings, spelt_out
from rulewright.checks._media.layout import Row
from rulewright.checks._media.periods import months_in
from rulewright.checks._media.stated import Stated, reading_of, stated_figures
from rulewright.checks._reading import Span

_PASSAGE = re.compile(r".+?(?:(?<=[\w%)]{3}|.[ .,\d]\d)[.!?] ++(?=[A-Z])|\n\n(?![-+•*] )|\Z)", re.S)
_SHORT_WORD = re.compile(r"\b[A-Za-z]{3,4}\b")
_COUNTED = re.compile(r" [^\W\d]")
_IS = re.compile(r"(?:\b(?:is|are|was|were|came to|stood at|total+ed|reached)|:) (?:about |around )?\Z", re.I)
_ANY_TOTAL = re.compile(r"\b(?:a|in|its|their|s) total\b")  # Which may be the total of any row.
_COUNTS = terms("count number quantity units orders transactions customers users visits tickets items")
_OF_THE_WHOLE = terms("total grand overall came comes stood reached amounted year quarter month period company")


@dataclass(frozen=True, kw_only=True)
class FiguresAgree(ArtifactCheck):
    """Require every figure in the reply to be in the artifacts, for the row and column that it is said of.

    A figure may be rounded, as in 4.5%, 1.2M or "about 1,200". It may be the sum or mean of a column, or a difference,
    growth or share of the cells that its sentence names. Dates and references such as "slide 3" are not figures.
    """

    kind = "media.figures_agree"
    reads_text = True
    allow: Annotated[tuple[float, ...], doc("Figures that need not be in a file.")] = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        files = self.files(subject)
        abstain_if_unread(files)
        # With no reply, the rule is given each file's own text.
        if any(subject.text == file.body for file in subject.extractions):
            return
        parts = list(_PASSAGE.finditer(subject.text))
        passages = {text: _Passage(text) for text in dict.fromkeys(part[0] for part in parts)}
        if not (figures := [stated for passage in passages.values() for stated in passage.figures]):
            return
        holdings = Holdings(files, figures, terms(" ".join(passage.text for passage in passages.values())))
        allowed = [Decimal(str(each)) for each in self.allow]
        faults = {text: list(passage.faults(holdings, allowed)) for text, passage in passages.items()}
        for part in parts:
            for (start, end), fault in faults[part[0]]:
                abstain_if_unread(files, "value", "object")
                span = (part.start() + start, part.start() + end)
                message = f"{part[0][start:end]} {fault}"
                yield Finding(message, "State the figure that the file has.", label="figure", span=span)


class _Passage:
    """A sentence, or a list with its heading. Nothing outside it says what its figures are about."""

    def __init__(self, written: str) -> None:
        self._reading = reading_of(written)
        self._reading.replace(_SHORT_WORD, lambda word: spelt_out(word[0]))
        self.text = self._reading.text
        self.figures = list(stated_figures(self.text))

    def faults(self, holdings: Holdings, allowed: Sequence[Decimal]) -> Iterator[tuple[Span, str]]:
        placed = list(zip(self.figures, places(self.text, [each.mention for each in self.figures]), strict=True))
        comparison = _Comparison(self.text, placed, holdings)
        for stated, place in placed:
            if not any(map(stated.shows, allowed)) and (fault := comparison.fault(stated, place)):
                yield self._reading.original(stated.mention.start, stated.mention.end), fault


class _Comparison:
    """A passage beside the files."""

    def __init__(self, text: str, placed: Sequence[tuple[Stated, SourcePlace]], holdings: Holdings) -> None:
        self._text = text
        self._holdings = holdings
        self._figures = {stated.mention.start: stated for stated, _ in placed}
        self._sentences: dict[str, list[Stated]] = defaultdict(list)
        for stated, place in placed:
            self._sentences[place.sentence].append(stated)

    def fault(self, stated: Stated, place: SourcePlace) -> str:
        """What is wrong with a figure, as the rest of a sentence about it. Empty if nothing is."""
        if self._holdings.in_prose(stated) or self._is_a_count(stated):
            return ""
        holders = self._holdings.holders(stated)
        rival = self._rival(stated, place, holders)
        if holders and not rival:
            is_negative = stated.value > 0 and all(each.value.figure < 0 for each in holders)
            if is_negative and all(drops_the_sign(stated.quantity, place.clause, each.key) for each in holders):
                return f"is negative in {holders[0].value.column.file.artifact.name}, which has {holders[0].shown}."
            return ""
        if self._is_a_sum(stated, place) or is_worked_out(stated, place.sentence, self._cells(stated, place)):
            return ""
        if rival and isinstance(rival.record, Row):
            column = rival.value.column
            labels = " and ".join(f'"{label}"' for label in (rival.record.label, column.header) if label)
            return f"is not the figure for {labels} in {column.file.artifact.name}, which has {rival.shown}."
        return f"is not in {' or '.join(file.artifact.name for file in self._holdings.files)}."

    def _is_a_count(self, stated: Stated) -> bool:
        """Of rows, columns, sheets or slides."""
        is_bare = stated.quantity.family not in ("money", "percent") and stated.value in self._holdings.counts
        return is_bare and bool(_COUNTED.match(self._text, stated.mention.end))

    def _is_a_sum(self, stated: Stated, place: SourcePlace) -> bool:
        words = terms(place.sentence)
        key = self._key(stated, place)
        names_a_column = any(each and each <= key for each in self._holdings.keys)
        for each in self._holdings.sums(stated):
            if names_a_column and not each.key & words:
                continue
            (name,) = each.names
            is_meant = name <= words if name != TOTAL else not self._names_one_row(place)
            if is_meant and (each.around - each.value.column.around) & MEAN <= words:
                return True
        return False

    def _names_one_row(self, place: SourcePlace) -> bool:
        """Whether the figure is said of one row, in a sentence that names no other."""
        names = [name for name in self._holdings.names_in(terms(place.sentence)) if name != TOTAL]
        return len(names) == 1 and names[0] <= place.subject and not place.subject & TOTAL

    def _rival(self, stated: Stated, place: SourcePlace, holders: Sequence[Tied]) -> Tied | None:
        """The cell that the words around the figure speak of, if that clearly holds another one."""
        if any(each.record is None for each in holders):
            return None
        together = [stated, *(self._figures[each.start] for each in place.neighbours)]
        words = terms(place.sentence)
        is_of_several = any(each.around >= TOTAL for each in holders) and not self._names_one_row(place)

        def could_be_meant(rival: Tied) -> bool:
            if not rival.value.read_as(stated) or any(map(rival.value.is_shown_by, together)):
                return False
            if rival.value.column.sort == "serial" or (rival.shown.endswith("%") and not stated.is_percent):
                return False
            if stated.quantity.family == "money" and rival.key & _COUNTS:
                return False
            is_the_total = place.subject <= rival.around | _OF_THE_WHOLE and not _ANY_TOTAL.search(place.clause)
            if any(rival.record is each.record for each in holders):
                return is_the_total or rival.key != TOTAL
            if rival.names == [TOTAL]:
                return is_the_total
            return not is_of_several and any(name <= words for name in rival.names)

        return self._holdings.ties.rival(place._replace(key=self._key(stated, place)), holders, could_be_meant)

    def _key(self, stated: Stated, place: SourcePlace) -> Terms:
        """The words that can name the figure's column. In "Revenue in North was 5", a row's name stands between."""
        start = stated.mention.start
        if _IS.search(self._text, max(start - 20, 0), start) and not stated.quantity.noun:
            return place.key | place.subject
        periods = (word for word in re.findall(r"\w+", place.clause) if months_in(word) is not None)
        return place.key | (terms(" ".join(periods)) & place.subject)

    def _cells(self, stated: Stated, place: SourcePlace) -> list[Tied]:
        """The cells that the sentence states, and those of the rows that it names, in the columns that it names."""
        words = terms(place.sentence)
        others = (each for each in self._sentences[place.sentence][:10] if each is not stated)
        given = [cell for each in others for cell in self._holdings.holders(each)]
        names = self._holdings.names_in(words) or [TOTAL]
        named = [
            cell for name in names for cell in self._holdings.named.get(name, ()) if cell.value.column.sort != "serial"
        ]
        columns = {cell.value.column for cell in given}
        chosen = [cell for cell in named if cell.key & words or cell.value.column in columns]
        return list(dict.fromkeys([*given, *(chosen or named)]))
