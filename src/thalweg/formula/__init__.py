"""Text, to a checked expression, to derivatives, to a compiled function."""

from thalweg.formula.compiled import Formula as Formula
