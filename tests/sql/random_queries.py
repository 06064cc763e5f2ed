"""Random queries on two protected tables and a shared one. Every relation has the columns tenant_id and k."""

import itertools

DDL = "CREATE TABLE a (tenant_id INT, k INT); CREATE TABLE b (tenant_id INT, k INT); CREATE TABLE p (t INT, k INT);"
SHARED = "(SELECT t AS tenant_id, k FROM p)"


def data(rng):
    """Statements that fill the tables. k takes the tenants' values too, so that a mix-up of columns shows."""
    statements = []
    for table in ("a", "b", "p"):
        cells = [(rng.choice([7, 7, 8, 6, "NULL"]), rng.choice([6, 7, 8, "NULL"])) for _ in range(rng.randint(2, 6))]
        statements.append(f"INSERT INTO {table} VALUES " + ", ".join(f"({one}, {other})" for one, other in cells))
    return ";".join(statements)


class Queries:
    def __init__(self, rng, dialect):
        self.rng = rng
        self.is_postgres = dialect == "postgres"
        self.numbers = itertools.count()

    def chance(self, probability):
        return self.rng.random() < probability

    def query(self, depth, outer=(), ctes=()):
        if depth and self.chance(0.15):
            name = self.rng.choice(["a", "b", "c"] if self.is_postgres else ["c", "d"])
            body = self.query(depth - 1, outer, ctes)
            return f"WITH {name} AS ({body}) {self.select(depth - 1, outer, (*ctes, name, name))}"
        if depth and self.chance(0.15):
            operator = self.rng.choice(["UNION", "UNION ALL", "EXCEPT", "INTERSECT"])
            arms = [self.select(depth - 1, outer, ctes, can_cut=False) for _ in range(2)]
            return f" {operator} ".join(arms) + (" ORDER BY 2, 1 LIMIT 2" if self.chance(0.2) else "")
        return self.select(depth, outer, ctes)

    def select(self, depth, outer, ctes, can_cut=True):
        names = []
        source = self.joins(depth, outer, ctes, names)
        if self.chance(0.1):
            source += ", " + self.joins(0, outer, ctes, names)
        where = f" WHERE {self.condition(depth, names, outer, ctes)}" if self.chance(0.75) else ""
        first = f"{self.rng.choice(names)}.tenant_id" if self.chance(0.8) else self.column(names)
        second = self.column(names)
        tail = ""
        form = self.rng.random()
        if form < 0.12:
            rollup = self.is_postgres and self.chance(0.3)
            tail = f" GROUP BY ROLLUP ({first})" if rollup else f" GROUP BY {first}"
            tail += self.rng.choice(["", f" HAVING {first} = 7", f" HAVING max({second}) = 7"])
            second = "count(*)"
        elif form < 0.18:
            first = self.rng.choice([f"max({first})", "7"])
            second = "count(*)"
            if outer:
                second += f" + (SELECT count(*) FROM {self.table(ctes)} s WHERE s.tenant_id = {self.column(outer)})"
        elif form < 0.28:
            second = f"count(*) OVER ({self.rng.choice(['', f'PARTITION BY {first}', f'PARTITION BY {second}'])})"
        elif form < 0.36 and depth:
            second = f"(SELECT count(*) FROM {self.table(ctes)} s WHERE s.tenant_id = {self.column(names)})"
        elif form < 0.4:
            first = self.rng.choice(["7", "8"])
        if can_cut and self.chance(0.15):
            tail += " ORDER BY 2, 1 LIMIT 2"
        distinct = "DISTINCT " if self.chance(0.1) else ""
        return f"SELECT {distinct}{first} AS tenant_id, {second} AS k FROM {source}{where}{tail}"

    def joins(self, depth, outer, ctes, names):
        own = []
        text = self.source(depth, outer, ctes, own)
        for _ in range(self.rng.choice([0, 0, 1, 1, 2])):
            kind = self.rng.choice(["", "", "LEFT", "LEFT", "RIGHT", "FULL"])
            if depth and self.is_postgres and kind in ("", "LEFT") and self.chance(0.2):
                right = "LATERAL " + self.subquery(depth, (*outer, *own), ctes, own)
            elif self.chance(0.12):
                pair = []
                right = f"{self.source(0, outer, ctes, pair)} {self.rng.choice(['', 'LEFT'])} JOIN "
                right = f"({right}{self.source(0, outer, ctes, pair)} ON {self.condition(0, pair, (), ctes)})"
                own += pair
            else:
                right = self.source(depth, outer, ctes, own)
            if len(own) == 2 and self.chance(0.2):
                text += f" {kind} JOIN {right} USING (tenant_id)"
            else:
                equality = f"{self.column(own[:1])} = {self.column(own[-1:])}"  # A FULL JOIN needs one.
                more = f" AND {self.condition(depth, own, outer, ctes)}" if self.chance(0.6) else ""
                text += f" {kind} JOIN {right} ON {equality}{more}"
        names += own
        return text

    def source(self, depth, outer, ctes, names):
        if depth and self.chance(0.4):
            return self.subquery(depth, outer, ctes, names)
        names.append(f"t{next(self.numbers)}")
        return f"{self.table(ctes)} {names[-1]}"

    def subquery(self, depth, outer, ctes, names):
        query = self.query(depth - 1, outer, ctes)
        names.append(f"t{next(self.numbers)}")
        return f"({query}) {names[-1]}"

    def table(self, ctes):
        return self.rng.choice(["a", "b", SHARED, *ctes])

    def column(self, names):
        return f"{self.rng.choice(names)}.{'tenant_id' if self.chance(0.75) else 'k'}"

    def condition(self, depth, names, outer, ctes):
        form = self.rng.random()
        visible = [*names, *outer]
        if form < 0.35:
            operator = "AND" if self.chance(0.8) else "OR"
            return f"({self.condition(depth, names, outer, ctes)} {operator} {self.condition(0, names, outer, ctes)})"
        if form < 0.39:
            return f"NOT ({self.condition(depth, names, outer, ctes)})"
        if form < 0.47 and depth:
            test = self.rng.choice(["EXISTS", "NOT EXISTS", f"{self.column(names)} IN", f"{self.column(names)} NOT IN"])
            query = self.query(depth - 1, visible, ctes)
            return f"{test} ({query})" if "EXISTS" in test else f"{test} (SELECT s.tenant_id FROM ({query}) s)"
        if form < 0.6:
            return f"{self.column(names)} = {self.column(visible)}"
        if form < 0.7:
            return f"{self.column(visible)} {self.rng.choice(['IS NULL', 'IS NOT NULL', '<> 7', '> 6', 'IN (7, 8)'])}"
        return f"{self.column(visible)} = 7"
