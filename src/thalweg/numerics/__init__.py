"""What every kernel stands on: the jit wrappers and their cache, random streams, small dense algebra."""
