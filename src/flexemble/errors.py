"""The exceptions flexemble raises on purpose."""


class UserError(ValueError):
    """A mistake the user can cure. The message names the cause and the cure."""
