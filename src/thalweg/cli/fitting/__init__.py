"""The parts of `thalweg fit`. Only `request` is imported before the command runs."""
