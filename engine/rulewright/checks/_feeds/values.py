"""Checks that a value is in a feed, or is the value that the feed gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any

from rulewright._core.check import Check
from rulewright._core.finding import Abstain, Finding, Reject
from rulewright._core.jsonspans import pointer
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._feeds.entries import MISSING, Entries, choices, dig, identity, index, keys_of, reader, shown
from rulewright.checks._numbers import Figure, figure_readings, read_date


@dataclass(frozen=True, kw_only=True)
class FeedContains(Check):
    """Require a value to be in a feed.

    The value is the whole reply, or each match of the rule's `at`. For a list, every item has to be in the feed, and
    an empty list fails. Values are compared exactly, as JSON.
    """

    kind = "feed.contains"
    python_name = "feed_contains"
    positional = ("feed", "path")
    example = {"feed": "catalogue", "path": "skus"}
    feed: Annotated[Text, doc("The feed's id.")]
    path: Annotated[Text | None, doc("Keys, joined by dots, that lead to a list or an object in the feed.")] = None
    key: Annotated[Text | None, doc("For records, the field that holds the value. Default: the items or keys.")] = None

    @cached_property
    def _entries(self) -> Callable[[Subject], Entries]:
        return reader(self.feed, self.path, lambda part: index(part, self.feed, self.key))

    def run(self, subject: Subject) -> Iterator[Finding]:
        entries = self._entries(subject)
        value = _value_of(subject)
        if value == []:
            yield Finding("The list is empty.", f'Give a value from the feed "{self.feed}".', label="missing")
        for place, item in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if identity(item) not in entries:
                yield _unknown(self.feed, item, entries, None if place is None else pointer([place]))


@dataclass(frozen=True, kw_only=True)
class FeedEquals(Check):
    """Require a value to equal the one in a feed.

    With `by`, the output is an object that names an entry of the feed, such as a product by its SKU. Values are
    compared exactly, as JSON: 1.10 equals 1.1, and does not equal "1.1". A reply in plain text may spell a number or
    a date in any way that has one meaning, such as 1,299.00 or 4 March 2025.
    """

    kind = "feed.equals"
    python_name = "feed_equals"
    positional = ("feed", "path")
    example = {"feed": "rates", "path": "base_rate"}
    feed: Annotated[Text, doc("The feed's id.")]
    path: Annotated[Text | None, doc("Keys, joined by dots, that lead to the value, or with by to the entries.")] = None
    field: Annotated[Text | None, doc("The output's field to compare. Default: the whole value.")] = None
    by: Annotated[Text | None, doc("The output's field that names the entry.")] = None
    key: Annotated[Text | None, doc("The field that names a record. Default: as by, or an object's keys.")] = None
    feed_field: Annotated[Text | None, doc("The record's field to compare with. Default: as field.")] = None

    def validate(self) -> None:
        if self.by is not None and self.field is None:
            raise bad_parameter('With "by", the parameter "field" has to say which field to compare.')
        if self.by is None and (self.key or self.feed_field):
            raise bad_parameter('"key" and "feed_field" describe records, so they need the parameter "by".')

    @cached_property
    def _part(self) -> Callable[[Subject], Any]:
        def prepare(part: Any) -> Any:
            return (
                index(part, self.feed, self.key or (self.by if isinstance(part, list) else None)) if self.by else part
            )

        return reader(self.feed, self.path, prepare)

    def run(self, subject: Subject) -> Iterator[Finding]:
        expected = self._part(subject)
        output = subject.json if self.field else _value_of(subject)
        if self.by is not None:
            expected = self._look_up(expected, output)
        if self.field is None and not subject.is_json and _spells(output, expected):
            return
        if identity(_field_of(output, self.field)) != identity(expected):
            message = f'The value is not the one in the feed "{self.feed}".'
            place = pointer(keys_of(output, self.field)) or None
            yield Finding(message, f"Use {shown(expected)}.", label="differs", path=place)

    def _look_up(self, entries: Entries, output: Any) -> Any:
        name = _field_of(output, self.by)
        field = self.feed_field or self.field
        if identity(name) not in entries:
            raise Reject(_unknown(self.feed, name, entries, pointer(keys_of(output, self.by))))
        found = entries[identity(name)]
        values = [dig(entry, field) if self.feed_field or isinstance(entry, dict) else entry for entry in found]
        if any(value is MISSING for value in values):
            raise Abstain(f'The entry in the feed "{self.feed}" has no field "{field}".')
        if len(set(map(identity, values))) > 1:
            raise Abstain(f'The feed "{self.feed}" has the entry more than once, with different values of "{field}".')
        return values[0]


def _value_of(subject: Subject) -> Any:
    return subject.json if subject.is_json else subject.text.strip()


def _spells(reply: str, expected: Any) -> bool:
    """True if a reply in plain text can mean only this number or day. A feed's number has no unit to compare."""
    if isinstance(expected, str):
        return [day.isoformat() for day in read_date(reply)] == [expected]
    readings = set(figure_readings(reply).values())
    is_number = isinstance(expected, int | float | Decimal) and not isinstance(expected, bool)
    return is_number and readings == {Figure(Decimal(str(expected)))}


def _field_of(output: Any, field: str | None) -> Any:
    if (value := dig(output, field)) is MISSING:
        place = pointer(keys_of(output, field))
        raise Reject(Finding(f'The field "{field}" is missing.', "Add it.", label="missing", path=place))
    return value


def _unknown(feed: str, value: Any, entries: Entries, path: str | None) -> Finding:
    """The value is not repeated, since it may be personal data."""
    is_unquoted = not isinstance(value, str) and shown(value) in entries
    hint = "Give it as a string, in quotes." if is_unquoted else choices(entries)
    return Finding(f'The value is not in the feed "{feed}".', hint, label="unknown", path=path)
