"""Looking for a small database on which a query and its reference differ."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from sqlglot import exp

from rulewright._core.finding import Abstain, Finding
from rulewright.checks._sql import row_comparison as comparing
from rulewright.checks._sql import row_order as ordering
from rulewright.checks._sql.access import EVERYTHING
from rulewright.checks._sql.catalogue import Catalogue, catalogue_of
from rulewright.checks._sql.clues import Clues
from rulewright.checks._sql.dialects import fold
from rulewright.checks._sql.execution import Query
from rulewright.checks._sql.probe_data import Generator, Tables
from rulewright.checks._sql.row_match import show_rows
from rulewright.checks._sql.scopes import resolve
from rulewright.sandboxes._protocol import QueryFailed, Row, Trial

# Most counter-examples turn up in the first few databases.
_BATCHES = (10, 20, 40, 40, 45, 45)
_MOST_SHRINKING_STEPS = 150
_ROWS_SHOWN = 12


class Probe:
    def __init__(self, candidate: Query, reference: Query, width: int, sandbox: Any, tolerance: float) -> None:
        self._queries = candidate, reference
        self._width = width
        self._sandbox = sandbox
        self._tolerance = tolerance
        self._sorted = ordering.is_sorted(reference.runnable)
        parts = (part for query in self._queries for part in query.runnable.find_all(exp.Query))
        self._cuts_ties = any(part.args.get("limit") and (part.args.get("order") or part.parent) for part in parts)

    def findings(self, allowed: Catalogue) -> Iterator[Finding]:
        if not hasattr(self._sandbox, "trial"):
            raise Abstain("The rows match, but this sandbox has no trial() method, which the probe needs.")
        if self._queries[0].sql == self._queries[1].sql:
            return
        try:
            if self._clues.tables and (database := self._search()) is not None:
                yield self._describe(self._shrink(database), allowed)
        except QueryFailed as failure:
            raise Abstain(f"The rows match, but the probe could not finish. {failure}") from None

    @cached_property
    def _clues(self) -> Clues:
        clues = Clues(catalogue_of(EVERYTHING, self._sandbox, self._sandbox.dialect), self._sandbox.dialect)
        for query in self._queries:
            clues.study(query.tree, query.resolution)
        return clues

    @cached_property
    def _generator(self) -> Generator:
        return Generator(self._clues, self._sandbox)

    @cached_property
    def _pinned(self) -> list[str]:
        """Each query as it is, then with its ties broken upwards, then downwards."""
        dialect = self._sandbox.dialect
        texts = []
        for query in self._queries:
            trees = (ordering.pinned(query.runnable, self._width, descending, dialect) for descending in (False, True))
            texts += [query.sql, *(tree.sql(dialect, copy=False, comments=False) for tree in trees)]
        return texts

    def _search(self) -> Tables | None:
        compared = False
        filled = set()
        for size in _BATCHES:
            databases = [self._generator.database() for _ in range(size)]
            trials: Sequence[Trial] = self._sandbox.trial(databases, [query.sql for query in self._queries])
            suspects = []
            for database, (refused, (got, expected)) in zip(databases, trials, strict=True):
                database = self._without(database, refused) if refused else database
                filled |= {name for name, rows in database.items() if rows}
                if got is not None and expected is not None:
                    compared |= any(database.values())
                    if got != expected and (self._sorted or comparing.unordered_difference(got, expected)):
                        suspects.append(database)
            suspects.sort(key=lambda database: sum(map(len, database.values())))
            retrials = self._sandbox.trial(suspects, self._pinned) if suspects else ()
            for database, trial in zip(suspects, retrials, strict=True):
                if self._is_proof(trial):
                    return database
        if not compared or self._clues.tables.keys() - filled:
            raise Abstain(
                "The rows match, but the probe could not make up data that suits the tables and both queries."
            )
        return None

    def _is_proof(self, trial: Trial) -> bool:
        """True if the results differ, and neither query left the choice of its rows to the database."""
        results = [each for each in trial.results if each is not None]
        if trial.refused or len(results) < len(trial.results):
            return False
        got, got_rising, got_falling, expected, rising, falling = comparing.snapped(results, self._tolerance)
        sizes = {*map(len, (got, got_rising, got_falling))}, {*map(len, (expected, rising, falling))}
        if not self._cuts_ties and len(sizes[0]) == len(sizes[1]) == 1 and sizes[0] != sizes[1]:
            return True  # Whichever rows an unsorted LIMIT takes, their number is wrong.
        pairs = ((got, got_rising), (got, got_falling), (expected, rising), (expected, falling))
        if any(comparing.unordered_difference(*pair) for pair in pairs):
            return False
        if not self._sorted:
            return comparing.unordered_difference(got, expected) is not None
        edges = comparing.tie_edges(rising, falling)
        ours, theirs = (comparing.ordered_difference(each, rising, edges, 0, len(rising)) for each in (got, expected))
        return ours is not None and theirs is None

    def _shrink(self, database: Tables) -> Tables:
        """Drop runs of rows, then single ones, while it still proves the difference."""
        steps = _MOST_SHRINKING_STEPS
        run = max(map(len, database.values()))
        while run and steps > 0:
            before = database
            for name in reversed(before):
                for start in reversed(range(0, len(database[name]), run)):
                    kept = database[name][:start] + database[name][start + run :]
                    if steps > 0 and len(kept) < len(database[name]):
                        smaller = self._generator.without_orphans({**database, name: kept})
                        steps = steps - 1
                        if self._is_proof(self._sandbox.trial([smaller], self._pinned)[0]):
                            database = smaller
            run = run // 2 or int(database is not before)
        return database

    def _without(self, database: Tables, refused: Sequence[tuple[str, Row]]) -> Tables:
        kept = {name: [row for row in rows if (name, row) not in refused] for name, rows in database.items()}
        return self._generator.without_orphans(kept)

    def _describe(self, database: Tables, allowed: Catalogue) -> Finding:
        """The database and both results, less anything that the agent is not allowed to read."""
        readable = dict(allowed.allowed or ())
        tables = []
        for name, rows in database.items():
            columns = [column.name for column in self._generator.columns[name]]
            shown = [
                at for at, each in enumerate(columns) if (name, each) in self._clues.read or self._is_key(name, each)
            ]
            shown = [at for at in shown or range(min(len(columns), 1)) if columns[at] in readable.get(name, ())]
            if shown and (self._is_named(name) or any((name, each) in self._clues.read for each in columns)):
                content = show_rows([tuple(row[at] for at in shown) for row in rows], _ROWS_SHOWN)
                tables.append(f"{name}({', '.join(columns[at] for at in shown)}) has {content}")
        reference = self._queries[1]
        got, expected = self._sandbox.trial([database], [query.sql for query in self._queries])[0].results
        is_secret = bool(resolve(reference.statement.nodes, reference.statement.text, allowed).findings)
        answer = "which is wrong" if is_secret else f"and should return {show_rows(expected or (), _ROWS_SHOWN)}"
        where = f"Where {', and '.join(tables)}" if tables else "On other data"
        returned = show_rows(got or (), _ROWS_SHOWN)
        message = f"The rows are right on this data only. {where}, the query returns {returned}, {answer}."
        return Finding(
            message, "Check boundaries, duplicates, NULLs and joins against the question.", label="counter_example"
        )

    def _is_key(self, table: str, column: str) -> bool:
        return any(column in key for key in self._clues.tables[table].keys[:1])

    def _is_named(self, table: str) -> bool:
        return any(fold(each.name) == fold(table) for query in self._queries for each in query.tree.find_all(exp.Table))
