"""The methods of `minimize`, as objects that hold their options."""

from thalweg.optimize.methods import *  # noqa: F403
