"""Checks written as Python that can be taken from a stranger.

`program` parses an expression and `rewriter` numbers its operations. Two back ends run it, with the helpers of
`prelude` and the messages of `blame`. `closures` runs it in this process, over plain data and on a budget of fuel. What
that does not support or cannot afford starts again in Monty, in another process. Either asks `evaluation` for facts and
earlier calls, which `ledger` keeps indexed. No shortcut of the first back end may change a status or a message.
"""
