from . import methods as methods
from .fit.curves.api import fit_curve as fit_curve
from .fit.curves.api import fit_curves as fit_curves
from .fit.curves.result import CurveFit as CurveFit
from .fit.curves.screen import CurveFits as CurveFits
from .fit.least_squares import least_squares as least_squares
from .fit.linear import LinearRegression as LinearRegression
from .fit.polynomial import PolynomialRegression as PolynomialRegression
from .neural.mlp import MLPClassifier as MLPClassifier
from .neural.mlp import MLPRegressor as MLPRegressor
from .neural.network import Network as Network
from .neural.perceptron import Perceptron as Perceptron
from .optimize.api import maximize as maximize
from .optimize.api import minimize as minimize
from .optimize.optimizer import Optimizer as Optimizer
from .optimize.result import Interrupted as Interrupted
from .optimize.result import Result as Result
from .optimize.result import Status as Status
from .storage.models import load as load
from .storage.models import save as save
from .tables.reader import read_table as read_table

__version__: str
