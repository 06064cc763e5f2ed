from .comparison import Comparison as Comparison
from .comparison import RegressionError as RegressionError
from .results import TraceResult as TraceResult
from .summary import Evaluation as Evaluation
