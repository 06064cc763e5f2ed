from ._mocks import MockError as MockError
from ._rates import PassRate as PassRate
from ._repeats import statistical as statistical
from ._result import AgentResult as AgentResult
from ._stress import StressResult as StressResult
from ._stress import stress as stress
from ._toolkit import MockToolkit as MockToolkit
