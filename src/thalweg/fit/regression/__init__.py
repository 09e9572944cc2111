"""What linear and polynomial regression share; a linear model is a polynomial of degree 1.

`basis` turns the columns into well-conditioned terms. `factor` reduces the rows, a block at a time, to
one small triangle. `selection` chooses a degree and a `penalty` from it by `leave_one_out`. `solve`
estimates the coefficients, `refine` corrects their last digits, and `inference` says how certain they are.
"""
