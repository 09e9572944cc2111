"""What outlives a run: atomic writes, and the versioned container that models and checkpoints share."""
