"""The stored activations and answers."""
