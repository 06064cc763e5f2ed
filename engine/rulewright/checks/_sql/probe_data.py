"""Making up small databases that keep to a schema's types, keys and NOT NULLs."""

import contextlib
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from sqlglot import exp

from rulewright.checks._sql.clues import Clues, Place
from rulewright.checks._sql.kinds import Kind
from rulewright.checks._sql.pools import ValuePool, as_kind, kind_of
from rulewright.sandboxes._protocol import QueryFailed, Row, Table
from rulewright.sandboxes._worker_loop import quoted

Tables = dict[str, list[Row]]

_SAMPLE_ROWS = 4
_MOST_ROWS = 250
_MOST_FORMULAS = 6
_TRIES_FOR_A_KEY = 5


class Generator:
    def __init__(self, clues: Clues, sandbox: Any) -> None:
        self._clues = clues
        self._rng = random.Random(0)
        self._counts = sorted({count for count in clues.row_counts if 1 < count <= _MOST_ROWS})
        self.columns = {
            name: [column for column in table.columns if not column.generated] for name, table in clues.tables.items()
        }
        samples = {
            (name, column): values
            for name, table in clues.tables.items()
            for column, values in _samples(table, sandbox)
        }
        self._kinds = {
            (name, column.name): kind_of(column.type, samples.get((name, column.name), ()), sandbox.dialect)
            for name, columns in self.columns.items()
            for column in columns
        }
        self._pools = self._make_pools(samples, sandbox)
        self._links = {
            name: [(self._at(name, link.columns), link.table, self._at(link.table, link.references)) for link in links]
            for name, links in clues.links.items()
        }
        self._keys = {
            name: [at for key in table.keys if len(at := self._at(name, key)) == len(key)]
            for name, table in clues.tables.items()
        }
        self._plans = {name: self._plan(name) for name in clues.tables}
        self._varied_pools = dict.fromkeys(pool for varied, _ in self._plans.values() for _, pool, _ in varied)

    def database(self) -> Tables:
        """Each is drawn in a style of its own: few values or many, with NULLs or without, tiny or a little larger."""
        rng = self._rng
        most = rng.choice((1, 2, 3, 4, 4, 6, 8))
        sizes = {name: rng.randint(1, most) if rng.random() < 0.95 else 0 for name in self.columns}
        widths: tuple[int, ...] = rng.choice(((1, 2), (2, 3), (1, 2, 3, 6), (3, 8)))
        nulls = rng.choice((0, 0, 0.1, 0.3))
        count = rng.choice(self._counts) if self._counts else 0
        if count and rng.random() < min(0.4, 20 / count):
            large = [name for name in sizes if rng.random() < 0.3] or [rng.choice([*sizes])]
            sizes = {name: count + rng.choice((-1, 0, 0, 0, 1, 1, 2)) if name in large else 1 for name in sizes}
            widths = rng.choice(((1,), (1,), (1, 0), (0,)))
            nulls = 0
        choices = {pool: [pool.draw(rng) for _ in range(rng.choice(widths))] for pool in self._varied_pools}
        database: Tables = {}
        for name, size in sizes.items():
            self._fill(name, size, database, choices, nulls)
        return self.without_orphans(database)

    def without_orphans(self, database: Tables) -> Tables:
        """Drop the rows whose parent is gone, and then theirs."""
        database = dict(database)
        changed = True
        while changed:
            changed = False
            for name, links in self._links.items():
                for own, parent, theirs in links:
                    known = {self._as_child(name, own, row, theirs) for row in database[parent]}
                    keys = (tuple([row[at] for at in own]) for row in database[name])
                    kept = [row for row, key in zip(database[name], keys, strict=True) if None in key or key in known]
                    changed |= len(kept) < len(database[name])
                    database[name] = kept
        return database

    def _fill(self, name: str, size: int, database: Tables, choices: dict[ValuePool, list[Any]], nulls: float) -> None:
        rng = self._rng
        keys = self._keys[name]
        rows = database[name] = []
        taken: set[tuple[int, Row]] = set()
        required = [at for at, column in enumerate(self.columns[name]) if column.not_null]
        # One column of each key keeps the rows apart, so that its other columns are free to repeat.
        unread = [[at for at in key if (name, self.columns[name][at].name) not in self._clues.read] for key in keys]
        unique = {rng.choice(spare or key) for key, spare in zip(keys, unread, strict=True)}
        twins = rng.choice((0, 0, 0.5))
        varied, plain = self._plans[name]
        for number in range(size):
            for attempt in range(_TRIES_FOR_A_KEY):
                row = [*plain]
                twin = rng.choice(rows) if rows and rng.random() < twins else None
                for at, pool, kind in varied:
                    if twin and at not in unique:
                        row[at] = twin[at]
                    elif at in required or rng.random() >= nulls:
                        if not choices[pool] or (at in unique and attempt > 1):
                            value = pool.fresh(number + size * (attempt - 2 if attempt > 2 else 0))
                        else:
                            value = pool.draw(rng) if at in unique and attempt else rng.choice(choices[pool])
                        row[at] = value if kind == pool.kind else as_kind(value, kind)
                self._link(name, row, database, nulls)
                values = [tuple([row[at] for at in key]) for key in keys]
                claimed = {(key, value) for key, value in enumerate(values) if None not in value}
                if taken.isdisjoint(claimed) and all(row[at] is not None for at in required):
                    rows.append(tuple(row))
                    taken |= claimed
                    break

    def _link(self, name: str, row: list[Any], database: Tables, nulls: float) -> None:
        """Point each foreign key at a parent, or at nothing where it may be NULL."""
        for own, parent, theirs in self._links[name]:
            parents = [*database[name], tuple(row)] if parent == name else database.get(parent)
            optional = [at for at in own if not self.columns[name][at].not_null]
            if parents and not (optional and self._rng.random() < nulls):
                for at, value in zip(own, self._as_child(name, own, self._rng.choice(parents), theirs), strict=True):
                    row[at] = value
            else:
                for at in optional:
                    row[at] = None

    def _as_child(self, name: str, own: list[int], parent: Row, theirs: list[int]) -> Row:
        kinds = (self._kinds[name, self.columns[name][at].name] for at in own)
        return tuple([as_kind(parent[at], kind) for at, kind in zip(theirs, kinds, strict=True)])

    def _plan(self, name: str) -> tuple[list[tuple[int, ValuePool, Kind]], list[Any]]:
        """The columns that vary from row to row, and a row of plain values for the rest."""
        varied = []
        plain = []
        for at, column in enumerate(self.columns[name]):
            pool = self._pools[name, column.name]
            kind = self._kinds[name, column.name]
            if self._matters((name, column.name), any(at in key for key in self._keys[name])):
                varied.append((at, pool, kind))
            plain.append(as_kind(pool.fresh(0), kind) if column.not_null else None)
        return varied, plain

    def _matters(self, place: Place, is_key: bool) -> bool:
        if is_key or place in self._clues.read or place in self._clues.constrained:
            return True
        generates = any(column.generated for column in self._clues.tables[place[0]].columns)
        links = (link for links in self._clues.links.values() for link in links)
        return generates or any(link.table == place[0] and place[1] in link.references for link in links)

    def _at(self, table: str, names: Iterable[str]) -> list[int]:
        positions = {column.name: at for at, column in enumerate(self.columns[table])}
        return [positions[name] for name in names if name in positions]

    def _make_pools(self, samples: dict[Place, list[Any]], sandbox: Any) -> dict[Place, ValuePool]:
        clues = self._clues
        members = defaultdict(list)
        for place in dict.fromkeys([*self._kinds, *clues.constants, *clues.patterns]):
            members[clues.leader(place)].append(place)
        pools: dict[Place, ValuePool] = {}
        for places in members.values():
            kinds = {self._kinds[place] for place in places if place in self._kinds}
            if kinds:
                # Joined columns of different kinds can only meet on values that suit them all.
                kind = "integer" if "integer" in kinds else min(kinds)
                constants = [each for place in places for each in clues.constants.get(place, ())]
                formulas = [each for place in places for each in clues.formulas.get(place, ())]
                constants += _values(formulas[:_MOST_FORMULAS], sandbox)
                patterns = [each for place in places for each in clues.patterns.get(place, ())]
                real = [each for place in places for each in samples.get(place, ())]
                pools |= dict.fromkeys(places, ValuePool(kind, constants, patterns, real, clues.minds_case))
        return pools


def _values(formulas: Iterable[exp.Expr], sandbox: Any) -> Iterator[Any]:
    for formula in formulas:
        with contextlib.suppress(QueryFailed):
            for (value,) in sandbox.query(f"SELECT {formula.sql(sandbox.dialect)}").rows[:1]:
                if value is not None:
                    yield value if isinstance(value, int | float) else str(value)


def _samples(table: Table, sandbox: Any) -> list[tuple[str, list[Any]]]:
    """A few real values of each column. They show what its text looks like, and they satisfy its CHECKs."""
    name = quoted(table.name) if sandbox.dialect == "sqlite" else ".".join(map(quoted, table.name.split(".", 1)))
    try:
        found = sandbox.query(f"SELECT * FROM {name} LIMIT {_SAMPLE_ROWS}")
    except QueryFailed:
        return []
    columns = zip(found.columns, zip(*found.rows, strict=True), strict=False)
    return [(column, [each for each in values if each not in (None, "")]) for column, values in columns]
