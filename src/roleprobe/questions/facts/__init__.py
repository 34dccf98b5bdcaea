"""The built-in questions that are generated from data packages, and need no download."""
