from .optimize import methods as methods
from .optimize.api import maximize as maximize
from .optimize.api import minimize as minimize
from .optimize.optimizer import Optimizer as Optimizer
from .optimize.result import Interrupted as Interrupted
from .optimize.result import Result as Result
from .optimize.result import Status as Status

__version__: str
