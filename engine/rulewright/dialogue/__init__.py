"""Conversations, written as async Python, in which every reply is verified and every tool call is gated.

An `App` holds what the developer declares, and a `Session` takes one user's turns. The `_router` gives each message to
the reflexes and then to a skill, which runs as an `Activity` and works through its `Chat`. From there, `_replies` is
the only way from the model to the user, and `_actions` the only way from the model to a tool. All of these share the
session's `Dialogue`. The public names are listed in `__init__.pyi`.
"""

from rulewright._core.exports import lazy_exports

__getattr__, __dir__ = lazy_exports(__name__, __file__)
