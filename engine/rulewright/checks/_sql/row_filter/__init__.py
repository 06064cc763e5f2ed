"""Proving that a query's result depends only on the rows in which a column has one value.

Each column of each table that a query reads is a *term*. A condition becomes *claims* about terms, such as "if this one
has the value, so has that one" (`claims`, `conditions`). A query becomes a tree of *relations*, each of which knows the
claims that hold of all its rows on any data (`queries`, `sources`).

The proof then runs from the result down to the tables, carrying the facts that hold of every row that can affect the
result (`relations`). A join or a WHERE adds facts. A LIMIT, a window or a GROUP BY drops those that it would make
untrue. A read is proved if "its column has the value" reaches it.

Whatever is not understood yields no claim, and a table that the proof never reached counts as unproved. So a gap here
can refuse a right query, but cannot pass a wrong one.
"""
