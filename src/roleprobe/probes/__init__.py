"""Folds and probes: everything that is fitted."""
