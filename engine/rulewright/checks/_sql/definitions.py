"""Reading tables and their columns from DDL or from a dbt catalogue."""

import functools
import re
from itertools import groupby
from typing import NamedTuple

import msgspec
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from rulewright._core.errors import RulewrightError
from rulewright._core.parameters import bad_parameter
from rulewright.checks._sql.dialects import fold, grammar
from rulewright.sandboxes._protocol import Column, Table

# What a dump holds besides SQL: psql's own commands, the rows of a COPY, and T-SQL's batch separator.
_NOT_SQL = re.compile(r"^COPY [^\n]* FROM stdin;\r?\n(?s:.*?)^\\\.|^\\[a-z].*|^GO\s*?$", re.M)
_CREATES = re.compile(r"CREATE (?:(?!FUNCTION|PROCEDURE|TRIGGER|PUBLICATION|TYPE|INDEX)[^ (]+ ){0,14}?(TABLE|VIEW) ")
_CHANGES_COLUMNS = re.compile(
    r"ALTER TABLE .*? (?:RENAME|CHANGE|SET SCHEMA|DROP (?!CONSTRAINT|DEFAULT|NOT|PRIMARY|FOREIGN|INDEX)"
    r"|ADD (?!CONSTRAINT|PRIMARY|FOREIGN|UNIQUE|CHECK|GENERATED|INDEX|KEY|DEFAULT))"
)
_DROPS = re.compile(r"DROP (?:MATERIALIZED )?(?:TABLE|VIEW) ")


class Definitions(NamedTuple):
    tables: tuple[Table, ...]
    """A table whose columns cannot be told has none."""
    database: str | None = None
    """The database that holds them all, which a query may name."""


@functools.lru_cache(maxsize=16)
def read_definitions(text: str, dialect: str) -> Definitions:
    text = text.removeprefix("\ufeff")
    if text.lstrip().startswith("{"):
        return _require_tables(_from_dbt(text))
    return _require_tables(Definitions(_Script(text, dialect).tables()))


def _require_tables(definitions: Definitions) -> Definitions:
    if not definitions.tables:
        raise bad_parameter(
            "The schema defines no tables.",
            "As text, it is CREATE TABLE statements or dbt's catalog.json. For a file, pass Path(...), "
            'or on the command line --param "schema=$(cat FILE)".',
        )
    return definitions


class _DbtColumn(msgspec.Struct):
    name: str
    index: int
    type: str = ""


class _DbtPlace(msgspec.Struct):
    name: str
    schema: str
    database: str | None = None


class _DbtRelation(msgspec.Struct):
    metadata: _DbtPlace
    columns: dict[str, _DbtColumn]


class _DbtCatalogue(msgspec.Struct):
    nodes: dict[str, _DbtRelation]
    sources: dict[str, _DbtRelation] = {}


def _from_dbt(text: str) -> Definitions:
    try:
        catalogue = msgspec.json.decode(text, type=_DbtCatalogue)
    except msgspec.DecodeError as error:
        hint = "Use target/catalog.json, which `dbt docs generate` writes. A manifest does not list every column."
        raise bad_parameter(f"The schema is not a dbt catalogue: {error}.", hint) from None
    relations = [*catalogue.nodes.values(), *catalogue.sources.values()]
    databases = {relation.metadata.database for relation in relations}
    tables = []
    for relation in relations:
        place = relation.metadata
        name = f"{place.schema}.{place.name}"
        if len(databases) > 1 and place.database:
            name = f"{place.database}.{name}"
        columns = sorted(relation.columns.values(), key=lambda column: column.index)
        tables.append(Table(name, tuple(Column(column.name, column.type) for column in columns)))
    return Definitions(tuple(tables), databases.pop() if len(databases) == 1 else None)


class _Script:
    """Follows the statements that create, change and drop tables, and passes over the rest."""

    def __init__(self, text: str, dialect: str) -> None:
        self._text = _NOT_SQL.sub(lambda match: ";" + "\n" * match[0].count("\n"), text)
        self._dialect = dialect
        self._tables: dict[str, Table] = {}

    def tables(self) -> tuple[Table, ...]:
        try:
            tokens = grammar(self._dialect).tokenize(self._text)
        except SqlglotError:
            raise bad_parameter("In the schema, a quote or a comment is never closed.") from None
        for is_separator, part in groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON):
            if not is_separator:
                self._follow(list(part))
        return tuple(self._tables.values())

    def _follow(self, tokens: list[Token]) -> None:
        words = " ".join(self._text[token.start : token.end + 1] for token in tokens).upper()
        if _CREATES.match(words):
            self._create(self._parsed(tokens), self._text[tokens[0].start : tokens[-1].end + 1])
        elif _CHANGES_COLUMNS.match(words):
            self._alter(self._parsed(tokens), tokens)
        elif _DROPS.match(words):
            for table in self._parsed(tokens).find_all(exp.Table):
                self._tables.pop(self._name(table), None)

    def _parsed(self, tokens: list[Token]) -> exp.Expr:
        try:
            tree = grammar(self._dialect).parser().parse(tokens, self._text)[0]
        except (SqlglotError, RecursionError):
            tree = None
        if not isinstance(tree, exp.Create | exp.Alter | exp.Drop):
            raise self._unreadable(tokens)
        return tree

    def _unreadable(self, tokens: list[Token]) -> RulewrightError:
        return bad_parameter(
            f"The statement on line {tokens[0].line} of the schema cannot be read as {self._dialect} SQL.",
            "Check the dialect, or list the columns by table, or read the schema from a sandbox.",
        )

    def _spelling(self, name: exp.Expr) -> str:
        """A name as the database stores it."""
        strategy = grammar(self._dialect).normalization_strategy.name
        if name.args.get("quoted") or strategy not in ("LOWERCASE", "UPPERCASE"):
            return name.name
        return fold(name.name) if strategy == "LOWERCASE" else name.name.upper()

    def _name(self, table: exp.Table) -> str:
        name = ".".join(self._spelling(part) for part in table.parts)
        same = (each for each in self._tables if each.removeprefix("public.") == name.removeprefix("public."))
        return next(same, name)

    def _column(self, node: exp.Expr) -> Column:
        if not isinstance(node, exp.ColumnDef):
            return Column(self._spelling(node))
        return Column(self._spelling(node.this), node.kind.sql(self._dialect) if node.kind else "")

    def _create(self, statement: exp.Expr, definition: str) -> None:
        target = statement.this
        name = self._name(target.this if isinstance(target, exp.Schema) else target)
        if statement.args.get("exists") and name in self._tables:
            return
        is_view = statement.args["kind"].endswith("VIEW")
        columns = self._columns(statement)
        self._tables[name] = Table(name, tuple(columns), definition=definition, is_view=is_view)

    def _columns(self, statement: exp.Expr) -> list[Column]:
        """All of them, or none if some cannot be told."""
        items = statement.this.expressions if isinstance(statement.this, exp.Schema) else []
        columns = [self._column(item) for item in items if isinstance(item, exp.ColumnDef | exp.Identifier)]
        if isinstance(query := statement.expression, exp.Query):
            unnamed = query.selects[len(columns) :]
            if query.is_star or not all(isinstance(each, exp.Alias | exp.Column) for each in unnamed):
                return []
            return columns + [self._column(each.args.get("alias") or each.this) for each in unnamed]
        inherited: list[Column] = []
        for clause in statement.find_all(exp.InheritsProperty, exp.PartitionedOfProperty, exp.LikeProperty):
            for parent in clause.find_all(exp.Table):
                known = self._tables.get(self._name(parent))
                if known is None or not known.columns:
                    return []
                inherited += known.columns
        for clause in statement.find_all(exp.PartitionedByProperty):  # Hive defines columns there.
            columns += map(self._column, clause.find_all(exp.ColumnDef))
        return list({column.name: column for column in inherited + columns}.values())

    def _alter(self, statement: exp.Expr, tokens: list[Token]) -> None:
        table = self._tables.pop(self._name(statement.this), None)
        if table is None:
            return
        columns = {column.name: column for column in table.columns}
        name = table.name
        for action in statement.args["actions"]:
            if isinstance(action, exp.ColumnDef | exp.Schema):
                columns |= {each.name: each for each in map(self._column, action.find_all(exp.ColumnDef))}
            elif isinstance(action, exp.Drop) and action.args["kind"] == "COLUMN":
                for dropped in action.find_all(exp.Identifier):
                    columns.pop(self._spelling(dropped), None)
            elif isinstance(action, exp.RenameColumn):
                old = self._spelling(action.this.this)
                if old not in columns and table.columns:
                    raise self._unreadable(tokens)
                renamed = columns.get(old, Column(old))._replace(name=self._spelling(action.args["to"].this))
                kept = [renamed if each.name == old else each for each in columns.values()]
                columns = {each.name: each for each in kept}
            elif isinstance(action, exp.AlterRename):
                name = ".".join([*name.split(".")[:-1], self._spelling(action.this.this)])
            elif not isinstance(action, exp.AddConstraint | exp.AlterColumn | exp.Drop):
                raise self._unreadable(tokens)
        self._tables[name] = table._replace(name=name, columns=tuple(columns.values()) if table.columns else ())
