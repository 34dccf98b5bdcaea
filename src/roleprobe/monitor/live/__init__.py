"""A saved monitor at work: scoring, watching and evaluating."""
