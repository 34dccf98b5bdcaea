"""The calibrated generator-error probe that a user takes away."""
