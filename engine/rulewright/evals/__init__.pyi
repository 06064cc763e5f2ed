from ._comparison import Comparison as Comparison
from ._comparison import RegressionError as RegressionError
from ._results import TraceResult as TraceResult
from ._summary import Evaluation as Evaluation
