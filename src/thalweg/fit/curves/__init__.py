"""Nonlinear curves: models, their starting values, and the compiled loop that fits them."""
