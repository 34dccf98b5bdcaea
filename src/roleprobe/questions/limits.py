"""Bounds on input, well above real use, so that a wrong file is refused quickly."""

MAX_FILE_BYTES = 512 * 2**20
"""On disk, and again once unpacked."""
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_QUESTION_CHARACTERS = 200_000
"""A question with all its options."""
MAX_NESTING = 20
MAX_ROWS_ABOVE_HEADER = 50
MAX_METADATA_COLUMNS = 50
MAX_METADATA_CHARACTERS = 1_000
"""Of one cell. The rest is cut off."""
