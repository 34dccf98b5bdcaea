"""The figures, drawn from the result tables."""
