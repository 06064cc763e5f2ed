from .duckdb import DuckDBSandbox as DuckDBSandbox
from .protocol import Column as Column
from .protocol import ForeignKey as ForeignKey
from .protocol import QueryFailed as QueryFailed
from .protocol import Rows as Rows
from .protocol import Sandbox as Sandbox
from .protocol import Table as Table
from .sqlite import SQLiteSandbox as SQLiteSandbox
