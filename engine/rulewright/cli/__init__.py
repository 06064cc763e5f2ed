"""The command line: one module for each group of commands, which only read arguments and format results."""
