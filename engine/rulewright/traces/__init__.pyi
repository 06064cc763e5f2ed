from ._decorators import trace as trace
from ._decorators import trace_tool as trace_tool
from ._loader import load_traces as load_traces
from ._reader import LogReader as LogReader
from ._writer import flush as flush
