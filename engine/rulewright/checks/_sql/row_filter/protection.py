"""Which tables a filter covers."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from rulewright.checks._sql.catalogue import Catalogue, RelationField, RelationSource
from rulewright.checks._sql.dialects import fold
from rulewright.checks._sql.kinds import declared_kind
from rulewright.sandboxes._protocol import Column, Table


@dataclass(frozen=True)
class Protection:
    column: str
    catalogue: Catalogue
    shared: Collection[str]
    """The tables that the user has exempted."""
    view_leaks: Callable[[Table], bool]

    def is_shared(self, source: RelationSource) -> bool:
        keys = {fold(self.catalogue.key_of_listed(name)) for name in self.shared}
        return bool(keys) and fold(self.catalogue.key_of_listed(source.name)) in keys

    def column_of(self, source: RelationSource) -> Column | None:
        """The table's filter column. A table whose columns are unknown is taken to have it."""
        if source.open:
            return Column(self.column)
        namesakes = [each for each in columns_of(source) if fold(each.name) == fold(self.column)]
        exact = (each for each in namesakes if each.name == self.column)
        return next(exact, namesakes[0]) if namesakes else None


def columns_of(source: RelationSource) -> list[Column]:
    """All that are known, the hidden ones among them."""
    if source.table:
        columns = list(source.table.columns)
    else:
        columns = [origin[0].column for _, origin in source.outputs if origin and isinstance(origin[0], RelationField)]
    known = {fold(column.name) for column in columns}
    return columns + [Column(name) for name in dict.fromkeys(source.mentioned) if fold(name) not in known]


def known_columns(catalogue: Catalogue) -> Iterator[Column]:
    for source in catalogue.sources.values():
        yield from columns_of(source)
    for table in catalogue.contents.tables if catalogue.contents else ():
        yield from table.columns


def takes_numbers(column: str, value: object, catalogue: Catalogue) -> bool:
    """PostgreSQL never turns a column's text into a number to compare it. Others do, and then '07' = 7."""
    if catalogue.dialect == "postgres":
        return True
    kinds = {declared_kind(each.type) for each in known_columns(catalogue) if fold(each.name) == fold(column)}
    if isinstance(value, int):
        return "text" not in kinds
    return kinds == {"integer"}
