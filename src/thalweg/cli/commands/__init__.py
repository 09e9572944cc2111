"""One module for each command: a function of the same name, and an EXAMPLE that ends its help."""
