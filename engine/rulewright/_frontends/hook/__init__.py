"""`rulewright hook`: one event of Claude Code or Codex in, one answer out.

The agent starts a process for every tool call, so this package imports nothing that the event does not need.
"""
