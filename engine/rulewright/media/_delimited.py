"""CSV, with whichever separator it was saved."""

import csv
import functools
import io
import itertools
import re
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, ClassVar

from msgspec import Meta

from rulewright._core.artifacts import Artifact
from rulewright._core.limits import limit, over_limit
from rulewright.media._content import Content, TooLarge, Unreadable
from rulewright.media._plain import text_of

_SEPARATORS = "\t;|,"
_DECLARED = re.compile(r'"?sep=(.)"?\r?\n', re.I)
_SPLIT_WRONGLY = re.compile(r'\d"?[;|]|[;|]"?\d|\S\t\S')


@dataclass(frozen=True, kw_only=True)
class Delimited:
    version: ClassVar[str] = "1"
    media_types: ClassVar[tuple[str, ...]] = ("text/csv", "text/tab-separated-values")
    separator: Annotated[str, Meta(min_length=1, max_length=1)] | None = None

    def extract(self, artifact: Artifact, content: Content) -> None:
        text = text_of(artifact)
        separator = self.separator
        if declared := _DECLARED.match(text):
            text = text[declared.end() :]
            separator = separator or declared[1]
        separator = separator or max(_SEPARATORS, key=lambda candidate: _fit(text[:100_000], candidate))
        # A quote that is never closed would swallow the rows after it, so the reader is strict. Padding is no fault.
        text = re.sub(rf'" ++(?=[{re.escape(separator)}\r\n]|\Z)', '"', text)
        # One cell may hold a whole conversation. The limit is the process's own, so it is never lowered.
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            content.table("", map(functools.partial(_within_limit, limit("artifact_elements")), rows))
        except csv.Error as error:
            hint = 'Close every quote, and write a quote inside a quoted cell as "".'
            raise Unreadable(f"Line {rows.line_num} is not valid CSV ({error}).", hint=hint) from error


def _within_limit(most: int, row: list[str]) -> list[str]:
    if len(row) > most:
        raise TooLarge(over_limit("The number of cells in one row", "artifact_elements"))
    return row


def _fit(sample: str, separator: str) -> int:
    """How many rows the separator splits into one same number of cells. Decimal commas split rows too, but badly."""
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    widths = Counter(
        len(row)
        for row in itertools.islice(rows, 200)
        if len(row) > 1 and not (separator == "," and _SPLIT_WRONGLY.search(row[0]))
    )
    if widths:
        return max(widths.values())
    return 0 if separator == ";" else -1  # A single column keeps its commas.
