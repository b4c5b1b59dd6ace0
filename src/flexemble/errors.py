"""The exceptions and warnings that flexemble raises on purpose."""


class UserError(ValueError):
    """A mistake the user can cure. The message names the cause and the cure."""


class UnfamiliarInputWarning(UserWarning):
    """Rows were predicted although training never showed some of their cells."""
