"""Where a model's files are and what identifies them, without loading it."""
