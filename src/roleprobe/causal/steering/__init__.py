"""Forward passes in which the residual stream is pushed along a direction."""
