"""Looking up a column's name in nested scopes, and saying what is wrong with one."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from rulewright.checks._sql.catalogue import Origin, RelationField, RelationSource
from rulewright.checks._sql.dialects import fold

_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ)
_MATCHES = (exp.Like, exp.Glob, exp.RegexpLike, exp.Match, exp.In, exp.Between)
_MOST_NAMES_SHOWN = 12


@dataclass(slots=True)
class NameScope:
    """What one SELECT can see."""

    outer: "NameScope | None"
    sources: list[tuple[str, RelationSource]] = field(default_factory=list)
    aliases: dict[str, Origin] = field(default_factory=dict)
    clause: str = "from"
    """The clause that is being read, which decides whether aliases count."""

    def outward(self) -> Iterator["NameScope"]:
        scope: NameScope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def visible(self) -> Iterator[RelationSource]:
        return (source for scope in self.outward() for _, source in scope.sources)

    def named(self, key: str) -> RelationSource | None:
        return next((source for scope in self.outward() for name, source in scope.sources if name == key), None)

    def surely_row(self, key: str) -> RelationSource | None:
        """The table that a bare name stands for, if no column or alias can have that name."""
        if self.hides(key) or any(key in scope.aliases for scope in self.outward()):
            return None
        if any(source.open or source.partial or key in source.columns for source in self.visible()):
            return None
        return self.named(key)

    def qualified(self, name: str, key: str) -> RelationSource | None:
        """SQLite lets tables share a name, and takes the nearest of them that has the column."""
        namesakes = (source for scope in self.outward() for each, source in scope.sources if each == name)
        return next((s for s in namesakes if key in s.columns or key in s.hidden or s.partial), None)

    def may_mask(self, key: str) -> bool:
        """True if a bare name is found only past a table that may have an unlisted column of that name."""
        for scope in self.outward():
            if any(key in source.columns for _, source in scope.sources):
                return False
            if any(source.partial for _, source in scope.sources):
                return True
            if key in scope.aliases:
                return False
        return False

    def hides(self, key: str) -> bool:
        return any(fold(key) in source.hidden for source in self.visible())

    def look_up(self, key: str, in_aggregate: bool) -> Origin | None:
        """What a bare name reads, or None if that is, or may be, something that is not allowed."""
        unsure = False
        for scope in self.outward():
            sources = [source for _, source in scope.sources]
            if any(fold(key) in source.hidden for source in sources):
                return None
            for source in sources:
                if key in source.columns:
                    origin = source.columns[key]
                    # A made-up name further out must not vouch for an unlisted column further in.
                    return None if unsure and not (origin and isinstance(origin[0], RelationField)) else origin
            unsure |= any(source.partial for source in sources)
            if key in scope.aliases:
                # A real column wins over an alias, so where the columns are not known, an alias can disguise one.
                usual = scope is self and scope.clause in ("group", "having", "order", "qualify") and not in_aggregate
                return None if self.hides(key) or (unsure and not usual) else scope.aliases[key]
        if unsure:
            return () if any(source.has_fields for source in self.visible()) else None
        return () if any(source.open for source in self.visible()) else None

    def has_column(self, key: str) -> bool:
        """True if the nearest thing of this name is a column, and not a table's whole row."""
        for scope in self.outward():
            if any(key in source.columns for _, source in scope.sources):
                return True
            if any(name == key for name, _ in scope.sources):
                return False
        return False


def nearest(name: str, known: Iterable[str], noun: str) -> str:
    """A hint that lists the allowed names, nearest first."""
    names = list(dict.fromkeys(known))
    if not names:
        return f"No {noun} are available here."
    by_folded = {fold(each): each for each in names}
    if close := difflib.get_close_matches(fold(name[:100]), by_folded, n=3):
        return "Did you mean " + " or ".join(f'"{by_folded[each]}"' for each in close) + "?"
    more = ", ..." if len(names) > _MOST_NAMES_SHOWN else "."
    return f"The allowed {noun} are: {', '.join(names[:_MOST_NAMES_SHOWN])}{more}"


def column_names(sources: Iterable[RelationSource]) -> Iterator[str]:
    for source in sources:
        for key, origin in source.outputs:
            real = origin[0] if origin else None
            yield real.column.name if isinstance(real, RelationField) and fold(real.column.name) == key else key


def must_be_alias(term: exp.Expr, aliases: Mapping[str, Origin]) -> bool:
    """True for a GROUP BY term that cannot be a column, since what it names in the select list would be ungrouped."""
    group = term.parent
    if not isinstance(group, exp.Group) or any(each.is_int or each.find(exp.Tuple) for each in group.expressions):
        return False
    others = [each for each in group.iter_expressions() if each is not term]
    keys = [*others, *(part for each in others for part in aliases.get(fold(each.name), ()))]
    grouped = {fold(each.name) for other in others for each in other.find_all(exp.Column)}
    meant = [part for part in aliases.get(fold(term.name), ()) if isinstance(part, exp.Expr)]
    if any(part.find(exp.AggFunc, exp.Anonymous, exp.Query) for part in meant):
        return False
    loose = (node for part in meant for node in part.dfs(prune=keys.__contains__) if node not in keys)
    return any(isinstance(node, exp.Column) and fold(node.name) not in grouped for node in loose)


def compared_with(node: exp.Expr) -> exp.Expr | None:
    """The other side of the comparison in which `node` stands alone."""
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    parent = node.parent
    if isinstance(parent, exp.If) and node.arg_key == "this" and isinstance(parent.parent, exp.Case):
        return parent.parent.args.get("this")
    if not isinstance(parent, _COMPARISONS + _MATCHES):
        return None
    return parent.args.get("expression" if node.arg_key == "this" else "this")
