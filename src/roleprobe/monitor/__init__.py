"""The calibrated probes of a model's own errors that a user takes away."""
