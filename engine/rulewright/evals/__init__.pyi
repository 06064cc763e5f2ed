from .comparing import Comparison as Comparison
from .comparing import RegressionError as RegressionError
from .results import TraceResult as TraceResult
from .summary import Evaluation as Evaluation
