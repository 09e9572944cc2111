"""The methods, as objects that hold their options. Importing one here registers it by name."""

from thalweg.optimize.methods.annealing import Annealing as Annealing
from thalweg.optimize.methods.bfgs import BFGS as BFGS
from thalweg.optimize.methods.cg import ConjugateGradient as ConjugateGradient
from thalweg.optimize.methods.genetic import Genetic as Genetic
from thalweg.optimize.methods.gradient_descent import GradientDescent as GradientDescent
from thalweg.optimize.methods.lbfgs import LBFGS as LBFGS
from thalweg.optimize.methods.levenberg_marquardt import LevenbergMarquardt as LevenbergMarquardt
from thalweg.optimize.methods.metropolis import Metropolis as Metropolis
from thalweg.optimize.methods.nelder_mead import NelderMead as NelderMead
from thalweg.optimize.methods.newton import Newton as Newton
from thalweg.optimize.methods.random_walk import RandomWalk as RandomWalk
