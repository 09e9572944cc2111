"""The engine: methods as ask/tell kernels, one driver, and the check of the answer."""
