"""The error that users are meant to read."""


class UserError(Exception):
    """Bad input. The message names the place and the cure, and is shown without a traceback."""
