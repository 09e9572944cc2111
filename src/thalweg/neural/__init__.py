"""Perceptrons and neural networks: one backpropagation over any acyclic graph."""
