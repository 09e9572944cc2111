"""How well a model of a table predicts rows that it has not seen."""
