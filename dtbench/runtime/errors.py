"""What dtbench raises and warns."""

import warnings


class InputError(ValueError):
    """The caller's data or options are at fault. The message is one line that names the cause."""


class Notice(UserWarning):
    """Something was decided on the user's behalf that they should know of."""


def notify(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=3)
