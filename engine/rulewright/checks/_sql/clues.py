"""What two queries say about the data that could tell them apart: their tables, joins and constants."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError

from rulewright.checks._sql.catalogue import Catalogue, RelationField
from rulewright.checks._sql.columns import Resolution
from rulewright.checks._sql.dialects import fold, grammar
from rulewright.checks._sql.row_order import row_limit
from rulewright.checks._sql.scopes import resolve
from rulewright.sandboxes._protocol import ForeignKey, Table

Place = tuple[str, str]
"""A table and a column, as the sandbox spells them."""

_PATTERNS = (exp.Like, exp.ILike, exp.Glob)
_COUNTS = (exp.Count, exp.CountIf, exp.RowNumber, exp.Rank, exp.DenseRank)
_NOT_CONSTANT = (exp.Column, exp.Query, exp.AggFunc, exp.Rand)
_MOST_CONSTANTS = 40
_LONGEST_TEXT = 1000


class Clues:
    def __init__(self, catalogue: Catalogue, dialect: str) -> None:
        self._catalogue = catalogue
        self._dialect = dialect
        self.tables: dict[str, Table] = {}
        """The tables that are read, and those that they refer to. Parents come first."""
        self.links: dict[str, list[ForeignKey]] = {}
        self.read: set[Place] = set()
        self.constrained: set[Place] = set()
        self.constants: dict[Place, list[Any]] = defaultdict(list)
        self.patterns: dict[Place, list[str]] = defaultdict(list)
        self.formulas: dict[Place, list[exp.Expr]] = defaultdict(list)
        """Constants that only the database can work out, such as date('now', '-7 days')."""
        self.row_counts: list[int] = []
        """Numbers of rows at which an answer changes, from LIMIT and from comparisons with COUNT."""
        self.minds_case = False
        self._leaders: dict[Place, Place] = {}
        self._seen: set[str] = set()

    def leader(self, place: Place) -> Place:
        """One name for all columns that are joined or compared, and so must draw on the same values."""
        while place in self._leaders:
            place = self._leaders[place]
        return place

    def study(self, tree: exp.Expr, resolution: Resolution) -> None:
        for table in resolution.tables.values():
            self._add_table(table)
        origins = [*resolution.origins.values(), *(each for s in resolution.starred for _, each in s.outputs)]
        self.read |= {_place(part) for origin in origins for part in origin if isinstance(part, RelationField)}
        for node in tree.dfs():
            self.minds_case |= isinstance(node, (*_PATTERNS, exp.Lower, exp.Upper, exp.Collate))
            if isinstance(node, exp.Predicate | exp.Nullif) and not isinstance(node, exp.Exists):
                self._compare(node, list(node.iter_expressions()), resolution)
            elif isinstance(node, exp.Case) and node.this:
                self._compare(node, [node.this, *(branch.this for branch in node.args["ifs"])], resolution)
            elif isinstance(node, exp.SetOperation):
                for pair in zip(node.this.selects, node.expression.selects, strict=False):
                    self._compare(node, pair, resolution)
            elif isinstance(node, exp.Join) and (node.method == "NATURAL" or node.args.get("using")):
                self._join_namesakes({fold(each.name) for each in node.args.get("using") or ()})
            if isinstance(node, exp.Query):
                offset = node.args.get("offset")
                numbers = [each for each in (row_limit(node), offset and offset.expression) if each and each.is_int]
                self.row_counts += [sum(int(each.to_py()) for each in numbers)] if numbers else []

    def _compare(self, node: exp.Expr, sides: Sequence[exp.Expr], resolution: Resolution) -> None:
        leaves = [leaf for side in sides for leaf in _leaves(side, resolution)]
        places = list(dict.fromkeys(_place(leaf) for leaf in leaves if isinstance(leaf, RelationField)))
        constants = [leaf for leaf in leaves if isinstance(leaf, str | int | float)][:_MOST_CONSTANTS]
        numbers = [each for each in constants if not isinstance(each, str)]
        if any(isinstance(leaf, _COUNTS) for leaf in leaves):
            self.row_counts += [int(each) for each in numbers if abs(each) < 10**6]
        if node.find(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Sum):
            # In `price * 2 > 100`, the value that matters is 50.
            for one, other in permutations([*numbers[:2], 2], 2):
                constants += [one - other, one + other, one * other, one / other if other and one < 1e300 else 0]
        if any(isinstance(side, exp.Length) for side in sides):
            constants += ["x" * int(each) for each in numbers if 0 <= each <= _LONGEST_TEXT]
        formulas = [side for side in sides if isinstance(side, exp.Func) and not side.find(*_NOT_CONSTANT)]
        for place in places:
            self._unite(place, places[0])
            self.formulas[place] += formulas[:2]
            if isinstance(node, _PATTERNS):
                self.patterns[place] += [each for each in constants if isinstance(each, str)]
            else:
                self.constants[place] += constants

    def _unite(self, one: Place, other: Place) -> None:
        if (first := self.leader(one)) != (second := self.leader(other)):
            self._leaders[first] = second

    def _join_namesakes(self, names: set[str]) -> None:
        firsts: dict[str, Place] = {}
        for table in self.tables.values():
            for column in table.columns:
                if not names or fold(column.name) in names:
                    place = (table.name, column.name)
                    if (first := firsts.setdefault(fold(column.name), place)) != place:
                        self._unite(place, first)
                        self.read |= {place, first}

    def _add_table(self, table: Table) -> None:
        if table.name in self._seen:
            return
        self._seen.add(table.name)
        if table.is_view:
            self._study_view(table)
            return
        self.links[table.name] = []
        for link in table.foreign_keys:
            source = self._catalogue.find(fold(link.table).split("."))
            if source and (parent := source.table) and not parent.is_view:
                own = _spelt(table, link.columns)
                theirs = _spelt(parent, link.references)
                if len(own) == len(theirs) == len(link.columns):
                    self._add_table(parent)
                    self.links[table.name].append(ForeignKey(own, parent.name, theirs))
                    for column, target in zip(own, theirs, strict=True):
                        self._unite((table.name, column), (parent.name, target))
        self.tables[table.name] = table
        if "CHECK" in table.definition.upper():
            self._study_checks(table)

    def _study_view(self, view: Table) -> None:
        statement = self._definition(view)
        if statement and isinstance(query := statement.args.get("expression"), exp.Query):
            resolution = resolve(tuple(query.bfs()), view.definition, self._catalogue)
            self.study(query, resolution)
            for column, projection in zip(view.columns, query.selects, strict=False):
                for leaf in _leaves(projection, resolution):
                    if isinstance(leaf, RelationField):
                        self._unite((view.name, column.name), _place(leaf))

    def _study_checks(self, table: Table) -> None:
        statement = self._definition(table)
        columns = {fold(column.name): (RelationField(table.name, column),) for column in table.columns}
        for check in statement.find_all(exp.CheckColumnConstraint, exp.Check) if statement else ():
            origins = {id(each): columns.get(fold(each.name), ()) for each in check.find_all(exp.Column)}
            self.constrained |= {_place(field) for origin in origins.values() for field in origin}
            for comparison in check.find_all(exp.Predicate):
                self._compare(comparison, list(comparison.iter_expressions()), Resolution(origins={**origins}))

    def _definition(self, table: Table) -> exp.Expr | None:
        reader = grammar(self._dialect)
        with contextlib.suppress(SqlglotError, RecursionError):
            return reader.parse(table.definition, max_nodes=100_000)[0]
        return None


def _place(field: RelationField) -> Place:
    return field.table, field.column.name


def _spelt(table: Table, names: Iterable[str]) -> tuple[str, ...]:
    spellings = {fold(column.name): column.name for column in table.columns if not column.generated}
    return tuple(spellings[fold(name)] for name in names if fold(name) in spellings)


def _leaves(expression: exp.Expr, resolution: Resolution) -> Iterator[Any]:
    """The real columns, constants and counts that a value is made of, through any alias or subquery."""
    stack: list[exp.Expr | RelationField] = [expression]
    seen = set()
    while stack:
        if id(node := stack.pop()) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, (RelationField, *_COUNTS)):
            yield node
        elif id(node) in resolution.strings or node.is_string:
            yield node.name
        elif node.is_number:
            number = node.to_py()
            yield number if isinstance(number, int) and abs(number) < 2**63 else float(str(number))
        elif isinstance(node, exp.Column):
            stack += resolution.origins.get(id(node), ())
        elif isinstance(node, exp.Select):
            stack += node.expressions
        else:
            stack += node.iter_expressions()
