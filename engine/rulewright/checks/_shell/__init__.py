"""Checks on shell commands, which are read and never run.

`scanner` and `words` split the text into simple commands, and `grammar` arranges those in a tree. `walker` follows the
tree and `invocation` each program in it, by what `programs.toml` says of that program. The result is a list of effects,
such as "deletes this path", which is all that the checks in `commands` and `files` look at.
"""
