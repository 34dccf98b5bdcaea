"""The causal test: whether a direction that can be read is also one that the model uses."""
