"""The one exception that means "the input is at fault", not the program."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and what to do about it."""
