"""The answer in a reply, and whether it is right."""
