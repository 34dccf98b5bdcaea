"""The ways in which prompts can share a forward pass."""
