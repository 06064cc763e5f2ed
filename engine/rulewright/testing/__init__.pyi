from .mocks import MockError as MockError
from .rates import PassRate as PassRate
from .repeating import statistical as statistical
from .result import AgentResult as AgentResult
from .stressing import StressResult as StressResult
from .stressing import stress as stress
from .toolkit import MockToolkit as MockToolkit
