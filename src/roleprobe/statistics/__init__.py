"""Resamples, intervals and tests of out-of-fold scores."""
