from .loading import load_traces as load_traces
from .reader import LogReader as LogReader
from .recording import trace as trace
from .recording import trace_tool as trace_tool
from .writer import flush as flush
